//go:build linux

package datapath

import (
	"net/netip"
	"slices"

	"github.com/nodewhy/nodewhy/agent/internal/firewall"
	"github.com/nodewhy/nodewhy/checks/facts"
)

// trial is a set of packets that represents one flow. They are simulated against the firewall rules, never sent.
type trial struct {
	kind facts.FlowKind
	// anyOf shows that the flow works if any of these packets is accepted.
	anyOf []firewall.Packet
	// byPod has the packets of each running pod. The flow also works if half of the pods have one that gets through.
	byPod [][]firewall.Packet
	// sweep has the first pod's packets for every address of a peer, in case the rules list the pods that are there.
	sweep []firewall.Packet
}

func (t trial) packets() []firewall.Packet {
	return slices.Concat(t.anyOf, slices.Concat(t.byPod...), t.sweep)
}

const (
	sourcePort  = 45123
	unusualPort = 23451
)

// planTrials returns trials with a few stable packets or, if thorough, with packets for every pod.
func planTrials(s *facts.Snapshot, thorough bool) (trials []trial) {
	if !crossesNetfilter(s) {
		return nil
	}
	network := s.PodNetwork().Value
	for _, ipv6 := range []bool{false, true} {
		pods := localPods{sampled: samplePods(s, network, ipv6)}
		if len(pods.sampled) == 0 {
			continue
		}
		remotes := remoteEnds(s, network, pods.sampled[0].address)
		hasLocalFlow := len(pods.sampled) > 1
		if thorough {
			pods = pods.widened(s, network, ipv6)
		}
		protocols := []uint8{firewall.TCP, firewall.UDP}
		for _, protocol := range protocols {
			if hasLocalFlow {
				trials = append(trials, pods.localTrial(protocol))
			}
		}
		for _, remote := range remotes {
			for _, kind := range []facts.FlowKind{facts.FlowOutbound, facts.FlowInbound} {
				for _, protocol := range protocols {
					trials = append(trials, pods.with(remote, kind, protocol))
				}
			}
		}
	}
	return append(trials, tunnelTrials(s)...)
}

// localPods are this node's ends of a flow.
type localPods struct{ sampled, running []flowEnd }

// widened returns every running pod or, if the runtime can't list them, every address that a pod could have.
func (l localPods) widened(s *facts.Snapshot, network facts.PodNetwork, ipv6 bool) localPods {
	if running := runningPods(s, network, ipv6); len(running) > 0 {
		return localPods{sampled: nextPods(s, network, running), running: running}
	}
	if s.Pods.IsUnreadable() {
		for _, address := range podAddressesIn(bridgeSubnet(s, network, ipv6), network) {
			l.sampled = append(l.sampled, flowEnd{address, bridgeLink(s, network)})
		}
	}
	return l
}

func (l localPods) localTrial(protocol uint8) trial {
	t := trial{kind: facts.FlowLocal}
	for i, pod := range l.sampled {
		t.anyOf = append(t.anyOf, connections(protocol, pod, l.sampled[(i+1)%len(l.sampled)])...)
	}
	// A pod's packet to itself stands for one to a pod that the rules treat alike.
	for _, pod := range l.running {
		t.byPod = append(t.byPod, connections(protocol, pod, pod))
	}
	return t
}

func (l localPods) with(remote remotePods, kind facts.FlowKind, protocol uint8) trial {
	between := func(local flowEnd, others []flowEnd) (packets []firewall.Packet) {
		for _, other := range others {
			from, to := local, other
			if kind == facts.FlowInbound {
				from, to = other, local
			}
			packets = append(packets, connections(protocol, from, to)...)
		}
		return packets
	}
	t := trial{kind: kind}
	for _, pod := range l.sampled {
		t.anyOf = append(t.anyOf, between(pod, remote.usual)...)
	}
	for _, pod := range l.running {
		t.byPod = append(t.byPod, between(pod, first(remote.usual, maxSamples)))
	}
	if len(l.running) > 0 && remote.oneSubnet != nil {
		t.sweep = between(l.running[0], remote.oneSubnet())
	}
	return t
}

// connections tries a usual port and an unusual one.
func connections(protocol uint8, from, to flowEnd) (packets []firewall.Packet) {
	usualPort := uint16(8080)
	if protocol == firewall.UDP {
		usualPort = 53
	}
	for _, port := range []uint16{usualPort, unusualPort} {
		packets = append(packets, firewall.Packet{
			Protocol: protocol, From: netip.AddrPortFrom(from.address, sourcePort),
			To: netip.AddrPortFrom(to.address, port), In: from.link, Out: to.link,
		})
	}
	return packets
}

// verdicts are the firewall's answers.
type verdicts map[firewall.Packet]firewall.Verdict

// best returns an accepted packet if there is one, else one with an unknown verdict, else the first.
func (v verdicts) best(packets []firewall.Packet) firewall.Packet {
	for _, fate := range []firewall.Fate{firewall.Accepted, firewall.Unsure} {
		if i := slices.IndexFunc(packets, func(p firewall.Packet) bool { return v[p].Fate == fate }); i >= 0 {
			return packets[i]
		}
	}
	return packets[0]
}

func (v verdicts) accepts(packet firewall.Packet) bool { return v[packet].Fate == firewall.Accepted }

func (v verdicts) stops(packet firewall.Packet) bool { return !v.accepts(packet) }

// conclude picks the packet that represents the flow, so that a rule about a single port or pod is not reported as a fault.
func (t trial) conclude(v verdicts) facts.Flow {
	var through, stopped []firewall.Packet
	for _, packets := range t.byPod {
		if packet := v.best(packets); v.accepts(packet) {
			through = append(through, packet)
		} else {
			stopped = append(stopped, packet)
		}
	}
	candidates := slices.Concat(stopped, t.anyOf)
	if len(through) >= len(stopped) {
		candidates = slices.Concat(through, candidates)
	}
	if len(t.byPod) > 0 && !v.accepts(v.best(t.byPod[0])) {
		candidates = slices.Concat(candidates, t.sweep)
	}
	return v.flow(t.kind, v.best(candidates))
}

func ruleAt(at firewall.Place) facts.FirewallRule {
	return facts.FirewallRule{
		Legacy: at.Legacy, Family: at.Family, Table: at.Table, Base: at.Base, Chain: at.Chain, Number: at.Rule, Handle: at.Handle,
	}
}

func (v verdicts) flow(kind facts.FlowKind, packet firewall.Packet) facts.Flow {
	verdict := v[packet]
	flow := facts.Flow{
		Kind: kind, Protocol: "TCP", From: packet.From.Addr(), To: packet.To,
		In: packet.In.Name, Out: packet.Out.Name, Doubt: verdict.Doubt, Rule: ruleAt(verdict.At),
	}
	switch packet.Protocol {
	case firewall.UDP:
		flow.Protocol = "UDP"
	case firewall.IPIP:
		flow.Protocol = facts.ProtocolIPIP
	}
	flow.Fate = [...]facts.Fate{
		firewall.Accepted: facts.FateAccepted, firewall.Translated: facts.FateAccepted, firewall.Dropped: facts.FateDropped,
		firewall.Rejected: facts.FateRejected, firewall.Unsure: facts.FateUnsure,
	}[verdict.Fate]
	return flow
}
