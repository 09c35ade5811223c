// Package fleet groups a cluster's faults by cause, from the conditions on its Nodes, or from the agents that write none.
package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/cli/internal/cluster"
	"github.com/nodewhy/nodewhy/cli/internal/node"
)

// Summary lists each node under its faults, or else as stale, unknown or absent. Any other node is healthy,
// unless it has a warning. Warnings and cordons are always listed.
type Summary struct {
	Version int     `json:"version"`
	Nodes   int     `json:"nodes"`
	Healthy int     `json:"healthy"`
	Faults  []Fault `json:"faults"`
	// Stale nodes have conditions that may no longer be true.
	Stale []Node `json:"stale"`
	// Unknown nodes have a live agent that could not check everything.
	Unknown []Node `json:"unknown"`
	// Absent nodes have none of nodewhy's conditions, and no agent that answered.
	Absent []Node `json:"absent"`
	// Warnings set no condition. Warned counts the nodes whose only problem is a warning.
	Warnings []Fault `json:"warnings,omitempty"`
	Warned   int     `json:"warned,omitempty"`
	Cordoned []Node  `json:"cordoned,omitempty"`
	// Ended lists the findings that have cleared. It comes from Events, which by default expire after an hour.
	Ended []Ended `json:"ended,omitempty"`
	// NoEvents says why Events could not be read.
	NoEvents string `json:"noEvents,omitempty"`
	// NoAgents says why the agents' pods could not be listed.
	NoAgents string `json:"noAgents,omitempty"`

	// events are the agents' own, by node.
	events map[string][]corev1.Event
}

// Fault is a root cause, with the nodes that have it, earliest first.
type Fault struct {
	Reason string `json:"reason"`
	// Measured is set if only PodsFailing carries it, so that its cause may lie outside these nodes.
	Measured bool `json:"measured,omitempty"`
	// ControlPlane is set if it is in a part of the control plane that runs on these nodes.
	ControlPlane bool `json:"controlPlane,omitempty"`
	// Kubernetes is set if it is one of Kubernetes' own conditions, such as MemoryPressure, and not a nodewhy reason.
	Kubernetes bool   `json:"kubernetes,omitempty"`
	Nodes      []Node `json:"nodes"`
}

// Node is one node's entry in a group.
type Node struct {
	Name    string    `json:"name"`
	Since   time.Time `json:"since,omitzero"`
	Message string    `json:"message,omitempty"`
}

// NewSummary returns the summary of no nodes.
func NewSummary() *Summary {
	return &Summary{Version: 1, Faults: []Fault{}, Stale: []Node{}, Unknown: []Node{}, Absent: []Node{}}
}

// add puts a node in its groups. It does not keep the Node object.
func (s *Summary) add(n corev1.Node, c nodeConditions) {
	if !node.CanRunAgent(n) {
		return
	}
	s.Nodes++
	entry := func(since time.Time, message string) Node { return Node{n.Name, since, message} }
	if n.Spec.Unschedulable {
		s.Cordoned = append(s.Cordoned, entry(node.CordonedSince(n), ""))
	}
	s.addEnded(n.Name, c)

	// Faults are listed even if kubelet has stopped reporting, because a running agent can say why it has.
	isFaulty := len(c.faults) > 0
	for _, fault := range c.faults {
		s.Faults = withNode(s.Faults, Fault{Reason: fault.Reason, Measured: isMeasured(fault)},
			entry(cmp.Or(finding.DescribedSince(fault.Message), fault.LastTransitionTime.Time), fault.Message))
	}
	for _, f := range c.others {
		group := Fault{Reason: string(f.Reason), Measured: f.Area == finding.AreaOutcome,
			// A worker that can't reach the API server is usually cut off by its own firewall or network.
			ControlPlane: f.Area == finding.AreaControlPlane && f.Reason != finding.APIServerUnreachable}
		if f.Severity == finding.Critical {
			s.Faults, isFaulty = withNode(s.Faults, group, entry(f.Since, f.Message)), true
		} else {
			s.Warnings = withNode(s.Warnings, group, entry(f.Since, f.Message))
		}
	}
	for _, condition := range kubernetesFaults(n, isFaulty) {
		group := Fault{Reason: condition.Reason, Kubernetes: true}
		s.Faults, isFaulty = withNode(s.Faults, group, entry(condition.LastTransitionTime.Time, condition.Message)), true
	}
	switch {
	case isFaulty:
	case c.found == 0:
		s.Absent = append(s.Absent, Node{Name: n.Name, Message: c.agentProblem})
	case c.agentProblem != "" && len(c.stale) == 0:
		s.Stale = append(s.Stale, entry(time.Time{}, c.agentProblem))
	case len(c.stale) == c.found:
		s.Stale = append(s.Stale, entry(c.stale[0].LastHeartbeatTime.Time,
			cmp.Or(c.agentProblem, "its agent has stopped writing")+lastSaid(c.stale)))
	case len(c.stale) > 0:
		s.Stale = append(s.Stale, entry(c.stale[0].LastHeartbeatTime.Time,
			"its agent has stopped writing "+string(c.stale[0].Type)+lastSaid(c.stale)))
	case node.KubeletIsSilent(n):
		s.Stale = append(s.Stale, entry(cluster.NodeCondition(n, "Ready").LastTransitionTime.Time,
			"its kubelet has stopped reporting, so it may be down"))
	case len(c.unchecked) > 0:
		first := c.unchecked[0]
		why, _ := finding.CutOthers(finding.ConditionStatus(first.Status), first.Message)
		s.Unknown = append(s.Unknown, entry(first.LastTransitionTime.Time, fmt.Sprintf("%s is unknown: %s", first.Type, why)))
	case len(c.others) > 0:
		s.Warned++
	default:
		s.Healthy++
	}
}

// kubernetesFaults returns the Node's own unhealthy conditions, each with the name of its group as its reason.
// NotReady is left out if the agent names a cause. A silent kubelet's conditions are out of date, so it has none.
func kubernetesFaults(n corev1.Node, hasCause bool) (faults []corev1.NodeCondition) {
	if node.KubeletIsSilent(n) {
		return nil
	}
	for _, condition := range node.Unhealthy(n) {
		condition.Reason = string(condition.Type)
		if condition.Type == "Ready" {
			if hasCause {
				continue
			}
			condition.Reason = "NotReady"
		}
		faults = append(faults, condition)
	}
	return faults
}

// withNode adds a node to the group of that reason, and creates the group if there is none.
func withNode(groups []Fault, group Fault, n Node) []Fault {
	i := slices.IndexFunc(groups, func(f Fault) bool { return f.Reason == group.Reason })
	if i < 0 {
		i, groups = len(groups), append(groups, group)
	}
	groups[i].Measured = groups[i].Measured && group.Measured
	groups[i].Nodes = append(groups[i].Nodes, n)
	return groups
}

// Sort puts the fault with the most nodes first, and orders each fault's nodes by when it began.
func (s *Summary) Sort() {
	for _, nodes := range [][]Node{s.Stale, s.Unknown, s.Absent, s.Cordoned} {
		slices.SortFunc(nodes, byName) // agents answer in any order
	}
	for _, groups := range [][]Fault{s.Faults, s.Warnings} {
		for _, group := range groups {
			slices.SortStableFunc(group.Nodes, func(a, b Node) int { return cmp.Or(a.Since.Compare(b.Since), byName(a, b)) })
		}
		slices.SortFunc(groups, func(a, b Fault) int {
			return cmp.Or(len(b.Nodes)-len(a.Nodes), strings.Compare(a.Reason, b.Reason))
		})
	}
	slices.SortStableFunc(s.Ended, func(a, b Ended) int { return b.Until.Compare(a.Until) })
}

func byName(a, b Node) int { return strings.Compare(a.Name, b.Name) }

// Complete says whether the state of every node is known.
func (s *Summary) Complete() bool {
	return s.Nodes > 0 && len(s.Stale)+len(s.Unknown)+len(s.Absent) == 0
}

// nodeConditions are one Node's conditions, grouped by status.
type nodeConditions struct {
	found int
	// stale conditions are in none of the other lists.
	stale []corev1.NodeCondition
	// faults has one condition for each reason, since one cause can set several.
	faults, unchecked []corev1.NodeCondition
	// others are the findings that are named only in a condition's message.
	others []finding.Finding
	// agentProblem says why the agent does not run, or did not answer.
	agentProblem string
}

func isMeasured(condition corev1.NodeCondition) bool {
	return string(condition.Type) == finding.AreaOutcome.Condition()
}

func conditionsOf(n corev1.Node, events []corev1.Event, now time.Time) (c nodeConditions) {
	for _, name := range finding.Conditions() {
		condition := cluster.NodeCondition(n, name)
		if condition.Type == "" {
			condition.Type, condition.Message = corev1.NodeConditionType(name), "its agent has not written it yet"
			c.unchecked = append(c.unchecked, condition)
			continue
		}
		c.found++
		if node.IsStale(condition, now) {
			c.stale = append(c.stale, condition)
			continue
		}
		c.others = append(c.others, node.Others(condition, events)...)
		switch condition.Status {
		case "False":
		case "True":
			c.addFault(condition)
		default:
			c.unchecked = append(c.unchecked, condition)
		}
	}
	return c
}

// addFault keeps the earliest condition for each reason. PodsFailing is added last, and never replaces its cause's own.
func (c *nodeConditions) addFault(fault corev1.NodeCondition) {
	i := slices.IndexFunc(c.faults, func(other corev1.NodeCondition) bool { return other.Reason == fault.Reason })
	if i < 0 {
		c.faults = append(c.faults, fault)
	} else if !isMeasured(fault) && fault.LastTransitionTime.Before(&c.faults[i].LastTransitionTime) {
		c.faults[i] = fault
	}
}

func lastSaid(stale []corev1.NodeCondition) string {
	var reasons []string
	for _, condition := range stale {
		if condition.Status == "True" {
			reasons = xslices.AppendNew(reasons, condition.Reason)
		}
	}
	if len(reasons) == 0 {
		return ""
	}
	return "; it last said " + strings.Join(reasons, ", ")
}
