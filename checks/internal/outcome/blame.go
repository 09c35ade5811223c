package outcome

import (
	"slices"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// blame is what the evidence says of some failing pods. An error's words are no evidence against the node, because
// a tenant can choose them. State that explains the failures is weighed later, by package verdict.
type blame struct {
	// provenBy is the evidence that the node is at fault. Only that makes a finding critical.
	provenBy string
	// warningBecause says why the node as a whole is not, or is not shown to be.
	warningBecause string
	isUndecided    bool
	// decide is the step that would decide it.
	decide, cordon remedy.Steps
}

func (b blame) applyTo(f finding.Finding) finding.Finding {
	f.WarningBecause, f.Undecided = b.warningBecause, b.isUndecided
	if b.provenBy != "" {
		// The witness has been retried already.
		f.Evidence, f.Hold = append(f.Evidence, b.provenBy), max(f.Hold, finding.HoldDefault)
	}
	// A finding with no steps of its own gets its runbook's.
	if len(f.Steps) > 0 {
		f.Steps = slices.Concat(b.cordon, b.decide, f.Steps)
	}
	return f
}

func proven(s *facts.Snapshot, evidence string) blame {
	return blame{provenBy: evidence, cordon: remedy.Steps{remedy.Run("kubectl cordon %s", s.NodeName)}}
}

func undecided(s *facts.Snapshot, pods failingPods) blame {
	b := blame{isUndecided: true, decide: remedy.Steps{
		remedy.Run("kubectl nodewhy canary %s", s.NodeName).Note("shows whether this node can start any pod"),
	}}
	if len(pods.namespaces()) < minNamespaces {
		b.warningBecause = "only one namespace is affected so far, so the cause may lie in its pods"
	}
	return b
}

// partial is for pods that fail on a node where others work.
func partial(pods failingPods, because string) blame {
	b := blame{warningBecause: because}
	if refs := pods.refs(); len(refs) > 0 {
		b.decide = remedy.Steps{
			remedy.Run("kubectl nodewhy pod %s -n %s", refs[0].Name, refs[0].Namespace).Note("compares it with its siblings on other nodes"),
		}
	}
	return b
}

// weigh applies the table of evidence to pods that fail to start. It returns those that are worth a finding, if any.
func weigh(s *facts.Snapshot, all failingPods) (failingPods, blame) {
	tenants, uncontradicted := all.withoutWitness(s), all.uncontradicted(s)
	suspects := uncontradicted.withoutWitness(s)
	haveWorked := tenants.where(func(pod facts.FailingPod) bool { return entryOf(s, pod).Worked })
	withoutCgroup := tenants.where(func(pod facts.FailingPod) bool { return entryOf(s, pod).LacksCgroup && pod.Count > 1 })
	switch {
	case witnessCounts(s, uncontradicted, tenants):
		return all, proven(s, "the witness, whose spec is nodewhy's own, fails too, and no pod has passed that stage since")
	case len(withoutCgroup) > 0 && witnessStartedSince(s, withoutCgroup.since()):
		return withoutCgroup, proven(s, "the witness got its cgroup meanwhile, but pods that ask for no resources get none")
	case len(suspects) > 0 && (len(suspects.namespaces()) >= minNamespaces || len(tenants.namespaces()) < minNamespaces):
		return suspects, undecided(s, suspects)
	case len(tenants.namespaces()) >= minNamespaces && witnessStartedSince(s, tenants.since()):
		return tenants, partial(tenants, "the witness has started meanwhile, so the node as a whole works")
	case len(tenants.namespaces()) >= minNamespaces:
		return tenants, partial(tenants, "other pods have started meanwhile, so the cause may lie in these")
	default:
		return haveWorked, partial(haveWorked, "other pods start; but these have worked on this node before, so it may lack something that they need")
	}
}

func (p failingPods) withoutWitness(s *facts.Snapshot) failingPods {
	return p.where(func(pod facts.FailingPod) bool { return !entryOf(s, pod).Witness })
}

// witnessCounts reports whether the witness is among the failing pods, and that says something of the node.
// A witness that alone has never run here may be one that the cluster's policy has changed or refused.
func witnessCounts(s *facts.Snapshot, failing, tenants failingPods) bool {
	witness, exists := s.Ledger.Value.Witness()
	fails := exists && slices.ContainsFunc(failing, func(pod facts.FailingPod) bool { return pod.UID == witness.UID })
	return fails && (len(tenants) > 0 || witness.Worked || !s.Ledger.Value.LastControl.IsZero())
}

// witnessStarted is when the witness's sandbox was made. It is zero unless the witness works.
func witnessStarted(s *facts.Snapshot) (started time.Time) {
	witness, _ := s.Ledger.Value.Witness()
	for _, sandbox := range s.Pods.Value.Sandboxes {
		if witness.Stage == facts.StageWorking && sandbox.UID == witness.UID && sandbox.Ready {
			started = sandbox.Created
		}
	}
	return started
}

func witnessStartedSince(s *facts.Snapshot, since time.Time) bool {
	return witnessStarted(s).After(since)
}

// isTheControls reports whether the last success is only that of a witness that the agent had started again.
func isTheControls(s *facts.Snapshot, success time.Time) bool {
	control := s.Ledger.Value.LastControl
	return !control.IsZero() && success.After(control) && lastProgress(s, facts.StageSandbox).Before(control)
}

// NeedsControl reports whether pods fail in a way that a new start of the witness would decide, and their earliest stage.
func NeedsControl(s *facts.Snapshot) (stage facts.Stage, isNeeded bool) {
	all, uncontradicted := failingToStart(s)
	witnessStart := witnessStarted(s)
	// Words that blame the pods may be wrong, so the same words in several namespaces are put to the test too.
	mistaken := failingPods(s.Attempts.Value.Mistaken).current(s, facts.StageSandbox, facts.StageStart).uncontradicted(s).repeated()
	for _, suspects := range []struct {
		pods       failingPods
		namespaces int
	}{
		{uncontradicted.repeated(), 0}, {uncontradicted, minNamespaces}, {all.repeated(), minNamespaces}, {mistaken, minNamespaces},
		{notStayingUp(s, facts.StageCrashing), minNamespaces},
	} {
		pods := suspects.pods.withoutWitness(s).where(func(pod facts.FailingPod) bool {
			// While a daemon restarts, every attempt fails for a moment.
			return pod.First.After(witnessStart) && pod.Last.After(xslices.Latest(s.Kubelet.Value.Started, s.Runtime.Value.Started))
		})
		if len(pods) > 0 && len(pods.namespaces()) >= suspects.namespaces {
			stage = pods[0].Stage
			for _, pod := range pods {
				if pod.Stage.Before(stage) {
					stage = pod.Stage
				}
			}
			return stage, true
		}
	}
	return "", false
}
