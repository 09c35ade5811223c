package bench

import (
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// part is something on Node1 whose cost is measured: a cgroup with all below it, or one process.
type part struct{ name, cgroup, pid string }

const unifiedCgroups = "/sys/fs/cgroup/unified"

func unitPart(name, unit string) part {
	return part{name: name, cgroup: "/system.slice/" + unit + ".service"}
}

// podParts finds a pod by its program. The first part is that program's container, and the rest are what any pod costs.
func podParts(c *lab.Cluster, name, program string) (container part, overhead []part) {
	pid := c.Sh(lab.Node1, "pgrep --oldest --exact "+program)
	cgroupOf := func(pid string) string { return c.Sh(lab.Node1, "sed -n 's/^0:://p' /proc/"+pid+"/cgroup") }
	shim := c.Sh(lab.Node1, "ps -o ppid= -p "+pid)
	// The shim's first child holds the pod's namespaces.
	pause := c.Sh(lab.Node1, "pgrep --oldest --parent "+shim)
	container = part{name: name, cgroup: cgroupOf(pid)}
	ofPause := cgroupOf(pause)
	if ofPause == container.cgroup || path.Dir(ofPause) != path.Dir(container.cgroup) {
		c.T.Fatalf("%s is not the pause container of %s", ofPause, container.cgroup)
	}
	return container, []part{{name: name + ": pause container", cgroup: ofPause}, {name: name + ": shim", pid: shim}}
}

// measure runs one line of script for each part, and returns the number that each prints.
func measure(c *lab.Cluster, parts []part, line func(part) string) map[part]float64 {
	var script []string
	for _, p := range parts {
		script = append(script, line(p))
	}
	numbers, values := strings.Fields(c.Sh(lab.Node1, strings.Join(script, "\n"))), map[part]float64{}
	if len(numbers) != len(parts) {
		c.T.Fatalf("got %v for %v", numbers, parts)
	}
	for i, p := range parts {
		var err error
		values[p], err = strconv.ParseFloat(numbers[i], 64)
		c.Must(err)
	}
	return values
}

// cpuDuring returns the CPU-seconds that each part uses while work runs, and how long that took.
func cpuDuring(c *lab.Cluster, parts []part, work func()) (map[part]float64, time.Duration) {
	seconds := func(p part) string {
		if p.pid != "" {
			return `cat /proc/` + p.pid + `/task/*/schedstat | awk '{ sum += $1 } END { printf "%.6f\n", sum / 1e9 }'`
		}
		return `awk '$1 == "usage_usec" { printf "%.6f\n", $2 / 1e6 }' ` + unifiedCgroups + p.cgroup + "/cpu.stat"
	}
	before, start := measure(c, parts, seconds), time.Now()
	work()
	used := measure(c, parts, seconds)
	for p := range used {
		used[p] -= before[p]
	}
	return used, time.Since(start)
}

// proportionalMiB is each part's memory, with each shared page divided among its users.
func proportionalMiB(c *lab.Cluster, parts []part) map[part]float64 {
	return measure(c, parts, func(p part) string {
		pids := p.pid
		if pids == "" {
			pids = "$(cat " + unifiedCgroups + p.cgroup + "/cgroup.procs)"
		}
		// A child may end between the listing and the reading.
		return fmt.Sprintf(`for pid in %s; do cat /proc/$pid/smaps_rollup 2>/dev/null || true; done |
awk '$1 == "Pss:" { sum += $2 } END { print sum / 1024 }'`, pids)
	})
}

func sum(values map[part]float64, parts ...part) (total float64) {
	for _, p := range parts {
		total += values[p]
	}
	return total
}
