package e2e

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// withCulprit makes a fault one that the agent must name in time, and that its own fix must cure.
func withCulprit(f lab.Fault, cure manualCure) lab.Fault {
	f.Agent, f.Within = true, 90*time.Second
	f.Cure = func(c *lab.Cluster) { cure.orPrintedFix(c, rootOf(c.Check(), f.Want+f.Warning)) }
	if f.Proof.Broken == nil {
		f.Proof = lab.TrafficFails
	}
	return f
}

func podAddress(c *lab.Cluster, pod string) netip.Addr {
	status, err := c.PodStatus(pod)
	c.Must(err)
	return netip.MustParseAddr(status.PodIP)
}

const tailscaleRules = `ip link add tailscale0 mtu 1280 up type ifb; ip addr add 100.101.0.7/32 dev tailscale0
ip rule add pref 5210 fwmark 0x80000/0xff0000 lookup main; ip rule add pref 5230 fwmark 0x80000/0xff0000 lookup default
ip rule add pref 5250 fwmark 0x80000/0xff0000 unreachable; ip rule add pref 5270 lookup 52
ip route add 100.100.100.100 dev tailscale0 table 52; ip route add throw 192.168.77.0/24 table 52
`

func TestCulpritsOfLostTraffic(t *testing.T) {
	faults := []lab.Fault{
		{
			Name: "docker0-has-the-pods-subnet", Want: "PodTrafficMisrouted", CI: true,
			Mentions: []string{"docker0", "Docker", "default/resident-node1"},
			Make: lab.Script(`ip link add docker0 up type bridge; ip addr add 10.244.0.1/24 dev docker0
ip addr del 10.244.0.1/24 dev cni0; ip addr add 10.244.0.1/24 brd + dev cni0`),
		},
		{
			Name: "vpn-exit-node-takes-pod-traffic", Want: "PodTrafficMisrouted", Mentions: []string{"tailscale0", "table 52", "5270"},
			Make: lab.Script(tailscaleRules + "ip route add throw 10.244.0.0/24 table 52; ip route add default dev tailscale0 table 52"),
		},
		{
			Name: "networkd-takes-the-veths", Want: "PodLinkBroken",
			Mentions: []string{"default/resident-node1", "systemd-networkd", "99-wired.network"},
			Setup:    func(c *lab.Cluster) { c.RunPod(lab.Pod{}) },
			Make: lab.Script(`mkdir -p /etc/systemd/network
printf '[Match]\nType=ether\nName=!eth0 flannel.1\n[Network]\nLinkLocalAddressing=no\n' >/etc/systemd/network/99-wired.network
systemctl start systemd-networkd`),
			Proof: lab.Proof{Broken: lab.TrafficFails.Broken, Cured: lab.PodsWork.Broken},
		},
		twoPodsOneAddress(),
		hostPortOfADeadPod(),
		sourcePortsUsedUp(),
	}
	for i := range faults {
		faults[i] = withCulprit(faults[i], manualCure{})
	}
	lab.RunFaults(t, append(faults, kubeProxyHearsNothing()))
}

func twoPodsOneAddress() lab.Fault {
	return lab.Fault{
		Name: "two-pods-one-address", Warning: "PodAddressDuplicated", Mentions: []string{"default/old", "default/young"},
		Make: func(c *lab.Cluster) {
			address := podAddress(c, c.RunPod(lab.Pod{Name: "old"}))
			c.Sh(lab.Node1, "cd /var/lib/cni/networks/cbr0; rm "+address.String()+"; printf "+address.Prev().String()+" >last_reserved_ip.0")
			c.RunPod(lab.Pod{Name: "young"})
		},
		Proof: lab.Proof{
			Broken: func(c *lab.Cluster) {
				if podAddress(c, "old") != podAddress(c, "young") {
					c.T.Fatal("the fault is not real: the pods have two addresses")
				}
			},
			Cured: func(c *lab.Cluster) {
				if podAddress(c, c.RunPod(lab.Pod{Name: "old"})) == podAddress(c, c.RunPod(lab.Pod{Name: "young"})) {
					c.T.Fatal("the new pods share an address too")
				}
			},
		},
	}
}

func hostPortOfADeadPod() lab.Fault {
	start := func(c *lab.Cluster) {
		c.Must(c.Create("/api/v1/namespaces/default/pods", []byte(`{"metadata": {"name": "edge"}, "spec": {
			"nodeName": "node1", "dnsPolicy": "Default", "terminationGracePeriodSeconds": 1, "containers": [{
			"name": "main", "image": "localhost/busybox:lab", "ports": [{"containerPort": 8080, "hostPort": 8088}],
			"command": ["sh", "-c", "echo ok >/index.html; exec httpd -f -p 8080 -h /"]}]}}`)))
		c.AwaitPod("edge")
	}
	return lab.Fault{
		Name: "hostport-rule-of-a-dead-pod", Warning: "StaleNATEntry", Mentions: []string{"port 8088", "default/edge", "CNI-DN-dead"},
		Setup: func(c *lab.Cluster) {
			start(c)
			c.Sh(lab.Node1, `iptables-save -t nat | grep -e '^[*C]' -e CNI-DN- |
sed -E 's/^-A CNI-HOSTPORT-DNAT/-I CNI-HOSTPORT-DNAT/; s/CNI-DN-..../CNI-DN-dead/; s/[0-9a-f]{4}([0-9a-f]{60})/dead\1/' >/root/old`)
			c.Kubectl("delete", "pod", "edge")
			start(c)
		},
		Make: lab.Script("iptables-restore -n </root/old"),
		Proof: networkProof("the host port", func(c *lab.Cluster) error {
			return c.Exec(lab.ControlPlane, "curl", "-fsS", "-m", "2", lab.Address(lab.Node1)+":8088").Err()
		}),
	}
}

func sourcePortsUsedUp() lab.Fault {
	server := lab.Address(lab.ControlPlane) + " 5432"
	return lab.Fault{
		Name: "snat-ports-used-up", Warning: "SourcePortsExhausted", Mentions: []string{"source ports", "40000-40031", "default/pool"},
		Setup: func(c *lab.Cluster) {
			listener := c.Listen(lab.ControlPlane, ":5432")
			c.T.Cleanup(func() { _ = listener.Close() })
		},
		Make: func(c *lab.Cluster) {
			c.Sh(lab.Node1, "iptables -t nat -I POSTROUTING -s 10.244.0.0/24 -p tcp --dport 5432 -j MASQUERADE --to-ports 40000-40031")
			c.RunPod(lab.Pod{Name: "pool", Script: "for i in $(busybox seq 40); do sleep 900 | busybox nc " + server + " & done; " +
				"while sleep 1; do busybox nc -w1 " + server + "; done"})
		},
		Proof: networkProof("a new connection", func(c *lab.Cluster) error {
			return networkInResident(c, lab.Node1, "timeout 2 bash -c ': </dev/tcp/"+strings.Replace(server, " ", "/", 1)+"'")
		}),
	}
}

func kubeProxyHearsNothing() lab.Fault {
	const service, block = "10.96.7.7", " PREROUTING -p tcp --dport 7443 -j DROP"
	reaches := networkProof("a new Service", func(c *lab.Cluster) error { return networkConnect(c, lab.Node1, service) })
	unblock := func(c *lab.Cluster) { c.Sh(lab.ControlPlane, "iptables -t raw -D"+block) }
	return withCulprit(lab.Fault{
		Name: "kube-proxy-watch-dead-health-ok", Warning: "KubeProxyUnhealthy", Mentions: []string{"no working connection"},
		Setup: func(c *lab.Cluster) {
			c.Discard()
			c.Sh(lab.ControlPlane, "iptables -t nat -A PREROUTING -p tcp --dport 7443 -j REDIRECT --to-ports 6443")
			c.Sh(lab.Node1, "sed -i s/:6443/:7443/ /etc/kubernetes/kube-proxy.conf; systemctl restart kube-proxy")
			c.Eventually(lab.Patience, "kube-proxy's first sync", func() error {
				return c.Exec(lab.Node1, "sh", "-c", "curl -fs 127.0.0.1:10249/metrics | grep -q '^kubeproxy_sync_proxy_rules_last_timestamp.* [1-9]'").Err()
			})
		},
		Make: func(c *lab.Cluster) { c.Sh(lab.ControlPlane, "iptables -t raw -A"+block) },
		Proof: lab.Proof{
			// The server's first few events still get through, so the Service is made only once the connection is dead.
			Broken: func(c *lab.Cluster) {
				c.Eventually(lab.Patience, "kube-proxy to lose its watch", func() error {
					return c.Exec(lab.Node1, "sh", "-c", "journalctl -u kube-proxy | grep -q 'client connection lost'").Err()
				})
				server := c.RunPod(lab.Pod{Node: lab.Node2, Script: "echo ok >/index.html; exec httpd -f -p 8080 -h /"})
				c.Kubectl("label", "pod", server, "app=shop")
				c.Kubectl("create", "service", "clusterip", "shop", "--clusterip="+service, "--tcp=8080:8080")
				c.Eventually(lab.Patience, "the Service on the other node", func() error { return networkConnect(c, lab.Node2, service) })
				c.Sh(lab.Node1, "curl -fs 127.0.0.1:10256/healthz")
				reaches.Broken(c)
			},
			Cured: reaches.Cured,
		},
	}, byHand(onOtherHost, unblock))
}

func TestWorkingNodesHaveNoCulprit(t *testing.T) {
	faults := []lab.Fault{
		{
			Name: "tailscale-exit-node-with-throw-routes",
			Make: lab.Script(tailscaleRules + `ip route add throw 10.244.0.0/16 table 52; ip route add default dev tailscale0 table 52
iptables -N ts-input; iptables -N ts-forward; iptables -I INPUT -j ts-input; iptables -I FORWARD -j ts-forward
iptables -A ts-input -s 100.64.0.0/10 ! -i tailscale0 -j DROP; iptables -A ts-forward -i tailscale0 -j MARK --set-xmark 0x40000/0xff0000
iptables -A ts-forward -m mark --mark 0x40000/0xff0000 -j ACCEPT; iptables -A ts-forward -s 100.64.0.0/10 -o tailscale0 -j DROP
iptables -A ts-forward -o tailscale0 -j ACCEPT`),
		},
		{
			Name: "uplink-enslaved-and-pods-shaped",
			Make: lab.Script(`ip link add bond0 address 02:77:00:00:01:01 up type bridge; ip addr flush dev eth0
ip link set eth0 master bond0; ip addr add 192.168.77.11/24 dev bond0; ip route replace default via 192.168.77.1
pod=$(ls /sys/class/net/cni0/brif | head -1); ip link add bwp0 up type ifb; tc qdisc add dev $pod ingress
for link in $pod bwp0; do tc qdisc add dev $link root tbf rate 10mbit burst 256kb latency 25ms; done
tc filter add dev $pod ingress u32 match u32 0 0 action mirred egress redirect dev bwp0
` + networkOverlay("192.168.77.11", "bond0") + networkPeer),
		},
		{
			Name: "pod-calls-dead-servers",
			Make: func(c *lab.Cluster) {
				c.RunPod(lab.Pod{Script: `for server in 10.244.0.250 10.244.1.250 192.168.77.250; do
while sleep 1; do busybox nc -w2 $server 5432; done & done; wait`})
				c.Eventually(lab.Patience, "the unanswered connections to be seen", func() error {
					return c.Exec(lab.Node1, "sh", "-c", lab.Binary+` snapshot | grep -A30 '"unanswered"' | grep -q 250:5432`).Err()
				})
			},
		},
	}
	for i := range faults {
		faults[i].Absent = slices.Clone(culpritReasons)
	}
	lab.RunFaults(t, faults)
}

var culpritReasons = []string{
	"PodLinkBroken", "PodAddressDuplicated", "PodTrafficMisrouted", "OverlayPeerStale", "StaleNATEntry", "SourcePortsExhausted",
}
