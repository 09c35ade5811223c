package facts

import (
	"slices"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// FailingSandboxes returns the pods whose latest attempt failed at the sandbox, whoever is to blame.
func (a Attempts) FailingSandboxes() []FailingPod {
	return xslices.Filter(slices.Concat(a.Failing, a.Mistaken), func(pod FailingPod) bool { return pod.Stage == StageSandbox })
}

// Logged is the logs' matches and the failing sandboxes together, for a check that asks when a reason was last seen.
// A sandbox has only its first and its last time.
func (s *Snapshot) Logged() Logs {
	logs := s.Logs.Value
	logs.Matches = slices.Concat(logs.Matches, xslices.Map(s.Attempts.Value.FailingSandboxes(), func(pod FailingPod) LogMatch {
		return LogMatch{
			Reason: pod.Reason, Weight: pod.Weight, Kind: LogSandbox, Component: finding.Kubelet, Unit: s.Kubelet.Value.Unit,
			Namespace: pod.Namespace, Pod: pod.Name, Times: []time.Time{pod.First, pod.Last}, Line: pod.Error, Detail: pod.Error,
		}
	}))
	return logs
}

// Migrated returns the snapshot with its failing sandboxes in Attempts. Up to release 0.2.0 they were saved among the logs' matches.
func (s *Snapshot) Migrated() *Snapshot {
	isSandbox := func(m LogMatch) bool { return m.Kind == LogSandbox && len(m.Times) > 0 }
	matches := xslices.Filter(s.Logs.Value.Matches, isSandbox)
	if len(matches) == 0 {
		return s
	}
	migrated := *s
	migrated.Logs.Value.Matches = xslices.Filter(s.Logs.Value.Matches, func(m LogMatch) bool { return m.Kind != LogSandbox })
	attempts := &migrated.Attempts.Value
	attempts.Failing, attempts.Mistaken = slices.Clone(attempts.Failing), slices.Clone(attempts.Mistaken)
	// kubelet logs one failure in several lines.
	const sameFailure = 2 * time.Second
	xslices.SortStable(matches, func(a, b LogMatch) int { return a.Last().Compare(b.Last()) })
	for _, m := range matches {
		i := slices.IndexFunc(attempts.Failing, func(pod FailingPod) bool {
			return pod.Namespace == m.Namespace && pod.Name == m.Pod && pod.Stage == StageSandbox
		})
		pod := FailingPod{
			Namespace: m.Namespace, Name: m.Pod, Stage: StageSandbox, Error: m.Detail, Reason: m.Reason, Weight: m.Weight,
			Count: len(m.Times), First: m.Times[0], Last: m.Last(),
		}
		switch {
		case i >= 0 && attempts.Failing[i].Last.Sub(m.Last()) <= sameFailure:
			known := &attempts.Failing[i]
			known.Reason, known.Weight, known.Last = m.Reason, m.Weight, slices.MaxFunc([]time.Time{known.Last, m.Last()}, time.Time.Compare)
		case i >= 0:
		case s.Attempts.IsPresent(), m.Weight == finding.Hints:
			// The record of attempts left it out as the pod's own mistake, or because the pod has started since.
			attempts.Mistaken = append(attempts.Mistaken, pod)
		default:
			attempts.Failing = append(attempts.Failing, pod)
		}
	}
	if s.Attempts.State == "" {
		migrated.Attempts.State, attempts.Succeeded.MaybeNetworked = StatePresent, s.Pods.Value.lastEnded()
	}
	return &migrated
}

// lastEnded is when the latest tenant's sandbox was made that got as far as a container, and has since been
// stopped. It is the only sign of such a success in a snapshot that has no Attempts.
func (p Pods) lastEnded() (last time.Time) {
	for _, container := range p.Containers {
		sandbox, _ := p.Sandbox(container.SandboxID)
		if !sandbox.Ready && !sandbox.Static && !strings.HasSuffix(sandbox.Namespace, "-system") && sandbox.Created.After(last) {
			last = sandbox.Created
		}
	}
	return last
}
