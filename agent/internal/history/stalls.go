//go:build linux

package history

import (
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/checks/finding"
)

const (
	// tickPeriod is how often the agent looks at the clocks. A tick that is minStall late is a stall.
	tickPeriod = 5 * time.Second
	minStall   = 10 * time.Second
	// minJump is the shortest suspend, and the smallest step of the clock, that is recorded.
	minJump = 5 * time.Second
	// usualTicks is how many ticks show kubelet's usual use of the CPU. The host's waits are read once in as many.
	usualTicks = 12
)

// tick is one reading of the clocks.
type tick struct {
	wall time.Time
	// sinceBoot goes on while the machine is suspended, and awake does not.
	sinceBoot, awake time.Duration
	// kubeletCPU is the CPU time of the process kubeletPID, or zero.
	kubeletPID int
	kubeletCPU time.Duration
}

func readTick(kubeletPID int) tick {
	for {
		t := tick{sinceBoot: clock(unix.CLOCK_BOOTTIME), awake: clock(unix.CLOCK_MONOTONIC), wall: time.Now().Round(0)}
		if kubeletPID > 0 {
			const schedulerClock = 2 // as in clock_getcpuclockid(3)
			t.kubeletPID, t.kubeletCPU = kubeletPID, clock(int32(^kubeletPID<<3|schedulerClock))
		}
		// A stall between two of these readings would look like a step of one clock.
		if clock(unix.CLOCK_BOOTTIME)-t.sinceBoot < time.Second {
			return t
		}
	}
}

// waits are the times since boot in which the hypervisor withheld the CPUs, and in which all tasks waited for memory or I/O.
type waits struct{ steal, memory, io time.Duration }

// readWaits leaves at zero what the kernel does not count.
func readWaits() (w waits) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return w
	}
	if stat, err := proc.Stat(); err == nil && len(stat.CPU) > 0 {
		w.steal = time.Duration(stat.CPUTotal.Steal / float64(len(stat.CPU)) * float64(time.Second))
	}
	for resource, total := range map[string]*time.Duration{"memory": &w.memory, "io": &w.io} {
		if pressure, err := proc.PSIStatsForResource(resource); err == nil && pressure.Full != nil {
			*total = time.Duration(pressure.Full.Total) * time.Microsecond
		}
	}
	return w
}

// stallDetector finds the times in which the agent did not run, and what else is known to have stood still.
type stallDetector struct {
	readWaits func() waits
	last      tick
	ticks     int
	waits     waits
	// kubeletShares are the shares of a CPU that kubelet used in the latest ticks.
	kubeletShares []float64
}

func (d *stallDetector) next(now tick) (found []finding.Entry) {
	last := d.last
	d.last = now
	if last.wall.IsZero() {
		d.waits = d.readWaits()
		return nil
	}
	elapsed := now.sinceBoot - last.sinceBoot
	suspended, step := elapsed-(now.awake-last.awake), now.wall.Sub(last.wall)-elapsed
	kubeletUsed := now.kubeletCPU - last.kubeletCPU
	if now.kubeletPID != last.kubeletPID || now.kubeletCPU == 0 || last.kubeletCPU == 0 {
		d.kubeletShares, kubeletUsed = nil, -1
	}
	end := last.wall.Add(elapsed)
	switch {
	case suspended >= minJump:
		found = append(found, finding.Entry{
			Kind: finding.EntryStall, Time: end.Add(-suspended), Until: end, Scope: finding.StallOfNode,
			What: "The whole node stood still: the machine was suspended.",
		})
	case elapsed-tickPeriod >= minStall:
		stall := finding.Entry{Kind: finding.EntryStall, Time: last.wall.Add(tickPeriod), Until: end}
		stall.Scope, stall.What = d.explain(elapsed, kubeletUsed)
		found = append(found, stall)
	default:
		if kubeletUsed >= 0 && elapsed > tickPeriod/2 {
			recent := d.kubeletShares[max(0, len(d.kubeletShares)+1-usualTicks):]
			d.kubeletShares = append(recent, kubeletUsed.Seconds()/elapsed.Seconds())
		}
		if d.ticks++; d.ticks%usualTicks == 0 {
			d.waits = d.readWaits()
		}
	}
	if step.Abs() >= minJump {
		found = append(found, clockStep(end, step))
	}
	return found
}

func clockStep(at time.Time, step time.Duration) finding.Entry {
	size := step.Abs().Round(time.Second)
	if step < 0 {
		return finding.Entry{Kind: finding.EntryClock, Time: at.Add(step), What: fmt.Sprintf("The clock was set back by %s.", size)}
	}
	return finding.Entry{
		Kind: finding.EntryClock, Time: at, Until: at.Add(step),
		What: fmt.Sprintf("The clock was set forward by %s. Either it was behind, or the virtual machine had been paused for that long.", size),
	}
}

// explain says what stood still in the time between two ticks. kubeletUsed is negative if it is not known.
func (d *stallDetector) explain(elapsed, kubeletUsed time.Duration) (scope finding.StallScope, what string) {
	before := d.waits
	d.waits = d.readWaits()
	// The last reading of the waits may be a minute older than the stall, so only a wait of most of its length counts.
	most := (elapsed - tickPeriod) * 3 / 4
	scope, what = d.compareKubelet(elapsed, kubeletUsed)
	switch {
	case scope == finding.StallOfAgent:
	case d.waits.steal-before.steal >= most:
		scope, what = finding.StallOfNode, "The whole node stood still: the hypervisor gave it almost no CPU time."
	case d.waits.memory-before.memory >= most:
		what += " For most of that time, all tasks were waiting for memory."
	case d.waits.io-before.io >= most:
		what += " For most of that time, all tasks were waiting for a disk."
	}
	return scope, what
}

// compareKubelet uses that kubelet works every second, even on an idle node.
func (d *stallDetector) compareKubelet(elapsed, used time.Duration) (finding.StallScope, string) {
	if len(d.kubeletShares) >= 2 && slices.Min(d.kubeletShares) > 0 {
		atLeast := time.Duration(slices.Min(d.kubeletShares) * float64(elapsed))
		// It may have run for one tick before the stall began.
		beforeStall := time.Duration(slices.Max(d.kubeletShares) * float64(tickPeriod))
		switch {
		case used < atLeast/2:
			return finding.StallOfNode, fmt.Sprintf("The whole node stood still: neither the agent nor kubelet ran. "+
				"kubelet used %s of CPU time, where it usually needs at least %s.", used.Round(time.Millisecond), atLeast.Round(time.Millisecond))
		case used-beforeStall >= atLeast*3/4:
			return finding.StallOfAgent, "The agent did not run, but kubelet did. The agent was stopped, or was starved of CPU or memory."
		}
	}
	return finding.StallOfUnknown, "The agent did not run. Nothing shows whether the rest of the node did."
}
