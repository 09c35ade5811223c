package deploy_test

import (
	"cmp"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/nodewhy/nodewhy/internal/testkit"
)

const docsURL = "https://github.com/nodewhy/nodewhy/blob/main/docs/"

var ruleTests = []string{"prometheus/rules_test.yaml", "prometheus/pages_test.yaml"}

type alert struct {
	Alert, For  string
	Labels      struct{ Severity string }
	Annotations struct {
		Summary, Description string
		Runbook              string `yaml:"runbook_url"`
	}
}

func decode[T any](t *testing.T, path string) (value T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(testkit.Read(t, path)), &value); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return value
}

func alerts(t *testing.T) (all []alert) {
	t.Helper()
	for _, group := range decode[struct{ Groups []struct{ Rules []alert } }](t, "prometheus/rules.yaml").Groups {
		all = append(all, group.Rules...)
	}
	all = slices.DeleteFunc(all, func(recording alert) bool { return recording.Alert == "" })
	if len(all) == 0 {
		t.Fatal("no alerts")
	}
	return all
}

func TestRules(t *testing.T) {
	testkit.Output(t, exec.CommandContext(t.Context(), testkit.Program(t, "promtool"), append([]string{"test", "rules"}, ruleTests...)...))
}

func TestEveryAlertIsTestedFiringAndSilent(t *testing.T) {
	type expectation struct {
		Alertname string
		Alerts    []yaml.Node `yaml:"exp_alerts"`
	}
	type test struct {
		Expectations []expectation `yaml:"alert_rule_test"`
	}
	firing, silent := map[string]bool{}, map[string]bool{}
	var tests []test
	for _, file := range ruleTests {
		tests = append(tests, decode[struct{ Tests []test }](t, file).Tests...)
	}
	for _, test := range tests {
		for _, e := range test.Expectations {
			if len(e.Alerts) > 0 {
				firing[e.Alertname] = true
			} else {
				silent[e.Alertname] = true
			}
		}
	}
	for _, a := range alerts(t) {
		if !firing[a.Alert] || !silent[a.Alert] {
			t.Errorf("%s: tested firing %t, silent %t", a.Alert, firing[a.Alert], silent[a.Alert])
		}
	}
}

func TestEveryAlertHasARunbook(t *testing.T) {
	page := testkit.Read(t, "../docs/alerts.md")
	for _, a := range alerts(t) {
		switch a.Annotations.Runbook {
		case docsURL + "reasons/{{ $labels.reason }}.md":
		case docsURL + "alerts.md#" + strings.ToLower(a.Alert):
			if !strings.Contains(page, "\n### "+a.Alert+"\n") {
				t.Errorf("docs/alerts.md has no section for %s", a.Alert)
			}
		default:
			t.Errorf("%s links to %q, which is no runbook", a.Alert, a.Annotations.Runbook)
		}
	}
}

func TestAdviceStartsFromThePlugin(t *testing.T) {
	for _, a := range alerts(t) {
		_, command, _ := strings.Cut(a.Annotations.Description, "`")
		// This one is about Prometheus's own settings.
		if a.Alert != "NodewhyNotScraped" && !strings.HasPrefix(command, "kubectl nodewhy ") {
			t.Errorf("the first command of %s is not `kubectl nodewhy`: %s", a.Alert, a.Annotations.Description)
		}
	}
}

func TestGeneratedAlertTable(t *testing.T) {
	placeholders := strings.NewReplacer(
		"{{ if gt $value 1.0 }}s{{ end }}", "s",
		"{{ $labels.node }}", "*node*", "{{ $labels.reason }}", "*reason*", "{{ $value }}", "*n*", "{{ $value | humanizeDuration }}", "*so long*",
		"{{ $value | humanizePercentage }}", "*a share*")
	// Of a summary with several wordings, the table shows the last.
	wordings := regexp.MustCompile(`^{{ if eq .*{{- else }}(.*?){{ end }}`)
	table := "| Alert | Severity | After | Says |\n|---|---|---|---|\n"
	for _, a := range alerts(t) {
		// A page has no `for`: the rule that it reads waits for a minute.
		table += fmt.Sprintf("| `%s` | %s | %s | %s |\n", a.Alert, a.Labels.Severity, cmp.Or(a.For, "1m"),
			placeholders.Replace(wordings.ReplaceAllString(a.Annotations.Summary, "$1")))
	}
	testkit.GeneratedSection(t, "../docs/alerts.md", table)
}
