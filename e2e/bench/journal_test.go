package bench

import (
	"errors"
	"fmt"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

const (
	journalLines = 200_000
	lastLine     = "the benchmark has no more lines"
)

// ordinaryLines are what a busy, healthy kubelet logs.
func ordinaryLines() []byte {
	formats := []string{
		`I0102 10:04:05.%06d     412 kubelet.go:2537] "SyncLoop ADD" source="api" pods=["shop/web-%08x"]`,
		`I0102 10:04:05.%06d     412 reconciler_common.go:251] "operationExecutor.VerifyControllerAttachedVolume started for volume \"kube-api-access\" (UniqueName: \"kubernetes.io/projected/5f1c7a0e-kube-api-access\")" pod="shop/web-%08x"`,
		`I0102 10:04:05.%06d     412 pod_startup_latency_tracker.go:104] "Observed pod startup duration" pod="shop/web-%08x" podStartSLOduration=1.41 podStartE2EDuration="1.41s"`,
		`I0102 10:04:05.%06d     412 scope.go:117] "RemoveContainer" containerID="9d2c41e07b6a4f38a1c5e90d7f3b28c64e1a7d05b9f3c862d40e17a5%08x"`,
		`E0102 10:04:05.%06d     412 pod_workers.go:1324] "Error syncing pod, skipping" err="failed to \"StartContainer\" for \"main\" with CrashLoopBackOff: \"back-off 40s restarting failed container=main\"" pod="shop/web-%08x"`,
	}
	var lines []byte
	for i := range journalLines {
		lines = fmt.Appendf(lines, formats[i%len(formats)]+"\n", i, i*7919)
	}
	return append(lines, lastLine+"\n"...)
}

// measureJournal logs as kubelet, at up to 20,000 lines a second, until both agents have read it all.
func (n *node) measureJournal() {
	c := n.Cluster
	c.WriteFile(lab.Node1, "/root/lines", ordinaryLines(), 0o600)
	if npdDir != "" {
		startNPD(c, "kubelet-log")
		time.Sleep(5 * time.Second) // start-up is not reading
	}
	before := scrape(c, agentMetrics)
	count := func(name string) float64 { return scrape(c, agentMetrics).Sum(name) - before.Sum(name) }
	cpu, _ := cpuDuring(c, append([]part{n.agent}, n.npd...), func() {
		c.Sh(lab.Node1, `for tree in systemd unified; do echo $$ >/sys/fs/cgroup/$tree/system.slice/kubelet.service/cgroup.procs; done
split --lines=2000 --filter='cat; sleep 0.1' /root/lines | systemd-cat --identifier=kubelet sh -c 'cat; sleep 1'`)
		c.Eventually(5*time.Minute, "the agents to read every line", func() error {
			if read := count("nodewhy_log_lines_total") + count("nodewhy_log_lines_skipped_total"); read < journalLines {
				return fmt.Errorf("nodewhy has read %v", read)
			}
			if npdDir != "" && scrape(c, npdMetrics).Sum("problem_counter", `reason="LastLine"`) == 0 {
				return errors.New("node-problem-detector has not reached the last")
			}
			return nil
		})
	})
	var theirs float64
	if npdDir != "" {
		theirs = journalLines / sum(cpu, n.npd...)
	}
	read := journalLines - count("nodewhy_log_lines_skipped_total")
	n.compare("Journal lines per CPU-second, reader included, against node-problem-detector", "%.0f", read/cpu[n.agent], theirs, "3")
}
