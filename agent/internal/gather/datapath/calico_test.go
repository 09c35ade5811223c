//go:build linux

package datapath

import (
	"net/netip"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
)

// What Felix and the plugin leave on a node whose block is 10.244.0.0/26.
const (
	calicoPods  = "pod cali1 2 1450; pod cali2 3 1450; ip route add blackhole 10.244.0.0/26 proto 80\n"
	calicoVXLAN = calicoPods + `ip link add vxlan.calico up type vxlan id 4096 local 192.168.77.11 dev eth0 dstport 4789 nolearning
ip addr add 10.244.0.0/32 dev vxlan.calico
vtep() { ip neigh add "$1" lladdr "66:00:00:00:00:$2" dev vxlan.calico; bridge fdb add "66:00:00:00:00:$2" dev vxlan.calico dst "192.168.77.$2"; }
`
	calicoEntries = calicoVXLAN + "vtep 10.244.104.0 12\n"
	calicoPeer    = calicoEntries + "ip route add 10.244.104.0 dev vxlan.calico; ip route add 10.244.104.0/26 via 10.244.104.0 dev vxlan.calico onlink\n"
	// Not every kernel has IPIP, so a link of another kind stands in under its name.
	calicoIPIP     = calicoPods + "ip link add tunl0 up mtu 1480 type bridge; ip addr add 10.244.0.0/32 dev tunl0\n"
	calicoIPIPPeer = calicoIPIP + "ip route add 10.244.104.0/26 via 192.168.77.12 dev tunl0 proto bird onlink\n"

	felixDispatch = `iptables-nft -N cali-to-wl-dispatch; iptables-nft -A cali-to-wl-dispatch -j DROP
`
	felixEntry = felixDispatch + `iptables-nft -N cali-tw-cali1; iptables-nft -N cali-FORWARD; iptables-nft -A cali-FORWARD -j cali-to-wl-dispatch
iptables-nft -I FORWARD -j cali-FORWARD
`
	felixAccept = "iptables-nft -A FORWARD -m mark --mark 0x10000/0x10000 -j ACCEPT\n"
	felixRules  = felixEntry + felixAccept + "iptables-nft -N cali-tw-cali2\n"
	felixEBPF   = felixDispatch + `for links in cali+ eni+; do
  iptables-nft -A FORWARD -i $links -m mark ! --mark 0x1000000/0x1000000 -j DROP; iptables-nft -A FORWARD -o $links -j cali-to-wl-dispatch
done
`
)

func onCalico(tunnel string, more ...telling) telling {
	return onNetwork(facts.NetworkCalico, append([]telling{detected("192.168.77.11"), func(s *facts.Snapshot) {
		if tunnel != "" {
			s.Node.Value.Tunnels = []facts.TunnelAddress{{Link: tunnel, Address: netip.MustParseAddr("10.244.0.0")}}
		}
	}}, more...)...)
}

func detected(address string) telling {
	return func(s *facts.Snapshot) { s.Node.Value.Detected = []netip.Addr{netip.MustParseAddr(address)} }
}

// sessions has one with each of the nodes from 192.168.77.12 on.
func sessions(states ...string) telling {
	return func(s *facts.Snapshot) {
		daemon, peer := facts.BGPDaemon{Sessions: len(states)}, netip.MustParseAddr("192.168.77.11")
		for _, state := range states {
			peer = peer.Next()
			if session := (facts.BGPSession{Peer: peer, Mesh: true, State: state}); state == "Established" {
				daemon.Established, daemon.Up = daemon.Established+1, append(daemon.Up, session)
			} else {
				daemon.Down = append(daemon.Down, session)
			}
		}
		s.BGP = facts.Present(facts.BGP{daemon})
	}
}

var otherCalicoNodes = amongNodes(facts.Peers{Ready: 2, WithTunnel: 2, Example: "node2"})

func TestCalicoOverVXLAN(t *testing.T) {
	node := onCalico("vxlan.calico", otherCalicoNodes)
	const direct = "ip route add 10.244.104.0/26 via 192.168.77.12 proto "
	judgeBuiltNodes(t, []builtNode{
		{"well", calicoPeer, node, "", []string{"1 route to other", "vxlan.calico is up", "Calico uses 192.168.77.11"}},
		{"alone", calicoVXLAN, onCalico("vxlan.calico", amongNodes(facts.Peers{})), "", []string{"overlay-routes pass"}},
		{"CrossSubnet", calicoEntries + direct + "80", node, "", []string{"1 route to other"}},
		{"CrossSubnet with another route protocol", calicoEntries + direct + "99", node, "", []string{"overlay-routes pass"}},
		{"a peer with a borrowed address and no block", calicoPeer + "vtep 10.244.104.7 13; ip route add 10.244.104.7 dev vxlan.calico", node, "", nil},
		{"a route gone", calicoPeer + "ip route del 10.244.104.0/26", node, "critical OverlayRoutesMissing", []string{"10.244.104.0 has a neighbour entry but no route"}},
		{"one of two routes gone", calicoPeer + "vtep 10.244.105.0 13", node, "warning OverlayRoutesMissing", []string{"10.244.105.0"}},
		{"an FDB entry gone", calicoPeer + "bridge fdb del 66:00:00:00:00:12 dev vxlan.calico", node, "critical OverlayRoutesMissing", []string{"no FDB entry"}},
		{"no peer at all", calicoVXLAN, node, "critical OverlayRoutesMissing", []string{"also runs on the Node node2"}},
		{"the link gone", calicoPods, node, "critical OverlayLinkDown", []string{"no link vxlan.calico", "k8s-app=calico-node"}},
		{"the link gone beside direct routes", calicoPods + direct + "80", node, "warning OverlayLinkDown", nil},
		{"the link down", calicoPeer + "ip link set vxlan.calico down", node, "critical OverlayLinkDown", []string{"overlay-routes skipped"}},
		{
			"the link down and up", calicoPeer + "ip link set vxlan.calico down; ip link set vxlan.calico up", onCalico("vxlan.calico"),
			"critical OverlayRoutesMissing", []string{"FDB still lists 1 peer"},
		},
		{
			"the port dropped", calicoPeer + "iptables-nft -A INPUT -p udp --dport 4789 -j DROP", node,
			"critical ForwardingBlocked", []string{"iptables -I INPUT -s 192.168.77.0/24 -p udp --dport 4789 -j ACCEPT"},
		},
		{
			"the port accepted by Felix ahead of a DROP policy",
			calicoPeer + "iptables-nft -N cali-INPUT; iptables-nft -A cali-INPUT -p udp --dport 4789 -j ACCEPT; iptables-nft -A INPUT -j cali-INPUT; iptables-nft -P INPUT DROP",
			node, "", []string{"firewall pass"},
		},
		{
			"an address on the Docker bridge", calicoPeer + "ip link add docker0 up type bridge; ip addr add 172.17.0.1/16 dev docker0",
			onCalico("vxlan.calico", detected("172.17.0.1")), "warning OverlayWrongInterface", []string{"172.17.0.1 on docker0", "IP_AUTODETECTION_METHOD"},
		},
		{"an address that is gone", calicoPeer, onCalico("vxlan.calico", detected("192.168.77.99")), "warning OverlayWrongInterface", []string{"no link of this host"}},
	})
}

func TestCalicoOverBGP(t *testing.T) {
	const up, silent, refused = "Established", "Connect", "Active Socket: Connection refused"
	ipip := func(more ...telling) telling {
		return onCalico("tunl0", append([]telling{otherCalicoNodes}, more...)...)
	}
	podCIDR := func(s *facts.Snapshot) { s.CNI.Value.Active[0].UsesPodCIDR = true }
	answering := func(s *facts.Snapshot) { s.Probes.Value.Peers.Answered = time.Now() }
	const dropIPIP = "iptables-nft -A INPUT -p tcp -j ACCEPT; iptables-nft -A INPUT -p udp -j ACCEPT; iptables-nft -P INPUT DROP"
	judgeBuiltNodes(t, []builtNode{
		{"IPIP with one peer down", calicoIPIPPeer, ipip(sessions(up, silent)), "", []string{"1 of 2 BGP sessions", "tunl0 is up"}},
		{"tunl0 down", calicoIPIPPeer + "ip link set tunl0 down", ipip(sessions(up)), "critical OverlayLinkDown", []string{"tunl0 is down"}},
		{"an idle tunl0 beside VXLAN", calicoPeer + "ip link add tunl0 type bridge; ip addr add 10.244.0.9/32 dev tunl0", onCalico("vxlan.calico"), "", nil},
		{"policy alone over routes of the cloud", calicoPods + "ip link add tunl0 type bridge", ipip(podCIDR), "", []string{"overlay-routes skipped"}},
		{"IPIP dropped", calicoIPIPPeer + dropIPIP, ipip(sessions(up)), "critical ForwardingBlocked", []string{"-s 192.168.77.0/24 -p 4 -j ACCEPT"}},
		{"IPIP let in only as a reply", calicoIPIPPeer + dropIPIP, ipip(sessions(up), answering), "warning ForwardingBlocked", nil},
		{"IPIP too large for the uplink", calicoIPIPPeer + "ip link set eth0 mtu 1460", ipip(), "warning MTUMismatch", []string{"takes 20"}},
		{"a session and no route", calicoIPIP, ipip(sessions(up)), "critical OverlayRoutesMissing", []string{"BGP session with the node at 192.168.77.12"}},
		{"no session and no route", calicoIPIP, ipip(sessions(silent, silent)), "critical OverlayRoutesMissing", []string{"2 BGP sessions", "TCP port 179"}},
		{"no session but the routes remain", calicoIPIPPeer, ipip(sessions(silent, silent)), "warning OverlayRoutesMissing", nil},
		{"the only peer silent", calicoIPIP, ipip(sessions(silent)), "warning OverlayRoutesMissing", []string{"may be on the other node"}},
		{"each peer refusing", calicoIPIP, ipip(sessions(refused, refused)), "warning OverlayRoutesMissing", nil},
		{"each peer down", calicoIPIP, ipip(sessions(silent, silent), amongNodes(facts.Peers{WithTunnel: 2})), "warning OverlayRoutesMissing", nil},
		{
			"the BGP port dropped here", calicoIPIP + "iptables-nft -A INPUT -p tcp --dport 179 -j DROP", ipip(sessions(silent)),
			"critical OverlayRoutesMissing", []string{"iptables -I INPUT -s 192.168.77.0/24 -p tcp --dport 179 -j ACCEPT"},
		},
		{
			"a wrongly detected address", calicoIPIP + "ip link add br-1 up type bridge; ip addr add 172.18.0.1/16 dev br-1", ipip(sessions(silent), detected("172.18.0.1")),
			"critical OverlayRoutesMissing, warning OverlayWrongInterface", []string{"172.18.0.1 on br-1"},
		},
		{"no tunnel", calicoPods + "ip route add 10.244.104.0/26 via 192.168.77.12 proto bird", onCalico("", sessions(up)), "", []string{"1 route to other"}},
		{"no tunnel and a peer with no block yet", calicoPods, onCalico("", sessions(up), otherCalicoNodes), "", []string{"overlay-routes skipped"}},
	})
}

func TestFelixRules(t *testing.T) {
	node := onCalico("vxlan.calico")
	withPods := func(felixPID int) telling {
		return func(s *facts.Snapshot) {
			earlier := time.Now().Add(-time.Hour)
			s.Pods = facts.Present(facts.Pods{
				Sandboxes: []facts.Sandbox{
					{ID: "agent", Ready: true, HostNetwork: true},
					{Namespace: "shop", Name: "old", Ready: true, IPs: []string{"10.244.0.2"}, Created: earlier},
					{Namespace: "shop", Name: "new", Ready: true, IPs: []string{"10.244.0.3"}, Created: earlier.Add(time.Minute)},
				},
				Containers: []facts.Container{{Name: "calico-node", Namespace: "kube-system", SandboxID: "agent", Running: true, Created: earlier}},
			})
			s.Felix = facts.Present(facts.Felix{PID: felixPID})
		}
	}
	const nftables = `nft 'add table ip calico; add chain ip calico filter-cali-to-wl-dispatch; add chain ip calico filter-cali-FORWARD
add chain ip calico filter-cali-tw-cali1; add chain ip calico filter-FORWARD { type filter hook forward priority 0; }; add rule ip calico filter-FORWARD drop'
`
	judgeBuiltNodes(t, []builtNode{
		{"a DROP policy", calicoPeer + felixRules + "iptables-nft -P FORWARD DROP", node, "", []string{"firewall pass"}},
		{"a reject after the accept", calicoPeer + felixRules + "iptables-nft -A FORWARD -j REJECT", node, "", []string{"firewall pass"}},
		{
			"a reject ahead of the accept", calicoPeer + "iptables-nft -A FORWARD -j REJECT\n" + felixRules, node,
			"critical ForwardingBlocked", []string{"iptables -I FORWARD 2 -i ", "NetworkPolicy"},
		},
		{"eBPF with no bpfin link", calicoPeer + felixEBPF, node, "", []string{"firewall skipped", "service-rules skipped"}},
		{"eBPF for policy alone", "pod eni1 2 1500; pod eni2 3 1500; for a in 2 3; do ip rule add to 10.244.0.$a; done\n" + felixEBPF, onNetwork(facts.NetworkAWS), "", []string{"firewall skipped"}},
		{"a pod that Felix has not learnt of", calicoPeer + felixEntry + felixAccept, onCalico("vxlan.calico", withPods(7)), "critical CNIAgentDown", []string{"no rules for the pod shop/new,"}},
		{"the same in nftables mode", calicoPeer + nftables, onCalico("vxlan.calico", withPods(7)), "critical CNIAgentDown", []string{"no rules for the pod shop/new,", "firewall pass"}},
		{"Felix with its health port moved", calicoPeer + felixRules, onCalico("vxlan.calico", withPods(7)), "", nil},
		{"Felix gone", calicoPeer + felixRules, onCalico("vxlan.calico", withPods(0)), "critical CNIAgentDown", []string{"Felix is not running"}},
	})
}
