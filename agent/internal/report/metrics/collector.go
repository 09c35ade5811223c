// Package metrics exports the agent's last state to Prometheus. A scrape never reads the node.
package metrics

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/guard"
	"github.com/nodewhy/nodewhy/agent/internal/monitor"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

const (
	// maxLabelBytes bounds a label that comes from the host.
	maxLabelBytes = 100
	// maxScrapes bounds the memory that scrapers can make the agent use.
	maxScrapes = 16
)

// labelLimits are the exceptions to maxLabelBytes. A reason's summary may come from the config file.
var labelLimits = map[string]int{"summary": 400}

// Handler serves /metrics. state returns nil until the first sweep, and never blocks.
func Handler(state func() *monitor.State, version string, bugs *guard.Guard) http.Handler {
	return newCollector(slices.Concat(stateMetrics(), processMetrics()), state, version, bugs, time.Now)
}

// stateMetrics make the docs' table.
func stateMetrics() []metric {
	return slices.Concat(reportMetrics(), nodeMetrics(), logMetrics(), probeMetrics())
}

type kind string

const gauge, counter kind = "gauge", "counter"

// metric declares one metric.
type metric struct {
	name    string
	kind    kind
	labels  []string
	help    string
	samples func(v view, emit emitFunc)
}

type emitFunc func(value float64, labels ...string)

// view is what one scrape sees.
type view struct {
	*monitor.State
	version string
	age     time.Duration
	bugs    *guard.Guard
	process process
}

type collector struct {
	state   func() *monitor.State
	version string
	bugs    *guard.Guard
	now     func() time.Time
	started time.Time
	metrics []metric
	// scrapes has an element for each scrape that is under way.
	scrapes chan struct{}
}

func newCollector(metrics []metric, state func() *monitor.State, version string, bugs *guard.Guard, now func() time.Time) *collector {
	xslices.Sort(metrics, func(a, b metric) int { return strings.Compare(a.name, b.name) })
	return &collector{
		state: state, version: version, bugs: bugs, now: now, started: now(), metrics: metrics, scrapes: make(chan struct{}, maxScrapes),
	}
}

func (c *collector) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	select {
	case c.scrapes <- struct{}{}:
		defer func() { <-c.scrapes }()
	default:
		http.Error(w, "too many scrapes are under way", http.StatusServiceUnavailable)
		return
	}
	v := c.view()
	var text []byte
	for _, m := range c.metrics {
		text = appendFamily(text, m, c.collect(m, v))
	}
	w.Header().Set("Content-Type", contentType)
	_, _ = w.Write(text) // fails only when the scraper has disconnected
}

// collect returns a metric's samples in order, each series once: some label values come from the host, and may repeat.
func (c *collector) collect(m metric, v view) (samples []sample) {
	emit := func(value float64, labels ...string) {
		for i, name := range m.labels {
			labels[i] = finding.Printable(labels[i], cmp.Or(labelLimits[name], maxLabelBytes))
		}
		samples = append(samples, sample{labelSet(m.labels, labels), value})
	}
	// The guard logs and counts a panic, and the scrape then lacks only this metric.
	_ = c.bugs.Run(m.name+" metric", func() { m.samples(v, emit) })
	xslices.SortStable(samples, func(a, b sample) int { return strings.Compare(a.labels, b.labels) })
	return slices.CompactFunc(samples, func(a, b sample) bool { return a.labels == b.labels })
}

func (c *collector) view() view {
	// Before the first sweep the age counts from the start, so an agent that never makes one goes stale.
	state := *cmp.Or(c.state(), &monitor.State{UpdatedAt: c.started})
	state.Snapshot = cmp.Or(state.Snapshot, new(facts.Snapshot))
	return view{&state, c.version, c.now().Sub(state.UpdatedAt), c.bugs, newProcess()}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
