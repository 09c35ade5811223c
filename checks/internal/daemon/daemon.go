// Package daemon judges whether a long-running program stays up, and describes its unit. Several areas use it.
package daemon

import (
	"fmt"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

const (
	// ShortRun is the longest run that counts towards a crash loop.
	ShortRun = 5 * time.Minute
	// MinRestarts tells a loop from one crash.
	MinRestarts = 2
	// StartTime is how long a healthy daemon may take to answer.
	StartTime = 30 * time.Second
	// EarlyExit is the time within which a daemon exits if it can't start.
	EarlyExit = 5 * time.Second
)

// CrashLooping reports whether a unit crashes again and again. systemd's restart count alone proves nothing: it can be months
// old, it counts clean exits too, and it is not reset when the fault is fixed.
func CrashLooping(unit facts.Unit, now time.Time, serving bool) bool {
	if unit.Failing() {
		repeatedly := unit.Restarts >= MinRestarts || unit.Result == "start-limit-hit"
		return repeatedly && unit.LastRun < ShortRun && !unit.ExitedCleanly()
	}
	if Preparing(unit) {
		// A looping unit passes through this state quickly. A unit that waits for something stays in it.
		return unit.Restarts >= MinRestarts && unit.LastRun < ShortRun && now.Sub(unit.Changed) < StartTime
	}
	if !unit.Running() {
		return false
	}
	age := now.Sub(unit.Started)
	crashes := len(recentCrashes(unit, now))
	switch {
	case serving:
		// A daemon that answers is looping only if it keeps crashing within seconds of its start.
		return crashes > MinRestarts && unit.LastRun < StartTime && Unsteady(unit, now)
	case crashes >= MinRestarts:
		return age < StartTime || Unsteady(unit, now)
	}
	return unit.Restarts >= MinRestarts && age < EarlyExit
}

// Unsteady reports whether a running unit has recently crashed more than once, and has not yet clearly outlived its last run.
func Unsteady(unit facts.Unit, now time.Time) bool {
	outlived := now.Sub(unit.Started) >= 2*unit.LastRun+2*time.Second
	return unit.Running() && len(recentCrashes(unit, now)) >= MinRestarts && !outlived
}

// LoopingSince is the earliest time at which a unit's loop is known to have been under way.
func LoopingSince(unit facts.Unit, now time.Time) time.Time {
	if crashes := recentCrashes(unit, now); len(crashes) > 0 {
		return crashes[0]
	}
	return unit.Started
}

func recentCrashes(unit facts.Unit, now time.Time) []time.Time {
	return xslices.Filter(unit.RecentRestarts, func(at time.Time) bool { return now.Sub(at) < ShortRun })
}

// Stopped reports whether someone stopped the unit, or nothing has started it.
func Stopped(unit facts.Unit) bool {
	return unit.Name != "" && !unit.Running() && !unit.Failing() && !Preparing(unit)
}

// Preparing reports whether the unit is still in a command that it runs before its daemon.
func Preparing(unit facts.Unit) bool { return unit.Sub == "start-pre" || unit.Sub == "condition" }

// State says in a clause what a unit is doing.
func State(unit facts.Unit) string {
	switch {
	case unit.Masked:
		return unit.Name + " is masked"
	case unit.Failing() && unit.Exit != "":
		return fmt.Sprintf("%s exited with %s after %s", unit.Name, unit.Exit, Duration(unit.LastRun))
	case unit.Failing():
		return fmt.Sprintf("%s failed (%s)", unit.Name, unit.Result)
	case Preparing(unit):
		return unit.Name + " is still running its ExecStartPre command"
	case unit.Active == "inactive":
		return unit.Name + " is stopped"
	}
	return fmt.Sprintf("%s is %s (%s)", unit.Name, unit.Active, unit.Sub)
}

// Loop describes a crash loop.
func Loop(unit facts.Unit) string {
	text := fmt.Sprintf("%s keeps exiting: systemd has restarted it %d times", unit.Name, unit.Restarts)
	if unit.Exit != "" {
		text += fmt.Sprintf(", and its last run ended with %s after %s", unit.Exit, Duration(unit.LastRun))
	}
	if unit.Active == "failed" {
		text += ". systemd has given up on it"
	}
	return text + "."
}

// Duration writes a duration as briefly as a person would.
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	d = d.Abs()
	switch {
	case d >= 2*day:
		return fmt.Sprintf("%d days", d/day)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%d hours", d/time.Hour)
	case d >= time.Second:
		return d.Round(time.Second).String()
	}
	return d.Round(time.Millisecond).String()
}

// Elapsed is Duration for the time since an event. Under a second, more precision would only be noise.
func Elapsed(d time.Duration) string { return Duration(max(d, time.Second)) }

// Date writes a time in UTC, to the minute.
func Date(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
