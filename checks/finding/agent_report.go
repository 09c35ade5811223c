package finding

import "time"

// AgentReport is what a running agent reports: `nodewhy status` and `nodewhy node` print it.
type AgentReport struct {
	// Report has only the findings past their hold time, each with Since set.
	Report
	// Pending are the findings that are still being held.
	Pending []Pending `json:"pending"`
	// Conditions has one entry for each area that has a condition.
	Conditions []Condition `json:"conditions"`
	// History has the latest findings that have ended, oldest first.
	History []Ended `json:"history,omitzero"`
	// Story covers the period that was asked for. If none was, it has only the last day's outages.
	Story *Story `json:"story,omitempty"`
	// OverrideLabels are as in the snapshot.
	OverrideLabels map[string]string `json:"overrideLabels,omitzero"`
}

// Pending is a finding that has not been raised yet.
type Pending struct {
	Finding
	// Why says what it waits for.
	Why string `json:"why"`
}

// Ended is a finding that was raised and is over, as it was last shown.
type Ended struct {
	Finding
	// Until is when its check first passed again, so the wait to clear is not counted.
	Until time.Time `json:"until"`
}

// ConditionStatus is the status of a Node condition.
type ConditionStatus string

// The statuses. nodewhy's conditions are True while there is a fault.
const (
	ConditionTrue    ConditionStatus = "True"
	ConditionFalse   ConditionStatus = "False"
	ConditionUnknown ConditionStatus = "Unknown"
)

// Condition is what an area's Node condition should say.
type Condition struct {
	Type    string          `json:"type"`
	Status  ConditionStatus `json:"status"`
	Reason  string          `json:"reason"`
	Message string          `json:"message"`
	// Undecided means that the area has not been judged since the agent started, so a
	// condition that is already on the Node is left as it is.
	Undecided bool `json:"-"`
}
