package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

func TestIncidentsThatOnlyTheLedgerSees(t *testing.T) {
	tenantsRun := func(c *lab.Cluster) { c.AwaitPod("team-a/app"); c.AwaitPod("team-b/app") }
	tenantsWait := func(c *lab.Cluster) { c.Must(lab.Not(c.PodRuns("team-a/app"), "the fault is not real: the pod runs")) }
	// A wrapper of runc has the program of every new container killed a moment after its start.
	killNewContainers, spareThem := refusing("runc", `case " $* " in *" start "*) is_app;; *) false;; esac &&
  { (sleep 2; /root/real/runc --root /run/containerd/runc/k8s.io kill $last KILL) >/dev/null 2>&1 & false; }`)
	runPodIncidents(t,
		podIncident{
			name: "one-pull-blocks-the-queue", setup: localRegistry,
			make: func(c *lab.Cluster) {
				tenantPod(c, "team-c", "first", "localhost:5000/slow:1", "", "")
				c.Eventually(lab.Patience, "the first pull to begin", func() error {
					return c.Exec(lab.Node1, "sh", "-c", "journalctl -u containerd | grep -q 'PullImage.*slow'").Err()
				})
				for _, namespace := range tenants {
					tenantPod(c, namespace, "app", "localhost:5000/fine:1", "", "")
				}
			},
			reason: "ImagePullFailing", names: []string{"localhost:5000/slow:1", "team-a/app"}, hurt: "team-a/app",
			proof: lab.Proof{Broken: tenantsWait, Cured: tenantsRun},
		},
		podIncident{
			name: "sandboxes-hang-in-silence",
			make: func(c *lab.Cluster) {
				hang, _ := refusing("runc", isCreate+" && { until [ -e /root/go-on ]; do sleep 1; done; false; }")
				hang(c)
				failTwoTenants(c)
			},
			reason: "PodStartFailing", names: []string{"no error is logged"}, hurt: "team-a/app",
			cure: byHand(inAProgram, lab.Script("touch /root/go-on")),
			proof: lab.Proof{Cured: tenantsRun, Broken: func(c *lab.Cluster) {
				tenantsWait(c)
				c.AwaitCondition(lab.Node1, "PodsFailing", "True", "", lab.Patience)
			}},
		},
		podIncident{
			name:   "every-new-container-is-killed",
			make:   func(c *lab.Cluster) { killNewContainers(c); failTwoTenants(c) },
			reason: "PodsCrashing", severity: "critical", names: []string{"team-a/app", "the witness"}, hurt: "team-a/app",
			proof: lab.Proof{Broken: func(c *lab.Cluster) { logsAwaitJournal(c, "CrashLoopBackOff", 2) }},
			cure:  byHand(inAProgram, inTurn(spareThem, deleteTwoTenants)),
		},
	)
}

// neverCritical watches the agent and `check`, which has no hold times.
func neverCritical(c *lab.Cluster, period time.Duration, hasAgent bool) {
	c.T.Helper()
	for began := time.Now(); time.Since(began) < period; time.Sleep(5 * time.Second) {
		reports := []lab.Report{c.Report("check")}
		if hasAgent {
			reports = append(reports, c.Report("status"))
		}
		for _, report := range reports {
			if len(report.Roots("critical")) > 0 {
				c.T.Fatalf("a working node is blamed: %v", report)
			}
		}
	}
}

func TestTenantsOwnTroublesAreNeverCritical(t *testing.T) {
	lab.Long(t)
	c := startWithDaemonSet(t)
	tenantPod(c, tenants[0], "refused", lab.Address(lab.ControlPlane)+":5000/shop/web:1", "", "")
	tenantPod(c, tenants[1], "refused", lab.Address(lab.Node2)+":30500/tools/job:2", "", "")
	for _, namespace := range tenants {
		tenantPod(c, namespace, "drains", tenantImage, `"lifecycle": {"preStop": {"exec": {"command": ["sleep", "500"]}}},`,
			`"initContainers": [{"name": "side", "image": "`+tenantImage+`", "restartPolicy": "Always"}],`)
		tenantPod(c, namespace, "waits", tenantImage, "", `"initContainers": [{"name": "wait", "image": "`+tenantImage+`"}],`)
		tenantPod(c, namespace, "late", tenantImage, "", `"activeDeadlineSeconds": 3,`)
		tenantPod(c, namespace, "job", tenantImage, `"command": ["false"],`, `"restartPolicy": "OnFailure",`)
	}
	for _, namespace := range tenants {
		c.AwaitPod(namespace + "/drains")
		c.Kubectl("-n", namespace, "delete", "pod", "drains", "--grace-period=600", "--wait=false")
	}
	neverCritical(c, 100*time.Second, true)
	for _, f := range c.Report("status").Findings {
		if f.Reason != "ImagePullFailing" {
			t.Errorf("slow drains, sidecars and Jobs give %s: %s", f.Reason, f.Message)
		}
	}
	_, err := c.PodStatus("team-a/drains")
	c.Must(err)
	lab.PodsWork.Broken(c)
}

// tokenHasNoRightToPods shows that the agent's token gives no way to any pod, on its own node or another.
// The control acts through the node's runtime and kubelet's credential, which both end at this node.
func tokenHasNoRightToPods(c *lab.Cluster, token string) {
	witness := c.Kubectl("--namespace=kube-system", "get", "pod", "--selector=app.kubernetes.io/name=nodewhy-witness",
		"--field-selector=spec.nodeName="+lab.Node2, "--output=jsonpath={.items[0].metadata.name}")
	othersWitness, othersPods := "namespaces/kube-system/pods/"+witness, "pods?fieldSelector=spec.nodeName="+lab.Node2
	ask := func(credential, request string) string {
		method, path, _ := strings.Cut(request, " ")
		return c.Sh(lab.Node1, fmt.Sprintf(`curl -sS -o /dev/null -w '%%{http_code}' --cacert /etc/kubernetes/pki/ca.crt %s -X %s '%s/api/v1/%s'`,
			credential, method, lab.APIServer, path))
	}
	for _, request := range []string{
		"GET " + othersPods, "GET " + othersWitness, "DELETE " + othersWitness + "?dryRun=All", "POST " + othersWitness + "/eviction",
		"POST namespaces/kube-system/pods", "GET nodes/" + lab.Node2 + "/proxy/pods",
	} {
		if status := ask("-H 'Authorization: Bearer "+token+"'", request); status != "403" {
			c.T.Errorf("with the agent's token, %s gives %s", request, status)
		}
	}
	const asKubelet = "kubectl --kubeconfig=/etc/kubernetes/kubelet.conf "
	for _, command := range []string{"get pods -A --field-selector=spec.nodeName=" + lab.Node2, "-n kube-system delete pod --dry-run=server " + witness} {
		if result := c.Exec(lab.Node1, "sh", "-c", asKubelet+command); !strings.Contains(result.Stderr, "Forbidden") {
			c.T.Errorf("with kubelet's credential, %s gives: %s%s", command, result.Stdout, result.Stderr)
		}
	}
}

func TestTheControlRestartsOnlyThisNodesWitness(t *testing.T) {
	lab.Long(t)
	c := startWithDaemonSet(t)
	c.WitnessAddress(lab.Node2)
	agent := strings.TrimPrefix(c.AgentPod(lab.Node1), "kube-system/")
	tokenIsConfined(c, agent)
	sandboxes := func(node, filter string) string { return c.Sh(node, "crictl pods --quiet --state ready "+filter) }
	others, own, resident := sandboxes(lab.Node2, ""), sandboxes(lab.Node1, "--name witness"), sandboxes(lab.Node1, "--name resident")

	// Only the tenants' containers are refused, in words that nothing knows.
	breakIt, _ := refusing("runc", isCreate+` && is_app && grep -qs team- /run/containerd/io.containerd.runtime.v2.task/k8s.io/$last/config.json`)
	breakIt(c)
	failTwoTenants(c)
	c.Eventually(lab.Patience, "the control to clear the node as a whole", func() error {
		report := c.Report("status")
		if f, _ := report.Find("PodStartFailing"); !strings.Contains(strings.Join(f.Evidence, "\n"), "the node as a whole works") {
			return fmt.Errorf("%v", report)
		}
		return nil
	})
	neverCritical(c, 20*time.Second, true)
	metrics, err := c.Metrics(lab.Node1)
	c.Must(err)
	if controls := metrics.Sum("nodewhy_controls_total"); controls != 1 || sandboxes(lab.Node1, "--name witness") == own {
		t.Errorf("%v controls ran, and the witness must have a new sandbox", controls)
	}
	if sandboxes(lab.Node2, "") != others || sandboxes(lab.Node1, "--name resident") != resident {
		t.Error("another pod was restarted")
	}
	c.Must(c.NoWarningEvent(lab.Node2))
}
