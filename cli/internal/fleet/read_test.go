package fleet

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/cli/internal/cluster/clustertest"
	"github.com/nodewhy/nodewhy/cli/internal/node"
)

func mustRead(t *testing.T, c clustertest.Cluster, wants ...string) *Summary {
	t.Helper()
	s, err := Read(t.Context(), node.Asker{Client: c.Start(t)}, metav1.ListOptions{}, func(int, int) {})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range wants {
		if !strings.Contains(text(s, false), want) {
			t.Errorf("no %q in:\n%s", want, text(s, false))
		}
	}
	return s
}

// writeConditions gives a Node the conditions of an agent that has just found nothing.
func writeConditions(n *corev1.Node) {
	for _, name := range finding.Conditions() {
		n.Status.Conditions = append(n.Status.Conditions, corev1.NodeCondition{
			Type: corev1.NodeConditionType(name), Status: corev1.ConditionFalse, LastHeartbeatTime: metav1.Now(),
		})
	}
}

func TestAgentsThatWriteNoConditionsAreAsked(t *testing.T) {
	answer := func(number int) string {
		report := finding.AgentReport{Report: finding.Report{Version: finding.ReportVersion, Time: time.Now()}}
		switch number {
		case 0:
			report.Findings = []finding.Finding{
				{Reason: finding.IPAMExhausted, Severity: finding.Critical, Message: "No address is free."},
				{Reason: finding.SandboxNetworkFailing, Severity: finding.Critical, CausedBy: finding.IPAMExhausted},
			}
		case 1:
			report.Conditions = []finding.Condition{{Type: "CNIFault", Status: finding.ConditionUnknown, Message: "could not look"}}
		case 2:
			return ""
		case 3:
			report.History = []finding.Ended{{Finding: finding.Finding{Reason: finding.KubeletDown}, Until: time.Now()}}
		}
		body, _ := json.Marshal(report)
		return string(body)
	}
	// The first node still has the conditions of an agent from before they were turned off.
	edit := func(number int, n *corev1.Node, agent *corev1.Pod) {
		agent.Spec.Containers[0].Args = []string{"run", "--conditions=false"}
		if number == 0 {
			writeConditions(n)
		}
	}
	s := mustRead(t, clustertest.Cluster{Nodes: 5, Answer: answer, Edit: edit}, "IPAMExhausted   1 node\n  n0\n    No address is free.",
		"CNIFault is unknown: could not look", "n2\n    its agent could not be asked", "KubeletDown on n3",
		"5 nodes: 2 healthy, 1 with a fault, 1 unknown, 1 absent")
	if len(s.Faults) != 1 {
		t.Errorf("a symptom is listed as a fault: %+v", s.Faults)
	}
	mustRead(t, clustertest.Cluster{Nodes: 5, IsForbidden: true, Edit: edit}, "permission to get and create pods/portforward", "0 healthy")
}

func TestAnAgentThatDoesNotRunMakesItsConditionsStale(t *testing.T) {
	edit := func(number int, n *corev1.Node, agent *corev1.Pod) {
		writeConditions(n)
		agent.CreationTimestamp = metav1.Now()
		status := &agent.Status.ContainerStatuses[0]
		switch number {
		case 0:
			status.Ready, status.RestartCount = false, 3
			status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
			status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{Reason: "Error", Message: "starting\nunknown key probs\n"}
		case 1: // a rollout is no problem
			status.Ready, status.State = false, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}}
		}
	}
	answer := func(int) string { t.Error("an agent that writes conditions was asked"); return "" }
	s := mustRead(t, clustertest.Cluster{Nodes: 3, Edit: edit, Answer: answer}, "is not running: Error: unknown key probs", "2 healthy, 0 with a fault, 1 stale")
	if s.Complete() {
		t.Error("the summary is complete")
	}
}
