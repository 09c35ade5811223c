package outcome

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

const (
	// together is how close in time pods must stop working for one cause to be likely.
	together = 3 * time.Minute
	// oldNews ends the warning about pods that crash for good. Most clusters have a few, and they say nothing new of the node.
	oldNews = time.Hour
	// settled is how long a new pod must stay up to show that pods can.
	settled = 30 * time.Second
)

func init() { topics.Add(25, stayingUpTopic) }

func stayingUpTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{
			{Code: finding.PodsCrashing, Severity: finding.Critical, Hold: holdForRetry, Breaks: finding.PodsStayUp, Basis: finding.Certain},
			{Code: finding.PodsNotReady, Severity: finding.Warning, Hold: holdForRetry, Basis: finding.Certain},
		},
		Checks: []rule.Check{
			{Name: "pods-stay-up", Reasons: []finding.Code{finding.PodsCrashing}, Run: podsStayUp},
			{Name: "pods-ready", Reasons: []finding.Code{finding.PodsNotReady}, Run: podsReady},
		},
	}
}

// notStayingUp returns the crashing or unready pods that may say something of the node: those of several tenants
// that stopped working together, or that have never worked while no other new pod has either.
func notStayingUp(s *facts.Snapshot, stage facts.Stage) failingPods {
	pods := fromLedger(s, func(pod facts.LedgerPod) bool {
		exceedsOwnLimit := pod.Container.OOMKilled && pod.Container.HasMemoryLimit
		age := s.Time.Sub(pod.Since)
		return pod.Stage == stage && !pod.Witness && !pod.Finite && !exceedsOwnLimit && age < oldNews &&
			(stage == facts.StageCrashing || age > facts.StageDeadline)
	})
	lastSettled := time.Time{}
	for _, pod := range s.Ledger.Value.At(facts.StageWorking) {
		if !pod.Witness && !pod.HostNetwork && s.Time.Sub(pod.Since) >= settled {
			lastSettled = xslices.Latest(lastSettled, pod.Since)
		}
	}
	haveWorked := pods.where(func(pod facts.FailingPod) bool { return entryOf(s, pod).Worked })
	suspects := pods.where(func(pod facts.FailingPod) bool {
		stoppedWithOthers := entryOf(s, pod).Worked && slices.ContainsFunc(haveWorked, func(other facts.FailingPod) bool {
			return other.Namespace != pod.Namespace && other.First.Sub(pod.First).Abs() < together
		})
		return stoppedWithOthers || pod.First.After(lastSettled)
	})
	if len(suspects.namespaces()) < minNamespaces {
		return nil
	}
	return suspects
}

func podsStayUp(s *facts.Snapshot) rule.Result {
	if !s.Ledger.IsPresent() {
		return rule.Without(s.Ledger, "the ledger of pods")
	}
	pods := notStayingUp(s, facts.StageCrashing)
	witness := fromLedger(s, func(pod facts.LedgerPod) bool { return pod.Witness && pod.Stage == facts.StageCrashing })
	var b blame
	switch {
	case len(pods) == 0:
		return rule.Pass("%d pods work, and none crashes in a way that points to this node", len(s.Ledger.Value.At(facts.StageWorking)))
	case witnessCounts(s, witness, pods) && !entryOf(s, witness[0]).Container.OOMKilled:
		pods, b = append(pods, witness...), proven(s, "the witness, whose program is nodewhy's own, does not stay up either")
	case witnessStartedSince(s, pods.since()):
		b = partial(pods, "the witness has started meanwhile and stays up, so the node as a whole works")
	default:
		b = partial(pods, "")
		b.isUndecided = true
	}
	f := finding.Finding{
		Reason: finding.PodsCrashing, Since: pods.since(), Pods: pods.refs(),
		Message: "Pods of several namespaces start, but do not stay up." + howTheyEnd(s, pods) + inCommon(s, pods),
		Steps:   logsOf(s, pods[0], true),
	}
	f.Evidence = xslices.Map(pods, func(pod facts.FailingPod) string {
		entry := entryOf(s, pod)
		return fmt.Sprintf("%s: container %s, restarts: %d, last exit status: %d%s",
			entry.Ref(), entry.Container.Name, entry.Container.Restarts, entry.Container.ExitCode, workedBefore(entry))
	})
	f.Evidence = f.Evidence[:min(len(f.Evidence), namedPods)]
	return rule.Fail(b.applyTo(withMountOptions(s, withLowLimits(s, f))))
}

func workedBefore(pod facts.LedgerPod) string {
	if pod.Worked {
		return "; it has worked on this node before"
	}
	return ""
}

// howTheyEnd is a sentence, with a space before it, if all the pods end alike.
func howTheyEnd(s *facts.Snapshot, pods failingPods) string {
	const killed = 137
	ends := pods.distinct(func(pod facts.FailingPod) string {
		switch container := entryOf(s, pod).Container; {
		case container.OOMKilled:
			return " The kernel kills them for lack of memory, although they have no limit of their own."
		case container.ExitCode == killed:
			return " They are killed, as after a failed liveness probe."
		default:
			return fmt.Sprintf(" They all end with status %d.", container.ExitCode)
		}
	})
	if len(ends) != 1 {
		return ""
	}
	return ends[0]
}

func podsReady(s *facts.Snapshot) rule.Result {
	ledger, isRead := s.Ledger.Get()
	switch {
	case !isRead:
		return rule.Without(s.Ledger, "the ledger of pods")
	case ledger.NoSpecs != "":
		return rule.Skip("readiness shows only in the pods' objects: %s", ledger.NoSpecs)
	}
	pods := notStayingUp(s, facts.StageUnready)
	if len(pods) == 0 {
		return rule.Pass("no pods fail their readiness probes in a way that points to this node")
	}
	return rule.Fail(finding.Finding{
		Reason: finding.PodsNotReady, Since: pods.since(), Pods: pods.refs(), Evidence: []string{pods.tally(s.Time)},
		Message: "Pods of several namespaces run, but fail their readiness probes." + inCommon(s, pods),
		Steps:   slices.Concat(partial(pods, "").decide, logsOf(s, pods[0], false)),
	})
}

func logsOf(s *facts.Snapshot, pod facts.FailingPod, ofLastRun bool) remedy.Steps {
	command, args := "kubectl logs --namespace %s %s --all-containers", []any{pod.Namespace, pod.Name}
	if container := entryOf(s, pod).Container.Name; container != "" {
		command, args = "kubectl logs --namespace %s %s --container %s", append(args, container)
	}
	if ofLastRun {
		command += " --previous"
	}
	return remedy.Steps{remedy.Run(command, args...)}
}
