package runtime

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

func init() { topics.Add(35, needsTopic) }

func needsTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{
			{
				Code: finding.RuntimeDependencyBroken, Severity: finding.Critical, Hold: finding.HoldRestart,
				Breaks: finding.PodsStart, Basis: finding.Inferred, Explains: []finding.Code{finding.SandboxCreateTimeout},
			},
			{
				Code: finding.PullDependencyBroken, Severity: finding.Critical, Breaks: finding.ImagesPull, Basis: finding.Certain,
				Causes: []finding.Code{finding.DefaultRouteMissing}, Explains: []finding.Code{finding.SandboxImageUnavailable},
			},
		},
		Checks: []rule.Check{
			{Name: "runtime-dependencies", Run: runtimeNeeds, Reasons: []finding.Code{finding.RuntimeDependencyBroken}},
			{Name: "pull-dependencies", Run: pullNeeds, Reasons: []finding.Code{finding.PullDependencyBroken}},
		},
	}
}

func runtimeNeeds(s *facts.Snapshot) rule.Result {
	needs, present := s.RuntimeNeeds.Get()
	if !present {
		return rule.Without(s.RuntimeNeeds, "what the runtime depends on")
	}
	n := nodeOf(s)
	var findings []finding.Finding
	for _, need := range needs {
		hurt := xslices.Filter(s.FailingInRuntime(), func(pod facts.FailingPod) bool {
			// Only a pod that asks for a device gets what a CDI spec has.
			inLedger, _ := s.Ledger.Value.Pod(pod.UID)
			mayUse := need.Kind != facts.NeedCDI || len(inLedger.Resources) > 0 || strings.Contains(pod.Error, "CDI")
			return need.ByAll || mayUse && need.Explains(pod)
		})
		f := n.unmet(finding.RuntimeDependencyBroken, need)
		switch {
		case need.ByAll:
			f.Message += " Every pod needs it."
			findings = append(findings, hurting(s, f, uidsOf(hurt)))
		case len(hurt) > 0:
			f.Since, f.Hold, f.Basis = hurt[0].First, finding.HoldDefault, finding.Certain
			f.Evidence = append(f.Evidence, "the error is: "+hurt[0].Error)
			findings = append(findings, hurtingSome(s, f, uidsOf(hurt)))
		}
	}
	findings = slices.Concat(findings, hungHelpers(s), frozenPods(s))
	return rule.Conclude(findings, "no hook, plugin, file or privilege that %s needs for pods is missing", n.Kind)
}

func hungHelpers(s *facts.Snapshot) (findings []finding.Finding) {
	helpers := xslices.Filter(s.Blockers.Value, func(b facts.Blocker) bool { return b.Kind == facts.BlockerHelper })
	for i, helper := range helpers {
		isSame := func(other facts.Blocker) bool { return other.Path == helper.Path }
		if slices.IndexFunc(helpers, isSame) != i {
			continue
		}
		calls := xslices.Filter(helpers, isSame)
		f := finding.Finding{
			Reason: finding.RuntimeDependencyBroken, Basis: finding.Certain, Hold: finding.HoldDefault,
			Message: fmt.Sprintf("The runtime runs %s to start a container, and that does not end (process %d).", helper.Path, helper.Process.PID),
			Steps: remedy.Steps{
				remedy.Advise("Fix %s, or remove it from the runtime's hooks. Then end the calls that hang.", helper.Path),
				remedy.Kill(xslices.Map(calls, func(b facts.Blocker) int { return b.Process.PID })...),
			},
		}
		uids := xslices.Map(calls, func(b facts.Blocker) string { return b.PodUID })
		findings = append(findings, hurtingSome(s, f, uids))
	}
	return findings
}

// pullNeeds raises a critical finding only for a registry that has served this node. Any tenant
// can make a pull fail, and a node whose images are all imported needs no resolver or proxy.
func pullNeeds(s *facts.Snapshot) rule.Result {
	needs, present := s.PullNeeds.Get()
	if !present {
		return rule.Without(s.PullNeeds, "what pulls go through")
	}
	pulls := s.Attempts.Value.Succeeded.Pulls
	var findings []finding.Finding
	for _, need := range needs {
		hurt := xslices.Filter(s.FailingAt(facts.StageImage), need.Explains)
		if len(hurt) == 0 {
			continue
		}
		f := nodeOf(s).unmet(finding.PullDependencyBroken, need)
		f.Since, f.Evidence = hurt[0].First, []string{"the error is: " + hurt[0].Error}
		usedToWork := slices.ContainsFunc(hurt, func(pod facts.FailingPod) bool {
			return slices.ContainsFunc(pulls, func(pull facts.Pull) bool { return pull.Registry == pod.Registry })
		})
		switch {
		case !need.ByAll:
			f.WarningBecause = "it is seen to stop only some pulls"
		case !usedToWork:
			f.WarningBecause = "this node has not been seen to pull from those registries before"
		case slices.ContainsFunc(pulls, func(pull facts.Pull) bool { return pull.Time.After(f.Since) }):
			f.WarningBecause = "another image has been pulled since"
		}
		findings = append(findings, hurting(s, f, uidsOf(hurt)))
	}
	return rule.Conclude(findings, "no pull fails for this node's resolver, proxy, mirrors or certificates")
}

func (n node) unmet(reason finding.Code, need facts.UnmetNeed) finding.Finding {
	subject := fmt.Sprintf("%s's %s %s", n.Kind, need.Kind, need.Name)
	switch {
	case need.Kind == facts.NeedPrivilege:
		subject = fmt.Sprintf("%s lacks a privilege: %s", n.Kind, need.Name)
	case need.Kind == facts.NeedCDI && need.NamedBy != "":
		subject = fmt.Sprintf("%s, which the CDI spec %s gives to containers,", need.Name, need.NamedBy)
	case need.Kind == facts.NeedHandler:
		subject = fmt.Sprintf("%s runs %s for %s, and it", n.Kind, need.Name, need.NamedBy)
	case need.NamedBy != "":
		subject += ", from " + need.NamedBy + ","
	}
	f := finding.Finding{Reason: reason, Message: subject + " " + need.Problem + ".", Steps: n.meet(need)}
	if len(need.Options) > 0 {
		f.Message += " Its unit has " + describeOptions(need.Options) + "."
	}
	return f
}

func (n node) meet(need facts.UnmetNeed) remedy.Steps {
	setting := cmp.Or(need.NamedBy, "the runtime's config")
	switch {
	case need.NoExecBit:
		return remedy.Steps{remedy.Run("chmod +x %s", need.Name)}
	case len(need.Options) > 0:
		return append(removeOptions(need.Options), n.restartWorker())
	}
	switch need.Kind {
	case facts.NeedPrivilege:
		return remedy.Steps{remedy.Advise("Start %s without that restriction.", n.Kind)}
	case facts.NeedCDI:
		return remedy.Steps{remedy.Advise("Generate the CDI spec again with the device's own tool, as is needed after a driver's upgrade.")}
	case facts.NeedSnapshotter:
		return remedy.Steps{remedy.Advise("Start the service that listens at %s.", need.Name)}
	case facts.NeedHostFile:
		return remedy.Steps{remedy.Advise("Restore %s. A reboot restores what is under /dev.", need.Name)}
	case facts.NeedNRI:
		return remedy.Steps{remedy.Advise("Fix and start the plugin %s, or remove it.", need.Name), remedy.ReadLog(remedy.Runtime)}
	case facts.NeedResolver:
		return remedy.Steps{remedy.Advise("Correct %s, or make %s work again.", cmp.Or(need.NamedBy, need.Name), need.Name)}
	case facts.NeedProxy:
		return remedy.Steps{
			remedy.Advise("Bring the proxy back, or correct %s in the runtime's environment and restart the runtime.", need.NamedBy),
		}
	case facts.NeedMirror:
		return remedy.Steps{remedy.Advise("Bring the mirror back, or remove it from %s. The runtime needs no restart.", need.NamedBy)}
	case facts.NeedRegistryConfig, facts.NeedCertificate:
		return remedy.Steps{remedy.Advise("Correct or restore %s.", need.Name)}
	}
	return remedy.Steps{remedy.Advise("Restore or fix %s. Or remove it from %s, and restart the runtime.", need.Name, setting)}
}
