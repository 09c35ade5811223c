package outcome

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/daemon"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/logtext"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

const (
	// volumeExpiry outlasts the longest pause between two attempts at a volume.
	volumeExpiry = 135 * time.Second
	// timeoutExpiry outlasts a call to the runtime that runs into kubelet's longest timeout.
	timeoutExpiry = 5 * time.Minute
	// minFailingSpan tells a retry from one burst.
	minFailingSpan = 5 * time.Second
	// minNamespaces tells what several tenants meet from the trouble of one.
	minNamespaces = 2
	// namedPods is how many pods a finding's evidence names.
	namedPods = 5
)

// failingPods is several pods' failures taken together.
type failingPods []facts.FailingPod

// stillFailing returns the pods that are stuck, or whose next failure is not yet overdue.
func stillFailing(s *facts.Snapshot, stages ...facts.Stage) failingPods {
	return failingPods(s.Attempts.Value.Failing).current(s, stages...)
}

func (p failingPods) current(s *facts.Snapshot, stages ...facts.Stage) failingPods {
	return p.where(func(pod facts.FailingPod) bool {
		isRecent := s.Time.Sub(xslices.Latest(pod.Last, pod.Waiting)) <= expiry(s, pod)
		return slices.Contains(stages, pod.Stage) && (pod.Stuck || isRecent)
	})
}

// expiry is how long after its last failure a pod still counts as failing.
func expiry(s *facts.Snapshot, pod facts.FailingPod) time.Duration {
	switch {
	case pod.Last.Before(xslices.Latest(s.Kubelet.Value.Started, s.Runtime.Value.Started)):
		// A restart of either daemon ends the call that hung, and kubelet tries again at once.
		return facts.RetryWindow
	case pod.Stage == facts.StageImage && strings.Contains(pod.Error, "context canceled"):
		// containerd cancels the next pull too only after 5 minutes without progress.
		return timeoutExpiry + 2*facts.RetryWindow
	case timedOut(pod), pod.Reason == finding.OVNPortBindingTimeout:
		return timeoutExpiry
	case pod.Stage == facts.StageVolumes:
		// kubelet doubles its pause each time, so the next one is as long as all before it.
		return min(facts.RetryWindow+pod.Last.Sub(pod.First), volumeExpiry)
	default:
		return facts.RetryWindow
	}
}

func timedOut(pod facts.FailingPod) bool {
	return pod.Stage != facts.StageImage && strings.Contains(pod.Error, "deadline exceeded") || pod.Reason == finding.SandboxCreateTimeout
}

// repeated keeps the pods that have failed more than once. A timeout has lasted for minutes when it is logged.
func (p failingPods) repeated() failingPods {
	return p.where(func(pod facts.FailingPod) bool { return pod.Last.Sub(pod.First) >= minFailingSpan || timedOut(pod) })
}

func (p failingPods) where(keep func(facts.FailingPod) bool) failingPods {
	return xslices.Filter(p, keep)
}

// distinct lists the values that the pods have, sorted, without the empty one.
func (p failingPods) distinct(value func(facts.FailingPod) string) (values []string) {
	for _, pod := range p {
		if v := value(pod); v != "" && !slices.Contains(values, v) {
			values = append(values, v)
		}
	}
	slices.Sort(values)
	return values
}

func (p failingPods) namespaces() []string {
	return p.distinct(func(pod facts.FailingPod) string { return pod.Namespace })
}

func (p failingPods) since() time.Time {
	return slices.MinFunc(p, func(a, b facts.FailingPod) int { return a.First.Compare(b.First) }).First
}

// particulars are the IDs, addresses and numbers in which one error differs from pod to pod.
var particulars = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[0-9a-f_-]{12,}|\d+`) })

// mostCommon returns the oldest pod with the error that the most pods have.
func (p failingPods) mostCommon() facts.FailingPod {
	shapes, counts := make([]string, len(p)), map[string]int{}
	for i, pod := range p {
		anonymous := strings.ReplaceAll(pod.Error, pod.Namespace+"_"+pod.Name, "")
		shapes[i] = string(pod.Stage) + particulars().ReplaceAllString(anonymous, "")
		// A pod that only waits tells less than any error.
		if counts[shapes[i]]++; pod.Error != "" {
			counts[shapes[i]] += len(p)
		}
	}
	best := 0
	for i, shape := range shapes {
		if counts[shape] > counts[shapes[best]] {
			best = i
		}
	}
	return p[best]
}

func (p failingPods) mostCommonError() string {
	if err := p.mostCommon().Error; err != "" {
		return "The most common error is: " + logtext.Explained(err)
	}
	return "They have waited too long, and no error is logged."
}

// tally names the first few pods. It is evidence, since a message that changes is written to the Node again.
func (p failingPods) tally(now time.Time) string {
	if p.attempts() == 0 {
		return fmt.Sprintf("waiting for up to %s: %s", daemon.Elapsed(now.Sub(p.since())), p.names())
	}
	return fmt.Sprintf("%d failed attempts in %s: %s", p.attempts(), daemon.Elapsed(now.Sub(p.since())), p.names())
}

func (p failingPods) attempts() (count int) {
	for _, pod := range p {
		count += pod.Count
	}
	return count
}

func (p failingPods) names() string {
	names := xslices.Map(p[:min(len(p), namedPods)], func(pod facts.FailingPod) string {
		return strings.TrimPrefix(pod.Namespace+"/"+cmp.Or(pod.Name, pod.UID), "/")
	})
	if len(p) > namedPods {
		names = append(names, fmt.Sprintf("and %d more", len(p)-namedPods))
	}
	return strings.Join(names, ", ")
}

func (p failingPods) refs() (refs []finding.PodRef) {
	for _, pod := range p {
		if pod.Name != "" {
			refs = append(refs, finding.PodRef{Namespace: pod.Namespace, Name: pod.Name})
		}
	}
	return refs
}

// quiet is the result where nothing fails. It passes only if the thing has been seen to work.
func quiet(s *facts.Snapshot, worked time.Time, what string) rule.Result {
	switch {
	case !s.Attempts.IsPresent():
		return rule.Without(s.Attempts, "kubelet's attempts")
	case s.Logs.IsUnreadable():
		return rule.Without(s.Logs, "the logs")
	case !s.Logs.IsPresent():
		return rule.Skip("most failures show only in kubelet's log, and this host has none that can be found")
	case worked.IsZero():
		return rule.Skip("no %s lately, and none is failing", what)
	}
	return rule.Pass("the last %s %s ago, and no pod is failing because of this node", what, daemon.Elapsed(s.Time.Sub(worked)))
}
