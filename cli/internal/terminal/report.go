package terminal

import (
	"fmt"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// Report writes the root causes with their symptoms, then what could not be
// checked (or, if verbose, every check), then a summary line.
// pending counts an agent's findings that are still in their hold time.
func (p *Printer) Report(report finding.Report, pending int, verbose bool) {
	for _, f := range report.Findings {
		if f.IsRoot() {
			p.Finding(f, report)
		}
	}
	if verbose {
		p.allChecks(report.Checks)
	} else {
		p.unknownChecks(report.Checks)
	}
	p.summary(report, pending)
}

// Finding writes one root cause of a report, with its symptoms and the changes that came before it.
func (p *Printer) Finding(root finding.Finding, report finding.Report) {
	p.Heading(root.Severity, root.Reason, Since(root.Since, report.Time))
	p.Prose(root.Message)
	p.Field("evidence", root.Evidence...)
	var symptoms []string
	for _, f := range report.Findings {
		if f.CausedBy == root.Reason {
			symptoms = append(symptoms, fmt.Sprintf("%s: %s", f.Reason, f.Message))
		}
	}
	p.Field("effects", symptoms...)
	p.relatedChanges(root, report.Time)
	if root.Fix != "" {
		p.Field("fix", strings.Split(root.Fix, "\n")...)
	}
	p.Line("")
}

func (p *Printer) unknownChecks(checks []finding.Check) {
	// One dead socket makes several checks unknown, so checks are grouped by their detail.
	var details []string
	namesByDetail := map[string][]string{}
	for _, check := range checks {
		if check.Status == finding.Unknown {
			details = xslices.AppendNew(details, check.Detail)
			namesByDetail[check.Detail] = append(namesByDetail[check.Detail], check.Name)
		}
	}
	for _, detail := range details {
		p.Heading(finding.Severity(finding.Unknown), finding.Code(strings.Join(namesByDetail[detail], ", ")), "")
		p.Prose(detail)
		p.Line("")
	}
}

func (p *Printer) allChecks(checks []finding.Check) {
	styles := map[finding.Status]Style{finding.Pass: Green, finding.Fail: Red, finding.Unknown: Yellow, finding.Skipped: Faint}
	width := Widest(checks, func(c finding.Check) string { return c.Name })
	p.Line("%s", p.Paint(Bold, "Checks"))
	for _, check := range checks {
		status := p.Paint(styles[check.Status], fmt.Sprintf("%-*s", labelWidth, check.Status))
		p.Line("  %s%s", status, finding.Printable(fmt.Sprintf("%-*s  %s", width, check.Name, check.Detail), maxLineBytes))
	}
	p.Line("")
}

func (p *Printer) summary(report finding.Report, pending int) {
	critical, warnings := report.Roots(finding.Critical), report.Roots(finding.Warning)
	checks := map[finding.Status]int{}
	for _, check := range report.Checks {
		checks[check.Status]++
	}

	verdict := p.Paint(Green, "no fault found")
	switch {
	case critical > 0:
		verdict = p.Paint(Red, Count(critical, "critical fault"))
	case report.HasUndecided():
		verdict = p.Paint(Yellow, "pods are failing, and it is not decided whether this node is at fault")
	case pending > 0:
		verdict = p.Paint(Yellow, Count(pending, "finding")+" not yet confirmed")
	case checks[finding.Unknown] > 0:
		verdict = p.Paint(Yellow, "no fault found, but not everything could be checked")
	}
	if warnings > 0 {
		verdict += ", " + p.Paint(Yellow, Count(warnings, "warning"))
	}
	p.Line("%s: %s. Checks: %d passed, %d failed, %d unknown, %d skipped.", p.Paint(Bold, report.Node), verdict,
		checks[finding.Pass], checks[finding.Fail], checks[finding.Unknown], checks[finding.Skipped])
	if critical == 0 {
		p.basis(report.Checks)
	}
}

// basis says what a report with no fault is based on: what was seen to work, and what was not observed.
func (p *Printer) basis(checks []finding.Check) {
	details := map[finding.Status][]string{}
	for _, check := range checks {
		if check.Area == finding.AreaOutcome {
			details[check.Status] = append(details[check.Status], check.Name+": "+check.Detail)
		}
	}
	p.Field("observed", details[finding.Pass]...)
	p.Field("not seen", details[finding.Skipped]...)
	p.Field("inferred", "the rest, from the node's state and logs")
}

// Discoveries writes what was found on the node, and how.
func (p *Printer) Discoveries(found []facts.Discovery) {
	width := Widest(found, func(d facts.Discovery) string { return d.What })
	p.Line("")
	p.Line("%s", p.Paint(Bold, "Found"))
	for _, d := range found {
		text := finding.Printable(fmt.Sprintf("%-*s  %s", width, d.What, d.Value), maxLineBytes)
		p.Line("  %s  %s", text, p.Paint(Faint, "("+d.How+")"))
	}
}

// List writes at most limit names, and how many more there are.
func List(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}

// Count writes a number with its noun.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
