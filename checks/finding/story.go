package finding

import "time"

// Story is what happened on a node in a period that ends now.
type Story struct {
	// Since is the start of the period.
	Since time.Time `json:"since"`
	// RecordedSince is when an agent began to keep this history. It is zero if the entries come from Kubernetes alone.
	RecordedSince time.Time `json:"recordedSince,omitzero"`
	// DroppedUntil is the time of the latest entry that was dropped to keep the history small.
	DroppedUntil time.Time `json:"droppedUntil,omitzero"`
	// Problem says why the history is not stored on the node, or why a part of it could not be read.
	Problem string `json:"problem,omitempty"`
	// Entries are those that reach into the period, in the order in which they began.
	Entries []Entry `json:"entries"`
}

// EntryKind says what an Entry is about.
type EntryKind string

// The kinds of entry.
const (
	EntryChange   EntryKind = "change"
	EntryFinding  EntryKind = "finding"
	EntryNotReady EntryKind = "notReady"
	EntryReboot   EntryKind = "reboot"
	// EntryStall is a time in which the agent did not run although it was not restarted.
	EntryStall EntryKind = "stall"
	// EntryClock is a step of the node's clock. For a step forward, the entry covers the time that was skipped.
	EntryClock EntryKind = "clock"
	// EntryAgent is a start, restart or upgrade of the agent. It covers the time in which none ran.
	EntryAgent EntryKind = "agent"
)

// Shutdown says how the machine went down before a reboot.
type Shutdown string

// The kinds of shutdown.
const (
	ShutdownClean   Shutdown = "clean"
	ShutdownUnclean Shutdown = "unclean"
	ShutdownUnknown Shutdown = "unknown"
)

// StallScope says what is known to have stood still.
type StallScope string

// The scopes of a stall.
const (
	StallOfNode    StallScope = "node"
	StallOfAgent   StallScope = "agent"
	StallOfUnknown StallScope = "unknown"
)

// Entry is one thing that happened.
type Entry struct {
	Kind EntryKind `json:"kind"`
	Time time.Time `json:"time"`
	// Until is zero if it took no time, or is Ongoing.
	Until   time.Time `json:"until,omitzero"`
	Ongoing bool      `json:"ongoing,omitempty"`
	// StartUnseen means that it began at Time or later, and EndUnseen that it ended at Until or later.
	StartUnseen bool `json:"startUnseen,omitempty"`
	EndUnseen   bool `json:"endUnseen,omitempty"`
	// Times is above 1 if the entry stands for several of one subject between Time and Until. What is then the last one's.
	Times int    `json:"times,omitempty"`
	What  string `json:"what"`

	// These are set for a finding.
	Reason   Code     `json:"reason,omitempty"`
	Area     Area     `json:"area,omitempty"`
	Severity Severity `json:"severity,omitempty"`
	CausedBy Code     `json:"causedBy,omitempty"`

	Shutdown Shutdown   `json:"shutdown,omitempty"`
	Scope    StallScope `json:"scope,omitempty"`

	// Ready is the status of the Ready condition in a NotReady spell, if it was read in that time.
	Ready ConditionStatus `json:"ready,omitempty"`
	// Causes overlapped a NotReady spell, and are known to make a Node NotReady. PossibleCauses overlapped it, and might.
	Causes         []string `json:"causes,omitempty"`
	PossibleCauses []string `json:"possibleCauses,omitempty"`
}

// End is the last time at which it is known to have lasted.
func (e Entry) End(now time.Time) time.Time {
	switch {
	case e.Ongoing:
		return now
	case e.Until.IsZero():
		return e.Time
	}
	return e.Until
}

// IsOutage reports whether the whole node was, or may have been, out of service.
func (e Entry) IsOutage() bool {
	return e.Kind == EntryNotReady || e.Kind == EntryReboot || e.Kind == EntryStall && e.Scope != StallOfAgent
}
