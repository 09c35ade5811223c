package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/cli/internal/cluster"
	"github.com/nodewhy/nodewhy/cli/internal/node"
)

// Read summarizes the Nodes that match options, one page at a time. It asks only the agents that write no conditions.
func Read(ctx context.Context, asker node.Asker, options metav1.ListOptions, progress node.Progress) (*Summary, error) {
	s, client := NewSummary(), asker.Client
	s.SetEvents(client.AgentEvents(ctx))
	agents, err := client.AgentsByNode(ctx, asker.AgentNamespace)
	if err != nil {
		s.NoAgents = err.Error()
	}
	now := client.Now()
	var toAsk []corev1.Node
	err = cluster.Each(ctx, client, cluster.Nodes, "", options, func(n corev1.Node) {
		c := conditionsOf(n, s.events[n.Name], now)
		agent, hasAgent := cluster.FindAgent(agents[n.Name])
		if hasAgent && !node.KubeletIsSilent(n) {
			c.agentProblem = whyNotRunning(agent, now)
		}
		isMute := slices.Contains(cluster.Container(agent, cluster.AgentContainer).Args, "--conditions=false")
		if isMute {
			c = nodeConditions{agentProblem: c.agentProblem} // any that the Node has are from an earlier agent
		}
		if hasAgent && c.agentProblem == "" && len(c.stale) == c.found {
			cluster.Trim(&n)
			toAsk = append(toAsk, n)
			return
		}
		s.add(n, c)
	})
	if err == nil && len(toAsk) > 0 {
		err = s.ask(ctx, asker, toAsk, agents, progress)
	}
	s.Sort()
	return s, err
}

// ask adds each node from its agent's report, or else from what its Node still shows.
func (s *Summary) ask(ctx context.Context, asker node.Asker, nodes []corev1.Node, agents map[string][]corev1.Pod, progress node.Progress) error {
	added := map[string]bool{}
	take := func(n corev1.Node, report *finding.AgentReport, err error) {
		added[n.Name] = true
		if err == nil {
			s.addPastFindings(n.Name, report, asker.Client.Now())
			s.add(n, reportedBy(report))
			return
		}
		c := conditionsOf(n, s.events[n.Name], asker.Client.Now())
		c.agentProblem = "its agent could not be asked: " + err.Error()
		s.add(n, c)
	}
	err := node.AskEach(ctx, nodes, progress, func(ctx context.Context, n corev1.Node) (*finding.AgentReport, error) {
		return asker.ReportFrom(ctx, n, agents[n.Name])
	}, take)
	if !apierrors.IsForbidden(err) {
		return err
	}
	for _, n := range nodes {
		if !added[n.Name] {
			take(n, nil, err)
		}
	}
	return nil
}

// reportedBy gives what the agent would write into its conditions.
func reportedBy(report *finding.AgentReport) nodeConditions {
	c := nodeConditions{found: len(finding.Conditions())}
	for _, condition := range report.Conditions {
		if condition.Status == finding.ConditionUnknown {
			c.unchecked = append(c.unchecked, corev1.NodeCondition{
				Type: corev1.NodeConditionType(condition.Type), Status: corev1.ConditionUnknown, Message: condition.Message,
			})
		}
	}
	for _, f := range report.Findings {
		if f.IsRoot() {
			c.others = append(c.others, f)
		}
	}
	return c
}

// whyNotRunning is empty for an agent that runs, or that is only being started.
func whyNotRunning(agent corev1.Pod, now time.Time) string {
	const timeToStart = 2 * time.Minute
	status := cluster.ContainerStatus(agent, cluster.AgentContainer)
	reason, message := cluster.StateReason(status.State)
	isStarting := status.RestartCount == 0 && now.Sub(agent.CreationTimestamp.Time) < timeToStart &&
		slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, reason)
	if status.Ready || isStarting {
		return ""
	}
	if last := status.LastTerminationState.Terminated; last != nil && status.State.Terminated == nil {
		reason, message = last.Reason, last.Message
	}
	// An agent that can't start says why in its last line.
	message = strings.TrimSpace(message)
	message = message[strings.LastIndexByte(message, '\n')+1:]
	return strings.TrimRight(fmt.Sprintf("its agent's pod is not running: %s: %s", reason, message), ": ")
}
