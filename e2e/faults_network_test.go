package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// networkInResident runs a command in the network namespace of a node's resident pod.
func networkInResident(c *lab.Cluster, node, command string) error {
	status, err := c.PodStatus(lab.Resident(node))
	c.Must(err)
	return networkAt(c, node, status.PodIP, command)
}

// networkAt runs a command in the network namespace of the pod that has an address.
func networkAt(c *lab.Cluster, node, address, command string) error {
	const script = `for ns in /run/netns/*; do
  if nsenter --net="$ns" ip -o addr | grep -qF " $1/"; then exec nsenter --net="$ns" sh -c "$2"; fi
done
exit 99`
	result := c.Exec(node, "sh", "-c", script, "pod", address, command)
	if result.Code == 99 {
		c.T.Fatalf("no network namespace on %s has %s", node, address)
	}
	return result.Err()
}

// networkServer starts a pod that serves HTTP, and returns its address.
func networkServer(c *lab.Cluster, node string) string {
	status, err := c.PodStatus(c.RunPod(lab.Pod{Node: node, Script: "echo ok >/index.html; exec httpd -f -p 8080 -h /"}))
	c.Must(err)
	return status.PodIP
}

func networkConnect(c *lab.Cluster, from, address string) error {
	return networkInResident(c, from, "curl -fsS -m 1.5 http://"+address+":8080/")
}

// networkProof shows that probe fails during the fault, and works after it.
func networkProof(what string, probe func(*lab.Cluster) error) lab.Proof {
	return lab.Proof{
		Broken: func(c *lab.Cluster) {
			c.Eventually(lab.Patience, what+" to fail", func() error { return lab.Not(probe(c), "the fault is not real") })
		},
		Cured: func(c *lab.Cluster) { c.Eventually(lab.Patience, what, func() error { return probe(c) }) },
	}
}

// networkAPIService needs kube-proxy's rules, and the uplink to forward the reply.
func networkAPIService(c *lab.Cluster) error {
	return networkInResident(c, lab.Node1, "curl -ksS -m 2 https://10.96.0.1/livez")
}

// networkSameBridge calls a pod on the same bridge through a translated address, as a Service does.
func networkSameBridge() (lab.Step, lab.Proof) {
	const service = "10.96.7.7"
	setup := func(c *lab.Cluster) {
		c.Sh(lab.Node1, "iptables -t nat -I PREROUTING -d "+service+" -j DNAT --to-destination "+networkServer(c, lab.Node1))
		c.Eventually(lab.Patience, "the Service", func() error { return networkConnect(c, lab.Node1, service) })
	}
	return setup, networkProof("a Service on the same bridge", func(c *lab.Cluster) error { return networkConnect(c, lab.Node1, service) })
}

const (
	networkOpenOverlay  = "-s 192.168.77.0/24 -p udp --dport 8472 -j ACCEPT"
	networkPeerNeighbor = "ip neigh replace 10.244.1.0 lladdr 02:77:00:00:00:02 dev flannel.1"
	networkPeerRoute    = "ip route replace 10.244.1.0/24 via 10.244.1.0 dev flannel.1 onlink"
	networkPeerFDB      = "bridge fdb replace 02:77:00:00:00:02 dev flannel.1 dst 192.168.77.12"
)

// networkOverlay makes flannel.1 anew, with no peers.
func networkOverlay(local, parent string) string {
	return fmt.Sprintf(`ip link del flannel.1
ip link add flannel.1 address 02:77:00:00:00:01 up type vxlan id 1 local %s dev %s dstport 8472 nolearning
ip addr add 10.244.0.0/32 dev flannel.1
`, local, parent)
}

// networkMoveOverlay also tells the peer the new address, as flanneld would.
func networkMoveOverlay(local, parent string) lab.Step {
	return func(c *lab.Cluster) {
		c.Sh(lab.Node1, networkOverlay(local, parent)+networkPeer)
		c.Sh(lab.Node2, "bridge fdb replace 02:77:00:00:00:01 dev flannel.1 dst "+local)
	}
}

const networkPeer = networkPeerNeighbor + "\n" + networkPeerFDB + "\n" + networkPeerRoute

func TestNetworkFaults(t *testing.T) {
	serviceSetup, serviceFails := networkSameBridge()
	localFails := networkProof("the kubelet's health port", func(c *lab.Cluster) error {
		return c.Exec(lab.Node1, "curl", "-fsS", "-m", "1", "http://127.0.0.1:10248/healthz").Err()
	})
	breaks := func(name, want, script, cure string, mentions ...string) lab.Fault {
		return lab.Fault{Name: name, Want: want, Make: lab.Script(script), Cure: lab.Script(cure), Mentions: mentions, Proof: lab.TrafficFails}
	}
	provedBy := func(proof lab.Proof, f lab.Fault) lab.Fault { f.Proof = proof; return f }
	inCI := func(f lab.Fault) lab.Fault { f.CI = true; return f }

	lab.RunFaults(t, []lab.Fault{
		inCI(breaks("overlay-forwarding-off", "IPForwardingDisabled",
			"sysctl -qw net.ipv4.conf.flannel/1.forwarding=0", "sysctl -qw net.ipv4.conf.flannel/1.forwarding=1", "net.ipv4.conf.flannel/1.forwarding=1")),
		provedBy(networkProof("the API server's Service", networkAPIService), breaks("uplink-forwarding-off", "IPForwardingDisabled",
			"sysctl -qw net.ipv4.conf.eth0.forwarding=0", "sysctl -qw net.ipv4.conf.eth0.forwarding=1", "eth0")),
		{
			Name: "bridge-netfilter-off", Want: "BridgeNetfilterDisabled", Setup: serviceSetup, Proof: serviceFails, CI: true,
			Make: lab.Script("sysctl -qw net.bridge.bridge-nf-call-iptables=0"),
			Cure: lab.Script("sysctl -qw net.bridge.bridge-nf-call-iptables=1"),
		},

		breaks("overlay-link-down", "OverlayLinkDown", "ip link set flannel.1 down", "ip link set flannel.1 up\n"+networkPeer, "is down"),
		breaks("bridge-down", "OverlayLinkDown", "ip link set cni0 down", "ip link set cni0 up", "cni0 is down"),
		breaks("bridge-route-deleted", "OverlayRoutesMissing", "ip route del 10.244.0.0/24", "ip route replace 10.244.0.0/24 dev cni0", "ip route replace 10.244.0.0/24 dev cni0"),
		breaks("overlay-address-flushed", "OverlayLinkDown", "ip -4 addr flush dev flannel.1", "ip addr add 10.244.0.0/32 dev flannel.1\n"+networkPeer, "no address"),
		inCI(breaks("overlay-link-bounced", "OverlayRoutesMissing", "ip link set flannel.1 down; ip link set flannel.1 up", networkPeer, "flannel.1")),
		breaks("peer-route-deleted", "OverlayRoutesMissing", "ip route del 10.244.1.0/24", networkPeerRoute, "no route"),
		breaks("peer-neighbor-deleted", "OverlayRoutesMissing", "ip neigh del 10.244.1.0 dev flannel.1", networkPeerNeighbor, "no permanent neighbour"),
		breaks("peer-fdb-deleted", "OverlayRoutesMissing", "bridge fdb del 02:77:00:00:00:02 dev flannel.1", networkPeerFDB, "no FDB entry"),
		breaks("overlay-mac-changed", "OverlayMACMismatch", "ip link set flannel.1 address 02:77:00:00:00:99\n"+networkPeer,
			"ip link set flannel.1 address 02:77:00:00:00:01\n"+networkPeer, "02:77:00:00:00:99"),

		breaks("forward-reject", "ForwardingBlocked", "iptables -I FORWARD -j REJECT", "iptables -D FORWARD 1", "rejected by rule 1 of chain FORWARD"),
		inCI(breaks("forward-nft-drop", "ForwardingBlocked",
			"nft 'add table inet host; add chain inet host through { type filter hook forward priority 10; policy drop; }'",
			"nft insert rule inet host through ip saddr 10.244.0.0/16 accept", "nft insert rule inet host through ip saddr 10.244.0.0/16 accept")),
		breaks("forward-legacy-drop", "ForwardingBlocked", "iptables-legacy -P FORWARD DROP", "iptables-legacy -P FORWARD ACCEPT", "iptables-legacy"),
		breaks("forward-inbound-drop", "ForwardingBlocked", "iptables -I FORWARD -i flannel.1 -m conntrack --ctstate NEW -j DROP", "iptables -D FORWARD 1", "from other nodes"),
		breaks("overlay-port-dropped", "ForwardingBlocked", "iptables -A INPUT -p udp --dport 8472 -j DROP",
			"iptables -I INPUT "+networkOpenOverlay, networkOpenOverlay),

		provedBy(localFails, breaks("loopback-down", "LoopbackDown", "ip link set lo down", "ip link set lo up")),
		breaks("local-rule-deleted", "PolicyRulesMissing", "ip rule add pref 200 to 10.244.0.0/24 lookup main; ip rule del pref 0", "ip rule add pref 100 lookup local"),
	})
}

func TestNetworkWarningFaults(t *testing.T) {
	lab.RunFaults(t, []lab.Fault{
		{
			Name: "uplink-mtu-lowered", Want: "MTUMismatch", Mentions: []string{"eth0", "1300"},
			Make: lab.Script("ip link set eth0 mtu 1300"), Cure: lab.Script("ip link set eth0 mtu 1500"),
			Proof: networkProof("a full-sized packet", func(c *lab.Cluster) error { return c.Ping("-s", "1422") }),
		},
		{
			Name: "bridge-address-flushed", Warning: "OverlayLinkDown", Mentions: []string{"ip address add 10.244.0.1/24 dev cni0"}, Proof: lab.TrafficFails,
			Make: lab.Script("ip -4 address flush dev cni0"), Cure: lab.Script("ip address add 10.244.0.1/24 dev cni0"),
		},
		{
			Name: "bridge-deleted", Warning: "PodLinkBroken", Mentions: []string{"default/resident-node1", "cni0"},
			Make: lab.Script("ip link delete cni0"),
			// A new pod brings the bridge back, but not the old pods.
			Proof: lab.Proof{Broken: func(c *lab.Cluster) { c.RunPod(lab.Pod{}); lab.TrafficFails.Broken(c) }},
		},
		{
			Name: "overlay-on-nat-link", Want: "OverlayWrongInterface", Mentions: []string{"10.0.2.15", "192.168.77.11"}, Proof: lab.TrafficFails,
			Setup: lab.Script("ip link add nat0 up type bridge; ip addr add 10.0.2.15/24 dev nat0"),
			Make:  networkMoveOverlay("10.0.2.15", "nat0"), Cure: networkMoveOverlay("192.168.77.11", "eth0"),
		},
		{
			Name: "vxlan-bad-checksums", Warning: "VXLANChecksumErrors", Make: networkSpoilChecksums,
			Proof: lab.Proof{Broken: lab.Script(`nstat -asz UdpInCsumErrors | grep -E 'UdpInCsumErrors +200 '`)},
		},
		{
			Name: "sysctl-file-undoes-forwarding", Warning: "SysctlNotPersistent", Mentions: []string{"/etc/sysctl.d/99-hardening.conf:2"},
			Make: lab.Script(`echo net.ipv4.ip_forward=1 >/etc/sysctl.d/90-kubernetes.conf
printf '# hardening\nnet.ipv4.ip_forward = 0\n' >/etc/sysctl.d/99-hardening.conf`),
			Cure: lab.Script("rm /etc/sysctl.d/99-hardening.conf"),
			Proof: lab.Proof{Broken: func(c *lab.Cluster) {
				const apply = "/lib/systemd/systemd-sysctl --prefix=/net/ipv4/ip_forward"
				c.Sh(lab.Node1, apply)
				lab.TrafficFails.Broken(c)
				c.Sh(lab.Node1, "sysctl -qw net.ipv4.ip_forward=1")
			}},
		},
		{
			Name: "default-route-deleted", Warning: "DefaultRouteMissing",
			Make: lab.Script("ip route del default"), Cure: runPrintedFix("DefaultRouteMissing"),
			Proof: networkProof("the API server's Service from the host", func(c *lab.Cluster) error {
				return c.Exec(lab.Node1, "curl", "-ksS", "-m", "2", "https://10.96.0.1/livez").Err()
			}),
		},
		{
			Name: "kube-proxy-stopped", Want: "KubeProxyUnhealthy", Mentions: []string{"kube-proxy"},
			Make: lab.Script("systemctl stop kube-proxy; iptables -t nat -F KUBE-SERVICES"), Cure: lab.Script("systemctl start kube-proxy"),
			Proof: networkProof("the API server's Service", networkAPIService),
		},
		{
			Name: "chains-in-both-backends", Warning: "IptablesBackendMismatch",
			Make: lab.Script("iptables-legacy -N KUBE-FORWARD"), Cure: lab.Script("iptables-legacy -X KUBE-FORWARD"),
		},
		{
			// The real limit is the whole machine's, so the node is shown a file in its place.
			Name: "conntrack-nearly-full", Warning: "ConntrackFull",
			Make: lab.Script(`cd /proc/sys/net/netfilter; echo $(($(cat nf_conntrack_max) * 95 / 100)) >/run/count; mount --bind /run/count nf_conntrack_count`),
			Cure: lab.Script("umount /proc/sys/net/netfilter/nf_conntrack_count"),
		},
	})
}

// networkSpoilChecksums sends Node1's overlay port what a peer with faulty offload would.
func networkSpoilChecksums(c *lab.Cluster) {
	socket := c.Dial(lab.Node2, "ip4:udp", lab.Address(lab.Node1))
	for range 200 {
		// Ports 45123 and 8472, 16 bytes, a wrong checksum, and a VXLAN header for VNI 1.
		_, err := socket.Write([]byte{0xb0, 0x43, 0x21, 0x18, 0, 16, 0xba, 0xd0, 8, 0, 0, 0, 0, 0, 1, 0})
		c.Must(err)
	}
}

func TestHarmlessNetworkFaults(t *testing.T) {
	harmless := func(name, script string, absent ...string) lab.Fault {
		return lab.Fault{Name: name, Make: lab.Script(script), Absent: absent}
	}
	lab.RunFaults(t, []lab.Fault{
		harmless("narrow-firewall-rules", `iptables -I FORWARD -p tcp --dport 25 -j REJECT
iptables -I FORWARD -s 10.244.0.254 -j DROP
iptables -I FORWARD -d 169.254.0.0/16 -j DROP
iptables-legacy -L >/dev/null`, "IptablesBackendMismatch"),
		harmless("idle-link-does-not-forward", "ip link add mgmt0 up type bridge; sysctl -qw net.ipv4.conf.mgmt0.forwarding=0"),
		harmless("stale-fdb-entry", "bridge fdb add 02:77:00:00:00:98 dev flannel.1 dst 192.168.77.12"),
		harmless("sysctl-file-overridden", `echo net.ipv4.ip_forward=0 >/etc/sysctl.d/10-hardening.conf
echo net.ipv4.ip_forward=1 >/etc/sysctl.d/90-kubernetes.conf`, "SysctlNotPersistent"),
		harmless("kube-proxy-nftables", `sed -i 's/--oom-score-adj/--proxy-mode=nftables &/' /etc/systemd/system/kube-proxy.service
systemctl daemon-reload; systemctl restart kube-proxy
for try in $(seq 100); do nft list chain ip kube-proxy filter-forward >/dev/null 2>&1 && exit; sleep 0.3; done; exit 1`, "IptablesBackendMismatch"),
	})
}

// TestOverlayIsHeldAgainstNodes needs the agent's own account, since a kubelet may not list Nodes.
func TestOverlayIsHeldAgainstNodes(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	c.InstallAgent()
	c.AwaitClear(lab.Node1)
	c.Sh(lab.Node1, networkOverlay("192.168.77.11", "eth0"))
	lab.TrafficFails.Broken(c)
	c.AwaitCondition(lab.Node1, "PodNetworkFault", "True", "OverlayRoutesMissing", lab.Patience)
	c.Sh(lab.Node1, networkPeer)
	lab.TrafficFails.Cured(c)
	c.AwaitClear(lab.Node1)

	// flanneld publishes a new MAC at once, while the agent still holds the Node that it read before.
	publish := func(mac string) {
		c.Kubectl("annotate", "--overwrite", "node", lab.Node1, `flannel.alpha.coreos.com/backend-data={"VNI":1,"VtepMAC":"`+mac+`"}`)
		// The peer's flanneld follows the annotation.
		c.Sh(lab.Node2, "ip neigh replace 10.244.0.0 lladdr "+mac+" dev flannel.1; bridge fdb replace "+mac+" dev flannel.1 dst 192.168.77.11")
	}
	change := func(mac string) { c.Sh(lab.Node1, "ip link set flannel.1 address "+mac+"\n"+networkPeer) }
	publish("02:77:00:00:00:98")
	change("02:77:00:00:00:98")
	c.Consistently(25*time.Second, "a published MAC to raise nothing", func() error { return c.NothingRaised(lab.Node1) })
	change("02:77:00:00:00:99")
	c.AwaitCondition(lab.Node1, "PodNetworkFault", "True", "OverlayMACMismatch", lab.Patience)
	publish("02:77:00:00:00:99")
	c.AwaitClear(lab.Node1)
}
