package outcome

import (
	"slices"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
)

func init() { topics.Add(30, stopTopic) }

func stopTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{{
			Code: finding.PodStopFailing, Severity: finding.Warning, Hold: holdForRetry, Breaks: finding.PodsStop, Basis: finding.Certain,
			Traits: finding.BlocksStop,
		}},
		Checks: []rule.Check{{Name: "pods-stop", Reasons: []finding.Code{finding.PodStopFailing}, Run: podsStop}},
	}
}

func podsStop(s *facts.Snapshot) rule.Result {
	pods := stillFailing(s, facts.StageStop).repeated().where(func(pod facts.FailingPod) bool {
		// Timeouts are minutes apart, so between them the runtime says whether the pod is still there.
		isThere := slices.ContainsFunc(s.Pods.Value.Sandboxes, func(sandbox facts.Sandbox) bool {
			return sandbox.UID == pod.UID && sandbox.Ready
		})
		return isThere || pod.Stuck || !s.Pods.IsPresent() || s.Time.Sub(pod.Last) <= facts.RetryWindow
	})
	pods = append(pods, fromLedger(s, func(pod facts.LedgerPod) bool {
		isListed := slices.ContainsFunc(pods, func(f facts.FailingPod) bool { return f.UID == pod.UID })
		isMistake := slices.ContainsFunc(s.Attempts.Value.Mistaken, func(f facts.FailingPod) bool { return f.UID == pod.UID })
		return pod.Stage == facts.StageStop && isOverdue(s, pod) && !isListed && !isMistake
	})...)
	if len(pods) == 0 {
		return quiet(s, s.Attempts.Value.Succeeded.Stop, "pod stopped")
	}
	return rule.Fail(finding.Finding{
		Reason: finding.PodStopFailing, Since: pods.since(), Pods: pods.refs(),
		Message:  "Pods can't be stopped." + inCommon(s, pods) + " " + pods.mostCommonError(),
		Evidence: []string{pods.tally(s.Time)},
		Steps:    remedy.Steps{remedy.Run("ps -eo pid,stat,cmd | awk '$2 ~ /^[DT]/'"), remedy.ReadLog(remedy.Runtime)},
	})
}
