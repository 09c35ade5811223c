package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// Each outage here must reach the Node at the manifest's defaults, and stay there through a step that cures nothing.

const (
	outageWithin = 2 * time.Minute
	// curedWithin covers kubelet's next retry, a sweep and the time to clear.
	curedWithin = time.Minute

	flushServiceRules = "iptables -t nat -F KUBE-SERVICES"
	// isCreate is true in a wrapper of runc when it is asked to create a sandbox or a container.
	isCreate = `case " $* " in *" create "*) true;; *) false;; esac`
)

// staysTrue waits for a condition, and requires it to stay True during a step and for a while after it.
func staysTrue(c *lab.Cluster, conditionType string, period time.Duration, step func()) {
	c.T.Helper()
	isTrue := func() error { return c.HasCondition(lab.Node1, conditionType, "True", "") }
	c.T.Log(conditionType, "is True after", c.Eventually(outageWithin, conditionType+" to become True", isTrue))
	stop := c.Watch(conditionType+" to stay True", isTrue)
	step()
	c.Consistently(period, conditionType+" to stay True", isTrue)
	stop()
}

func awaitCured(c *lab.Cluster, conditionType string) {
	c.T.Helper()
	c.T.Log(conditionType, "is False after", c.AwaitCondition(lab.Node1, conditionType, "False", "", curedWithin))
}

// breakService also ends the agent's connection through the Service, which conntrack would keep alive while it is in use.
func breakService(c *lab.Cluster, script string) {
	c.T.Helper()
	c.Sh(lab.Node1, script+"; conntrack -D -d 10.96.0.1 || true")
	c.Must(lab.Not(c.Exec(lab.Node1, "curl", "-ksm3", "https://10.96.0.1/version").Err(), "the fault is not real: the Service answers"))
}

func awaitEvent(c *lab.Cluster, reason string) {
	c.T.Helper()
	c.Eventually(lab.Patience, "the Event "+reason, func() error {
		for _, event := range c.Events(lab.Node1) {
			if event.Reason == reason {
				return nil
			}
		}
		return errors.New("there is none")
	})
}

func failTwoTenants(c *lab.Cluster) {
	for _, namespace := range tenants {
		tenantPod(c, namespace, "app", tenantImage, "", "")
	}
}

func deleteTwoTenants(c *lab.Cluster) {
	for _, namespace := range tenants {
		c.DeletePod(namespace + "/app")
	}
}

func replaceAgent(c *lab.Cluster) {
	c.DeletePod(c.AgentPod(lab.Node1))
	c.AgentPod(lab.Node1)
}

func awaitLogsReadable(c *lab.Cluster, want float64) {
	c.T.Helper()
	c.Eventually(outageWithin, fmt.Sprint("nodewhy_logs_readable to be ", want), func() error {
		metrics, err := c.Metrics(lab.Node1)
		if got := metrics.Sum("nodewhy_logs_readable"); err == nil && got != want {
			return fmt.Errorf("it is %v", got)
		}
		return err
	})
}

func TestOutageOfServiceRulesReachesTheNode(t *testing.T) {
	c := startWithDaemonSet(t)
	breakService(c, flushServiceRules)
	staysTrue(c, "PodNetworkFault", 0, func() { awaitEvent(c, "ServiceRulesMissing") })
	runFix(c, rootOf(c.Report("status"), "ServiceRulesMissing"))
	c.Eventually(lab.Patience, "the Service", func() error { return networkAPIService(c) })
}

func TestOutageWithKubeProxyStopped(t *testing.T) {
	lab.Long(t)
	c := startWithDaemonSet(t)
	breakService(c, "systemctl stop kube-proxy; "+flushServiceRules)
	// The new agent has never reached the Service.
	staysTrue(c, "PodNetworkFault", 0, func() {
		staysTrue(c, "PodsFailing", 30*time.Second, func() { replaceAgent(c) })
	})
	runFix(c, rootOf(c.Report("status"), "ServiceRulesMissing"))
	c.Eventually(lab.Patience, "the Service", func() error { return networkAPIService(c) })
	awaitCured(c, "PodNetworkFault")
}

func TestOutageOutlastsRestartsDuringBackOff(t *testing.T) {
	lab.Long(t)
	c := startWithDaemonSet(t)
	// The agent's own container still starts, and the witness's does not.
	const isAgent = "grep -qs bin/nodewhy-agent /run/containerd/io.containerd.runtime.v2.task/k8s.io/$last/config.json"
	breakIt, cure := refusing("runc", isCreate+" && is_app && ! "+isAgent)
	breakIt(c)
	failTwoTenants(c)
	// After its fourth failure, a pod waits for over a minute.
	logsAwaitJournal(c, "back-off 20s", 2)
	logsAwaitJournal(c, "back-off 40s", 2)
	logsAwaitJournal(c, "back-off 1m20s", 2)

	staysTrue(c, "PodsFailing", 35*time.Second, func() { c.Sh(lab.Node1, "systemctl restart containerd") })
	killed := c.AgentPID()
	staysTrue(c, "PodsFailing", 45*time.Second, func() { c.Sh(lab.Node1, "kill -9 "+killed) })
	if c.AgentPID() == killed {
		t.Error("the agent was not restarted")
	}
	staysTrue(c, "PodsFailing", 35*time.Second, func() { c.Sh(lab.Node1, "systemctl restart kubelet") })

	cure(c)
	c.RunPod(lab.Pod{})
	awaitCured(c, "PodsFailing")
}

func TestOutageOutlastsJournaldsRateLimit(t *testing.T) {
	lab.Long(t)
	c := startWithDaemonSet(t)
	breakIt, cure := refusing("runc", isCreate+" && ! is_app")
	breakIt(c)
	failTwoTenants(c)
	staysTrue(c, "PodsFailing", 30*time.Second, func() {
		c.Sh(lab.Node1, `printf '[Journal]\nRateLimitIntervalSec=4min\nRateLimitBurst=2\n' >>/etc/systemd/journald.conf
			systemctl restart systemd-journald`)
		awaitLogsReadable(c, 0)
	})
	cure(c)
	awaitCured(c, "PodsFailing")
}

func TestOutageOfDNSOutlastsTheAgent(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	c.AddDNS()
	c.InstallAgent()
	c.AwaitClear(lab.Node1)
	awaitDNSAnswer := func() {
		c.Eventually(lab.Patience, "the agent to see DNS work", func() error { return checkHas(c.Report("status"), "cluster-dns", "pass") })
	}
	scale := func(replicas string) {
		c.Kubectl("-n", "kube-system", "scale", "deployment/coredns", "--replicas="+replicas)
	}

	awaitDNSAnswer()
	scale("0")
	staysTrue(c, "PodsFailing", 30*time.Second, func() { replaceAgent(c) })
	scale("1")
	awaitDNSAnswer()
	awaitCured(c, "PodsFailing")

	// Silence is critical only after an answer, which the new agent has never had.
	const dropQueries = "FORWARD -p udp --dport 53 -j DROP"
	c.Sh(lab.Node2, "iptables -I "+dropQueries)
	staysTrue(c, "PodsFailing", 30*time.Second, func() { replaceAgent(c) })
	c.Sh(lab.Node2, "iptables -D "+dropQueries)
	awaitCured(c, "PodsFailing")
}

func TestOutageOfTheAPIServerLeavesTheConditionsAlone(t *testing.T) {
	lab.Long(t)
	c := startWithDaemonSet(t)
	c.Discard()
	before, err := c.Conditions(lab.Node1)
	c.Must(err)
	const server = "$(systemctl show -P MainPID kube-apiserver)"
	c.Sh(lab.ControlPlane, "kill -STOP "+server)
	c.Eventually(2*outageWithin, "the agent to be unable to check kubelet", func() error {
		if status := c.Exec(lab.Node1, "curl", "-s", lab.AgentURL+"/report").Stdout; !strings.Contains(status, "CouldNotCheck") {
			return errors.New("it still can")
		}
		return nil
	})
	c.Sh(lab.ControlPlane, "kill -CONT "+server)
	c.Consistently(restartHold, "KubeletFault to stay as it was", func() error {
		now, err := c.Conditions(lab.Node1)
		if got := now["KubeletFault"]; err == nil && !got.LastTransitionTime.Equal(before["KubeletFault"].LastTransitionTime) {
			return fmt.Errorf("it is %+v", got)
		}
		return nil // the server may need a moment to answer
	})
	c.Must(c.HasCondition(lab.Node1, "KubeletFault", "False", ""))
}
