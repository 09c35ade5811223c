//go:build linux

package wiring

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/agent/internal/gather/tc"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/agent/internal/netlinkcall"
	"github.com/nodewhy/nodewhy/checks/facts"
)

// managerOf reads the state files that systemd-networkd and NetworkManager keep for each link.
func managerOf(root *host.Root, index int) facts.LinkManager {
	if file := setting(root, "/run/systemd/netif/links/"+strconv.Itoa(index), "NETWORK_FILE"); file != "" {
		return facts.LinkManager{Program: facts.Networkd, File: file}
	}
	if setting(root, "/run/NetworkManager/devices/"+strconv.Itoa(index), "managed") == "true" {
		return facts.LinkManager{Program: facts.NetworkManager}
	}
	return facts.LinkManager{}
}

func setting(root *host.Root, path, key string) string {
	text, _ := root.ReadFile(path) // there is no file where the program does not run
	for line := range strings.Lines(string(text)) {
		if value, found := strings.CutPrefix(line, key+"="); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// portSetting is empty if it can't be read, which accuses nothing.
func portSetting(root *host.Root, link, name string) string {
	text, _ := root.ReadFile("/sys/class/net/" + link + "/brport/" + name)
	return strings.TrimSpace(string(text))
}

// PortOf reads the state of a link as a port of a bridge.
func PortOf(root *host.Root, link string) facts.BridgePort {
	const forwarding = "3"
	state := portSetting(root, link, "state")
	return facts.BridgePort{NotForwarding: state != "" && state != forwarding, Isolated: portSetting(root, link, "isolated") == "1"}
}

func hasHairpinOff(root *host.Root, link string) bool {
	return portSetting(root, link, "hairpin_mode") == "0"
}

func hasFilterHooks(qdiscs []netlink.Qdisc, link int) bool {
	return slices.ContainsFunc(qdiscs, func(q netlink.Qdisc) bool {
		return q.Attrs().LinkIndex == link && q.Attrs().Parent == netlink.HANDLE_INGRESS
	})
}

// lossyFilter returns a tc filter of a link that has lately dropped packets, or sent them to a dead link. A policer or a
// BPF program is the network's own way to limit a pod.
func lossyFilter(qdiscs []netlink.Qdisc, link facts.Link) *facts.TCFilter {
	const lately = 10 * time.Minute
	if !hasFilterHooks(qdiscs, link.Index) {
		return nil
	}
	for _, hook := range []string{tc.Ingress, tc.Egress} {
		filters, _ := tc.FiltersInUse(link, hook, lately) // what can't be read accuses nothing
		if filter := tc.Likeliest(filters); filter != nil && (filter.Action == facts.TCDrop || filter.Action == facts.TCRedirect) {
			return filter
		}
	}
	return nil
}

// Neighbor asks for one of the host's neighbour entries, since the whole table has one for every node.
// It returns nil if there is none, and before Linux 5.0.
func Neighbor(link int, address netip.Addr) *netlink.Neigh {
	request := nl.NewNetlinkRequest(unix.RTM_GETNEIGH, 0)
	request.AddData(&netlink.Ndmsg{Family: uint8(familyOf(address)), Index: uint32(link)})
	request.AddData(nl.NewRtAttr(netlink.NDA_DST, address.AsSlice()))
	replies, err := netlinkcall.All(unix.NETLINK_ROUTE, request)
	if err != nil || len(replies) == 0 {
		return nil
	}
	entry, _ := netlink.NeighDeserialize(replies[0]) // nil on an error
	return entry
}

// permanentMAC returns nil if there is no permanent entry.
func permanentMAC(link int, address netip.Addr) net.HardwareAddr {
	if entry := Neighbor(link, address); entry != nil && entry.State&netlink.NUD_PERMANENT != 0 {
		return entry.HardwareAddr
	}
	return nil
}
