package e2e

import (
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// A careful team's first step is to install with no conditions.
func TestTicketFleetWithoutConditions(t *testing.T) {
	lab.Long(t)
	l := openTicket(t, "--set=conditions=false")
	l.as(onCall).awaitAnswer(0, "fleet", "2 nodes: 2 healthy")
	l.Sh(lab.Node1, "keep /run/flannel/subnet.env; rm /run/flannel/subnet.env")
	l.as(onCall).awaitAnswer(lab.ExitCritical, "fleet", "FlannelSubnetEnvMissing", "1 healthy, 1 with a fault")
	l.Must(l.HasCondition(lab.Node1, "CNIFault", "", ""))
	l.as(developer).ask(3, "fleet", "0 healthy", "whether the agents run")
	l.Sh(lab.Node1, "restore /run/flannel/subnet.env")
	l.as(onCall).awaitAnswer(0, "fleet", "No longer found", "FlannelSubnetEnvMissing on node1")
}

// restrictedPod is shopPod with more fields for its container, each ending in a comma.
func restrictedPod(name, node, script, container string) string {
	return strings.Replace(shopPod(name, name, node, script), `{"name": "main",`, `{`+container+`"name": "main",`, 1)
}

func TestTicketADeveloperWithOneNamespace(t *testing.T) {
	lab.Long(t)
	l := openTicket(t)
	const idle = "exec sleep 86400"
	l.Apply(restrictedPod("large", "", idle, `"resources": {"requests": {"cpu": "500"}},`) +
		// containerd can miss an OOM kill that comes at once.
		restrictedPod("hungry", lab.Node2, "sleep 3; head -c 200m /dev/zero | tail", `"resources": {"limits": {"memory": "32Mi"}},`) +
		restrictedPod("deaf", lab.Node2, idle, `"livenessProbe": {"tcpSocket": {"port": 81}, "periodSeconds": 2, "failureThreshold": 1},`))
	dev := l.as(developer)
	dev.awaitAnswer(lab.ExitCritical, "pod large -n shop", "Insufficient cpu")
	dev.awaitAnswer(lab.ExitCritical, "pod hungry -n shop", "It is the pod.", "its memory limit of 32Mi", "resources.limits.memory to 64Mi")
	dev.awaitAnswer(lab.ExitCritical, "pod deaf -n shop", "liveness probe")

	l.AwaitClear(lab.Node1)
	dev.awaitAnswer(0, "fleet", "2 healthy")
	dev.ask(3, "drift", "0 differences among 2 nodes", "Only the versions that the Nodes publish")
	dev.ask(2, "canary node1", "--namespace", "The Node's conditions show no fault.")
	l.Kubectl("create", "rolebinding", "edit", "-n", "shop", "--clusterrole=edit", "--group="+developer)
	dev.awaitAnswer(0, "canary node1 -n shop", "node1: the pod worked.")

	l.Sh(lab.Node1, "rm /run/flannel/subnet.env")
	l.AwaitCondition(lab.Node1, "CNIFault", "True", "FlannelSubnetEnvMissing", lab.Patience)
	l.Apply(shopPod("stuck", "stuck", lab.Node1, idle))
	for _, group := range []string{developer, onCall} {
		for _, command := range []string{"pod stuck -n shop", "fleet", "node node1", "diff node1 node2"} {
			l.as(group).awaitAnswer(lab.ExitCritical, command, "FlannelSubnetEnvMissing")
		}
	}
}
