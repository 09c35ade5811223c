package outcome

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/daemon"
)

// Sandboxes are pods that fail to get their sandboxes, for the findings that the wording of their errors names.
type Sandboxes struct {
	snapshot *facts.Snapshot
	pods     failingPods
}

// FailingSandboxes returns those that have failed since a pod last got its network.
func FailingSandboxes(s *facts.Snapshot) Sandboxes {
	pods := failingPods(s.Attempts.Value.FailingSandboxes()).current(s, facts.StageSandbox).sinceLastSuccess(s)
	return Sandboxes{s, pods.where(func(pod facts.FailingPod) bool {
		// A restart of the runtime may have cured a pod that is not known to wait any more.
		return pod.Stuck || pod.Last.After(s.Runtime.Value.Started)
	})}
}

// Where keeps some of them.
func (b Sandboxes) Where(keep func(facts.FailingPod) bool) Sandboxes {
	return Sandboxes{b.snapshot, b.pods.where(keep)}
}

// Reasons lists what their errors mean.
func (b Sandboxes) Reasons() (codes []finding.Code) {
	for _, code := range b.pods.distinct(func(pod facts.FailingPod) string { return string(pod.Reason) }) {
		codes = append(codes, finding.Code(code))
	}
	return codes
}

// Latest returns the pod that failed last.
func (b Sandboxes) Latest() (pod facts.FailingPod, found bool) {
	if len(b.pods) == 0 {
		return pod, false
	}
	return slices.MaxFunc(b.pods, func(a, b facts.FailingPod) int { return a.Last.Compare(b.Last) }), true
}

// Since is when the first of them began to fail. There must be one.
func (b Sandboxes) Since() time.Time { return b.pods.since() }

// Tally counts their failures. There must be one.
func (b Sandboxes) Tally() string {
	noun := "pod sandboxes"
	if b.pods.attempts() == 1 {
		noun = "pod sandbox"
	}
	return fmt.Sprintf("%d %s failed within %s", b.pods.attempts(), noun, daemon.Elapsed(b.snapshot.Time.Sub(b.Since())))
}

// AreWidespread reports whether several tenants' sandboxes have failed for longer than two retries.
func (b Sandboxes) AreWidespread() bool {
	last, _ := b.Latest()
	return len(b.pods.namespaces()) >= minNamespaces && last.Last.Sub(b.Since()) >= facts.RetryWindow
}

// Weigh completes the finding that their errors name, by the table of evidence. It returns false if they are worth none.
func (b Sandboxes) Weigh(f finding.Finding) (finding.Finding, bool) {
	pods, blame := weigh(b.snapshot, b.pods.repeated())
	if len(pods) == 0 {
		return f, false
	}
	f.Since, f.Pods = pods.since(), pods.refs()
	f.Evidence = []string{b.Where(func(pod facts.FailingPod) bool { return slices.Contains(pods, pod) }).Tally() + " in " + strings.Join(pods.namespaces(), ", ")}
	return blame.applyTo(f), true
}
