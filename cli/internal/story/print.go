package story

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
)

const (
	maxTextBytes = 1024
	// maxMentioned is how many recent outages a report lists.
	maxMentioned = 3
)

// row is one line of the story. The rows that follow it have no time of their own.
type row struct {
	at          time.Time
	label, text string
	style       terminal.Style
	more        []row
}

// Print writes a story, with the times in now's zone.
func Print(p *terminal.Printer, node string, story *finding.Story, now time.Time) {
	p.Line("%s %s", p.Paint(terminal.Bold, "What happened on "+node), p.Paint(terminal.Faint, terminal.Since(story.Since, now)))
	rows := xslices.FlatMap(story.Entries, func(e finding.Entry) []row { return rowsOf(e, now) })
	slices.SortStableFunc(rows, func(a, b row) int { return a.at.Compare(b.at) })
	var lastDay string
	for _, r := range rows {
		at := r.at.In(now.Location())
		if day := at.Format("Mon 2006-01-02 MST"); day != lastDay {
			lastDay = day
			p.Line("\n%s", p.Paint(terminal.Faint, day))
		}
		printRow(p, at.Format(time.TimeOnly), r)
		for _, more := range r.more {
			printRow(p, "", more)
		}
	}
	if len(rows) == 0 {
		p.Prose("Nothing was recorded in that time.")
	}
	p.Line("")
	if story.RecordedSince.After(story.Since) {
		p.Field("history", fmt.Sprintf("It reaches back only to %s (%s ago), when an agent began to record it.",
			terminal.Clock(story.RecordedSince, now), terminal.Age(now.Sub(story.RecordedSince))))
	}
	if story.DroppedUntil.After(story.Since) {
		p.Field("history", "Some entries until "+terminal.Clock(story.DroppedUntil, now)+" were dropped, to keep it small.")
	}
	printProblem(p, story)
}

func printProblem(p *terminal.Printer, story *finding.Story) {
	if story.Problem != "" {
		p.Field("history", story.Problem)
	}
}

func printRow(p *terminal.Printer, clock string, r row) {
	p.Line("  %-8s  %s %s", clock, p.Paint(r.style, fmt.Sprintf("%-9s", r.label)), finding.Printable(r.text, maxTextBytes))
}

// rowsOf gives the row of an entry's start and, for a root cause or a spell, that of its end.
func rowsOf(e finding.Entry, now time.Time) []row {
	start := row{at: shownAt(e), label: string(e.Kind), text: e.What + extent(e, now), style: terminal.Faint}
	end := row{at: e.Until, style: terminal.Green}
	switch e.Kind {
	case finding.EntryFinding:
		start.label, start.style = strings.ToUpper(cmp.Or(string(e.Severity), "found")), terminal.Yellow
		start.text = fmt.Sprintf("%s%s: %s", e.Reason, extent(e, now), e.What)
		if e.CausedBy != "" {
			start.label, start.style = "effect", terminal.Faint
			start.text = fmt.Sprintf("%s, caused by %s%s: %s", e.Reason, e.CausedBy, extent(e, now), e.What)
			break
		}
		if e.Severity == finding.Critical {
			start.style = terminal.Red
		}
		end.label, end.text = "ended", string(e.Reason)
	case finding.EntryNotReady:
		start.label, start.style, start.more = "NOT READY", terminal.Red, causeRows(e)
		end.label, end.text = "ready", "The Node was Ready again."
	case finding.EntryReboot, finding.EntryStall:
		if e.IsOutage() {
			start.label, start.style = strings.ToUpper(start.label), terminal.Red
		}
	case finding.EntryChange, finding.EntryClock, finding.EntryAgent:
	}
	if end.label == "" || e.Ongoing || e.EndUnseen || e.StartUnseen || e.Times > 0 {
		return []row{start}
	}
	return []row{start, end}
}

func causeRows(spell finding.Entry) (rows []row) {
	for _, cause := range spell.Causes {
		rows = append(rows, row{label: "cause", text: cause, style: terminal.Bold})
	}
	for _, cause := range spell.PossibleCauses {
		rows = append(rows, row{label: "possibly", text: cause, style: terminal.Faint})
	}
	if len(rows) == 0 && spell.Times == 0 {
		rows = append(rows, row{label: "cause", text: "Not known: nothing that was recorded at that time explains it.", style: terminal.Faint})
	}
	return rows
}

// extent says in brackets how long an entry lasted, as far as that is known.
func extent(e finding.Entry, now time.Time) string {
	length := terminal.Age(e.End(now).Sub(e.Time))
	switch {
	case e.Times > 0:
		return fmt.Sprintf(" (%d times, until %s)", e.Times, terminal.Clock(e.Until, now))
	case e.Ongoing:
		return " (for " + length + ", and still)"
	case e.StartUnseen:
		return " (until this time; its start was not seen)"
	case e.EndUnseen:
		return " (for at least " + length + "; its end was not seen)"
	case e.Until.IsZero(), e.Kind == finding.EntryClock:
		return ""
	case e.Kind == finding.EntryAgent:
		return " (no agent was seen to run for " + length + ")"
	case e.Kind == finding.EntryReboot:
		return " (the boot came " + length + " after this last sign of life)"
	}
	return " (for " + length + ")"
}

// PrintRecent mentions the outages that have ended, and any problem with the history. command is the one that tells more.
func PrintRecent(p *terminal.Printer, story *finding.Story, now time.Time, command string) {
	outages := xslices.Filter(story.Entries, func(e finding.Entry) bool { return !e.Ongoing })
	if len(outages) == 0 && story.Problem == "" {
		return
	}
	p.Line("%s", p.Paint(terminal.Bold, "In the last day"))
	for _, e := range outages[max(0, len(outages)-maxMentioned):] {
		what := e.What
		if e.Kind == finding.EntryNotReady {
			what = "The Node was NotReady."
		}
		p.Line("  %s  %s", terminal.Clock(shownAt(e), now), finding.Printable(what+extent(e, now), maxTextBytes))
	}
	if len(outages) > 0 {
		p.Field("for more", fmt.Sprintf("%s --since %dh", command, int(now.Sub(shownAt(outages[0])).Hours()+1.5)))
	}
	printProblem(p, story)
	p.Line("")
}
