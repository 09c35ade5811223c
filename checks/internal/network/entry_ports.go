package network

import (
	"fmt"
	"slices"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/netfilter"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
)

func init() { topics.Add(197, entryPortsTopic) }

// entryPortsTopic judges the ports by which traffic enters the cluster. No probe may call them, since they lead to tenants' pods.
func entryPortsTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{{Code: finding.HostPortRulesMissing, Severity: finding.Warning, Basis: finding.Certain}},
		Checks: []rule.Check{{
			Name: "entry-ports", Run: entryPorts, Reasons: []finding.Code{finding.HostPortRulesMissing, finding.PacketsDropped},
		}},
	}
}

func entryPorts(s *facts.Snapshot) rule.Result {
	targets, ok := s.NATTargets.Get()
	if !s.Pods.IsPresent() {
		return withoutPods()
	} else if !ok {
		return rule.Without(s.NATTargets, "the NAT rules")
	}
	var findings []finding.Finding
	for _, port := range targets.MissingPorts {
		if sandbox, _ := s.Pods.Value.Sandbox(port.SandboxID); sandbox.Ready {
			pods := podsWithIDs(s, port.SandboxID)
			findings = append(findings, finding.Finding{
				Reason: finding.HostPortRulesMissing, Pods: pods, Steps: recreate(pods),
				Message: fmt.Sprintf("The hostPort %d/%s of %s leads nowhere, because the NAT rule that the portmap plugin wrote for it is gone "+
					"or is not reached. A reload of the firewall does that.", port.Port, port.Protocol, podNames(pods)),
			})
		}
	}
	if port := targets.StoppedPort; port != nil && !isNamedByFirewallCheck(s, port.Rule) {
		f := finding.Finding{
			Reason: finding.PacketsDropped, Unrelated: dropsTopic().Reasons[0].Causes,
			Message: fmt.Sprintf("This node drops the connections that arrive on %s for its NodePorts and host ports, such as %d/%s: "+
				"%s stops them.", port.In, port.Port, port.Protocol, netfilter.Describe(port.Rule)),
			Steps: remedy.Steps{remedy.Advise("Accept connections whose conntrack state is DNAT in that chain.")},
		}
		if port.Rule.Number != 0 {
			f.Steps = append(netfilter.Delete(port.Rule, "it may also guard something else"), findOwner)
		}
		findings = append(findings, f)
	}
	return rule.Conclude(findings, "no host port lacks its rule, and the firewall does not close all NodePorts and host ports")
}

func isNamedByFirewallCheck(s *facts.Snapshot, at facts.FirewallRule) bool {
	return slices.ContainsFunc(s.Firewall.Value.Flows, func(flow facts.Flow) bool { return flow.Rule == at })
}
