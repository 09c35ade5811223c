package canary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/agent/canary/inside"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
)

// Printer shows a canary's progress to a person.
type Printer struct{ *terminal.Printer }

// Begin says which pod is about to be created.
func (p Printer) Begin(r Report) {
	cordoned := ""
	if r.Cordoned {
		cordoned = ", which is cordoned"
	}
	p.Line("Starting %s/%s on %s%s, from %s", r.Namespace, r.Pod, p.Paint(terminal.Bold, r.Node), cordoned,
		finding.Printable(r.Image, maxText))
}

// Stage writes one line.
func (p Printer) Stage(stage inside.Stage) {
	style := cmp.Or(map[inside.Status]terminal.Style{inside.Pass: terminal.Green, inside.Fail: terminal.Red}[stage.Status], terminal.Faint)
	rest := fmt.Sprintf("%-10s %6.2fs  %s", stage.Name, stage.Seconds, stage.Detail)
	p.Line("  %s %s", p.Paint(style, fmt.Sprintf("%-8s", stage.Status)), finding.Printable(strings.TrimRight(rest, " "), 2*maxText))
}

// Waiting writes kubelet's error.
func (p Printer) Waiting(stage inside.StageName, why string) {
	p.Line("  %s", p.Paint(terminal.Faint, fmt.Sprintf("%-8s %-10s %7s  %s", "waiting", stage, "", why)))
}

// End writes the causes and the last line.
func (p Printer) End(r Report, now time.Time) {
	p.Line("")
	for _, cause := range r.Causes {
		when := "raised while the pod ran"
		if cause.Before {
			when = strings.TrimSuffix("before the pod was created, "+terminal.Since(cause.Since, now), ", ")
		}
		p.Heading("cause", finding.Code(cause.Reason), when)
		p.Prose(cause.Message)
		if slices.Contains(finding.Conditions(), cause.Condition) {
			p.Field("runbook", "nodewhy reasons "+finding.Quote(cause.Reason))
		}
		p.Line("")
	}
	failed, skipped := r.stagesThat(inside.Fail), r.stagesThat(inside.Skipped)
	if skipped != "" {
		skipped = " Not shown: " + skipped + "."
	}
	switch {
	case r.OK:
		p.Line("%s: the pod worked.%s", r.Node, skipped)
	case failed == "":
		p.Line("%s: failed, because the node has %s. The pod worked, but one pod does not show every fault. "+
			"Run this again when the fault has cleared.%s", r.Node, r.Causes[0].Reason, skipped)
	case len(r.Causes) > 0:
		p.Line("%s: failed at %s.", r.Node, failed)
	default:
		p.Line("%s: failed at %s. The Node's conditions name no cause. Run `kubectl nodewhy node %[1]s`.", r.Node, failed)
	}
}

// Pool writes each way in which nodes failed once, with the first of those nodes as its example, and then the totals.
func (p Printer) Pool(r PoolReport, now time.Time) {
	const namedNodes = 10
	var kinds []string
	alike := map[string][]Report{}
	for _, one := range r.Failed() {
		kind := fmt.Sprint(one.stagesThat(inside.Fail), xslices.Map(one.Causes, func(c Cause) string { return c.Reason }))
		if alike[kind] == nil {
			kinds = append(kinds, kind)
		}
		alike[kind] = append(alike[kind], one)
	}
	for _, kind := range kinds {
		names := xslices.Map(alike[kind], func(one Report) string { return one.Node })
		p.Line("%s", p.Paint(terminal.Bold, terminal.List(names, namedNodes)))
		for _, stage := range alike[kind][0].Stages {
			p.Stage(stage)
		}
		p.End(alike[kind][0], now)
		p.Line("")
	}
	for _, untested := range r.Untested[:min(len(r.Untested), namedNodes)] {
		p.Prose(untested.Node + " was not tested: " + untested.Error)
	}
	failed := len(r.Failed())
	totals := fmt.Sprintf("%s with %s: %d passed, %d failed", terminal.Count(len(r.Nodes)+len(r.Untested), "node"),
		r.Selector, len(r.Nodes)-failed, failed)
	if len(r.Untested) > 0 {
		totals += fmt.Sprintf(", %d not tested", len(r.Untested))
	}
	p.Line("%s", p.Paint(terminal.Bold, totals+"."))
	var skipped []string
	for _, one := range r.Nodes {
		if stages := one.stagesThat(inside.Skipped); stages != "" && one.OK {
			skipped = xslices.AppendNew(skipped, stages)
		}
	}
	if len(skipped) > 0 {
		p.Field("not shown", skipped...)
	}
}

func (r Report) stagesThat(status inside.Status) string {
	var names []string
	for _, stage := range r.Stages {
		if stage.Status == status {
			names = append(names, string(stage.Name))
		}
	}
	return finding.Printable(strings.Join(names, ", "), maxText)
}
