//go:build linux

package history

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewhy/nodewhy/checks/finding"
)

func TestNoiseDoesNotPushOutLastNight(t *testing.T) {
	dir, night := newDir(t), stamp(time.Now().Add(-12*time.Hour))
	r := start(t, hostAt(dir))
	r.change("sysctl x", "last night's change", night)
	r.raises(night, fault("Rare", night), fault("Flapping0", night))
	r.raises(night.Add(time.Minute))

	// Ten reasons flap, one unit restarts, and links with new names appear, every 40 s for eight hours.
	const rounds = 720
	long := strings.Repeat(`"`, 2*maxWhatBytes)
	for i := range rounds {
		at := night.Add(4*time.Hour + time.Duration(i)*40*time.Second)
		f := fault(finding.Code(fmt.Sprint("Flapping", i%10)), at)
		f.Message = long
		r.raises(at, f)
		r.raises(at.Add(10 * time.Second))
		r.change("kubelet.service", long, at)
		r.change(fmt.Sprint("link ", i), long, at)
		if i%10 == 0 {
			r.syncHistory = false // it only makes the test slow
			r.write()
			if info, err := os.Stat(filepath.Join(dir, historyFile)); err != nil || info.Size() > 3<<19 {
				t.Fatalf("the file has %d bytes: %v", info.Size(), err)
			}
		}
	}
	r.kill()

	next := start(t, hostAt(dir))
	findings, episodes := next.ofKind(finding.EntryFinding), 0
	if diff := cmp.Diff(r.ofKind(finding.EntryFinding), findings); diff != "" {
		t.Errorf("the findings differ once they are read again:\n%s", diff)
	}
	for _, e := range findings {
		episodes += max(e.Times, 1)
	}
	for _, reason := range []finding.Code{"Rare", "Flapping0"} {
		if !slices.ContainsFunc(findings, func(e finding.Entry) bool { return e.Reason == reason && e.Until.Equal(night.Add(time.Minute)) }) {
			t.Errorf("last night's %s is gone", reason)
		}
	}
	changes := next.ofKind(finding.EntryChange)
	if episodes != rounds+2 || len(findings) > maxPerKind || len(changes) > maxPerKind || !next.says("last night's change") {
		t.Errorf("%d findings count %d episodes, and the first of %d changes is %+v", len(findings), episodes, len(changes), changes[0])
	}
	if next.story().DroppedUntil.IsZero() {
		t.Error("the story does not say that entries were dropped")
	}
}
