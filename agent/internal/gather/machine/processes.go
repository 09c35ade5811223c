//go:build linux

package machine

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/agent/internal/discover"
	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/known"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

func init() { registry.Add(processesSource) }

func processesSource(env gather.Env) gather.Source {
	reader := newProcessReader(env.Root)
	return gather.Source{
		Name: gather.Processes, After: []string{gather.Host}, Uses: []string{gather.Units}, Due: dueAfterUnitChange,
		Read: gather.Into(func(s *facts.Snapshot) *facts.Fact[facts.Processes] { return &s.Processes }, reader.read),
	}
}

const (
	// clockTick is the unit of times in /proc, on every architecture that we run on.
	clockTick = 10 * time.Millisecond
	// A process that is younger than settledAge may yet exec a program that matters.
	settledAge = time.Minute
	// Each reading rechecks 1/rereadShare of the ignored processes, because PIDs are reused.
	rereadShare = 30
	// These bound what a pod can put in a snapshot by naming its processes after a daemon.
	maxContainedPerName = 4
	maxPluginCalls      = 64
)

// processReader lists /proc each time, but opens only the files of processes that are new or that matter.
type processReader struct {
	root    *host.Root
	daemons map[string]bool
	// hostOnly are the daemons that start pods. The node's own instance of one never runs in a pod.
	hostOnly map[string]bool
	// ignored maps the PIDs of other processes to the last reading that saw them.
	ignored  map[int]int
	placed   map[processID]placement
	shims    shimTracker
	readings int
	buffer   [1024]byte
}

type processID struct{ pid, startTicks int }

// placement is where a process runs. It does not change during the process's life.
type placement struct {
	contained bool
	// podNetwork is true outside the host's network namespace. Every daemon of the node is inside it, even one in a pod.
	podNetwork bool
	unit       string
}

func newProcessReader(root *host.Root) *processReader {
	hostOnly := discover.Programs()
	for _, engine := range known.RuntimeEngines() {
		hostOnly = append(hostOnly, engine.Program)
	}
	names := slices.Concat(hostOnly, facts.ControlPlanePrograms(), []string{"kube-proxy"})
	for _, agent := range known.NetworkAgents() {
		names = append(names, agent.Processes...)
	}
	r := &processReader{root: root, daemons: map[string]bool{}, hostOnly: map[string]bool{}, ignored: map[int]int{}}
	for _, name := range names {
		r.daemons[facts.ProcessName(name)] = true
		r.hostOnly[facts.ProcessName(name)] = slices.Contains(hostOnly, name)
	}
	return r
}

// dueAfterUnitChange schedules a reading when a unit starts or stops, and another
// after its process has had time to exec the daemon.
func dueAfterUnitChange(snapshot *facts.Snapshot, last time.Time) (due time.Time) {
	const execDelay = 300 * time.Millisecond
	for _, unit := range snapshot.Units.Value.Services {
		switch {
		case unit.Changed.After(snapshot.Time): // the clock was stepped back
		case unit.Changed.After(last):
			return last
		case last.Sub(unit.Changed) < execDelay:
			due = last.Add(execDelay)
		}
	}
	return due
}

// processStat is the part of /proc/PID/stat that is used.
type processStat struct {
	processID
	name   string
	state  byte
	parent int
}

func parseStat(pid int, data []byte) (processStat, bool) {
	const stateField, parentField, startField = 0, 1, 19 // counted from the name's end
	// The name can hold spaces and brackets.
	open, end := bytes.IndexByte(data, '('), bytes.LastIndexByte(data, ')')
	if open < 0 || end < open {
		return processStat{}, false
	}
	stat, field := processStat{processID: processID{pid: pid}, name: string(data[open+1 : end])}, 0
	for text := range bytes.FieldsSeq(data[end+1:]) {
		switch field {
		case stateField:
			stat.state = text[0]
		case parentField:
			stat.parent, _ = strconv.Atoi(string(text))
		case startField:
			var err error
			stat.startTicks, err = strconv.Atoi(string(text))
			return stat, err == nil
		}
		field++
	}
	return processStat{}, false
}

func readStat(proc *os.File, pid int, buffer []byte) (processStat, bool) {
	fd, err := unix.Openat(int(proc.Fd()), strconv.Itoa(pid)+"/stat", unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return processStat{}, false
	}
	defer unix.Close(fd)
	n, err := unix.Read(fd, buffer)
	if err != nil {
		return processStat{}, false
	}
	return parseStat(pid, buffer[:n])
}

func (r *processReader) read(_ context.Context, snapshot *facts.Snapshot) facts.Fact[facts.Processes] {
	proc, err := os.Open(r.root.Join("/proc") + "/")
	if err != nil {
		return gather.FromError[facts.Processes](err)
	}
	defer proc.Close()
	names, err := proc.Readdirnames(-1)
	if err != nil {
		return facts.Unreadable[facts.Processes](err)
	}

	if len(names) == 0 {
		return facts.Absent[facts.Processes]("/proc is empty: the host's root must be mounted with all that is mounted below it")
	}

	r.readings++
	var stats []processStat
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		if _, ignore := r.ignored[pid]; ignore && (pid+r.readings)%rereadShare != 0 {
			r.ignored[pid] = r.readings
		} else if stat, alive := readStat(proc, pid, r.buffer[:]); alive && stat.state != 'Z' {
			stats = append(stats, stat)
		}
	}
	maps.DeleteFunc(r.ignored, func(_, seen int) bool { return seen != r.readings })
	xslices.Sort(stats, func(a, b processStat) int { return cmp.Or(a.startTicks-b.startTicks, a.pid-b.pid) })

	processes := r.classify(stats, snapshot.Host.Value.BootTime, snapshot.Time)
	// A daemon that has exited may have restarted with the reused PID of an ignored process.
	if slices.ContainsFunc(snapshot.Processes.Value.Daemons, func(p facts.Process) bool {
		_, stays := processes.WithPID(p.PID)
		return !stays && !p.Contained
	}) {
		clear(r.ignored)
	}
	return facts.Present(processes)
}

// classify takes processes oldest first, so that a parent comes before its children.
func (r *processReader) classify(stats []processStat, boot, now time.Time) facts.Processes {
	var (
		processes facts.Processes
		placed    = map[processID]placement{}
		contained = map[string]int{}
		callers   = map[int]bool{}
		runtimes  = known.RuntimePrograms()
	)
	for _, stat := range stats {
		started := boot.Add(time.Duration(stat.startTicks) * clockTick)
		// Only the runtime's children count, so that no pod can pose as a plugin. A plugin may share a daemon's name.
		if callers[stat.parent] && len(processes.PluginCalls) < maxPluginCalls {
			if call, isCall := r.pluginCall(stat, started); isCall {
				processes.PluginCalls = append(processes.PluginCalls, call)
				callers[stat.pid] = true
				continue
			}
		}
		if stat.name == known.ShimProcess && stat.parent == 1 {
			r.noteShim(stat)
		}
		if !r.daemons[stat.name] {
			// A unit's script can wait for long before it execs its daemon.
			if waits := stat.parent == 1 && strings.HasSuffix(stat.name, "sh"); !waits && now.Sub(started) > settledAge {
				r.ignored[stat.pid] = r.readings
			}
			continue
		}
		place, seen := r.placed[stat.processID]
		if !seen {
			place = r.place(stat.pid)
		}
		placed[stat.processID] = place
		if place.podNetwork || place.contained && r.hostOnly[stat.name] {
			continue // a tenant's, whatever its name
		}
		if place.contained {
			contained[stat.name]++
			if contained[stat.name] > maxContainedPerName {
				continue
			}
		}
		callers[stat.pid] = !place.contained && slices.Contains(runtimes, stat.name)
		if callers[stat.pid] {
			r.shims.runtimeStarted(stat.startTicks)
		}
		processes.Daemons = append(processes.Daemons, facts.Process{
			PID: stat.pid, Parent: stat.parent, Name: stat.name, Started: started,
			State: stuckState(stat.state), Contained: place.contained, Unit: place.unit,
		})
	}
	r.placed, processes.ShimPaths = placed, r.shims.paths
	return processes
}

func stuckState(state byte) facts.ProcessState {
	switch state {
	case 'T', 't':
		return facts.ProcessStopped
	case 'D':
		return facts.ProcessBlocked
	}
	return ""
}

func (r *processReader) place(pid int) placement {
	var place placement
	status, _ := r.root.ReadFile(discover.ProcessPath(pid, "status"))
	for line := range strings.Lines(string(status)) {
		if ids, found := strings.CutPrefix(line, "NSpid:"); found {
			place.contained = len(strings.Fields(ids)) > 1
		}
	}
	// Without the right to read the namespaces, the process is kept.
	network, err := r.root.Readlink(discover.ProcessPath(pid, "ns/net"))
	ofInit, initErr := r.root.Readlink("/proc/1/ns/net")
	ours, _ := r.root.Readlink("/proc/self/ns/net")
	place.podNetwork = err == nil && initErr == nil && network != ofInit && network != ours
	cgroups, _ := r.root.ReadFile(discover.ProcessPath(pid, "cgroup"))
	if !place.contained {
		place.unit = serviceOf(string(cgroups))
	}
	return place
}

// serviceOf finds the service in /proc/PID/cgroup. Seen from a pod, the paths start with "/../".
func serviceOf(cgroups string) string {
	for line := range strings.Lines(cgroups) {
		if !strings.HasPrefix(line, "0::") && !strings.Contains(line, ":name=systemd:") {
			continue
		}
		for _, part := range slices.Backward(strings.Split(strings.TrimSpace(line), "/")) {
			if strings.HasSuffix(part, ".scope") {
				break
			}
			if strings.HasSuffix(part, ".service") {
				return part
			}
		}
	}
	return ""
}

func (r *processReader) pluginCall(stat processStat, started time.Time) (facts.PluginCall, bool) {
	environ := discover.ProcessWords(r.root, stat.pid, "environ")
	command := discover.Getenv(environ, "CNI_COMMAND")
	if command == "" {
		return facts.PluginCall{}, false
	}
	call := facts.PluginCall{PID: stat.pid, Plugin: stat.name, Command: command, Started: started}
	dirs := strings.Split(discover.Getenv(environ, "CNI_PATH"), ":")
	// A script's path comes after its interpreter's.
	for _, arg := range discover.ProcessWords(r.root, stat.pid, "cmdline") {
		if slices.ContainsFunc(dirs, func(dir string) bool { return path.IsAbs(dir) && path.Clean(dir) == path.Dir(arg) }) {
			call.Plugin = arg
			break
		}
	}
	return call, true
}
