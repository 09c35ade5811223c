//go:build linux

package datapath

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

const (
	maxLinks = 20_000
	// maxAddresses is for each link: kube-proxy's IPVS link has one for every Service.
	maxAddresses = 64
)

type linkReader struct {
	root   *host.Root
	kernel kernel
	subscription
	last facts.Links
}

func (r *linkReader) follow(ctx context.Context, wake func()) {
	groups := []int{unix.RTNLGRP_LINK, unix.RTNLGRP_IPV4_IFADDR, unix.RTNLGRP_IPV6_IFADDR, unix.RTNLGRP_IPV4_NETCONF}
	r.run(ctx, groups, func(e event) {
		r.changed.Store(true)
		// Pods' links come and go all the time, and so do the addresses of IPVS's dummy link.
		kind := r.kindOf(e.link)
		isNewHostLink := e.kind == unix.RTM_NEWLINK && !e.podSide
		if e.link == 0 || carriesTraffic(kind) || isNewHostLink {
			wake()
		}
	})
}

func (r *linkReader) read(ctx context.Context, snapshot *facts.Snapshot) (facts.Links, error) {
	if r.isUnchanged() {
		return r.last, nil
	}
	found, err := consistentDump(ctx, "links", r.kernel.links)
	if err != nil {
		return facts.Links{}, err
	}
	if len(found) > maxLinks {
		return facts.Links{}, fmt.Errorf("the host has more than %d links", maxLinks)
	}
	addresses, err := consistentDump(ctx, "addresses", r.kernel.addresses)
	if err != nil {
		return facts.Links{}, err
	}
	settings, err := consistentDump(ctx, "links' settings", r.kernel.netconf)
	if err != nil {
		return facts.Links{}, err
	}

	xslices.Sort(found, func(a, b netlink.Link) int { return cmp.Compare(a.Attrs().Index, b.Attrs().Index) })
	links := facts.Links{All: make([]facts.Link, len(found))}
	byIndex, names := map[int]*facts.Link{}, map[int]string{}
	for _, link := range found {
		names[link.Attrs().Index] = link.Attrs().Name
	}
	for i, link := range found {
		links.All[i] = r.describe(link, names)
		byIndex[link.Attrs().Index] = &links.All[i]
	}
	for _, a := range addresses {
		link, held := byIndex[a.LinkIndex], prefix(a.IPNet)
		linkLocal := held.Addr().Is6() && held.Addr().IsLinkLocalUnicast()
		if link != nil && held.IsValid() && !linkLocal && !link.HoldsServices() && len(link.Addresses) < maxAddresses {
			link.Addresses = append(link.Addresses, held)
		}
	}
	for _, message := range settings {
		if link := byIndex[integer(attribute(message, netconfHeaderSize, netconfLink))]; link != nil {
			forwarding := attribute(message, netconfHeaderSize, netconfForwarding)
			link.NoForwarding = forwarding != nil && integer(forwarding) == 0
			link.RPFilter = integer(attribute(message, netconfHeaderSize, netconfRPFilter))
		}
	}
	links.OverlayChanged = overlayChanged(snapshot, links)
	r.track(links)
	r.last = links
	r.noteRead()
	return links, nil
}

func overlayChanged(snapshot *facts.Snapshot, links facts.Links) time.Time {
	before, seen := snapshot.Links.Get()
	for _, link := range links.All {
		if !seen || !link.IsFlannel() {
			continue
		}
		if old, existed := before.Named(link.Name); !existed || old.MAC != link.MAC {
			return snapshot.Time
		}
	}
	return before.OverlayChanged
}

func (r *linkReader) describe(found netlink.Link, names map[int]string) facts.Link {
	attrs := found.Attrs()
	link := facts.Link{
		Name: attrs.Name, Index: attrs.Index, Kind: found.Type(), Up: attrs.Flags&net.FlagUp != 0,
		MTU: attrs.MTU, Master: names[attrs.MasterIndex],
	}
	switch found := found.(type) {
	case *netlink.Vxlan:
		link.MAC = attrs.HardwareAddr.String()
		link.VXLAN = &facts.VXLAN{
			VNI: found.VxlanId, Port: uint16(found.Port), Local: address(found.SrcAddr), Parent: names[found.VtepDevIndex],
		}
	case *netlink.Bridge:
		link.CallsIptables = readNumber(r.root, "/sys/class/net/"+link.Name+"/bridge/nf_call_iptables").Value == 1
	}
	return link
}
