package bench

import (
	"math/rand/v2"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// until polls closely, for timing.
func until(c *lab.Cluster, what string, done func() bool) {
	for deadline := time.Now().Add(lab.Patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.T.Fatalf("waited %v for %s", lab.Patience, what)
		}
	}
}

// measureLatency times from before the command that makes a fault, so the command's own time counts.
func (n *node) measureLatency() {
	const samples = 20
	for _, change := range []struct{ what, reason, prepare, make, cure string }{
		{"file", "FlannelSubnetEnvMissing", "keep /run/flannel/subnet.env", "rm /run/flannel/subnet.env", "restore /run/flannel/subnet.env"},
		{"link", "OverlayLinkDown", "ip route save dev flannel.1 >/root/routes", "ip link set flannel.1 down", `ip link set flannel.1 up
ip neigh replace 10.244.1.0 lladdr 02:77:00:00:00:02 dev flannel.1; ip route restore </root/routes`},
		{"unit", "KubeletDown", "true", "systemctl stop kubelet", "systemctl start kubelet"},
	} {
		n.Sh(lab.Node1, change.prepare)
		var took []time.Duration
		for range samples {
			// Out of step with any timer, and long enough after the last change not to be paced as churn.
			time.Sleep(2500*time.Millisecond + rand.N(time.Second))
			start := time.Unix(0, int64(number(n.Cluster, n.Sh(lab.Node1, "date +%s%N; "+change.make))))
			until(n.Cluster, "the agent to see the "+change.what, func() bool { return n.Sees(change.reason) })
			took = append(took, time.Since(start))
			n.Sh(lab.Node1, change.cure)
			until(n.Cluster, "the agent to see the cure", func() bool { return !n.Sees(change.reason) })
		}
		n.addOwn("A changed "+change.what+" to a pending finding, p95 (median)",
			milliseconds(lab.Percentile(took, 95))+" ("+milliseconds(lab.Percentile(took, 50))+")", "250 ms")
	}
}
