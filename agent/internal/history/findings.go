//go:build linux

package history

import (
	"slices"
	"time"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// A fault that the last agent had raised is taken to have lasted if this agent started within
// longestHandover, in the same boot, and found it within foundAgainWithin.
const (
	longestHandover  = 15 * time.Minute
	foundAgainWithin = 2 * time.Minute
)

// Began returns when an earlier agent found a fault that is still there, or else zero.
func (r *Recorder) Began(f finding.Finding) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e, isSame := r.sameFault(f); isSame {
		return e.Time
	}
	return time.Time{}
}

// sameFault returns the entry that a newly raised finding continues.
func (r *Recorder) sameFault(f finding.Finding) (entry, bool) {
	e := r.entries.latest(finding.EntryFinding, string(f.Reason))
	wasHandedOver := e.EndUnseen && e.Until.After(r.host.Booted) && r.run.Started.Sub(e.Until) < longestHandover &&
		f.Since.Sub(r.run.Started) < foundAgainWithin
	// A symptom leaves the report when its cause ends, and comes back if it lasts.
	isBack := e.CausedBy != "" && e.Time.Equal(stamp(f.Since))
	return e, e.Times == 0 && (wasHandedOver || isBack)
}

func (r *Recorder) recordFindings(report finding.AgentReport, now time.Time) {
	for _, f := range report.Findings {
		e, isSame := r.sameFault(f)
		switch {
		case !e.Ongoing && !isSame:
			e = entry{Subject: string(f.Reason), Entry: finding.Entry{Kind: finding.EntryFinding, Time: f.Since, Reason: f.Reason}}
		case e.Ongoing && e.CausedBy == f.CausedBy && (e.Severity == f.Severity || e.Severity == finding.Critical):
			continue // a message alone may change with every sweep
		}
		// The evidence is not stored, because it quotes logs and scripts.
		if e.Severity != finding.Critical {
			e.Severity, e.Area, e.What = f.Severity, f.Area, f.Message
		}
		e.CausedBy, e.Ongoing, e.Until, e.EndUnseen = f.CausedBy, true, time.Time{}, false
		r.put(e)
	}
	over := xslices.Filter(r.entries.all, func(e entry) bool {
		return e.Ongoing && e.Kind == finding.EntryFinding &&
			!slices.ContainsFunc(report.Findings, func(f finding.Finding) bool { return f.Reason == e.Reason })
	})
	for _, e := range over {
		e.Ongoing, e.Until = false, now
		if ended, _ := xslices.FindLast(report.History, func(h finding.Ended) bool { return h.Reason == e.Reason }); ended.Until.After(e.Time) {
			e.Until = ended.Until
		}
		r.put(e)
	}
}

// endedEarlier returns the findings that only earlier agents have raised.
func (r *Recorder) endedEarlier(report finding.AgentReport) (ended []finding.Ended) {
	for _, e := range r.entries.all {
		isPending := slices.ContainsFunc(report.Pending, func(p finding.Pending) bool { return p.Reason == e.Reason })
		if e.Kind != finding.EntryFinding || e.Ongoing || e.Times > 0 || e.Until.After(r.run.Started) || e.EndUnseen && isPending {
			continue
		}
		ended = append(ended, finding.Ended{Until: e.Until, Finding: finding.Finding{
			Reason: e.Reason, Area: e.Area, Severity: e.Severity, Message: e.What, CausedBy: e.CausedBy, Since: e.Time,
		}})
	}
	xslices.SortStable(ended, func(a, b finding.Ended) int { return a.Until.Compare(b.Until) })
	return ended
}
