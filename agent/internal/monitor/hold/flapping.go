package hold

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

const (
	// A fault is flapping once it has ended minEpisodes times before its hold time, and those episodes add up to the hold
	// time. So neither a few quick restarts nor an occasionally rewritten file counts.
	minEpisodes = 3
	// Episodes count for flapWindow, or for holdsPerWindow times the hold time if that is longer.
	flapWindow     = 10 * time.Minute
	holdsPerWindow = 6
	// Flapping ends after a quiet period of quietGapFactor times the longest gap between episodes, and at least minQuiet.
	quietGapFactor = 3
	minQuiet       = 30 * time.Second
	maxEpisodes    = 256
)

// episode is one period during which a fault was present, in monotonic time.
type episode struct{ from, until time.Time }

// flapping tracks a reason that has ended before its hold time.
type flapping struct {
	episodes []episode
	// last is the fault in its latest episode.
	last *tracked
	// lastPossible is the last time at which it was present, or could not have been seen.
	lastPossible time.Time
	// shown is the warning, once it is raised.
	shown *finding.Finding
}

// noteEpisode counts a finding that ended without being raised. Symptoms don't count, nor do
// findings on a node that is starting or being removed.
func (h *Holder) noteEpisode(t *tracked, look Look) {
	f := t.latest
	isStarting := f.AwaitsStart && !h.started
	if t.presence != gone || t.wasSymptom || isStarting || look.Snapshot.IsLeaving() {
		return
	}
	flap := h.flaps[f.Reason]
	if flap == nil {
		flap = &flapping{}
		h.flaps[f.Reason] = flap
	}
	flap.last, flap.lastPossible = t, look.At
	flap.episodes = slices.DeleteFunc(flap.episodes, func(s episode) bool { return look.At.Sub(s.until) > flap.window() })
	flap.episodes = append(flap.episodes[max(0, len(flap.episodes)+1-maxEpisodes):], episode{t.heldFrom, t.missedAt})

	var lasted time.Duration
	for _, s := range flap.episodes {
		lasted += s.until.Sub(s.from)
	}
	keepsReturning := len(flap.episodes) >= minEpisodes && lasted >= f.Hold
	if flap.shown == nil && !keepsReturning {
		return
	}
	first := flap.episodes[0].from
	f.Severity, f.Since = finding.Warning, look.wallTime(first)
	f.Message = "It keeps coming and going: " + f.Message
	f.Evidence = append([]string{fmt.Sprintf("seen %d times in %s, for %s in all, but never for the %s that it must last",
		len(flap.episodes), look.At.Sub(first).Round(time.Second), lasted.Round(time.Second), f.Hold)}, f.Evidence...)
	if flap.shown == nil {
		f.Changes = look.changesBefore(f, f.Since)
	} else {
		f.Since, f.Changes = flap.shown.Since, flap.shown.Changes
	}
	flap.shown = &f
}

func (f *flapping) window() time.Duration { return max(flapWindow, holdsPerWindow*f.last.latest.Hold) }

// quietPeriod is how long the fault must be absent for the flapping to end.
func (f *flapping) quietPeriod() time.Duration {
	if f.shown == nil {
		return f.window()
	}
	quietPeriod := minQuiet
	for i := 1; i < len(f.episodes); i++ {
		quietPeriod = max(quietPeriod, quietGapFactor*f.episodes[i].from.Sub(f.episodes[i-1].until))
	}
	return min(quietPeriod, f.window())
}

// settleFlaps forgets flapping faults that have stopped, or that have lasted long enough to be raised normally.
func (h *Holder) settleFlaps(look Look) {
	for code, flap := range h.flaps {
		t := h.findings[code]
		switch {
		case t != nil && t.shown != nil:
			if flap.shown != nil {
				h.remember(*flap.shown, t.firstSeen)
			}
			delete(h.flaps, code)
		case t != nil, flap.shown != nil && flap.last.whyUnknown(look) != "":
			flap.lastPossible = look.At
		case look.At.Sub(flap.lastPossible) >= flap.quietPeriod():
			if flap.shown != nil {
				h.remember(*flap.shown, look.wallTime(flap.last.missedAt))
			}
			delete(h.flaps, code)
		}
	}
}

// flapWarnings are oldest first.
func (h *Holder) flapWarnings() (warnings []finding.Finding) {
	for _, flap := range h.flaps {
		if flap.shown != nil {
			warnings = append(warnings, *flap.shown)
		}
	}
	xslices.Sort(warnings, func(a, b finding.Finding) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Reason, b.Reason))
	})
	return warnings
}
