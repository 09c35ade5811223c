package runtime

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/daemon"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

func init() { topics.Add(110, hungTasksTopic) }

func hungTasksTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{{
			Code: finding.TaskHung, Severity: finding.Critical, Breaks: finding.PodsStart, Basis: finding.Inferred,
			Explains: []finding.Code{finding.RuntimeHung, finding.PLEGUnhealthy, finding.SandboxCreateTimeout},
			// Any program can hang, and that says nothing about why some pod fails.
			ExplainsPodsOnlyIfCritical: true,
		}},
		Checks: []rule.Check{{Name: "hung-tasks", Run: hungTasks, Reasons: []finding.Code{finding.TaskHung}}},
	}
}

func hungTasks(s *facts.Snapshot) rule.Result {
	hung, present := s.HungTasks.Get()
	if !present {
		return rule.Without(s.HungTasks, "the tasks that are blocked in the kernel")
	}
	tasks := xslices.Filter(hung.Tasks, func(task facts.HungTask) bool { return isNodesHang(task, hung) })
	if len(tasks) == 0 {
		return rule.Pass("no task hangs in the kernel because of this node")
	}
	n := nodeOf(s)
	first, stopsPods := xslices.Find(tasks, n.hangStopsPods)
	if !stopsPods {
		// A pod says more about the harm than the kernel thread that hangs beside it.
		first = tasks[max(0, slices.IndexFunc(tasks, func(task facts.HungTask) bool { return !task.IsKernelThread }))]
	}
	f := finding.Finding{Reason: finding.TaskHung, Since: first.Since, Steps: hangFix(first, hung.StalledDisks)}
	f.Message = fmt.Sprintf("%s has been blocked in the kernel for %s", describeTask(s, first), daemon.Duration(s.Time.Sub(first.Since)))
	if first.Wait != "" {
		f.Message += ", waiting for " + string(first.Wait)
	}
	f.Message += "."
	if disks := nodesFirst(hung.StalledDisks); len(disks) > 0 {
		f.Message += fmt.Sprintf(" No request completes on %s.", describeDisk(s, disks[0]))
	}
	if len(first.Stack) > 0 {
		f.Evidence = append(f.Evidence, "its kernel stack, innermost first: "+strings.Join(first.Stack, ", "))
	}
	if others := xslices.Filter(tasks, func(task facts.HungTask) bool { return task.TID != first.TID }); len(others) > 0 {
		names := xslices.Map(others, func(task facts.HungTask) string { return describeTask(s, task) })
		f.Evidence = append(f.Evidence, "also blocked: "+firstFew(names))
	}
	if !stopsPods {
		f.WarningBecause = "nothing shows that it keeps other pods from starting"
	}
	return rule.Fail(f)
}

// isNodesHang leaves out every wait that a tenant could cause: with an NFS or FUSE mount of its own, or in its own processes.
func isNodesHang(task facts.HungTask, hung facts.HungTasks) bool {
	if task.Wait != "" {
		return task.Wait != facts.WaitsForRemoteMount
	}
	// A host's task may be waiting for a lock that one on such a mount holds. And some drivers' threads, and paused
	// containers, rest in uninterruptible sleep: the kernel knows those, and does not report them.
	return task.PodUID == "" && !hung.RemoteMountWaits && (task.Logged || task.Unit != "")
}

// hangStopsPods reports whether a daemon hangs on something that every pod needs. kubelet also works in pods'
// volumes, and one that is frozen or detached stops only its own pod.
func (n node) hangStopsPods(task facts.HungTask) bool {
	stalled := n.snapshot.HungTasks.Value.StalledDisks
	nodeDiskStalls := slices.ContainsFunc(stalled, func(disk facts.BlockDevice) bool { return len(disk.NodeUses) > 0 })
	switch task.PID {
	case n.PID, n.worker().process.PID:
		return n.Outcome == facts.TimedOut || nodeDiskStalls || task.Wait != "" && len(stalled) == 0
	case n.snapshot.Kubelet.Value.PID:
		return nodeDiskStalls
	}
	return false
}

func describeTask(s *facts.Snapshot, task facts.HungTask) string {
	owner := ""
	switch {
	case task.PodUID != "":
		owner = " of " + podWithUID(s, task.PodUID)
	case task.Unit != "":
		owner = " of " + task.Unit
	case task.IsKernelThread:
		owner = " of the kernel"
	}
	return fmt.Sprintf("%s (task %d%s)", task.Name, task.TID, owner)
}

func hangFix(task facts.HungTask, stalled []facts.BlockDevice) remedy.Steps {
	switch {
	case len(stalled) > 0:
		disk := nodesFirst(stalled)[0].Name
		return remedy.Steps{
			remedy.Run("dmesg | grep -F %s | tail -n 20", disk),
			remedy.Advise("Make %s answer again: resume it if it is suspended, or restore its connection. Or replace the node.", disk),
		}
	case task.Wait == facts.WaitsForThaw:
		// The kernel does not show which file system is frozen.
		return remedy.Steps{remedy.Run("findmnt -lno TARGET -t ext4,xfs,btrfs | xargs -n 1 fsfreeze --unfreeze").
			Destructive("a snapshot that is still being taken may be inconsistent")}
	}
	return remedy.Steps{
		remedy.Run("cat /proc/%s/stack", task.TID).Note("this shows what it waits for"),
		remedy.Advise("A task in this state can't be killed. If the wait does not end, drain the node and reboot it."),
	}
}
