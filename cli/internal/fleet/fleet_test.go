package fleet

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
)

var now = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

func condition(name, status, reason string, age time.Duration) corev1.NodeCondition {
	return corev1.NodeCondition{
		Type: corev1.NodeConditionType(name), Status: corev1.ConditionStatus(status), Reason: reason, Message: "about " + reason,
		LastTransitionTime: metav1.NewTime(now.Add(-age)),
	}
}

// nodeWith is healthy but for the given conditions. Its agent last wrote silence ago.
func nodeWith(name string, silence time.Duration, changed ...corev1.NodeCondition) corev1.Node {
	n := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	n.Status.Conditions = append(n.Status.Conditions, condition("Ready", "True", "", 0))
	for _, name := range finding.Conditions() {
		n.Status.Conditions = append(n.Status.Conditions, condition(name, "False", "", 0))
	}
	for i := range n.Status.Conditions {
		for _, c := range changed {
			if c.Type == n.Status.Conditions[i].Type {
				n.Status.Conditions[i] = c
			}
		}
		n.Status.Conditions[i].LastHeartbeatTime = metav1.NewTime(now.Add(-silence))
	}
	return n
}

func summarize(nodes ...corev1.Node) *Summary {
	s := NewSummary()
	for _, n := range nodes {
		s.add(n, conditionsOf(n, nil, now))
	}
	s.Sort()
	return s
}

func text(s *Summary, all bool) string {
	var out strings.Builder
	s.Print(terminal.New(&out), now, all)
	return out.String()
}

func TestEveryKindOfNode(t *testing.T) {
	const m = time.Minute
	s := summarize(
		nodeWith("healthy", 6*m),
		nodeWith("kubelet-down", m, condition("Ready", "Unknown", "", m), condition("KubeletFault", "True", "KubeletDown", 2*m)),
		nodeWith("later", m, condition("RuntimeFault", "True", "RuntimeDown", 3*m),
			condition("KubeletFault", "True", "RuntimeDown", 2*m)),
		nodeWith("earlier", m, condition("RuntimeFault", "True", "RuntimeDown", 9*m), condition("CNIFault", "True", "Odd\x1b[2J", m)),
		nodeWith("just-died", m, condition("Ready", "Unknown", "", m)),
		nodeWith("agent-gone", 60*m, condition("CNIFault", "True", "IPAMExhausted", 90*m)),
		nodeWith("starting", 0, condition("CNIFault", "Unknown", "Starting", m)),
		nodeWith("not-ready", 0, condition("Ready", "False", "KubeletNotReady", m)),
		corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "bare"}},
		corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "windows", Labels: map[string]string{"kubernetes.io/os": "windows"}}},
	)
	const want = `CRITICAL  RuntimeDown   2 nodes
  earlier   since 11:51 UTC (9m)
    about RuntimeDown
  later     since 11:57 UTC (3m)
  details   kubectl nodewhy node earlier
  runbook   nodewhy reasons RuntimeDown

CRITICAL  KubeletDown   1 node
  kubelet-down   since 11:58 UTC (2m)
    about KubeletDown
  details   kubectl nodewhy node kubelet-down
  runbook   nodewhy reasons KubeletDown

CRITICAL  NotReady   1 node
  not-ready   since 11:59 UTC (60s)
    about KubeletNotReady
  details   kubectl nodewhy node not-ready
  source    Kubernetes' own condition on the Node

CRITICAL  Odd�[2J   1 node
  earlier   since 11:59 UTC (60s)
    about Odd�[2J
  details   kubectl nodewhy node earlier
  runbook   nodewhy reasons 'Odd�[2J'

STALE     Conditions may be out of date   2 nodes
  agent-gone   since 11:00 UTC (60m)
    its agent has stopped writing; it last said IPAMExhausted
  just-died    since 11:59 UTC (60s)
    its kubelet has stopped reporting, so it may be down

UNKNOWN   Not known to be healthy   1 node
  starting   since 11:59 UTC (60s)
    CNIFault is unknown: about Starting

ABSENT    No conditions, and no agent answered   1 node
  bare

9 nodes: 1 healthy, 4 with a fault, 2 stale, 1 unknown, 1 absent
`
	if diff := cmp.Diff(want, text(s, false)); diff != "" {
		t.Error(diff)
	}
}

func TestPodsFailing(t *testing.T) {
	const m = time.Minute
	s := summarize(
		nodeWith("unexplained", m, condition("PodsFailing", "True", "PodStartFailing", m)),
		nodeWith("explained", m, condition("PodsFailing", "True", "PIDsExhausted", 3*m),
			condition("RuntimeFault", "True", "PIDsExhausted", 2*m)),
	)
	want := []Fault{
		{Reason: "PIDsExhausted", Nodes: []Node{{"explained", now.Add(-2 * m), "about PIDsExhausted"}}},
		{Reason: "PodStartFailing", Measured: true, Nodes: []Node{{"unexplained", now.Add(-m), "about PodStartFailing"}}},
	}
	if diff := cmp.Diff(want, s.Faults); diff != "" || !s.Complete() || strings.Count(text(s, false), "may lie outside") != 1 {
		t.Errorf("%s\n%s", diff, text(s, false))
	}
}

func TestComplete(t *testing.T) {
	if !summarize(nodeWith("a", 0)).Complete() || summarize(nodeWith("a", time.Hour)).Complete() || summarize().Complete() {
		t.Error("only a fleet whose every node is known is complete, and an empty one is not")
	}
}

func TestALongGroupIsCutUnlessAllAreAskedFor(t *testing.T) {
	var nodes []corev1.Node
	for i := range 500 {
		nodes = append(nodes, nodeWith(fmt.Sprint("node-", i), time.Hour))
	}
	s := summarize(nodes...)
	if brief := text(s, false); strings.Count(brief, "node-") != briefNodes || !strings.Contains(brief, "and 490 more") {
		t.Errorf("brief:\n%s", brief)
	}
	if named := strings.Count(text(s, true), "node-"); named != 500 {
		t.Errorf("all names %d nodes", named)
	}
}

func TestWarningsTheControlPlaneCordonsAndWhatHasEnded(t *testing.T) {
	const m = time.Minute
	naming := func(conditionType corev1.NodeConditionType, others string) corev1.NodeCondition {
		return corev1.NodeCondition{Type: conditionType, Status: "False", Message: "no fault. Also found: " + others}
	}
	event := func(node, reason, message string, age time.Duration) corev1.Event {
		e := corev1.Event{Reason: reason, Message: message, FirstTimestamp: metav1.NewTime(now.Add(-age))}
		e.InvolvedObject.Name, e.Source.Component = node, "nodewhy"
		return e
	}
	drained := nodeWith("drained", m, condition("KubeletFault", "True", "KubeletDown", m))
	drained.Spec = corev1.NodeSpec{Unschedulable: true,
		Taints: []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, TimeAdded: new(metav1.NewTime(now.Add(-5 * m)))}}}

	s := NewSummary()
	s.SetEvents([]corev1.Event{
		event("warned", "KubeletConfigInvalid", "Line 3 is no YAML. Fix: mend it", 20*m),
		event("mended", "DiskFullCleared", "", 19*m), event("mended", "DiskFull", "", 15*m), event("mended", "DiskFullCleared", "",
			10*m),
		event("drained", "KubeletDownCleared", "", 9*m), event("drained", "KubeletDown", "", m),
	}, nil)
	for _, n := range []corev1.Node{
		drained, nodeWith("mended", m),
		nodeWith("warned", m, naming("KubeletFault", "KubeletConfigInvalid (warning)")),
		nodeWith("cp", m, naming("PodsFailing", "ControlPlaneCrashLooping (critical)")),
		nodeWith("gone", time.Hour, naming("CNIFault", "IPAMLeak (warning)")),
	} {
		s.add(n, conditionsOf(n, s.events[n.Name], now))
	}
	s.Sort()
	got := text(s, false)
	for _, want := range []string{
		"CRITICAL  ControlPlaneCrashLooping   1 node\n  cp\n", "affects   the control plane",
		"  drained   since 11:59 UTC (60s)   cordoned\n",
		"WARNING   KubeletConfigInvalid   1 node\n  warned   since 11:40 UTC (20m)\n    Line 3 is no YAML.\n",
		"CORDONED  No new pods go there   1 node\n  drained   since 11:55 UTC (5m)\n",
		"1 finding\n  DiskFull on mended, 10m ago, after 5m; it has cleared 2 times\n",
		"5 nodes: 1 healthy, 2 with a fault, 1 with a warning, 1 stale; 1 cordoned\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
	if strings.Contains(got, "IPAMLeak") {
		t.Errorf("a dead agent's warning is shown as live:\n%s", got)
	}
}
