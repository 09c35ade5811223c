// Package rule is what an area package uses to declare its checks.
package rule

import (
	"fmt"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// Area is all that one area declares.
type Area struct {
	Name    finding.Area
	Reasons []finding.Reason
	Checks  []Check
}

// Topic is what one file declares: a few reasons, beside their checks.
type Topic struct {
	Reasons []finding.Reason
	Checks  []Check
}

// Registry collects an area's topics, so that adding one changes no other file.
type Registry struct{ topics []rankedTopic }

type rankedTopic struct {
	rank  int
	build func() Topic
}

// Add registers a topic from its file's init function. Topics of a lower rank are reported first, and are the likelier cause.
func (r *Registry) Add(rank int, build func() Topic) {
	r.topics = append(r.topics, rankedTopic{rank, build})
	xslices.SortStable(r.topics, func(a, b rankedTopic) int { return a.rank - b.rank })
}

// Area joins the topics.
func (r *Registry) Area(name finding.Area) Area {
	area := Area{Name: name}
	for _, ranked := range r.topics {
		topic := ranked.build()
		area.Reasons = append(area.Reasons, topic.Reasons...)
		area.Checks = append(area.Checks, topic.Checks...)
	}
	return area
}

// Check judges one aspect of a snapshot.
type Check struct {
	// Name is lower case with hyphens. It is a metric label, so it never changes.
	Name string
	// Reasons are the faults whose state this check reads. When it passes, log
	// lines can't raise them.
	Reasons []finding.Code
	Run     func(*facts.Snapshot) Result
}

// Result is what a check concludes.
type Result struct {
	Status   finding.Status
	Detail   string
	Findings []finding.Finding
}

// Pass says what was found in order.
func Pass(format string, args ...any) Result {
	return Result{Status: finding.Pass, Detail: fmt.Sprintf(format, args...)}
}

// Skip says why the check does not apply.
func Skip(format string, args ...any) Result {
	return Result{Status: finding.Skipped, Detail: fmt.Sprintf(format, args...)}
}

// Unknown says what could not be read, and why.
func Unknown(format string, args ...any) Result {
	return Result{Status: finding.Unknown, Detail: fmt.Sprintf(format, args...)}
}

// Fail raises findings. A Finding is large, so inlining this in every check would add to the agent's memory.
//
//go:noinline
func Fail(first finding.Finding, more ...finding.Finding) Result {
	return Result{Status: finding.Fail, Detail: first.Message, Findings: append([]finding.Finding{first}, more...)}
}

// Conclude fails if there are findings, and otherwise passes.
func Conclude(findings []finding.Finding, format string, args ...any) Result {
	if len(findings) > 0 {
		return Fail(findings[0], findings[1:]...)
	}
	return Pass(format, args...)
}

// Without is the result of a check whose fact is not present: unknown if the
// fact is unreadable, and otherwise skipped.
func Without[T any](fact facts.Fact[T], what string) Result {
	return without(fact.State, fact.Error, what)
}

// without is not generic, so that it is compiled once and not for each type of fact.
func without(state facts.State, why, what string) Result {
	switch {
	case state == facts.StateUnreadable:
		return Unknown("could not read %s: %s", what, why)
	case why != "":
		return Skip("%s", why)
	default:
		return Skip("does not apply here: %s", what)
	}
}
