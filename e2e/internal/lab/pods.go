package lab

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
)

// Pod is a busybox pod. The zero value sleeps on Node1, under a new name.
type Pod struct {
	Name, Namespace, Node string
	// Script is run by sh in place of sleeping.
	Script      string
	HostNetwork bool
}

// Resident names the pod that a node has from the start.
func Resident(node string) string { return "resident-" + node }

var podCount atomic.Int64

// CreatePod creates a pod, and its namespace if need be. It returns the
// reference that other methods take: "name", or "namespace/name".
func (c *Cluster) CreatePod(pod Pod) string {
	c.T.Helper()
	name := cmp.Or(pod.Name, fmt.Sprintf("pod-%d", podCount.Add(1)))
	namespace := cmp.Or(pod.Namespace, "default")
	if err := c.Get("/api/v1/namespaces/"+namespace, &struct{}{}); err != nil {
		c.Must(c.Create("/api/v1/namespaces", fmt.Appendf(nil, `{"metadata": {"name": %q}}`, namespace)))
	}
	var command []string
	if pod.Script != "" {
		command = []string{"sh", "-c", pod.Script}
	}
	commandJSON, err := json.Marshal(command)
	c.Must(err)
	object := fmt.Appendf(nil, `{"metadata": {"name": %q}, "spec": {
		"nodeName": %q, "hostNetwork": %t, "dnsPolicy": "Default", "automountServiceAccountToken": false,
		"terminationGracePeriodSeconds": 1, "tolerations": [{"operator": "Exists"}],
		"containers": [{"name": "main", "image": "localhost/busybox:lab", "command": %s}]}}`,
		name, cmp.Or(pod.Node, Node1), pod.HostNetwork, commandJSON)
	// A new namespace refuses pods until it has its service account.
	c.Eventually(Patience, "pod "+name+" to be accepted", func() error {
		return c.Create("/api/v1/namespaces/"+namespace+"/pods", object)
	})
	return strings.TrimPrefix(namespace+"/"+name, "default/")
}

func podPath(pod string) string {
	namespace, name, qualified := strings.Cut(pod, "/")
	if !qualified {
		namespace, name = "default", pod
	}
	return "/api/v1/namespaces/" + namespace + "/pods/" + name
}

// PodStatus is the part of a pod's status that tests read.
type PodStatus struct {
	Phase, PodIP      string
	ContainerStatuses []struct {
		Ready        bool
		RestartCount int
		State        struct{ Waiting struct{ Reason string } }
	}
}

// PodStatus returns a pod's status.
func (c *Cluster) PodStatus(pod string) (PodStatus, error) {
	var object struct{ Status PodStatus }
	err := c.Get(podPath(pod), &object)
	return object.Status, err
}

// PodRuns is a probe for a pod that is running and ready.
func (c *Cluster) PodRuns(pod string) error {
	status, err := c.PodStatus(pod)
	isReady := status.PodIP != "" && len(status.ContainerStatuses) > 0 && status.ContainerStatuses[0].Ready
	if err == nil && !isReady {
		return fmt.Errorf("%s is not ready: %+v", pod, status)
	}
	return err
}

// AwaitPod waits until a pod runs.
func (c *Cluster) AwaitPod(pod string) {
	c.T.Helper()
	c.Eventually(Patience, "pod "+pod+" to run", func() error { return c.PodRuns(pod) })
}

// RunPod is CreatePod, then AwaitPod.
func (c *Cluster) RunPod(pod Pod) string {
	c.T.Helper()
	created := c.CreatePod(pod)
	c.AwaitPod(created)
	return created
}

// DeletePod removes a pod without waiting for its node.
func (c *Cluster) DeletePod(pod string) {
	c.T.Helper()
	c.Delete(podPath(pod))
}

// Ping is a probe for traffic between the resident pods, there and back. It
// starts on Node2, so it needs neither the kubelet nor the runtime of Node1.
func (c *Cluster) Ping(pingFlags ...string) error {
	from, err := c.PodStatus(Resident(Node2))
	c.Must(err)
	to, err := c.PodStatus(Resident(Node1))
	c.Must(err)
	const script = `from=$1; shift
for ns in /run/netns/*; do
  if nsenter --net="$ns" ip -o addr | grep -qF " $from/"; then exec nsenter --net="$ns" busybox ping -c1 -W2 "$@"; fi
done
exit 99`
	args := append([]string{"exec", Node2, "sh", "-c", script, "ping", from.PodIP}, pingFlags...)
	result := c.run(c.lab(append(args, to.PodIP)...), nil)
	if result.Code == 99 {
		c.T.Fatalf("%s has no network namespace to ping from", Resident(Node2))
	}
	return result.Err()
}

// PodRestarted is a probe for a pod whose container has been started again.
func (c *Cluster) PodRestarted(pod string) error {
	status, err := c.PodStatus(pod)
	hasRestarted := len(status.ContainerStatuses) > 0 && status.ContainerStatuses[0].RestartCount > 0
	if err == nil && !hasRestarted {
		return fmt.Errorf("%s has not restarted: %+v", pod, status)
	}
	return err
}
