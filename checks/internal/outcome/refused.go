package outcome

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// evictionShownFor keeps an eviction in view, although the node admits pods again as soon as it has room.
const evictionShownFor = 90 * time.Second

func init() { topics.Add(5, refusedTopic) }

func refusedTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{{Code: finding.PodsRefused, Severity: finding.Warning, Basis: finding.Certain}},
		Checks:  []rule.Check{{Name: "pods-admitted", Reasons: []finding.Code{finding.PodsRefused}, Run: podsAdmitted}},
	}
}

func podsAdmitted(s *facts.Snapshot) rule.Result {
	ledger, isRead := s.Ledger.Get()
	switch {
	case !isRead:
		return rule.Without(s.Ledger, "the ledger of pods")
	case ledger.NoSpecs != "":
		return rule.Skip("admission and eviction show only in the pods' objects: %s", ledger.NoSpecs)
	}
	turnedAway := func(isCounted func(facts.LedgerPod) bool) failingPods {
		return fromLedger(s, func(pod facts.LedgerPod) bool {
			return facts.StageStop.Before(pod.Stage) && !pod.Witness && isCounted(pod) && !isAdmittedAgain(s, pod)
		})
	}
	pods := turnedAway(isForNodesState)
	// One pod can lose a race with the scheduler.
	if misfits := turnedAway(contradictsScheduler); len(misfits) > 1 {
		pods = append(pods, misfits...)
	}
	pods = append(pods, refusedBySettings(s)...)
	if len(pods) == 0 {
		return rule.Pass("kubelet has refused and evicted no pod because of this node lately")
	}
	last := entryOf(s, slices.MaxFunc(pods, func(a, b facts.FailingPod) int { return a.First.Compare(b.First) }))
	verb := map[facts.Stage]string{facts.StageRefused: "refuses", facts.StageEvicted: "evicts"}[last.Stage]
	steps := remedy.Steps{remedy.Run("kubectl describe node %s", s.NodeName).Note("shows its conditions, and what it has left to give")}
	if isForNodesSettings(last) {
		steps = remedy.Steps{
			remedy.Run("kubectl nodewhy pod %s -n %s", last.Name, last.Namespace).Note("shows how the nodes that run its siblings differ"),
			remedy.Advise("Allow what the pods ask for on this node (for a sysctl, in kubelet's allowedUnsafeSysctls), " +
				"or keep them off it with a node selector."),
		}
	}
	return rule.Fail(finding.Finding{
		Reason: finding.PodsRefused, Since: pods.since(), Pods: pods.refs(), Evidence: []string{"refused or evicted: " + pods.names()},
		Message: fmt.Sprintf("kubelet %s pods.%s Its last reason was %s: %s", verb, inCommon(s, pods), last.Reason, last.Message),
		Steps:   steps,
	})
}

// isForNodesState reports whether kubelet turned a pod away for the state of the node, which no spec could have foreseen.
func isForNodesState(pod facts.LedgerPod) bool {
	return slices.Contains([]string{"Evicted", "UnexpectedAdmissionError", "NodeShutdown", "TopologyAffinityError"}, pod.Reason)
}

// contradictsScheduler reports whether kubelet finds no room for a pod that the scheduler found room for.
func contradictsScheduler(pod facts.LedgerPod) bool {
	return !pod.Pinned && (strings.HasPrefix(pod.Reason, "OutOf") || pod.Reason == "NodeAffinity" || pod.Reason == "NodePorts")
}

// isForNodesSettings reports whether kubelet refused a scheduled pod for something that the scheduler does not look at,
// such as a sysctl, AppArmor or a feature gate. Another node may admit the same pod.
func isForNodesSettings(pod facts.LedgerPod) bool {
	return pod.Stage == facts.StageRefused && !pod.Pinned && !isForNodesState(pod) && !contradictsScheduler(pod)
}

// refusedBySettings returns the pods of several namespaces that this run of kubelet has refused for the same reason.
// That it admits other pods says nothing, since they do not ask for the same.
func refusedBySettings(s *facts.Snapshot) failingPods {
	pods := fromLedger(s, func(pod facts.LedgerPod) bool {
		return isForNodesSettings(pod) && !pod.Witness && !pod.Since.Before(s.Kubelet.Value.Started)
	})
	namespaces := map[string][]string{}
	for _, pod := range pods {
		reason := entryOf(s, pod).Reason
		namespaces[reason] = xslices.AppendNew(namespaces[reason], pod.Namespace)
	}
	return pods.where(func(pod facts.FailingPod) bool { return len(namespaces[entryOf(s, pod).Reason]) > 1 })
}

// isAdmittedAgain reports whether a later pod with the same needs has come to work.
func isAdmittedAgain(s *facts.Snapshot, gone facts.LedgerPod) bool {
	if gone.Stage == facts.StageEvicted && s.Time.Sub(gone.Since) < evictionShownFor {
		return false
	}
	return slices.ContainsFunc(s.Ledger.Value.At(facts.StageWorking), func(pod facts.LedgerPod) bool {
		lacksOne := slices.ContainsFunc(gone.Resources, func(name string) bool { return !slices.Contains(pod.Resources, name) })
		// Critical pods, which are mostly on the host's network, are admitted under any pressure.
		return pod.Since.After(gone.Since) && !pod.HostNetwork && !lacksOne
	})
}
