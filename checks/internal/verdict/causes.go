package verdict

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/outcome"
)

// CausesOf completes the declared causes of failing pods with every reason that Breaks
// what they need. So a new reason explains failing pods without being listed anywhere.
func CausesOf(symptom finding.Reason, all []finding.Reason) []finding.Code {
	needs := map[finding.Code][]finding.Outcome{
		finding.PodStartFailing:  {finding.PodsStart, finding.PodsGetNetwork, finding.ClusterWorks},
		finding.PodStopFailing:   {finding.PodsStart, finding.PodsGetNetwork, finding.PodsStop},
		finding.PodsCrashing:     {finding.PodsStayUp},
		finding.ImagePullFailing: {finding.ImagesPull},
	}[symptom.Code]
	causes := slices.Clone(symptom.Causes)
	for _, needed := range needs {
		for _, reason := range all {
			if reason.Breaks == needed && reason.Area != finding.AreaOutcome && !slices.Contains(causes, reason.Code) {
				causes = append(causes, reason.Code)
			}
		}
	}
	return causes
}

// rootCause follows the declared causes, which a test keeps acyclic apart from PacketsDropped.
func (d decision) rootCause(f finding.Finding, present map[finding.Code]finding.Finding) finding.Code {
	for _, code := range d.reason(f.Reason).Causes {
		if cause, found := present[code]; found && d.canExplain(cause, f) {
			if root := d.rootCause(cause, withoutDrop(present, code)); root != f.Reason {
				return cmp.Or(root, code)
			}
		}
	}
	return ""
}

// withoutDrop keeps PacketsDropped from being followed twice. A drop can break Services, and broken Services
// can stop the network's agent and so cause a drop.
func withoutDrop(present map[finding.Code]finding.Finding, followed finding.Code) map[finding.Code]finding.Finding {
	if followed == finding.PacketsDropped {
		present = maps.Clone(present)
		delete(present, followed)
	}
	return present
}

func (d decision) canExplain(cause, symptom finding.Finding) bool {
	wouldHideCritical := symptom.Severity == finding.Critical && cause.Severity != finding.Critical
	isBystander := d.reason(cause.Reason).ExplainsPodsOnlyIfCritical && cause.Severity != finding.Critical &&
		d.reason(symptom.Reason).Area == finding.AreaOutcome
	if wouldHideCritical || isBystander || slices.Contains(symptom.Unrelated, cause.Reason) {
		return false
	}
	return symptom.Reason != finding.PodStartFailing || d.snapshot == nil || d.fitsFailingStage(cause)
}

// fitsFailingStage reports whether a fault can stop pods at the stage where they now fail:
// the pod network matters only to a sandbox, and the API server only before it.
func (d decision) fitsFailingStage(cause finding.Finding) bool {
	if cause.Reason == finding.KernelModuleMissing {
		_, lacksOverlay := d.snapshot.Modules.Value.Ban(facts.OverlayModule)
		return lacksOverlay
	}
	switch d.reason(cause.Reason).Breaks {
	case finding.PodsGetNetwork:
		// While the network is not ready, kubelet does not even prepare a pod. Without its log, that is all that shows.
		return outcome.StartFailsAt(d.snapshot, facts.StageSandbox) || !d.snapshot.Logs.IsPresent() && outcome.StartFailsAt(d.snapshot, facts.StageVolumes)
	case finding.ClusterWorks:
		return outcome.StartFailsAt(d.snapshot, facts.StageAdmission, facts.StageVolumes)
	default:
		return true
	}
}
