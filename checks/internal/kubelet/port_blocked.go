package kubelet

import (
	"fmt"
	"net/netip"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/netfilter"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
)

func init() { topics.Add(160, portBlockedTopic) }

func portBlockedTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{{
			Code: finding.KubeletPortBlocked, Severity: finding.Warning,
		}},
		Checks: []rule.Check{{Name: "kubelet-firewall", Run: portBlocked, Reasons: []finding.Code{finding.KubeletPortBlocked}}},
	}
}

func portBlocked(s *facts.Snapshot) rule.Result {
	flow := s.Firewall.Value.KubeletPort
	switch {
	case !s.Firewall.IsPresent():
		return rule.Without(s.Firewall, "the firewall")
	case flow.Fate == "":
		return rule.Skip("the control plane is not known to connect to kubelet from another machine")
	case flow.Fate == facts.FateAccepted:
		return rule.Pass("by the rules, a connection to %s would be accepted", flow.To)
	case flow.Fate == facts.FateUnsure:
		return rule.Skip("kubelet's port depends on %s, which can't be evaluated", netfilter.Describe(flow.Rule))
	}
	controlPlane := netfilter.Traffic{From: netip.PrefixFrom(flow.From, flow.From.BitLen()), Protocol: "tcp", Port: flow.To.Port()}
	commands := append(netfilter.Accept(flow.Rule, controlPlane), remedy.Advise("Do the same for each control-plane machine."))
	return rule.Fail(finding.Finding{
		Reason: finding.KubeletPortBlocked, Steps: commands,
		Message: fmt.Sprintf("A connection from %s to kubelet at %s would be %s by %s, so `kubectl logs` and `exec` fail for this "+
			"node's pods.",
			flow.From, flow.To, flow.Fate, netfilter.Describe(flow.Rule)),
	})
}
