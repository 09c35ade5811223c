package story

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
)

var (
	night = time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)
	now   = night.Add(30 * time.Minute)
)

func at(seconds int) time.Time { return night.Add(time.Duration(seconds) * time.Second) }

func found(reason finding.Code, from, until int) finding.Entry {
	return finding.Entry{Kind: finding.EntryFinding, Reason: reason, Severity: finding.Critical, Time: at(from), Until: at(until), What: "It broke."}
}

func stall(scope finding.StallScope, from, until int) finding.Entry {
	return finding.Entry{Kind: finding.EntryStall, Scope: scope, Time: at(from), Until: at(until), What: "It stood still."}
}

func spell(status finding.ConditionStatus, from, until int) finding.Entry {
	return finding.Entry{Kind: finding.EntryNotReady, Ready: status, Time: at(from), Until: at(until), StartUnseen: status == ""}
}

func recorded(entries ...finding.Entry) Sources {
	story := &finding.Story{RecordedSince: at(-3600), Entries: entries}
	return Sources{Report: &finding.AgentReport{Story: story}, Now: now}
}

func printed(s Sources, period time.Duration) string {
	var text strings.Builder
	Print(terminal.New(&text), "node1", Tell(s, period), now)
	return text.String()
}

func TestACauseOverlapsItsSpellAndCanExplainIt(t *testing.T) {
	silent, reported, unseen := spell(finding.ConditionUnknown, 0, 300), spell(finding.ConditionFalse, 0, 300), spell("", -3000, 300)
	symptom := found(finding.KubeletDown, -50, 290)
	symptom.CausedBy = finding.KubeletSwapOn
	reboot := func(from, booted int) finding.Entry {
		return finding.Entry{Kind: finding.EntryReboot, Time: at(from), Until: at(booted)}
	}
	const nothing = "cause     Not known"
	for name, c := range map[string]struct {
		spell, other finding.Entry
		want         string
	}{
		"a frozen node":                {silent, stall(finding.StallOfNode, -45, 290), "cause     the whole node stood still"},
		"a stall of unknown scope":     {silent, stall(finding.StallOfUnknown, -45, 290), "possibly  the agent did not run either"},
		"a stopped agent":              {silent, stall(finding.StallOfAgent, -45, 290), nothing},
		"a stall too short to matter":  {silent, stall(finding.StallOfNode, -5, 8), nothing},
		"the root of a dead kubelet":   {silent, symptom, "cause     KubeletSwapOn, which caused KubeletDown"},
		"a fault that had ended":       {silent, found(finding.KubeletDown, -600, -30), nothing},
		"a fault that came later":      {silent, found(finding.KubeletDown, 200, 290), nothing},
		"a fault of another kind":      {silent, found(finding.IPAMExhausted, -60, 290), nothing},
		"a fault that kubelet reports": {reported, found(finding.RuntimeDown, -10, 290), "cause     RuntimeDown"},
		"one that keeps heartbeats on": {silent, found(finding.RuntimeDown, -10, 290), nothing},
		"a lack of memory":             {silent, found(finding.MemoryExhausted, -60, 290), "possibly  MemoryExhausted"},
		"a quick reboot":               {reported, reboot(-40, -20), "cause     the host rebooted"},
		"a reboot that cured it":       {silent, reboot(200, 250), nothing},
		"an unseen start":              {unseen, stall(finding.StallOfNode, 210, 290), "cause     the whole node stood still"},
		"long before an unseen start":  {unseen, found(finding.KubeletDown, -2000, -1900), nothing},
	} {
		if text := printed(recorded(c.spell, c.other), time.Hour); !strings.Contains(text, c.want) {
			t.Errorf("%s: no %q in:\n%s", name, c.want, text)
		}
	}
}

func nodeReadySince(status corev1.ConditionStatus, since int) corev1.Node {
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(at(-7200))},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: status, LastTransitionTime: metav1.NewTime(at(since))},
		}},
	}
}

func event(source, reason, message string, seconds int) corev1.Event {
	return corev1.Event{Source: corev1.EventSource{Component: source}, Reason: reason, Message: message, FirstTimestamp: metav1.NewTime(at(seconds))}
}

func TestTheNodeAndItsEventsCompleteTheAgentsSpells(t *testing.T) {
	lost, back := event("node-controller", notReadyEvent, "lost", 0), event("kubelet", readyEvent, "back", 41)
	joined := []corev1.Event{event("kubelet", readyEvent, "joined", -7190)}
	ongoing := spell(finding.ConditionUnknown, 0, 0)
	ongoing.Ongoing, ongoing.Until = true, time.Time{}
	for name, c := range map[string]struct {
		own    []finding.Entry
		node   corev1.Node
		events []corev1.Event
		want   []string
	}{
		"a join is no spell":        {nil, nodeReadySince("True", -7190), joined, nil},
		"both saw it":               {[]finding.Entry{spell("Unknown", 0, 40)}, nodeReadySince("True", 40), []corev1.Event{lost, back}, []string{"0 40"}},
		"only Events saw its start": {[]finding.Entry{spell("", -60, 40)}, nodeReadySince("True", 40), []corev1.Event{lost, back}, []string{"0 40"}},
		"the Events have expired":   {[]finding.Entry{spell("", -60, 40)}, nodeReadySince("True", 40), nil, []string{"-60 40"}},
		"it has only just ended":    {[]finding.Entry{ongoing}, nodeReadySince("True", 40), nil, []string{"0 40"}},
		"only the Node shows it":    {nil, nodeReadySince("True", 40), nil, []string{"-7200 40"}},
		"a second one lasts":        {nil, nodeReadySince("Unknown", 900), []corev1.Event{lost, back}, []string{"0 41", "900 1800"}},
		"the agent saw an earlier":  {[]finding.Entry{spell("False", -900, -800)}, nodeReadySince("True", 40), nil, []string{"-900 -800", "-7200 40"}},
	} {
		s := recorded(c.own...)
		s.Node, s.Events = c.node, c.events
		got := xslices.Map(Tell(s, 24*time.Hour).Entries, func(e finding.Entry) string {
			return fmt.Sprint(e.Time.Sub(night).Seconds(), e.End(now).Sub(night).Seconds())
		})
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestEventsAloneTellAStory(t *testing.T) {
	down := finding.Describe(finding.Finding{Reason: finding.KubeletDown, Message: "kubelet is not running.", Since: at(-45)})
	text := printed(Sources{Report: &finding.AgentReport{}, Node: nodeReadySince("True", 1000), Now: now, Events: []corev1.Event{
		event("nodewhy", "KubeletDown", down, -15), event("node-controller", notReadyEvent, "lost", 0),
		event("kubelet", "NodeHasSufficientPID", "routine", 99), event("kubelet", readyEvent, "back", 100),
		event("nodewhy", "KubeletDownCleared", "over", 110),
		event("node-controller", notReadyEvent, "lost", 900), event("kubelet", rebootEvent, "boot id: x", 995),
	}}, time.Hour)
	const want = `What happened on node1 since 02:30 UTC (60m)

Fri 2026-01-02 UTC
  02:59:15  FOUND     KubeletDown (for 2m): kubelet is not running.
  03:00:00  NOT READY The Node was marked NotReady, because kubelet's heartbeats had stopped. (for 100s)
            cause     KubeletDown
  03:01:40  ready     The Node was Ready again.
  03:01:50  ended     KubeletDown
  03:15:00  NOT READY The Node was marked NotReady, because kubelet's heartbeats had stopped. (for 100s)
            cause     the host rebooted
  03:16:35  REBOOT    kubelet reported that the host had rebooted. (until this time; its start was not seen)
  03:16:40  ready     The Node was Ready again.

`
	if text != want {
		t.Errorf("got:\n%s", text)
	}
}

func TestAStorySaysHowFarBackItReaches(t *testing.T) {
	s := recorded(found("Old", -3000, -2900), found("Recent\x1b[2J", 600, 700))
	if text := printed(s, time.Hour); strings.Contains(text, "Old") || strings.Contains(text, "reaches back") || strings.Contains(text, "\x1b") {
		t.Errorf("the last hour:\n%s", text)
	}
	if text := printed(s, 12*time.Hour); !strings.Contains(text, "Old") || !strings.Contains(text, "reaches back only to 02:00 UTC") {
		t.Errorf("the last 12 hours:\n%s", text)
	}
}

func TestAReportMentionsOnlyOutagesOfTheNode(t *testing.T) {
	mention := func(entries ...finding.Entry) string {
		var text strings.Builder
		PrintRecent(terminal.New(&text), Tell(recorded(entries...), 0), now, "nodewhy status")
		return text.String()
	}
	if text := mention(found("Over", 0, 60), stall(finding.StallOfAgent, 0, 60), spell("False", -100_000, -99_000)); text != "" {
		t.Errorf("with no recent outage:\n%s", text)
	}
	if text := mention(spell("False", 0, 60)); !strings.Contains(text, "03:00 UTC  The Node was NotReady. (for 60s)") ||
		!strings.Contains(text, "nodewhy status --since 2h") {
		t.Errorf("with one:\n%s", text)
	}
}
