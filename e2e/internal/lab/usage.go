package lab

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Usage is what a process on Node1 holds.
type Usage struct {
	ResidentMiB, ChildrenMiB       float64
	Threads, Descriptors, Children int
}

// Usage measures a process on Node1, and its children.
func (c *Cluster) Usage(pid string) (u Usage) {
	c.T.Helper()
	text := c.Sh(Node1, "pid="+pid+`
ps -o rss=,nlwp= -p $pid
ls /proc/$pid/fd | wc -l
ps -o rss= --ppid $pid | { n=0 sum=0; while read -r rss; do n=$((n + 1)) sum=$((sum + rss)); done; echo $n $sum; }`)
	_, err := fmt.Sscan(text, &u.ResidentMiB, &u.Threads, &u.Descriptors, &u.Children, &u.ChildrenMiB)
	c.Must(err)
	u.ResidentMiB /= 1024
	u.ChildrenMiB /= 1024
	return u
}

// AwaitSweeps waits until Node1's agent has made that many more sweeps.
func (c *Cluster) AwaitSweeps(count float64) {
	c.T.Helper()
	var goal float64
	c.Eventually(Patience+time.Duration(count)*10*time.Second, "the agent to sweep", func() error {
		metrics, err := c.Metrics(Node1)
		if err != nil {
			return err
		}
		made := metrics.Sum("nodewhy_sweeps_total")
		if goal == 0 {
			goal = made + count
		}
		if made < goal {
			return fmt.Errorf("it has made %v of %v", made, goal)
		}
		return nil
	})
}

// Percentile is the smallest sample that is at least as great as that percentage of them.
func Percentile[T cmp.Ordered](samples []T, percent int) T {
	return slices.Sorted(slices.Values(samples))[(len(samples)*percent+99)/100-1]
}
