package timeline

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/internal/compare"
)

func nodeWith(joined, oldestPod time.Duration, files map[string]time.Duration) *facts.Snapshot {
	s := &facts.Snapshot{Time: began, Node: facts.Present(facts.Node{Created: began.Add(-joined)}), Files: facts.Present([]facts.File{})}
	s.Pods.Value.Sandboxes = []facts.Sandbox{{Ready: true, Created: began.Add(-oldestPod)}}
	s.Units.Value.Services = []facts.Unit{{Name: "kubelet.service", Active: "active", Sub: "running", Started: began.Add(-oldestPod - time.Second)}}
	for path, age := range files {
		s.Files.Value = append(s.Files.Value, facts.File{Path: path, Role: facts.FileCNIConfig, Changed: began.Add(-age)})
	}
	return s
}

func TestTheInstallationIsNoLead(t *testing.T) {
	const day = 24 * time.Hour
	f := finding.Finding{Area: finding.AreaCNI, Since: began, Message: "kubelet.service reads /installed and /edited"}
	for name, s := range map[string]*facts.Snapshot{
		"a new node": nodeWith(5*time.Minute, 4*time.Minute, map[string]time.Duration{
			"/in-the-image": 6 * time.Minute, "/installed": 270 * time.Second, "/edited": time.Minute,
		}),
		"an old node that has rebooted since the edit": nodeWith(100*day, day, map[string]time.Duration{
			"/installed": 100*day - time.Minute, "/edited": 2 * day,
		}),
	} {
		report := Annotate(finding.Report{Findings: []finding.Finding{f}}, s)
		if diff := cmp.Diff([]string{"CNI config /edited last changed"}, whats(report.Findings[0].Changes)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAStoredChangeIsShownOnceWheneverItIsRead(t *testing.T) {
	s := nodeWith(time.Hour, time.Hour, map[string]time.Duration{"/edited": time.Minute})
	past := Past{Changes: []compare.Change{change(time.Minute, "CNI config /edited", finding.AreaCNI)}}
	var early, late Timeline
	early.Restore(past)
	early.Observe(s)
	late.Observe(s)
	late.Restore(past)
	for _, line := range []Timeline{early, late} {
		if diff := cmp.Diff([]string{"kubelet.service started", "CNI config /edited"}, whats(line.Changes())); diff != "" {
			t.Error(diff)
		}
	}
}
