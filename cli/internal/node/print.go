package node

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/onhost"
	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/cli/internal/cluster"
	"github.com/nodewhy/nodewhy/cli/internal/story"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
)

const (
	// shownEvents is how many of a Node's latest Events are shown when there is no report.
	shownEvents   = 12
	maxEventBytes = 300
)

// Answer is a View as JSON: all that `nodewhy status` gives, and what Kubernetes adds.
type Answer struct {
	*finding.AgentReport
	// Ready is the status of the Node's Ready condition.
	Ready    string `json:"ready,omitempty"`
	Cordoned bool   `json:"cordoned,omitempty"`
	// Partial says why the agent could not be asked. The rest is then only what the conditions and Events hold.
	Partial string  `json:"partial,omitempty"`
	Events  []Event `json:"events,omitempty"`
}

// Event is an Event about the Node.
type Event struct {
	Time    time.Time `json:"time"`
	Type    string    `json:"type"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
}

// Answer returns the view in its JSON form.
func (v View) Answer() Answer {
	ready := cluster.NodeCondition(v.Node, "Ready")
	answer := Answer{AgentReport: v.State, Ready: string(ready.Status), Cordoned: v.Node.Spec.Unschedulable}
	if v.NoReport != nil {
		answer.Partial = v.NoReport.Error()
	}
	events := xslices.Filter(v.Events, func(e corev1.Event) bool { return !story.IsRoutine(e) })
	for _, e := range events[max(0, len(events)-shownEvents):] {
		answer.Events = append(answer.Events, Event{cluster.LastSeen(e), e.Type, e.Reason, e.Message})
	}
	return answer
}

// PrintKubernetes writes the problems that Kubernetes itself reports for the node, if any.
func (v View) PrintKubernetes(p *terminal.Printer) {
	if problems := Problems(v.Node, v.Now); len(problems) > 0 {
		p.Heading("node", finding.Code(v.Node.Name), "as Kubernetes sees it")
		for _, problem := range problems {
			p.Prose(problem)
		}
		p.Line("")
	}
}

// PrintPartial writes a view that has no report, and says why it has none.
func (v View) PrintPartial(p *terminal.Printer) {
	report := v.State.Report
	report.Time = v.Now
	for _, f := range report.Findings {
		p.Finding(f, report)
	}
	if events := v.Answer().Events; len(events) > 0 {
		p.Line("%s", p.Paint(terminal.Bold, "Events"))
		for _, e := range events {
			problem, _ := finding.ParseDescription(e.Message) // the fix may be old or truncated
			p.Line("  %s", finding.Printable(fmt.Sprintf("%4s ago  %s: %s", terminal.Age(v.Now.Sub(e.Time)), e.Reason, problem),
				maxEventBytes))
		}
		p.Line("")
	}
	v.PrintNoReport(p)
}

// PrintNoReport says why there is no report, and how to get one.
func (v View) PrintNoReport(p *terminal.Printer) {
	p.Line("%s: %s", p.Paint(terminal.Bold, v.Node.Name),
		p.Paint(terminal.Yellow, "no report from its agent. This is all that its conditions and Events hold."))
	p.Field("why", v.NoReport.Error())
	if v.NoEvents != nil {
		p.Field("no Events", v.NoEvents.Error())
	}
	p.Field("written", v.Written())
	p.Field("for more", "log in to the node, and "+onhost.RunCheck)
}

// Written says when the agent last wrote the conditions, and their statuses.
func (v View) Written() string {
	if len(v.State.Conditions) == 0 {
		return "no agent has written conditions on this Node"
	}
	var statuses []string
	for _, condition := range v.State.Conditions {
		status := fmt.Sprintf("%s=%s", condition.Type, condition.Status)
		if condition.Reason == staleReason {
			status += " (" + condition.Message + ")"
		}
		statuses = append(statuses, status)
	}
	return fmt.Sprintf("%s ago: %s", terminal.Age(v.Now.Sub(v.State.Time)), strings.Join(statuses, " "))
}
