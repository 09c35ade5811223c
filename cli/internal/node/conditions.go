package node

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/cli/internal/cluster"
)

// StaleAfter is three of an agent's heartbeats.
const StaleAfter = 15 * time.Minute

// staleReason is the reason that FromConditions gives to a stale condition.
const staleReason = "Stale"

// IsStale reports whether the agent has stopped confirming one of its conditions. Neither True nor False can then be trusted.
func IsStale(condition corev1.NodeCondition, now time.Time) bool {
	return now.Sub(condition.LastHeartbeatTime.Time) > StaleAfter
}

// FromConditions rebuilds as much of an agent's report as its Node shows: the root causes, with
// no evidence and no checks. Its time is that of the agent's last write, or zero if there was none.
// A stale condition becomes Unknown, and gives no finding.
func FromConditions(node corev1.Node, events []corev1.Event, now time.Time) *finding.AgentReport {
	state := &finding.AgentReport{
		Report: finding.Report{Version: finding.ReportVersion, Node: node.Name, Findings: []finding.Finding{},
			Checks: []finding.Check{}},
		Pending: []finding.Pending{}, Conditions: []finding.Condition{},
	}
	var others []finding.Finding
	for _, area := range finding.Areas() {
		condition := cluster.NodeCondition(node, area.Condition())
		if condition.Type == "" {
			continue
		}
		if IsStale(condition, now) {
			condition.Message = strings.TrimSpace(fmt.Sprintf("stale; it last said %s %s", condition.Status, condition.Reason))
			condition.Status, condition.Reason = "Unknown", staleReason
		}
		state.Conditions = append(state.Conditions, finding.Condition{
			Type: string(condition.Type), Status: finding.ConditionStatus(condition.Status),
			Reason: condition.Reason, Message: condition.Message,
		})
		if condition.LastHeartbeatTime.After(state.Time) {
			state.Time = condition.LastHeartbeatTime.Time
		}
		others = append(others, Others(condition, events)...)
		_, isListed := state.Find(finding.Code(condition.Reason))
		if condition.Status == corev1.ConditionTrue && !isListed {
			f := described(finding.Code(condition.Reason), finding.Critical, condition.Message, condition.LastTransitionTime.Time)
			f.Area = cmp.Or(f.Area, area)
			state.Findings = append(state.Findings, f)
		}
	}
	slices.SortStableFunc(others, func(a, b finding.Finding) int { return strings.Compare(string(a.Severity), string(b.Severity)) })
	state.Findings = append(state.Findings, others...)
	return state
}

// Others returns the findings that a condition's message lists by name. Their messages and times come from
// the node's Events, until those expire.
func Others(condition corev1.NodeCondition, events []corev1.Event) (findings []finding.Finding) {
	_, others := finding.CutOthers(finding.ConditionStatus(condition.Status), condition.Message)
	for _, other := range others {
		var start corev1.Event
		for _, event := range events {
			switch {
			case !cluster.IsFromAgent(event):
			case event.Reason == string(other.Reason):
				start = event
			case event.Reason == string(other.Reason)+finding.ClearedSuffix:
				start = corev1.Event{}
			}
		}
		findings = append(findings, described(other.Reason, other.Severity, start.Message, cluster.FirstSeen(start)))
	}
	return findings
}

// described reverses finding.Describe. With no description, it uses the reason's summary and the time at which it was raised.
func described(code finding.Code, severity finding.Severity, description string, since time.Time) finding.Finding {
	reason, _ := checks.Default().Reason(code) // a user's own reason has only its name
	message, fix := finding.ParseDescription(description)
	return finding.Finding{Reason: code, Area: reason.Area, Severity: severity, Message: cmp.Or(message, reason.Summary), Fix: fix,
		Since: cmp.Or(finding.DescribedSince(description), since)}
}
