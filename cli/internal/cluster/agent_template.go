package cluster

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// AgentTemplate returns the pod that the agent's DaemonSet makes, for a user who may read that but not its pods.
func (c *Client) AgentTemplate(ctx context.Context, fallbackNamespace string) (agent corev1.Pod, found bool) {
	for _, namespace := range agentNamespaces(fallbackNamespace) {
		for _, name := range slices.Compact(append([]string{"nodewhy"}, c.daemonSetsInRoles(ctx, namespace)...)) {
			set, err := Get[appsv1.DaemonSet](ctx, c, DaemonSets, namespace, name)
			if err != nil {
				continue
			}
			pod := corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
			pod.Namespace, pod.OwnerReferences = namespace, []metav1.OwnerReference{{Kind: "DaemonSet"}}
			if agent, found = FindAgent([]corev1.Pod{pod}); found {
				return agent, true
			}
		}
	}
	return agent, false
}

// daemonSetsInRoles lists the DaemonSets that the user's roles name. The chart's role for developers names
// the agent's, whatever the release calls it. Any user may ask for their own rules.
func (c *Client) daemonSetsInRoles(ctx context.Context, namespace string) (names []string) {
	type review struct {
		Status struct {
			ResourceRules []struct{ Resources, ResourceNames []string }
		}
	}
	request := c.request(http.MethodPost, Resource{Group: "authorization.k8s.io", Name: "selfsubjectrulesreviews"}, "").
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(fmt.Appendf(nil, `{"spec": {"namespace": %q}}`, namespace))
	rules, _ := decode[review](request.Do(ctx)) // without an answer, only the default name is tried
	for _, rule := range rules.Status.ResourceRules {
		if slices.Contains(rule.Resources, DaemonSets.Name) {
			names = append(names, rule.ResourceNames...)
		}
	}
	return names
}
