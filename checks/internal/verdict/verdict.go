// Package verdict decides how severe each finding is, and which finding causes which.
// Checks say what they saw; nothing else sets a severity or a cause.
package verdict

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

const (
	// MaxTextBytes bounds each line of a report.
	MaxTextBytes = 2048
	maxEvidence  = 12
)

// Override is what the config file says of one reason. Zero fields change nothing.
type Override struct {
	Disabled bool
	Severity finding.Severity
	Hold     *time.Duration
}

// Judge knows the reasons, and the config file's changes to them.
type Judge struct {
	// Reasons are in the order in which they are reported.
	Reasons   []finding.Reason
	Overrides map[finding.Code]Override
}

// Decide turns what the checks raised into a report's findings: one for each enabled reason, with its
// severity and its root cause, and in order. The snapshot is nil for saved text, where nothing was measured.
func (j Judge) Decide(snapshot *facts.Snapshot, raised []finding.Finding) []finding.Finding {
	return j.decideBy(severityRules(), snapshot, raised)
}

// decision is the state of one call of Decide.
type decision struct {
	Judge
	rules    []severityRule
	snapshot *facts.Snapshot
	raised   []finding.Finding
}

func (j Judge) decideBy(rules []severityRule, snapshot *facts.Snapshot, raised []finding.Finding) []finding.Finding {
	d := decision{Judge: j, rules: rules, snapshot: snapshot}
	for _, f := range raised {
		if !j.Overrides[f.Reason].Disabled {
			d.raised = append(d.raised, d.withDefaults(f))
		}
	}
	byCode := map[finding.Code]finding.Finding{}
	for _, f := range d.raised {
		var why string
		if f.Severity, why = d.severityOf(f); why != "" {
			f.Evidence = slices.Concat([]string{why}, f.Evidence)
		}
		f.Undecided = f.Severity != finding.Critical && d.staysUndecided(f)
		if earlier, seen := byCode[f.Reason]; seen {
			f = merge(earlier, f)
		}
		byCode[f.Reason] = f
	}
	findings := make([]finding.Finding, 0, len(byCode))
	for _, f := range byCode {
		f.CausedBy = d.rootCause(f, byCode)
		findings = append(findings, printable(f))
	}
	xslices.Sort(findings, func(a, b finding.Finding) int { return slices.Compare(j.rank(a, byCode), j.rank(b, byCode)) })
	return findings
}

func (j Judge) position(code finding.Code) int {
	return slices.IndexFunc(j.Reasons, func(reason finding.Reason) bool { return reason.Code == code })
}

func (j Judge) reason(code finding.Code) finding.Reason {
	if i := j.position(code); i >= 0 {
		return j.Reasons[i]
	}
	return finding.Reason{}
}

// withDefaults takes what a check left empty from the reason's declaration.
func (j Judge) withDefaults(f finding.Finding) finding.Finding {
	reason := j.reason(f.Reason)
	f.Area = reason.Area
	f.Basis = cmp.Or(f.Basis, reason.Basis)
	f.Message = cmp.Or(f.Message, reason.Summary)
	f.Fix = cmp.Or(f.Fix, reason.Fix)
	f.AwaitsStart = f.AwaitsStart || reason.AwaitsStart
	if f.Hold == 0 || j.Overrides[f.Reason].Hold != nil {
		f.Hold = reason.Hold
	}
	return f
}

// merge keeps the more severe of two findings of one reason, with the other as evidence.
func merge(kept, other finding.Finding) finding.Finding {
	if other.Severity == finding.Critical && kept.Severity != finding.Critical {
		kept, other = other, kept
	}
	kept.Evidence = slices.Clone(kept.Evidence)
	for _, line := range append([]string{other.Message}, other.Evidence...) {
		contradicts := kept.Severity == finding.Critical && strings.HasPrefix(line, onlyAWarning)
		if line != kept.Message && !contradicts && !slices.Contains(kept.Evidence, line) {
			kept.Evidence = append(kept.Evidence, line)
		}
	}
	for _, pod := range other.Pods {
		if !slices.Contains(kept.Pods, pod) {
			kept.Pods = append(slices.Clip(kept.Pods), pod)
		}
	}
	if other.Severity == kept.Severity {
		kept.Undecided = kept.Undecided || other.Undecided
		kept.Unrelated = slices.Concat(kept.Unrelated, other.Unrelated)
	}
	return kept
}

// rank puts critical root causes first, and each root cause's symptoms after it.
func (j Judge) rank(f finding.Finding, all map[finding.Code]finding.Finding) []int {
	lastIf := func(isLater bool) int {
		if isLater {
			return 1
		}
		return 0
	}
	root := all[cmp.Or(f.CausedBy, f.Reason)]
	return []int{
		lastIf(root.Severity != finding.Critical), j.position(root.Reason),
		lastIf(!f.IsRoot()), lastIf(f.Severity != finding.Critical), j.position(f.Reason),
	}
}

// printable cleans the host's text once, for every output. Only a fix keeps its line breaks.
func printable(f finding.Finding) finding.Finding {
	clean := func(lines []string) (cleaned []string) {
		for _, line := range lines[:min(len(lines), maxEvidence)] {
			cleaned = append(cleaned, finding.Printable(line, MaxTextBytes))
		}
		return cleaned
	}
	f.Message = finding.Printable(f.Message, MaxTextBytes)
	f.Evidence = clean(f.Evidence)
	f.Fix = strings.Join(clean(strings.Split(f.Fix, "\n")), "\n")
	return f
}
