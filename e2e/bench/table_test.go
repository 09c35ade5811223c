// Package bench measures what the agent costs on a lab node, for `make bench`.
package bench

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }

const (
	mebibyte     = 1 << 20
	agentMetrics = lab.AgentURL + "/metrics"
)

// table is printed as Markdown. Its first row is the heading.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

func (t *table) print() {
	if len(*t) < 2 {
		return
	}
	columns := len((*t)[0])
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 1, ' ', 0)
	fmt.Fprintln(out)
	for _, row := range slices.Insert(*t, 1, slices.Repeat([]string{"---"}, columns)) {
		fmt.Fprintf(out, "| %s\t|\n", strings.Join(row, "\t| "))
	}
	out.Flush()
}

// run is b.Run for work on a lab that the parent benchmark has started.
func run(b *testing.B, c *lab.Cluster, name string, work func()) {
	b.Run(name, func(sub *testing.B) {
		c.T = sub
		defer func() { c.T = b }()
		work()
	})
}

// node is Node1 with everything that is compared. A program that was not given has no parts.
type node struct {
	*lab.Cluster
	agent                                part
	agentPod, witness, npd, kubenursePod []part
	// scraped are the URLs that Prometheus would read.
	scraped []string
	results table
}

// installAgent installs the manifest, and waits until the agent sends every kind of probe. With fewer it would look cheap.
func installAgent(c *lab.Cluster) (container part, overhead []part) {
	c.AddDNS()
	c.InstallAgent()
	c.AwaitClear(lab.Node1)
	c.Eventually(lab.Patience, "every kind of probe", func() error {
		for _, kind := range []string{"underlay", "pod_network", "full_size", "service", "dns", "witness_tcp", "witness_udp", "witness_dns"} {
			if scrape(c, agentMetrics).Sum("nodewhy_probes_sent_total", fmt.Sprintf("kind=%q", kind)) == 0 {
				return errors.New("none of the kind " + kind)
			}
		}
		return nil
	})
	return podParts(c, "nodewhy's agent", "nodewhy-agent")
}

// BenchmarkTable measures the table in docs/performance.md.
func BenchmarkTable(b *testing.B) {
	c := lab.Start(b)
	n := &node{Cluster: c, scraped: []string{agentMetrics}, results: table{{"", "nodewhy", "The others", "Ratio", "Target"}}}
	defer n.results.print()
	c.Sh(lab.Node1, "echo RateLimitIntervalSec=0 >>/etc/systemd/journald.conf; systemctl restart systemd-journald")
	n.agent, n.agentPod = installAgent(c)
	witness, overhead := podParts(c, "nodewhy's witness", "nodewhy-witness")
	n.witness = append([]part{witness}, overhead...)
	if npdDir != "" {
		installNPD(c)
		startNPD(c, "systemd-monitor")
		n.npd, n.scraped = []part{unitPart("node-problem-detector", npdUnit)}, append(n.scraped, npdMetrics)
	}
	if kubenurseDir != "" {
		n.scraped = append(n.scraped, installKubenurse(c))
		kubenurse, overhead := podParts(c, "kubenurse", "kubenurse")
		n.kubenursePod = append([]part{kubenurse}, overhead...)
	}
	run(b, c, "Idle", n.measureIdle)
	run(b, c, "Size", n.measureSize)
	run(b, c, "Check", n.measureCheck)
	run(b, c, "Journal", n.measureJournal)
	run(b, c, "Latency", n.measureLatency)
}

// compare adds a row with a ratio. theirs is zero if they were not measured.
func (n *node) compare(what, format string, ours, theirs float64, target string) {
	if theirs == 0 {
		n.results.add(what, fmt.Sprintf(format, ours), "", "", target)
		return
	}
	n.results.add(what, fmt.Sprintf(format, ours), fmt.Sprintf(format, theirs), fmt.Sprintf("%.2f", ours/theirs), target)
}

func (n *node) addOwn(what, value, target string) { n.results.add(what, value, "", "", target) }

func number(c *lab.Cluster, text string) int {
	n, err := strconv.Atoi(text)
	c.Must(err)
	return n
}

func scrape(c *lab.Cluster, url string) lab.Metrics {
	metrics, err := c.Scrape(lab.Node1, url)
	c.Must(err)
	return metrics
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%d ms", d.Milliseconds()) }

// idleWindow is how long idle CPU is averaged. Five minutes hold one of each of both agents' slow timers.
func idleWindow(c *lab.Cluster) time.Duration {
	window, err := time.ParseDuration(cmp.Or(os.Getenv("BENCH_IDLE"), "5m"))
	c.Must(err)
	return window
}

func (n *node) measureIdle() {
	window := idleWindow(n.Cluster)
	time.Sleep(max(window/10, 20*time.Second)) // start-up is not idle
	parts, samples := slices.Concat([]part{n.agent}, n.agentPod, n.witness, n.npd, n.kubenursePod), map[part][]float64{}
	cpu, took := cpuDuring(n.Cluster, parts, func() {
		const scrapeInterval = 30 * time.Second
		for range max(1, window/scrapeInterval) {
			time.Sleep(scrapeInterval)
			for _, url := range n.scraped {
				scrape(n.Cluster, url)
			}
			for p, size := range proportionalMiB(n.Cluster, parts) {
				samples[p] = append(samples[p], size)
			}
		}
	})
	memory, ofParts := map[part]float64{}, table{{"Idle", "CPU-s/min", "Proportional set size, MiB"}}
	for _, p := range parts {
		cpu[p], memory[p] = cpu[p]/took.Minutes(), lab.Percentile(samples[p], 50)
		ofParts.add(p.name, fmt.Sprintf("%.3f", cpu[p]), fmt.Sprintf("%.1f", memory[p]))
	}
	ofParts.print()

	const ofCPU, ofMemory = "%.3f CPU-s/min", "%.1f MiB"
	// node-problem-detector runs as a unit, so the agent's own pause container and shim are left out too.
	ours, pair := append([]part{n.agent}, n.witness...), slices.Concat(n.npd, n.kubenursePod)
	if len(n.npd) == 0 || len(n.kubenursePod) == 0 {
		pair = nil
	}
	n.compare("Idle CPU of the agent and its children, against node-problem-detector", ofCPU, cpu[n.agent], sum(cpu, n.npd...), "0.33")
	n.compare("Proportional set size of the same", ofMemory, memory[n.agent], sum(memory, n.npd...), "1.0")
	n.compare("Idle CPU with the witness's pod, against that and kubenurse's pod", ofCPU, sum(cpu, ours...), sum(cpu, pair...), "0.25")
	n.compare("Proportional set size of the same", ofMemory, sum(memory, ours...), sum(memory, pair...), "0.6")
}

func (n *node) measureSize() {
	size := number(n.Cluster, n.Sh(lab.Node1, "stat -L -c %s /proc/"+n.AgentPID()+"/exe"))
	n.addOwn("The agent's binary", fmt.Sprintf("%.1f MiB", float64(size)/mebibyte), "21 MiB")
	n.addOwn("Series for each node", strconv.Itoa(len(scrape(n.Cluster, agentMetrics))), "at most 300")
}

// measureCheck times `nodewhy check` on the node itself, so that entering the node does not count.
func (n *node) measureCheck() {
	const script = `for i in $(seq 21); do start=$(date +%s%N); nodewhy check >/dev/null; echo $(($(date +%s%N) - start)); done`
	var took []time.Duration
	for _, nanoseconds := range strings.Fields(n.Sh(lab.Node1, script)) {
		took = append(took, time.Duration(number(n.Cluster, nanoseconds)))
	}
	n.addOwn("`check` on a healthy node, median", milliseconds(lab.Percentile(took, 50)), "300 ms")
}
