//go:build linux

package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/nodewhy/nodewhy/agent/internal/discover"
	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/known"
)

func init() { registry.Add(unitsSource) }

func unitsSource(env gather.Env) gather.Source {
	reader := newUnitReader(env)
	return gather.Source{
		Name: gather.Units, After: []string{gather.Host, gather.Processes, gather.Kubelet}, Uses: []string{gather.Runtime},
		Timeout: unitsTimeout, Follow: reader.follow, Close: reader.close,
		Read: gather.Into(func(s *facts.Snapshot) *facts.Fact[facts.Units] { return &s.Units }, reader.read),
	}
}

const (
	// busTimeout is the timeout for each of the two connections to systemd: D-Bus and the private socket.
	busTimeout   = 1400 * time.Millisecond
	unitsTimeout = 2*busTimeout + 200*time.Millisecond
	// slowBusTimeout replaces busTimeout after both have timed out. Reconnecting takes longer
	// than a query, so a slow node would otherwise never answer.
	slowBusTimeout    = 8 * time.Second
	maxRecentRestarts = 5
	// recheckInterval is how long units' states and files are trusted while nothing says that they have changed.
	recheckInterval = time.Minute
)

type unitReader struct {
	env     gather.Env
	bus     keptBus
	watched map[string]bool
	states  map[string]unitState
	// accessDenied is set once systemd has refused us on a distribution that refuses
	// every container. Each retry would log a denial.
	accessDenied bool
	// timeout is busTimeout or slowBusTimeout.
	timeout time.Duration
	// signalled holds one token while systemd has signalled a change that follow has not passed on.
	signalled chan struct{}
	// isSubscribed is true if the bus sends signals, and hasChanged once it has sent one since the last reading began.
	isSubscribed bool
	hasChanged   atomic.Bool
	// last is the last full reading over the bus, made at lastAt for lastNames.
	last      []facts.Unit
	lastNames unitNames
	lastAt    time.Time

	// installed are the usual units that had a file at listedAt, when their directories were as in dirs.
	installed []string
	listedAt  time.Time
	dirs      host.Seen
}

// unitState is a unit's last reading. It is valid while its mark is unchanged.
type unitState struct {
	mark      unitMark
	unit      facts.Unit
	installed bool
	// lastStarted is the last reading that had a start. systemd forgets that while a unit is in ExecStartPre.
	lastStarted facts.Unit
}

type unitMark struct {
	sub     string
	changed uint64
}

func newUnitReader(env gather.Env) *unitReader {
	return &unitReader{env: env, timeout: busTimeout, states: map[string]unitState{}, signalled: make(chan struct{}, 1)}
}

func (r *unitReader) follow(ctx context.Context, wake func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.signalled:
			wake()
		}
	}
}

func (r *unitReader) close() { r.bus.close() }

// unitNames are the units to ask about. Those that are not essential matter only while systemd has them loaded.
type unitNames struct {
	all, essential []string
	// daemons are the PIDs at that time. They show a start or an end even if systemd has lost our subscription.
	daemons []int
}

func (r *unitReader) names(snapshot *facts.Snapshot) unitNames {
	const kubeProxy = "kube-proxy.service"
	usual := slices.Concat(known.RuntimeUnits(), known.NetworkUnits(), []string{kubeProxy})
	for _, engine := range known.RuntimeEngines() {
		usual = append(usual, engine.Unit)
	}
	for _, program := range facts.ControlPlanePrograms() {
		usual = append(usual, program+".service")
	}
	essential := []string{snapshot.Kubelet.Value.Unit, snapshot.Runtime.Value.Unit, discover.UnitName(r.env.Paths.RuntimeUnit)}
	if time.Since(r.listedAt) >= recheckInterval || !r.dirs.Unchanged(r.env.Root) {
		r.dirs, r.listedAt = discover.UnitDirs(r.env.Root), time.Now()
		r.installed = discover.Installed(r.env.Root, usual)
	}
	names := slices.Concat(r.installed, essential)
	// systemd unloads it when it stops, unless it is enabled.
	essential = append(essential, kubeProxy)
	if runtime, _ := known.RuntimeOf(snapshot.Runtime.Value.Kind); runtime.Engine.Unit != "" {
		essential = append(essential, runtime.Engine.Unit)
	}
	if snapshot.Runtime.Value.Unit == "" { // it is not found yet, or has none
		essential = append(essential, known.RuntimeUnits()...)
	}
	for _, process := range snapshot.Processes.Value.Daemons {
		if process.Parent == 1 {
			names = append(names, process.Unit)
		}
	}
	for _, unit := range snapshot.Units.Value.Services {
		names = append(names, unit.Name)
	}
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
	return unitNames{names, essential, snapshot.Processes.Value.PIDs()}
}

func (r *unitReader) read(ctx context.Context, snapshot *facts.Snapshot) facts.Fact[facts.Units] {
	if !snapshot.Host.IsPresent() {
		return gather.Inherit[facts.Units](snapshot.Host)
	}
	if !snapshot.Host.Value.Systemd {
		return facts.Absent[facts.Units]("this host does not run systemd")
	}
	const hidden = "this distribution lets no container ask systemd"
	if r.accessDenied {
		return facts.Absent[facts.Units](hidden)
	}
	names := r.names(snapshot)
	asked := time.Now()
	units, busErr := r.overBus(ctx, names)
	if busErr == nil {
		if time.Since(asked) < busTimeout/2 {
			r.timeout = busTimeout
		}
		return facts.Present(units)
	}
	r.close()
	units, err := r.overPrivateSocket(ctx, names)
	r.timeout = busTimeout
	if errors.Is(err, context.DeadlineExceeded) {
		r.timeout = slowBusTimeout
	}
	if err != nil && len(r.states) == 0 && known.DistributionNamed(snapshot.Kubelet.Value.Layout).HidesUnits {
		r.accessDenied = true
		return facts.Absent[facts.Units](hidden)
	}
	if err != nil {
		return facts.Unreadable[facts.Units](fmt.Errorf("systemd does not answer over D-Bus (%w) or at its own socket (%w)",
			busErr, err))
	}
	return facts.Present(units)
}

func (r *unitReader) overBus(ctx context.Context, names unitNames) (facts.Units, error) {
	ctx, cancel := gather.Within(ctx, r.timeout)
	defer cancel()
	b := r.bus.Load()
	if b == nil || !b.Connected() {
		r.close()
		var err error
		b, err = dialBus(ctx, r.env.Root, systemBusSocket)
		if err != nil {
			return facts.Units{}, err
		}
		r.bus.Store(b)
		r.watched, r.lastAt = map[string]bool{}, time.Time{}
		if r.isSubscribed = r.env.Live && b.subscribe(ctx) == nil; r.isSubscribed { // without signals, each sweep asks
			signals := make(chan *dbus.Signal, 16)
			b.Signal(signals)
			go r.relay(signals)
		}
	}
	isKept := !r.hasChanged.Swap(false) && r.isSubscribed && time.Since(r.lastAt) < recheckInterval &&
		reflect.DeepEqual(names, r.lastNames) && !slices.ContainsFunc(r.last, facts.Unit.Failing)
	for _, name := range names.all {
		if r.env.Live && !r.watched[name] {
			r.watched[name], isKept = b.watch(ctx, name) == nil, false
		}
	}
	if isKept {
		// The system's own state sends no signal.
		var system string
		err := b.get(ctx, systemState(&system))
		return unitsIn(system, r.last), err
	}
	units, err := r.ask(ctx, b, names)
	r.last, r.lastNames, r.lastAt = units.Services, names, time.Now() // after an error the connection is made anew
	return units, err
}

func systemState(into *string) property {
	return property{managerPath, managerInterface, "SystemState", into}
}

func unitsIn(system string, services []facts.Unit) facts.Units {
	return facts.Units{Booting: system == "initializing" || system == "starting", ShuttingDown: system == "stopping", Services: services}
}

// relay ends when the connection is closed.
func (r *unitReader) relay(signals <-chan *dbus.Signal) {
	for range signals {
		r.hasChanged.Store(true)
		select {
		case r.signalled <- struct{}{}:
		default:
		}
	}
}

func (r *unitReader) overPrivateSocket(ctx context.Context, names unitNames) (facts.Units, error) {
	ctx, cancel := gather.Within(ctx, r.timeout)
	defer cancel()
	b, err := dialBus(ctx, r.env.Root, systemdSocket)
	if err != nil {
		return facts.Units{}, err
	}
	defer b.Close()
	return r.ask(ctx, b, names)
}

func (r *unitReader) ask(ctx context.Context, b *bus, wanted unitNames) (facts.Units, error) {
	names := slices.DeleteFunc(slices.Clone(wanted.all), func(name string) bool {
		return !slices.Contains(wanted.essential, name) && !r.states[name].unit.Running() && !b.isLoaded(ctx, name)
	})
	var system string
	marks := make([]unitMark, len(names))
	questions := []property{systemState(&system)}
	for i, name := range names {
		questions = append(questions,
			property{unitPath(name), unitInterface, "SubState", &marks[i].sub},
			property{unitPath(name), unitInterface, "InactiveExitTimestampMonotonic", &marks[i].changed})
	}
	if err := b.get(ctx, questions...); err != nil {
		return facts.Units{}, err
	}
	units := unitsIn(system, nil)
	for i, name := range names {
		state, seen := r.states[name]
		if !seen || state.mark != marks[i] {
			unit, installed, err := describeUnit(ctx, b, name)
			if err != nil {
				return facts.Units{}, fmt.Errorf("%s: %w", name, err)
			}
			unit.Changed = changedAt(unit, state.unit, time.Now().Round(0))
			state = unitState{marks[i], withHistory(unit, state.lastStarted), installed, state.lastStarted}
			if unit.Active != "activating" || !unit.Started.IsZero() {
				state.lastStarted = state.unit
			}
			state.mark.sub = unit.Sub // it may have moved on since it was marked
			r.states[name] = state
		}
		if state.installed || state.unit.Active != "inactive" {
			units.Services = append(units.Services, state.unit)
		}
	}
	return units, nil
}

func describeUnit(ctx context.Context, b *bus, name string) (unit facts.Unit, installed bool, err error) {
	var (
		path                     = unitPath(name)
		load, fileState          string
		pid, restarts            uint32
		exitKind, exitStatus     int32
		changed, started, exited uint64
		tasksMax                 uint64
	)
	err = b.get(ctx,
		property{path, unitInterface, "LoadState", &load},
		property{path, unitInterface, "ActiveState", &unit.Active},
		property{path, unitInterface, "SubState", &unit.Sub},
		property{path, unitInterface, "UnitFileState", &fileState},
		property{path, unitInterface, "StateChangeTimestamp", &changed},
		property{path, serviceInterface, "Result", &unit.Result},
		property{path, serviceInterface, "MainPID", &pid},
		property{path, serviceInterface, "NRestarts", &restarts},
		property{path, serviceInterface, "ExecMainStartTimestamp", &started},
		property{path, serviceInterface, "ExecMainExitTimestamp", &exited},
		property{path, serviceInterface, "ExecMainCode", &exitKind},
		property{path, serviceInterface, "ExecMainStatus", &exitStatus},
		property{path, serviceInterface, "TasksMax", &tasksMax},
	)
	if tasksMax <= math.MaxInt64 { // its infinity is the largest number
		unit.TasksMax = int64(tasksMax)
	}
	unit.Name = name
	unit.Enabled, unit.Masked = strings.HasPrefix(fileState, "enabled"), load == "masked"
	unit.MainPID, unit.Restarts = int(pid), int(restarts)
	unit.Changed, unit.Started = systemdTime(changed), systemdTime(started)
	if exited >= started && exited != 0 {
		const exitedByItself = 1 // CLD_EXITED
		unit.LastRun = systemdTime(exited).Sub(unit.Started)
		unit.Exit = fmt.Sprintf("signal %d", exitStatus)
		if exitKind == exitedByItself {
			unit.Exit = fmt.Sprintf("status %d", exitStatus)
		}
	}
	return unit, load != "not-found", err
}

func systemdTime(microseconds uint64) time.Time {
	if microseconds == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(microseconds))
}

// changedAt is when a unit entered its state. systemd forgets that as it unloads a stopped unit that is not enabled.
func changedAt(unit, before facts.Unit, now time.Time) time.Time {
	switch {
	case !unit.Changed.IsZero() || before.Active == "":
		return unit.Changed
	case unit.Active == before.Active:
		return before.Changed
	}
	return now
}

// withHistory adds what systemd forgets: the first start, and the restarts since the last clean exit.
func withHistory(unit, before facts.Unit) facts.Unit {
	unit.FirstStarted = cmp.Or(before.FirstStarted, unit.Started)
	switch {
	case unit.Active == "activating" && unit.Started.IsZero():
		unit.RecentRestarts, unit.LastRun = before.RecentRestarts, before.LastRun
	case before.Started.IsZero() || unit.Started.IsZero():
	case unit.Started.Equal(before.Started):
		unit.RecentRestarts = before.RecentRestarts
		unit.LastRun = cmp.Or(unit.LastRun, before.LastRun)
	case before.ExitedCleanly():
	case unit.Restarts > before.Restarts || before.Failing():
		kept := before.RecentRestarts[max(0, len(before.RecentRestarts)-maxRecentRestarts+1):]
		unit.RecentRestarts = append(slices.Clone(kept), unit.Started)
		if before.Exit != "" {
			unit.LastRun = cmp.Or(unit.LastRun, before.LastRun)
		}
		unit.LastRun = cmp.Or(unit.LastRun, unit.Started.Sub(before.Started))
	}
	return unit
}
