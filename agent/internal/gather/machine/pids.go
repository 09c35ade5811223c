//go:build linux

package machine

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/known"
)

func init() { registry.Add(pidLimitsSource) }

func pidLimitsSource(env gather.Env) gather.Source {
	reader := pidReader{env.Root}
	return gather.Source{
		Name: "pid-limits", After: []string{gather.Host, gather.Processes, gather.Kubelet, gather.Runtime, gather.Units},
		Read: gather.Into(func(s *facts.Snapshot) *facts.Fact[[]facts.PIDLimit] { return &s.PIDLimits }, reader.read),
	}
}

type pidReader struct{ root *host.Root }

func (r pidReader) read(_ context.Context, snapshot *facts.Snapshot) facts.Fact[[]facts.PIDLimit] {
	kubelet, present := snapshot.Kubelet.Get()
	if !present {
		return gather.Inherit[[]facts.PIDLimit](snapshot.Kubelet)
	}
	if snapshot.Runtime.IsUnreadable() {
		return gather.Inherit[[]facts.PIDLimit](snapshot.Runtime)
	}
	load, err := r.root.ReadFile("/proc/loadavg")
	if err != nil {
		return gather.FromError[[]facts.PIDLimit](err)
	}
	found := pidLimits{hierarchy: pidsHierarchyOf(r.root, snapshot.Host.Value), limits: r.kernelLimits(string(load))}
	for _, driver := range []string{systemdDriver, cgroupfsDriver} {
		dirs := found.hierarchy.podParents(driver, kubelet.Settings.CgroupRoot)
		if !r.root.Exists(dirs[0]) {
			continue
		}
		for _, dir := range dirs {
			found.addWithParents(facts.ScopePods, dir)
		}
	}

	runtime, units := snapshot.Runtime.Value, snapshot.Units.Value
	found.addDaemon(facts.ScopeRuntime, runtime.PID, runtime.Unit, units)
	if traits, _ := known.RuntimeOf(runtime.Kind); traits.Engine.Program != "" {
		for _, program := range []string{traits.Engine.Program, traits.Engine.Launcher} {
			process, _ := snapshot.Processes.Value.OnHost(program)
			found.addDaemon(facts.ScopeRuntime, process.PID, process.Unit, units)
		}
	}
	found.addDaemon(facts.ScopeKubelet, kubelet.PID, kubelet.Unit, units)
	return facts.Present(found.limits)
}

// kernelLimits takes the number of threads from /proc/loadavg: "0.10 0.20 0.30 1/345 6789".
func (r pidReader) kernelLimits(load string) (limits []facts.PIDLimit) {
	threads, counted := numberAfter[uint64](load, "/")
	for _, scope := range []facts.PIDScope{facts.ScopeThreadsMax, facts.ScopePIDMax} {
		limit, isSet := numberIn(r.root, "/proc/sys/"+strings.ReplaceAll(string(scope), ".", "/"))
		if counted && isSet {
			limits = append(limits, facts.PIDLimit{Scope: scope, Used: int64(threads), Max: limit})
		}
	}
	return limits
}

// numberIn is false for a file that is not there, and for "max".
func numberIn(root *host.Root, file string) (int64, bool) {
	data, _ := root.ReadFile(file)
	number, err := strconv.ParseInt(strings.TrimSpace(string(data)), 10, 64)
	return number, err == nil
}

// pidLimits collects each cgroup's limit once, under the first scope that it applies to.
type pidLimits struct {
	hierarchy pidsHierarchy
	seen      []string
	limits    []facts.PIDLimit
}

func (p *pidLimits) addWithParents(scope facts.PIDScope, dir string) {
	for ; strings.HasPrefix(dir, p.hierarchy.mount) && !slices.Contains(p.seen, dir); dir = path.Dir(dir) {
		p.seen = append(p.seen, dir)
		limit, isSet := numberIn(p.hierarchy.root, dir+"/pids.max")
		if !isSet {
			continue
		}
		if used, counted := numberIn(p.hierarchy.root, dir+"/pids.current"); counted {
			p.limits = append(p.limits, facts.PIDLimit{Scope: scope, Cgroup: dir, Unit: unitAt(dir), Used: used, Max: limit})
		}
	}
}

// addDaemon also finds the limits of a daemon that is between two runs. Its cgroup may then be gone.
func (p *pidLimits) addDaemon(scope facts.PIDScope, pid int, unit string, units facts.Units) {
	if dir := p.hierarchy.cgroupOf(pid); dir != "" {
		p.addWithParents(scope, dir)
		return
	}
	service, _ := units.Named(unit)
	if !service.Failing() && !service.Running() {
		return
	}
	dir := path.Join(p.hierarchy.mount, "system.slice", unit)
	if service.TasksMax > 0 && !p.hierarchy.root.Exists(dir) {
		p.limits = append(p.limits, facts.PIDLimit{Scope: scope, Unit: unit, Max: service.TasksMax})
	}
	p.addWithParents(scope, dir)
}

func unitAt(dir string) string {
	if kind := path.Ext(dir); kind == ".service" || kind == ".slice" {
		return path.Base(dir)
	}
	return ""
}
