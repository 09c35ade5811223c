// Package logs reads a live node's logs into a bounded window of matches.
package logs

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/gather/attempts"
	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/logtext"
	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/internal/logline"
)

const (
	// maxGroupsPerReason keeps one noisy reason, or one tenant's many pods, from crowding out the rest.
	maxGroupsPerReason = 32
	// wakeUntil is how many lines of a group can still change a verdict, and so are worth a look at once.
	wakeUntil = 4
	// clockSlack is how far in the future a line may lie before the clock counts as stepped back.
	clockSlack = time.Minute
	// suppressionSpan outlasts journald's default rate limit interval, at whose end it reports what it dropped.
	suppressionSpan = 45 * time.Second
)

// Window holds what matched lately. It is safe for concurrent use.
type Window struct {
	matcher *logtext.Matcher
	rules   []checks.Rule
	// Attempts, if set, is shown each line too.
	Attempts *attempts.Record

	mu                              sync.Mutex
	groups                          map[groupKey]*group
	streams                         map[Origin]*streamState
	lines, skipped, sandboxFailures uint64
	wake                            func()
	// suppressedUnit is the unit whose lines journald last reported as dropped, at suppressedAt.
	suppressedUnit string
	suppressedAt   time.Time
}

// Origin says where lines come from: a unit, a file or the kernel.
type Origin struct {
	Component  finding.Component
	Unit, File string
}

type groupKey struct {
	Origin
	reason         finding.Code
	kind           facts.LogKind
	weight         finding.Weight
	rule           int
	namespace, pod string
}

type group struct {
	times []time.Time
	// Redacting is slow, so a storm of matching lines waits for the next reading.
	line, detail string
	redacted     bool
}

func (g *group) last() time.Time { return g.times[len(g.times)-1] }

// NewWindow returns an empty window for the catalogue's signatures and rules.
func NewWindow(catalogue *checks.Catalogue) *Window {
	return &Window{
		matcher: catalogue.Matcher(), rules: catalogue.Rules(),
		groups: map[groupKey]*group{}, streams: map[Origin]*streamState{}, wake: func() {},
	}
}

// Notify sets what is called, without blocking, when a line may change the verdict.
func (w *Window) Notify(wake func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.wake = wake
}

// Skip counts lines that were passed over.
func (w *Window) Skip(lines uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.skipped += lines
}

// Suppressed takes journald's report that its rate limit has dropped lines of a unit.
func (w *Window) Suppressed(unit string, at time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.suppressedUnit, w.suppressedAt = unit, at
}

// record adds one occurrence.
func (w *Window) record(key groupKey, at time.Time, line, detail string) {
	g := w.groups[key]
	if g == nil {
		w.evictOldest(key)
		g = &group{}
		w.groups[key] = g
	} else if at.Before(g.last()) {
		at = g.last()
	}
	if len(g.times) == facts.MaxLogTimes {
		g.times = slices.Delete(g.times, 0, 1)
	}
	g.times = append(g.times, at.UTC())
	g.line, g.detail, g.redacted = clip(line), clip(detail), false
	if len(g.times) <= wakeUntil && key.weight != finding.Hints {
		w.wake()
	}
}

// clip copies, so that a group does not hold on to a line of a megabyte.
func clip(text string) string {
	if len(text) <= logline.MaxRawBytes {
		return text
	}
	return string([]byte(text[:logline.MaxRawBytes]))
}

// evictOldest drops the stalest group of the namespace that has the most.
func (w *Window) evictOldest(added groupKey) {
	var rivals []groupKey
	crowd := map[string]int{}
	for key := range w.groups {
		if key.reason == added.reason && key.kind == added.kind {
			rivals = append(rivals, key)
			crowd[key.namespace]++
		}
	}
	if len(rivals) >= maxGroupsPerReason {
		delete(w.groups, slices.MinFunc(rivals, func(a, b groupKey) int {
			return cmp.Or(crowd[b.namespace]-crowd[a.namespace], w.groups[a].last().Compare(w.groups[b].last()))
		}))
	}
}

// Read forgets what is too old and returns the rest.
func (w *Window) Read(now time.Time) facts.Logs {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.prune(now)
	logs := facts.Logs{Lines: w.lines, Skipped: w.skipped, SandboxFailures: w.sandboxFailures}
	if now.Sub(w.suppressedAt).Abs() < suppressionSpan {
		logs.Gap = "journald's rate limit drops lines of " + w.suppressedUnit
	}
	for _, key := range xslices.Sorted(maps.Keys(w.groups), compareKeys) {
		g := w.groups[key]
		if !g.redacted {
			g.line, g.detail, g.redacted = logline.Excerpt(g.line), logline.Excerpt(g.detail), true
		}
		logs.Matches = append(logs.Matches, facts.LogMatch{
			Reason: key.reason, Kind: key.kind, Weight: key.weight, Rule: key.rule,
			Component: key.Component, Unit: key.Unit, File: key.File, Namespace: key.namespace, Pod: key.pod,
			Times: slices.Clone(g.times), Line: g.line, Detail: g.detail,
		})
	}
	return logs
}

func (w *Window) prune(now time.Time) {
	for key, g := range w.groups {
		span, last := facts.LogWindow, g.last()
		if key.rule > 0 {
			span = w.rules[key.rule-1].Window
		}
		g.times = slices.DeleteFunc(g.times, func(at time.Time) bool {
			// A unit that has given up logs no more, and its last words still explain it.
			isLastFatal := key.kind == facts.LogFatal && at.Equal(last)
			expired := now.Sub(at) > span && !isLastFatal
			return expired || at.Sub(now) > clockSlack
		})
		if len(g.times) == 0 {
			delete(w.groups, key)
		}
	}
}

func compareKeys(a, b groupKey) int {
	return cmp.Or(
		cmp.Compare(a.reason, b.reason), cmp.Compare(a.kind, b.kind), cmp.Compare(a.weight, b.weight), a.rule-b.rule,
		cmp.Compare(a.Component, b.Component), cmp.Compare(a.Unit, b.Unit), cmp.Compare(a.File, b.File),
		cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.pod, b.pod),
	)
}
