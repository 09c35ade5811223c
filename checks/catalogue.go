// Package checks turns a snapshot of a node into a report. It does no I/O and
// reads no clock, so a recorded snapshot always gives the same report.
package checks

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/cni"
	"github.com/nodewhy/nodewhy/checks/internal/controlplane"
	"github.com/nodewhy/nodewhy/checks/internal/kubelet"
	"github.com/nodewhy/nodewhy/checks/internal/network"
	"github.com/nodewhy/nodewhy/checks/internal/outcome"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/internal/runbook"
	"github.com/nodewhy/nodewhy/checks/internal/runtime"
	"github.com/nodewhy/nodewhy/checks/internal/verdict"
	"github.com/nodewhy/nodewhy/checks/logtext"
	"github.com/nodewhy/nodewhy/checks/logtext/wordings"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// Options adapts the catalogue to one installation.
type Options struct {
	Overrides map[finding.Code]Override
	Rules     []Rule
	Scripts   []Script
}

// Override changes one reason. Zero fields change nothing.
type Override = verdict.Override

// Catalogue holds the reasons, with their checks.
type Catalogue struct {
	areas     []rule.Area
	reasons   []finding.Reason
	index     map[finding.Code]int
	overrides map[finding.Code]Override
	rules     []Rule
	// ownRunbooks describe the reasons that come from the config file.
	ownRunbooks map[finding.Code]finding.Runbook
	matcher     func() *logtext.Matcher

	pastedOnce    sync.Once
	pastedMatcher *logtext.Matcher
}

var builtin = sync.OnceValue(func() *Catalogue { return assemble(Options{}) })

// Default returns the catalogue with no options.
func Default() *Catalogue { return builtin() }

// New returns the catalogue with options applied.
func New(options Options) (*Catalogue, error) {
	c := assemble(options)
	for i, script := range options.Scripts {
		_, isBuiltIn := Default().Reason(script.Reason)
		isRepeated := slices.ContainsFunc(options.Scripts[:i], func(earlier Script) bool { return earlier.Reason == script.Reason })
		if isBuiltIn || isRepeated || !slices.Contains(finding.Areas(), script.Area) {
			return nil, fmt.Errorf("the script for %q needs a reason of its own, and one of the areas %v", script.Reason, finding.Areas())
		}
	}
	for code := range options.Overrides {
		if _, known := c.index[code]; !known {
			return nil, fmt.Errorf("there is no reason %q", code)
		}
	}
	return c, nil
}

func assemble(options Options) *Catalogue {
	c := &Catalogue{
		areas:       []rule.Area{cni.Area(), network.Area(), runtime.Area(), kubelet.Area(), controlplane.Area(), outcome.Area()},
		index:       map[finding.Code]int{},
		overrides:   options.Overrides,
		rules:       options.Rules,
		ownRunbooks: map[finding.Code]finding.Runbook{},
	}
	c.addScripts(options.Scripts)
	for _, area := range c.areas {
		for _, reason := range area.Reasons {
			reason.Area = area.Name
			c.declare(reason)
		}
	}
	for _, cause := range c.reasons {
		for _, code := range cause.Explains {
			symptom := &c.reasons[c.index[code]]
			symptom.Causes = append(slices.Clip(symptom.Causes), cause.Code)
		}
	}
	for i, reason := range c.reasons {
		c.reasons[i].Causes = verdict.CausesOf(reason, c.reasons)
	}
	c.declareRules()
	c.matcher = sync.OnceValue(func() *logtext.Matcher { return logtext.NewMatcher(c.onlyEnabled(wordings.Live())) })
	return c
}

func (c *Catalogue) declare(reason finding.Reason) {
	if brief, isBuiltIn := runbook.BriefOf(reason.Code); isBuiltIn {
		reason.Summary, reason.Fix = brief.Summary, brief.Fix
	}
	override := c.overrides[reason.Code]
	reason.Severity = cmp.Or(override.Severity, reason.Severity)
	reason.Hold = cmp.Or(reason.Hold, finding.HoldDefault)
	if override.Hold != nil {
		reason.Hold = *override.Hold
	}
	c.index[reason.Code] = len(c.reasons)
	c.reasons = append(c.reasons, reason)
}

// Reasons lists every reason, by area.
func (c *Catalogue) Reasons() []finding.Reason { return slices.Clone(c.reasons) }

// Reason returns one reason's declaration.
func (c *Catalogue) Reason(code finding.Code) (finding.Reason, bool) {
	i, known := c.index[code]
	if !known {
		return finding.Reason{}, false
	}
	return c.reasons[i], true
}

// Matcher knows the signatures of the reasons that are turned on. The first call takes a few milliseconds.
func (c *Catalogue) Matcher() *logtext.Matcher { return c.matcher() }

// PastedMatcher compiles a matcher that also knows the wordings of saved and pasted text. wanted holds phrases whose lines
// must not be skipped. Only the first call compiles it.
func (c *Catalogue) PastedMatcher(wanted []string) *logtext.Matcher {
	c.pastedOnce.Do(func() { c.pastedMatcher = logtext.NewForSaved(c.onlyEnabled(wordings.Pasted()), wanted) })
	return c.pastedMatcher
}

func (c *Catalogue) onlyEnabled(table wordings.Table) wordings.Table {
	table.Signatures = xslices.Filter(table.Signatures, func(s finding.Signature) bool { return c.enabled(s.Reason) })
	return table
}
