package runtime

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/daemon"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/logtext/kernellog"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

func init() { topics.Add(120, kernelErrorsTopic) }

// All of these are warnings, because an error in the past does not show that pods are hurt now.
// Where they are, TaskHung, FilesystemReadOnly or an outcome is critical.
func kernelErrorsTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{
			{Code: finding.DiskErrors, Severity: finding.Warning},
			{Code: finding.KernelError, Severity: finding.Warning},
			{Code: finding.HardwareErrors, Severity: finding.Warning},
			{Code: finding.NetworkDeviceStuck, Severity: finding.Warning, Explains: []finding.Code{finding.SandboxCreateTimeout}},
		},
		Checks: []rule.Check{
			kernelErrorCheck("disk-errors", finding.DiskErrors, "no error of a disk that is in use", diskErrors),
			kernelErrorCheck("kernel-errors", finding.KernelError, "no oops or lockup", kernelBug),
			kernelErrorCheck("hardware-errors", finding.HardwareErrors, "no memory or other hardware error", hardwareErrors),
			kernelErrorCheck("network-device-removal", finding.NetworkDeviceStuck, "no network device that it can't free", stuckDevice),
		},
	}
}

// lifetime is how long an error is reported after it last happened.
func lifetime(kind facts.KernelErrorKind) time.Duration {
	switch kind {
	case facts.KernelOops, facts.KernelUncorrectedError:
		return time.Hour
	case facts.KernelNetDeviceNotFreed:
		return 40 * time.Second // the kernel repeats it every 10 s
	default:
		return facts.LogWindow
	}
}

// errorJudge makes a finding of a reason's recent errors, of which there is at least one. The latest in the log comes first.
type errorJudge func(*facts.Snapshot, []facts.KernelError) (finding.Finding, bool)

func kernelErrorCheck(name string, reason finding.Code, clean string, judge errorJudge) rule.Check {
	run := func(s *facts.Snapshot) rule.Result {
		all := slices.Concat(s.KernelCounters.Value, s.KernelLog.Value.Errors)
		slices.Reverse(all)
		recent := xslices.Filter(all, func(e facts.KernelError) bool {
			return kernellog.Reason(e.Kind) == reason && s.Time.Sub(e.Last).Abs() < lifetime(e.Kind)
		})
		if len(recent) > 0 {
			if f, found := judge(s, recent); found {
				f.Reason = reason
				return rule.Fail(f)
			}
		}
		hasCounters := s.KernelCounters.IsPresent() && reason != finding.NetworkDeviceStuck
		switch {
		case s.KernelLog.IsUnreadable(), !s.KernelLog.IsPresent() && !hasCounters:
			return rule.Without(s.KernelLog, "the kernel's log")
		case len(recent) > 0 && reason == finding.DiskErrors && !s.FailingDisks.IsPresent():
			return rule.Without(s.FailingDisks, "what is on the disks that have errors")
		}
		return rule.Pass("the kernel reports %s", clean)
	}
	return rule.Check{Name: name, Reasons: []finding.Code{reason}, Run: run}
}

// fromError begins a finding about a series of errors. The message is completed with their time.
func fromError(s *facts.Snapshot, e facts.KernelError, message string) finding.Finding {
	when := daemon.Duration(max(s.Time.Sub(e.Last), time.Second)) + " ago"
	if e.Count > 1 {
		when = fmt.Sprintf("%d times, last %s", e.Count, when)
	}
	return finding.Finding{Since: e.First, Message: fmt.Sprintf("%s (%s).", message, when), Evidence: []string{e.Evidence}}
}

// firstOfKind returns the first error of a kind, or else the first of all.
func firstOfKind(errors []facts.KernelError, kind facts.KernelErrorKind) facts.KernelError {
	return errors[max(0, slices.IndexFunc(errors, func(e facts.KernelError) bool { return e.Kind == kind }))]
}

func diskErrors(s *facts.Snapshot, errors []facts.KernelError) (f finding.Finding, found bool) {
	for _, disk := range nodesFirst(s.FailingDisks.Value) {
		own := xslices.Filter(errors, func(e facts.KernelError) bool { return e.Subject == disk.Name })
		if len(own) == 0 {
			continue
		}
		// Working nodes have errors on devices that nothing is mounted from: an empty CD-ROM drive, a volume that
		// is being detached, a standby path. Only bad media count there, since it may be a raw block volume.
		e := firstOfKind(own, facts.KernelMediumError)
		isMounted := len(disk.Mounts)+len(disk.PodUIDs) > 0
		if !isMounted && (e.Kind != facts.KernelMediumError || strings.HasPrefix(disk.Name, "sr")) {
			continue
		}
		if found {
			f.Evidence = append(f.Evidence, describeDisk(s, disk)+" has errors too")
			continue
		}
		f, found = fromError(s, e, fmt.Sprintf("The kernel reports %ss on %s", e.Kind, describeDisk(s, disk))), true
		next := "Check the disk's health. Stop what uses it, check its file system, and replace it if the errors return."
		if len(disk.NodeUses) > 0 {
			next = "Check the disk's health. If the errors return, drain the node, and replace the disk or the node."
		}
		f.Steps = remedy.Steps{remedy.Run("dmesg | grep -F %s | tail -n 20", disk.Name), remedy.Advise("%s", next)}
	}
	return f, found
}

func nodesFirst(disks []facts.BlockDevice) []facts.BlockDevice {
	disks = slices.Clone(disks)
	xslices.SortStable(disks, func(a, b facts.BlockDevice) int { return len(b.NodeUses) - len(a.NodeUses) })
	return disks
}

// describeDisk names a device and what lives on it.
func describeDisk(s *facts.Snapshot, disk facts.BlockDevice) string {
	switch {
	case len(disk.NodeUses) > 0 && len(disk.Mounts) > 0:
		return fmt.Sprintf("%s, which holds %s (%s)", disk.Name, disk.Mounts[0], strings.Join(disk.NodeUses, "; "))
	case len(disk.PodUIDs) > 0:
		pods := xslices.Map(disk.PodUIDs, func(uid string) string { return podWithUID(s, uid) })
		return fmt.Sprintf("%s, which holds a volume of %s", disk.Name, firstFew(pods))
	case len(disk.Mounts) > 0:
		return fmt.Sprintf("%s, which holds %s", disk.Name, firstFew(disk.Mounts))
	}
	return disk.Name + ", from which nothing is mounted"
}

func podWithUID(s *facts.Snapshot, uid string) string {
	if sandbox, found := xslices.Find(s.Pods.Value.Sandboxes, func(sandbox facts.Sandbox) bool { return sandbox.UID == uid }); found {
		return "pod " + sandbox.Namespace + "/" + sandbox.Name
	}
	return "the pod with UID " + uid
}

func firstFew(names []string) string {
	const shown = 3
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

func kernelBug(s *facts.Snapshot, errors []facts.KernelError) (finding.Finding, bool) {
	e := firstOfKind(errors, facts.KernelOops)
	message := "The kernel hit a bug (an oops)"
	if e.Kind == facts.KernelLockup {
		message = "A CPU was stuck in the kernel"
	}
	if e.Function != "" {
		message += " in " + e.Function
	}
	if e.Subject != "" {
		message += ", while it ran " + e.Subject
	}
	return fromError(s, e, message), true
}

func hardwareErrors(s *facts.Snapshot, errors []facts.KernelError) (finding.Finding, bool) {
	kind := firstOfKind(errors, facts.KernelUncorrectedError).Kind
	errors = xslices.Filter(errors, func(e facts.KernelError) bool { return e.Kind == kind })
	// One error is often reported twice, and only EDAC's line names the memory module.
	e := cmp.Or(xslices.FindOrZero(errors, func(e facts.KernelError) bool { return e.Subject != "" }), errors[0])
	message := "The hardware has corrected an error"
	if kind == facts.KernelUncorrectedError {
		message = "The hardware has had an error that it could not correct"
	}
	if e.Subject != "" {
		message += " in the memory module " + e.Subject
	}
	return fromError(s, e, message), true
}

func stuckDevice(s *facts.Snapshot, errors []facts.KernelError) (finding.Finding, bool) {
	// A busy node logs one or two of these when a pod's connections take a while to close.
	const repeats = 3
	e, found := xslices.Find(errors, func(e facts.KernelError) bool { return e.Count >= repeats })
	f := fromError(s, e, "The kernel can't free the network device "+e.Subject+", because something still holds a reference to it")
	f.Message += " Creating and deleting pods' networks may hang until it can."
	return f, found
}
