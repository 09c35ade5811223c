package checks_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/checks/facts"
)

// BenchmarkFailingPods judges a node on which every pod is stuck, as the agent does at each sweep.
func BenchmarkFailingPods(b *testing.B) {
	for _, stage := range []facts.Stage{facts.StageSandbox, facts.StageCrashing} {
		for _, count := range []int{25, 250, 2500} {
			now := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
			s := &facts.Snapshot{
				Version: facts.SnapshotVersion, Time: now, Kubelet: facts.Present(facts.Kubelet{}), Pods: facts.Present(facts.Pods{}),
				Ledger: facts.Present(facts.Ledger{}), Attempts: facts.Present(facts.Attempts{}),
			}
			for i := range count {
				uid, namespace := fmt.Sprintf("%036d", i), fmt.Sprint("team-", i*2/count)
				s.Ledger.Value.Pods = append(s.Ledger.Value.Pods, facts.LedgerPod{
					UID: uid, Namespace: namespace, Name: uid, Stage: stage, Since: now.Add(-2 * time.Minute), Worked: true,
				})
				s.Pods.Value.Sandboxes = append(s.Pods.Value.Sandboxes, facts.Sandbox{ID: uid, UID: uid, Created: now.Add(-time.Hour)})
			}
			b.Run(fmt.Sprint(stage, "/", count), func(b *testing.B) {
				for b.Loop() {
					report := checks.Evaluate(s)
					if _, isNeeded := checks.Default().NeedsControl(s, report); !isNeeded && !report.HasCritical() && len(report.Findings) == 0 {
						b.Fatal("the pods were not noticed")
					}
				}
			})
		}
	}
}
