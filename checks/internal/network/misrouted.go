package network

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/known"
)

func init() { topics.Add(94, misroutedTopic) }

func misroutedTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{{
			Code: finding.PodTrafficMisrouted, Severity: finding.Critical, Breaks: finding.PodsTalk, Basis: finding.Certain,
			Causes: []finding.Code{
				finding.OverlayLinkDown, finding.OverlayRoutesMissing, finding.PolicyRulesMissing, finding.BridgeAddressMismatch,
			},
			Explains: podTraffic(),
		}},
		Checks: []rule.Check{{Name: "route-lookups", Run: routeLookups, Reasons: []finding.Code{finding.PodTrafficMisrouted}}},
	}
}

func routeLookups(s *facts.Snapshot) rule.Result {
	lookups, ok := s.RouteLookups.Get()
	switch {
	case !ok:
		return rule.Without(s.RouteLookups, "the kernel's choice of routes")
	case !s.Links.IsPresent():
		return rule.Without(s.Links, "the host's links")
	case s.PodNetwork().IsUnreadable():
		return rule.Without(s.PodNetwork(), "the pod network's config")
	case len(lookups.Detours) > 0 && s.Probes.IsUnreadable():
		return rule.Without(s.Probes, "the probes' results")
	}
	var findings []finding.Finding
	for _, found := range lookups.Detours {
		d := detour{Detour: found, path: newDataPath(s), maker: known.MakerOfLink(found.Route.Link)}
		if d.isHarmful() {
			findings = append(findings, d.finding())
		}
	}
	findings = append(findings, filteredPeers(s, lookups.Asymmetric)...)
	return rule.Conclude(findings, "the kernel chose a working route in %s", count(lookups.Made, "lookup"))
}

type detour struct {
	facts.Detour
	path  dataPath
	maker known.LinkMaker
}

// losesPackets is true if no packet that goes this way can arrive. Another link may well lead to other nodes too.
func (d detour) losesPackets() bool {
	isLocalBridge := d.maker.Name != "" && !d.maker.IsVPN
	return d.Rule.Action.Refuses() || d.Route.Type != facts.RouteUnicast || d.Route.DeadEnd || isLocalBridge ||
		d.Destination == facts.ToLocalPods
}

// peersFail reports whether the last probes of other nodes' pods failed.
func (d detour) peersFail() bool {
	probes := d.path.Probes.Value
	return probes.LastFailed(finding.PeersAnswer).After(probes.LastAnswered(finding.PeersAnswer))
}

// witnessGetsThrough reports whether a real pod's packets still reach other nodes and come back.
func (d detour) witnessGetsThrough() bool {
	witness := d.path.Probes.Value.Witness
	return witness.TestsPeers() && witness.Peers.Answered.After(witness.Peers.Failed)
}

func (d detour) cutsOffAPIServer() bool {
	api := d.path.API.Value
	server, err := url.Parse(api.Server)
	return err == nil && d.Destination == facts.ToNodes && server.Hostname() == d.To.String() && !api.Responded()
}

// isSwallowedByVPN is true if the pods' ranges only happen to be within a VPN's route. A route for one peer is made on purpose.
func (d detour) isSwallowedByVPN() bool { return d.maker.IsVPN && d.Route.To.Bits() <= 1 }

// hostReaches reports whether the host's probe of a kind goes to the address that was looked up, and is answered.
func (d detour) hostReaches(kind facts.ProbeKind) bool {
	probe := d.path.Probes.Value.OfHost(kind)
	return probe.To.Addr() == d.To && probe.Outcome == facts.ProbeAnswered
}

func (d detour) isHarmful() bool {
	switch d.Destination {
	case facts.ToServices:
		// An eBPF load balancer translates the address before any route is looked up.
		return !d.hostReaches(facts.ProbeService) && !d.hostReaches(facts.ProbeDNS) && (d.path.Probes.IsPresent() || d.path.crossesNetfilter())
	case facts.ToNodes, facts.ToOutside, facts.ToServer:
		return !d.AfterMarkRule || d.peersFail() || d.cutsOffAPIServer()
	}
	return d.losesPackets() || d.isSwallowedByVPN() && !d.witnessGetsThrough() || d.peersFail()
}

func (d detour) finding() finding.Finding {
	p := d.path
	f := finding.Finding{Reason: finding.PodTrafficMisrouted, Steps: d.fix()}
	if !d.SomePeers { // otherwise it hurts only the pods that call those peers
		f.Pods = podsWithIDs(p.Snapshot, d.Sandboxes...)
	}
	f.Message = fmt.Sprintf("Packets to %s, such as %s, %s.", d.Destination, d.To, d.fate())
	if maker := cmp.Or(d.maker.Name, known.MakerOfRoute(d.Route.Protocol)); maker != "" {
		f.Message += " That comes from " + maker + "."
	}
	if len(f.Pods) > 0 {
		f.Message += " It affects " + podNames(f.Pods) + "."
	}
	question := "ip route get " + d.To.String()
	if d.In != "" {
		question += fmt.Sprintf(" from %s iif %s", d.From, finding.Quote(d.In))
	}
	f.Evidence = []string{"the lookup: " + question, fmt.Sprintf("the rule that won: %d: %s", d.Rule.Priority, describeRule(d.Rule))}
	isAboutOneAddress := d.Rule.From.IsSingleIP() || d.Rule.To.IsSingleIP() || d.Route.To.IsSingleIP()
	switch {
	case d.Destination != facts.ToLocalPods && d.Destination != facts.ToPeerPods:
		f.WarningBecause = "it may leave the traffic between pods alone"
	case d.SomePeers:
		f.WarningBecause = "it takes only a part of the other nodes' ranges"
	case isAboutOneAddress || len(d.Sandboxes)*2 <= len(p.Wiring.Value) && len(p.Wiring.Value) > 0:
		f.WarningBecause = "it hurts only some pods"
	case d.witnessGetsThrough():
		f.WarningBecause = "the witness pod still reaches other nodes"
	case d.peersFail() && d.Destination == facts.ToPeerPods:
	case p.network.Name != "" && !p.crossesNetfilter():
		f.WarningBecause = "this network may carry pods' packets past the host's routes"
	case d.AfterMarkRule || !d.losesPackets():
		f.Basis = finding.Inferred
	}
	return f
}

// fate completes the sentence "Packets to the pods ...".
func (d detour) fate() string {
	culprit := fmt.Sprintf("the route `%s`", describeRoute(d.Route))
	if d.Route.Table != facts.MainTable && d.Route.Type != facts.RouteLocal {
		culprit += fmt.Sprintf(", to which rule %d sends them", d.Rule.Priority)
	}
	switch {
	case d.Rule.Action != "":
		return fmt.Sprintf("are dropped by the routing rule `%d: %s`", d.Rule.Priority, describeRule(d.Rule))
	case d.Route.Type.Refuses():
		return "are dropped by " + culprit
	case d.Route.Type == facts.RouteLocal:
		return fmt.Sprintf("never leave the host, because its link %s has that address too", d.Route.Link)
	case d.Expected == "":
		return fmt.Sprintf("go to %s, which leads nowhere, because of %s", d.Route.Link, culprit)
	}
	return fmt.Sprintf("go to %s instead of %s, because of %s", d.Route.Link, d.Expected, culprit)
}

// describeRule writes a rule as `ip rule` takes it.
func describeRule(r facts.RoutingRule) string {
	var words []string
	if r.Not {
		words = append(words, "not")
	}
	if r.From.IsValid() {
		words = append(words, "from", r.From.String())
	} else {
		words = append(words, "from all")
	}
	if r.To.IsValid() {
		words = append(words, "to", r.To.String())
	}
	if r.Mark != 0 {
		words = append(words, fmt.Sprintf("fwmark %#x", r.Mark))
	}
	if r.In != "" {
		words = append(words, "iif", finding.Quote(r.In))
	}
	return strings.Join(append(words, cmp.Or(string(r.Action), "lookup "+tableName(r.Table))), " ")
}

func tableName(table int) string {
	return cmp.Or(map[int]string{facts.MainTable: "main", facts.MainTable + 1: "local"}[table], fmt.Sprint(table))
}

// describeRoute writes a route as `ip route` takes it.
func describeRoute(r facts.Route) string {
	text := r.To.String()
	if r.To.Bits() == 0 {
		text = "default"
	}
	if r.Type != facts.RouteUnicast {
		text = string(r.Type) + " " + text
	}
	if r.Via.IsValid() {
		text += " via " + r.Via.String()
	}
	if r.Link != "" {
		text += " dev " + finding.Quote(r.Link)
	}
	if r.Table != facts.MainTable {
		text += " table " + tableName(r.Table)
	}
	if r.Metric != 0 {
		text += fmt.Sprint(" metric ", r.Metric)
	}
	return text
}

func (d detour) fix() remedy.Steps {
	ip := "ip"
	if d.To.Is6() {
		ip = "ip -6"
	}
	link, _ := d.path.links.Named(d.Route.Link)
	// The kernel makes a route for each address of a link, and makes it again whenever the link comes up.
	held := slices.IndexFunc(link.Addresses, func(a netip.Prefix) bool {
		return d.Route.Type == facts.RouteLocal && a.Addr() == d.To || d.Route.Table == facts.MainTable && a.Masked() == d.Route.To
	})
	var steps remedy.Steps
	switch ranges := d.rangesToExempt(); {
	case d.Rule.Action != "":
		steps = remedy.Steps{
			remedy.Quoted(fmt.Sprintf("%s rule del pref %d %s", ip, d.Rule.Priority, describeRule(d.Rule))).Destructive(mayBeWanted),
		}
	case held >= 0 && slices.Contains(d.path.Routes.Value.DefaultLinks, link.Name):
		return remedy.Steps{remedy.Advise("The host's own network overlaps the pods' range. Give one of the two another range.")}
	case held >= 0:
		step := remedy.Run("ip address del %s dev %s", link.Addresses[held], link.Name)
		if !d.Route.DeadEnd {
			step = step.Destructive("what else uses that address loses it")
		}
		steps = remedy.Steps{step}
	case d.Route.Table != facts.MainTable && len(ranges) > 0:
		// The route is there for other addresses too, and deleting a VPN's would send those past the VPN.
		for _, exempt := range ranges {
			steps = append(steps, remedy.RunAll(fmt.Sprintf("%s route add throw %s table %d", ip, exempt, d.Route.Table))...)
		}
	default:
		steps = remedy.Steps{remedy.Quoted(ip + " route del " + describeRoute(d.Route)).Destructive(mayBeWanted)}
	}
	return append(steps, remedy.Advise("%s", cmp.Or(d.maker.Advice, "Find what added it, or it may come back.")))
}

// rangesToExempt returns the pods' ranges that are within the route and smaller than it.
func (d detour) rangesToExempt() []netip.Prefix {
	p := d.path
	for _, candidates := range [][]netip.Prefix{p.network.ClusterCIDRs, p.network.Subnets, p.Node.Value.PodCIDRs, d.Ranges} {
		within := slices.DeleteFunc(slices.Clone(candidates), func(r netip.Prefix) bool {
			return !d.Route.To.Contains(r.Addr()) || r.Bits() <= d.Route.To.Bits()
		})
		if slices.ContainsFunc(within, func(r netip.Prefix) bool { return r.Contains(d.To) }) {
			return within
		}
	}
	if d.Destination != facts.ToOutside && !d.Route.To.IsSingleIP() && d.Route.Type == facts.RouteUnicast && d.Expected == "" {
		return []netip.Prefix{netip.PrefixFrom(d.To, d.To.BitLen())}
	}
	return nil
}
