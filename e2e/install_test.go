package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// downNode is a Node with no kubelet, whose agent last said that it was healthy.
const downNode = "down"

func addDownNode(c *lab.Cluster) {
	const condition = `{"type": %q, "status": "False", "lastHeartbeatTime": "2020-01-01T00:00:00Z", "lastTransitionTime": "2020-01-01T00:00:00Z"}`
	conditions := []string{fmt.Sprintf(condition, "KernelDeadlock")}
	for _, conditionType := range lab.ConditionTypes {
		conditions = append(conditions, fmt.Sprintf(condition, conditionType))
	}
	c.Must(c.Create("/api/v1/nodes", fmt.Appendf(nil, `{"metadata": {"name": %q}, "status": {"conditions": [%s]}}`, downNode, strings.Join(conditions, ","))))
}

// outputOf runs a command that must end with the given exit status.
func outputOf(t testing.TB, wantExit int, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != wantExit {
		t.Fatalf("%s: %v, want exit status %d\n%s%s", cmd, err, wantExit, stdout, &stderr)
	}
	return string(stdout)
}

func mustMention(t testing.TB, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func noConditionsLeft(c *lab.Cluster) (err error) {
	for node, foreign := range map[string]string{lab.Node1: "Ready", lab.Node2: "Ready", downNode: "KernelDeadlock"} {
		conditions, getErr := c.Conditions(node)
		c.Must(getErr)
		if _, kept := conditions[foreign]; !kept {
			err = errors.Join(err, fmt.Errorf("%s lost %s, which is not ours", node, foreign))
		}
		for _, conditionType := range lab.ConditionTypes {
			if _, left := conditions[conditionType]; left {
				err = errors.Join(err, fmt.Errorf("%s still has %s", node, conditionType))
			}
		}
	}
	return err
}

func awaitAgentsGone(c *lab.Cluster) {
	c.Eventually(lab.Patience, "our pods to be gone", func() error {
		var list struct{ Items []struct{} }
		c.Must(c.Get("/api/v1/pods?labelSelector=app.kubernetes.io/name%3Dnodewhy", &list))
		if len(list.Items) > 0 {
			return fmt.Errorf("%d are left", len(list.Items))
		}
		return nil
	})
}

// TestHelmInstallToUninstall is an operator's whole path: install, page, diagnose, fix, uninstall.
func TestHelmInstallToUninstall(t *testing.T) {
	const reason = "FlannelSubnetEnvMissing"
	c := lab.Start(t)
	c.Discard()
	c.ImportImage()
	outputOf(t, 0, c.Command("helm", "install", "nodewhy", lab.Path("deploy/helm/nodewhy"), "--namespace=kube-system"))
	pod := strings.TrimPrefix(c.AgentPod(lab.Node1), "kube-system/")
	monitoring := startMonitoring(c)
	c.AwaitClear(lab.Node1)
	c.AwaitClear(lab.Node2)
	mustMention(t, outputOf(t, lab.ExitHealthy, c.Command(lab.Path("bin/nodewhy"), "fleet")), "2 nodes")

	c.Sh(lab.Node1, "keep /run/flannel/subnet.env; rm /run/flannel/subnet.env")
	c.AwaitCondition(lab.Node1, "CNIFault", "True", reason, lab.Patience)
	addDownNode(c)

	// These fill the minute for which the alert is pending.
	tokenIsConfined(c, pod)
	fleetShows(c, reason)
	status := c.TryKubectl("--namespace=kube-system", "exec", pod, "--", "nodewhy", "status")
	if status.Code != lab.ExitCritical {
		t.Errorf("nodewhy status: %v, want exit status 1", status.Err())
	}
	mustMention(t, status.Stdout, reason, "/run/flannel/subnet.env")
	if _, err := lab.Fetch(c.Client(lab.Node2), "GET", "http://"+lab.Address(lab.Node1)+":20260/report", nil); err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("the report, from another node: %v, want it refused", err)
	}
	monitoring.checkMetrics()
	monitoring.checkDashboard(choice{node: ".*", reason: ".*"}, "Stuck pods by stage", "Stuck pods by node")

	alert := monitoring.awaitOnlyAlert("firing")
	if alert.Labels["alertname"] != "NodewhyNodeFault" || alert.Labels["node"] != lab.Node1 || alert.Labels["reason"] != reason {
		t.Errorf("the alert's labels are %v", alert.Labels)
	}
	mustMention(t, alert.Annotations["summary"], lab.Node1, reason)
	mustMention(t, alert.Annotations["description"], "subnet.env", "kubectl nodewhy node "+lab.Node1)
	_, runbook, _ := strings.Cut(alert.Annotations["runbook_url"], "/blob/main/")
	if _, err := os.ReadFile(lab.Path(runbook)); err != nil {
		t.Errorf("the alert's runbook: %v", err)
	}
	c.Sh(lab.Node1, "restore /run/flannel/subnet.env")
	monitoring.awaitOnlyAlert("resolved")

	// The hook must run where no node has a pod network.
	c.Sh(lab.Node1, "rm /etc/cni/net.d/*")
	c.Sh(lab.Node2, "rm /etc/cni/net.d/*")
	c.AwaitCondition(lab.Node1, "Ready", "False", "", lab.Patience)
	c.AwaitCondition(lab.Node2, "Ready", "False", "", lab.Patience)
	outputOf(t, 0, c.Command("helm", "uninstall", "nodewhy", "--namespace=kube-system"))
	c.Must(noConditionsLeft(c))
	awaitAgentsGone(c)
	c.Must(noConditionsLeft(c))
	if left := c.Kubectl("get", "--all-namespaces", "--output=name", "--selector=app.kubernetes.io/name in (nodewhy,nodewhy-witness)",
		"services,networkpolicies,priorityclasses,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings,jobs,validatingadmissionpolicies"); left != "" {
		t.Errorf("uninstalling left:\n%s", left)
	}
}

// tokenIsConfined uses the very token that is mounted in Node1's agent.
func tokenIsConfined(c *lab.Cluster, pod string) {
	uid := c.Kubectl("--namespace=kube-system", "get", "pod", pod, "--output=jsonpath={.metadata.uid}")
	token := c.Sh(lab.Node1, "cat /var/lib/kubelet/pods/"+uid+"/volumes/kubernetes.io~projected/*/token")
	const ownCondition = `{"status": {"conditions": [{"type": "RuntimeFault", "message": "changed"}]}}`
	for _, attempt := range []struct{ path, patch, want string }{
		{"node1/status", ownCondition, `"message":"changed"`},
		{"node1/status", `{"status": {"conditions": [{"type": "PodsFailing", "message": "changed"}]}}`, `"message":"changed"`},
		{"node2/status", ownCondition, "may only update the Node that it runs on"},
		{"node1/status", `{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`, "may only change its own conditions"},
		{"node1/status", `{"status": {"conditions": [{"type": "Other", "status": "True"}]}}`, "may only change its own conditions"},
		{"node1/status", `{"metadata": {"labels": {"a": "b"}}}`, "may not change a Node's labels"},
		{"node1/status", `{"status": {"allocatable": {"pods": "1"}}}`, "may not change the rest of a Node's status"},
		{"node1", `{"spec": {"unschedulable": true}}`, "cannot patch resource"},
	} {
		mustMention(c.T, tryPatch(c, token, attempt.path, attempt.patch), attempt.want)
	}
	tokenHasNoRightToPods(c, token)
}

// tryPatch returns the API server's answer to a dry run of a Node's patch.
func tryPatch(c *lab.Cluster, token, path, patch string) string {
	answer := c.Exec(lab.Node1, "curl", "-sS", "--cacert", "/etc/kubernetes/pki/ca.crt", "-X", "PATCH", "-d", patch,
		"-H", "Authorization: Bearer "+token, "-H", "Content-Type: application/strategic-merge-patch+json",
		lab.APIServer+"/api/v1/nodes/"+path+"?dryRun=All&pretty=false")
	return answer.Stdout + answer.Stderr
}

// fleetShows runs nodewhy as a kubectl plugin.
func fleetShows(c *lab.Cluster, reason string) {
	plugins := c.T.TempDir()
	c.Must(os.Symlink(lab.Path("bin/nodewhy"), filepath.Join(plugins, "kubectl-nodewhy")))
	kubectl := func(args ...string) string {
		cmd := c.Command("/proc/"+c.PID(lab.ControlPlane)+"/root/usr/local/bin/kubectl", args...)
		cmd.Env = append(cmd.Env, "PATH="+plugins+":"+os.Getenv("PATH"))
		return outputOf(c.T, lab.ExitCritical, cmd)
	}
	text := kubectl("nodewhy")
	c.T.Log("kubectl nodewhy\n" + text)
	mustMention(c.T, text, reason, lab.Node1, downNode)

	type node struct{ Name string }
	var fleet struct {
		Healthy int
		Stale   []node
		Faults  []struct {
			Reason string
			Nodes  []node
		}
	}
	c.Must(json.Unmarshal([]byte(kubectl("nodewhy", "fleet", "--output=json", "--chunk-size=1")), &fleet))
	if got, want := fmt.Sprint(fleet), fmt.Sprintf("{1 [{%s}] [{%s [{%s}]}]}", downNode, reason, lab.Node1); got != want {
		c.T.Errorf("the fleet is %s, want %s", got, want)
	}
}

func TestCleanupStopsTheAgentsFirst(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	c.Discard()
	c.InstallAgent()
	c.AwaitClear(lab.Node1)
	c.AwaitClear(lab.Node2)
	addDownNode(c)

	mustMention(t, outputOf(t, 0, c.Command(lab.Path("bin/nodewhy"), "cleanup", "--dry-run")), "kube-system/nodewhy", "3 nodes")
	outputOf(t, 2, c.Command(lab.Path("bin/nodewhy"), "cleanup")) // nobody answers its question
	c.Must(c.HasCondition(downNode, "CNIFault", "False", ""))
	c.AgentPod(lab.Node1)

	t.Log(outputOf(t, 0, c.Command(lab.Path("bin/nodewhy"), "cleanup", "--yes")))
	awaitAgentsGone(c)
	c.Must(lab.Not(c.Get("/apis/apps/v1/namespaces/kube-system/daemonsets/nodewhy-witness", &struct{}{}), "the witness is still there"))
	c.Must(noConditionsLeft(c))
}

func TestHelmOptions(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	c.Discard()
	c.ImportImage()
	addDownNode(c)
	c.Kubectl("create", "namespace", "ops")
	c.Kubectl("--namespace=ops", "create", "secret", "generic", "web",
		"--from-file=tls.crt="+c.StatePath("pki/apiserver.crt"), "--from-file=tls.key="+c.StatePath("pki/apiserver.key"),
		"--from-literal=web-config.yml=tls_server_config: {cert_file: tls.crt, key_file: tls.key}")
	outputOf(t, 0, c.Command("helm", "install", "watch", lab.Path("deploy/helm/nodewhy"), "--namespace=ops",
		"--set=conditions=false,web.port=9999,web.configSecret=web,dashboard.enabled=true,apiServer="+lab.APIServer,
		"--set=config.reasons.FlannelSubnetEnvMissing.severity=warning"))
	c.Kubectl("--namespace=ops", "rollout", "status", "daemonset/watch-nodewhy", "--timeout="+lab.Patience.String())
	c.Eventually(lab.Patience, "a healthy report", func() error {
		return c.TryKubectl("--namespace=ops", "exec", "daemonset/watch-nodewhy", "--", "nodewhy", "status").Err()
	})

	c.Sh(lab.Node1, "rm /run/flannel/subnet.env")
	c.Eventually(lab.Patience, "the configured severity, over TLS", func() error {
		// The borrowed certificate is for the API server's name.
		return c.Exec(lab.Node1, "sh", "-c", `curl -sS --cacert /etc/kubernetes/pki/ca.crt --resolve kubernetes.default.svc:9999:127.0.0.1 \
			https://kubernetes.default.svc:9999/metrics | grep 'reason="FlannelSubnetEnvMissing",severity="warning"'`).Err()
	})
	if _, err := c.Scrape(lab.Node1, "http://127.0.0.1:9999/metrics"); err == nil {
		t.Error("the metrics are served without TLS")
	}
	c.Must(c.HasCondition(lab.Node1, "CNIFault", "", ""))

	outputOf(t, 0, c.Command("helm", "uninstall", "watch", "--namespace=ops"))
	c.Must(noConditionsLeft(c))
}
