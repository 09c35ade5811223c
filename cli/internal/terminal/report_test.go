package terminal

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewhy/nodewhy/checks/finding"
)

func sample() finding.Report {
	now := time.Date(2026, 1, 2, 3, 5, 0, 0, time.UTC)
	return finding.Report{
		Node: "node1", Time: now,
		Findings: []finding.Finding{
			{
				Reason: finding.CNIConfigShadowed, Severity: finding.Critical, Since: now.Add(-14 * time.Minute),
				Message: "the runtime uses a leftover config because it sorts first", Evidence: []string{"a\x1b[2Jb"}, Fix: "one\ntwo",
			},
			{Reason: finding.SandboxNetworkFailing, Severity: finding.Critical, Message: "37 sandboxes",
				CausedBy: finding.CNIConfigShadowed},
			{Reason: finding.IPAMLeak, Severity: finding.Warning, Message: "3 addresses"},
		},
		Checks: []finding.Check{
			{Name: "a", Status: finding.Fail},
			{Name: "b", Status: finding.Unknown, Detail: "no answer"},
			{Name: "c", Status: finding.Unknown, Detail: "no answer"},
			{Name: "dd", Status: finding.Pass, Detail: "in order"},
		},
	}
}

func TestTheReportLeadsWithTheCause(t *testing.T) {
	var out strings.Builder
	New(&out).Report(sample(), 0, false)
	const want = `CRITICAL  CNIConfigShadowed   since 02:51 UTC (14m)
  the runtime uses a leftover config because it sorts first
  evidence  a�[2Jb
  effects   SandboxNetworkFailing: 37 sandboxes
  fix       one
            two

WARNING   IPAMLeak
  3 addresses

UNKNOWN   b, c
  no answer

node1: 1 critical fault, 1 warning. Checks: 1 passed, 1 failed, 2 unknown, 0 skipped.
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestOnATerminalItIsColouredAndWrapped(t *testing.T) {
	var out strings.Builder
	(&Printer{out: &out, colour: true, width: 40}).Report(sample(), 0, true)
	for _, want := range []string{"\x1b[1;31mCRITICAL", "leftover config\n  because", "dd  in order"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, out.String())
		}
	}
}
