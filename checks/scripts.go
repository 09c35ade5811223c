package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
)

// Script declares a reason of the user's own, which a program raises by its exit status.
// The program is run elsewhere: its result is in the snapshot.
type Script struct {
	Reason       finding.Code
	Area         finding.Area
	Severity     finding.Severity
	Summary, Fix string
	Path         string
}

const scriptCheckPrefix = "script-"

// addScripts gives each script a reason and a check in its area.
func (c *Catalogue) addScripts(scripts []Script) {
	areas := c.areas
	for _, script := range scripts {
		i := slices.IndexFunc(areas, func(area rule.Area) bool { return area.Name == script.Area })
		if i < 0 {
			continue // New refuses it
		}
		areas[i].Reasons = append(slices.Clip(areas[i].Reasons), finding.Reason{
			Code: script.Reason, Severity: cmp.Or(script.Severity, finding.Warning), Basis: finding.Certain,
			Summary: cmp.Or(script.Summary, fmt.Sprintf("The script %s found a problem.", script.Path)),
			Fix:     cmp.Or(script.Fix, "not known: the config file gives none for "+script.Path),
		})
		c.ownRunbooks[script.Reason] = finding.Runbook{
			Explanation: fmt.Sprintf("Raised while the config file's script `%s` exits with status 1.", script.Path),
			Confirm:     "kubectl nodewhy node $NODE",
		}
		areas[i].Checks = append(slices.Clip(areas[i].Checks), rule.Check{
			Name: scriptCheckPrefix + strings.ToLower(string(script.Reason)), Reasons: []finding.Code{script.Reason}, Run: script.check,
		})
	}
}

// check keeps the script's output, which can hold a secret, out of a finding's message and an unknown check's detail.
// Both go into conditions and Events, which many can read.
func (script Script) check(s *facts.Snapshot) rule.Result {
	runs, read := s.Scripts.Get()
	if !read {
		return rule.Without(s.Scripts, "the scripts were not run")
	}
	i := slices.IndexFunc(runs, func(run facts.ScriptRun) bool { return run.Reason == script.Reason })
	if i < 0 {
		return rule.Skip("%s was not run", script.Path)
	}
	switch run := runs[i]; run.Status {
	case finding.Pass:
		return rule.Pass("%s", cmp.Or(run.Output, script.Path+" exited with status 0"))
	case finding.Fail:
		exit := script.Path + " exited with status 1"
		f := finding.Finding{Reason: script.Reason, Message: cmp.Or(script.Summary, exit), Evidence: []string{exit}, Since: run.FailingSince}
		if run.Output != "" {
			f.Evidence = append(f.Evidence, "it printed: "+run.Output)
		}
		return rule.Fail(f)
	default:
		return rule.Unknown("%s %s", script.Path, run.Problem)
	}
}

// isAdvisory reports whether a check is a script that can only warn.
func (c *Catalogue) isAdvisory(check rule.Check) bool {
	if !strings.HasPrefix(check.Name, scriptCheckPrefix) {
		return false
	}
	reason, _ := c.Reason(check.Reasons[0])
	return reason.Severity == finding.Warning
}
