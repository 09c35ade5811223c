package main

import (
	"fmt"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/units"
)

const (
	agentJob = `job="nodewhy"`
	critical = `severity="critical"`
)

// selector picks a metric's series: either fleet or chosen.
type selector func(metric string, matchers ...string) string

// fleet selects from the whole cluster. As in the Kubernetes mixin, $cluster is empty where series
// have no cluster label, and cluster="" then matches them.
func fleet(metric string, matchers ...string) string {
	return metric + "{" + strings.Join(append([]string{`cluster="$cluster"`}, matchers...), ", ") + "}"
}

// chosen selects from the nodes that the user chose.
func chosen(metric string, matchers ...string) string {
	return fleet(metric, append([]string{`node=~"$node"`}, matchers...)...)
}

func countNodes(expr string) string { return "count(group by (node) (" + expr + ")) or vector(0)" }

// ready is 1 or 0 for each node. kube-state-metrics comes first, because it also knows of nodes whose agent is down.
func ready(series selector) string {
	return fmt.Sprintf("(min by (node) (%s) or min by (node) (%s))",
		series("kube_node_status_condition", `condition="Ready"`, `status="true"`), series("nodewhy_node_ready"))
}

func fleetPanels() []panel {
	findings := fleet("nodewhy_finding")
	notReady := ready(fleet) + " == 0"
	stuck := fleet("nodewhy_stuck_pods")
	blind := fmt.Sprintf("%s == 0 or %s > 120 or %s == 0",
		fleet("up", agentJob), fleet("nodewhy_report_age_seconds"), fleet("nodewhy_logs_readable"))
	problem := func(text, expr string) string {
		return fmt.Sprintf(`label_replace(group by (node) (%s), "problem", %q, "", "")`, expr, text)
	}
	problems := []string{
		fmt.Sprintf(`label_replace(group by (node, reason) (%s), "problem", "$1", "reason", "(.*)")`, findings),
		problem("not Ready", notReady),
		problem("agent down, stale or without logs", blind),
		problem("stuck pods", stuck),
		problem("packet loss", fleet("nodewhy_packet_loss_ratio", `path="pod_network"`)+" > 0.15"),
	}
	return []panel{
		count("Nodes with a fault", "red", countNodes(fleet("nodewhy_finding", critical))),
		count("Nodes with a warning", "orange", countNodes(fleet("nodewhy_finding", `severity="warning"`))),
		count("Nodes not Ready", "red", countNodes(notReady)),
		count("Stuck pods", "orange", fmt.Sprintf("sum(max by (node, stage) (%s)) or vector(0)", stuck)),
		count("Agents down, stale or without logs", "orange", countNodes(blind)),
		count("Agents reporting", "blue", countNodes(fleet("nodewhy_build_info"))),
		list("Nodes to look at", "Value", fmt.Sprintf("group by (node, problem) (%s)", strings.Join(problems, " or "))).
			Span(8).NoValue("None").OverrideByName("Value", hidden()).
			Description("Click a node to show only that node in the rows below."),
		list("Causes now", "Nodes", fmt.Sprintf("count by (reason, area, severity) (%s)", findings)).Span(8).NoValue("No findings"),
		graph("Nodes by cause", units.Short, "{{reason}}", fmt.Sprintf("count by (reason) (%s)", findings)).Decimals(0).NoValue("No findings"),
	}
}

func findingPanels() []panel {
	const reason = `reason=~"$reason"`
	findings := chosen("nodewhy_finding", reason)
	return []panel{
		timeline("Findings", "{{node}}: {{reason}}",
			fmt.Sprintf("2 * group by (node, reason) (%s) or group by (node, reason) (%s)", chosen("nodewhy_finding", reason, critical), findings),
			state{"1", "warning", "orange"}, state{"2", "critical", "red"}).NoValue("No findings"),
		// The @ modifier picks the same nodes for the whole graph.
		timeline("Ready", "{{node}}", fmt.Sprintf("%[1]s and on (node) bottomk(20, avg_over_time(%[1]s[$__range:$__interval] @ end()))", ready(chosen)),
			state{"0", "not Ready", "red"}, state{"1", "Ready", "green"}).
			Description("The 20 nodes that were Ready for the least time. Without kube-state-metrics, a node whose agent is down has a gap."),
		list("Affected nodes", "Findings", fmt.Sprintf("count by (node, reason, severity) (%s)", findings)).NoValue("No findings"),
		list("Checks that fail or can't be made", "Value",
			fmt.Sprintf("group by (node, check, status) (%s)", chosen("nodewhy_check_status", `status=~"fail|unknown"`))).
			NoValue("None").OverrideByName("Value", hidden()),
	}
}

// podPanels show what was measured, whether or not a cause is known.
func podPanels() []panel {
	attempts := func(result string) string {
		return fmt.Sprintf("sum by (stage) (increase(%s[$__rate_interval]))", chosen("nodewhy_pod_attempts_total", fmt.Sprintf("result=%q", result)))
	}
	stuck := fmt.Sprintf("max by (node, stage) (%s)", chosen("nodewhy_stuck_pods"))
	return []panel{
		graph("Stuck pods by stage", units.Short, "{{stage}}", "sum by (stage) ("+stuck+")").Decimals(0).NoValue("None").
			Description("Pods that have been at one stage for over 40 s, whether the node or the pod is at fault."),
		list("Stuck pods by node", "Pods", stuck).Span(8).NoValue("None"),
		count("Nodes where pods fail, cause unknown", "red", countNodes(chosen("nodewhy_finding", `area="outcome"`, critical))).
			Span(8).Height(8).Description("PodsFailing, with no fault on the node to explain it. The cause may lie outside the node."),
		graph("Attempts that failed", units.Short, "{{stage}}", attempts("failure")).
			Description("kubelet's attempts to start and stop pods, by stage. A pod's own mistakes are left out."),
		graph("Attempts that succeeded", units.Short, "{{stage}}", attempts("success")),
		graph("Pods' own mistakes", units.Short, "{{stage}}", attempts("pod_error")).
			Description("A bad command, image name, Secret, mount or limit. These raise nothing."),
	}
}

// worst keeps a graph readable while all nodes are chosen.
func worst(aggregation, expr string) string { return "topk(10, " + aggregation + " (" + expr + "))" }

func networkPanels() []panel {
	probes := func(metric string) string {
		return fmt.Sprintf("sum by (kind) (rate(%s[$__rate_interval]))", chosen(metric))
	}
	sent, lost := probes("nodewhy_probes_sent_total"), probes("nodewhy_probes_lost_total")
	return []panel{
		graph("Packet loss by node", units.PercentUnit, "{{node}} {{path}}", worst("max by (node, path)", chosen("nodewhy_packet_loss_ratio"))).
			Max(1).NoValue("No witness").
			Description("Round trips that each node's witness loses with its best peer, so a node is not blamed for a bad peer."),
		graph("Probe loss", units.PercentUnit, "{{kind}}", lost+" / "+sent).Max(1).NoValue("No probes"),
		graph("Probe round trip", units.Seconds, "{{kind}}",
			fmt.Sprintf("%s / (%s - %s)", probes("nodewhy_probe_round_trip_seconds_total"), sent, lost)).
			NoValue("No probes").Description("The mean of the probes that were answered."),
	}
}

func nodePanels() []panel {
	increase := func(metric string) string { return "increase(" + chosen(metric) + "[$__rate_interval])" }
	return []panel{
		graph("Pod addresses in use", units.PercentUnit, "{{node}} {{family}}",
			worst("max by (node, family)", chosen("nodewhy_ipam_used_addresses")+" / "+chosen("nodewhy_ipam_capacity_addresses"))).Max(1),
		graph("CRI latency", units.Seconds, "{{node}}", worst("max by (node)", chosen("nodewhy_cri_latency_seconds"))),
		graph("Sandbox failures", units.Short, "{{node}}", worst("sum by (node)", increase("nodewhy_sandbox_failures_total"))),
		graph("Unit restarts", units.Short, "{{node}} {{unit}}", worst("sum by (node, unit)", increase("nodewhy_unit_restarts_total"))).Span(12),
		graph("Slowest sources", units.Seconds, "{{node}} {{source}}",
			worst("max by (node, source)", chosen("nodewhy_source_duration_seconds"))).Span(12),
	}
}

func driftPanels() []panel {
	// Each node, with the share of all nodes that are like it; the rarest come first.
	share := func(metric, labels string) string {
		nodes := fmt.Sprintf("group by (node, %s) (%s)", labels, fleet(metric))
		return fmt.Sprintf("bottomk(20, %[1]s * on (%[2]s) group_left () count by (%[2]s) (%[1]s) / scalar(count(%[1]s)))", nodes, labels)
	}
	return []panel{
		drift("Nodes with the rarest CNI config", share("nodewhy_cni_config_info", "network, fingerprint")).
			Description("The fingerprint leaves out each node's own subnet and name. 100% means no drift."),
		drift("Nodes with the rarest runtime version", share("nodewhy_runtime_info", "runtime, version")).
			Description("100% means no drift. `kubectl nodewhy drift` compares all other settings."),
	}
}
