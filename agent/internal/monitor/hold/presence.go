package hold

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// presence is what the last look showed of a fault.
type presence int

const (
	present presence = iota
	// gone means that its check looked, and did not find it.
	gone
	// notKnown means that it was not found, and could not have been.
	notKnown
)

// tracked is one reason that is held, or is raised and not yet cleared.
type tracked struct {
	presence presence
	// latest is the finding as it was last present, in the snapshot seenIn, to the checks in seenBy.
	latest finding.Finding
	seenIn *facts.Snapshot
	seenBy []string
	// firstSeen is wall time.
	firstSeen time.Time
	// heldFrom is when it took its latest form; its hold counts from there.
	heldFrom time.Time
	// confirmed means that its latest form has outlasted its hold.
	confirmed bool
	// shown is the form in which it is raised, if it is.
	shown *finding.Finding
	// began is its earliest Since, and the one that is shown. A check that is based on recent log lines
	// gives a later one as time passes.
	began time.Time
	// wasSymptom means that another finding has explained it.
	wasSymptom bool
	// isInherited means that an earlier agent raised it, and isUnconfirmed that this one has not yet found it critical.
	isInherited, isUnconfirmed bool
	// missedAt is when it became gone or notKnown, and unknownBecause says why it is notKnown.
	missedAt       time.Time
	unknownBecause string
}

func (t *tracked) isRaisedCritical() bool {
	return t.shown != nil && t.shown.Severity == finding.Critical
}

// outranks reports whether the raised finding is more severe than f. If so, it must clear before f replaces it.
func (t *tracked) outranks(f finding.Finding) bool {
	return t.isRaisedCritical() && f.Severity != finding.Critical
}

func (t *tracked) see(f finding.Finding, look Look) {
	// A warning that turns critical, or a symptom that outlives its cause, starts its hold time again.
	escalated := f.Severity == finding.Critical && t.latest.Severity != finding.Critical
	orphaned := f.IsRoot() && !t.latest.IsRoot()
	interrupted := t.presence == gone && !t.confirmed
	if escalated || orphaned || interrupted {
		t.heldFrom, t.confirmed = look.At, false
	}
	t.isUnconfirmed = false
	t.wasSymptom = t.wasSymptom || !f.IsRoot()
	t.presence, t.latest, t.seenIn, t.seenBy = present, f, look.Snapshot, finders(look.Report, f.Reason)
}

func (t *tracked) dated(f finding.Finding) finding.Finding {
	f.Since = cmp.Or(f.Since, t.firstSeen)
	return f
}

func (t *tracked) raise(f finding.Finding, look Look) {
	f = t.dated(f)
	if t.shown == nil && look.Began != nil {
		if earlier := look.Began(f); !earlier.IsZero() && earlier.Before(f.Since) {
			f.Since = earlier
		}
	}
	if t.shown == nil || f.Since.Before(t.began) {
		t.began = f.Since
	}
	f.Since = t.began
	// The related changes are chosen once, so that they stay after the timeline has dropped them.
	if t.shown != nil && t.shown.IsRoot() == f.IsRoot() {
		f.Changes = t.shown.Changes
	} else {
		f.Changes = look.changesBefore(f, t.firstSeen)
	}
	t.confirmed, t.shown = true, &f
}

// display is the raised form, which says so when it can't be seen any more.
func (t *tracked) display() finding.Finding {
	f := *t.shown
	if t.presence == notKnown {
		f.Evidence = append(slices.Clip(f.Evidence), "it is not known whether this is still so: "+t.unknownBecause)
	}
	return f
}

// miss notes a look that did not show the finding.
func (t *tracked) miss(look Look) {
	now := gone
	t.unknownBecause = t.whyUnknown(look)
	if t.unknownBecause != "" {
		now = notKnown
	}
	if t.presence != now {
		t.presence, t.missedAt = now, look.At
	}
}

// whyUnknown says why a look could not have shown the finding. It is empty if it could.
func (t *tracked) whyUnknown(look Look) string {
	if !look.Snapshot.IsKubernetes() {
		return noKubelet
	}
	code := t.latest.Reason
	if t.isUnconfirmed && look.awaitsSuccess(code, t.firstSeen) {
		return "the agent was restarted, and has not seen a success since"
	}
	// A fault that only the logs showed is also over once a check reads its state and passes.
	statePassed := slices.ContainsFunc(look.Report.Checks, func(c finding.Check) bool {
		return c.Status == finding.Pass && slices.Contains(c.Reasons, code) && !slices.Contains(t.seenBy, c.Name)
	})
	if t.latest.LogsOnly && statePassed {
		return ""
	}
	for _, check := range look.Report.Checks {
		hidden := check.Status == finding.Skipped && hasFaultOutside(look.Report, check.Area)
		if slices.Contains(t.seenBy, check.Name) && (check.Status == finding.Unknown || hidden) {
			return check.Name + ": " + check.Detail
		}
	}
	// A check may pass with only some of its facts, so see whether the finding depended on a source that is now unreadable.
	lost, why := lostSources(t.seenIn, look.Snapshot)
	if t.dependsOn(lost, look) {
		return why
	}
	if gap := look.Snapshot.Logs.Value.Gap; gap != "" &&
		!look.workedSince(code, t.firstSeen) && t.dependsOn([]string{gather.Logs}, look) {
		return gap
	}
	return ""
}

func (look Look) workedSince(code finding.Code, since time.Time) bool {
	return look.Catalogue != nil && look.Catalogue.WorkedSince(look.Snapshot, code, since)
}

// hasFaultOutside reports whether another area's fault may be why a check does not apply,
// as the firewall's does not while the CNI config is gone.
func hasFaultOutside(report finding.Report, area finding.Area) bool {
	return slices.ContainsFunc(report.Findings, func(f finding.Finding) bool {
		return f.Severity == finding.Critical && f.IsRoot() && f.Area != area
	})
}

// lostSources names the sources that could be read before, and can't be now.
func lostSources(before, now *facts.Snapshot) (names []string, why string) {
	if before == nil {
		return nil, ""
	}
	for _, source := range now.Sources {
		wasReadable := slices.ContainsFunc(before.Sources, func(s facts.Source) bool {
			return s.Name == source.Name &&
				s.Error == ""
		})
		if source.Error != "" && wasReadable {
			names, why = append(names, source.Name), cmp.Or(why, source.Error)
		}
	}
	return names, why
}

// dependsOn reports whether the finding would not have been made without these sources. It runs the
// checks again to find out, so that no check has to list what it reads.
func (t *tracked) dependsOn(sources []string, look Look) bool {
	if len(sources) == 0 || t.seenIn == nil {
		return false
	}
	report := look.JudgeWithout(t.seenIn, sources)
	f, found := report.Find(t.latest.Reason)
	return !found || f.Severity != t.latest.Severity || !slices.Equal(finders(report, f.Reason), t.seenBy)
}

// finders names the checks that found a reason.
func finders(report finding.Report, code finding.Code) []string {
	found := xslices.Filter(report.Checks, func(c finding.Check) bool { return slices.Contains(c.Found, code) })
	return xslices.Map(found, func(c finding.Check) string { return c.Name })
}
