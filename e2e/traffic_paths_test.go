package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// awaitPath waits until the agent has seen a path work, since only then does it count.
func awaitPath(c *lab.Cluster, traffic string) {
	c.T.Helper()
	c.Eventually(lab.Patience, traffic+" to be seen to work", func() error {
		time.Sleep(time.Second)
		for _, check := range c.Report("status").Checks {
			if check.Name == "other-paths" && strings.Contains(check.Detail, traffic) {
				return nil
			}
		}
		return errors.New("it is not listed")
	})
}

func TestFaultsThatLeavePodsReachingEachOther(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	c.Discard()
	installWithWitness(c)
	awaitPath(c, "from pods to their own node")
	server := networkServer(c, lab.Node1)
	c.Sh(lab.Node1, fmt.Sprintf(`iptables -t nat -I PREROUTING -d 10.96.7.7 -j DNAT --to-destination %[1]s
iptables -t nat -I POSTROUTING -s %[1]s -d %[1]s -j MASQUERADE`, server))
	for _, fault := range []trafficFault{{
		name: "host-firewall-rejects-pods", reason: "PacketsDropped", says: "from pods to their own node: rule .* of chain INPUT .* rejects",
		make: lab.Script(`iptables -A INPUT -m conntrack --ctstate ESTABLISHED,RELATED -j ACCEPT; iptables -A INPUT -i lo -j ACCEPT
iptables -A INPUT -s 192.168.77.0/24 -j ACCEPT; iptables -A INPUT -j REJECT --reject-with icmp-host-prohibited`),
		severity: "warning",
		works: func() error {
			return networkInResident(c, lab.Node1, "curl -ksS -m 2 https://192.168.77.11:10250/healthz")
		},
	}, {
		name: "blackhole-over-service-range", reason: "PodTrafficMisrouted", says: `Services from the host.*blackhole 10\.96\.0\.0/16`,
		make: lab.Script("ip route add blackhole 10.96.0.0/16 proto bird"), severity: "warning",
		works: func() error { return c.Exec(lab.Node1, "curl", "-ksS", "-m", "2", "https://10.96.0.1/livez").Err() },
	}, {
		name: "a-rule-about-one-pod", reason: "PacketsDropped", says: "default/resident-node1: rule 1 of chain FORWARD",
		make:  lab.Script("iptables -I FORWARD -s " + podAddress(c, lab.Resident(lab.Node1)).String() + " -j DROP"),
		works: func() error { return c.Ping() },
	}, {
		name: "hairpin-off", reason: "PodLinkBroken", says: "the pods .*, .* and .* not in hairpin mode",
		make:     lab.Script("for port in /sys/class/net/cni0/brif/*; do bridge link set dev ${port##*/} hairpin off; done"),
		severity: "warning",
		works:    func() error { return networkAt(c, lab.Node1, server, "curl -fsS -m 2 10.96.7.7:8080") },
	}} {
		fault.run(c)
	}
}

func TestCriticalsThatOnlyTheWitnessRaises(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	c.Discard()
	installWithWitness(c)
	trafficFault{
		name: "only-pods-lose-the-api-service", reason: "ServicesUnreachable", says: "gives no answer, though the API server answers",
		make: lab.Script("iptables -I FORWARD -i cni0 -p tcp --dport 6443 -j DROP"), severity: "critical",
		works: func() error { return networkAPIService(c) },
	}.run(c)
	trafficFault{
		name: "a-silent-peer-renews-its-lease", reason: "PeersUnreachable", says: "node2 does not answer at its node address either",
		make:     underlayDrops("ip saddr { 192.168.77.11, 192.168.77.12 } ip daddr { 192.168.77.11, 192.168.77.12 }"),
		severity: "critical", cure: byHand(betweenNodes, underlayCured), works: func() error { return c.Ping() },
	}.run(c)
	trafficFault{
		name: "bridge-deleted", reason: "PodLinkBroken", says: "the bridge cni0 is gone", make: lab.Script("ip link del cni0"),
		works:    func() error { return c.Ping() },
		severity: "critical",
		cure: byHand("the printed fix deletes the pods, and nothing would create the lab's resident pod again",
			lab.Script("crictl --timeout 2m stopp $(crictl pods -q --name 'resident|nodewhy-witness')")),
	}.run(c)
}

func TestKubeletProbesDropped(t *testing.T) {
	const pod = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": %q}, "spec": {
		"nodeName": "node1", "dnsPolicy": "Default", "terminationGracePeriodSeconds": 0, "containers": [{
		"name": "main", "image": "localhost/busybox:lab", "command": ["httpd", "-f", "-p", "8080"],
		"readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 2}}]}}`
	runPodIncidents(t, podIncident{
		name: "kubelet-probes-dropped", reason: "PacketsDropped", names: []string{"from the host to its pods", "rule 1 of chain OUTPUT"},
		make: func(c *lab.Cluster) {
			c.Sh(lab.Node1, "iptables -I OUTPUT -o cni0 -p tcp --syn -j DROP")
			c.Apply(fmt.Sprintf(pod, "web-1"))
			c.Apply(fmt.Sprintf(pod, "web-2"))
		},
		hurt: "default/web-1",
		proof: networkProof("the pod to be ready", func(c *lab.Cluster) error {
			ready := c.Kubectl("get", "pod", "web-1", "-o", `jsonpath={.status.conditions[?(@.type=="Ready")].status}`)
			if ready != "True" {
				return errors.New("it is not ready")
			}
			return nil
		}),
	})
}

func TestReversePathAndEntryPorts(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	c.Discard()
	const edge = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "edge", "labels": {"app": "edge"}}, "spec": {
		"nodeName": "node1", "dnsPolicy": "Default", "terminationGracePeriodSeconds": 0, "containers": [{
		"name": "main", "image": "localhost/busybox:lab", "ports": [{"containerPort": 8080, "hostPort": 8088}],
		"command": ["sh", "-c", "echo ok >/index.html; exec httpd -f -p 8080 -h /"]}]}}`
	c.Apply(edge)
	c.Kubectl("create", "service", "nodeport", "edge", "--tcp=8080:8080", "--node-port=30080")
	// The node is asymmetric from the start, which loose rp_filter allows.
	c.Sh(lab.Node1, `sysctl -qw net.ipv4.conf.all.rp_filter=0 net.ipv4.conf.eth0.rp_filter=2
ip link add eth1 link eth0 type macvlan; sysctl -qw net.ipv4.conf.eth1.arp_ignore=1; ip link set eth1 up
ip addr add 192.168.77.111/32 dev eth1; ip route add 192.168.77.12/32 dev eth1`)
	installWithWitness(c)
	c.AwaitSweeps(3)
	c.Must(checkHas(c.Report("status"), "route-lookups", "pass"))
	fromOutside := func(port string) func() error {
		return func() error {
			return c.Exec(lab.ControlPlane, "curl", "-fsS", "-m", "2", lab.Address(lab.Node1)+":"+port).Err()
		}
	}
	for _, fault := range []trafficFault{{
		name: "node-ports-dropped", reason: "PacketsDropped", says: "NodePorts.*rule 1 of chain FORWARD", works: fromOutside("30080"),
		make: lab.Script("iptables -I FORWARD -i eth0 -m conntrack --ctstate NEW -j DROP"), severity: "warning",
	}, {
		name: "host-port-rules-flushed", reason: "HostPortRulesMissing", says: "8088/TCP of the pod default/edge", works: fromOutside("8088"),
		make: lab.Script("iptables -t nat -F CNI-HOSTPORT-DNAT"), severity: "warning",
		afterFix: func(c *lab.Cluster) { c.Apply(edge) }, // as its controller would
	}, {
		name: "strict-rp-filter-with-second-nic", reason: "PodTrafficMisrouted", says: "rp_filter on eth0 .* leaves by eth1",
		make: func(c *lab.Cluster) {
			c.Sh(lab.Node1, "sysctl -qw net.ipv4.conf.eth0.rp_filter=1")
			// node2 learns eth1's MAC address from its ARP requests, and packets that arrive there pass the filter.
			mac := c.Sh(lab.Node1, "cat /sys/class/net/eth0/address")
			c.Sh(lab.Node2, "ip neigh replace 192.168.77.11 dev eth0 lladdr "+mac)
		},
		severity: "critical", works: func() error { return c.Ping() },
	}} {
		fault.run(c)
	}
}
