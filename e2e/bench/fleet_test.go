package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// BenchmarkFleet runs the requests of hundreds of agents against the lab's
// API server. Their code is internal to the agent, so its own benchmark drives them.
func BenchmarkFleet(b *testing.B) {
	c := lab.Start(b)
	c.Discard()
	writers := filepath.Join(b.TempDir(), "writers")
	build := exec.CommandContext(b.Context(), "go", "test", "-c", "-o", writers, "./agent/internal/report/conditions")
	build.Dir, build.Stderr = lab.Path("."), os.Stderr
	c.Must(build.Run())

	// The controllers would keep writing to Nodes that have no kubelet.
	c.Sh(lab.ControlPlane, "systemctl stop kube-controller-manager kube-scheduler")
	var stats []string
	for _, unit := range []string{"kube-apiserver", "etcd"} {
		pid := strings.TrimSpace(c.Sh(lab.ControlPlane, "systemctl show -P MainPID "+unit))
		stats = append(stats, filepath.Join("/proc", c.PID(lab.ControlPlane), "root/proc", pid, "stat"))
	}
	fmt.Println("\n| Agents | 300, measured | 5,000, projected |\n|---|---|---|")
	run := c.Command(writers, "-test.run=^$", "-test.bench=Fleet", "-test.benchtime=1x")
	run.Env = append(run.Environ(), "NODEWHY_LAB_STATS="+strings.Join(stats, ":"))
	run.Stdout, run.Stderr = os.Stdout, os.Stderr
	c.Must(run.Run())
}
