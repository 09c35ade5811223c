package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// agentReport is the last report of Node1's agent. Unlike `nodewhy status`, it starts no process on the node.
func agentReport(c *lab.Cluster) (report lab.Report, err error) {
	client := c.Client(lab.Node1)
	defer client.CloseIdleConnections()
	body, err := lab.Fetch(client, http.MethodGet, lab.AgentURL+"/report", nil)
	if err != nil {
		return report, err
	}
	err = json.Unmarshal(body, &report)
	return report, err
}

const (
	// twoPod is the first pod that inTwoNamespaces makes.
	twoPod = "team-a/app"
	// everyPod stands for the pod that onEveryNode makes on Node1 in the first namespace.
	everyPod = "ds/app"
)

// inTwoNamespaces makes the pod "app" on Node1 in two namespaces. It takes the fields that podSpec does.
func inTwoNamespaces(container, spec string) lab.Step {
	return func(c *lab.Cluster) {
		for _, namespace := range tenants {
			ensureNamespace(c, namespace)
			c.Eventually(lab.Patience, "a pod to be accepted in "+namespace, func() error {
				return c.Create("/api/v1/namespaces/"+namespace+"/pods", podJSON("app", container, onNode1+spec))
			})
		}
	}
}

// onEveryNode makes the DaemonSet "app" in two namespaces. It takes the fields that podSpec does.
func onEveryNode(container, spec string) lab.Step {
	return func(c *lab.Cluster) {
		for _, namespace := range tenants {
			ensureNamespace(c, namespace)
			laptop{Cluster: c}.createWorkload(namespace, "daemonsets", "app", "", podSpec(container, spec))
		}
	}
}

// daemonPod is the pod that onEveryNode made on a node in the first namespace, or "" while there is none.
func daemonPod(c *lab.Cluster, node string) string {
	var list struct {
		Items []struct{ Metadata struct{ Name string } }
	}
	c.Must(c.Get("/api/v1/namespaces/team-a/pods?labelSelector=app%3Dapp&fieldSelector=spec.nodeName%3D"+node, &list))
	if len(list.Items) == 0 {
		return ""
	}
	return "team-a/" + list.Items[0].Metadata.Name
}

// replaceDaemonPods has the pods that onEveryNode made on Node1 created again.
func replaceDaemonPods(c *lab.Cluster) {
	c.Kubectl("delete", "pod", "--all-namespaces", "--selector=app=app", "--field-selector=spec.nodeName=node1")
}

// daemonPodStaysUp is a probe for a pod of onEveryNode that runs, and has never been restarted.
func daemonPodStaysUp(c *lab.Cluster, node string) error {
	pod := daemonPod(c, node)
	if pod == "" {
		return errors.New("there is no pod on " + node)
	}
	return errors.Join(c.PodRuns(pod), lab.Not(c.PodRestarted(pod), pod+" was restarted"))
}

// daemonPodFailed is a probe for a pod of onEveryNode whose container was restarted, or cannot be created.
// Readiness would prove nothing: a healthy pod may be slow to start, and one that exits at once may be seen running.
func daemonPodFailed(c *lab.Cluster, node string) error {
	pod := daemonPod(c, node)
	if pod == "" {
		return errors.New("there is no pod on " + node)
	}
	status, err := c.PodStatus(pod)
	if err != nil {
		return err
	}
	for _, container := range status.ContainerStatuses {
		if container.RestartCount > 0 || container.State.Waiting.Reason == "CreateContainerError" {
			return nil
		}
	}
	return fmt.Errorf("%s has not failed: %+v", pod, status)
}

// failsOnlyHere proves that the pod of onEveryNode works on Node2, and not on Node1.
var failsOnlyHere = lab.Proof{
	Broken: func(c *lab.Cluster) {
		c.Eventually(lab.Patience, "the pod to work on node2", func() error { return daemonPodStaysUp(c, lab.Node2) })
		c.Eventually(lab.Patience, "the pod to fail on node1", func() error { return daemonPodFailed(c, lab.Node1) })
	},
	Cured: func(c *lab.Cluster) {
		c.Eventually(lab.Patience, "the pod to work on node1", func() error { return daemonPodStaysUp(c, lab.Node1) })
		c.Consistently(5*time.Second, "the pod to stay up", func() error { return daemonPodStaysUp(c, lab.Node1) })
	},
}

// twoAreStuck proves that the pods of inTwoNamespaces do not start until the cure.
var twoAreStuck = lab.Proof{
	Broken: func(c *lab.Cluster) {
		c.Consistently(10*time.Second, twoPod+" to be stuck", func() error { return lab.Not(c.PodRuns(twoPod), "the fault is not real") })
	},
	Cured: func(c *lab.Cluster) { c.AwaitPod(twoPod) },
}

// localRegistry serves the lab's image under any name at localhost:5000 on Node1, as the unit "registry".
// It wants a password for a name with "private" in it. For one with "slow" it sends the headers and no more:
// containerd 2 would give up on a registry that sends nothing after 30 s.
func localRegistry(c *lab.Cluster) {
	const server = `use IO::Socket::INET; $SIG{CHLD} = "IGNORE";
($digest) = qx(ctr -n k8s.io images ls name==localhost/busybox:lab) =~ /(sha256:\w+)/; $body = qx(ctr -n k8s.io content get $digest);
$server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:5000", Listen => 20, ReuseAddr => 1);
while (1) { $c = $server->accept or next; if (fork) { close $c; next }
  $head = ""; while (<$c>) { last if /^\r$/; $head .= $_ }
  if ($head =~ /slow/) {
    print $c "HTTP/1.0 200 OK\r\nContent-Type: application/vnd.docker.distribution.manifest.v2+json\r\n",
      "Docker-Content-Digest: sha256:", "5" x 64, "\r\nContent-Length: 500\r\n\r\n"; sleep 3000 if $head =~ /^GET/; exit }
  if ($head =~ /private/ && $head !~ /^Authorization/mi) {
    print $c "HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"lab\"\r\nContent-Length: 0\r\n\r\n"; exit }
  print $c "HTTP/1.0 200 OK\r\nContent-Type: application/vnd.docker.distribution.manifest.v2+json\r\n",
    "Docker-Content-Digest: $digest\r\nContent-Length: ", length $body, "\r\n\r\n", $head =~ /^HEAD/ ? "" : $body; exit }
`
	c.WriteFile(lab.Node1, "/root/registry.pl", []byte(server), 0o644)
	c.Sh(lab.Node1, "systemd-run --unit=registry -E PATH=/usr/bin perl /root/registry.pl")
	c.Eventually(lab.Patience, "the registry", func() error {
		return c.Exec(lab.Node1, "curl", "-fsm3", "127.0.0.1:5000/v2/fine/manifests/1").Err()
	})
}

// localImage is the container field for an image of localRegistry.
func localImage(name string) string { return fmt.Sprintf(`"image": "localhost:5000/%s:1",`, name) }
