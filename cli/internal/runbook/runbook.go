// Package runbook prints a reason's runbook, and the list of reasons, for someone on call.
package runbook

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/checks/finding"
)

// Runbook is a reason, with what the rest of the catalogue says of it.
type Runbook struct {
	finding.Reason
	finding.Runbook
	Condition   string  `json:"condition,omitempty"`
	HoldSeconds float64 `json:"holdSeconds"`
	// Symptoms are the reasons that list this one as a cause.
	Symptoms []finding.Code `json:"symptoms,omitempty"`
}

// All returns a runbook for each reason, in the same order.
func All(catalogue *checks.Catalogue) []Runbook {
	reasons := catalogue.Reasons()
	runbooks := make([]Runbook, 0, len(reasons))
	for _, reason := range reasons {
		r := Runbook{Reason: reason, Runbook: catalogue.Runbook(reason.Code), HoldSeconds: reason.Hold.Seconds()}
		if reason.Severity == finding.Critical {
			r.Condition = reason.Area.Condition()
		}
		for _, other := range reasons {
			if slices.Contains(other.Causes, reason.Code) {
				r.Symptoms = append(r.Symptoms, other.Code)
			}
		}
		runbooks = append(runbooks, r)
	}
	return runbooks
}

// section is one part of a runbook, which has text or commands.
type section struct{ title, text, commands string }

func (r Runbook) sections() []section {
	return slices.DeleteFunc([]section{
		{title: "Start here", commands: r.Confirm},
		{title: "What it means", text: r.Explanation},
		{title: "Fix", text: r.Fix},
		{title: "Does the fix disrupt running pods?", text: r.Disruption},
		{title: "Does the fix survive a reboot?", text: r.Reboot},
		{title: "Would replacing the node help?", text: r.Replace},
		{title: "What looks like it", text: r.LookAlike},
	}, func(s section) bool { return s.text == "" && s.commands == "" })
}

// effect says what the agent does about the reason, and when.
func (r Runbook) effect() string {
	text := fmt.Sprintf("Severity %s, area %s. The agent raises it after %s", r.Severity, r.Area, spoken(r.Hold))
	if r.AwaitsStart {
		text += fmt.Sprintf(" (on a node that is starting, after up to %s)", spoken(finding.StartGrace))
	}
	if r.Condition == "" {
		return text + ". It sets no Node condition."
	}
	return text + ", and sets " + r.Condition + "."
}

func spoken(d time.Duration) string {
	if d >= time.Minute && d%time.Minute == 0 {
		return fmt.Sprintf("%g min", d.Minutes())
	}
	return fmt.Sprintf("%g s", d.Seconds())
}
