package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

func installWithWitness(c *lab.Cluster) {
	c.T.Helper()
	c.InstallAgent()
	c.AwaitClear(lab.Node1)
	c.AwaitWitness()
}

// trafficFault is one that the DaemonSet's agent must name from its witness.
type trafficFault struct {
	name, reason string
	// says is a regular expression for the finding's message.
	says string
	// severity is one that the finding must reach, if it is set.
	severity string
	make     lab.Step
	// beforeCure checks more of the report. afterFix does what the printed fix leaves to its reader. Either may be nil.
	beforeCure, afterFix lab.Step
	cure                 manualCure
	// works is real pods' traffic.
	works func() error
}

func (f trafficFault) run(c *lab.Cluster) {
	c.T.Helper()
	c.Eventually(lab.Patience, "pods' traffic before "+f.name, f.works)
	f.make(c)
	var found lab.Finding
	took := c.Eventually(probesWithin, f.name+" to be named", func() error {
		time.Sleep(time.Second)
		report := c.Report("status")
		if found, _ = report.Find(f.reason); !regexp.MustCompile(f.says).MatchString(found.Message) {
			return fmt.Errorf("no %s says %q: %v; pending: %+v", f.reason, f.says, report, report.Pending)
		}
		return nil
	})
	c.T.Logf("%s was named after %v: %+v", f.name, took.Round(time.Second), found)
	c.Eventually(lab.Patience, "pods to suffer from "+f.name, func() error { return lab.Not(f.works(), "the fault is not real") })
	var root lab.Finding
	c.Eventually(lab.Patience, f.reason+" to be "+cmp.Or(f.severity, "reported"), func() error {
		report := c.Report("status")
		if found, isFound := report.Find(f.reason); !isFound || found.Severity != cmp.Or(f.severity, found.Severity) {
			return fmt.Errorf("got %v", report)
		}
		root = rootOf(report, f.reason)
		return nil
	})
	if f.beforeCure != nil {
		f.beforeCure(c)
	}
	f.cure.orPrintedFix(c, root)
	if f.afterFix != nil {
		f.afterFix(c)
	}
	if f.cure.step == nil {
		c.Eventually(lab.Patience, "the printed fix to cure "+f.name, f.works)
	}
	took = c.Eventually(probesWithin, f.name+" to clear", func() error {
		time.Sleep(time.Second)
		report := c.Report("status")
		if _, isFound := report.Find(f.reason); isFound {
			return fmt.Errorf("it is still reported: %v", report)
		}
		return report.Healthy()
	})
	c.T.Logf("%s cleared after %v", f.name, took.Round(time.Second))
}

func resolvesInPod(c *lab.Cluster, name string, times int) func() error {
	return func() error {
		const script = "for i in $(seq %d); do timeout 2 busybox nslookup -type=a %s %s | grep -q '^Name:' || exit; done"
		return networkInResident(c, lab.Node1, fmt.Sprintf(script, times, name, lab.ClusterDNS))
	}
}

// The peer's FORWARD chain is one that no packet from the host to the peer itself passes.
func TestWitnessSeesThatOnlyPodsTrafficIsLost(t *testing.T) {
	c := lab.Start(t)
	c.Apply(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "nodewhy-witness-zzzzz", "labels": {"app.kubernetes.io/name": "nodewhy-witness"}},
		"spec": {"nodeName": "node1", "dnsPolicy": "Default", "terminationGracePeriodSeconds": 0,
		"containers": [{"name": "witness", "image": "localhost/busybox:lab"}]}}`)
	c.AwaitPod("nodewhy-witness-zzzzz")
	if snapshot, _ := c.Replay(); !strings.Contains(string(snapshot), "no witness pod of namespace kube-system") {
		t.Errorf("a tenant's pod was taken for the witness: %s", snapshot)
	}
	installWithWitness(c)
	t.Logf("the witness's memory: %s", c.Sh(lab.Node1, "grep -e VmRSS -e RssAnon /proc/$(pgrep -x nodewhy-witness)/status"))

	c.Sh(lab.Node2, "iptables -I FORWARD -i flannel.1 -j DROP")
	lab.TrafficFails.Broken(c)
	c.Eventually(lab.Patience, "check to name the peer", func() error {
		report := c.Check()
		f, _ := report.Find("PeersUnreachable")
		text := strings.Join(append(f.Evidence, f.Message), "\n")
		if f.Severity != "critical" || !strings.Contains(text, "node2 (192.168.77.12)") || !strings.Contains(text, "by flannel.1 is answered") {
			return fmt.Errorf("got %+v in %v", f, report)
		}
		return nil
	})
	c.Sh(lab.Node2, "iptables -D FORWARD -i flannel.1 -j DROP")
	c.AwaitHealthy()
}

func TestWitnessNamesFaultsBetweenNodes(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	installWithWitness(c)
	server := networkServer(c, lab.Node2)
	trafficFault{
		name: "ping-works-tcp-does-not", reason: "PeersUnreachable", says: `by TCP \(UDP passes\).*node2`,
		make: underlayDrops("udp dport 8472 @th,312,8 6"), cure: byHand(betweenNodes, underlayCured),
		works: func() error { return networkConnect(c, lab.Node1, server) },
	}.run(c)
	trafficFault{
		name: "a-third-of-packets-lost", reason: "PacketLoss", says: `^[2-4]\d% of round trips.*node2.*The underlay loses packets too`,
		make: underlayDrops("ip saddr { 192.168.77.11, 192.168.77.12 } numgen random mod 100 < 20"), cure: byHand(betweenNodes, underlayCured),
		works: func() error {
			return networkInResident(c, lab.Node1, "busybox ping -c50 -i0.02 -W1 "+server+" | grep ' 0% packet loss'")
		},
	}.run(c)
}

func TestWitnessNamesDNSFaults(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	c.AddDNS()
	c.Sh(lab.ControlPlane, `printf '.:53 {\nbind 192.168.77.1\nhosts {\n192.168.77.1 db.lab.test\n}\n}\n' >/root/Corefile
systemd-run -u upstream /usr/local/bin/coredns -conf /root/Corefile`)
	c.Apply(fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "kube-system", "name": "coredns"},
		"data": {"Corefile": %q}}`, ".:53 {\nerrors\nready\nkubernetes cluster.local\nforward . /etc/resolv.conf\n}\n"))
	c.Kubectl("-n", "kube-system", "delete", "pod", "-l", "k8s-app=kube-dns")
	installWithWitness(c)

	// The pod that fails is newer than the agent's list.
	c.Kubectl("-n", "kube-system", "scale", "deployment/coredns", "--replicas=2")
	c.Kubectl("-n", "kube-system", "rollout", "status", "deployment/coredns")
	newest := c.Kubectl("-n", "kube-system", "get", "pod", "-l", "k8s-app=kube-dns", "--sort-by=.metadata.creationTimestamp",
		"-o", "jsonpath={.items[-1].status.podIP}")
	trafficFault{
		name: "one-of-two-dns-pods-unreachable", reason: "ClusterDNSFailing", says: "at " + regexp.QuoteMeta(newest) + ", on node2",
		make:  onPeer("iptables -I FORWARD -d " + newest + " -j DROP"),
		cure:  byHand(onOtherHost, onPeer("iptables -D FORWARD -d "+newest+" -j DROP")),
		works: resolvesInPod(c, "kubernetes.default.svc.cluster.local", 12),
	}.run(c)

	c.AwaitSweeps(2) // two rounds in which the upstream has answered, with the one since the cure
	onRouter := func(script string) lab.Step { return func(c *lab.Cluster) { c.Sh(lab.ControlPlane, script) } }
	trafficFault{
		name: "dns-upstream-dead", reason: "UpstreamDNSFailing", says: `upstream resolver 192\.168\.77\.1,`,
		make: onRouter("iptables -A INPUT -p udp --dport 53 -j DROP"), cure: byHand(onOtherHost, onRouter("iptables -F INPUT")),
		works: resolvesInPod(c, "db.lab.test", 1),
	}.run(c)
}

func TestWitnessOnAnUnknownNetwork(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	c.UseCloudNetwork()
	installWithWitness(c)
	ping := func(flags ...string) func() error { return func() error { return c.Ping(flags...) } }
	onRouter := func(script string) lab.Step { return func(c *lab.Cluster) { c.Sh(lab.ControlPlane, script) } }
	for _, fault := range []trafficFault{{
		name: "a blocked path", reason: "PeersUnreachable", says: `each live peer.*node2 \(192.168.77.12\)`, works: ping(),
		make: onRouter("iptables -A FORWARD -d 10.244.0.0/16 -j DROP"),
		cure: byHand(betweenNodes, onRouter("iptables -F FORWARD")),
	}, {
		name: "a small MTU", reason: "PathMTUTooSmall", says: "passes is 1400 bytes", works: ping("-s", "1472"),
		make: onRouter("iptables -A FORWARD -d 10.244.0.0/16 -m length --length 1401: -j DROP"),
		cure: byHand(betweenNodes, onRouter("iptables -F FORWARD")),
	}, {
		name: "a lost route", reason: "PeersUnreachable", says: `each live peer.*node2`, works: ping(),
		make: onRouter("ip route del 10.244.1.0/24"),
		cure: byHand(betweenNodes, onRouter("ip route add 10.244.1.0/24 via 192.168.77.12")),
	}} {
		fault.run(c)
	}
}

func TestWitnessIgnoresLookAlikes(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	c.Discard()
	installWithWitness(c)
	// staysQuiet outlasts a round of probes and the hold.
	staysQuiet := func(what string) {
		t.Helper()
		c.Consistently(60*time.Second, "no finding while "+what, func() error {
			time.Sleep(3 * time.Second)
			if report := c.Report("status"); len(report.Findings) > 0 {
				return fmt.Errorf("the agent says: %v", report)
			}
			return c.NothingRaised(lab.Node1)
		})
	}

	// The lab's network enforces no policy, so the rules stand in for one that admits only what the witness's own allows.
	for _, node := range []string{lab.Node1, lab.Node2} {
		c.Sh(node, `nft 'add table inet kube-network-policies
add chain inet kube-network-policies postrouting { type filter hook postrouting priority 95; }
add rule inet kube-network-policies postrouting ct state established,related accept
add rule inet kube-network-policies postrouting tcp dport 20261 accept
add rule inet kube-network-policies postrouting udp dport { 20261, 20262 } accept
add rule inet kube-network-policies postrouting oifname cni0 ip saddr 10.244.0.0/16 drop'`)
	}
	lab.TrafficFails.Broken(c)
	c.Sh(lab.ControlPlane, `nft 'add table bridge lan; add chain bridge lan f { type filter hook forward priority 0; }'
nft 'add rule bridge lan f meta protocol ip numgen random mod 100 < 5 drop'`)
	staysQuiet("5% is lost, under a default-deny policy")
	c.Must(checkHas(c.Report("status"), "packet-loss", "pass"))
	underlayCured(c)
	for _, node := range []string{lab.Node1, lab.Node2} {
		c.Sh(node, "nft delete table inet kube-network-policies")
	}

	// The peer is drained, both witnesses are rolled, and then a pod takes the place of the peer's.
	stop := c.Watch("no condition", func() error { return c.NothingRaised(lab.Node1) })
	c.Kubectl("drain", lab.Node2, "--ignore-daemonsets", "--force", "--timeout=60s")
	c.Kubectl("uncordon", lab.Node2)
	c.Kubectl("-n", "kube-system", "rollout", "restart", "daemonset/nodewhy-witness")
	c.Kubectl("-n", "kube-system", "rollout", "status", "daemonset/nodewhy-witness", "--timeout="+lab.Patience.String())
	c.WitnessAddress(lab.Node2)
	var node struct {
		Status struct{ Allocatable struct{ CPU string } }
	}
	c.Must(c.Get("/api/v1/nodes/node2", &node))
	// It asks for all the CPU that the agent does not.
	c.Apply(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "large"}, "spec": {
		"nodeSelector": {"kubernetes.io/hostname": "node2"}, "dnsPolicy": "Default", "terminationGracePeriodSeconds": 0,
		"containers": [{"name": "c", "image": "localhost/busybox:lab", "resources": {"requests": {"cpu": "%dm"}}}]}}`, 1000*atoi(t, node.Status.Allocatable.CPU)-10))
	c.AwaitPod("large")
	staysQuiet("the peer's witness is preempted")
	c.Must(checkHas(c.Report("status"), "packet-loss", "skipped"))
	c.DeletePod("large")
	c.Eventually(lab.Patience, "the new witness to be probed", func() error { return checkHas(c.Report("status"), "packet-loss", "pass") })

	// A reboot: the peer goes silent, and comes back while the API still lists its old witness.
	c.Sh(lab.Node2, "systemctl stop kubelet; ip link set eth0 down")
	c.AwaitSweeps(3)
	c.Sh(lab.Node2, "crictl --timeout 1m stopp $(crictl pods -q --name nodewhy-witness); ip link set eth0 up; ip route add default via 192.168.77.1")
	staysQuiet("the peer is down, and then starts")
	stop()
	c.Must(errors.Join(c.NoWarningEvent(lab.Node1), c.Check().Healthy()))
}

// In another namespace than kube-system, which the agent has to learn by itself.
func TestWhatTheWitnessSends(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	c.Discard()
	c.ImportImage()
	// packets gives the IPv4 packets that a pod on each node has received and sent.
	packets := func(pod string) (counts []string) {
		const script = `pid=$(crictl inspectp $(crictl pods -q --state ready --name %s) | jq .info.pid)
awk '$1 == "Ip:" && $2 ~ /^[0-9]/ { print $4, $11 }' /proc/$pid/net/snmp`
		for _, node := range []string{lab.Node1, lab.Node2} {
			counts = append(counts, c.Sh(node, fmt.Sprintf(script, pod)))
		}
		return counts
	}
	helm := func(args ...string) {
		outputOf(t, 0, c.Command("helm", append(args, "nodewhy", lab.Path("deploy/helm/nodewhy"), "--namespace=ops", "--wait")...))
	}
	tenants := packets("resident")

	helm("install", "--create-namespace", "--set=config.probes.enabled=false")
	c.Kubectl("--namespace=ops", "rollout", "status", "daemonset/nodewhy-witness", "--timeout="+lab.Patience.String())
	c.AwaitSweeps(3)
	if got := packets("nodewhy-witness"); !slices.Equal(got, []string{"0 0", "0 0"}) {
		t.Errorf("with probes off, the witnesses received and sent %q", got)
	}

	helm("upgrade", "--set=config.probes.enabled=true")
	c.AwaitWitness()
	c.AwaitSweeps(2)
	if got := packets("nodewhy-witness"); slices.Contains(got, "0 0") {
		t.Errorf("with probes on, the witnesses received and sent %q", got)
	}
	if got := packets("resident"); !slices.Equal(got, tenants) {
		t.Errorf("tenants' pods had received and sent %q, and now %q", tenants, got)
	}
}

func atoi(t *testing.T, text string) int {
	t.Helper()
	number, err := strconv.Atoi(text)
	if err != nil {
		t.Fatal(err)
	}
	return number
}
