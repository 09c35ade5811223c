package network

import (
	"fmt"
	"slices"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/netfilter"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

func init() { topics.Add(107, stoppedPodsTopic) }

func stoppedPodsTopic() rule.Topic {
	return rule.Topic{Checks: []rule.Check{{Name: "pod-firewall", Run: stoppedPods, Reasons: []finding.Code{finding.PacketsDropped}}}}
}

// stoppedPods names the rules that single out some pods, which the witness's probes don't meet.
func stoppedPods(s *facts.Snapshot) rule.Result {
	stopped, ok := s.StoppedPods.Get()
	if !s.Pods.IsPresent() {
		return withoutPods()
	} else if !ok {
		return rule.Without(s.StoppedPods, "the firewall's rules for each pod")
	}
	var findings []finding.Finding
	for i, first := range stopped {
		hasSameRule := func(other facts.StoppedPod) bool { return other.Rule == first.Rule }
		isNamedAlready := slices.ContainsFunc(stopped[:i], hasSameRule) || isNamedByFirewallCheck(s, first.Rule)
		pods := podsWithIDs(s, xslices.Map(xslices.Filter(stopped, hasSameRule), func(p facts.StoppedPod) string { return p.SandboxID })...)
		if isNamedAlready || len(pods) == 0 {
			continue
		}
		findings = append(findings, finding.Finding{
			Reason: finding.PacketsDropped, Pods: pods, Unrelated: dropsTopic().Reasons[0].Causes,
			Message: fmt.Sprintf("This node drops the packets of %s: %s stops their connections %s.",
				podNames(pods), netfilter.Describe(first.Rule), first.Flow),
			Steps: append(netfilter.Delete(first.Rule, "if the pod is quarantined on purpose, this ends that"), findOwner),
		})
	}
	return rule.Conclude(findings, "no firewall rule singles out a running pod")
}
