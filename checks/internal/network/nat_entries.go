package network

import (
	"fmt"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/netfilter"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
)

func init() { topics.Add(195, natEntriesTopic) }

func natEntriesTopic() rule.Topic {
	stale := []finding.Code{finding.StaleNATEntry}
	return rule.Topic{
		Reasons: []finding.Reason{
			{
				Code: finding.StaleNATEntry, Severity: finding.Warning, Basis: finding.Certain,
				Causes: serviceCauses(),
			},
			// A pod can use up the ports by itself, so this never sets a condition.
			{Code: finding.SourcePortsExhausted, Severity: finding.Warning, Basis: finding.Certain},
		},
		Checks: []rule.Check{
			{Name: "nat-targets", Run: natTargets, Reasons: stale},
			{Name: "conntrack-entries", Run: staleConnections, Reasons: stale},
			{Name: "source-ports", Run: sourcePorts, Reasons: []finding.Code{finding.SourcePortsExhausted}},
		},
	}
}

// serviceCauses keep a Service's rules from being updated.
func serviceCauses() []finding.Code {
	return []finding.Code{finding.KubeProxyUnhealthy, finding.APIServerUnreachable}
}

func natTargets(s *facts.Snapshot) rule.Result {
	targets, ok := s.NATTargets.Get()
	if !s.Pods.IsPresent() {
		return withoutPods()
	} else if !ok {
		return rule.Without(s.NATTargets, "the NAT rules")
	}
	var findings []finding.Finding
	for _, taken := range targets.TakenPorts {
		pods, holder := podsAt(s, taken.Pod), "No pod has that address"
		if others := podsAt(s, taken.SentTo.Addr()); len(others) > 0 {
			holder = "That address now belongs to " + podNames(others)
		}
		if len(pods) > 0 {
			findings = append(findings, finding.Finding{
				Reason: finding.StaleNATEntry, Pods: pods, Unrelated: serviceCauses(),
				Steps: netfilter.Delete(taken.Rule, "it deletes a NAT rule"),
				Message: fmt.Sprintf("The host's %s port %d should lead to %s, but %s comes first and sends it to %s. %s, "+
					"so an earlier pod has left the rule behind.", taken.Protocol, taken.Port, podNames(pods), netfilter.Describe(taken.Rule), taken.SentTo, holder),
			})
		}
	}
	for _, dead := range targets.DeadEndpoints {
		// An endpoint outlasts its pod by a moment.
		if dead.Lasted >= finding.HoldRestart && len(podsAt(s, dead.Address.Addr())) == 0 {
			findings = append(findings, finding.Finding{
				Reason: finding.StaleNATEntry,
				Message: fmt.Sprintf("A Service's connections are sent to %s by %s. That address is in this node's range, and no pod has it.",
					dead.Address, netfilter.Describe(dead.Rule)),
				Steps: remedy.Steps{
					remedy.Run("kubectl get endpointslices --all-namespaces | grep -w %s", dead.Address.Addr()).
						Note("if one still lists it, the fault is not on this node"),
					proxyOf(s).restart(),
				},
			})
		}
	}
	return rule.Conclude(findings, "none of %s sends packets to a pod that is gone", count(targets.Rules, "DNAT rule"))
}

func staleConnections(s *facts.Snapshot) rule.Result {
	connections, ok := s.Connections.Get()
	if !ok {
		return rule.Without(s.Connections, "conntrack's entries")
	}
	var findings []finding.Finding
	for _, flow := range connections.Stale {
		if len(podsAt(s, flow.Server.Addr())) > 0 {
			continue
		}
		findings = append(findings, finding.Finding{
			Reason: finding.StaleNATEntry, Pods: podsAt(s, flow.From),
			Message: fmt.Sprintf("A conntrack entry still sends the UDP packets from %s for %s to %s, which no pod has any more. "+
				"The entry lasts as long as the client keeps sending.", flow.From, flow.To, flow.Server),
			Steps: remedy.Steps{remedy.Run("conntrack -D -p udp --reply-src %s", flow.Server.Addr())},
		})
	}
	return rule.Conclude(findings, "no UDP flow is bound to a pod that is gone")
}

func sourcePorts(s *facts.Snapshot) rule.Result {
	connections, ok := s.Connections.Get()
	if !ok {
		return rule.Without(s.Connections, "conntrack's entries")
	}
	var findings []finding.Finding
	for _, full := range connections.FullRanges {
		f := finding.Finding{
			Reason: finding.SourcePortsExhausted, Pods: podsAt(s, full.Clients...),
			Message: fmt.Sprintf("New %s connections to %s are dropped, because %d of the %d source ports that NAT may use on %s are taken.",
				full.Protocol, full.Server, full.Used, full.Range.Size(), full.Source),
			Evidence: []string{fmt.Sprintf("conntrack has dropped %d new connections since the boot", connections.FailedInserts)},
		}
		if limit := full.Range.Rule; limit.Chain != "" {
			f.Message += fmt.Sprintf(" They are limited to %d-%d by %s.", full.Range.First, full.Range.Last, netfilter.Describe(limit))
			f.Steps = netfilter.Delete(limit, "unless another rule masquerades these connections, add it again with no port range")
		}
		if len(f.Pods) > 0 {
			f.Message += fmt.Sprintf(" Most are held by %s.", podNames(f.Pods[:1]))
		}
		f.Steps = append(f.Steps, remedy.Advise("Have the clients reuse their %s connections, or give the server more addresses.",
			full.Protocol))
		findings = append(findings, f)
	}
	return rule.Conclude(findings, "no range of source ports is used up")
}
