package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/cli/internal/cluster"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
)

// Ended is a finding that a node no longer has.
type Ended struct {
	Reason string `json:"reason"`
	Node   string `json:"node"`
	// Since and Until are when it last began and was cleared. Since is zero once that Event has expired.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until"`
	// Times counts how often it has ended.
	Times int `json:"times"`
}

// SetEvents takes the agents' Events, oldest first, or the error from listing them. Call it before adding nodes.
func (s *Summary) SetEvents(events []corev1.Event, err error) {
	if err != nil {
		s.NoEvents = err.Error()
	}
	s.events = map[string][]corev1.Event{}
	for _, event := range events {
		s.events[event.InvolvedObject.Name] = append(s.events[event.InvolvedObject.Name], event)
	}
}

func (s *Summary) addEnded(node string, c nodeConditions) {
	began := map[string]time.Time{}
	var ended []Ended
	for _, event := range s.events[node] {
		reason, hasCleared := strings.CutSuffix(event.Reason, finding.ClearedSuffix)
		if !hasCleared {
			began[reason] = cmp.Or(finding.DescribedSince(event.Message), cluster.FirstSeen(event))
			continue
		}
		ended = withEnd(ended, Ended{Reason: reason, Node: node, Since: began[reason], Until: cluster.LastSeen(event)})
		delete(began, reason)
	}
	s.Ended = append(s.Ended, slices.DeleteFunc(ended, func(e Ended) bool { return c.has(e.Reason) })...)
}

// addPastFindings stands in for the Events of an agent that writes none, and reaches back as far as they would.
func (s *Summary) addPastFindings(node string, report *finding.AgentReport, now time.Time) {
	const eventLifetime = time.Hour
	var ended []Ended
	for _, past := range report.History {
		if _, isBack := report.Find(past.Reason); past.IsRoot() && !isBack && now.Sub(past.Until) < eventLifetime {
			ended = withEnd(ended, Ended{Reason: string(past.Reason), Node: node, Since: past.Since, Until: past.Until})
		}
	}
	s.Ended = append(s.Ended, ended...)
	delete(s.events, node) // an earlier agent's Events would count the same ends again
}

// withEnd keeps the latest end of each reason, and counts them.
func withEnd(ended []Ended, latest Ended) []Ended {
	i := slices.IndexFunc(ended, func(e Ended) bool { return e.Reason == latest.Reason })
	if i < 0 {
		i, ended = len(ended), append(ended, Ended{})
	}
	latest.Times = ended[i].Times + 1
	ended[i] = latest
	return ended
}

// has reports whether the node has the reason now, or had it when its agent stopped writing.
func (c nodeConditions) has(reason string) bool {
	return slices.ContainsFunc(slices.Concat(c.faults, c.stale),
		func(fault corev1.NodeCondition) bool { return fault.Reason == reason }) ||
		slices.ContainsFunc(c.others, func(f finding.Finding) bool { return string(f.Reason) == reason })
}

func (s *Summary) printEnded(p *terminal.Printer, now time.Time, all bool) {
	if len(s.Ended) == 0 {
		return
	}
	p.Heading("ended", "No longer found", terminal.Count(len(s.Ended), "finding"))
	shown := brief(s.Ended, all)
	for _, e := range shown {
		line := fmt.Sprintf("%s on %s, %s ago", e.Reason, e.Node, terminal.Age(now.Sub(e.Until)))
		if !e.Since.IsZero() {
			line += ", after " + terminal.Age(e.Until.Sub(e.Since))
		}
		if e.Times > 1 {
			line += fmt.Sprintf("; it has cleared %d times", e.Times)
		}
		p.Line("  %s", finding.Printable(line, maxText))
	}
	printHidden(p, len(s.Ended)-len(shown))
	p.Line("")
}
