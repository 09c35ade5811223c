package canary

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodewhy/nodewhy/agent/canary/inside"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/cli/internal/cluster"
)

const (
	defaultPoll = 200 * time.Millisecond
	// defaultGiveUp is how long kubelet may keep reporting an error. By then it has retried, and the agent has raised its finding.
	defaultGiveUp = 25 * time.Second
	dnsPort       = 53
)

// podState is the pod and its Events at one moment.
type podState struct {
	pod    corev1.Pod
	events []corev1.Event
}

// stage returns the stage that the pod is in. Most stages show in Events sooner than in the pod's status.
func (s podState) stage() inside.StageName {
	hasEvent := func(fits func(corev1.Event) bool) bool { return slices.ContainsFunc(s.events, fits) }
	state := canaryStatus(s.pod).State
	hasRun := state.Terminated != nil && !slices.Contains([]string{"StartError", "ContainerCannotRun", "ContainerStatusUnknown"},
		state.Terminated.Reason)
	isRejected := s.pod.Status.Phase == "Failed" && len(s.pod.Status.ContainerStatuses) == 0
	switch {
	case isRejected:
		return Admit
	case hasRun, state.Running != nil:
		return Results
	case state.Terminated != nil, hasEvent(func(e corev1.Event) bool { return e.Reason == "Pulled" }):
		return Container
	case s.pod.Status.PodIP != "", hasEvent(func(e corev1.Event) bool { return e.InvolvedObject.FieldPath != "" }):
		return Image
	case !s.pod.Status.StartTime.IsZero(), hasEvent(func(e corev1.Event) bool { return e.Reason == "NetworkNotReady" }):
		return Sandbox
	default:
		return Admit
	}
}

// kubeletError is kubelet's latest message about why the pod does not start.
func (s podState) kubeletError() string {
	state := canaryStatus(s.pod).State
	reason, message := cluster.StateReason(state)
	hasSandbox := s.stage() == Image || s.stage() == Container
	var latest corev1.Event
	for _, e := range s.events {
		// Many pods get these warnings and still start.
		isHarmless := e.Type != "Warning" ||
			slices.Contains([]string{"MissingClusterDNS", "DNSConfigForming", "FailedToRetrieveImagePullSecret"}, e.Reason)
		// These follow a failed pull, and don't say why it failed.
		isEcho := e.Reason == "Failed" && strings.HasPrefix(e.Message, "Error: ") && strings.Contains(e.Message, "ImagePull")
		isResolved := hasSandbox && e.InvolvedObject.FieldPath == ""
		if !isHarmless && !isEcho && !isResolved && !e.LastTimestamp.Before(&latest.LastTimestamp) {
			latest = e
		}
	}
	if reason == "ImagePullBackOff" {
		message = cmp.Or(latest.Message, message) // an older kubelet's status has only "Back-off pulling image"
	}
	return finding.Printable(facts.Redact(cmp.Or(s.pod.Status.Message, message, latest.Message)), maxText)
}

func (s podState) hasEnded() bool {
	return s.pod.Status.Phase == "Failed" || canaryStatus(s.pod).State.Terminated != nil
}

func (c *canary) look(ctx context.Context) (podState, error) {
	p, err := cluster.Get[corev1.Pod](ctx, c.client, cluster.Pods, c.report.Namespace, c.report.Pod)
	if err != nil {
		return podState{}, err
	}
	// Without Events the stages are only coarser.
	events, _ := c.client.EventsOf(ctx, p.ObjectMeta)
	return podState{p, events}, nil
}

// follow records each stage until the pod ends, or one fails.
func (c *canary) follow(ctx context.Context) error {
	stages := []inside.StageName{Admit, Sandbox, Image, Container, Results}
	deadline := time.Now().Add(c.options.Timeout)
	var kubeletError string
	var failingSince time.Time
	for {
		seen, err := c.look(ctx)
		for slices.Index(stages, seen.stage()) > 0 {
			c.end(stages[0], inside.Pass, c.detailOf(stages[0], seen))
			if stages[0] == Image && c.onlyPulls {
				return nil
			}
			stages, kubeletError, failingSince = stages[1:], "", time.Time{}
			if stages[0] == Results {
				deadline = time.Now().Add(insideTimeout)
			}
		}
		current := stages[0]
		if current != Results && seen.kubeletError() != "" {
			kubeletError = seen.kubeletError()
			if failingSince.IsZero() {
				failingSince = time.Now()
				c.progress.Waiting(current, kubeletError)
			}
		}
		isLate := time.Now().After(deadline)
		keepsFailing := kubeletError != "" && time.Since(failingSince) > c.giveUpAfter
		switch {
		case ctx.Err() != nil:
			c.end(current, inside.Fail, "interrupted")
		case apierrors.IsNotFound(err):
			c.end(current, inside.Fail, "something else deleted the pod")
		case err != nil && isLate:
			return err
		case seen.hasEnded() && current == Results:
			return c.takeResults(ctx, seen)
		case seen.hasEnded(), isLate, keepsFailing:
			c.end(current, inside.Fail, cmp.Or(kubeletError, timeoutMessage(current)))
		default:
			select {
			case <-time.After(c.pollEvery):
			case <-ctx.Done():
			}
			continue
		}
		return nil
	}
}

func (c *canary) detailOf(stage inside.StageName, seen podState) string {
	switch {
	case stage == Sandbox && seen.pod.Status.PodIP != "":
		return "address " + seen.pod.Status.PodIP
	case stage == Image:
		return c.imageDetail(seen)
	}
	return ""
}

func timeoutMessage(stage inside.StageName) string {
	if stage == Admit {
		return "kubelet has not picked up the pod"
	}
	return "the stage timed out, and kubelet does not say why"
}

func (c *canary) takeResults(ctx context.Context, seen podState) error {
	end := cmp.Or(canaryStatus(seen.pod).State.Terminated, &corev1.ContainerStateTerminated{})
	if strings.Contains(end.Message, "unknown command") {
		return fmt.Errorf("the pod started, but the image %s is too old to run the canary; upgrade the agent, "+
			"or name another with --image", c.report.Image)
	}
	var results inside.Results
	if json.Unmarshal([]byte(end.Message), &results) != nil || len(results.Stages) == 0 {
		c.end(Results, inside.Fail, fmt.Sprintf("the pod returned no results, and exited with status %d: %s",
			end.ExitCode, cmp.Or(seen.kubeletError(), end.Reason)))
		return nil
	}
	for _, stage := range results.Stages {
		if stage.Name == inside.DNS && results.DNSSilent && c.hasNoDNS(ctx) {
			stage.Status, stage.Detail = inside.Skipped, "the cluster has no DNS: no Service has port 53"
		}
		c.add(stage)
	}
	return nil
}

// hasNoDNS reports whether the cluster is known to run no DNS at all, which is not the fault of one node.
func (c *canary) hasNoDNS(ctx context.Context) bool {
	found := false
	err := cluster.Each(ctx, c.client, cluster.Services, "", metav1.ListOptions{}, func(s corev1.Service) {
		found = found || slices.ContainsFunc(s.Spec.Ports, func(port corev1.ServicePort) bool { return port.Port == dnsPort })
	})
	return err == nil && !found
}
