package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// choice is the values of the dashboard's variables.
type choice struct{ cluster, node, reason string }

// dashboardQuery is a panel's or a variable's.
type dashboardQuery struct {
	Expr  string
	Range bool
}

// dashboardQueries has them by the panel's title, or by "$VARIABLE".
func (m *monitoring) dashboardQueries() map[string]dashboardQuery {
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []dashboardQuery
		}
		Templating struct {
			List []struct{ Name, Query string }
		}
	}
	content, err := os.ReadFile(lab.Path("deploy/grafana/nodewhy.json"))
	m.c.Must(err)
	m.c.Must(json.Unmarshal(content, &dashboard))
	queries := map[string]dashboardQuery{}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			if _, isTaken := queries[panel.Title]; isTaken {
				m.c.T.Fatalf("two queries have the title %q", panel.Title)
			}
			queries[panel.Title] = target
		}
	}
	if len(queries) == 0 {
		m.c.T.Fatal("the dashboard has no queries")
	}
	for _, variable := range dashboard.Templating.List {
		if arguments, ok := strings.CutPrefix(variable.Query, "label_values("); ok {
			selector, label, _ := strings.Cut(strings.TrimSuffix(arguments, ")"), "}, ")
			queries["$"+variable.Name] = dashboardQuery{Expr: fmt.Sprintf("group by (%s) (%s})", label, selector)}
		}
	}
	return queries
}

// run asks as Grafana does: a graph for the last minute, and anything else for now.
func (m *monitoring) run(query dashboardQuery, chosen choice) ([]promSeries, error) {
	expr := strings.NewReplacer("$cluster", chosen.cluster, "$node", chosen.node, "$reason", chosen.reason,
		"$__rate_interval", "1m", "$__range", "1m", "$__interval", "5s").Replace(query.Expr)
	if !query.Range {
		return m.ask("query", url.Values{"query": {expr}})
	}
	now := time.Now().Unix()
	return m.ask("query_range", url.Values{"query": {expr}, "start": {fmt.Sprint(now - 60)}, "end": {fmt.Sprint(now)}, "step": {"5"}})
}

// checkDashboard waits until every query runs, and returns data unless its panel may be empty.
func (m *monitoring) checkDashboard(chosen choice, mayBeEmpty ...string) {
	queries := m.dashboardQueries()
	m.c.Eventually(2*lab.Patience, "every dashboard query to return series", func() (problems error) {
		for title, query := range queries {
			if series, err := m.run(query, chosen); err != nil || len(series) == 0 && !slices.Contains(mayBeEmpty, title) {
				problems = errors.Join(problems, fmt.Errorf("%q has no data for %+v", title, chosen), err)
			}
		}
		return problems
	})
	m.c.T.Logf("%d dashboard queries work for %+v", len(queries), chosen)
}

// awaitPanel waits until a panel has a series for each of the texts, and none for the text `not`. A series reads "map[LABEL:VALUE] NUMBER".
func (m *monitoring) awaitPanel(title string, chosen choice, not string, wants ...string) {
	query := m.dashboardQueries()[title]
	m.c.Eventually(2*lab.Patience, "the panel "+title, func() error {
		series, err := m.run(query, chosen)
		text := ""
		for _, s := range series {
			text += fmt.Sprintln(s.Metric, s.Value[1])
		}
		isMissing := func(want string) bool { return !strings.Contains(text, want) }
		if slices.ContainsFunc(wants, isMissing) || not != "" && !isMissing(not) {
			return errors.Join(err, fmt.Errorf("want %q and not %q, in:\n%s", wants, not, text))
		}
		return err
	})
}

// The same agents are scraped once with no cluster label, and once as the cluster "east".
func TestTicketTheDashboardLeadsToTheNode(t *testing.T) {
	lab.Long(t)
	l := openTicket(t)
	m := startMonitoring(l.Cluster, fmt.Sprintf(`
  - job_name: east
    scrape_interval: 3s
    static_configs:
      - {targets: ["%s:20260"], labels: {job: nodewhy, cluster: east, node: node1}}
      - {targets: ["%s:20260"], labels: {job: nodewhy, cluster: east, node: node2}}
`, lab.Address(lab.Node1), lab.Address(lab.Node2)))
	l.AwaitClear(lab.Node1)
	l.WitnessAddress(lab.Node1)
	l.WitnessAddress(lab.Node2)
	// Without subnet.env the size of the node's pool would not be known, and its panel would be empty.
	const reason = "CNIPluginMissing"
	l.Sh(lab.Node1, "rm /opt/cni/bin/portmap")
	l.CreatePod(lab.Pod{Name: "stuck"})

	for _, cluster := range []string{"", "east"} {
		all, node1 := choice{cluster, ".*", ".*"}, choice{cluster, lab.Node1, reason}
		m.checkDashboard(all)
		m.checkDashboard(node1)
		m.awaitPanel("Agents reporting", all, "", "map[] 2\n")
		m.awaitPanel("Nodes to look at", all, "node2", "node:node1 problem:"+reason, "node:node1 problem:stuck pods")
		m.awaitPanel("Stuck pods", all, "", "map[] 1\n")
		m.awaitPanel("Stuck pods by stage", node1, "", "stage:sandbox")
		m.awaitPanel("Packet loss by node", node1, "node2", "node:node1 path:pod_network")
		m.awaitPanel("Checks that fail or can't be made", node1, "node2", "node:node1 status:fail")
		m.awaitPanel("Ready", node1, "node2", "node:node1")
		m.awaitPanel("Nodes not Ready", all, "", "map[] 0\n")
	}
	m.awaitPanel("$cluster", choice{}, "", "cluster:east")
	m.awaitPanel("Agents reporting", choice{cluster: "west"}, "", "map[] 0\n")
	m.checkMetrics()

	l.Sh(lab.Node2, "rm /etc/cni/net.d/*")
	m.awaitPanel("Nodes to look at", choice{}, "node:node1 problem:not Ready", "node:node2 problem:not Ready")
}
