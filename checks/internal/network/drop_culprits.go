package network

import (
	"cmp"
	"fmt"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/netfilter"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/known"
)

func describeFilter(f facts.TCFilter) string {
	does := "drops them"
	switch {
	case f.Action == facts.TCPolice:
		does = "drops what exceeds its rate"
	case f.Action == facts.TCProgram:
		does = "runs the BPF program " + cmp.Or(f.Target, "that has no name") + ", which drops them"
	case f.Action == facts.TCRedirect && f.Target == "":
		does = "redirects them to a link that no longer exists"
	case f.Action == facts.TCRedirect && f.TargetIsDown:
		does = "redirects them to " + f.Target + ", which is down"
	case f.Action == facts.TCRedirect:
		does = "redirects them to " + f.Target + ", where they are lost"
	}
	text := fmt.Sprintf("the tc filter with pref %d (%s) on the %s of %s %s", f.Pref, f.Kind, f.Hook, f.Link, does)
	if maker := known.MakerOfFilter(f.Target); maker != "" {
		text += ". It comes from " + maker
	}
	if f.Rivals > 0 {
		text += fmt.Sprintf(". %s there could also drop them", count(f.Rivals, "other filter"))
	}
	return text
}

func removeFilterCommand(f facts.TCFilter) string {
	command := fmt.Sprintf("tc filter del dev %s %s pref %d", finding.Quote(f.Link), finding.Quote(f.Hook), f.Pref)
	if f.Chain != 0 {
		command += fmt.Sprint(" chain ", f.Chain)
	}
	if f.Handle != "" {
		command += fmt.Sprintf(" protocol %s handle %s %s", finding.Quote(f.Protocol), finding.Quote(f.Handle), finding.Quote(f.Kind))
	}
	return command
}

func removeQdiscCommand(link string, q facts.Qdisc) string {
	if q.Parent == "root" {
		return "tc qdisc del dev " + finding.Quote(link) + " root"
	}
	return fmt.Sprintf("tc qdisc del dev %s parent %s handle %s", finding.Quote(link), finding.Quote(q.Parent), finding.Quote(q.Handle))
}

func describeRewrite(r facts.Rewrite) string {
	rule := netfilter.Describe(r.Rule)
	switch {
	case r.NewDestination.IsValid():
		return fmt.Sprintf("the NAT in %s sends them to %s instead", rule, r.NewDestination)
	case r.NewSource.IsValid():
		return fmt.Sprintf("the SNAT in %s gives them the source address %s, which this node does not have", rule, r.NewSource)
	}
	return fmt.Sprintf("the NOTRACK in %s exempts them from conntrack, so they leave without NAT", rule)
}

func madeBy(route facts.Route) string {
	if maker := known.MakerOfRoute(route.Protocol); maker != "" {
		return ". It comes from " + maker
	}
	return ""
}

func (d droppedFlow) describeRule() string {
	rule := d.Drop.Rule
	text := netfilter.Describe(rule.FirewallRule) + " stops them"
	if rule.Rejects {
		text = netfilter.Describe(rule.FirewallRule) + " rejects them"
	}
	if rule.Doubt != "" {
		text += fmt.Sprintf(". It is the last rule that can, though %s could not be evaluated", rule.Doubt)
	}
	if maker := known.MakerOfChain(rule.Table, rule.Chain); maker != "" {
		text += ". It comes from " + maker
	}
	return text
}

// removeRule accepts the traffic ahead of a rule that also guards the host against everything else.
func (d droppedFlow) removeRule() remedy.Steps {
	rule := d.Drop.Rule
	if !rule.IsCatchAll {
		return append(netfilter.Delete(rule.FirewallRule, mayBeWanted), findOwner)
	}
	if pods := d.path.podRange(d.Probe.From.Addr()); d.Kind == facts.ProbePodToNode && pods.IsValid() {
		return netfilter.Accept(rule.FirewallRule, netfilter.Traffic{From: pods, Protocol: "tcp", Port: d.Probe.To.Port()})
	}
	flow := facts.Flow{Kind: facts.FlowOutbound, Rule: rule.FirewallRule, Protocol: d.Seen.Protocol, From: d.Probe.From.Addr(), To: d.Seen.To}
	if d.Kind.IsHostToWitness() {
		flow.Kind, flow.To = facts.FlowInbound, d.Probe.To
	}
	if d.IsTunneled {
		flow.To = d.Seen.To
		flow.Kind, flow.From = facts.FlowOverlayOut, d.Seen.From.Addr()
		if d.IsReply {
			flow.Kind = facts.FlowOverlayIn
		}
	}
	if steps := d.path.unblock(flow); steps != nil {
		return steps
	}
	return remedy.Steps{remedy.Advise("Accept the pods' range, which has %s, ahead of that rule.", d.Probe.From.Addr())}
}

func describePort(port facts.BlockedPort) (string, remedy.Steps) {
	if port.NotForwarding {
		return fmt.Sprintf("the bridge port %s is not in the forwarding state", port.Link),
			remedy.Steps{remedy.Run("bridge link set dev %s state 3", port.Link)}
	}
	return fmt.Sprintf("the bridge port %s is isolated", port.Link), remedy.Steps{remedy.Run("bridge link set dev %s isolated off", port.Link)}
}

func describeXfrm(p facts.XfrmPolicy) (string, remedy.Steps) {
	name := fmt.Sprintf("src %s dst %s dir %s", p.From, p.To, p.Direction)
	if p.Blocks {
		return fmt.Sprintf("the xfrm policy `%s` blocks them", name),
			removal(remedy.Run("ip xfrm policy delete dir %s index %s", p.Direction, p.Index))
	}
	// Deleting it would send in the clear what somebody wants encrypted.
	return fmt.Sprintf("the xfrm policy `%s` requires IPsec, and no security association fits them", name), remedy.Steps{
		remedy.Run("ip xfrm state count"),
		remedy.Advise("Restart the IPsec daemon that owns the policy. If there is none any more, delete the policy, whose index is %d.", p.Index),
	}
}
