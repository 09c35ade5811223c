package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// witnessPolicyRules writes the installed NetworkPolicy as kube-router does: a chain for each pod, whose
// policy chains mark what they allow. It fails the test if the policy has a part that this leaves out.
func witnessPolicyRules(c *lab.Cluster, address string) string {
	var policy struct {
		Spec struct {
			Ingress []struct {
				From  []json.RawMessage
				Ports []struct {
					Port     int
					Protocol string
				}
			}
			Egress []map[string]json.RawMessage
		}
	}
	c.Must(c.Get("/apis/networking.k8s.io/v1/namespaces/kube-system/networkpolicies/nodewhy-witness", &policy))
	const allow = "iptables -A KUBE-NWPLCY-WITNESS %s -j MARK --or-mark 0x10000\n"
	rules := "iptables -N KUBE-NWPLCY-WITNESS\n"
	for _, ingress := range policy.Spec.Ingress {
		if len(ingress.From) > 0 {
			c.T.Fatalf("an ingress rule has peers: %+v", ingress)
		}
		for _, port := range ingress.Ports {
			rules += fmt.Sprintf(allow, fmt.Sprintf("-d %s -p %s --dport %d", address, strings.ToLower(port.Protocol), port.Port))
		}
	}
	for _, egress := range policy.Spec.Egress {
		if len(egress) > 0 {
			c.T.Fatalf("an egress rule has limits: %s", egress)
		}
		rules += fmt.Sprintf(allow, "-s "+address)
	}
	return rules
}

// The lab runs no policy engine, so the test writes the rules of one. Every pod is denied both ways, the witness too.
func TestDefaultDenyPolicyStaysClean(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	c.Discard()
	installWithWitness(c)
	awaitPath(c, "from pods to their own node")
	const isolate = `for hook in INPUT FORWARD OUTPUT; do iptables -N KUBE-ROUTER-$hook; iptables -I $hook -j KUBE-ROUTER-$hook; done
iptables -N KUBE-NWPLCY-DENY
isolate() {
  fw=KUBE-POD-FW-$1; iptables -N $fw
  iptables -A $fw -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT
  iptables -A $fw -d $2 -m addrtype --src-type LOCAL -j ACCEPT
  iptables -A $fw -j KUBE-NWPLCY-DENY; iptables -A $fw -j KUBE-NWPLCY-$1
  iptables -A $fw -m mark ! --mark 0x10000/0x10000 -j REJECT
  iptables -A $fw -j MARK --set-xmark 0/0x10000
  for hook in INPUT FORWARD OUTPUT; do iptables -A KUBE-ROUTER-$hook -s $2 -j $fw; iptables -A KUBE-ROUTER-$hook -d $2 -j $fw; done
}
isolate WITNESS %s; isolate DENY %s`
	for _, node := range []string{lab.Node1, lab.Node2} {
		witness := c.WitnessAddress(node)
		c.Sh(node, witnessPolicyRules(c, witness)+fmt.Sprintf(isolate, witness, podAddress(c, lab.Resident(node))))
	}
	lab.TrafficFails.Broken(c)
	c.Must(lab.Not(networkAPIService(c), "a tenant's pod still reaches the API server"))
	c.Must(lab.Not(networkAt(c, lab.Node2, c.WitnessAddress(lab.Node2), "busybox ping -c1 -W1 "+c.WitnessAddress(lab.Node1)),
		"the witness takes more than its policy admits"))
	c.Consistently(70*time.Second, "no finding under a default deny", func() error {
		time.Sleep(3 * time.Second)
		if report := c.Report("status"); len(report.Findings) > 0 {
			return fmt.Errorf("the agent says: %v", report)
		}
		return errors.Join(c.NothingRaised(lab.Node1), c.NothingRaised(lab.Node2))
	})
	report := c.Report("status")
	c.Must(errors.Join(checkHas(report, "packet-loss", "pass"), checkHas(report, "other-paths", "pass"), checkHas(report, "pod-firewall", "pass")))
}

// Helm 4's default way to wait takes no notice of maxUnavailable, and does wait for every witness.
func TestHelmsLegacyWaitIgnoresTheWitness(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	c.Discard()
	c.ImportImage()
	// No pod gets a network on one node, and the other has no room for a witness beside the agent.
	c.Sh(lab.Node1, "mv /opt/cni/bin/bridge /root")
	var node struct {
		Status struct{ Allocatable struct{ CPU string } }
	}
	c.Must(c.Get("/api/v1/nodes/node2", &node))
	c.Apply(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "large"}, "spec": {
		"nodeName": "node2", "dnsPolicy": "Default", "terminationGracePeriodSeconds": 0,
		"containers": [{"name": "c", "image": "localhost/busybox:lab", "resources": {"requests": {"cpu": "%dm"}}}]}}`,
		1000*atoi(t, node.Status.Allocatable.CPU)-10))
	c.AwaitPod("large")
	for _, args := range [][]string{{"install", "--create-namespace"}, {"upgrade", "--set-string=podLabels.round=2"}} {
		args = append(args, "nodewhy", lab.Path("deploy/helm/nodewhy"), "--namespace=ops", "--wait=legacy", "--timeout=90s")
		outputOf(t, 0, c.Command("helm", args...))
	}
	if ready := c.Kubectl("--namespace=ops", "get", "daemonset/nodewhy-witness", "-o", "jsonpath={.status.numberReady}"); ready != "0" {
		t.Errorf("%s witnesses are ready, so nothing was tested", ready)
	}
}
