package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

func startWithAgent(t *testing.T) *lab.Cluster {
	t.Helper()
	c := lab.Start(t)
	c.StartAgent()
	c.AwaitClear(lab.Node1)
	return c
}

func TestKillDuringAFault(t *testing.T) {
	c := startWithAgent(t)
	c.Sh(lab.Node1, removeSubnetEnv)
	awaitReported(c, "CNIFault", subnetEnvMissing, true, lab.Patience)

	stop := watchUnmoved(c)
	killed := c.AgentPID()
	c.Sh(lab.Node1, "kill -KILL "+killed)
	c.AwaitSweeps(2)
	c.AwaitFinding(subnetEnvMissing, true, lab.Patience)
	stop()
	if c.AgentPID() == killed {
		t.Fatal("the agent was not restarted")
	}

	// A cure while no agent runs is noticed by the next one.
	c.Sh(lab.Node1, "systemctl stop nodewhy; "+restoreSubnetEnv)
	c.StartAgent()
	c.AwaitClear(lab.Node1)
}

// The new directory is another inode, which a watch on the old one never hears of.
func TestConfigDirectoryRecreated(t *testing.T) {
	lab.Long(t)
	c := startWithAgent(t)
	c.Sh(lab.Node1, "keep "+labConflist+"; rm -r /etc/cni")
	awaitReported(c, "CNIFault", "CNIConfigMissing", true, lab.Patience)

	// containerd loses its own watch, so it needs a restart.
	c.Sh(lab.Node1, "mkdir -p /etc/cni/net.d; restore "+labConflist+"; systemctl restart containerd")
	awaitReported(c, "CNIFault", "CNIConfigMissing", false, lab.Patience)
	c.Sh(lab.Node1, "truncate -s 90 "+labConflist)
	awaitReported(c, "CNIFault", "CNIConfigInvalid", true, lab.Patience)
}

func TestAPIServerOutage(t *testing.T) {
	lab.Long(t)
	c := startWithDaemonSet(t)
	agent := c.AgentPID()
	c.Sh(lab.ControlPlane, "systemctl kill --signal=KILL kube-apiserver; systemctl stop kube-apiserver")
	c.Sh(lab.Node1, removeSubnetEnv)
	c.AwaitFinding(subnetEnvMissing, true, lab.Patience)
	c.AwaitFinding("APIServerUnreachable", true, lab.Patience)

	c.Sh(lab.ControlPlane, "systemctl start kube-apiserver")
	c.AwaitCondition(lab.Node1, "CNIFault", "True", subnetEnvMissing, lab.Patience)
	c.AwaitFinding("APIServerUnreachable", false, lab.Patience)
	c.AwaitCondition(lab.Node1, "KubeletFault", "False", "", lab.Patience)
	c.Sh(lab.Node1, restoreSubnetEnv)
	c.AwaitClear(lab.Node1)
	if c.AgentPID() != agent {
		t.Error("the agent restarted")
	}
}

// A new Node has none of our conditions, though nothing changed on the machine.
func TestNodeRecreated(t *testing.T) {
	lab.Long(t)
	c := startWithAgent(t)
	c.Sh(lab.Node1, removeSubnetEnv)
	awaitReported(c, "CNIFault", subnetEnvMissing, true, lab.Patience)

	c.Delete("/api/v1/nodes/" + lab.Node1)
	c.AwaitSweeps(1)
	c.Must(c.Create("/api/v1/nodes", []byte(`{"metadata": {"name": "node1"}, "spec": {"podCIDR": "10.244.0.0/24"}}`)))
	const heartbeat = 6 * time.Minute
	took := c.AwaitCondition(lab.Node1, "CNIFault", "True", subnetEnvMissing, heartbeat+lab.Patience)
	t.Logf("the condition was back after %v", took)
	c.AwaitCondition(lab.Node1, "RuntimeFault", "False", "", lab.Patience)
}

func TestAgentWithNoCluster(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	c.Sh(lab.Node1, "systemd-run --collect --unit=nodewhy "+lab.AgentBinary+" run")
	c.AwaitSweeps(1)
	c.Sh(lab.Node1, removeSubnetEnv)
	c.AwaitFinding(subnetEnvMissing, true, lab.Patience)
	conditions, err := c.Conditions(lab.Node1)
	c.Must(err)
	if written, found := conditions["CNIFault"]; found {
		t.Errorf("with no credentials of its own, the agent wrote %+v", written)
	}
}

// hostState lists what the agent must leave alone, one item a line. It leaves
// out what systemd, journald, D-Bus and the harness write when any unit runs, and the agent's history.
const hostState = `
find / /run /var /dev -xdev \( -path /var/log/journal -o -path /run/log -o -path /run/systemd -o -path /opt/lab \
  -o -path '/var/log/pods' -o -path /run/xtables.lock -o -path /var/lib/nodewhy \) -prune -o -printf '%p %y %m %U %s %T@\n' |
  grep -v -e '^/opt ' -e '^/var/lib '
sysctl -a --pattern '^net\.' 2>/dev/null | grep -v '_count ='
ip -d link | sed 's/[a-z_]*_timer *[0-9.]*//g'
ip -o addr
ip route show table all
ip rule
ip neigh show nud permanent
nft --stateless list ruleset
cat /proc/net/ip_tables_names /proc/net/ip6_tables_names /proc/mounts 2>/dev/null || true`

func TestAgentLeavesTheHostUnchanged(t *testing.T) {
	c := lab.Start(t)
	// A CNI ADD would turn forwarding back on, and so hide the fault.
	c.Sh(lab.Node1, "sysctl -qw net.ipv4.ip_forward=0; systemctl stop kube-proxy")
	// Once kubelet is frozen, nothing else on the node writes.
	kubelet := frozenProcess("kubelet")
	kubelet.start(c)
	var before []string
	c.Eventually(lab.Patience, "the node to be still", func() error {
		earlier := before
		time.Sleep(2 * time.Second)
		before = strings.Split(c.Sh(lab.Node1, hostState), "\n")
		return difference(earlier, before)
	})

	c.StartAgent()
	c.AwaitFinding("IPForwardingDisabled", true, lab.Patience)
	c.Replay()
	c.Sh(lab.Node1, "systemctl stop nodewhy")
	c.Must(difference(before, strings.Split(c.Sh(lab.Node1, hostState), "\n")))
	c.Sh(lab.Node1, "test -s "+historyDir+"/history")
}

func difference(before, after []string) error {
	count := map[string]int{}
	for _, line := range before {
		count[line]--
	}
	for _, line := range after {
		count[line]++
	}
	var changed []string
	for line, n := range count {
		if n != 0 {
			changed = append(changed, fmt.Sprintf("%s (%+d)", line, n))
		}
	}
	if len(changed) == 0 {
		return nil
	}
	slices.Sort(changed)
	return fmt.Errorf("%d lines changed:\n%s", len(changed), strings.Join(changed[:min(40, len(changed))], "\n"))
}
