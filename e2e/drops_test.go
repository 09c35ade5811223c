package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// dropFault is cured by the fix that the agent prints for it.
func dropFault(c *lab.Cluster, name, script, says string) trafficFault {
	return trafficFault{
		name: name, reason: "PacketsDropped", says: says, make: lab.Script(script), works: func() error { return c.Ping() },
		beforeCure: func(c *lab.Cluster) {
			c.Eventually(lab.Patience, "the failing probes to hang under the drop", func() error {
				report := c.Report("status")
				dropped, _ := report.Find("PacketsDropped")
				symptom, _ := report.Find("PeersUnreachable")
				if dropped.Severity != "critical" || symptom.CausedBy == "" || len(report.Roots("critical")) != 1 {
					return fmt.Errorf("got %v", report)
				}
				return nil
			})
		},
	}
}

// nothingIsTraced is a probe for a node with no tracer.
func nothingIsTraced(c *lab.Cluster) error {
	return lab.Not(c.Exec(lab.Node1, "pgrep", "-f", "nodewhy trace-drops").Err(), "the tracer runs")
}

func TestDropByTCFilterIsNamed(t *testing.T) {
	c := lab.Start(t)
	installWithWitness(c)
	c.Sh(lab.Node1, `ip link add old_host type veth peer name old_net; tc qdisc add dev cni0 clsact
tc filter add dev cni0 ingress protocol ip u32 match u32 0 0 action mirred egress redirect dev old_host`)
	lab.TrafficFails.Broken(c)
	report := c.AwaitReasons("PacketsDropped", "PeersUnreachable")
	dropped, _ := report.Find("PacketsDropped")
	symptom, _ := report.Find("PeersUnreachable")
	const says = "tc filter with pref 49152 (u32) on the ingress of cni0 redirects them to old_host, which is down"
	if !strings.Contains(dropped.Message, says) || dropped.Severity != "critical" || symptom.CausedBy != "PacketsDropped" {
		t.Errorf("got %v", report)
	}
	if strings.Contains(symptom.Fix, "security groups") {
		t.Errorf("it advises opening a port for a packet that never left: %s", symptom.Fix)
	}
	runPrintedFix("PacketsDropped")(c)
	c.Eventually(lab.Patience, "pods' traffic", func() error { return c.Ping() })
	c.AwaitHealthy()
}

func TestDropsAreNamedByTheAgent(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	installWithWitness(c)
	for _, fault := range []trafficFault{
		dropFault(c, "tc-filter-left-on-the-bridge", `ip link add old_host type veth peer name old_net; tc qdisc add dev cni0 clsact
tc filter add dev cni0 ingress protocol ip u32 match u32 0 0 action mirred egress redirect dev old_host`, "tc filter .* of cni0 .* old_host"),
		dropFault(c, "blackhole-route", "ip route add blackhole 10.244.1.0/25", `blackhole 10\.244\.1\.0/25`),
		dropFault(c, "netdev-rule", `nft 'add table netdev guard; add chain netdev guard in { type filter hook ingress device eth0 priority 0; }
add rule netdev guard in udp dport 8472 drop'`, `replies .* handle 2 in chain in \(nft table netdev guard\)`),
	} {
		fault.run(c)
	}
}

func TestDropsAreNamedOnlyWhereTheyHappen(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	installWithWitness(c)
	c.Sh(lab.Node1, `ip link add bond0 address 02:77:00:00:01:01 up type bridge; ip addr flush dev eth0
ip link set eth0 master bond0; ip addr add 192.168.77.11/24 dev bond0; ip route replace default via 192.168.77.1
ip link add bwp0 up type ifb; tc qdisc add dev bwp0 root tbf rate 10mbit burst 256kb latency 25ms
v=$(ls /sys/class/net/cni0/brif | head -1); tc qdisc add dev $v ingress; tc qdisc add dev $v root tbf rate 10mbit burst 256kb latency 25ms
tc filter add dev $v ingress u32 match u32 0 0 action mirred egress redirect dev bwp0
`+networkOverlay("192.168.77.11", "bond0")+networkPeer)
	c.AwaitHealthy()
	c.AwaitSweeps(3)
	report := c.Report("status")
	c.Must(errors.Join(report.Healthy(), checkHas(report, "packet-drops", "pass"), nothingIsTraced(c)))

	trafficFault{
		name: "tunnel-blocked-on-the-underlay", reason: "PeersUnreachable", says: "left this node intact, by eth0",
		make: underlayDrops("udp dport 8472"), works: func() error { return c.Ping() },
		cure: byHand(betweenNodes, underlayCured),
		beforeCure: func(c *lab.Cluster) {
			report := c.Report("status")
			found, _ := report.Find("PeersUnreachable")
			if !strings.Contains(found.Fix, "Allow UDP port 8472 between 192.168.77.11 and 192.168.77.12") {
				t.Errorf("the fix is %q", found.Fix)
			}
			c.Must(checkHas(report, "packet-drops", "pass"))
		},
	}.run(c)
}
