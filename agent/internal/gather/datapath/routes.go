//go:build linux

package datapath

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

const (
	maxRoutes  = 500_000
	maxSamples = 3
)

type routeReader struct {
	kernel kernel
	subscription

	last    facts.Routes
	lastFor routeInputs

	// seed makes each node pick its own peers. sample is from the last dump.
	seed   maphash.Seed
	sample atomic.Pointer[facts.PeerSample]
}

// routeInputs is all else that the summary depends on.
type routeInputs struct {
	links   facts.Links
	network facts.PodNetwork
}

func (r *routeReader) follow(ctx context.Context, wake func()) {
	// The kernel announces no IPv4 route that it drops along with a link or an address.
	groups := []int{
		unix.RTNLGRP_IPV4_ROUTE, unix.RTNLGRP_IPV6_ROUTE, unix.RTNLGRP_NEIGH, unix.RTNLGRP_IPV4_RULE, unix.RTNLGRP_IPV6_RULE,
		unix.RTNLGRP_LINK, unix.RTNLGRP_IPV4_IFADDR,
	}
	r.run(ctx, groups, func(e event) {
		kind := r.kindOf(e.link)
		isNeighbor := e.kind == unix.RTM_NEWNEIGH || e.kind == unix.RTM_DELNEIGH
		if isNeighbor && kind != "vxlan" {
			return
		}
		r.changed.Store(true)
		lost := e.kind == unix.RTM_DELROUTE || e.kind == unix.RTM_DELNEIGH
		lostPath := lost && carriesTraffic(kind)
		tunnelChanged := e.kind == unix.RTM_NEWLINK && kind == "vxlan"
		if e.kind == 0 || lostPath || tunnelChanged {
			wake()
		}
	})
}

func (r *routeReader) read(ctx context.Context, snapshot *facts.Snapshot) (facts.Routes, error) {
	if err := unreadable(snapshot.Links); err != nil {
		return facts.Routes{}, err
	}
	inputs := routeInputs{snapshot.Links.Value, snapshot.PodNetwork().Value}
	r.track(inputs.links)
	if r.isUnchanged() && reflect.DeepEqual(inputs, r.lastFor) {
		return r.last, nil
	}
	dump := func() (*routeSummary, error) { return r.dump(inputs, snapshot.Time) }
	summary, err := consistentDump(ctx, "routes", dump)
	// A peer that is being added or removed looks incomplete for a moment, so dump the routes again.
	if err == nil && incomplete(summary.Routes) > incomplete(r.last) && pause(ctx, retryPause) {
		summary, err = consistentDump(ctx, "routes", dump)
	}
	if err != nil {
		r.changed.Store(true)
		return facts.Routes{}, err
	}
	r.last, r.lastFor = summary.Routes, inputs
	r.noteRead()
	r.sample.Store(&summary.sample)
	return r.last, nil
}

func incomplete(routes facts.Routes) (total int) {
	for _, peers := range routes.Peers {
		total += peers.Incomplete
	}
	return total
}

// linkFamily is a link and an IP family.
type linkFamily struct {
	link int
	ipv6 bool
}

type routeSummary struct {
	facts.Routes
	network            facts.PodNetwork
	links              map[int]facts.Link
	peers              map[linkFamily][]facts.Peer
	size, mainDefaults int

	// routeMTU is the lowest MTU that is set on the routes of each link and family.
	routeMTU map[linkFamily]int
	// agentRoutes have the network agent's route protocol. ownBlocks are the ranges for which it adds blackhole routes here.
	agentProtocols []int
	agentRoutes    []candidateRoute
	ownBlocks      []netip.Prefix
	// plainRoutes are the rest that have a gateway, where no file says which lead to peers.
	plainRoutes []candidateRoute
	// routers are the gateways of default routes, and gateways those of the main table's others.
	routers  []netip.Addr
	gateways map[netip.Addr]bool
	sample   facts.PeerSample
	// strays are the destinations of routes that the network did not make.
	strays []netip.Prefix
}

func (r *routeReader) dump(inputs routeInputs, now time.Time) (*routeSummary, error) {
	s := &routeSummary{
		network: inputs.network, links: map[int]facts.Link{}, peers: map[linkFamily][]facts.Peer{}, routeMTU: map[linkFamily]int{},
	}
	s.gateways = map[netip.Addr]bool{}
	s.agentProtocols = traitsOf(inputs.network).DataPath.RouteProtocols
	for _, link := range inputs.links.All {
		s.links[link.Index] = link
	}
	bridge, _ := inputs.links.Named(inputs.network.Bridge)
	for _, held := range bridge.Addresses {
		if !held.IsSingleIP() {
			s.BridgeUnrouted = append(s.BridgeUnrouted, held.Masked())
		}
	}
	for _, family := range []int{unix.AF_INET, unix.AF_INET6} {
		err := r.kernel.routes(family, func(route netlink.Route) bool {
			if route.Family == family { // with IPv6 off, the kernel answers with every other family
				s.add(route)
			}
			return s.size <= maxRoutes
		})
		if err != nil {
			return nil, err
		}
	}
	if s.size > maxRoutes {
		return nil, fmt.Errorf("more than %d routes", maxRoutes)
	}
	s.addAgentRoutes()
	s.addPlainRoutes()
	s.findContested()
	picker := newPicker(r.seed, now, s.ownRanges())
	if err := r.summarizePeers(s, inputs.links.All, picker); err != nil {
		return nil, err
	}
	s.sample = picker.sample()
	return s, r.readRules(s)
}

func (s *routeSummary) add(route netlink.Route) {
	s.size++
	to, via, index := prefix(route.Dst), address(route.Gw), route.LinkIndex
	if len(route.MultiPath) > 0 {
		via, index = address(route.MultiPath[0].Gw), route.MultiPath[0].LinkIndex
	}
	link, main := s.links[index], route.Table == unix.RT_TABLE_MAIN
	if route.Type == unix.RTN_UNICAST && link.Name == s.network.Bridge {
		s.BridgeUnrouted = slices.DeleteFunc(s.BridgeUnrouted, to.Overlaps)
	}
	w, byAgent := linkFamily{index, to.Addr().Is6()}, slices.Contains(s.agentProtocols, int(route.Protocol))
	if main && via.IsValid() && to.Bits() > 1 {
		s.gateways[via] = true
	}
	s.noteStray(route, link, to, via)
	switch {
	case route.Type == unix.RTN_BLACKHOLE && byAgent:
		s.ownBlocks = append(s.ownBlocks, to)
	case route.Type != unix.RTN_UNICAST || link.Name == "lo":
	case to.Bits() <= 1: // a VPN splits the default route in two
		s.routers = append(s.routers, via)
		if main {
			s.DefaultLinks = slices.Insert(s.DefaultLinks, s.mainDefaults, link.Name)
			s.mainDefaults++
		} else if !slices.Contains(s.DefaultLinks, link.Name) {
			s.DefaultLinks = append(s.DefaultLinks, link.Name)
		}
	case !main || link.Name == "" || to.Addr().IsLinkLocalUnicast():
	case link.IsPodSide():
		if to.IsSingleIP() && route.Protocol != unix.RTPROT_KERNEL && !via.IsValid() {
			s.Pods = append(s.Pods, facts.PodRoute{Address: to.Addr(), Link: link.Name})
		}
	case s.leadsToPeer(route, link, to, via):
		s.peers[w] = append(s.peers[w], facts.Peer{Subnet: to, Via: via})
		if route.MTU > 0 {
			s.routeMTU[w] = min(route.MTU, cmp.Or(s.routeMTU[w], route.MTU))
		}
	case byAgent && link.Name != s.network.Bridge:
		s.agentRoutes = append(s.agentRoutes, candidateRoute{w, facts.Peer{Subnet: to, Via: via}})
	case via.IsValid() && s.hasUnnamedRanges():
		s.plainRoutes = append(s.plainRoutes, candidateRoute{w, facts.Peer{Subnet: to, Via: via}})
	}
}

func (r *routeReader) readRules(s *routeSummary) error {
	families := []int{unix.AF_INET}
	if slices.ContainsFunc(s.Pods, func(pod facts.PodRoute) bool { return pod.Address.Is6() }) {
		families = append(families, unix.AF_INET6)
	}
	ruled := map[netip.Addr]bool{}
	for _, family := range families {
		rules, err := r.kernel.rules(family)
		if errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.EAFNOSUPPORT) {
			continue // a kernel with no policy routing
		} else if err != nil {
			return err
		}
		if family == unix.AF_INET &&
			!slices.ContainsFunc(rules, func(rule netlink.Rule) bool { return rule.Table == unix.RT_TABLE_LOCAL }) {
			// Until a rule is added, the kernel may keep the local table inside the main one.
			found, _ := r.kernel.lookup(net.IPv4(127, 0, 0, 1))
			s.NoLocalRule = len(found) == 0 || found[0].Type != unix.RTN_LOCAL
		}
		for _, rule := range rules {
			if to := prefix(rule.Dst); to.IsSingleIP() {
				ruled[to.Addr()] = true
			}
		}
	}
	age := map[string]int{}
	for index, link := range s.links {
		age[link.Name] = index
	}
	for i := range s.Pods {
		s.Pods[i].HasRule = ruled[s.Pods[i].Address]
	}
	// The oldest pods come first, so that pod churn does not change the sample.
	xslices.SortStable(s.Pods, func(a, b facts.PodRoute) int { return cmp.Compare(age[a.Link], age[b.Link]) })
	return nil
}
