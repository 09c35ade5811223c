package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/daemon"
	"github.com/nodewhy/nodewhy/checks/internal/outcome"
	"github.com/nodewhy/nodewhy/checks/known"
)

// onlyAWarning begins the line of evidence that says why a finding is not critical.
const onlyAWarning = "Only a warning, because "

// severityRule gives a finding another severity than its reason declares, and the line of evidence
// that says why. It returns no severity if it does not apply.
type severityRule struct {
	name  string
	apply func(decision, finding.Finding) (severity finding.Severity, why string)
}

// severityRules are tried in order, and the first that applies decides.
func severityRules() []severityRule {
	return []severityRule{
		{"the config file wins", decision.setByConfig},
		{"a warning that explains an outage is critical", decision.explainsOutage},
		{"a check can limit its finding to a warning", decision.limitedByCheck},
		{"failing pods are critical only with evidence", decision.lacksEvidence},
		{"an inference yields to a later success", decision.contradictedBySuccess},
		{"an inference on an untested platform needs a failure", decision.reliesOnUntestedPlatform},
	}
}

func (d decision) severityOf(f finding.Finding) (severity finding.Severity, why string) {
	for _, rule := range d.rules {
		if severity, why := rule.apply(d, f); severity != "" {
			return severity, why
		}
	}
	return d.reason(f.Reason).Severity, ""
}

func (d decision) setByConfig(f finding.Finding) (finding.Severity, string) {
	severity := d.Overrides[f.Reason].Severity
	return severity, fmt.Sprintf("The config file sets this reason's severity to %s.", severity)
}

// explainsOutage keeps a known cause from making an outage look less severe. The
// recursion ends because a reason confirms only its own causes, and those have no cycle.
func (d decision) explainsOutage(f finding.Finding) (finding.Severity, string) {
	for _, outage := range d.raised {
		if outage.Undecided || !slices.Contains(d.reason(outage.Reason).Confirms, f.Reason) || slices.Contains(outage.Unrelated, f.Reason) {
			continue
		}
		if severity, _ := d.severityOf(outage); severity == finding.Critical {
			return finding.Critical, fmt.Sprintf("Critical, because it explains %s.", outage.Reason)
		}
	}
	return "", ""
}

func (d decision) limitedByCheck(f finding.Finding) (finding.Severity, string) {
	if f.WarningBecause == "" || d.reason(f.Reason).Severity != finding.Critical {
		return "", ""
	}
	return onlyWarning(f.WarningBecause)
}

func (d decision) lacksEvidence(f finding.Finding) (finding.Severity, string) {
	if !d.staysUndecided(f) {
		return "", ""
	}
	return onlyWarning("nothing in this node's state explains it, and the witness has not been seen to fail too")
}

// staysUndecided reports whether a check could not tell whose fault failing pods are, and no critical finding explains them.
func (d decision) staysUndecided(f finding.Finding) bool {
	return f.Undecided && !slices.ContainsFunc(d.raised, func(cause finding.Finding) bool {
		if !slices.Contains(d.reason(f.Reason).Causes, cause.Reason) {
			return false
		}
		cause.Severity, _ = d.severityOf(cause)
		return cause.Severity == finding.Critical && d.canExplain(cause, f)
	})
}

func (d decision) contradictedBySuccess(f finding.Finding) (finding.Severity, string) {
	if !d.isUnconfirmedInference(f) {
		return "", ""
	}
	breaks := d.reason(f.Reason).Breaks
	worked := outcome.LastSuccess(d.snapshot, breaks)
	if !worked.After(d.began(f)) {
		return "", ""
	}
	ago := daemon.Duration(max(d.snapshot.Time.Sub(worked), time.Second))
	return onlyWarning(fmt.Sprintf("the fault is inferred, and since it began nodewhy has seen that %s (%s ago)", breaks, ago))
}

func (d decision) reliesOnUntestedPlatform(f finding.Finding) (finding.Severity, string) {
	if !d.isUnconfirmedInference(f) {
		return "", ""
	}
	reason := d.reason(f.Reason)
	platform := untestedPlatform(d.snapshot, reason)
	if platform == "" || isLogged(d.snapshot, reason) {
		return "", ""
	}
	return onlyWarning(fmt.Sprintf("the fault is inferred, nodewhy has not been tested on %s, and no failure confirms it yet", platform))
}

func onlyWarning(because string) (finding.Severity, string) {
	return finding.Warning, onlyAWarning + because + "."
}

// isUnconfirmedInference is true of a critical fault that was deduced, while what it breaks is not seen to fail.
func (d decision) isUnconfirmedInference(f finding.Finding) bool {
	reason := d.reason(f.Reason)
	return d.snapshot != nil && reason.Severity == finding.Critical && f.Basis == finding.Inferred &&
		!outcome.IsFailing(d.snapshot, reason.Breaks)
}

// began is the earliest time at which the fault is known to have been there.
func (d decision) began(f finding.Finding) time.Time {
	began := d.snapshot.Time
	for _, at := range []time.Time{f.Since, d.snapshot.FirstSeen[f.Reason]} {
		if !at.IsZero() && at.Before(began) {
			began = at
		}
	}
	return began
}

// isLogged reports whether a daemon has logged the fault, or a failure of what it breaks, since that last worked.
func isLogged(s *facts.Snapshot, reason finding.Reason) bool {
	worked := outcome.LastSuccess(s, reason.Breaks)
	return slices.ContainsFunc(s.Logged().Matches, func(m facts.LogMatch) bool {
		isNetworkFailure := reason.Breaks == finding.PodsGetNetwork && m.Kind == facts.LogSandbox && m.Reason != ""
		return (m.Reason == reason.Code || isNetworkFailure) && m.Weight != finding.Hints && m.Last().After(worked)
	})
}

// untestedPlatform names the entry of the platform table that a reason's checks rely on, if nodewhy knows it only from its source.
func untestedPlatform(s *facts.Snapshot, reason finding.Reason) string {
	// The firewall check walks the kernel's own rules, and no probe from the host could ever confirm it.
	if reason.Code == finding.ForwardingBlocked {
		return ""
	}
	// A distribution moves files and units, but it does not change the data path.
	if layout := s.Kubelet.Value.Layout; reason.Area != finding.AreaNetwork && known.DistributionNamed(layout).RunForReal == "" {
		return layout
	}
	kind := s.Runtime.Value.Kind
	if runtime, _ := known.RuntimeOf(kind); reason.Area == finding.AreaRuntime && kind != "" && runtime.RunForReal == "" {
		return string(kind)
	}
	network := s.PodNetwork().Value.Name
	isOfNetwork := reason.Area == finding.AreaCNI || reason.Area == finding.AreaNetwork
	if isOfNetwork && known.NetworkNamed(network).RunForReal == "" {
		return cmp.Or(network, "this pod network")
	}
	return ""
}
