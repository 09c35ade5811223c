package bench

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// nodeSize is how much a node holds.
type nodeSize struct{ pods, peers, rules int }

// memoryLimitMiB is the chart's.
const memoryLimitMiB = 256

// BenchmarkScale grows one node, and measures the agent at each size: at rest, under churn, and with a fault to trace.
func BenchmarkScale(b *testing.B) {
	c := lab.Start(b)
	results := table{{"Pods, peers, firewall rules", "Starting the pods", "At rest", "Churn", "Tracing a fault", "Memory at rest", "Peak memory"}}
	defer results.print()
	prepareForPeers(c)
	c.Sh(lab.Node1, `echo 'maxPods: 253' >>/var/lib/kubelet/config.yaml; systemctl restart kubelet`)
	agent, _ := installAgent(c)
	rate := func(work func()) string {
		cpu, took := cpuDuring(c, []part{agent}, work)
		return perMinute(cpu[agent], took)
	}

	has := nodeSize{pods: 3} // the agent, the witness and the resident
	for _, size := range []nodeSize{{10, 200, 2_000}, {110, 2_200, 22_000}, {250, 5_000, 50_000}} {
		run(b, c, strconv.Itoa(size.pods), func() {
			addPeers(c, has.peers, size.peers)
			addRules(c, has.rules, size.rules)
			var pods []string
			starting := rate(func() { pods = addPods(c, size.pods-has.pods) })
			has = size
			c.AwaitSweeps(2)
			atRest := rate(func() { time.Sleep(max(time.Minute, idleWindow(c)*2/5)) })
			memory := proportionalMiB(c, []part{agent})[agent]
			// A source that gave up would make the agent look cheap.
			if unknown := scrape(c, agentMetrics).Sum("nodewhy_check_status", `status="unknown"`); unknown > 0 {
				c.T.Errorf("%v checks could not look: %v", unknown, c.Report("status"))
			}
			replaced := 0
			churning := rate(func() { replaced = churn(c, pods[:churnedAtOnce]) })
			tracing := rate(func() { traceFault(c) })
			c.Sh(lab.Node1, "tc qdisc del dev cni0 clsact; ip link del old_host")
			c.AwaitClear(lab.Node1)

			// The limit is on this count, which includes the agent's children and the page cache that it fills.
			peak := float64(number(c, c.Sh(lab.Node1, "cat /sys/fs/cgroup/memory"+agent.cgroup+"/memory.max_usage_in_bytes"))) / mebibyte
			if peak > memoryLimitMiB/2 {
				c.T.Errorf("the agent has used %.0f MiB, which is over half of its limit", peak)
			}
			results.add(fmt.Sprintf("%d, %d, %d", size.pods, size.peers, size.rules), starting, atRest,
				fmt.Sprintf("%s, %d pods replaced", churning, replaced), tracing, fmt.Sprintf("%.1f MiB", memory), fmt.Sprintf("%.1f MiB", peak))
		})
	}
}

func perMinute(cpuSeconds float64, took time.Duration) string {
	return fmt.Sprintf("%.3f CPU-s/min", cpuSeconds/took.Minutes())
}

// prepareForPeers widens the pod network, and has Node2 answer for every peer that addPeers makes up.
func prepareForPeers(c *lab.Cluster) {
	c.Sh(lab.Node1, `sed -i 's|^FLANNEL_NETWORK=.*|FLANNEL_NETWORK=10.224.0.0/11|' /run/flannel/subnet.env
ip route add 172.16.0.0/16 via `+lab.Address(lab.Node2))
	c.Sh(lab.Node2, `for range in 172.16.0.0/16 10.224.0.0/12 10.240.0.0/14; do ip route add local $range dev lo; done
nft 'add table netdev peers; add chain netdev peers in { type filter hook ingress device flannel.1 priority 0; }'
nft add rule netdev peers in meta pkttype set host`)
}

func addPeers(c *lab.Cluster, from, to int) {
	var ip, bridge strings.Builder
	for i := from; i < to; i++ {
		subnet, mac := fmt.Sprintf("10.%d.%d.0", 224+i/256, i%256), fmt.Sprintf("02:78:00:00:%02x:%02x", i/256, i%256)
		fmt.Fprintf(&ip, "neigh add %s lladdr %s dev flannel.1\nroute add %[1]s/24 via %[1]s dev flannel.1 onlink\n", subnet, mac)
		fmt.Fprintf(&bridge, "fdb add %s dev flannel.1 dst 172.16.%d.%d\n", mac, i/250, 1+i%250)
	}
	c.WriteFile(lab.Node1, "/root/ip", []byte(ip.String()), 0o600)
	c.WriteFile(lab.Node1, "/root/bridge", []byte(bridge.String()), 0o600)
	c.Sh(lab.Node1, "ip -batch /root/ip; bridge -batch /root/bridge")
}

// addRules adds rules shaped like kube-proxy's: five to a Service, of which one is on the forward path.
func addRules(c *lab.Cluster, from, to int) {
	var nat, filter strings.Builder
	for i := from / 5; i < to/5; i++ {
		service := fmt.Sprintf(`-d 10.96.%d.%d/32 -p tcp -m comment --comment "shop/service-%d"`, 1+i/250, 1+i%250, i)
		fmt.Fprintf(&nat, ":SERVICE-%[1]d - [0:0]\n-A SERVICES-%[2]d %[3]s --dport 80 -j SERVICE-%[1]d\n", i, to, service)
		for endpoint := range 3 {
			fmt.Fprintf(&nat, "-A SERVICE-%d -p tcp -m statistic --mode random --probability 0.5 -j DNAT --to-destination 10.244.1.%d:80\n", i, 2+endpoint)
		}
		fmt.Fprintf(&filter, "-A SERVICES-%d %s --dport 81 -j REJECT\n", to, service)
	}
	const layout = "*%s\n:SERVICES-%d - [0:0]\n-I %s -m conntrack --ctstate NEW -j SERVICES-%[2]d\n%[4]sCOMMIT\n"
	rules := fmt.Sprintf(layout, "nat", to, "PREROUTING", &nat) + fmt.Sprintf(layout, "filter", to, "FORWARD", &filter)
	c.WriteFile(lab.Node1, "/root/rules", []byte(rules), 0o600)
	c.Sh(lab.Node1, "iptables-restore --noflush /root/rules")
}

func addPods(c *lab.Cluster, count int) (pods []string) {
	for range count {
		pods = append(pods, c.CreatePod(lab.Pod{}))
	}
	for _, pod := range pods {
		c.Eventually(15*time.Minute, pod+" to run", func() error { return c.PodRuns(pod) })
	}
	return pods
}

const churnedAtOnce = 5

// churn replaces some pods for a minute, as fast as the node can.
func churn(c *lab.Cluster, pods []string) (replaced int) {
	for start := time.Now(); time.Since(start) < time.Minute; replaced += len(pods) {
		for _, pod := range pods {
			c.DeletePod(pod)
		}
		pods = addPods(c, len(pods))
	}
	return replaced
}

// traceFault has a tc filter lose pods' packets, until the agent has traced them to it.
func traceFault(c *lab.Cluster) {
	c.Sh(lab.Node1, `ip link add old_host type veth peer name old_net; tc qdisc add dev cni0 clsact
tc filter add dev cni0 ingress protocol ip u32 match u32 0 0 action mirred egress redirect dev old_host`)
	// Closer polling would charge hundreds of scrapes to the agent.
	for start := time.Now(); !scrape(c, agentMetrics).Finding("PacketsDropped"); time.Sleep(10 * time.Second) {
		if time.Since(start) > 2*lab.Patience {
			c.T.Fatalf("the fault was not traced: %v", c.Report("status"))
		}
	}
}
