package network

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/netfilter"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
)

// bgpSessions passes with one established session, as Calico's readiness check does, because any single peer may be down.
func bgpSessions(p dataPath) rule.Result {
	if !p.BGP.IsPresent() {
		return rule.Without(p.BGP, "the BGP sessions")
	}
	var findings []finding.Finding
	sessions, established := 0, 0
	for _, daemon := range p.BGP.Value {
		sessions, established = sessions+daemon.Sessions, established+daemon.Established
		if daemon.IsCutOff() {
			findings = append(findings, p.noSession(daemon))
		}
	}
	return rule.Conclude(findings, "%d of %s established", established, count(sessions, "BGP session"))
}

func (p dataPath) noSession(daemon facts.BGPDaemon) finding.Finding {
	f := finding.Finding{
		Reason: finding.OverlayRoutesMissing, Basis: finding.Inferred, Hold: finding.HoldRollout,
		Message: fmt.Sprintf("%s has %s, and none is established.", p.network.Name, count(daemon.Sessions, "BGP session")),
		Steps: remedy.Steps{
			remedy.Advise("Allow TCP port 179 between this node and its BGP peers, both ways, in security groups and firewalls."),
			remedy.Advise("Then check the agents on the peers."),
		},
		Unrelated: []finding.Code{finding.OverlayLinkDown},
	}
	for _, session := range daemon.Down {
		f.Evidence = append(f.Evidence, fmt.Sprintf("the session with %s: %s", session.Peer, session.State))
	}
	cause, fix := p.whyNoSession()
	if cause != "" {
		f.Message, f.Steps = f.Message+" "+cause, fix
	}
	if p.hasPeerRoutes("") || p.Routes.Value.Unplaced > 0 || !p.Routes.IsPresent() {
		f.WarningBecause = "routes to other nodes remain, although none is learnt or announced over BGP"
		return f
	}
	f.Message += " This node has no route to other nodes' pods."
	// When a peer or its agent is down, its routes are withdrawn. That is not a fault of this node.
	isRefused := func(session facts.BGPSession) bool { return strings.Contains(session.State, "refused") }
	peersAreDown := p.Peers.IsPresent() && p.Peers.Value.Ready == 0 && p.Peers.Value.HostsDNS == ""
	pointsHere := daemon.Sessions > 1 && !peersAreDown && len(slices.DeleteFunc(slices.Clone(daemon.Down), isRefused)) > 0
	if cause == "" && !pointsHere {
		f.WarningBecause = "the fault may be on the other node"
	}
	return f
}

// whyNoSession gives a cause on this host, if there is one.
func (p dataPath) whyNoSession() (cause string, fix remedy.Steps) {
	for _, flow := range p.Firewall.Value.BGP {
		if flow.Fate == facts.FateDropped || flow.Fate == facts.FateRejected {
			return fmt.Sprintf("New TCP traffic %s is %s by %s.", flow.Kind, flow.Fate, netfilter.Describe(flow.Rule)), p.unblock(flow)
		}
	}
	if wrong := p.wrongDetectedAddresses(); len(wrong) > 0 {
		return wrong[0].Message, wrong[0].Steps
	}
	return "", nil
}
