package reach

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodewhy/nodewhy/agent/canary/inside"
	"github.com/nodewhy/nodewhy/cli/internal/cluster"
)

const (
	// InsideCommand is the hidden command that the ephemeral container runs.
	InsideCommand   = "reach-inside"
	containerPrefix = "nodewhy-reach-"
	pollEvery       = 250 * time.Millisecond
)

// meshProxies are sidecars that take over a pod's connections, and accept each one whatever becomes of it.
var meshProxies = []string{"istio-proxy", "linkerd-proxy", "kuma-sidecar", "consul-dataplane", "envoy-sidecar"}

// meshOf names what intercepts the pod's connections, if anything does.
func meshOf(p corev1.Pod) string {
	for _, name := range meshProxies {
		if cluster.Container(p, name).Name != "" {
			return name
		}
	}
	if p.Annotations["ambient.istio.io/redirection"] == "enabled" {
		return "Istio's ztunnel"
	}
	return ""
}

// try runs the whole plan in one ephemeral container. Its error says why nothing was tried.
func (r *run) try(ctx context.Context) (results inside.ReachResults, err error) {
	r.plan.UDP = r.protocol == corev1.ProtocolUDP
	for _, e := range append([]endpoint{r.viaService}, r.endpoints...) {
		if e.address.IsValid() {
			r.plan.Addresses = append(r.plan.Addresses, e.address)
		}
	}
	switch {
	case r.options.ReadOnly:
		return results, errors.New("--read-only was given")
	case r.plan.Name == "" && len(r.plan.Addresses) == 0:
		return results, errors.New("the target's address is not known")
	case r.protocol == corev1.ProtocolSCTP:
		return results, errors.New("nodewhy can't try SCTP")
	case r.source.Spec.OS != nil && r.source.Spec.OS.Name == corev1.Windows:
		return results, errors.New("the pod runs on Windows, and nodewhy's image needs Linux")
	case hasEnded(r.source) || r.source.Status.PodIP == "" || r.source.DeletionTimestamp != nil:
		return results, fmt.Errorf("the pod is not running; `nodewhy pod %s -n %s` says why", r.source.Name, r.source.Namespace)
	}
	image, err := r.findImage(ctx)
	if err != nil {
		return results, err
	}
	container, err := newContainer(r.source, image, r.plan)
	if err != nil {
		return results, err
	}
	if err := r.client.AddEphemeralContainer(ctx, r.source, container); err != nil {
		return results, err
	}
	r.answer.Container = container.Name
	end, err := r.awaitContainer(ctx)
	if err != nil {
		return results, err
	}
	return r.readResults(ctx, end, image)
}

// findImage never guesses, because a container whose image can't be pulled stays in the pod, and kubelet keeps retrying it.
func (r *run) findImage(ctx context.Context) (string, error) {
	if r.options.Image != "" {
		return r.options.Image, nil
	}
	pods, err := r.client.PodsOnNode(ctx, r.source.Spec.NodeName, cluster.AgentSelector, r.asker.AgentNamespace)
	agent, found := cluster.FindAgent(pods)
	if err != nil {
		agent, found = r.client.AgentTemplate(ctx, r.asker.AgentNamespace)
	}
	if found {
		return cluster.Container(agent, cluster.AgentContainer).Image, nil
	}
	for _, earlier := range slices.Backward(r.source.Spec.EphemeralContainers) {
		end := ephemeralState(r.source, earlier.Name).Terminated
		if strings.HasPrefix(earlier.Name, containerPrefix) && end != nil && end.ExitCode == 0 {
			return earlier.Image, nil
		}
	}
	const advice = "name nodewhy's image with --image, and have permission to patch pods/ephemeralcontainers"
	if err != nil {
		return "", fmt.Errorf("%s. The agent's image could not be looked up: %w", advice, err)
	}
	return "", fmt.Errorf("%s. No pod of nodewhy's DaemonSet is on %s", advice, r.source.Spec.NodeName)
}

// newContainer meets the restricted Pod Security level. It has no mounts, so it gets none of the pod's secrets.
func newContainer(p corev1.Pod, image string, plan inside.ReachPlan) (corev1.EphemeralContainer, error) {
	planJSON, err := json.Marshal(plan)
	return corev1.EphemeralContainer{EphemeralContainerCommon: corev1.EphemeralContainerCommon{
		Name: containerPrefix + strings.ToLower(rand.Text()[:5]), Image: image, ImagePullPolicy: corev1.PullIfNotPresent,
		Args: []string{InsideCommand, string(planJSON)}, TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(userOf(p)),
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}}, err
}

// userOf prefers the program's own user, since a cluster's policy may allow only some. A mesh proxy's user would bypass the mesh.
func userOf(p corev1.Pod) int64 {
	const nobody = 65534
	var users []int64
	for _, c := range p.Spec.Containers {
		if c.SecurityContext != nil && c.SecurityContext.RunAsUser != nil && !slices.Contains(meshProxies, c.Name) {
			users = append(users, *c.SecurityContext.RunAsUser)
		}
	}
	if own := p.Spec.SecurityContext; own != nil && own.RunAsUser != nil {
		users = append(users, *own.RunAsUser)
	}
	return cmp.Or(append(users, nobody)...)
}

func ephemeralState(p corev1.Pod, name string) corev1.ContainerState {
	for _, status := range p.Status.EphemeralContainerStatuses {
		if status.Name == name {
			return status.State
		}
	}
	return corev1.ContainerState{}
}

func (r *run) awaitContainer(ctx context.Context) (*corev1.ContainerStateTerminated, error) {
	deadline := time.Now().Add(r.options.Timeout)
	for {
		p, err := cluster.Get[corev1.Pod](ctx, r.client, cluster.Pods, r.source.Namespace, r.source.Name)
		state := ephemeralState(p, r.answer.Container)
		reason, message := cluster.StateReason(state)
		switch {
		case state.Terminated != nil:
			return state.Terminated, nil
		case apierrors.IsNotFound(err), err == nil && (p.UID != r.source.UID || hasEnded(p)):
			return nil, errors.New("the pod ended while it was being tested")
		// kubelet gives a message only for an error, such as a failed pull.
		case message != "":
			return nil, fmt.Errorf("the container did not start: %s: %s", reason, message)
		case time.Now().After(deadline):
			return nil, cmp.Or(err, fmt.Errorf("the container did not finish in %s; `nodewhy node %s` may say why",
				r.options.Timeout, r.source.Spec.NodeName))
		}
		select {
		case <-time.After(pollEvery):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (r *run) readResults(ctx context.Context, end *corev1.ContainerStateTerminated, image string) (inside.ReachResults, error) {
	var results inside.ReachResults
	switch {
	case strings.Contains(end.Message, "unknown command"):
		return results, fmt.Errorf("the image %s is too old for this command; upgrade the agent, or name another with --image", image)
	case end.ExitCode != 0:
		return results, fmt.Errorf("the container exited with status %d: %s", end.ExitCode, cmp.Or(end.Message, end.Reason))
	case json.Unmarshal([]byte(end.Message), &results) == nil:
		return results, nil
	}
	// kubelet cuts the termination message short in a pod with many containers. The log has the same text.
	log, err := r.client.ShortLog(ctx, r.source, r.answer.Container)
	if err := cmp.Or(err, json.Unmarshal(log, &results)); err != nil {
		return inside.ReachResults{}, fmt.Errorf("the container's results could not be read: %w", err)
	}
	return results, nil
}

// takeTries records each attempt, and gives each endpoint its outcome.
func (r *run) takeTries(ctx context.Context, attempts []inside.Attempt) {
	mesh := meshOf(r.source)
	for _, attempt := range attempts {
		var object string
		e := &r.viaService
		if r.service != nil && attempt.To == e.address {
			object = serviceObject(*r.service)
		} else {
			i := slices.IndexFunc(r.endpoints, func(e endpoint) bool { return e.address == attempt.To })
			if i < 0 {
				i, r.endpoints = len(r.endpoints), append(r.endpoints, r.identify(ctx, attempt.To))
			}
			e, object = &r.endpoints[i], r.endpoints[i].object()
		}
		r.answer.Tries = append(r.answer.Tries, Try{Attempt: attempt, Object: object, Node: e.node})
		switch {
		case r.plan.UDP && attempt.Outcome == inside.NoAnswer && attempt.To.Port() != dnsPort:
			r.inconclusive = "nothing answered or refused the datagrams, and many UDP servers never answer"
		case !r.plan.UDP && attempt.Outcome == inside.Answered && mesh != "":
			r.inconclusive = mesh + " accepts every connection of this pod, so the try proves nothing"
		default:
			e.outcome = attempt.Outcome
		}
	}
	switch {
	// The endpoints could not be read, or their tries prove nothing.
	case r.viaService.address.IsValid() && len(r.endpoints) == 0,
		fails(r.viaService) && len(r.endpointsThat(works))+len(r.endpointsThat(fails)) == 0:
		r.endpoints = []endpoint{r.viaService}
	// A client goes on to a name's next address, such as from IPv6 to IPv4.
	case r.service == nil && len(r.endpointsThat(works)) > 0:
		r.endpoints = r.endpointsThat(works)
	// Only the Service can have answered, since a client can't reach any endpoint by itself.
	case works(r.viaService) && len(r.endpointsThat(works)) == 0:
		r.steps[StepEndpoints].because("the Service answers, though its endpoints do not when they are tried directly")
		r.endpoints = []endpoint{r.viaService}
	}
}
