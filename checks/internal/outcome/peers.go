package outcome

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/known"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

func init() { topics.Add(40, peersTopic) }

func peersTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{{
			Code: finding.PeersUnreachable, Severity: finding.Critical,
			Breaks: finding.PeersAnswer, Basis: finding.Certain, Hold: holdProbes,
			Causes: []finding.Code{
				finding.PacketsDropped,
				finding.OverlayLinkDown, finding.OverlayMACMismatch, finding.OverlayRoutesMissing, finding.ForwardingBlocked,
				finding.NodeAddressChanged, finding.FlannelSubnetEnvStale, finding.PodCIDROutsideNetwork, finding.KernelModuleMissing, finding.PolicyRulesMissing,
				finding.ConntrackFull, finding.NeighborTableFull, finding.CNIAgentDown, finding.CNIConfigShadowed,
				finding.OverlayWrongInterface, finding.ReversePathFilterConflict, finding.VXLANChecksumErrors,
			},
			Confirms: []finding.Code{finding.PacketsDropped, finding.OverlayWrongInterface},
		}},
		Checks: []rule.Check{{
			Name: "peers-answer", Reasons: []finding.Code{finding.PeersUnreachable},
			Run: withTrace(witnessFirst(witnessesAnswer, peersAnswer), facts.ProbePeerTCP, facts.ProbePeerUDP),
		}},
	}
}

func withPeers(check func(*facts.Snapshot) rule.Result) func(*facts.Snapshot) rule.Result {
	blind := func(s *facts.Snapshot) bool { return s.PeerSample.IsUnreadable() || s.PodNetwork().IsUnreadable() }
	return withProbes(func(p facts.Probes) facts.ProbeHistory { return p.Peers.ProbeHistory }, blind, check)
}

// peers are some of those that were tried.
type peers []facts.ProbedPeer

func (all peers) where(matches func(facts.ProbedPeer) bool) peers {
	return xslices.Filter(all, matches)
}

func (all peers) in(states ...facts.PeerState) peers {
	return all.where(func(peer facts.ProbedPeer) bool { return slices.Contains(states, peer.State) })
}

// byFamily keeps IPv4 that works from hiding IPv6 that does not.
func (all peers) byFamily() []peers {
	return []peers{
		all.where(func(peer facts.ProbedPeer) bool { return peer.Subnet.Addr().Is4() }),
		all.where(func(peer facts.ProbedPeer) bool { return peer.Subnet.Addr().Is6() }),
	}
}

func (all peers) String() string {
	var names []string
	for _, peer := range all {
		names = append(names, peerName(peer))
	}
	return strings.Join(names, ", ")
}

func peerName(peer facts.ProbedPeer) string {
	if peer.Node.IsValid() {
		return peer.Node.String()
	}
	return "the node with " + peer.Subnet.String()
}

// overIPv6 is said only of the less usual family.
func overIPv6(peer facts.ProbedPeer) string {
	if peer.Subnet.Addr().Is6() {
		return " over IPv6"
	}
	return ""
}

func peersAnswer(s *facts.Snapshot) rule.Result {
	tried := peers(s.Probes.Value.Peers.Tried)
	var findings []finding.Finding
	for _, family := range tried.byFamily() {
		if failing := family.in(facts.PeerSilent, facts.PeerDoubtful, facts.PeerStarting); len(failing) > 0 {
			findings = append(findings, unreachable(s, family, failing))
		}
	}
	answering, untested := tried.in(facts.PeerAnswers), tried.in(facts.PeerUntested)
	switch {
	case len(findings) > 0:
		return rule.Fail(findings[0], findings[1:]...)
	case len(answering) > 0:
		return rule.Pass("%d of %d probed pod ranges answered the host, at %s", len(answering), len(tried), answering)
	case len(untested) > 0:
		return rule.Skip("%s could not be tested: %s", peerName(untested[0]), untested[0].Why)
	}
	return rule.Skip("every peer that was tried is down, or silent by both paths: %s", tried)
}

func unreachable(s *facts.Snapshot, family, failing peers) finding.Finding {
	silent, answering := failing.in(facts.PeerSilent), family.in(facts.PeerAnswers)
	f := finding.Finding{Reason: finding.PeersUnreachable, Since: s.Probes.Value.Peers.FailingSince}
	named := silent
	switch {
	case len(silent) > 0 && len(answering) == 0:
		f.Message = fmt.Sprintf("Pods on this node can't reach those on other nodes%s. Each live peer that was tried (%s) answers at its node address, but not by %s.",
			overIPv6(silent[0]), silent, silent[0].Link)
	case len(silent) > 0:
		f.Message = fmt.Sprintf("Pods on this node can't reach those on %s%s, though other peers answer.", silent, overIPv6(silent[0]))
		f.WarningBecause = fmt.Sprintf("%d of %d live peers that were tried answer", len(answering), len(answering)+len(failing))
	default:
		named, f.WarningBecause = failing, "a working peer can be silent in this way too"
		f.Message = fmt.Sprintf("%s is up, but does not answer by %s%s: %s.", peerName(failing[0]), failing[0].Link, overIPv6(failing[0]), failing[0].Why)
		if len(failing.in(facts.PeerDoubtful)) == 0 {
			f.Hold = finding.HoldRollout // as long as a node may take to get its network
		}
	}
	for _, peer := range failing {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s has %s: %s", peerName(peer), peer.Subnet, cmp.Or(peer.Why, "no probe of that range was answered")))
	}
	// Only the witness's packets are traced, so nothing shows that the host's left this node.
	leftFirst := remedy.Advise("Capture on this node's uplink, to see that the packets leave it. Only if they do:")
	f.Steps = append(remedy.Steps{leftFirst}, openPath(s, named)...)
	if protocol := tunnelProtocol(s, named[0].Link); protocol != "" {
		f.Message += fmt.Sprintf(" The tunnel needs %s.", protocol)
	}
	return f
}

func openPath(s *facts.Snapshot, named peers) remedy.Steps {
	first := named[0]
	sameWay := named.where(func(peer facts.ProbedPeer) bool { return tunnelProtocol(s, peer.Link) == tunnelProtocol(s, first.Link) })
	between := fmt.Sprintf("between %s and %s, both ways, in security groups and firewalls", ownNodeAddress(s, first), sameWay)
	thenThere := remedy.Advise("If that is already so, read the other node's report: `nodewhy node` prints it.")
	if protocol := tunnelProtocol(s, first.Link); protocol != "" {
		return remedy.Steps{remedy.Advise("Allow %s %s.", protocol, between), thenThere}
	}
	return remedy.Steps{
		remedy.Advise("Allow every protocol to and from pod addresses, such as %s, %s.", first.Subnet, between),
		remedy.Advise("In a cloud, turn off the source and destination check."), thenThere,
	}
}

// tunnelProtocol is what the underlay must let through for a link. It is empty for one that is no tunnel.
func tunnelProtocol(s *facts.Snapshot, name string) string {
	tunnel, _ := known.NetworkNamed(s.PodNetwork().Value.Name).TunnelOf(name)
	if link, _ := s.Links.Value.Named(name); link.VXLAN != nil {
		tunnel.Protocol, tunnel.Port = known.TunnelUDP, int(link.VXLAN.Port)
	}
	if tunnel.Port == 0 {
		return string(tunnel.Protocol)
	}
	return fmt.Sprintf("%s port %d", tunnel.Protocol, tunnel.Port)
}

// ownNodeAddress is this node's end of the path to a peer.
func ownNodeAddress(s *facts.Snapshot, peer facts.ProbedPeer) string {
	link, _ := s.Links.Value.Named(peer.Link)
	var candidates []netip.Addr
	if link.VXLAN != nil {
		candidates = append(candidates, link.VXLAN.Local)
	}
	for _, held := range link.Addresses {
		if held.Contains(peer.Node) {
			candidates = append(candidates, held.Addr())
		}
	}
	for _, address := range append(candidates, s.Node.Value.Addresses...) {
		if address.IsValid() && address.BitLen() == peer.Node.BitLen() {
			return address.String()
		}
	}
	return "this node"
}
