//go:build linux

package datapath

import (
	"bytes"
	"cmp"
	"errors"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/agent/internal/netlinkcall"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// The kernel says which route wins a lookup, but not which rule led there. For a packet that it refuses, it gives only
// an error. So the rules are followed here, to name what the kernel has already decided.

// routingPolicy is the rules of one family, and those routes that cover a failed lookup.
type routingPolicy struct {
	rules  []policyRule
	routes []facts.Route
}

type policyRule struct {
	facts.RoutingRule
	markMask uint32
	// skipTo is the priority that a goto rule jumps to.
	skipTo int
	// suppress is the longest prefix that the rule does not accept, or -1.
	suppress int
	// isNarrow is true of a rule about ports, users or an output link, which the lookups don't have.
	isNarrow bool
}

func (a routeAsker) readPolicy(family int, suspects []lookup) (policy routingPolicy, err error) {
	// The netlink library does not report a rule's action.
	request := nl.NewNetlinkRequest(unix.RTM_GETRULE, unix.NLM_F_DUMP)
	request.AddData(&nl.RtMsg{RtMsg: unix.RtMsg{Family: uint8(family)}})
	messages, err := netlinkcall.All(unix.NETLINK_ROUTE, request)
	if err != nil && !errors.Is(err, unix.EOPNOTSUPP) && !errors.Is(err, unix.EAFNOSUPPORT) {
		return policy, err
	}
	for _, message := range messages {
		policy.rules = append(policy.rules, parseRule(message))
	}
	if len(policy.rules) == 0 { // a kernel with no policy routing
		policy.rules = []policyRule{{RoutingRule: facts.RoutingRule{Table: facts.MainTable}, suppress: -1}}
	}
	return policy, realKernel().routes(family, func(route netlink.Route) bool {
		to := prefix(route.Dst)
		if slices.ContainsFunc(suspects, func(l lookup) bool { return to.Contains(l.to) }) {
			policy.routes = append(policy.routes, a.describe(route))
		}
		return true
	})
}

func parseRule(message []byte) policyRule {
	header := nl.DeserializeRtMsg(message)
	get := func(kind uint16) []byte { return attribute(message, unix.SizeofRtMsg, kind) }
	selector := func(kind uint16, bits uint8) netip.Prefix {
		if bits == 0 {
			return netip.Prefix{}
		}
		return netip.PrefixFrom(address(get(kind)), int(bits))
	}
	r := policyRule{markMask: uint32(integer(get(unix.FRA_FWMASK))), skipTo: integer(get(unix.FRA_GOTO)), suppress: -1}
	r.RoutingRule = facts.RoutingRule{
		Priority: integer(get(unix.FRA_PRIORITY)), Not: header.Flags&unix.FIB_RULE_INVERT != 0,
		From: selector(unix.FRA_SRC, header.Src_len), To: selector(unix.FRA_DST, header.Dst_len),
		In: string(bytes.TrimRight(get(unix.FRA_IIFNAME), "\x00")), Mark: uint32(integer(get(unix.FRA_FWMARK))),
	}
	// The actions that refuse have the numbers of the route types that do.
	if action := routeTypes[int(header.Type)]; action.Refuses() {
		r.Action = action
	} else if header.Type == unix.FR_ACT_TO_TBL {
		r.Table = int(uint32(integer(get(unix.FRA_TABLE))))
	}
	if limit := get(unix.FRA_SUPPRESS_PREFIXLEN); limit != nil {
		r.suppress = integer(limit)
	}
	narrow := []uint16{unix.FRA_OIFNAME, unix.FRA_L3MDEV, unix.FRA_UID_RANGE, unix.FRA_IP_PROTO, unix.FRA_SPORT_RANGE, unix.FRA_DPORT_RANGE}
	r.isNarrow = header.Tos != 0 || slices.ContainsFunc(narrow, func(kind uint16) bool { return get(kind) != nil })
	return r
}

func (r policyRule) matches(l lookup) bool {
	holds := func(selector netip.Prefix, a netip.Addr) bool { return !selector.IsValid() || selector.Contains(a) }
	fitsLink := r.In == "" || r.In == cmp.Or(l.in, "lo")
	return r.Not != (!r.isNarrow && fitsLink && holds(r.From, l.from) && holds(r.To, l.to) && r.Mark&r.markMask == 0)
}

// explain finds the rule that led to the winner. With no winner, it finds the rule or route that refuses the packet.
// It reports false if there is none, as when the kernel refuses because forwarding is off.
func (p routingPolicy) explain(l lookup, winner facts.Route) (facts.Detour, bool) {
	d := facts.Detour{Destination: l.destination, From: l.from, In: l.in, To: l.to, Expected: l.expected}
	skipTo := 0
	for _, rule := range p.rules {
		if rule.Priority < skipTo {
			continue
		}
		if !rule.matches(l) {
			d.AfterMarkRule = d.AfterMarkRule || rule.Mark != 0
			continue
		}
		skipTo, d.Rule = rule.skipTo, rule.RoutingRule
		route, found := p.best(rule.Table, l.to)
		if rule.Action == "" && (!found || route.To.Bits() <= rule.suppress) {
			continue
		}
		d.AfterMarkRule = d.AfterMarkRule || rule.Mark != 0
		if winner.Type == "" {
			d.Route = route
			return d, rule.Action.Refuses() || route.Type.Refuses()
		}
		d.Route, d.Route.Table = winner, route.Table
		return d, route.Type == winner.Type && route.To == winner.To
	}
	return d, false
}

// best is the longest match in a table. A throw route, which has no Type, ends the search in that table.
func (p routingPolicy) best(table int, to netip.Addr) (best facts.Route, found bool) {
	for _, route := range p.routes {
		isBetter := !best.To.IsValid() || route.To.Bits() > best.To.Bits() || route.To == best.To && route.Metric < best.Metric
		if route.Table == table && route.To.Contains(to) && isBetter {
			best = route
		}
	}
	return best, best.Type != ""
}

const maxStrayRoutes = 256

// noteStray keeps a route that the pod network did not make. The sample of peers would miss one that takes only a few pods.
func (s *routeSummary) noteStray(route netlink.Route, link facts.Link, to netip.Prefix, via netip.Addr) {
	isOwn := slices.Contains(s.agentProtocols, int(route.Protocol)) || link.IsPodSide() ||
		route.Type == unix.RTN_UNICAST && route.Table == unix.RT_TABLE_MAIN && s.leadsToPeer(route, link, to, via)
	if !isOwn && routeTypes[route.Type] != "" && route.Table != unix.RT_TABLE_LOCAL && to.Bits() > 1 && len(s.strays) < maxStrayRoutes {
		s.strays = append(s.strays, to)
	}
}

// findContested lists where stray routes overlap peers' ranges. Only a lookup tells which of the two wins.
func (s *routeSummary) findContested() {
	for way, peers := range s.peers {
		for _, stray := range s.strays {
			if i := slices.IndexFunc(peers, func(peer facts.Peer) bool { return peer.Subnet.Overlaps(stray) }); i >= 0 {
				narrower := slices.MaxFunc([]netip.Prefix{stray, peers[i].Subnet}, func(a, b netip.Prefix) int { return a.Bits() - b.Bits() })
				s.Contested = append(s.Contested, facts.ContestedRange{Range: narrower, Link: s.links[way.link].Name})
			}
		}
	}
	xslices.Sort(s.Contested, func(a, b facts.ContestedRange) int {
		return cmp.Or(a.Range.Compare(b.Range), cmp.Compare(a.Link, b.Link))
	})
	s.Contested = first(slices.Compact(s.Contested), sampleSize)
}
