package network

import (
	"fmt"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
)

func init() { topics.Add(65, stalePeersTopic) }

func stalePeersTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{{
			Code: finding.OverlayPeerStale, Severity: finding.Warning, Breaks: finding.PeersAnswer, Basis: finding.Certain,
			Causes: []finding.Code{finding.OverlayLinkDown}, Explains: podTraffic(),
		}},
		Checks: []rule.Check{{Name: "peer-entries", Run: withNetwork(stalePeers), Reasons: []finding.Code{finding.OverlayPeerStale}}},
	}
}

func stalePeers(p dataPath) rule.Result {
	switch {
	case p.StalePeers.State == "" && p.network.Flannel && p.Probes.IsPresent():
		return rule.Pass("no peer that was probed is silent")
	case !p.StalePeers.IsPresent():
		return rule.Without(p.StalePeers, "the Nodes of silent peers")
	}
	var findings []finding.Finding
	for _, peer := range p.StalePeers.Value {
		f := finding.Finding{
			Reason: finding.OverlayPeerStale,
			Message: fmt.Sprintf("Packets for the pods on %s (%s) are sent to %s, but that Node says %s. This node has missed that change.",
				peer.Node, peer.Has.Subnet, describePeer(peer.Has), describePeer(peer.Want)),
			Steps: remedy.Steps{remedy.Run("ip route replace %s via %s dev %s", peer.Has.Subnet, peer.Want.Endpoint, peer.Link)},
		}
		if peer.Has.MAC != "" {
			f.Steps = remedy.Steps{
				remedy.Run("ip neigh replace %s lladdr %s dev %s", peer.Has.Via, peer.Want.MAC, peer.Link),
				remedy.Run("bridge fdb replace %s dev %s dst %s", peer.Want.MAC, peer.Link, peer.Want.Endpoint),
			}
		}
		f.Steps = append(f.Steps, remedy.Advise("If it happens again, restart flanneld on this node: it no longer follows the Nodes."))
		findings = append(findings, f)
	}
	return rule.Conclude(findings, "the entries of silent peers match their Nodes")
}

func describePeer(peer facts.Peer) string {
	if peer.MAC == "" {
		return peer.Endpoint.String()
	}
	return fmt.Sprintf("the MAC %s at %s", peer.MAC, peer.Endpoint)
}
