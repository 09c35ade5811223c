//go:build linux

package history

import (
	"fmt"
	"time"

	"github.com/nodewhy/nodewhy/checks/finding"
)

// longestReboot is the longest time from an agent's end to the next boot in which the two are taken to be related.
const longestReboot = 10 * time.Minute

// run is one agent's life, as far as it has come.
type run struct {
	Version string    `json:"version"`
	BootID  string    `json:"bootID"`
	Started time.Time `json:"started"`
	// Seen is when it was last known to run.
	Seen time.Time `json:"seen"`
	// Stopped means that it was told to stop, and ShuttingDown that it saw the host shut down.
	Stopped      bool      `json:"stopped,omitempty"`
	ShuttingDown bool      `json:"shuttingDown,omitempty"`
	Ready        readiness `json:"ready,omitzero"`
	// RecordedSince and DroppedUntil are as in finding.Story, and pass from each agent to the next.
	RecordedSince time.Time `json:"recordedSince"`
	DroppedUntil  time.Time `json:"droppedUntil,omitzero"`
}

func (r run) isInLaterBootThan(last run) bool {
	return last.BootID != "" && r.BootID != "" && last.BootID != r.BootID
}

// startEntries say what happened between the last agent and this one. lastStillRuns is true if the last holds the lock.
func startEntries(last, now run, booted time.Time, lastStillRuns bool) []entry {
	start := entry{Entry: finding.Entry{Kind: finding.EntryAgent, Time: now.Started, What: "The agent started."}}
	switch {
	case lastStillRuns:
		start.What = "A second agent started."
		return []entry{start}
	case last.Started.IsZero():
		boot := finding.Entry{Kind: finding.EntryChange, Time: booted, What: "the host booted"}
		start.What = fmt.Sprintf("The agent started, with version %s.", now.Version)
		return []entry{{Entry: boot, Subject: "the host", Areas: finding.Areas()}, start}
	}
	var upgrade string
	if last.Version != now.Version {
		upgrade = fmt.Sprintf(" Its version is now %s, and was %s.", now.Version, last.Version)
	}
	if now.isInLaterBootThan(last) {
		start.What += upgrade
		return []entry{{Entry: rebootEntry(last, booted)}, start}
	}
	start.Time, start.Until, start.What = last.Seen, laterOf(last.Seen, now.Started), "The agent was restarted."+upgrade
	if !last.Stopped {
		start.What = "The agent started again. It had not been told to stop, so it crashed or was killed." + upgrade
	}
	return []entry{start}
}

// rebootEntry lasts from the last sign of life until the boot.
func rebootEntry(last run, booted time.Time) finding.Entry {
	e := finding.Entry{Kind: finding.EntryReboot, Time: last.Seen, Until: booted, Shutdown: finding.ShutdownUnknown}
	if booted.Before(last.Seen) { // the clock was wrong in one of the boots
		e.Time = booted
	}
	isSoonAfter := booted.Sub(last.Seen) < longestReboot
	switch {
	case last.ShuttingDown:
		e.Shutdown, e.What = finding.ShutdownClean, "The host was shut down cleanly, and booted again."
	case last.Stopped && isSoonAfter:
		e.Shutdown, e.What = finding.ShutdownClean, "The host rebooted. The agent was told to stop just before, as in a clean shutdown."
	case last.Stopped:
		e.StartUnseen, e.What = true, "The host rebooted. The agent had been stopped long before, so it did not see how."
	case isSoonAfter:
		e.Shutdown = finding.ShutdownUnclean
		e.What = "The host rebooted, and the agent saw no shutdown. That points to a crash, a reset or a loss of power."
	default:
		e.StartUnseen = true
		e.What = "The host rebooted, and the agent saw no shutdown. Either the host crashed or lost power and stayed down, " +
			"or the agent had died earlier."
	}
	return e
}
