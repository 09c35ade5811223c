package cni

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// defaultCallTimeout applies to a network that declares no timeout of its own.
const defaultCallTimeout = time.Minute

func init() { topics.Add(70, callsTopic) }

// callsTopic checks whether calls of the plugins return.
func callsTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{
			{
				Code: finding.CNIPluginHung, Severity: finding.Critical, Breaks: finding.PodsGetNetwork, Basis: finding.Inferred,
				Causes: append([]finding.Code{finding.CNIAgentDown, finding.OVNPortBindingTimeout}, wrongConfigCauses()...),
			},
		},
		Checks: []rule.Check{
			{Name: "cni-plugin-calls", Run: checkCalls, Reasons: []finding.Code{finding.CNIPluginHung}},
		},
	}
}

func checkCalls(s *facts.Snapshot) rule.Result {
	all, without := requiredPlugins(s)
	if s.CNI.IsUnreadable() {
		return rule.Without(s.CNI, whatConfig) // it says how long a call may take
	}
	wait := max(defaultCallTimeout, time.Duration(s.CNI.Value.Network.Value.CallWaitSeconds)*time.Second)
	stuck := xslices.Filter(s.Processes.Value.PluginCalls, func(call facts.PluginCall) bool { return s.Time.Sub(call.Started) > wait })
	var findings []finding.Finding
	var unknowns []string
	for _, n := range all {
		if n.plugin.State == facts.PluginUnknown {
			unknowns = append(unknowns, n.whyUnknown())
		}
		if n.plugin.State == facts.PluginHung {
			fix := append(n.reinstall(s), killCalls(stuck))
			f := n.raise(finding.CNIPluginHung, fix, "%s hangs: %s. %s.", n.plugin.Path, n.plugin.Detail, n.why(s))
			// If a pod has started since the file was written, the plugin hangs only when nodewhy calls it.
			f.Since = n.plugin.Written
			// The VERSION call does not depend on an agent.
			f.Unrelated = append(f.Unrelated, finding.CNIAgentDown, finding.OVNPortBindingTimeout)
			findings = append(findings, f)
		}
	}
	if len(stuck) > 0 {
		stuckFinding := stuckCalls(s, stuck, wait)
		// The runtime's calls hang too. They date the fault better than the time when the file was written.
		for i := range findings {
			findings[i].Since = stuckFinding.Since
		}
		findings = append(findings, stuckFinding)
	}
	switch {
	case len(findings)+len(unknowns) > 0:
		return conclude(findings, unknowns, without)
	case len(all) == 0:
		return without
	case !s.Processes.IsPresent():
		return rule.Without(s.Processes, "the list of processes")
	default:
		return rule.Pass("no plugin call has run for over %v", wait)
	}
}

func stuckCalls(s *facts.Snapshot, stuck []facts.PluginCall, wait time.Duration) finding.Finding {
	byStart := func(a, b facts.PluginCall) int { return a.Started.Compare(b.Started) }
	oldest, newest := slices.MinFunc(stuck, byStart), slices.MaxFunc(stuck, byStart)
	f := finding.Finding{
		// These are only slow calls among good ones if a pod got its network after the newest of them began.
		Reason: finding.CNIPluginHung, Since: newest.Started,
		Message: fmt.Sprintf("%s has waited %v for a CNI plugin to finish %s (PID %d, %s). A call on %s should end within %v.",
			runtimeName(s), s.Time.Sub(oldest.Started).Round(time.Second), cmp.Or(oldest.Command, "a call"), oldest.PID,
			cmp.Or(oldest.Plugin, "name not known"),
			cmp.Or(s.CNI.Value.Network.Value.Name, "this network"), wait),
	}
	for _, call := range stuck {
		f.Evidence = append(f.Evidence, fmt.Sprintf("PID %d: %s %s", call.PID, call.Plugin, call.Command))
	}
	f.Steps = remedy.Steps{
		killCalls(stuck), remedy.Advise("If the new calls hang too, find what the plugin waits for: its agent, the API server, or a lock."),
	}
	return f
}

func killCalls(stuck []facts.PluginCall) finding.Step {
	if len(stuck) == 0 {
		return remedy.Advise("Then kill any of its calls that still hang.")
	}
	pids := xslices.Map(stuck, func(call facts.PluginCall) int { return call.PID })
	return remedy.Kill(pids...).Note("ends the stuck calls, and kubelet tries again")
}
