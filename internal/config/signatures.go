package config

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
)

const (
	maxSignatures = 100
	// defaultCount keeps one stray line from raising anything.
	defaultCount  = 3
	defaultWindow = 5 * time.Minute
	maxWindow     = 24 * time.Hour

	reasonName = `^[A-Z][A-Za-z0-9]{0,62}$`
	unitName   = `^[\w:@\\][\w:.@\\-]{0,240}$`
)

// signature is one of the user's own log signatures, as it is written.
type signature struct {
	Reason   finding.Code     `yaml:"reason"`
	Area     finding.Area     `yaml:"area"`
	Severity finding.Severity `yaml:"severity"`
	Summary  string           `yaml:"summary"`
	Fix      string           `yaml:"fix"`
	Units    []string         `yaml:"units"`
	Pattern  string           `yaml:"pattern"`
	Count    *int             `yaml:"count"`
	Window   *time.Duration   `yaml:"window"`
}

// rules checks one signatures section. earlier are those of the sections before it.
func rules(doc *document, at key, written []signature, earlier []checks.Rule) (result []checks.Rule) {
	if count := len(earlier) + len(written); count > maxSignatures {
		doc.refuse(at, "has %d entries; the limit is %d in the whole file", count, maxSignatures)
		return nil
	}
	for i, s := range written {
		refuse := doc.refusalAt(at.with(strconv.Itoa(i)))
		rule := checks.Rule{
			Reason: s.Reason, Summary: s.Summary, Fix: s.Fix, Units: s.fullUnits(refuse), Pattern: s.compile(refuse),
			Count: *cmp.Or(s.Count, new(defaultCount)), Window: *cmp.Or(s.Window, new(defaultWindow)),
		}
		rule.Area, rule.Severity = s.declaration(slices.Concat(earlier, result), refuse)
		if rule.Count < 1 || rule.Count > facts.MaxLogTimes {
			refuse("count", "must be from 1 to %d", facts.MaxLogTimes)
		}
		if rule.Window < time.Second || rule.Window > maxWindow {
			refuse("window", "must be from 1s to 24h")
		}
		result = append(result, rule)
	}
	return result
}

// checkDeclaration checks what a signature or a script says of its reason.
func checkDeclaration(code finding.Code, area finding.Area, severity finding.Severity, refuse refusal) {
	if !matches(reasonName, string(code)) {
		refuse("reason", "must be one word in CamelCase, such as NICResetting, not %q", code)
	}
	if !slices.Contains(finding.Areas(), area) {
		refuse("area", "must be one of %v, not %q", finding.Areas(), area)
	}
	if severity != finding.Critical && severity != finding.Warning {
		refuse("severity", "must be critical or warning, not %q", severity)
	}
}

// declaration returns the reason's area and severity, which must agree with any it already has.
func (s signature) declaration(earlier []checks.Rule, refuse refusal) (finding.Area, finding.Severity) {
	declared, exists := checks.Default().Reason(s.Reason)
	if i := slices.IndexFunc(earlier, func(r checks.Rule) bool { return r.Reason == s.Reason }); i >= 0 {
		declared, exists = finding.Reason{Area: earlier[i].Area, Severity: earlier[i].Severity}, true
	}
	area, severity := cmp.Or(s.Area, declared.Area), cmp.Or(s.Severity, declared.Severity, finding.Warning)
	checkDeclaration(s.Reason, area, severity, refuse)
	if exists && area != declared.Area {
		refuse("area", "%s is already in the area %s", s.Reason, declared.Area)
	}
	if exists && severity != declared.Severity {
		refuse("severity", "%s is already %s; change that under reasons", s.Reason, declared.Severity)
	}
	return area, severity
}

func (s signature) compile(refuse refusal) *regexp.Regexp {
	pattern, err := regexp.Compile(s.Pattern)
	switch {
	case s.Pattern == "":
		refuse("pattern", "is required: a regular expression")
	case err != nil:
		refuse("pattern", "%s", strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	case pattern.MatchString(""):
		refuse("pattern", "matches an empty line, and so every line")
	}
	return pattern
}

func (s signature) fullUnits(refuse refusal) []string {
	if len(s.Units) == 0 {
		refuse("units", "is required: a list of systemd units, or %s", checks.KernelUnit)
	}
	var units []string
	for _, unit := range s.Units {
		if !matches(unitName, unit) {
			refuse("units", "%q is not the name of a unit", unit)
		}
		if unit != checks.KernelUnit &&
			!slices.Contains([]string{".service", ".scope", ".socket", ".mount", ".timer"}, path.Ext(unit)) {
			unit += ".service"
		}
		units = append(units, unit)
	}
	return units
}
