//go:build linux

package history

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/checks/finding"
)

func TestAStallClaimsOnlyWhatTheEvidenceShows(t *testing.T) {
	const (
		gap = 80 * time.Second
		ms  = time.Millisecond
	)
	// kubelet usually uses 50 ms in a tick, so 800 ms in the gap.
	for name, c := range map[string]struct {
		awake, asleep, step, kubelet time.Duration
		kubeletRestarted             bool
		waits                        waits
		scope                        finding.StallScope
		says                         string
	}{
		"a tick a little late": {awake: 12 * time.Second},
		"a frozen node":        {awake: gap, kubelet: 90 * ms, scope: finding.StallOfNode, says: "neither the agent nor kubelet"},
		"a stopped agent":      {awake: gap, kubelet: 800 * ms, scope: finding.StallOfAgent, says: "but kubelet did"},
		"a slow kubelet":       {awake: gap, kubelet: 500 * ms, scope: finding.StallOfUnknown, says: "Nothing shows"},
		"another kubelet":      {awake: gap, kubeletRestarted: true, scope: finding.StallOfUnknown, says: "Nothing shows"},
		"a suspend":            {awake: tickPeriod, asleep: gap, scope: finding.StallOfNode, says: "suspended"},
		"stolen CPUs":          {awake: gap, kubelet: 500 * ms, waits: waits{steal: gap}, scope: finding.StallOfNode, says: "hypervisor"},
		"thrashing":            {awake: gap, waits: waits{memory: gap, io: gap}, scope: finding.StallOfNode, says: "waiting for memory"},
		"a step forward":       {awake: tickPeriod, step: gap, says: "set forward by 1m20s"},
		"a step back":          {awake: tickPeriod, step: -time.Hour, says: "set back by 1h"},
	} {
		var waited waits
		detector := stallDetector{readWaits: func() waits { return waited }}
		now := tick{wall: time.Now(), kubeletPID: 7, kubeletCPU: time.Minute}
		advance := func(awake, asleep, step, kubelet time.Duration) []finding.Entry {
			now.awake, now.sinceBoot, now.wall = now.awake+awake, now.sinceBoot+awake+asleep, now.wall.Add(awake+asleep+step)
			now.kubeletCPU += kubelet
			return detector.next(now)
		}
		for range 30 {
			if found := advance(tickPeriod, 0, 0, 50*ms); len(found) > 0 {
				t.Fatalf("on a working node: %+v", found)
			}
		}
		if waited = c.waits; c.kubeletRestarted {
			now.kubeletPID++
		}
		found := advance(c.awake, c.asleep, c.step, c.kubelet)
		if c.says == "" && len(found) == 0 {
			continue
		}
		if len(found) != 1 || c.says == "" || found[0].Scope != c.scope || !strings.Contains(found[0].What, c.says) {
			t.Errorf("%s: %+v", name, found)
		}
	}
}

func TestAProcessCPUTimeIsRead(t *testing.T) {
	if first, second := readTick(os.Getpid()), readTick(os.Getpid()); first.kubeletCPU <= 0 || second.kubeletCPU < first.kubeletCPU {
		t.Errorf("two readings: %+v, %+v", first, second)
	}
}
