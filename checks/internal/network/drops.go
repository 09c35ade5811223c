package network

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/netfilter"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
)

func init() { topics.Add(105, dropsTopic) }

// dropCauses has the reasons that already name a drop, each with the places in which the kernel reports it.
// A reason with "" also explains a drop in a place that has no reader.
var dropCauses = []struct {
	reason finding.Code
	places []facts.DropPlace
}{
	{finding.ForwardingBlocked, []facts.DropPlace{facts.DropInNetfilter}},
	{finding.ConntrackFull, []facts.DropPlace{facts.DropInNetfilter}},
	{finding.IPForwardingDisabled, []facts.DropPlace{facts.DropInRouting, ""}},
	{finding.OverlayLinkDown, []facts.DropPlace{facts.DropInRouting, facts.DropInNeighbor, facts.DropInRPFilter, facts.DropInQdisc, ""}},
	{finding.OverlayMACMismatch, []facts.DropPlace{""}},
	{finding.OverlayRoutesMissing, []facts.DropPlace{facts.DropInRouting, facts.DropInNeighbor, facts.DropInRPFilter, ""}},
	{finding.PodTrafficMisrouted, []facts.DropPlace{facts.DropInRouting, facts.DropInNeighbor, facts.DropInRPFilter, facts.DropInQdisc, ""}},
	{finding.PodLinkBroken, []facts.DropPlace{facts.DropInBridge, facts.DropInNeighbor, facts.DropInRPFilter, facts.DropInQdisc, ""}},
	{finding.PolicyRulesMissing, []facts.DropPlace{facts.DropInRouting, facts.DropInNeighbor, facts.DropInRPFilter, ""}},
	{finding.NeighborTableFull, []facts.DropPlace{facts.DropInNeighbor, ""}},
	{finding.ReversePathFilterConflict, []facts.DropPlace{facts.DropInRPFilter, facts.DropInRouting}},
	{finding.DefaultRouteMissing, []facts.DropPlace{facts.DropInRouting}},
	{finding.NodeAddressChanged, []facts.DropPlace{facts.DropInRouting, ""}},
	{finding.VXLANChecksumErrors, []facts.DropPlace{""}},
}

func dropsTopic() rule.Topic {
	// It is only as bad as the failure that it explains, so it is a warning until one of those confirms it.
	reason := finding.Reason{
		Code: finding.PacketsDropped, Severity: finding.Warning, Breaks: finding.PodsTalk, Basis: finding.Certain,
		Hold: finding.HoldRestart, AwaitsStart: true, Confirms: []finding.Code{finding.PodTrafficMisrouted},
	}
	for _, cause := range dropCauses {
		reason.Causes = append(reason.Causes, cause.reason)
	}
	return rule.Topic{
		Reasons: []finding.Reason{reason},
		Checks:  []rule.Check{{Name: "packet-drops", Run: packetDrops, Reasons: []finding.Code{finding.PacketsDropped}}},
	}
}

func packetDrops(s *facts.Snapshot) rule.Result {
	drops, ok := s.Drops.Get()
	if !ok {
		return rule.Without(s.Drops, "the kernel's trace of failing probes")
	}
	var findings []finding.Finding
	named := 0
	for _, flow := range drops.Flows {
		if !flow.IsNodesDrop() {
			continue
		}
		f := droppedFlow{TracedFlow: flow, path: newDataPath(s)}.finding()
		// Several probes often meet the same culprit.
		if i := slices.IndexFunc(findings, func(earlier finding.Finding) bool { return earlier.Message == f.Message }); i >= 0 {
			findings[i].Evidence = append(findings[i].Evidence, f.Evidence[0])
		} else if flow.Drop.HasCulprit() { // the first finding gives the message and the fix
			findings, named = slices.Insert(findings, named, f), named+1
		} else {
			findings = append(findings, f)
		}
	}
	if len(drops.Flows) == 0 {
		return rule.Pass("no failing probe of the witness pod has been traced")
	}
	return rule.Conclude(findings, "%s traced, and no drop is this node's fault: %s", count(len(drops.Flows), "failing probe"), drops.Flows[0])
}

type droppedFlow struct {
	facts.TracedFlow
	path dataPath
}

func (d droppedFlow) finding() finding.Finding {
	subject := cmp.Or(d.Kind.Traffic(), "pods' packets")
	switch {
	case d.Drop.OfDiscovery:
		subject = "pods' ARP or neighbour discovery packets"
	case d.IsReply:
		subject = "the replies to " + subject
	}
	if d.Count < d.Sent {
		subject = "some of " + subject
	}
	culprit, steps := d.culprit()
	f := finding.Finding{
		Reason: finding.PacketsDropped, Message: fmt.Sprintf("This node drops %s: %s.", subject, culprit),
		Evidence: []string{d.String()}, Steps: steps,
	}
	if !d.Drop.HasCulprit() {
		f.Evidence = append(f.Evidence, d.path.Leads.Value.Evidence(d.path.Probes.Value.Of(d.Kind).FailingSince)...)
	}
	if d.Drop.Unread != "" {
		f.Evidence = append(f.Evidence, "the place could not be read: "+d.Drop.Unread)
	}
	for _, cause := range dropCauses {
		if !slices.Contains(cause.places, d.Drop.Place) || !d.isNamedBy(cause.reason) {
			f.Unrelated = append(f.Unrelated, cause.reason)
		}
	}
	return f
}

// isNamedBy keeps a culprit from hanging under a finding about another one.
func (d droppedFlow) isNamedBy(reason finding.Code) bool {
	switch {
	case d.Drop.Rule != nil:
		return reason == finding.ForwardingBlocked && isNamedByFirewallCheck(d.path.Snapshot, d.Drop.Rule.FirewallRule)
	case reason == finding.PodTrafficMisrouted:
		return slices.ContainsFunc(d.path.RouteLookups.Value.Detours, func(found facts.Detour) bool {
			if refusal := d.Drop.Route; refusal != nil {
				return found.Rule == refusal.Rule && found.Route == refusal.Route
			}
			return !d.Drop.HasCulprit() && (found.Destination == facts.ToLocalPods || found.Route.To.Contains(d.Seen.To.Addr()))
		})
	case d.Drop.Route != nil:
		return reason == finding.OverlayRoutesMissing || reason == finding.OverlayLinkDown
	case d.Drop.Port != nil:
		return reason == finding.PodLinkBroken
	}
	return !d.Drop.HasCulprit()
}

// culprit returns a clause that names what drops the packets, and the fix.
func (d droppedFlow) culprit() (string, remedy.Steps) {
	drop := d.Drop
	switch {
	case drop.Filter != nil:
		return describeFilter(*drop.Filter), removal(remedy.Quoted(removeFilterCommand(*drop.Filter)))
	case drop.Qdisc != nil:
		return fmt.Sprintf("the tc qdisc %s %s on %s drops them", drop.Qdisc.Kind, drop.Qdisc.Handle, d.Link),
			removal(remedy.Quoted(removeQdiscCommand(d.Link, *drop.Qdisc)))
	case drop.XDP != nil:
		return fmt.Sprintf("the XDP program with ID %d on %s drops them", drop.XDP.ID, d.Link),
			removal(remedy.Run("ip link set dev %s %s off", d.Link, drop.XDP.Mode))
	case drop.Rule != nil:
		return d.describeRule(), d.removeRule()
	case drop.Rewrite != nil:
		return describeRewrite(*drop.Rewrite), append(netfilter.Delete(drop.Rewrite.Rule, mayBeWanted), findOwner)
	case drop.Route != nil:
		route := detour{Detour: *drop.Route, path: d.path}
		return "they " + route.fate() + madeBy(route.Route), route.fix()
	case drop.Port != nil:
		return describePort(*drop.Port)
	case drop.Xfrm != nil:
		return describeXfrm(*drop.Xfrm)
	case drop.LinkIsDown:
		return fmt.Sprintf("the link %s is down or has no carrier", d.Link), remedy.Steps{remedy.Run("ip -d link show dev %s", d.Link)}
	case drop.Place == facts.DropInRPFilter && !d.InPod:
		return d.describeRPFilter()
	case drop.Place == facts.DropInNeighbor && d.InPod:
		return "the witness pod's next hop does not answer ARP or neighbour discovery", nil
	case drop.Place == facts.DropInNeighbor:
		return fmt.Sprintf("%s has no working neighbour or FDB entry for the next hop %s", d.Link, drop.Neighbor), remedy.Steps{
			remedy.Run("ip neigh show dev %s", d.Link), remedy.Run("bridge fdb show dev %s", d.Link),
			remedy.Advise("Restart the pod network's agent on this node, which writes these entries."),
		}
	}
	return "the kernel reports " + d.KernelReport(), d.inspect()
}

var findOwner = remedy.Advise("Find what added it, or it may come back.")

// mayBeWanted is the harm of removing a rule, a filter or a route whose owner is not known.
const mayBeWanted = "somebody may have added it on purpose"

func removal(command finding.Step) remedy.Steps {
	return remedy.Steps{command.Destructive(mayBeWanted), findOwner}
}

// inspect shows the place of a drop whose culprit was not found.
func (d droppedFlow) inspect() remedy.Steps {
	switch {
	case d.Drop.Place == facts.DropInNetfilter:
		return remedy.RunAll("nft -a list ruleset", "conntrack -S")
	case d.Drop.Place == facts.DropInRouting:
		return remedy.Steps{remedy.Run("ip route get %s", d.Seen.To.Addr())}
	case d.Link == "":
		return nil
	case d.Drop.Place == facts.DropInTC:
		return remedy.Steps{remedy.Run("bpftool net show dev %s", d.Link), remedy.Run("tc -s qdisc show dev %s", d.Link)}
	}
	return remedy.Steps{remedy.Run("ip -s -s -d link show dev %s", d.Link)}
}

func (d droppedFlow) describeRPFilter() (string, remedy.Steps) {
	link, _ := d.path.links.Named(d.Link)
	name := cmp.Or(link.Master, d.Link)
	source := d.Seen.From.Addr()
	return fmt.Sprintf("rp_filter on %s drops them, because the route back to %s does not leave by that link", name, source),
		remedy.Steps{
			remedy.SetSysctl(facts.LinkSysctl(name, "rp_filter"), looseRPFilter),
			remedy.Advise("If the route back to %s is the mistake, correct that instead.", source),
		}
}
