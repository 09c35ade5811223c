package explain

import (
	"fmt"
	"strings"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/cli/internal/explain/transcript"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
	"github.com/nodewhy/nodewhy/internal/logline"
)

// Print writes the report for people: each root cause, then its symptoms.
func (r Report) Print(p *terminal.Printer) {
	advised := map[string]bool{}
	for _, f := range r.Findings {
		note := seen(f.Lines)
		if !f.IsRoot() {
			note = fmt.Sprintf("a symptom of %s; %s", f.CausedBy, note)
		}
		p.Heading(f.Severity, f.Reason, onNode(f.Node)+note)
		p.Prose(f.Message)
		p.Field("sample", f.Sample.String())
		for _, line := range f.Evidence {
			if !strings.Contains(f.Sample.Text, line) && !strings.Contains(f.Message, line) {
				p.Field("evidence", line)
			}
		}
		if f.ResolvedBy != nil {
			p.Field("resolved", f.ResolvedBy.String())
		}
		// Several nodes often share one fault, and one fix.
		isNew := !advised[string(f.Reason)+f.Fix]
		advised[string(f.Reason)+f.Fix] = true
		if f.Fix != "" && !isNew {
			p.Field("fix", "as above")
		} else if f.Fix != "" {
			p.Field("fix", strings.Split(f.Fix, "\n")...)
		}
		if f.LookAlike != "" && isNew {
			p.Field("rule out", f.LookAlike)
		}
		p.Line("")
	}
	printTroubles(p, "NOT THE NODE", r.Applications)
	printTroubles(p, "CAN'T TELL", r.Undecided)
	if len(r.Errors) > 0 {
		p.Line("%s  %s", p.Paint(terminal.Bold, "NOT RECOGNISED"), "the most common errors; a healthy node prints some too")
		for _, group := range r.Errors {
			p.Field(terminal.Count(group.Count, "time"), group.Sample.String())
		}
		p.Line("")
	}
	for _, note := range r.Checks {
		label := "Not read:"
		if note.Status == finding.Unknown {
			label = "Incomplete:"
		}
		p.Line("%s %s", p.Paint(terminal.Yellow, label), note.Detail)
	}
	if r.LinesCut > 0 {
		p.Line("Cut %s at %d MiB.", terminal.Count(r.LinesCut, "line"), logline.MaxLineBytes>>20)
	}
	r.printSummary(p)
}

func printTroubles(p *terminal.Printer, label string, troubles []transcript.Trouble) {
	for _, trouble := range troubles {
		p.Line("%s  %s   %s", p.Paint(terminal.Bold, label), trouble.What, p.Paint(terminal.Faint, onNode(trouble.Node)+seen(trouble.Lines)))
		p.Field("sample", trouble.Sample.String())
		if trouble.Command != "" {
			p.Field("run", trouble.Command)
		}
		p.Line("")
	}
}

func onNode(node string) string {
	if node == "" {
		return ""
	}
	return "on " + node + "; "
}

// printSummary never says that the node is healthy. Logs can show a fault, but can't prove that there is none.
func (r Report) printSummary(p *terminal.Printer) {
	var counts []string
	if critical := r.Verdict().Roots(finding.Critical); critical > 0 {
		counts = append(counts, p.Paint(terminal.Red, terminal.Count(critical, "critical fault")))
	}
	if warnings := r.Verdict().Roots(finding.Warning); warnings > 0 {
		counts = append(counts, p.Paint(terminal.Yellow, terminal.Count(warnings, "warning")))
	}
	read := "Read " + terminal.Count(r.Lines, "line")
	switch {
	case len(counts) > 0:
		p.Line("%s: %s.", read, strings.Join(counts, ", "))
	case len(r.Undecided) > 0:
		p.Line("%s: the text does not tell whether the node is at fault. The output of the command above would.", read)
	case len(r.Applications) > 0:
		p.Line("%s: the recognised error is the pod's own mistake. Check its spec and image.", read)
	default:
		p.Line("%s: nothing recognised, so the text does not tell whether the node is at fault.", read)
		p.Line("Many faults log nothing. If pods still fail, run `kubectl nodewhy node NODE`.")
	}
}

func seen(l transcript.Lines) string {
	switch count := terminal.Count(l.Count, "time"); {
	case l.Last == "":
		return count
	case l.Count == 1:
		return count + ", " + l.Last
	default:
		return fmt.Sprintf("%s, first %s, last %s", count, l.First, l.Last)
	}
}
