package runbook

import (
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/internal/testkit"
)

func TestGeneratedListOfReasons(t *testing.T) {
	testkit.GeneratedSection(t, "../../../docs/reasons.md", listMarkdown(All(checks.Default())))
}

func TestEveryHeadingOfAPageIsPrinted(t *testing.T) {
	for _, r := range All(checks.Default()) {
		for line := range strings.Lines(testkit.Read(t, "../../../docs/reasons/"+string(r.Code)+".md")) {
			if heading, found := strings.CutPrefix(line, "## "); found && !strings.Contains(r.Text(), "\n"+heading) {
				t.Errorf("%s: the section %q is not printed; is its heading misspelt?", r.Code, heading)
			}
		}
	}
}

const longCommand = "`systemctl restart a-unit-whose-name-goes-on and on and on and on and on until well past the margin`"

func examples() []Runbook {
	return []Runbook{
		{Condition: "RuntimeFault", Runbook: finding.Runbook{Confirm: "one\ntwo"}, Reason: finding.Reason{
			Code: "RuntimeDown", Area: finding.AreaRuntime, Severity: finding.Critical, Hold: 30 * time.Second,
			Summary: "It is down.", Fix: "Start <unit>, or run " + longCommand + " now:\n  cat <a\n  cat *\nDone.",
		}},
		{Reason: finding.Reason{Code: "IPAMLeak", Area: finding.AreaCNI, Severity: finding.Warning, Hold: 5 * time.Minute}},
	}
}

func TestText(t *testing.T) {
	for i, wants := range [][]string{
		{"after 30 s, and sets RuntimeFault.", "  one\n  two\n", "or run\n  " + longCommand + "\n", "\n    cat <a\n"},
		{"after 5 min. It sets no Node condition."},
	} {
		for _, want := range wants {
			if text := examples()[i].Text(); !strings.Contains(text, want) {
				t.Errorf("no %q in:\n%s", want, text)
			}
		}
	}
}
