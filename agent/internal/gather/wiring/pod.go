//go:build linux

package wiring

import (
	"bytes"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/agent/internal/gather/tc"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
)

// maxRoutes bounds what a pod that runs a router can make the agent read.
const maxRoutes = 1000

// inspect reports false for a pod that has gone, or whose namespace is not its own.
func inspect(root *host.Root, sandbox facts.Sandbox, service netip.Addr, hostQdiscs []netlink.Qdisc) (reading, bool, error) {
	path, err := root.Resolve(sandbox.NetNS)
	if err != nil {
		return reading{}, false, err
	}
	ours, err := netns.Get()
	if err != nil {
		return reading{}, false, err
	}
	defer ours.Close()
	theirs, err := netns.GetFromPath(path)
	if err != nil {
		return reading{}, false, unlessGone(err)
	}
	defer theirs.Close()
	if theirs.Equal(ours) { // the runtime named the process of a VM's shim
		return reading{}, false, nil
	}
	handle, err := netlink.NewHandleAt(theirs, unix.NETLINK_ROUTE)
	if err != nil && strings.HasSuffix(err.Error(), unix.EPERM.Error()) { // the library does not wrap its errors
		return reading{}, false, unix.EPERM
	} else if err != nil {
		return reading{}, false, err
	}
	defer handle.Close()

	p := pod{root: root, handle: handle, hostNamespace: ours, hostQdiscs: hostQdiscs}
	p.SandboxID, p.Addresses = sandbox.ID, sandbox.Addresses()
	err = p.read(service)
	// A pod that was stopped meanwhile may have shown half of its wiring.
	if _, gone := os.Stat(path); gone != nil || err != nil {
		return reading{}, false, unlessGone(errors.Join(gone, err))
	}
	return p.reading, true, nil
}

func unlessGone(err error) error {
	_, linkGone := errors.AsType[netlink.LinkNotFoundError](err)
	if linkGone || host.IsAbsent(err) || errors.Is(err, unix.ESRCH) || errors.Is(err, netlink.ErrDumpInterrupted) {
		return nil
	}
	return err
}

// pod is one pod's wiring while it is read.
type pod struct {
	reading
	root          *host.Root
	handle        *netlink.Handle
	hostNamespace netns.NsHandle
	hostQdiscs    []netlink.Qdisc
}

func (p *pod) read(service netip.Addr) error {
	links, err := p.handle.LinkList()
	if err != nil {
		return err
	}
	held, err := p.handle.AddrList(nil, netlink.FAMILY_ALL)
	if err != nil {
		return err
	}
	// Runtimes name the main link eth0, but a plugin may put the address on another.
	main := slices.IndexFunc(links, func(link netlink.Link) bool { return link.Attrs().Name == "eth0" })
	for _, address := range p.Addresses {
		i := slices.IndexFunc(held, func(a netlink.Addr) bool { return a.IP.Equal(address.AsSlice()) })
		if i < 0 {
			p.Missing = append(p.Missing, address)
		} else if address == p.Addresses[0] {
			main = slices.IndexFunc(links, func(link netlink.Link) bool { return link.Attrs().Index == held[i].LinkIndex })
		}
	}
	for i, link := range links {
		p.HasOtherLinks = p.HasOtherLinks || i != main && link.Attrs().Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp
	}
	if main < 0 {
		return nil
	}
	p.Link = describe(links[main])
	qdiscs, _ := p.handle.QdiscList(links[main]) // what can't be read accuses nothing
	p.Link.Impairment = tc.ImpairmentOf(qdiscs, links[main].Attrs().Index)
	gateways, err := p.readRoutes(service)
	if err != nil {
		return err
	}
	peer, err := p.onHost(links[main].Attrs())
	if err != nil || peer == nil {
		return err
	}
	if p.Link.Kind != "veth" && p.Link.Kind != "netkit" {
		p.Parent = peer.Attrs().Name
		return nil
	}
	return p.readHostEnd(links[main], peer, gateways)
}

func describe(link netlink.Link) facts.LinkEnd {
	attrs := link.Attrs()
	return facts.LinkEnd{Name: attrs.Name, Kind: link.Type(), Up: attrs.Flags&net.FlagUp != 0, MTU: attrs.MTU}
}

// readRoutes returns the gateways of the pod's default routes.
func (p *pod) readRoutes(service netip.Addr) (gateways []netip.Addr, err error) {
	for _, address := range p.Addresses {
		hasDefault, seen := false, 0
		anyTable := &netlink.Route{Table: unix.RT_TABLE_UNSPEC}
		err := p.handle.RouteListFilteredIter(familyOf(address), anyTable, netlink.RT_FILTER_TABLE, func(route netlink.Route) bool {
			if route.Dst != nil && route.Type == unix.RTN_UNICAST {
				if bits, _ := route.Dst.Mask.Size(); bits <= 1 {
					hasDefault = true
					if gateway, valid := netip.AddrFromSlice(route.Gw); valid {
						gateways = append(gateways, gateway.Unmap())
					}
				}
			}
			seen++
			return seen < maxRoutes
		})
		if err != nil {
			return nil, err
		}
		if hasDefault || seen >= maxRoutes {
			continue
		}
		p.NoDefaultRoute = append(p.NoDefaultRoute, address)
		if service.BitLen() == address.BitLen() {
			_, err := p.handle.RouteGet(service.AsSlice())
			p.NoServiceRoute = errors.Is(err, unix.ENETUNREACH)
		}
	}
	return gateways, nil
}

func familyOf(address netip.Addr) int {
	if address.Is4() {
		return unix.AF_INET
	}
	return unix.AF_INET6
}

// onHost returns a link's peer or parent, or nil if that is not in the host's namespace.
func (p *pod) onHost(link *netlink.LinkAttrs) (netlink.Link, error) {
	if link.ParentIndex == 0 || link.NetNsID < 0 {
		return nil, nil
	}
	if id, err := p.handle.GetNetNsIdByFd(int(p.hostNamespace)); err != nil || id != link.NetNsID {
		return nil, err
	}
	return netlink.LinkByIndex(link.ParentIndex)
}

func (p *pod) readHostEnd(inner, outer netlink.Link, gateways []netip.Addr) (err error) {
	p.Host = describe(outer)
	p.Host.Impairment = tc.ImpairmentOf(p.hostQdiscs, outer.Attrs().Index)
	p.Filter = lossyFilter(p.hostQdiscs, facts.Link{Name: p.Host.Name, Index: outer.Attrs().Index})
	p.Manager = managerOf(p.root, outer.Attrs().Index)
	p.namespaceID, p.hostIndex, p.masterIndex = outer.Attrs().NetNsID, outer.Attrs().Index, outer.Attrs().MasterIndex
	// A filter may begin to drop packets at any time.
	p.isAnnounced = p.namespaceID >= 0 && !hasFilterHooks(p.hostQdiscs, p.hostIndex)
	// routed is the link on which the host looks for the pod.
	routed := outer
	if index := outer.Attrs().MasterIndex; index != 0 {
		if routed, err = netlink.LinkByIndex(index); err != nil {
			return err
		}
		p.Host.Master = routed.Attrs().Name
		if routed.Type() == "bridge" {
			p.Port = PortOf(p.root, p.Host.Name)
			p.NoHairpin = routed.Attrs().RawFlags&unix.IFF_PROMISC == 0 && hasHairpinOff(p.root, p.Host.Name)
		}
	}
	for _, address := range p.Addresses {
		noteWrong(&p.Host, permanentMAC(routed.Attrs().Index, address), address, routed, inner)
	}
	if routed != outer || len(gateways) == 0 {
		return nil
	}
	neighbors, err := p.handle.NeighList(inner.Attrs().Index, netlink.FAMILY_ALL)
	for _, neighbor := range neighbors {
		address, _ := netip.AddrFromSlice(neighbor.IP)
		if neighbor.State&netlink.NUD_PERMANENT != 0 && slices.Contains(gateways, address.Unmap()) {
			noteWrong(&p.Link, neighbor.HardwareAddr, address.Unmap(), inner, outer)
		}
	}
	return err
}

// noteWrong records a permanent entry on one link that does not name the link which should get the frames.
func noteWrong(end *facts.LinkEnd, entry net.HardwareAddr, address netip.Addr, on, target netlink.Link) {
	want := target.Attrs().HardwareAddr
	if len(entry) > 0 && len(want) > 0 && target.Type() == "veth" && !bytes.Equal(entry, want) {
		end.WrongNeighbor = facts.WrongNeighbor{Address: address, Link: on.Attrs().Name, MAC: entry.String(), WantMAC: want.String()}
	}
}
