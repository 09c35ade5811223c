package compare

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// nextAgent returns a Tracker that has only what was stored of a healthy node.
func nextAgent(t *testing.T, rebooted bool, edit func(*Baseline)) *Tracker {
	var first, next Tracker
	healthy := recorded(t, "healthy")
	first.Next(healthy)
	data, err := json.Marshal(first.TakeBaselines())
	var stored []Baseline
	if err != nil || json.Unmarshal(data, &stored) != nil {
		t.Fatalf("%s: %v", data, err)
	}
	if first.Next(recorded(t, "healthy")); first.TakeBaselines() != nil {
		t.Error("a node that has not changed is stored again")
	}
	for i := range stored {
		edit(&stored[i])
	}
	next.Restore(stored, healthy.Time, rebooted)
	return &next
}

func expectChanges(t *testing.T, tracker *Tracker, s *facts.Snapshot, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, xslices.Map(tracker.Next(s), func(c Change) string { return c.What })); diff != "" {
		t.Error(diff)
	}
}

// restarted has a new kubelet and a new plugin.
func restarted(t *testing.T) *facts.Snapshot {
	s := recorded(t, "healthy")
	unit(s, "kubelet.service").MainPID++
	s.Files.Value[0].Modified = time.Unix(9, 0)
	return s
}

func TestAChangeWhileTheAgentWasDownIsFound(t *testing.T) {
	expectChanges(t, nextAgent(t, false, func(*Baseline) {}), recorded(t, "healthy"))
	expectChanges(t, nextAgent(t, false, func(*Baseline) {}), restarted(t),
		"kubelet.service restarted"+whileDown, "CNI plugin /opt/cni/bin/bridge was replaced"+whileDown)
	expectChanges(t, nextAgent(t, false, func(b *Baseline) { b.Version++ }), restarted(t))
}

func TestARebootShowsOnlyWhatIsDifferentOnceTheNodeHasStarted(t *testing.T) {
	tracker := nextAgent(t, true, func(*Baseline) {})
	afterBoot := func(age time.Duration, missing ...string) *facts.Snapshot {
		s := restarted(t)
		s.Time = s.StartedAt().Add(age)
		link(s, "flannel.1").Index++
		s.Links.Value.All = slices.DeleteFunc(s.Links.Value.All, func(l facts.Link) bool { return slices.Contains(missing, l.Name) })
		return s
	}
	expectChanges(t, tracker, afterBoot(time.Second, "cni0", "flannel.1"), "CNI plugin /opt/cni/bin/bridge was replaced"+acrossReboot)
	expectChanges(t, tracker, afterBoot(time.Minute, "cni0"))
	expectChanges(t, tracker, afterBoot(time.Hour, "cni0"), "link cni0 was removed"+acrossReboot)
}

func TestEachTopicHasAKeyOfItsOwn(t *testing.T) {
	keys := xslices.Map(topics(), topic.key)
	if unique := xslices.AppendNew(nil, keys...); len(unique) != len(keys) {
		t.Errorf("the keys are %q", keys)
	}
}
