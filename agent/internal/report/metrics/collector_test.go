package metrics

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/nodewhy/nodewhy/agent/internal/guard"
	"github.com/nodewhy/nodewhy/agent/internal/monitor"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/internal/testkit"
)

var start = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

func get(t *testing.T, handler http.Handler) string {
	t.Helper()
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if response.Code != http.StatusOK {
		t.Fatalf("status %d: %s", response.Code, response.Body)
	}
	return response.Body.String()
}

// scrape is made 7 s after the agent's start.
func scrape(t *testing.T, state *monitor.State) string {
	t.Helper()
	now := start
	c := newCollector(stateMetrics(), func() *monitor.State { return state }, "v1.2.3", guardWithOnePanic(state), func() time.Time { return now })
	now = now.Add(7 * time.Second)
	return strings.ReplaceAll(get(t, c), runtime.Version(), "go")
}

// guardWithOnePanic has had none before the first state.
func guardWithOnePanic(state *monitor.State) *guard.Guard {
	bugs := guard.New(slog.New(slog.DiscardHandler))
	if state != nil {
		bugs.Note("cni source", "a bug", "")
	}
	return bugs
}

// faultyState has a value for every metric, and a symptom and a pending finding that must not show.
func faultyState(t *testing.T) *monitor.State {
	t.Helper()
	state := &monitor.State{Sweeps: 42, UpdatedAt: start.Add(4 * time.Second)}
	if err := json.Unmarshal([]byte(testkit.Read(t, "testdata/snapshot.json")), &state.Snapshot); err != nil {
		t.Fatal(err)
	}
	state.Snapshot.Probes.Value.Witness.Targets = []facts.Probe{
		{Kind: facts.ProbePeerTCP, Outcome: facts.ProbeAnswered, Loss: facts.ProbeLoss{{Sent: 100, Lost: 90}}},
		{Kind: facts.ProbePeerTCP, Outcome: facts.ProbeAnswered, Loss: facts.ProbeLoss{{Sent: 100, Lost: 25}}},
	}
	state.Snapshot.Probes.Value.Totals = []facts.ProbeTotal{{Kind: facts.ProbePodNetwork, Sent: 9, Lost: 1, RoundTrips: 4 * time.Millisecond}}
	state.Snapshot.Node = facts.Present(facts.Node{Unschedulable: true, Ready: "Unknown"})
	state.Snapshot.Ledger = facts.Present(facts.Ledger{Controls: 2, Pods: []facts.LedgerPod{{Stage: facts.StageImage}, {Stage: facts.StageWorking}}})
	state.Snapshot.Time = start
	state.Findings = []finding.Finding{
		{Reason: finding.IPAMExhausted, Area: finding.AreaCNI, Severity: finding.Critical, Message: "/a/path"},
		{Reason: finding.SandboxNetworkFailing, Area: finding.AreaCNI, Severity: finding.Critical, CausedBy: finding.IPAMExhausted},
		{Reason: finding.MTUMismatch, Area: finding.AreaNetwork, Severity: finding.Warning},
	}
	state.Pending = []finding.Pending{{Finding: finding.Finding{Reason: finding.RuntimeDown}}}
	state.Checks = []finding.Check{{Name: "ipam", Status: finding.Fail}, {Name: "firewall", Status: finding.Unknown}}
	return state
}

func TestGeneratedScrape(t *testing.T) {
	testkit.Generated(t, "testdata/scrape.txt", scrape(t, faultyState(t)))
}

func TestAScrapeIsWhatPrometheusOwnLibraryWouldWrite(t *testing.T) {
	state := faultyState(t)
	state.Snapshot.Units.Value.Services = []facts.Unit{{Name: `a\x2db".service`}, {Name: "größe\n{},.service"}}
	got := get(t, Handler(func() *monitor.State { return state }, "v1", guardWithOnePanic(state)))
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(got))
	if err != nil {
		t.Fatal(err)
	}
	var want strings.Builder
	for _, name := range slices.Sorted(maps.Keys(families)) {
		if _, err := expfmt.MetricFamilyToText(&want, families[name]); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(want.String(), got); diff != "" {
		t.Error(diff)
	}
	if unit := families["nodewhy_unit_restarts_total"].GetMetric()[0].GetLabel()[0].GetValue(); unit != `a\x2db".service` {
		t.Errorf("the unit is read back as %q", unit)
	}
}

func TestGeneratedMetricsTable(t *testing.T) {
	table := "| Metric | Labels | Meaning |\n|---|---|---|\n"
	for _, m := range stateMetrics() {
		table += fmt.Sprintf("| `%s` | %s | %s |\n", m.name, strings.Join(m.labels, ", "), m.help)
	}
	testkit.GeneratedSection(t, "../../../../docs/metrics.md", table)
}

func TestScrapeFollowsTheConventions(t *testing.T) {
	text := get(t, Handler(func() *monitor.State { return faultyState(t) }, "v1", guardWithOnePanic(faultyState(t))))
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("%v %v", err, problems)
	}
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "nodewhy_") {
			t.Errorf("a name without our prefix: %s", line)
		}
	}
	for _, m := range slices.Concat(stateMetrics(), processMetrics()) {
		if !strings.Contains(text, "# TYPE "+m.name+" ") {
			t.Errorf("no series of %s", m.name)
		}
	}
}

func TestRulesAndDashboardUseOnlyOurMetrics(t *testing.T) {
	text := get(t, Handler(func() *monitor.State { return faultyState(t) }, "v1", guardWithOnePanic(faultyState(t))))
	for _, path := range []string{"prometheus/rules.yaml", "grafana/nodewhy.json"} {
		for _, name := range regexp.MustCompile(`:?nodewhy_\w+`).FindAllString(testkit.Read(t, "../../../../deploy/"+path), -1) {
			isRecorded := name[0] == ':' // as in node:nodewhy_finding:lasting
			if !isRecorded && !strings.Contains(text, "# TYPE "+name+" ") {
				t.Errorf("%s uses %s, which we don't export", path, name)
			}
		}
	}
}

func TestBeforeTheFirstSweepNothingIsClaimed(t *testing.T) {
	const want = "nodewhy_build_info{goversion=\"go\",version=\"v1.2.3\"} 1\nnodewhy_report_age_seconds 7\nnodewhy_sweeps_total 0\n"
	if got := regexp.MustCompile(`#.*\n`).ReplaceAllString(scrape(t, nil), ""); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestUnreadableLogsShow(t *testing.T) {
	for _, logs := range []facts.Fact[facts.Logs]{
		{State: facts.StateUnreadable},
		facts.Present(facts.Logs{Streams: []facts.LogStream{{Name: "journal"}, {Name: "file", Error: "denied"}}}),
	} {
		if text := scrape(t, &monitor.State{Snapshot: &facts.Snapshot{Logs: logs}}); !strings.Contains(text, "\nnodewhy_logs_readable 0\n") {
			t.Errorf("for %+v:\n%s", logs, text)
		}
	}
}

func TestHostTextCannotBreakAScrape(t *testing.T) {
	odd := facts.Unit{Name: "\xff\x1b\n" + strings.Repeat("x", 1<<20)}
	text := scrape(t, &monitor.State{Snapshot: &facts.Snapshot{Units: facts.Present(facts.Units{Services: []facts.Unit{odd, odd}})}})
	if strings.Count(text, "\nnodewhy_unit_restarts_total{") != 1 || len(text) > 4096 {
		t.Errorf("%.5000s", text)
	}
}

func TestAPanicIsLoggedAndCountedAndCostsOneMetric(t *testing.T) {
	var log strings.Builder
	metrics := stateMetrics()
	metrics[0].samples = func(view, emitFunc) { panic("in a metric") }
	bugs := guard.New(slog.New(slog.NewTextHandler(&log, nil)))
	text := get(t, newCollector(metrics, func() *monitor.State { return faultyState(t) }, "v1", bugs, time.Now))
	for _, want := range []string{`nodewhy_panics_total{part="nodewhy_finding metric"} 1`, "nodewhy_sweeps_total 42"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %s in:\n%s", want, text)
		}
	}
	if !strings.Contains(log.String(), `panic="in a metric" stack=`) {
		t.Errorf("the log has %q", &log)
	}
}
