package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

const (
	canarySelector   = "app.kubernetes.io/name=nodewhy-canary"
	canaryKubeconfig = "/root/admin.conf"
)

type canaryStage struct{ Name, Status, Detail string }

type canaryReport struct {
	OK, Cordoned bool
	Stages       []canaryStage
	Causes       []struct {
		Reason string
		Before bool
	}
}

func (r canaryReport) stages(status string) (names []string) {
	for _, stage := range r.Stages {
		if stage.Status == status {
			names = append(names, stage.Name)
		}
	}
	return names
}

// canaryCommand has the cluster administrator's credentials.
func canaryCommand(flags ...string) []string {
	return append([]string{lab.Binary, "canary", lab.Node1, "--kubeconfig=" + canaryKubeconfig}, flags...)
}

func noCanaryIsLeft(c *lab.Cluster) {
	c.T.Helper()
	if left := c.Kubectl("get", "pods", "--all-namespaces", "--selector", canarySelector, "--output", "name"); left != "" {
		c.T.Errorf("left behind: %s", left)
	}
}

// runCanary requires that exactly the given stages fail, and exit status 0 if none does.
func runCanary(c *lab.Cluster, failing ...string) canaryReport {
	c.T.Helper()
	return runCanaryFor(c, min(len(failing), 1), failing...)
}

func runCanaryFor(c *lab.Cluster, exit int, failing ...string) (report canaryReport) {
	c.T.Helper()
	result := c.Exec(lab.Node1, canaryCommand("--namespace=restricted", "--output=json")...)
	c.T.Log(result.Stderr)
	c.Must(json.Unmarshal([]byte(result.Stdout), &report))
	if got := report.stages("fail"); !slices.Equal(got, failing) || result.Code != exit || report.OK != (exit == 0) {
		c.T.Errorf("failed at %v with exit status %d, want %v and %d", got, result.Code, failing, exit)
	}
	noCanaryIsLeft(c)
	return report
}

func startForCanary(t *testing.T) *lab.Cluster {
	c := lab.Start(t)
	c.InstallAgent()
	c.AwaitCondition(lab.Node1, "CNIFault", "False", "", lab.Patience)
	c.Discard()
	c.WriteFile(lab.Node1, canaryKubeconfig, []byte(c.Kubectl("config", "view", "--raw", "--flatten")), 0o600)
	c.Apply(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "restricted", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`)
	c.Eventually(lab.Patience, "the namespace's account", func() error {
		return c.Get("/api/v1/namespaces/restricted/serviceaccounts/default", &struct{}{})
	})
	return c
}

func TestCanaryOnAWorkingNode(t *testing.T) {
	c := startForCanary(t)
	c.Kubectl("cordon", lab.Node1)
	c.Apply(`{"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "tight", "namespace": "restricted"}, "spec": {"limits": [
		{"type": "Container", "min": {"cpu": "20m"}, "max": {"cpu": "500m"}, "maxLimitRequestRatio": {"cpu": "2.5", "memory": "1.1"}},
		{"type": "Pod", "max": {"ephemeral-storage": "1Gi"}}]}}`)
	report := runCanary(c)
	for _, stage := range []string{"create", "admit", "sandbox", "image", "container", "gateway", "peers", "full-size", "service", "delete"} {
		if !slices.Contains(report.stages("pass"), stage) {
			t.Errorf("%s did not pass: %+v", stage, report)
		}
	}
	if !report.OK || !report.Cordoned || len(report.Causes) > 0 {
		t.Errorf("got %+v", report)
	}

	// Hosts that drop all input but the tunnel still carry pods' traffic.
	const harden = `iptables -A INPUT -i cni0 -j DROP; iptables -A INPUT -i flannel.1 -j DROP`
	c.Sh(lab.Node1, harden)
	c.Sh(lab.Node2, harden)
	text := c.Exec(lab.Node1, canaryCommand()...)
	t.Log(text.Stdout)
	if text.Code != 0 || !strings.Contains(text.Stdout, "Starting kube-system/nodewhy-canary-") || !strings.Contains(text.Stdout, "answered by node2") {
		t.Errorf("got %+v", text)
	}

	c.Sh(lab.Node1, "iptables -F INPUT")
	c.Sh(lab.Node2, "iptables -F INPUT")
	c.AddDNS()
	if report := runCanary(c); !slices.Contains(report.stages("pass"), "dns") {
		t.Errorf("with cluster DNS: %+v", report)
	}
	c.Sh(lab.Node1, "iptables -I FORWARD -p udp --dport 53 -j DROP")
	runCanary(c, "dns")

	c.Kubectl("create", "clusterrole", "no-delete", "--verb=get,list,create", "--resource=pods,nodes")
	c.Kubectl("create", "clusterrolebinding", "no-delete", "--clusterrole=no-delete", "--user=visitor")
	c.Eventually(lab.Patience, "a refusal that names the permission", func() error {
		refused := c.Exec(lab.Node1, canaryCommand("--as=visitor")...)
		if refused.Code != 2 || !strings.Contains(refused.Stderr, "permission to delete pods in the namespace kube-system") {
			return fmt.Errorf("got %+v", refused)
		}
		return nil
	})
	noCanaryIsLeft(c)
}

func TestCanaryOnABrokenNode(t *testing.T) {
	lab.Long(t)
	c := startForCanary(t)
	namedBefore := func(report canaryReport, reason string) {
		t.Helper()
		if len(report.Causes) == 0 || report.Causes[0].Reason != reason || !report.Causes[0].Before {
			t.Errorf("the causes are %+v, want %s from before the pod", report.Causes, reason)
		}
	}

	// The canary's own start cures this one, so no stage fails. The raised fault alone fails the canary.
	c.Sh(lab.Node1, "sysctl -qw net.ipv4.ip_forward=0")
	c.AwaitCondition(lab.Node1, "PodNetworkFault", "True", "IPForwardingDisabled", lab.Patience)
	namedBefore(runCanaryFor(c, lab.ExitCritical), "IPForwardingDisabled")

	for _, fault := range []struct{ machine, rule, fails string }{
		{lab.Node2, "INPUT -p udp --dport 8472 -j DROP", "peers"},
		{lab.Node2, "INPUT -p udp --dport 8472 -m length --length 1401: -j DROP", "full-size"},
		{lab.Node1, "FORWARD -p tcp --dport 6443 -j DROP", "service"},
	} {
		c.Sh(fault.machine, "iptables -I "+fault.rule)
		runCanary(c, fault.fails)
		c.Sh(fault.machine, "iptables -D "+fault.rule)
	}

	c.Sh(lab.Node1, removeSubnetEnv)
	c.AwaitCondition(lab.Node1, "CNIFault", "True", subnetEnvMissing, lab.Patience)
	namedBefore(runCanary(c, "sandbox"), subnetEnvMissing)

	// signalled sends a signal once the pod is stuck.
	signalled := func(signal string) string {
		return c.Sh(lab.Node1, ": >/root/canary.log; "+strings.Join(canaryCommand("--timeout=20s"), " ")+` >/root/canary.log 2>&1 &
until grep -q -e waiting -e delete -e ^nodewhy: /root/canary.log; do sleep 0.2; done
kill -`+signal+` $!; wait $! || true; cat /root/canary.log`)
	}
	if said := signalled("INT"); !strings.Contains(said, "interrupted") {
		t.Errorf("after Ctrl-C: %s", said)
	}
	noCanaryIsLeft(c)

	signalled("KILL")
	c.Eventually(2*lab.Patience, "the pod's deadline", func() error {
		if got := c.Kubectl("get", "pods", "--all-namespaces", "--selector", canarySelector, "--output", "jsonpath={.items[*].status.reason}"); got != "DeadlineExceeded" {
			return fmt.Errorf("its reason is %q", got)
		}
		return nil
	})
}
