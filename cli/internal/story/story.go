// Package story tells what happened on a node. It completes the agent's history with the Node and its Events,
// and names what can explain each NotReady spell.
package story

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// recentPeriod is how far back a report mentions outages.
const recentPeriod = 24 * time.Hour

// Sources is all that is known of a node. Node and Events may be empty.
type Sources struct {
	// Report has no Story if the agent is of an older release, or could not be asked.
	Report *finding.AgentReport
	Node   corev1.Node
	// Events are oldest first.
	Events []corev1.Event
	Now    time.Time
}

// Tell returns the story of a period that ends now. If that is zero, it returns the last day's outages, without their causes.
func Tell(s Sources, period time.Duration) *finding.Story {
	if period == 0 {
		story := within(s.collect(recentPeriod), s.Now)
		story.Entries = slices.DeleteFunc(story.Entries, func(e finding.Entry) bool { return !e.IsOutage() })
		return story
	}
	story := s.collect(period)
	for i, e := range story.Entries {
		if e.Kind == finding.EntryNotReady && e.Times == 0 {
			story.Entries[i].Causes, story.Entries[i].PossibleCauses = causesOf(e, story.Entries, s.Now)
		}
	}
	return within(story, s.Now)
}

// PeriodToAsk is longer than the period to tell, so that a spell at its start still has its cause.
func PeriodToAsk(period time.Duration) time.Duration {
	if period == 0 {
		return 0
	}
	return period + 15*time.Minute
}

// collect also returns entries from before the period.
func (s Sources) collect(period time.Duration) *finding.Story {
	story := *cmp.Or(s.Report.Story, &finding.Story{Entries: fromReport(s.Report)})
	story.Since = s.Now.Add(-period)
	// From its start, the agent's own record is the better one.
	unrecorded := xslices.Filter(fromEvents(s.Events, s.Node), func(e finding.Entry) bool {
		isRepeat := slices.ContainsFunc(story.Entries, func(own finding.Entry) bool {
			return e.Kind == finding.EntryFinding && own.Reason == e.Reason && overlap(own, e, s.Now)
		})
		// The Event of a reboot comes from kubelet, which starts before or soon after the agent.
		isEarlier := e.Time.Before(story.RecordedSince) && e.End(s.Now).Before(story.RecordedSince.Add(time.Minute))
		return !isRepeat && (story.RecordedSince.IsZero() || isEarlier)
	})
	story.Entries = withSpells(slices.Concat(story.Entries, unrecorded), clusterSpells(s.Node, s.Events), s.Now)
	slices.SortStableFunc(story.Entries, func(a, b finding.Entry) int { return shownAt(a).Compare(shownAt(b)) })
	return &story
}

func within(story *finding.Story, now time.Time) *finding.Story {
	story.Entries = slices.DeleteFunc(append([]finding.Entry{}, story.Entries...), func(e finding.Entry) bool {
		return e.End(now).Before(story.Since)
	})
	return story
}

// shownAt is an entry's start or, if that was not seen, its end.
func shownAt(e finding.Entry) time.Time {
	if e.StartUnseen {
		return cmp.Or(e.Until, e.Time)
	}
	return e.Time
}

func overlap(a, b finding.Entry, now time.Time) bool {
	return !a.Time.After(b.End(now).Add(clockSlack)) && !b.Time.After(a.End(now).Add(clockSlack))
}

// fromReport stands in for the story of an agent that gave none.
func fromReport(report *finding.AgentReport) (entries []finding.Entry) {
	of := func(f finding.Finding, until time.Time) finding.Entry {
		return finding.Entry{
			Kind: finding.EntryFinding, Time: cmp.Or(f.Since, report.Time), Until: until, Ongoing: until.IsZero(),
			What: f.Message, Reason: f.Reason, Area: f.Area, Severity: f.Severity, CausedBy: f.CausedBy,
		}
	}
	for _, change := range report.Changes {
		entries = append(entries, finding.Entry{Kind: finding.EntryChange, Time: change.Time, What: change.What})
	}
	for _, ended := range report.History {
		entries = append(entries, of(ended.Finding, ended.Until))
	}
	for _, f := range report.Findings {
		entries = append(entries, of(f, time.Time{}))
	}
	return entries
}
