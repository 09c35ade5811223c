package bench

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

const agentUnit, quietUnit = "nodewhy", "nodewhy-without-probes"

// BenchmarkProbes runs two agents side by side, one with probes off, at a hundredfold difference in peers.
func BenchmarkProbes(b *testing.B) {
	c := lab.Start(b)
	results := table{{"Peers", "Idle CPU with the host's probes", "Without", "Packets a minute"}}
	with, without := unitPart("with probes", agentUnit), unitPart("without", quietUnit)
	defer results.print()
	prepareForPeers(c)
	c.WriteFile(lab.Node1, "/opt/lab/quiet.yaml", []byte("probes: {enabled: false}\n"), 0o600)

	has := 0
	for _, peers := range []int{50, 5_000} {
		addPeers(c, has, peers)
		has = peers
		c.StartAgent("--conditions=false")
		c.Sh(lab.Node1, "systemd-run --collect --unit="+quietUnit+" "+lab.AgentBinary+
			" run --node-name=node1 --config=/opt/lab/quiet.yaml --web.listen-address=127.0.0.1:20261")
		c.AwaitSweeps(1) // start-up is not idle

		window := idleWindow(c) * 2 / 5
		stop := c.Capture(lab.Node1)
		cpu, took := cpuDuring(c, []part{with, without}, func() { time.Sleep(window) })
		sent := slices.DeleteFunc(stop(), func(packet lab.Packet) bool { return !packet.Marked || packet.Protocol == "tcp" })
		results.add(strconv.Itoa(peers), perMinute(cpu[with], took), perMinute(cpu[without], took),
			fmt.Sprintf("%.0f", float64(len(sent))/took.Minutes()))
		if scrape(c, agentMetrics).Sum("nodewhy_probes_sent_total", `kind="full_size"`) == 0 {
			b.Errorf("no peer answered: %v", c.Report("status"))
		}
		c.Sh(lab.Node1, "systemctl stop "+agentUnit+" "+quietUnit)
	}
}
