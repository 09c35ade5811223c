//go:build linux

package history

import (
	"math"
	"slices"
	"time"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

const (
	// maxPerSubject bounds the entries of one reason, one changing thing, or one of the other kinds.
	maxPerSubject = 48
	// minPerSubject is how many entries a subject keeps apart when its kind is full.
	minPerSubject = 4
	// maxPerKind keeps changes from pushing out findings, and the reverse.
	maxPerKind = 300
	// maxPerHour is what one hour may keep of a full kind. A burst of subjects then can't push out the day before.
	maxPerHour   = maxPerKind / 24
	maxWhatBytes = 640
)

// entry is an Entry as it is stored. One that has the ID of an earlier one replaces it.
type entry struct {
	ID string `json:"id"`
	finding.Entry
	// Subject is the same for the entries of one reason, or of one thing that changes.
	Subject string `json:"subject,omitempty"`
	// Named and Areas relate a change to findings, as a compare.Change's Subject and Areas do.
	Named string         `json:"named,omitempty"`
	Areas []finding.Area `json:"areas,omitempty"`
}

// entries is a bounded list, in the order of arrival. The bounds read no clock, so reading
// the stored entries in their order gives the same list again.
type entries struct {
	all          []entry
	droppedUntil time.Time
}

func (l *entries) put(e entry) {
	if i := slices.IndexFunc(l.all, func(old entry) bool { return old.ID == e.ID }); i >= 0 {
		l.all[i] = e
		return
	}
	l.all = append(l.all, e)
	counts, total, noisiest := map[string]int{}, 0, e.Subject
	for _, other := range l.all {
		if other.Kind == e.Kind {
			total++
			if counts[other.Subject]++; counts[other.Subject] > counts[noisiest] {
				noisiest = other.Subject
			}
		}
	}
	isFull := total > maxPerKind
	if counts[noisiest] > maxPerSubject || isFull && counts[noisiest] > minPerSubject {
		isFull = !l.fold(e.Kind, noisiest) && isFull
	}
	if isFull {
		l.drop(e.Kind)
	}
}

// latest returns the last entry of a subject, or the zero entry.
func (l *entries) latest(kind finding.EntryKind, subject string) entry {
	e, _ := xslices.FindLast(l.all, func(e entry) bool { return e.Kind == kind && e.Subject == subject })
	return e
}

// fold joins the two neighbours of a subject that are closest for their age. So a burst becomes one entry
// with a count, and so do last month's entries, while one from last night stays as it is.
func (l *entries) fold(kind finding.EntryKind, subject string) (folded bool) {
	newest := l.latest(kind, subject).Time
	previous, first, second, closest := -1, -1, -1, math.Inf(1)
	for i, e := range l.all {
		if e.Kind != kind || e.Subject != subject || e.Ongoing {
			continue
		}
		if previous >= 0 {
			span, age := e.End(newest).Sub(l.all[previous].Time).Abs(), newest.Sub(e.Time).Abs()
			if closeness := span.Hours() / (age.Hours() + 1); closeness < closest {
				first, second, closest = previous, i, closeness
			}
		}
		previous = i
	}
	if first < 0 {
		return false
	}
	earlier, later := l.all[first], &l.all[second]
	later.Time, later.Until, later.StartUnseen = earlier.Time, later.End(newest), earlier.StartUnseen
	later.Times = max(earlier.Times, 1) + max(later.Times, 1)
	if earlier.Severity == finding.Critical {
		later.Severity = finding.Critical
	}
	l.all = slices.Delete(l.all, first, first+1)
	return true
}

// drop removes the first entry of a kind's busiest hour or, if no hour is busy, its first entry.
func (l *entries) drop(kind finding.EntryKind) {
	hourOf := func(e entry) int64 { return e.Time.Truncate(time.Hour).Unix() }
	mayGo := func(e entry) bool { return e.Kind == kind && !e.Ongoing }
	counts, busiest := map[int64]int{}, int64(0)
	for _, e := range l.all {
		if mayGo(e) {
			if counts[hourOf(e)]++; counts[hourOf(e)] > counts[busiest] {
				busiest = hourOf(e)
			}
		}
	}
	i := slices.IndexFunc(l.all, func(e entry) bool { return mayGo(e) && (counts[busiest] <= maxPerHour || hourOf(e) == busiest) })
	if i >= 0 {
		l.droppedUntil = laterOf(l.droppedUntil, l.all[i].End(time.Time{}))
		l.all = slices.Delete(l.all, i, i+1)
	}
}

func laterOf(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// stamp gives a time the form that it has after it was stored and read again.
func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
