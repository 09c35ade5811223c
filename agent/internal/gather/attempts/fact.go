package attempts

import (
	"cmp"
	"slices"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/internal/logline"
)

func (r *Record) fact(ledger facts.Ledger) facts.Attempts {
	attempts := facts.Attempts{Succeeded: r.succeeded}
	for _, f := range r.failing {
		if !f.redacted {
			f.Error, f.redacted = logline.Excerpt(logline.Message{Body: f.Error}.Cause()), true
		}
		pod := f.FailingPod
		entry, _ := ledger.Pod(pod.UID)
		pod.Namespace, pod.Name = cmp.Or(pod.Namespace, entry.Namespace), cmp.Or(pod.Name, entry.Name)
		if !f.isMistake || overrulesWording(entry, pod.Stage) {
			attempts.Failing = append(attempts.Failing, pod)
			continue
		}
		if pod.Reason == "" {
			pod.Error = ""
		}
		attempts.Mistaken = append(attempts.Mistaken, pod)
	}
	for _, pods := range [][]facts.FailingPod{attempts.Failing, attempts.Mistaken} {
		xslices.Sort(pods, func(a, b facts.FailingPod) int {
			return cmp.Or(a.First.Compare(b.First), cmp.Compare(a.UID, b.UID), cmp.Compare(a.Stage, b.Stage))
		})
	}
	for _, pod := range ledger.Pods {
		if pod.Stage.IsStarting() && !slices.ContainsFunc(attempts.Mistaken, func(f facts.FailingPod) bool { return f.UID == pod.UID }) {
			attempts.Unstarted++
		}
	}
	for image, began := range r.openPulls {
		attempts.Pulling = append(attempts.Pulling, facts.OpenPull{Image: logline.Excerpt(image), Began: began})
	}
	xslices.Sort(attempts.Pulling, func(a, b facts.OpenPull) int { return cmp.Or(a.Began.Compare(b.Began), cmp.Compare(a.Image, b.Image)) })
	for _, stage := range stages {
		for _, result := range []facts.AttemptResult{facts.AttemptSuccess, facts.AttemptFailure, facts.AttemptPodError} {
			total := facts.AttemptTotal{Stage: stage, Result: result, Count: r.totals[totalKey{stage, result}]}
			attempts.Totals = append(attempts.Totals, total)
		}
	}
	return attempts
}

// overrulesWording reports whether evidence shows that a pod's spec is sound, whatever its error says. The witness's
// spec is ours. A pod that has worked can still lose a Secret or an image, but those fail at other stages.
func overrulesWording(pod facts.LedgerPod, stage facts.Stage) bool {
	return pod.Witness && stage != facts.StageImage || pod.Worked && (stage == facts.StageSandbox || stage == facts.StageStart)
}
