//go:build linux

package datapath

import (
	"cmp"
	"context"
	"hash/maphash"
	"net/netip"
	"slices"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

const (
	// sampleSize bounds both the peers of one path, and the paths.
	sampleSize = 12
	// samplePeriod is how long the same peers stay in the sample.
	samplePeriod = 10 * time.Minute
)

// readSample does no I/O: the sample is picked while the routes are dumped.
func (r *routeReader) readSample(_ context.Context, snapshot *facts.Snapshot) facts.Fact[facts.PeerSample] {
	if sample := r.sample.Load(); sample != nil && snapshot.Routes.IsPresent() {
		return facts.Present(*sample)
	}
	return gather.Inherit[facts.PeerSample](snapshot.Routes)
}

// picker keeps the nodes whose addresses have the lowest hashes. So a node that joins or leaves changes at
// most one member of the sample, and the order of the routes does not matter.
type picker struct {
	seed   maphash.Seed
	period int64
	own    []netip.Prefix
	paths  []facts.PeerPath
	// tunnelAddresses are by node address.
	tunnelAddresses map[netip.Addr]netip.Addr
}

func newPicker(seed maphash.Seed, now time.Time, own []netip.Prefix) *picker {
	return &picker{seed: seed, period: now.Truncate(samplePeriod).Unix(), own: own, tunnelAddresses: map[netip.Addr]netip.Addr{}}
}

// noteTunnelAddresses records each peer's tunnel address. The peer has it even if its pods are routed outside the tunnel.
func (p *picker) noteTunnelAddresses(t tunnel) {
	for address, mac := range t.macs {
		if node, isKnown := t.endpoints[mac]; isKnown {
			p.tunnelAddresses[node] = address
		}
	}
}

func (p *picker) rank(peer facts.Peer) uint64 {
	type key struct {
		period int64
		node   [16]byte
	}
	rank := maphash.Comparable(p.seed, key{p.period, peer.Endpoint.As16()}) >> 1
	if peer.HasVendorMAC() {
		rank |= 1 << 63 // it is not probed, so it must not take a Linux peer's place
	}
	return rank
}

func (p *picker) add(link facts.Link, routeMTU int, peers []facts.Peer, t tunnel) {
	var picked []facts.Peer
	var ranks []uint64
	for _, peer := range peers {
		peer = t.complete(peer)
		// A route that covers this node's own pods leads to a router. A route to a single address leads
		// to an address that was borrowed from another node's block.
		if !peer.Endpoint.IsValid() || peer.Subnet.IsSingleIP() || slices.ContainsFunc(p.own, peer.Subnet.Overlaps) {
			continue
		}
		if link.VXLAN == nil {
			peer.Holds = p.tunnelAddresses[peer.Endpoint]
		}
		rank := p.rank(peer)
		if i, sameNode := slices.BinarySearch(ranks, rank); !sameNode && i < sampleSize {
			kept := min(len(ranks)+1, sampleSize)
			ranks, picked = slices.Insert(ranks, i, rank)[:kept], slices.Insert(picked, i, peer)[:kept]
		}
	}
	if len(picked) > 0 {
		mtu := min(link.MTU, cmp.Or(routeMTU, link.MTU))
		p.paths = append(p.paths, facts.PeerPath{Link: link.Name, IPv6: picked[0].Subnet.Addr().Is6(), MTU: mtu, Peers: picked})
	}
}

// sample bounds the paths too, since kube-router makes a tunnel for each node.
func (p *picker) sample() facts.PeerSample {
	if len(p.paths) > sampleSize {
		xslices.SortStable(p.paths, func(a, b facts.PeerPath) int { return cmp.Compare(p.rank(a.Peers[0]), p.rank(b.Peers[0])) })
	}
	return slices.Clone(p.paths[:min(len(p.paths), sampleSize)])
}
