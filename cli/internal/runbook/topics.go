package runbook

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/onhost"
)

// Topic is a name that people meet beside a reason's: a condition, an area, an alert, or a symptom such as NotReady.
type Topic struct {
	Name string `json:"name"`
	// Aliases are other words for a symptom.
	Aliases []string `json:"aliases,omitempty"`
	// Kind is "condition", "area", "alert" or "symptom". It is "search" for the runbooks that mention some words.
	Kind    string `json:"kind"`
	Meaning string `json:"meaning"`
	// Next is what to type, one command a line.
	Next string `json:"next"`
	// Reasons are those that it can stand for.
	Reasons []Runbook `json:"reasons"`
}

const (
	askNode  = "kubectl nodewhy node NODE"
	askFleet = "kubectl nodewhy fleet"
	// byLabel ends the meaning of an alert that stands for any of many reasons.
	byLabel = " Its `reason` label names the cause, and `nodewhy reasons REASON` prints that runbook."
)

func areaMeaning(area finding.Area) string {
	return map[finding.Area]string{
		finding.AreaCNI:          "A new pod can't get its network, for a cause on this node: the CNI config, its plugins, its agent or its addresses.",
		finding.AreaNetwork:      "Pods can't talk, for a cause on this node: its links, routes, sysctls, firewall or kube-proxy.",
		finding.AreaRuntime:      "The container runtime can't start pods: it is down or misconfigured, or lacks a program, disk or PIDs.",
		finding.AreaKubelet:      "kubelet can't run pods: it is down or misconfigured, or the API server does not accept it.",
		finding.AreaControlPlane: "This node can't reach the API server, or a part of the control plane that runs here fails. It sets no condition.",
		finding.AreaOutcome:      "Pods were seen to fail to start or talk. The cause may lie outside the node, so never drain or replace a node for this alone.",
	}[area]
}

// Topics returns every condition, area, symptom and alert.
func Topics(runbooks []Runbook) (topics []Topic) {
	where := func(keep func(Runbook) bool) []Runbook {
		return slices.DeleteFunc(append([]Runbook{}, runbooks...), func(r Runbook) bool { return !keep(r) })
	}
	for _, area := range finding.Areas() {
		topics = append(topics, Topic{
			Name: string(area), Kind: "area", Meaning: areaMeaning(area), Next: askNode,
			Reasons: where(func(r Runbook) bool { return r.Area == area }),
		})
		if condition := area.Condition(); condition != "" {
			meaning := areaMeaning(area) + " The condition's reason is the root cause, which may be of another area."
			topics = append(topics, Topic{
				Name: condition, Kind: "condition", Meaning: meaning, Next: askNode,
				Reasons: where(func(r Runbook) bool { return r.Condition == condition }),
			})
		}
	}
	named := func(reasons []finding.Code) []Runbook {
		return where(func(r Runbook) bool { return slices.Contains(reasons, r.Code) })
	}
	for _, s := range symptoms {
		topics = append(topics, Topic{
			Name: s.names[0], Aliases: s.names[1:], Kind: "symptom", Meaning: s.meaning, Next: s.next, Reasons: named(s.reasons),
		})
	}
	alert := func(name, meaning, next string, reasons ...finding.Code) {
		topics = append(topics, Topic{Name: name, Kind: "alert", Meaning: meaning, Next: next, Reasons: named(reasons)})
	}
	alert("NodewhyNodeFault", "Pods can't start or talk on one node."+byLabel, askNode)
	alert("NodewhyFleetFault", "Pods can't start or talk on several nodes, for one cause. Look for what they share before replacing any."+byLabel,
		askFleet+"\nkubectl nodewhy diff SICK_NODE HEALTHY_NODE")
	alert("NodewhyCordonedNodeFault", "A cordoned node has a fault. Fix it before the node is uncordoned."+byLabel, askNode+"\nkubectl nodewhy canary NODE")
	alert("NodewhyNodeWarning", "One node is at risk, though its pods may still work."+byLabel, askNode)
	alert("NodewhyFleetWarning", "Several nodes are at risk, for one cause."+byLabel, askFleet)
	alert("NodewhyAPIServerDown", "The nodes can't reach the API server. Running pods go on, but none starts or stops. kubectl may not work, so run this as root on a control-plane node.",
		onhost.Check, finding.APIServerUnreachable, finding.ControlPlaneCrashLooping, finding.EtcdTimeouts)
	alert("NodewhyIPAMWillRunOut", "At the last hour's rate, the node runs out of pod addresses within 4 hours. Far more addresses than pods is a leak.",
		askNode, finding.IPAMNearlyFull, finding.IPAMLeak, finding.IPAMExhausted)
	alert("NodewhyPacketLoss", "The node's pods lose over 15% of their round trips with every peer, so the cause is at this node or its link.",
		askNode, finding.PacketLoss)
	alert("NodewhyAgentMissing", "Prometheus can't scrape the node's agent, so its faults go unseen and its conditions may be out of date.",
		askNode+"\nkubectl nodewhy pod daemonset/nodewhy --namespace kube-system")
	alert("NodewhyAgentRestarting", "The node's agent keeps restarting, so its faults may go unseen. Its pod's status and last log say why.",
		askNode+"\nkubectl nodewhy pod daemonset/nodewhy --namespace kube-system")
	alert("NodewhyNotScraped", "Prometheus has no target with job=\"nodewhy\", so no other alert can fire. With the operator, the PodMonitor's labels must match its podMonitorSelector.",
		"kubectl get podmonitors --all-namespaces --show-labels")
	alert("NodewhyAgentStale", "The agent answers, but its last report is over 2 minutes old. It may be starved of CPU or memory: read its log, and restart it.", askNode)
	alert("NodewhyLogsUnreadable", "The agent can't read kubelet's or the runtime's log, so faults that show only there go unseen. Its report says why.", askNode)
	alert("NodewhyChecksUnknown", "For an hour, some checks could not be made on a node that has no fault to explain it. Its report says which, and why.", askNode)
	return topics
}

// Text is the topic for a terminal.
func (t Topic) Text() string {
	text := fmt.Sprintf("%s (%s)\n%s\nWhat to type\n  %s\n", t.Name, t.Kind, wrap(t.Meaning), strings.ReplaceAll(t.Next, "\n", "\n  "))
	if len(t.Reasons) > 0 {
		text += "\n" + List{Reasons: t.Reasons}.Text()
	}
	return text
}
