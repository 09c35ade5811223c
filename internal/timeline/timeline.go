// Package timeline remembers what changed on the node, and shows each finding the changes that came just before it.
package timeline

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/internal/compare"
)

const (
	maxChanges = 200
	// maxPerItem keeps a crash loop from pushing out everything else.
	maxPerItem = 8
	maxRelated = 5

	// justBefore is how long before a finding a change in its area counts as related.
	justBefore = 15 * time.Minute
	// noticedLate is how long after a finding starts a slower source may notice its cause.
	noticedLate = finding.HoldDefault + 2*time.Second
	// unknownAge is the assumed maximum age of a finding that has no start time.
	unknownAge = time.Hour
	// sameMoment is how much two records of one change may differ in their time.
	sameMoment = 2 * time.Second
)

// Timeline is a bounded list of changes. Its zero value is ready.
type Timeline struct {
	tracker compare.Tracker
	// changes are in the order of their arrival. shown has them by time, and is never changed in place.
	changes []compare.Change
	shown   []finding.Change
	// hasRecalled is set by the first snapshot.
	hasRecalled bool
	setup       setup
}

// Past is what earlier agents have stored.
type Past struct {
	Changes   []compare.Change
	Baselines []compare.Baseline
	// Until is when the last of them was known to run. Rebooted is true if that was in an earlier boot.
	Until    time.Time
	Rebooted bool
}

// Restore adds the stored changes. The next Observe also returns what has changed since they were stored.
func (t *Timeline) Restore(past Past) {
	t.tracker.Restore(past.Baselines, past.Until, past.Rebooted)
	t.merge(past.Changes, t.changes)
}

// TakeBaselines returns what must be stored again, for the next agent's Restore.
func (t *Timeline) TakeBaselines() []compare.Baseline { return t.tracker.TakeBaselines() }

// merge fills the timeline with changes that an agent saw, and with the others unless it saw those too.
func (t *Timeline) merge(seen, others []compare.Change) {
	all := slices.Concat(seen, xslices.Filter(others, func(other compare.Change) bool {
		return !slices.ContainsFunc(seen, func(c compare.Change) bool {
			return c.Item == other.Item && c.Time.After(other.Time.Add(-sameMoment))
		})
	}))
	xslices.SortStable(all, func(a, b compare.Change) int { return a.Time.Compare(b.Time) })
	t.changes = nil
	t.add(all)
}

// Observe takes the next snapshot, and returns what changed since the last.
// The first one fills the timeline with what file times and starts can tell.
func (t *Timeline) Observe(snapshot *facts.Snapshot) []compare.Change {
	fresh := t.tracker.Next(snapshot)
	t.setup.observe(snapshot)
	switch {
	case !t.hasRecalled:
		t.hasRecalled = true
		t.merge(append(t.changes, fresh...), compare.Recall(snapshot))
	case len(fresh) > 0:
		t.add(fresh)
	}
	return fresh
}

func (t *Timeline) add(fresh []compare.Change) {
	// The bounds go by arrival, so that a clock that was set back does not keep new changes out.
	counts := map[string]int{}
	var kept []compare.Change
	for _, change := range slices.Backward(append(t.changes, fresh...)) {
		counts[change.Item]++
		if counts[change.Item] <= maxPerItem && len(kept) < maxChanges {
			kept = append(kept, change)
		}
	}
	slices.Reverse(kept)
	t.changes, t.shown = kept, inOrder(kept)
}

func inOrder(changes []compare.Change) []finding.Change {
	plain := make([]finding.Change, len(changes))
	for i, change := range changes {
		plain[i] = change.Change
	}
	xslices.SortStable(plain, func(a, b finding.Change) int { return a.Time.Compare(b.Time) })
	return plain
}

// Changes returns all of them, oldest first. The caller must not change them.
func (t *Timeline) Changes() []finding.Change { return t.shown }

// Related returns a few changes from before a finding began, oldest first. Changes to things that the finding names are
// preferred at any age, because an edited config may only take effect at a restart a week later. Changes count up to
// firstSeen, because a check may date a finding earlier than its cause. The node's installation is left out.
func (t *Timeline) Related(f finding.Finding, firstSeen time.Time) []finding.Change {
	from := f.Since.Add(-justBefore)
	if f.Since.IsZero() {
		from = firstSeen.Add(-unknownAge)
	}
	text := strings.Join(append([]string{f.Message}, f.Evidence...), "\n")
	var named, recent, old []compare.Change
	seen := map[string]int{}
	for _, change := range slices.Backward(t.before(firstSeen)) {
		seen[change.Item]++
		isNamed, isRecent := names(text, change.Subject), change.Time.After(from)
		// A fault in any area can show as failing pods.
		breaksPods := f.Area == finding.AreaOutcome && len(change.Areas) > 0
		inArea := breaksPods || slices.Contains(change.Areas, f.Area)
		switch {
		case t.setup.includes(change.Time):
		case seen[change.Item] > 2: // two are enough to show that it keeps changing
		case isNamed && isRecent:
			named = append(named, change)
		case isRecent && inArea:
			recent = append(recent, change)
		case isNamed && seen[change.Item] == 1 && !change.IsStart:
			old = append(old, change)
		}
	}
	related := slices.Concat(named, recent[:min(len(recent), maxRelated-min(len(old), 1))], old)
	if len(related) == 0 {
		return nil
	}
	related = related[:min(len(related), maxRelated)]
	slices.Reverse(related)
	return inOrder(related)
}

// before lists the changes up to a time, and those that may have been noticed late. If an item changed at about
// that time, its later changes are left out: they are the fix, or a repeat.
func (t *Timeline) before(at time.Time) (changes []compare.Change) {
	changedThen := map[string]bool{}
	for _, change := range t.changes {
		after := change.Time.Sub(at)
		isNextTurn := after > time.Second && changedThen[change.Item]
		if after <= noticedLate && !isNextTurn {
			changes = append(changes, change)
			changedThen[change.Item] = after >= -noticedLate
		}
	}
	return changes
}

// names reports whether text has subject as a word of its own, so that eth1 is not found in eth10.
func names(text, subject string) bool {
	if subject == "" {
		return false
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \n,;:()\"'`=", r) })
	for i, word := range words {
		words[i] = strings.TrimSuffix(word, ".")
	}
	return strings.Contains(" "+strings.Join(words, " ")+" ", " "+subject+" ")
}

// Annotate adds to the report of a single look what its snapshot can tell of changes.
func Annotate(report finding.Report, snapshot *facts.Snapshot) finding.Report {
	if !snapshot.Files.IsPresent() {
		return report // without the files' times, the starts alone would point away from the cause
	}
	var t Timeline
	t.setup.observe(snapshot)
	t.add(compare.Recall(snapshot))
	report.Changes, report.Findings = t.Changes(), slices.Clone(report.Findings)
	for i, f := range report.Findings {
		if f.IsRoot() {
			report.Findings[i].Changes = t.Related(f, cmp.Or(f.Since, report.Time))
		}
	}
	return report
}
