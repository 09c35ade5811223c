//go:build linux

package datapath

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/agent/internal/netlinkcall"
)

// kernel holds the rtnetlink calls that this package makes, so that tests can replace them.
type kernel struct {
	links     func() ([]netlink.Link, error)
	addresses func() ([]netlink.Addr, error)
	netconf   func() ([][]byte, error)
	routes    func(family int, each func(netlink.Route) bool) error
	neighbors func(link, family int) ([]netlink.Neigh, error)
	rules     func(family int) ([]netlink.Rule, error)
	lookup    func(net.IP) ([]netlink.Route, error)
	// remote is invalid unless the link is an IP tunnel with one far end.
	remote func(link int) netip.Addr
}

func realKernel() kernel {
	return kernel{
		links:     netlink.LinkList,
		addresses: func() ([]netlink.Addr, error) { return netlink.AddrList(nil, netlink.FAMILY_ALL) },
		netconf: func() ([][]byte, error) {
			request := nl.NewNetlinkRequest(unix.RTM_GETNETCONF, unix.NLM_F_DUMP)
			request.AddRawData([]byte{unix.AF_INET, 0, 0, 0})
			return netlinkcall.All(unix.NETLINK_ROUTE, request)
		},
		routes: func(family int, each func(netlink.Route) bool) error {
			return netlink.RouteListFilteredIter(family, &netlink.Route{Table: unix.RT_TABLE_UNSPEC}, netlink.RT_FILTER_TABLE, each)
		},
		neighbors: netlink.NeighList,
		rules:     netlink.RuleList,
		lookup:    netlink.RouteGet,
		remote:    tunnelRemote,
	}
}

func tunnelRemote(index int) (remote netip.Addr) {
	link, _ := netlink.LinkByIndex(index) // one that has just gone has no peer either
	switch link := link.(type) {
	case *netlink.Iptun:
		remote = address(link.Remote)
	case *netlink.Ip6tnl:
		remote = address(link.Remote)
	}
	if remote.IsUnspecified() {
		return netip.Addr{}
	}
	return remote
}

// retryPause lets a burst of changes, such as a pod's start, pass.
const retryPause = 20 * time.Millisecond

// consistentDump repeats a netlink dump that a concurrent change interrupted, because such a dump may lack entries.
func consistentDump[T any](ctx context.Context, what string, dump func() (T, error)) (T, error) {
	for {
		value, err := dump()
		if err == nil {
			return value, nil
		}
		if errors.Is(err, netlink.ErrDumpInterrupted) && pause(ctx, retryPause) {
			continue
		}
		var none T
		return none, fmt.Errorf("listing %s over netlink: %w", what, err)
	}
}

// pause reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func address(ip net.IP) netip.Addr {
	a, _ := netip.AddrFromSlice(ip)
	return a.Unmap()
}

func prefix(network *net.IPNet) netip.Prefix {
	if network == nil {
		return netip.Prefix{}
	}
	bits, _ := network.Mask.Size()
	return netip.PrefixFrom(address(network.IP), bits)
}
