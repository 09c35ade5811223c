package checks_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/runbook"
)

func TestEveryCodeIsDeclaredOnce(t *testing.T) {
	paths, err := filepath.Glob("finding/codes_*.go")
	if err != nil {
		t.Fatal(err)
	}
	file := &ast.File{Name: ast.NewIdent("finding")}
	for _, path := range paths {
		area, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		file.Decls = append(file.Decls, area.Decls...)
	}
	declared := map[finding.Code]int{}
	for _, reason := range checks.Default().Reasons() {
		declared[reason.Code]++
	}
	for node := range ast.Preorder(file) {
		if literal, ok := node.(*ast.BasicLit); ok {
			code := finding.Code(strings.Trim(literal.Value, `"`))
			if declared[code] == 0 {
				t.Errorf("%s has a constant, but is not declared", code)
			}
		}
	}
	// A code that only its own topic uses needs no constant in package finding.
	for code, times := range declared {
		if times > 1 {
			t.Errorf("%s is declared %d times", code, times)
		}
	}
}

func TestEveryReasonHasAWholeRunbook(t *testing.T) {
	if pages, _ := filepath.Glob("../docs/reasons/*.md"); len(pages) != len(checks.Default().Reasons()) {
		t.Errorf("docs/reasons has %d pages for %d reasons", len(pages), len(checks.Default().Reasons()))
	}
	for _, r := range checks.Default().Reasons() {
		page, _ := runbook.Read(r.Code)
		for heading, text := range map[string]string{
			"# " + string(r.Code): page.Summary, "What it means": page.Explanation, "Start here": page.Confirm, "Fix": page.Fix,
			"Does the fix disrupt running pods?": page.Disruption,
			"Would replacing the node help?":     page.Replace,
		} {
			if text == "" {
				t.Errorf("docs/reasons/%s.md has nothing under the heading %q", r.Code, heading)
			}
		}
		if r.Severity != finding.Critical && r.Severity != finding.Warning {
			t.Errorf("%s has severity %q", r.Code, r.Severity)
		}
	}
}

func TestCausesAreDeclaredAndAcyclic(t *testing.T) {
	var follow func(path []finding.Code, code finding.Code)
	follow = func(path []finding.Code, code finding.Code) {
		reason, declared := checks.Default().Reason(code)
		if !declared || slices.Contains(path, code) {
			t.Fatalf("%v leads to %s, which is undeclared or closes a cycle", path, code)
		}
		for _, cause := range reason.Causes {
			if cause != finding.PacketsDropped { // it is followed only once
				follow(append(slices.Clip(path), code), cause)
			}
		}
	}
	for _, reason := range checks.Default().Reasons() {
		follow(nil, reason.Code)
		for _, code := range reason.Explains {
			if symptom, _ := checks.Default().Reason(code); !slices.Contains(symptom.Causes, reason.Code) {
				t.Errorf("%s explains %s, which is not declared or does not list it", reason.Code, code)
			}
		}
	}
}

func TestCheckNamesAreDistinctLabels(t *testing.T) {
	seen, label := map[string]bool{}, regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	for _, check := range checks.Evaluate(recorded(t, "healthy")).Checks {
		if seen[check.Name] || !label.MatchString(check.Name) {
			t.Errorf("bad or repeated name %q", check.Name)
		}
		seen[check.Name] = true
	}
}

func TestAMachineThatIsNoNodeHasNoFault(t *testing.T) {
	report := checks.Evaluate(&facts.Snapshot{Kubelet: facts.Absent[facts.Kubelet]("none")})
	if len(report.Findings) > 0 || slices.ContainsFunc(report.Checks, func(c finding.Check) bool { return c.Status != finding.Skipped }) {
		t.Errorf("got %+v", report)
	}
}

func TestArrange(t *testing.T) {
	var (
		sandboxes = finding.Finding{Reason: finding.SandboxNetworkFailing}
		bridge    = finding.Finding{Reason: finding.BridgeAddressMismatch}
		stale     = finding.Finding{Reason: finding.FlannelSubnetEnvStale}
	)
	demoted := stale
	demoted.WarningBecause = "pods still start"
	unrelated := bridge
	unrelated.Unrelated = []finding.Code{stale.Reason}

	for name, c := range map[string]struct {
		raised []finding.Finding
		want   string
	}{
		"causes are followed all the way down": {
			[]finding.Finding{sandboxes, bridge, stale},
			"FlannelSubnetEnvStale BridgeAddressMismatch<FlannelSubnetEnvStale SandboxNetworkFailing<FlannelSubnetEnvStale",
		},
		"a warning hides nothing critical":    {[]finding.Finding{demoted, bridge}, "BridgeAddressMismatch FlannelSubnetEnvStale"},
		"an unrelated cause explains nothing": {[]finding.Finding{stale, unrelated}, "FlannelSubnetEnvStale BridgeAddressMismatch"},
		"a dead runtime hides no corrupt config": {
			[]finding.Finding{{Reason: finding.RuntimeDown}, {Reason: finding.CNIConfigInvalid}}, "CNIConfigInvalid RuntimeDown",
		},
		"one finding a reason, the graver": {
			[]finding.Finding{demoted, stale, bridge}, "FlannelSubnetEnvStale BridgeAddressMismatch<FlannelSubnetEnvStale",
		},
	} {
		var got []string
		for _, f := range checks.Default().Arrange(c.raised) {
			got = append(got, strings.TrimSuffix(string(f.Reason+"<"+f.CausedBy), "<"))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestOverridesBeatWhatACheckSays(t *testing.T) {
	hold := time.Minute
	catalogue, err := checks.New(checks.Options{Overrides: map[finding.Code]checks.Override{
		finding.IPAMExhausted: {Severity: finding.Warning, Hold: &hold},
	}})
	if err != nil {
		t.Fatal(err)
	}
	got := catalogue.Arrange([]finding.Finding{{Reason: finding.IPAMExhausted, Hold: time.Hour}})[0]
	if got.Severity != finding.Warning || got.Hold != hold {
		t.Errorf("got %+v", got)
	}
	if _, err := checks.New(checks.Options{Overrides: map[finding.Code]checks.Override{"Nope": {}}}); err == nil {
		t.Error("an unknown reason was accepted")
	}
}
