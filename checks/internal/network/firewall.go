package network

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/netfilter"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
)

func init() { topics.Add(100, firewallTopic) }

func firewallTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{
			{
				Code: finding.ForwardingBlocked, Severity: finding.Critical, Breaks: finding.PodsTalk, Basis: finding.Inferred,
				AwaitsStart: true,
				Causes:      []finding.Code{finding.CNIAgentDown},
			},
		},
		Checks: []rule.Check{
			{Name: "firewall", Run: withNetwork(firewall), Reasons: []finding.Code{finding.ForwardingBlocked}},
		},
	}
}

func firewall(p dataPath) rule.Result {
	if p.Firewall.Value.Bypassed {
		return rule.Skip("eBPF programs handle pod traffic, bypassing the firewall")
	}
	if !p.Firewall.IsPresent() {
		if !p.crossesNetfilter() {
			return rule.Skip("%s does not send pod traffic through the forward hook", p.network.Name)
		}
		return rule.Without(p.Firewall, "the firewall")
	}
	var blocked, unsure []facts.Flow
	flows := slices.DeleteFunc(slices.Clone(p.Firewall.Value.Flows), p.bypassesNetfilter)
	for _, flow := range flows {
		switch flow.Fate {
		case facts.FateDropped, facts.FateRejected:
			blocked = append(blocked, flow)
		case facts.FateUnsure:
			unsure = append(unsure, flow)
		}
	}
	switch {
	case len(blocked) > 0:
		return rule.Fail(p.forwardingBlocked(blocked))
	case len(unsure) > 0:
		flow := unsure[0]
		return rule.Unknown("whether %s traffic %s gets through depends on %s, where %s can't be evaluated",
			flow.Protocol, flow.Kind, netfilter.Describe(flow.Rule), cmp.Or(flow.Doubt, "a match"))
	case len(flows) == 0:
		return rule.Skip("no pod traffic is known to cross the forward hook")
	}
	return rule.Pass("by the rules, new TCP and UDP connections between pods would be accepted; none was sent")
}

func (p dataPath) bypassesNetfilter(flow facts.Flow) bool {
	if flow.Kind != facts.FlowLocal || flow.In != p.network.Bridge {
		return false
	}
	if flow.From.Is6() {
		return p.Sysctls.Value.Get(facts.SysctlBridgeIp6tables).Value == 0
	}
	bridge, _ := p.links.Named(flow.In)
	return p.Sysctls.Value.Get(facts.SysctlBridgeIptables).Value == 0 && !bridge.CallsIptables
}

func (p dataPath) forwardingBlocked(blocked []facts.Flow) finding.Finding {
	// Prefer a flow between nodes, which describes the fault best.
	first := blocked[max(0, slices.IndexFunc(blocked, func(flow facts.Flow) bool { return flow.Kind != facts.FlowLocal }))]
	f := finding.Finding{
		Reason:  finding.ForwardingBlocked,
		Message: fmt.Sprintf("New %s traffic %s is %s by %s.", first.Protocol, first.Kind, first.Fate, netfilter.Describe(first.Rule)),
	}
	if first.Rule.Number == 0 {
		f.Message += " No rule accepts it first."
	} else {
		// An agent that is down may fail to add its accept rules, but it does not add a drop rule.
		f.Unrelated = []finding.Code{finding.CNIAgentDown}
	}
	for i, flow := range blocked {
		if i > 0 && flow.Kind == blocked[i-1].Kind && flow.Rule == blocked[i-1].Rule && flow.From == blocked[i-1].From {
			continue // the other protocol
		}
		line := fmt.Sprintf("%s %s → %s, %s → %s: %s", flow.Protocol, flow.From, strings.TrimSuffix(flow.To.String(), ":0"),
			cmp.Or(flow.In, "host"), cmp.Or(flow.Out, "host"), flow.Fate)
		if flow.Rule != first.Rule {
			line += " by " + netfilter.Describe(flow.Rule)
		}
		f.Evidence = append(f.Evidence, line)
		for _, fix := range p.unblock(flow) {
			if !slices.ContainsFunc(f.Steps, func(earlier finding.Step) bool { return slices.Equal(earlier.Args, fix.Args) }) {
				f.Steps = append(f.Steps, fix)
			}
		}
	}
	isTunnels := first.Kind == facts.FlowOverlayIn || first.Kind == facts.FlowOverlayOut
	if p.traits.EnforcesPolicy && !isTunnels && len(f.Steps) > 0 {
		f.Steps = append(f.Steps, remedy.Advise("An accept ahead of the network's own chains skips NetworkPolicy. "+
			"In that case, remove the blocking rule instead."))
	}
	// A stateful firewall accepts IPIP from a peer as a reply, as long as this node has recently sent IPIP to that peer.
	peersAnswer := p.Probes.Value.LastAnswered(finding.PeersAnswer).After(p.Probes.Value.LastFailed(finding.PeersAnswer))
	if peersAnswer && !slices.ContainsFunc(blocked, func(flow facts.Flow) bool { return flow.Protocol != facts.ProtocolIPIP }) {
		f.WarningBecause = "peers answer this node's probes, so only peers that it has not recently sent to are blocked"
	}
	return f
}

// podRange is the widest range of pods that is known to hold address. It is invalid if none is.
func (p dataPath) podRange(address netip.Addr) netip.Prefix {
	for _, network := range slices.Concat(p.network.ClusterCIDRs, p.network.Subnets, p.Node.Value.PodCIDRs) {
		if network.Contains(address) {
			return network
		}
	}
	return netip.Prefix{}
}

// unblock returns the commands that accept this kind of traffic ahead of the rule, and nothing else.
func (p dataPath) unblock(flow facts.Flow) remedy.Steps {
	switch flow.Kind {
	case facts.FlowOverlayIn, facts.FlowBGPIn:
		return forEachNode(flow.Rule, netfilter.Traffic{From: p.nodeRange(flow.From), Protocol: protocolOf(flow), Port: flow.To.Port()})
	case facts.FlowOverlayOut, facts.FlowBGPOut:
		return forEachNode(flow.Rule, netfilter.Traffic{To: p.nodeRange(flow.To.Addr()), Protocol: protocolOf(flow),
			Port: flow.To.Port()})
	}
	pod := flow.From
	if flow.Kind == facts.FlowInbound {
		pod = flow.To.Addr()
	}
	if pods := p.podRange(pod); pods.IsValid() {
		return netfilter.Accept(flow.Rule, netfilter.Traffic{From: pods}, netfilter.Traffic{To: pods})
	}
	if len(p.network.PodLinks) > 0 {
		prefix := p.network.PodLinks[0]
		return netfilter.Accept(flow.Rule, netfilter.Traffic{InLinks: prefix}, netfilter.Traffic{OutLinks: prefix})
	}
	return nil
}

// protocolOf returns the protocol as iptables expects it. IPIP is given by number, because its name differs between hosts.
func protocolOf(flow facts.Flow) string {
	if flow.Protocol == facts.ProtocolIPIP {
		return "4"
	}
	return strings.ToLower(flow.Protocol)
}

// nodeRange is the subnet that this node shares with a peer, or else the peer's address alone.
func (p dataPath) nodeRange(peer netip.Addr) netip.Prefix {
	uplink, _ := p.uplink()
	for _, held := range uplink.Addresses {
		if held.Contains(peer) {
			return held.Masked()
		}
	}
	return netip.PrefixFrom(peer, peer.BitLen())
}

func forEachNode(at facts.FirewallRule, tunnel netfilter.Traffic) remedy.Steps {
	commands := netfilter.Accept(at, tunnel)
	if tunnel.From.IsSingleIP() || tunnel.To.IsSingleIP() {
		commands = append(commands, remedy.Advise("Do the same for each other node, or for their subnets."))
	}
	return commands
}
