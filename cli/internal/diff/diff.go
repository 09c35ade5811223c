// Package diff compares two nodes: their findings and their configuration.
package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
	"github.com/nodewhy/nodewhy/internal/compare"
)

// Input is one side, under the name that the user gave it.
type Input struct {
	Name     string
	Snapshot *facts.Snapshot
	Report   finding.Report
	// Partial says why Snapshot has only what the Node publishes.
	Partial string
}

// Side identifies one of the two snapshots.
type Side struct {
	Name string    `json:"name"`
	Node string    `json:"node"`
	Time time.Time `json:"time"`
}

// Result is all that differs.
type Result struct {
	Version int  `json:"version"`
	A       Side `json:"a"`
	B       Side `json:"b"`
	// Differences lists the root causes first, under the topic "findings".
	Differences []compare.Difference `json:"differences"`
	// NotCompared names the topics that only one side could read.
	NotCompared []string `json:"notCompared,omitempty"`
	// Partial says why an agent was not asked.
	Partial string `json:"partial,omitempty"`
}

// Of compares two sides.
func Of(a, b Input) Result {
	side := func(in Input) Side { return Side{in.Name, in.Snapshot.NodeName, in.Snapshot.Time} }
	return Result{
		Version: 1, A: side(a), B: side(b), Partial: cmp.Or(a.Partial, b.Partial),
		Differences: append(ofFindings(a.Report, b.Report), compare.Nodes(a.Snapshot, b.Snapshot)...),
		NotCompared: compare.Unread(a.Snapshot, b.Snapshot),
	}
}

// ofFindings compares only severities, because the same fault's message differs from node to node.
func ofFindings(a, b finding.Report) []compare.Difference {
	describe := func(f finding.Finding) string {
		return strings.TrimPrefix(string(f.Severity)+": "+f.Message, ": ")
	}
	differences := []compare.Difference{}
	for _, f := range slices.Concat(a.Findings, b.Findings) {
		ofA, _ := a.Find(f.Reason)
		ofB, _ := b.Find(f.Reason)
		isListed := slices.ContainsFunc(differences, func(d compare.Difference) bool { return d.Name == string(f.Reason) })
		if f.IsRoot() && ofA.Severity != ofB.Severity && !isListed {
			differences = append(differences, compare.Difference{Topic: "findings",
				Name: string(f.Reason), A: describe(ofA), B: describe(ofB)})
		}
	}
	return differences
}

// Print writes each difference with both values, and then a summary line.
func (r Result) Print(p *terminal.Printer) {
	const maxText = 600
	width := max(len(r.A.Name), len(r.B.Name))
	value := func(side Side, text string) {
		p.Line("  %s  %s", p.Paint(terminal.Faint, fmt.Sprintf("%-*s", width, side.Name)),
			finding.Printable(cmp.Or(text, "(none)"), maxText))
	}
	for _, d := range r.Differences {
		p.Line("%s", p.Paint(terminal.Bold, d.Name))
		value(r.A, d.A)
		value(r.B, d.B)
		p.Line("")
	}
	summary := fmt.Sprintf("%s between %s and %s.", terminal.Count(len(r.Differences), "difference"), r.A, r.B)
	p.Line("%s", finding.Printable(summary, 4*maxText))
	if r.Partial != "" {
		p.Field("not seen", r.Partial)
	} else if len(r.NotCompared) > 0 {
		p.Field("not seen", "only one side could read: "+strings.Join(r.NotCompared, ", "))
	}
}

func (s Side) String() string {
	taken := s.Time.Local().Format("2006-01-02 15:04 MST")
	if s.Name == s.Node {
		return fmt.Sprintf("%s (%s)", s.Name, taken)
	}
	return fmt.Sprintf("%s (%s, %s)", s.Name, s.Node, taken)
}
