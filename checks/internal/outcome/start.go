package outcome

import (
	"fmt"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// holdForRetry lets kubelet try once more, so that a fault that was just cured leaves no finding behind.
const holdForRetry = 20 * time.Second

func init() { topics.Add(10, startTopic) }

func startTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{{
			Code: finding.PodStartFailing, Severity: finding.Critical, Hold: holdForRetry, Breaks: finding.PodsStart, Basis: finding.Certain,
			Causes: []finding.Code{finding.KernelModuleMissing},
		}},
		Checks: []rule.Check{{Name: "pods-start", Reasons: []finding.Code{finding.PodStartFailing}, Run: podsStart}},
	}
}

var startStages = []facts.Stage{facts.StageAdmission, facts.StageVolumes, facts.StageSandbox, facts.StageCreate, facts.StageStart}

// lastSuccess returns when a pod was last seen to pass a stage, and when one last may have.
func lastSuccess(s *facts.Snapshot, stage facts.Stage) (confirmed, possible time.Time) {
	succeeded := s.Attempts.Value.Succeeded
	switch stage {
	case facts.StageAdmission, facts.StageVolumes:
		return succeeded.Sandbox, succeeded.Sandbox
	case facts.StageSandbox:
		return s.LastNetworked(), xslices.Latest(s.LastNetworked(), succeeded.MaybeNetworked)
	default:
		return succeeded.Container, succeeded.Container
	}
}

// failingToStart returns the pods that have failed or waited since the last success at their stage,
// and those among them that had not begun to before it. A pod that fails while others start proves little.
func failingToStart(s *facts.Snapshot) (all, uncontradicted failingPods) {
	// A disk fails a few times whenever it is attached, and the witness has none to compare with.
	all = stillFailing(s, startStages...).where(func(pod facts.FailingPod) bool { return pod.Driver == "" })
	all = append(all, overdueToStart(s)...).sinceLastSuccess(s)
	return all, all.uncontradicted(s)
}

// sinceLastSuccess drops the pods that may have been cured. One that is still stuck stays if only the control has succeeded.
func (p failingPods) sinceLastSuccess(s *facts.Snapshot) failingPods {
	possibleAt := onceForEachStage(func(stage facts.Stage) time.Time { _, possible := lastSuccess(s, stage); return possible })
	onlyTheControl := onceForEachStage(func(stage facts.Stage) bool { return isTheControls(s, possibleAt(stage)) })
	return p.where(func(pod facts.FailingPod) bool {
		return pod.Last.After(possibleAt(pod.Stage)) || pod.Stuck && onlyTheControl(pod.Stage)
	})
}

func (p failingPods) uncontradicted(s *facts.Snapshot) failingPods {
	confirmedAt := onceForEachStage(func(stage facts.Stage) time.Time { confirmed, _ := lastSuccess(s, stage); return confirmed })
	return p.where(func(pod facts.FailingPod) bool { return pod.First.After(confirmedAt(pod.Stage)) })
}

func podsStart(s *facts.Snapshot) rule.Result {
	all, _ := failingToStart(s)
	var found []finding.Finding
	if pods, blame := weigh(s, all.repeated()); len(pods) > 0 {
		found = append(found, blame.applyTo(startFinding(s, pods)))
	}
	if found = append(found, volumesByDriver(s)...); len(found) > 0 {
		return rule.Fail(found[0], found[1:]...)
	}
	if s.Ledger.IsUnreadable() && s.Runtime.Value.Status != nil {
		return rule.Without(s.Ledger, "the ledger of pods")
	}
	return quiet(s, s.Attempts.Value.Succeeded.Container, "container started")
}

func startFinding(s *facts.Snapshot, pods failingPods) finding.Finding {
	example := pods.mostCommon()
	where := map[facts.Stage]string{
		facts.StageAdmission: "kubelet does not take them up",
		facts.StageVolumes:   "kubelet can't prepare their cgroups, directories or volumes",
		facts.StageSandbox:   "their sandboxes can't be created",
		facts.StageCreate:    "their containers can't be created",
		facts.StageStart:     "their containers can't be started",
	}[example.Stage]
	log := remedy.ReadLog(remedy.Runtime)
	if example.Stage.Before(facts.StageSandbox) {
		log = remedy.ReadLog(remedy.Kubelet)
	}
	f := finding.Finding{
		Reason: finding.PodStartFailing, Since: pods.since(), Pods: pods.refs(),
		Message:  fmt.Sprintf("Pods fail to start: %s.%s %s", where, inCommon(s, pods), pods.mostCommonError()),
		Evidence: []string{pods.tally(s.Time)},
		Steps:    remedy.Steps{log},
		// Every node refuses pods in these words until its network is installed.
		AwaitsStart: strings.HasPrefix(example.Error, "network is not ready"),
	}
	if isDenied(example) {
		return withMountOptions(s, f)
	}
	return f
}

// volumesByDriver finds a storage driver for which the pods of several tenants wait. One tenant's wait may be its own volume's.
func volumesByDriver(s *facts.Snapshot) (found []finding.Finding) {
	waiting := fromLedger(s, func(pod facts.LedgerPod) bool {
		return pod.Stage == facts.StageVolumes && s.Time.Sub(pod.Since) > facts.StageDeadline
	})
	for i, pod := range waiting {
		if logged, found := xslices.Find(s.Attempts.Value.Failing, func(f facts.FailingPod) bool { return f.UID == pod.UID }); found {
			waiting[i].Error, waiting[i].Driver = logged.Error, logged.Driver
		}
	}
	for _, need := range needsOf(s, waiting) {
		pods := waiting.needing(s, need)
		if need.kind != needsDriver || len(pods.namespaces()) < minNamespaces || need.isMetSince(s, pods.since()) {
			continue
		}
		found = append(found, finding.Finding{
			Reason: finding.PodStartFailing, Since: pods.since(), Pods: pods.refs(), Evidence: []string{pods.tally(s.Time)},
			Message:        fmt.Sprintf("Pods wait for their volumes. All of them use %s. %s", need, pods.mostCommonError()),
			WarningBecause: "the cause may lie in the storage, and pods without such a volume are not affected",
			Steps:          remedy.Steps{remedy.SearchLog(remedy.Kubelet, "grep MountVolume | tail -n 20")},
		})
	}
	return found
}
