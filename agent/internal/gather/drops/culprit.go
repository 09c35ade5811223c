//go:build linux

package drops

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"

	"github.com/nodewhy/nodewhy/agent/internal/droptrace"
	"github.com/nodewhy/nodewhy/agent/internal/gather/datapath"
	"github.com/nodewhy/nodewhy/agent/internal/gather/tc"
	"github.com/nodewhy/nodewhy/agent/internal/gather/wiring"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/known"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// suspect is the place where a packet was last seen.
type suspect struct {
	node
	probe   facts.Probe
	journey droptrace.Journey
	// packet is the probe's last hop. The journey ends with it, unless that is of the ARP that it waited for.
	packet droptrace.Hop
	link   facts.Link
}

// investigate reads the place, and adds the culprit to the flow.
func (s suspect) investigate(flow *facts.TracedFlow) {
	if flow.Fate == facts.TraceLeft {
		if program, _ := xdpOn(s.link); program != nil {
			flow.UplinkXDP = program.ID
		}
		return
	}
	last, drop := s.journey.Last(), &flow.Drop
	drop.Reason, drop.Function, drop.Place = last.Reason, last.Function, placeOf(last.Event)
	var err error
	if drop.Filter, err = s.detouringFilter(flow.Fate); drop.Filter != nil {
		flow.Fate, drop.Place = facts.TraceDropped, facts.DropInTC
	} else if flow.Fate == facts.TraceDropped && !flow.InPod {
		err = errors.Join(err, s.readPlace(drop))
	}
	if err != nil {
		drop.Unread = facts.Redact(err.Error())
	}
	if flow.Fate == facts.TraceDropped {
		drop.Excuse = cmp.Or(drop.Excuse, s.excuse(*flow))
	}
}

func (s suspect) readPlace(drop *facts.Drop) (err error) {
	switch drop.Place {
	case facts.DropInTC, facts.DropInQdisc:
		err = s.readTC(drop)
	case facts.DropInXDP:
		drop.XDP, err = xdpOn(s.link)
	case facts.DropInNetfilter:
		err = s.readFirewall(drop)
	case facts.DropInNeighbor:
		drop.Neighbor = s.nextHop()
	case facts.DropInBridge:
		drop.Port = s.blockedPort()
	case facts.DropInRPFilter:
	default:
		// A tunnel reports only that it has no route, whether a route or an IPsec policy refused its packet.
		if drop.Route, err = s.refusingRoute(); drop.Route != nil {
			drop.Place = facts.DropInRouting
		} else if err == nil {
			if drop.Xfrm, err = s.xfrmPolicy(drop.Place == facts.DropInXfrm); drop.Xfrm != nil {
				drop.Place = facts.DropInXfrm
			}
		}
	}
	if link, linkErr := netlink.LinkByIndex(s.link.Index); linkErr == nil && !drop.HasCulprit() {
		drop.LinkIsDown = tc.IsDown(link)
	}
	return err
}

// excuse says why a drop with no culprit on this node may be nobody's fault, or another machine's.
func (s suspect) excuse(flow facts.TracedFlow) string {
	drop := flow.Drop
	isTunnel := s.link.VXLAN != nil
	nothingListens := drop.Reason == "NO_SOCKET" || drop.Reason == "" && beginsWithAny(drop.Function, "tcp_v", "__udp4_lib_rcv", "__udp6_lib_rcv")
	switch {
	case drop.HasCulprit():
		return ""
	case beginsWithAny(drop.Function, "ovs_", "do_execute_actions", "netkit_", "nf_reinject", "nfqnl_"),
		// Where the kernel hides its functions, those can't be ruled out.
		drop.Function == "" && drop.Place == "" && known.NetworkNamed(s.PodNetwork().Value.Name).EnforcesPolicy:
		return "the pod network's own data path may have dropped it, as it does for a NetworkPolicy"
	case nothingListens && !flow.IsTunneled:
		return "nothing listens at that port"
	case s.probe.Outcome == facts.ProbeRefused || s.probe.Outcome == facts.ProbeNoEndpoints:
		return "it was refused, as it is for a Service with no endpoints"
	case s.probe.Size > 0 || drop.Reason == "PKT_TOO_BIG":
		return "it is a full-size packet, which may not fit the path"
	case drop.Place == facts.DropInNeighbor && !flow.InPod && !flow.IsReply && !isTunnel && !drop.LinkIsDown:
		return "its next hop " + drop.Neighbor.String() + " does not answer, and may be down"
	}
	return ""
}

// arrival returns the link by which the packet last came to the host. It is zero for a tunnel's packet that the host made.
func (s suspect) arrival() facts.Link {
	for _, hop := range slices.Backward(s.journey) {
		if hop.IsReply != s.journey.Last().IsReply || hop.IsTunneled != s.journey.Last().IsTunneled {
			break
		}
		if hop.Step == droptrace.Received && !s.isInPod(hop) {
			return s.linkOf(hop)
		}
	}
	return facts.Link{}
}

// bridgeOr returns the bridge that a link is a port of, or else the link.
func (n node) bridgeOr(link facts.Link) facts.Link {
	if master, _ := n.Links.Value.Named(link.Master); master.Kind == "bridge" {
		return master
	}
	return link
}

// route returns the host's route to the packet's destination. It is zero if there is none.
func (s suspect) route() netlink.Route {
	routes, err := netlink.RouteGet(s.packet.Outer().To.Addr().AsSlice())
	if err != nil || len(routes) == 0 {
		return netlink.Route{}
	}
	return routes[0]
}

func (s suspect) nextHop() netip.Addr {
	if gateway, isSet := netip.AddrFromSlice(s.route().Gw); isSet {
		return gateway.Unmap()
	}
	return s.packet.Outer().To.Addr()
}

// isAtTunnel reports whether the packet was dropped as it was being put into a VXLAN packet for a known node.
func (s suspect) isAtTunnel() bool {
	return s.link.VXLAN != nil && !s.packet.IsReply && s.probe.NodeAddress.IsValid()
}

func (s suspect) refusingRoute() (*facts.Detour, error) {
	h := s.packet.Outer()
	if s.isAtTunnel() {
		return datapath.RefusingRoute(s.Snapshot, netip.Addr{}, "", s.probe.NodeAddress)
	}
	return datapath.RefusingRoute(s.Snapshot, h.From.Addr(), s.bridgeOr(s.arrival()).Name, h.To.Addr())
}

// xfrmPolicy returns the first policy that blocks the packet. With orEncrypts, one that requires IPsec counts too.
func (s suspect) xfrmPolicy(orEncrypts bool) (found *facts.XfrmPolicy, err error) {
	from, to := s.packet.Outer().From.Addr(), s.packet.Outer().To.Addr()
	if s.isAtTunnel() {
		from, to = s.link.VXLAN.Local, s.probe.NodeAddress
	}
	// Asking for the policies would load a module on a host that has never had any.
	if !orEncrypts && !s.hasXfrmErrors() {
		return nil, nil
	}
	policies, err := netlink.XfrmPolicyList(netlink.FAMILY_ALL)
	xslices.SortStable(policies, func(a, b netlink.XfrmPolicy) int { return cmp.Compare(a.Priority, b.Priority) })
	for _, p := range policies {
		policy := facts.XfrmPolicy{
			Index: p.Index, Direction: strings.TrimPrefix(p.Dir.String(), "dir "), Blocks: p.Action == netlink.XFRM_POLICY_BLOCK,
		}
		policy.From, _ = netip.ParsePrefix(p.Src.String())
		policy.To, _ = netip.ParsePrefix(p.Dst.String())
		matches := p.Dir <= netlink.XFRM_DIR_FWD && policy.From.Contains(from) && policy.To.Contains(to) &&
			(p.Proto == 0 || s.isAtTunnel() || uint8(p.Proto) == s.packet.Outer().Protocol)
		if matches && (policy.Blocks || orEncrypts && len(p.Tmpls) > 0) {
			return &policy, nil
		}
	}
	return nil, err
}

// hasXfrmErrors reports whether a policy has ever blocked a packet here.
func (s suspect) hasXfrmErrors() bool {
	counters, _ := s.root.ReadFile("/proc/net/xfrm_stat")
	for line := range strings.Lines(string(counters)) {
		if fields := strings.Fields(line); len(fields) == 2 && strings.HasSuffix(fields[0], "PolBlock") && fields[1] != "0" {
			return true
		}
	}
	return false
}

func (s suspect) blockedPort() *facts.BlockedPort {
	port := wiring.PortOf(s.root, s.link.Name)
	if port == (facts.BridgePort{}) {
		return nil
	}
	return &facts.BlockedPort{Link: s.link.Name, BridgePort: port}
}

func xdpOn(link facts.Link) (*facts.XDPProgram, error) {
	found, err := netlink.LinkByIndex(link.Index)
	if err != nil {
		return nil, err
	}
	xdp := found.Attrs().Xdp
	if xdp == nil || !xdp.Attached {
		return nil, nil
	}
	mode := map[uint32]string{nl.XDP_ATTACHED_SKB: "xdpgeneric", nl.XDP_ATTACHED_HW: "xdpoffload"}[xdp.AttachMode]
	return &facts.XDPProgram{ID: xdp.ProgId, Mode: cmp.Or(mode, "xdp")}, nil
}
