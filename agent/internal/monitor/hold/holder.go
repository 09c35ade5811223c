// Package hold decides which findings have lasted long enough to be raised or
// cleared, and what the Node's conditions should say.
package hold

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

const (
	clearHold = finding.HoldDefault
	// handoverHold keeps a condition from dipping while one fault turns into
	// another, as when a hung runtime is killed and stays down.
	handoverHold = finding.HoldRestart + finding.HoldDefault
	// unraisedExpiry drops a pending finding that can't be checked any more, so that two short
	// faults with a long unknown period between them don't add up.
	unraisedExpiry = time.Minute
)

// Look is one judged snapshot.
type Look struct {
	Report   finding.Report
	Snapshot *facts.Snapshot
	// Catalogue declares the reasons. It may be nil.
	Catalogue *checks.Catalogue
	// At is monotonic, so that stepping the clock neither raises nor clears.
	At time.Time
	// ReadBefore names the sources that have not been read since a time.
	ReadBefore func(time.Time) []string
	// JudgeWithout judges a snapshot as if some of its sources were unreadable.
	JudgeWithout func(snapshot *facts.Snapshot, sources []string) finding.Report
	// Related gives the changes that came just before a finding. It may be nil.
	Related func(f finding.Finding, firstSeen time.Time) []finding.Change
	// Began returns when an earlier agent found a fault, or zero. It may be nil.
	Began func(f finding.Finding) time.Time
}

func (look Look) changesBefore(f finding.Finding, firstSeen time.Time) []finding.Change {
	if look.Related == nil || !f.IsRoot() {
		return nil
	}
	return look.Related(f, firstSeen)
}

// Decision is what the Holder makes of a Look.
type Decision struct {
	Raised     []finding.Finding
	Pending    []finding.Pending
	Conditions []finding.Condition
	// History has the latest findings that have ended, oldest first.
	History []finding.Ended
	// LookAt is when a hold next ends, and ReadSince the time since which every source
	// should be read for a hold that has ended. Each is zero if nothing waits for it.
	LookAt, ReadSince time.Time
}

// await schedules what is needed to end a hold at due: another look or, once it is due, fresh readings.
func (d *Decision) await(due, now time.Time) {
	switch {
	case !now.Before(due):
		d.ReadSince = slices.MaxFunc([]time.Time{d.ReadSince, due}, time.Time.Compare)
	case d.LookAt.IsZero() || due.Before(d.LookAt):
		d.LookAt = due
	}
}

// Holder applies the hold times. Its zero value is not ready: use New.
type Holder struct {
	findings map[finding.Code]*tracked
	// order keeps the reports' order, also for findings that have left them.
	order []finding.Code
	// passed has the reasons whose check has passed since the agent started.
	passed map[finding.Code]bool
	// started means that the node is past its boot or join.
	started bool
	// inherited has the reasons that an earlier agent raised in this boot, and since when.
	inherited map[finding.Code]time.Time
	areas     map[finding.Area]*areaHistory
	flaps     map[finding.Code]*flapping
	history   []finding.Ended
}

// New returns a Holder that has seen nothing.
func New() *Holder {
	return &Holder{
		findings: map[finding.Code]*tracked{}, passed: map[finding.Code]bool{}, areas: map[finding.Area]*areaHistory{},
		flaps: map[finding.Code]*flapping{}, history: []finding.Ended{},
	}
}

// FirstSeen says since when each finding that is held or raised has been seen.
func (h *Holder) FirstSeen() map[finding.Code]time.Time {
	times := map[finding.Code]time.Time{}
	for code, t := range h.findings {
		times[code] = t.firstSeen
	}
	return times
}

// Observe takes the next Look.
func (h *Holder) Observe(look Look) (d Decision) {
	h.noteProgress(look)
	h.notePresence(look)
	// Roots precede their symptoms, so a symptom sees its cause's new state.
	for _, f := range look.Report.Findings {
		t := h.findings[f.Reason]
		if t.presence != present {
			continue
		}
		if why := h.whyPending(t, look, &d); why != "" {
			f.Changes = look.changesBefore(t.dated(f), t.firstSeen)
			d.Pending = append(d.Pending, finding.Pending{Finding: f, Why: why})
		} else {
			t.raise(f, look)
		}
	}
	for _, code := range slices.Sorted(maps.Keys(h.findings)) {
		t := h.findings[code]
		if t.presence == present || !h.isOver(t, look, &d) {
			continue
		}
		if t.shown != nil {
			h.remember(*t.shown, look.wallTime(t.missedAt))
		} else {
			h.noteEpisode(t, look)
		}
		if milder, found := look.Report.Find(code); found {
			t.see(milder, look)
			t.raise(milder, look)
		} else {
			delete(h.findings, code)
		}
	}
	h.settleFlaps(look)
	d.Raised, d.History = append(h.raised(look.Report), h.flapWarnings()...), h.history
	d.Conditions = h.conditions(look, d)
	return d
}

func (h *Holder) noteProgress(look Look) {
	h.started = h.started || hasStarted(look.Snapshot)
	for _, check := range look.Report.Checks {
		for _, code := range check.Reasons {
			if _, found := look.Report.Find(code); check.Status == finding.Pass && !found {
				h.passed[code] = true
			}
		}
	}
}

func (h *Holder) notePresence(look Look) {
	h.keepUnconfirmed(look)
	for code, t := range h.findings {
		if f, found := look.Report.Find(code); !found || t.outranks(f) {
			t.miss(look)
		}
	}
	for _, f := range look.Report.Findings {
		t := h.findings[f.Reason]
		if t == nil {
			t = &tracked{latest: f, firstSeen: look.Snapshot.Time, heldFrom: look.At}
			h.findings[f.Reason] = t
		}
		if t.outranks(f) {
			continue
		}
		t.see(f, look)
		// Its cause may not have been known to the earlier agent.
		for _, code := range []finding.Code{f.CausedBy, f.Reason} {
			if since, found := h.inherited[code]; found {
				t.firstSeen, t.confirmed, t.isInherited = since, true, code == f.Reason
			}
		}
	}
	h.inherited = nil
}

// whyPending says why a present finding can't be raised yet in its current form. It is empty if it can.
func (h *Holder) whyPending(t *tracked, look Look, d *Decision) string {
	f, due := t.latest, t.heldFrom.Add(t.latest.Hold)
	if cause := h.findings[f.CausedBy]; cause != nil && cause.shown == nil {
		return fmt.Sprintf("its cause, %s, is not raised yet", f.CausedBy)
	}
	switch {
	case t.confirmed:
		return ""
	case look.Snapshot.IsLeaving():
		t.heldFrom = look.At
		return "the host is shutting down, or the Node is being deleted"
	case h.waitsForNode(f, look):
		return whyStarting
	case look.At.Before(due) || t.dependsOn(look.ReadBefore(due), look):
		d.await(due, look.At)
		return fmt.Sprintf("it must last %s", f.Hold)
	default:
		return ""
	}
}

// isOver reports whether a finding that is not present can be cleared.
func (h *Holder) isOver(t *tracked, look Look, d *Decision) bool {
	switch {
	case t.presence == notKnown:
		return t.shown == nil && look.At.Sub(t.missedAt) >= unraisedExpiry
	case t.shown == nil:
		return true
	}
	due := t.missedAt.Add(h.clearAfter(t, d.Pending))
	if look.At.Before(due) || t.dependsOn(look.ReadBefore(due), look) {
		d.await(due, look.At)
		return false
	}
	return true
}

func (h *Holder) clearAfter(t *tracked, pending []finding.Pending) time.Duration {
	succeeds := func(p finding.Pending) bool {
		return p.IsRoot() && p.Severity == finding.Critical && p.Area == t.latest.Area &&
			p.Hold <= finding.HoldRestart && h.findings[p.Reason].shown == nil
	}
	if t.latest.Severity == finding.Critical && slices.ContainsFunc(pending, succeeds) {
		return handoverHold
	}
	return clearHold
}

// raised lists what is shown: each root cause, critical ones first, followed by its symptoms.
func (h *Holder) raised(report finding.Report) []finding.Finding {
	h.order = xslices.AppendNew(h.order, xslices.Map(report.Findings, func(f finding.Finding) finding.Code { return f.Reason })...)
	h.order = slices.DeleteFunc(h.order, func(code finding.Code) bool { return h.findings[code] == nil })

	var shown []finding.Finding
	for _, code := range h.order {
		if root := h.shownRoot(code); root != "" {
			f := h.findings[code].display()
			f.CausedBy = root
			if root == code {
				f.CausedBy = ""
			}
			shown = append(shown, f)
		}
	}
	raised := []finding.Finding{}
	for _, severity := range []finding.Severity{finding.Critical, finding.Warning} {
		for _, root := range shown {
			if root.IsRoot() && root.Severity == severity {
				symptoms := xslices.Filter(shown, func(f finding.Finding) bool { return f.CausedBy == root.Reason })
				raised = append(append(raised, root), symptoms...)
			}
		}
	}
	return raised
}

// shownRoot follows a raised finding to its raised root cause. A symptom whose cause has
// cleared has none until it has passed its own hold time.
func (h *Holder) shownRoot(code finding.Code) finding.Code {
	switch t := h.findings[code]; {
	case t == nil || t.shown == nil:
		return ""
	case t.shown.IsRoot():
		return code
	default:
		return h.shownRoot(t.shown.CausedBy)
	}
}

const (
	maxHistory = 50
	// maxHistoryPerReason keeps one fault that comes and goes from pushing out the others.
	maxHistoryPerReason = 10
)

// remember adds to the history, which is oldest first and never changed in place.
func (h *Holder) remember(f finding.Finding, until time.Time) {
	history := append(slices.Clone(h.history), finding.Ended{Finding: f, Until: until})
	sameReason := func(e finding.Ended) bool { return e.Reason == f.Reason }
	if len(xslices.Filter(history, sameReason)) > maxHistoryPerReason {
		oldest := slices.IndexFunc(history, sameReason)
		history = slices.Delete(history, oldest, oldest+1)
	}
	h.history = history[max(0, len(history)-maxHistory):]
}

// wallTime converts an earlier monotonic time to the snapshot's wall clock.
func (look Look) wallTime(at time.Time) time.Time { return look.Snapshot.Time.Add(at.Sub(look.At)) }
