//go:build linux

package leads

import (
	"cmp"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/agent/internal/gather/tc"
	"github.com/nodewhy/nodewhy/agent/internal/gather/wiring"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// readSettings leaves out what it can't read. These are only leads.
func readSettings(root *host.Root, known *facts.Snapshot) settings {
	s, links := settings{}, hostLinks(known)
	names := map[int]string{}
	for _, link := range links {
		names[link.Index] = link.Name
		s.addLink(link)
	}
	for _, dir := range []string{"core", "ipv4", "ipv6", "netfilter", "bridge"} {
		s.addSysctls(root, "net/"+dir, "net."+dir, links)
	}
	qdiscs, _ := netlink.QdiscList(nil)
	for _, qdisc := range qdiscs {
		if q, link := tc.Describe(qdisc), qdisc.Attrs().LinkIndex; names[link] != "" && qdisc.Attrs().Handle != 0 {
			effect := ""
			if impairment := tc.ImpairmentOf([]netlink.Qdisc{qdisc}, link); impairment.Effect != "" {
				effect = ", which " + impairment.Effect + ","
			}
			s[fmt.Sprintf("the qdisc %s %s on %s%s", q.Kind, q.Handle, names[link], effect)] = isThere
		}
	}
	rules, _ := netlink.RuleList(netlink.FAMILY_ALL)
	for _, rule := range rules {
		if !isForOnePod(rule) {
			s[fmt.Sprintf("the routing rule %d, for table %d,", rule.Priority, rule.Table)] = isThere
		}
	}
	for _, target := range targets(known) {
		s.addWayTo(target, names)
	}
	return s
}

func isForOnePod(rule netlink.Rule) bool {
	selector := cmp.Or(rule.Src, rule.Dst)
	if selector == nil {
		return false
	}
	ones, bits := selector.Mask.Size()
	return ones == bits
}

// addSysctls takes only numbers that can be written, which leaves out counters and secret keys.
func (s settings) addSysctls(root *host.Root, dir, key string, links []facts.Link) {
	entries, _ := root.ReadDir("/proc/sys/" + dir)
	isByLink := path.Base(dir) == "conf" || path.Base(dir) == "neigh"
	for _, entry := range entries {
		name := entry.Name()
		isOfHost := name == "all" || name == "default" || slices.ContainsFunc(links, func(link facts.Link) bool { return link.Name == name })
		// Reading these makes the kernel log that they are deprecated.
		isDeprecated := name == "base_reachable_time" || name == "retrans_time"
		if isByLink && !isOfHost || isDeprecated || strings.Contains(name, "key") || strings.Contains(name, "secret") {
			continue
		}
		entryKey := key + "." + strings.ReplaceAll(name, ".", "/")
		if entry.IsDir() {
			s.addSysctls(root, dir+"/"+name, entryKey, links)
			continue
		}
		const readWrite = 0o600
		if info, err := entry.Info(); err != nil || info.Mode().Perm()&readWrite != readWrite {
			continue
		}
		text, _ := root.ReadFile("/proc/sys/" + dir + "/" + name)
		if value := strings.Join(strings.Fields(string(text)), " "); value != "" && strings.Trim(value, "0123456789-, ") == "" {
			s[entryKey] = value
		}
	}
}

func (s settings) addLink(known facts.Link) {
	s["the link "+known.Name] = isThere
	for _, address := range known.Addresses {
		s[fmt.Sprintf("the address %s on %s", address, known.Name)] = isThere
	}
	link, err := netlink.LinkByIndex(known.Index)
	if err != nil {
		return
	}
	set := func(name string, value any) { s[known.Name+"'s "+name] = fmt.Sprint(value) }
	onOff := map[bool]string{true: "on", false: "off"}
	attrs := link.Attrs()
	set("state", map[bool]string{true: "down", false: "up"}[tc.IsDown(link)])
	set("ARP", onOff[attrs.RawFlags&unix.IFF_NOARP == 0])
	set("MTU", attrs.MTU)
	set("MAC", attrs.HardwareAddr)
	set("master", cmp.Or(known.Master, "none"))
	set("txqueuelen", attrs.TxQLen)
	set("XDP program", onOff[attrs.Xdp != nil && attrs.Xdp.Attached])
	switch link := link.(type) {
	case *netlink.Vxlan:
		set("VNI", link.VxlanId)
		set("UDP port", link.Port)
		set("local address", link.SrcAddr)
		set("TTL", link.TTL)
	case *netlink.Bridge:
		set("VLAN filtering", onOff[link.VlanFiltering != nil && *link.VlanFiltering])
	}
}

// targets are the addresses that probes go to, and the nodes on the way to them.
func targets(known *facts.Snapshot) (addresses []netip.Addr) {
	probes := known.Probes.Value
	for _, probe := range slices.Concat(probes.Witness.Targets, probes.Targets, probes.Paths) {
		addresses = append(addresses, probe.To.Addr())
	}
	for _, path := range known.PeerSample.Value {
		for _, peer := range path.Peers {
			addresses = append(addresses, peer.Endpoint)
		}
	}
	xslices.Sort(addresses, netip.Addr.Compare)
	return slices.DeleteFunc(slices.Compact(addresses), func(a netip.Addr) bool { return !a.IsValid() })
}

// addWayTo adds the route to an address, and the neighbour entry of its next hop.
func (s settings) addWayTo(target netip.Addr, links map[int]string) {
	name := "the route to " + target.String()
	routes, err := netlink.RouteGet(target.AsSlice())
	if err != nil || len(routes) == 0 {
		s[name] = "none"
		return
	}
	route, nextHop := routes[0], target
	link, isHosts := links[route.LinkIndex]
	if !isHosts {
		return
	}
	way := "dev " + link
	if gateway, hasGateway := netip.AddrFromSlice(route.Gw); hasGateway {
		nextHop = gateway.Unmap()
		way = "via " + nextHop.String() + " " + way
	}
	if route.Src != nil {
		way += " src " + route.Src.String()
	}
	if route.MTU != 0 {
		way += " mtu " + strconv.Itoa(route.MTU)
	}
	s[name] = "`" + way + "`"
	if entry := wiring.Neighbor(route.LinkIndex, nextHop); entry != nil && len(entry.HardwareAddr) > 0 {
		mac := entry.HardwareAddr.String()
		if entry.State&netlink.NUD_PERMANENT != 0 {
			mac += " (permanent)"
		}
		s[fmt.Sprintf("the MAC in the neighbour (ARP) entry for %s on %s", nextHop, link)] = mac
	}
}
