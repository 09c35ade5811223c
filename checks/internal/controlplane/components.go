package controlplane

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
	"github.com/nodewhy/nodewhy/checks/known"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

func init() { topics.Add(20, componentsTopic) }

// componentsTopic covers the control plane's programs on this host.
func componentsTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{
			{
				Code: finding.ControlPlaneCrashLooping, Severity: finding.Critical, Breaks: finding.ClusterWorks, Basis: finding.Inferred,
				Hold:   finding.HoldRestart,
				Causes: []finding.Code{finding.DiskFull, finding.CgroupDriverMismatch, finding.NodeAddressChanged},
			},
			{
				Code: finding.ControlPlaneAnonymous, Severity: finding.Critical, Breaks: finding.ClusterWorks, Basis: finding.Certain,
				AwaitsStart: true,
			},
			// Only the logs show these two.
			{Code: finding.EtcdTimeouts, Severity: finding.Warning},
			{
				Code: finding.LeaderElectionLost, Severity: finding.Warning,
				Causes: []finding.Code{finding.EtcdTimeouts, finding.APIServerUnreachable},
			},
		},
		Checks: []rule.Check{
			{Name: "control-plane-running", Run: components, Reasons: []finding.Code{finding.ControlPlaneCrashLooping}},
		},
	}
}

// components looks at the control plane's units and static pods. etcd and the API server come first,
// since the others fail with them.
func components(s *facts.Snapshot) rule.Result {
	var (
		failing []finding.Finding
		running []string
	)
	for _, unit := range s.ControlPlaneUnits() {
		f := finding.Finding{
			Reason: finding.ControlPlaneCrashLooping, Steps: remedy.Steps{remedy.ReadUnitLog(unit.Name, "").Note(remedy.FixTheError)},
		}
		f.Since = unit.Started
		if unit.Failing() {
			f.Basis = finding.Certain // it is down now, whatever the count of its restarts means
		}
		switch {
		case isReplacedByStaticPod(s, unit):
			running = append(running, unit.Name+" is not the one in use")
		case daemon.CrashLooping(unit, s.Time, s.Time.Sub(unit.Started) > daemon.EarlyExit) || isBetweenCrashes(s, unit):
			f.Message = daemon.Loop(unit)
			failing = append(failing, f)
		case unit.Active == "failed":
			f.Message = daemon.State(unit) + ", and systemd does not restart it."
			failing = append(failing, f)
		default:
			running = append(running, fmt.Sprintf("%s is %s", unit.Name, unit.Active))
		}
	}
	for _, container := range staticContainers(s) {
		ran := container.Finished.Sub(container.Created)
		if !container.Exited || container.Attempt < daemon.MinRestarts || container.Finished.IsZero() || ran > daemon.ShortRun {
			running = append(running, container.Pod+" is not in a crash loop")
			continue
		}
		failing = append(failing, finding.Finding{
			Reason: finding.ControlPlaneCrashLooping, AwaitsStart: true, Basis: finding.Certain, Since: container.Finished,
			Message: fmt.Sprintf("The static pod %s keeps exiting: it has been restarted %d times, and its last run ended with status "+
				"%d after %s.",
				cmp.Or(container.Pod, container.Name), container.Attempt, container.ExitCode, daemon.Duration(ran)),
			Steps: remedy.Steps{remedy.ReadFile(logOf(s, container)).Note(remedy.FixTheError)},
		})
	}
	switch {
	case len(failing) > 0:
		return rule.Fail(failing[0], failing[1:]...)
	case s.Units.IsUnreadable() && !known.DistributionNamed(s.Kubelet.Value.Layout).HidesUnits:
		return rule.Without(s.Units, "systemd's units")
	case len(running) == 0:
		return rule.Skip("no control-plane component is seen on this host")
	}
	return rule.Pass("%s", strings.Join(running, ", "))
}

// logOf is the file to which a container logs. Reading it needs neither the API server nor crictl, which many nodes lack.
func logOf(s *facts.Snapshot, c facts.Container) string {
	dir := cmp.Or(s.Kubelet.Value.Settings.PodLogsDir, "/var/log/pods")
	return fmt.Sprintf("%s/%s_%s_%s/%s/%d.log", dir, c.Namespace, c.Pod, c.PodUID, c.Name, c.Attempt)
}

// isReplacedByStaticPod reports whether a static pod does a unit's job. A packaged etcd then fails because its ports are taken.
func isReplacedByStaticPod(s *facts.Snapshot, unit facts.Unit) bool {
	return slices.ContainsFunc(staticContainers(s), func(c facts.Container) bool {
		return c.Name+".service" == unit.Name && c.Running
	})
}

// isBetweenCrashes is for a single check, whose only history is the log. A unit that has crashed at a steady interval counts as
// looping until it has run for longer than that interval.
func isBetweenCrashes(s *facts.Snapshot, unit facts.Unit) bool {
	fatal, found := s.Logs.Value.Latest(func(m facts.LogMatch) bool { return m.Kind == facts.LogFatal && m.Unit == unit.Name })
	if !found || len(fatal.Times) < daemon.MinRestarts || unit.Restarts < daemon.MinRestarts || !unit.Running() {
		return false
	}
	interval := fatal.Last().Sub(fatal.Times[len(fatal.Times)-2])
	return interval < daemon.ShortRun && s.Time.Sub(fatal.Last()) < interval+interval/4+2*time.Second
}

// staticContainers returns the control plane's containers in static pods, which no tenant can make.
// A sandbox that is not ready is from before a reboot, or of a pod that was removed.
func staticContainers(s *facts.Snapshot) []facts.Container {
	programs := facts.ControlPlanePrograms()
	containers := xslices.Filter(s.Pods.Value.Containers, func(c facts.Container) bool { return slices.Contains(programs, c.Name) })
	containers = slices.DeleteFunc(containers, func(c facts.Container) bool {
		sandbox, _ := s.Pods.Value.Sandbox(c.SandboxID)
		return !sandbox.Static || !sandbox.Ready
	})
	xslices.Sort(containers, func(a, b facts.Container) int {
		return slices.Index(programs, a.Name) - slices.Index(programs, b.Name)
	})
	return containers
}
