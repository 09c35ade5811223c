//go:build linux

package datapath

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// tunnel says where a link sends the packets for each gateway. It is zero for a link that is no tunnel.
type tunnel struct {
	// macs and endpoints are a VXLAN link's permanent neighbours and its FDB.
	macs      map[netip.Addr]string
	endpoints map[string]netip.Addr
	// remote is the far end of a tunnel that has only one.
	remote netip.Addr
}

func (r *routeReader) readTunnel(link facts.Link, ipv6 bool) (tunnel, error) {
	if link.Kind == "ipip" || link.Kind == "ip6tnl" {
		return tunnel{remote: r.kernel.remote(link.Index)}, nil
	}
	if link.VXLAN == nil {
		return tunnel{}, nil
	}
	family := unix.AF_INET
	if ipv6 {
		family = unix.AF_INET6
	}
	neighbors, err := r.kernel.neighbors(link.Index, family)
	if err != nil {
		return tunnel{}, err
	}
	entries, err := r.kernel.neighbors(link.Index, unix.AF_BRIDGE)
	if err != nil {
		return tunnel{}, err
	}
	t := tunnel{macs: map[netip.Addr]string{}, endpoints: map[string]netip.Addr{}}
	for _, n := range neighbors {
		if n.State&netlink.NUD_PERMANENT != 0 {
			t.macs[address(n.IP)] = n.HardwareAddr.String()
		}
	}
	for _, entry := range entries {
		if entry.IP != nil {
			t.endpoints[entry.HardwareAddr.String()] = address(entry.IP)
		}
	}
	return t, nil
}

// complete adds the peer's MAC and its node's address, as far as they are known.
func (t tunnel) complete(peer facts.Peer) facts.Peer {
	if isVXLAN := t.macs != nil; !isVXLAN {
		peer.Endpoint = cmp.Or(t.remote, peer.Via)
		return peer
	}
	peer.MAC = t.macs[peer.Via]
	if peer.MAC != "" {
		// An all-zero entry takes whatever has no entry of its own.
		peer.Endpoint = cmp.Or(t.endpoints[peer.MAC], t.endpoints["00:00:00:00:00:00"])
	}
	return peer
}

// crossCheck compares a VXLAN link's routes, neighbour entries and FDB entries.
func (s *routeSummary) crossCheck(sum *facts.PeerRoutes, link facts.Link, peers []facts.Peer, t tunnel) {
	s.PermanentNeighbors += len(t.macs)
	sum.FDBEntries, sum.Sample = len(t.endpoints), nil
	// A node can have several ranges behind one gateway.
	counted := make(map[netip.Addr]bool, len(peers))
	for _, peer := range slices.Concat(peers, s.unrouted(link, peers, t)) {
		if counted[peer.Via] {
			continue
		}
		counted[peer.Via] = true
		peer = t.complete(peer)
		list := &sum.Sample
		if !peer.Subnet.IsValid() || !peer.Endpoint.IsValid() {
			sum.Incomplete++
			list = &sum.Examples
		} else if peer.Endpoint == link.VXLAN.Local {
			sum.ToSelf++
		}
		if len(*list) < maxSamples {
			*list = append(*list, peer)
		}
	}
}

// unrouted gives the neighbours that no route uses, which may be peers that lost theirs.
// Those that still have an FDB entry are the likelier ones, and come first.
func (s *routeSummary) unrouted(link facts.Link, peers []facts.Peer, t tunnel) []facts.Peer {
	// routed holds gateways, and the nodes that they lead to: one that rejoins gets a new subnet.
	routed := maps.Clone(s.gateways)
	for _, others := range s.peers {
		for _, peer := range others {
			routed[peer.Via], routed[peer.Subnet.Addr()] = true, true
		}
	}
	for _, peer := range peers {
		routed[t.complete(peer).Endpoint] = true
	}
	var withEndpoint, without []facts.Peer
	for via := range t.macs {
		switch peer := t.complete(facts.Peer{Via: via}); {
		case routed[via]:
		case routed[peer.Endpoint] && peer.Endpoint.IsValid():
		case !link.IsFlannel() && s.isBorrowed(via):
		case !peer.Endpoint.IsValid():
			without = append(without, peer)
		default:
			withEndpoint = append(withEndpoint, peer)
		}
	}
	byGateway := func(a, b facts.Peer) int { return a.Via.Compare(b.Via) }
	xslices.Sort(withEndpoint, byGateway)
	xslices.Sort(without, byGateway)
	return slices.Concat(withEndpoint, without)
}

// isBorrowed reports whether a tunnel's address is in another node's range. Its own node may then have no range to route to.
func (s *routeSummary) isBorrowed(address netip.Addr) bool {
	for _, peers := range s.peers {
		if slices.ContainsFunc(peers, func(peer facts.Peer) bool { return peer.Subnet.Contains(address) }) {
			return true
		}
	}
	return slices.ContainsFunc(s.ownBlocks, func(block netip.Prefix) bool { return block.Contains(address) })
}
