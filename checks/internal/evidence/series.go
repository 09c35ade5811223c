package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/daemon"
	"github.com/nodewhy/nodewhy/checks/known"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// current drops what a unit logged before its present run, unless it is still failing.
func current(s *facts.Snapshot) []facts.LogMatch {
	var matches []facts.LogMatch
	for _, m := range s.Logs.Value.Matches {
		if m.Rule == 0 && m.Kind != facts.LogFatal && !m.Tail {
			from := s.Time.Add(-facts.LogWindow)
			if !known.IsIncident(m.Reason) {
				from = xslices.Latest(from, runStart(s, m))
			}
			m.Times = xslices.Filter(m.Times, func(at time.Time) bool { return !at.Before(from) })
		}
		if len(m.Times) > 0 {
			matches = append(matches, m)
		}
	}
	return matches
}

func runStart(s *facts.Snapshot, m facts.LogMatch) time.Time {
	unit, found := s.Units.Value.Named(m.Unit)
	switch {
	case found && unit.Failing():
		return time.Time{}
	case m.Component == finding.Kubelet:
		return xslices.Latest(unit.Started, s.Kubelet.Value.Started)
	case m.Component == finding.Runtime:
		return xslices.Latest(unit.Started, s.Runtime.Value.Started)
	default:
		return unit.Started
	}
}

// series is several matches taken together.
type series struct {
	times  []time.Time
	latest facts.LogMatch
	// gap is the longest that one of the matches lately went between two lines.
	gap time.Duration
}

func seriesOf(matches []facts.LogMatch, keep func(facts.LogMatch) bool) (s series) {
	const recent = 5
	for _, m := range matches {
		if !keep(m) {
			continue
		}
		s.times = append(s.times, m.Times...)
		if !m.Last().Before(s.latest.Last()) {
			s.latest = m
		}
		for i := max(1, len(m.Times)-recent); i < len(m.Times); i++ {
			s.gap = max(s.gap, m.Times[i].Sub(m.Times[i-1]))
		}
	}
	xslices.Sort(s.times, time.Time.Compare)
	return s
}

func seriesOfAll(matches ...facts.LogMatch) series {
	return seriesOf(matches, func(facts.LogMatch) bool { return true })
}

func (s series) span() time.Duration { return s.latest.Last().Sub(s.times[0]) }

// maxExpiry outlasts the slowest retry.
const maxExpiry = 5 * time.Minute

// ongoing reports whether the next line is not yet overdue. A fault that is
// logged every second is over sooner than one that is logged every minute.
func (s series) ongoing(now time.Time, atLeast time.Duration) bool {
	return len(s.times) > 0 && now.Sub(s.latest.Last()) <= min(max(atLeast, 2*s.gap), maxExpiry)
}

// quote says who logged what, and how often.
func (s series) quote(now time.Time) string {
	return fmt.Sprintf("%s: %s", s.howOften(now), s.latest.Detail)
}

func (s series) howOften(now time.Time) string {
	often := "once"
	if len(s.times) > 1 {
		often = fmt.Sprintf("%d times", len(s.times))
	}
	return fmt.Sprintf("%s logged %s, last %s ago", writerOf(s.latest), often, daemon.Elapsed(now.Sub(s.latest.Last())))
}

func writerOf(m facts.LogMatch) string {
	if m.Tail {
		return "pod " + m.Namespace + "/" + m.Pod
	}
	return cmp.Or(strings.TrimSuffix(m.Unit, ".service"), string(m.Component), m.File)
}

func mentions(f finding.Finding, text string) bool {
	return strings.Contains(f.Message, text) ||
		slices.ContainsFunc(f.Evidence, func(line string) bool { return strings.Contains(line, text) })
}

// reasonsOf lists the reasons of the matches that keep accepts.
func reasonsOf(matches []facts.LogMatch, keep func(facts.LogMatch) bool) []finding.Code {
	var codes []finding.Code
	for _, m := range matches {
		if keep(m) && !slices.Contains(codes, m.Reason) {
			codes = append(codes, m.Reason)
		}
	}
	return codes
}

// raise makes a finding that only the logs show. The count is kept out of the
// message, which would otherwise change with every line.
func (j *judge) raise(code finding.Code, s series) finding.Finding {
	return finding.Finding{
		Reason:   code,
		Message:  j.saying(code, writerOf(s.latest), s.latest.Detail),
		Evidence: []string{s.howOften(j.snapshot.Time)},
		Since:    s.times[0],
	}
}

func (j *judge) saying(code finding.Code, writer, detail string) string {
	reason, _ := j.Reason(code)
	return fmt.Sprintf("%s The log of %s says: %s", reason.Summary, writer, detail)
}
