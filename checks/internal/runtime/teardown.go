package runtime

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

func init() { topics.Add(110, teardownTopic) }

func teardownTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{{
			Code: finding.PodTeardownBlocked, Severity: finding.Warning, Breaks: finding.PodsStop, Basis: finding.Certain,
			Traits: finding.BlocksStop,
		}},
		Checks: []rule.Check{{Name: "pod-teardown", Run: teardown, Reasons: []finding.Code{finding.PodTeardownBlocked}}},
	}
}

// maxNamedBlockers bounds the evidence and the fix.
const maxNamedBlockers = 5

func teardown(s *facts.Snapshot) rule.Result {
	all, present := s.Blockers.Get()
	if !present {
		return rule.Without(s.Blockers, "what holds up pods")
	}
	blockers := xslices.Filter(all, func(b facts.Blocker) bool { return b.Kind != facts.BlockerHelper && !freezesLivePod(s, b) })
	if len(blockers) == 0 {
		return rule.Pass("no process or mount holds up a deleted pod")
	}
	f := finding.Finding{Reason: finding.PodTeardownBlocked}
	for _, blocker := range blockers[:min(len(blockers), maxNamedBlockers)] {
		why, step := nodeOf(s).describeBlocker(blocker)
		f.Evidence = append(f.Evidence, fmt.Sprintf("kubelet can't remove %s: %s.", podLabel(s, blocker.PodUID), why))
		if !slices.ContainsFunc(f.Steps, func(other finding.Step) bool { return slices.Equal(other.Args, step.Args) }) {
			f.Steps = append(f.Steps, step)
		}
	}
	f.Message, f.Evidence = f.Evidence[0], f.Evidence[1:]
	return rule.Fail(hurting(s, f, xslices.Map(blockers, func(b facts.Blocker) string { return b.PodUID })))
}

func (n node) describeBlocker(b facts.Blocker) (why string, fix finding.Step) {
	process := processLabel(n.snapshot, b.Process)
	switch {
	case b.Kind == facts.BlockerOpenFile:
		return fmt.Sprintf("%s keeps its volume at %s busy", process, b.Path), n.release(b.Process)
	case b.Kind == facts.BlockerNamespace:
		return fmt.Sprintf("the mount namespace of %s has a private copy of its volume at %s", process, b.Path), n.release(b.Process)
	case b.Kind == facts.BlockerSubmount:
		return fmt.Sprintf("%s is a mount in its directory that kubelet did not make", b.Path), remedy.Run("umount %s", b.Path)
	case b.Kind == facts.BlockerFrozen:
		return fmt.Sprintf("the cgroup %s is frozen", path.Dir(b.Path)), thaw(b.Path)
	case b.Kind == facts.BlockerStateFile:
		return fmt.Sprintf("its sandbox's state file %s is empty or cut short", b.Path), n.removeStateFiles()
	case b.Kind == facts.BlockerImmutable:
		return b.Path + " is marked immutable or append-only", remedy.Run("chattr -ia %s", b.Path)
	case b.Process.State == facts.ProcessStopped:
		return fmt.Sprintf("its shim, process %d, is stopped by a signal or a debugger", b.Process.PID),
			remedy.Run("kill -CONT %s", b.Process.PID)
	}
	return fmt.Sprintf("its process %d (%s) is blocked in the kernel, in %s, where no signal ends it",
			b.Process.PID, b.Process.Name, cmp.Or(b.WaitsIn, "an unknown place")),
		remedy.Run("cat /proc/%s/stack", b.Process.PID).Note("shows what it waits for; if that never answers, reboot the node")
}

// removeStateFiles is one command for all the damaged files, also those that the evidence has no room for.
func (n node) removeStateFiles() finding.Step {
	var files []any
	for _, b := range n.snapshot.Blockers.Value {
		if b.Kind == facts.BlockerStateFile {
			files = append(files, b.Path)
		}
	}
	return remedy.Run("rm -f"+strings.Repeat(" %s", len(files)), files...).Note("the addresses of these pods may stay reserved")
}

// release makes a process let go of what it holds.
func (n node) release(p facts.HostProcess) finding.Step {
	ref, isPod := podRef(n.snapshot, p.PodUID)
	switch {
	case p.PodUID != "" && isPod:
		return remedy.Run("kubectl delete pod --namespace %s %s", ref.Namespace, ref.Name).
			Destructive("a pod that has no controller does not come back")
	case p.IsMain && (p.Unit == n.Unit || p.Unit == n.kubelet.Unit):
		return remedy.RestartUnit(p.Unit, p.Name)
	case p.IsMain:
		return remedy.Run("systemctl stop %s", p.Unit).Destructive("it stops that service; start it again afterwards")
	}
	return remedy.Kill(p.PID).Destructive("it ends that process")
}
