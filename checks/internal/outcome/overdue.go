package outcome

import (
	"slices"
	"sort"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// longWait is too long for a pod to wait at one stage even in a queue that moves.
const longWait = 5 * time.Minute

// fromLedger returns some of the ledger's pods, as failing ones with no error.
func fromLedger(s *facts.Snapshot, keep func(facts.LedgerPod) bool) (pods failingPods) {
	for _, pod := range s.Ledger.Value.Pods {
		if keep(pod) {
			pods = append(pods, facts.FailingPod{
				Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Stage: pod.Stage, First: pod.Since, Last: s.Time, Stuck: true,
			})
		}
	}
	return pods
}

// entryOf is zero for a pod that the ledger does not have.
func entryOf(s *facts.Snapshot, pod facts.FailingPod) facts.LedgerPod {
	// The agent sorts the ledger by UID. A snapshot that was written by hand need not be sorted.
	pods := s.Ledger.Value.Pods
	if i := sort.Search(len(pods), func(i int) bool { return pods[i].UID >= pod.UID }); i < len(pods) && pods[i].UID == pod.UID {
		return pods[i]
	}
	entry, _ := s.Ledger.Value.Pod(pod.UID)
	return entry
}

// isOverdue reports whether a pod has been at its stage for too long. A daemon that has just started gets its time again.
func isOverdue(s *facts.Snapshot, pod facts.LedgerPod) bool {
	return s.Time.Sub(xslices.Latest(pod.Since, s.Kubelet.Value.Started, s.Runtime.Value.Started)) > facts.StageDeadline
}

// hasFailure reports whether an error explains why a pod waits at its stage.
func hasFailure(s *facts.Snapshot, pod facts.LedgerPod) bool {
	isOfPod := func(f facts.FailingPod) bool { return f.UID == pod.UID && f.Stuck }
	return pod.HasError() || slices.ContainsFunc(s.Attempts.Value.Failing, isOfPod) || slices.ContainsFunc(s.Attempts.Value.Mistaken, isOfPod)
}

// overdueToStart returns the pods whose start has begun and not finished, with no error.
func overdueToStart(s *facts.Snapshot) failingPods {
	progressAt := onceForEachStage(func(stage facts.Stage) time.Time { return lastProgress(s, stage) })
	pods := fromLedger(s, func(pod facts.LedgerPod) bool {
		if !pod.Stage.IsStarting() || !isOverdue(s, pod) || hasFailure(s, pod) {
			return false
		}
		switch pod.Stage {
		case facts.StageVolumes:
			// Storage may take minutes to attach, and without its spec any pod may have some.
			if pod.HasClaims || len(pod.Drivers) > 0 || s.Ledger.Value.NoSpecs != "" {
				return false
			}
		case facts.StageImage:
			if !runtimeIsIdle(s) || mayBePulling(s) {
				return false
			}
		}
		return s.Time.Sub(progressAt(pod.Stage)) > facts.StageDeadline || s.Time.Sub(pod.Since) > longWait
	})
	for i, pod := range pods {
		// No pull is under way, so it is the container that is not created.
		if pod.Stage == facts.StageImage {
			pods[i].Stage = facts.StageCreate
		}
	}
	return pods
}

// onceForEachStage keeps an answer that takes a walk over all pods from being computed again for each of them.
func onceForEachStage[T any](compute func(facts.Stage) T) func(facts.Stage) T {
	answers := map[facts.Stage]T{}
	return func(stage facts.Stage) T {
		if _, isKnown := answers[stage]; !isKnown {
			answers[stage] = compute(stage)
		}
		return answers[stage]
	}
}

// lastProgress is when a new pod last got past a stage. In a burst of pods, each waits its turn.
func lastProgress(s *facts.Snapshot, stage facts.Stage) (last time.Time) {
	witness, _ := s.Ledger.Value.Witness()
	if stage.Before(facts.StageImage) {
		for _, sandbox := range s.Pods.Value.Sandboxes {
			if sandbox.Ready && sandbox.UID != witness.UID {
				last = xslices.Latest(last, sandbox.Created)
			}
		}
		return last
	}
	for _, container := range s.Pods.Value.Containers {
		if container.Attempt == 0 && (container.Running || container.Exited) && container.PodUID != witness.UID {
			last = xslices.Latest(last, container.Created)
		}
	}
	return last
}

// runtimeIsIdle is false while the runtime writes an image, however long that takes.
func runtimeIsIdle(s *facts.Snapshot) bool {
	const longerThanAPause = 25 * time.Second
	since := s.Ledger.Value.RuntimeIdleSince
	return !since.IsZero() && s.Time.Sub(since) > longerThanAPause
}

func mayBePulling(s *facts.Snapshot) bool {
	return len(s.Attempts.Value.Pulling) > 0 || !s.Logs.IsPresent()
}
