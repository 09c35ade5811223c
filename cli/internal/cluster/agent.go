package cluster

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodewhy/nodewhy/internal/agentapi"
)

const (
	// AgentSelector matches the labels of the agent's pods.
	AgentSelector = "app.kubernetes.io/name=nodewhy,app.kubernetes.io/component=agent"
	// WitnessSelector matches the labels of the witness's pods. Any tenant can copy them, so use it in the agent's namespace.
	WitnessSelector = "app.kubernetes.io/name=nodewhy-witness"
	// AgentContainer is the name of the agent's container. The pod may also have injected sidecars.
	AgentContainer = agentapi.AgentContainer
	// agentNamespace is where the manifest installs the agent.
	agentNamespace = metav1.NamespaceSystem
)

// FindAgent finds the agent's pod. Labels are not enough, because any tenant can put them on a pod.
func FindAgent(pods []corev1.Pod) (agent corev1.Pod, found bool) {
	for _, p := range pods {
		isLabelled := p.Labels["app.kubernetes.io/name"] == "nodewhy" && p.Labels["app.kubernetes.io/component"] == "agent"
		isDaemon := slices.ContainsFunc(p.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "DaemonSet" })
		if isLabelled && isDaemon && p.Spec.HostNetwork && p.Spec.HostPID && (!found || p.Namespace == agentNamespace) {
			agent, found = p, true
		}
	}
	return agent, found
}

// PodsOnNode lists a node's pods that match a label selector, in all namespaces. If the user may not do that, it lists
// only those in the agent's namespace, which must then be kube-system or fallbackNamespace.
func (c *Client) PodsOnNode(ctx context.Context, node, labels, fallbackNamespace string) ([]corev1.Pod, error) {
	return c.podsBesideAgent(ctx, metav1.ListOptions{LabelSelector: labels, FieldSelector: "spec.nodeName=" + node}, fallbackNamespace)
}

func agentNamespaces(fallback string) []string {
	return slices.Compact([]string{agentNamespace, cmp.Or(fallback, agentNamespace)})
}

// AgentsByNode lists the pods with the agent's labels, as PodsOnNode does, for all nodes in one list. Give a node's to FindAgent.
func (c *Client) AgentsByNode(ctx context.Context, fallbackNamespace string) (map[string][]corev1.Pod, error) {
	pods, err := c.podsBesideAgent(ctx, metav1.ListOptions{LabelSelector: AgentSelector}, fallbackNamespace)
	byNode := map[string][]corev1.Pod{}
	for _, pod := range pods {
		byNode[pod.Spec.NodeName] = append(byNode[pod.Spec.NodeName], pod)
	}
	return byNode, err
}

func (c *Client) podsBesideAgent(ctx context.Context, options metav1.ListOptions, fallbackNamespace string) ([]corev1.Pod, error) {
	pods, err := List[corev1.Pod](ctx, c, Pods, "", options)
	if apierrors.IsForbidden(err) {
		for _, namespace := range agentNamespaces(fallbackNamespace) {
			some, _ := List[corev1.Pod](ctx, c, Pods, namespace, options) // if this fails too, the first error is returned
			if _, found := FindAgent(some); found {
				return some, nil
			}
		}
	}
	return pods, err
}
