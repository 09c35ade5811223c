package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// These are on the loopback of the lab's control plane.
const prometheusAddress, alertmanagerAddress, webhookAddress = "127.0.0.1:9090", "127.0.0.1:9093", "127.0.0.1:9099"

// monitoring is a real Prometheus and Alertmanager with our rules, and the webhook that they notify.
type monitoring struct {
	c      *lab.Cluster
	client *http.Client

	mu       sync.Mutex
	received []webhookAlert
}

type webhookAlert struct {
	Status, Fingerprint string
	Labels, Annotations map[string]string
}

// startMonitoring takes more entries for scrape_configs.
func startMonitoring(c *lab.Cluster, moreScrapes ...string) *monitoring {
	m := &monitoring{c: c, client: c.Client(lab.ControlPlane)}
	webhook := &httptest.Server{Listener: c.Listen(lab.ControlPlane, webhookAddress), Config: &http.Server{Handler: m}}
	webhook.Start()
	c.T.Cleanup(webhook.Close)

	m.start("prometheus-alertmanager", fmt.Sprintf(`
route: {receiver: hook, group_by: [alertname, reason], group_wait: 0s, group_interval: 1s}
receivers: [{name: hook, webhook_configs: [{url: "http://%s", send_resolved: true}]}]
`, webhookAddress), "--storage.path=data", "--cluster.listen-address=", "--web.listen-address="+alertmanagerAddress)
	// A page would outlast its cure by 3 minutes.
	rules := filepath.Join(c.T.TempDir(), "rules.yaml")
	c.Must(os.WriteFile(rules, []byte(m.shipped("rules.yaml", "[3m]", "[15s]")), 0o600))
	scrapeConfig := m.shipped("scrape-config.yaml", "scrape_interval: 30s", "scrape_interval: 3s",
		"- role: node", fmt.Sprintf("- {role: node, kubeconfig_file: %q}", c.StatePath("pki/admin.conf")))
	m.start("prometheus", fmt.Sprintf(`
global: {evaluation_interval: 1s}
rule_files: [%q]
alerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}
%s`, rules, alertmanagerAddress, scrapeConfig+strings.Join(moreScrapes, "\n")),
		"--storage.tsdb.path=data", "--web.listen-address="+prometheusAddress)
	c.Eventually(lab.Patience, "Prometheus to scrape both agents", func() error { return m.hasSeries(`sum(up{job="nodewhy", cluster="", node=~"node[12]"}) == 2`) })
	return m
}

// shipped is one of our files for Prometheus, with pairs of old and new text.
func (m *monitoring) shipped(name string, replacements ...string) string {
	content, err := os.ReadFile(lab.Path("deploy/prometheus/" + name))
	m.c.Must(err)
	return strings.NewReplacer(replacements...).Replace(string(content))
}

func (m *monitoring) start(program, config string, flags ...string) {
	dir := m.c.T.TempDir()
	m.c.Must(os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(config), 0o600))
	var log bytes.Buffer
	cmd := m.c.Command(program, append(flags, "--config.file=config.yaml", "--log.level=warn")...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &log, &log
	m.c.Must(cmd.Start())
	m.c.T.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		if m.c.T.Failed() {
			m.c.T.Logf("%s:\n%s", program, &log)
		}
	})
}

func (m *monitoring) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var notification struct{ Alerts []webhookAlert }
	if err := json.NewDecoder(r.Body).Decode(&notification); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.received = append(m.received, notification.Alerts...)
}

// awaitOnlyAlert waits for an alert in that state, and fails if any other alert was ever sent.
func (m *monitoring) awaitOnlyAlert(status string) (latest webhookAlert) {
	took := m.c.Eventually(2*lab.Patience, "a "+status+" alert at the webhook", func() error {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, latest = range m.received {
			if latest.Fingerprint != m.received[0].Fingerprint {
				m.c.T.Fatalf("one fault gave several alerts: %+v", m.received)
			}
		}
		if latest.Status != status {
			return fmt.Errorf("it has had %+v", m.received)
		}
		return nil
	})
	m.c.T.Logf("after %v: %+v", took, latest)
	return latest
}

// promSeries is one series of a query's answer. Only an instant query gives it a Value, which is a time and a number.
type promSeries struct {
	Metric map[string]string
	Value  [2]json.Number
}

// ask calls the API's "query" or "query_range".
func (m *monitoring) ask(endpoint string, parameters url.Values) ([]promSeries, error) {
	body, err := lab.Fetch(m.client, http.MethodGet, "http://"+prometheusAddress+"/api/v1/"+endpoint+"?"+parameters.Encode(), nil)
	if err != nil {
		return nil, err
	}
	var answer struct{ Data struct{ Result []promSeries } }
	err = json.Unmarshal(body, &answer)
	return answer.Data.Result, err
}

func (m *monitoring) hasSeries(query string) error {
	if series, err := m.ask("query", url.Values{"query": {query}}); len(series) == 0 {
		return errors.Join(err, fmt.Errorf("no series for %s", query))
	}
	return nil
}

func (m *monitoring) checkMetrics() {
	const maxSeries = 299
	scrape, err := lab.Fetch(m.client, http.MethodGet, "http://"+lab.Address(lab.Node1)+":20260/metrics", nil)
	m.c.Must(err)
	promtool := exec.Command("promtool", "check", "metrics")
	promtool.Stdin = bytes.NewReader(scrape)
	outputOf(m.c.T, 0, promtool)
	series := bytes.Count(scrape, []byte("\nnodewhy_"))
	m.c.T.Logf("%d series", series)
	m.c.Must(m.hasSeries(fmt.Sprintf("max(scrape_samples_scraped) <= %d", maxSeries)))
}
