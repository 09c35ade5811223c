package canary

import (
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodewhy/nodewhy/agent/canary/inside"
	"github.com/nodewhy/nodewhy/cli/internal/cluster"
)

const (
	// InsideCommand is the hidden command that the pod runs.
	InsideCommand = "canary-inside"
	containerName = "canary"
	// insideTimeout is well above the time that the tests in the pod take when all of them fail.
	insideTimeout = time.Minute
)

func canaryStatus(p corev1.Pod) corev1.ContainerStatus {
	return cluster.ContainerStatus(p, containerName)
}

// newPod returns a pod that meets the restricted Pod Security level. Its nodeName bypasses the scheduler, and so a cordon.
func (c *canary) newPod(agent corev1.Pod, plan inside.Plan, resources corev1.ResourceRequirements) (corev1.Pod, error) {
	const nobody int64 = 65534
	planJSON, err := json.Marshal(plan)
	pod := corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: c.report.Namespace, Name: c.report.Pod,
			// A service mesh's sidecar would answer the probes itself, so the pod opts out.
			Labels: map[string]string{
				"app.kubernetes.io/name": "nodewhy-canary", "sidecar.istio.io/inject": "false", "istio.io/dataplane-mode": "none",
			},
			Annotations: map[string]string{"linkerd.io/inject": "disabled"},
		},
		Spec: corev1.PodSpec{
			NodeName:                      c.report.Node,
			Tolerations:                   []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			RestartPolicy:                 corev1.RestartPolicyNever,
			ActiveDeadlineSeconds:         new(int64((c.options.Timeout + insideTimeout).Seconds())),
			TerminationGracePeriodSeconds: new(int64(1)),
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(nobody), RunAsGroup: new(nobody),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{{
				Name: containerName, Image: c.report.Image, ImagePullPolicy: corev1.PullIfNotPresent,
				Args: []string{InsideCommand, string(planJSON)}, Resources: resources,
				TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
					Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
		},
	}
	if c.options.Pull {
		pod.Spec.Containers[0].ImagePullPolicy = corev1.PullAlways
	}
	// kubelet may ask for the credentials of an image that it already has.
	if agent.Namespace == pod.Namespace {
		pod.Spec.ImagePullSecrets = agent.Spec.ImagePullSecrets
	}
	return pod, err
}
