package runtime

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
)

func init() { topics.Add(30, helpersTopic) }

func helpersTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{
			{Code: finding.OCIRuntimeMissing, Severity: finding.Critical, Breaks: finding.PodsStart, Basis: finding.Certain},
			{Code: finding.RuntimeHandlerMissing, Severity: finding.Warning, Hold: finding.HoldRollout},
		},
		Checks: []rule.Check{{Name: "runtime-helpers", Run: helpers, Reasons: []finding.Code{finding.OCIRuntimeMissing}}},
	}
}

func helpers(s *facts.Snapshot) rule.Result {
	programs, present := s.Helpers.Get()
	if !present {
		return rule.Without(s.Helpers, "the runtime's helper programs")
	}
	n := nodeOf(s)
	var (
		findings []finding.Finding
		paths    []string
	)
	for _, helper := range programs {
		paths = append(paths, helper.Path)
		switch {
		case !helper.Runs():
			findings = append(findings, n.cantRun(helper))
		case helper.TooOld:
			findings = append(findings, n.tooOld(helper))
		}
	}
	return rule.Conclude(findings, "%s can run %s", cmp.Or(string(n.Kind), "the runtime"), strings.Join(paths, ", "))
}

// tooOld is inferred from the runtime's version, so a container that has started since overrules it.
func (n node) tooOld(helper facts.Helper) finding.Finding {
	f := finding.Finding{
		Reason: finding.OCIRuntimeMissing, Basis: finding.Inferred, Since: helper.Changed,
		Message: fmt.Sprintf("%s is too old for %s %s: it refuses every container with \"unknown version specified\".",
			helper.Path, n.Kind, n.Version),
		Steps: remedy.Steps{remedy.Advise("Upgrade %s to crun 1.14.3 or later, or make runc the runtime's default.", helper.Path)},
	}
	if n.Started.After(f.Since) {
		f.Since = n.Started
	}
	return f
}

func (n node) cantRun(helper facts.Helper) finding.Finding {
	needs := fmt.Sprintf("%s needs the %s %s for every pod", n.worker().name, helper.Role, path.Base(helper.Program))
	f := finding.Finding{
		Reason: finding.OCIRuntimeMissing, Since: helper.Changed,
		Steps: remedy.Steps{remedy.Reinstall(cmp.Or(helper.Path, helper.Program))},
	}
	switch {
	case helper.Path == "":
		f.Message = fmt.Sprintf("%s, and it was not found in %s.", needs, strings.Join(helper.Searched, ", "))
	case helper.Missing:
		f.Message = fmt.Sprintf("%s, and %s does not exist.", needs, helper.Path)
	case helper.NoExecBit:
		f.Message = fmt.Sprintf("%s, and %s is not executable.", needs, helper.Path)
		f.Steps = remedy.Steps{remedy.Run("chmod +x %s", helper.Path)}
	default:
		f.Message = fmt.Sprintf("%s, and %s can't be run: %s.", needs, helper.Path, helper.Flaw)
	}
	// A wrapper may find the program in a directory that was not searched. A pod that has started since shows that it did.
	startedSince := !helper.Changed.IsZero() && n.sandboxCreatedSince(helper.Changed)
	if helper.Assumed || startedSince {
		f.Basis = finding.Inferred
	}
	return f
}
