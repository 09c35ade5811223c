package metrics

import (
	"slices"

	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// nodeMetrics are the numbers that people graph. A metric has no series if its fact could not be read.
func nodeMetrics() []metric {
	return []metric{
		{
			"nodewhy_node_unschedulable", gauge, nil,
			"Whether the Node is cordoned. It is under 2 minutes old, and is read again as a critical finding is raised.",
			func(v view, emit emitFunc) {
				if node, read := v.Snapshot.Node.Get(); read {
					emit(oneIf(node.Unschedulable))
				}
			},
		},
		{
			"nodewhy_node_ready", gauge, nil,
			"Whether the Node's Ready condition is True. It is under 2 minutes old.",
			func(v view, emit emitFunc) {
				if node, read := v.Snapshot.Node.Get(); read {
					emit(oneIf(node.Ready == "True"))
				}
			},
		},
		{
			"nodewhy_cni_config_info", gauge, []string{"network", "fingerprint"},
			"1, with the name of the CNI config that new pods get, and a hash of it that leaves out this node's subnet and name.",
			func(v view, emit emitFunc) {
				if active := v.Snapshot.CNI.Value.Active; len(active) > 0 {
					emit(1, active[0].Name, active[0].FleetDigest)
				}
			},
		},
		{
			"nodewhy_ipam_used_addresses", gauge, []string{"family"},
			"Addresses that host-local has reserved, in the family's fullest pool.",
			func(v view, emit emitFunc) {
				for family, pool := range fullestPools(v.Snapshot.IPAM.Value.Pools) {
					emit(float64(pool.Used), family)
				}
			},
		},
		{
			"nodewhy_ipam_capacity_addresses", gauge, []string{"family"},
			"Addresses that this pool can give to pods, up to 2^30.",
			func(v view, emit emitFunc) {
				for family, pool := range fullestPools(v.Snapshot.IPAM.Value.Pools) {
					emit(float64(pool.Capacity), family)
				}
			},
		},
		{
			"nodewhy_sysctl_value", gauge, []string{"name"},
			"The live value of a sysctl that pod networks depend on.",
			func(v view, emit emitFunc) {
				for _, sysctl := range v.Snapshot.Sysctls.Value {
					if value, read := sysctl.Value.Get(); read {
						emit(float64(value), sysctl.Key)
					}
				}
			},
		},
		{
			"nodewhy_runtime_info", gauge, []string{"runtime", "version"},
			"1, with the container runtime and its version.",
			func(v view, emit emitFunc) {
				if runtime := v.Snapshot.Runtime.Value; runtime.Version != "" {
					emit(1, string(runtime.Kind), runtime.Version)
				}
			},
		},
		{
			"nodewhy_cri_latency_seconds", gauge, nil,
			"How long the last round of status calls to the runtime took. A hung runtime shows as the timeout.",
			func(v view, emit emitFunc) {
				for _, source := range v.Snapshot.Sources {
					if source.Name == gather.Runtime && v.Snapshot.Runtime.IsPresent() {
						emit(source.Duration.Seconds())
					}
				}
			},
		},
		{
			"nodewhy_pod_attempts_total", counter, []string{"stage", "result"},
			"kubelet's attempts to start and stop pods. The stage is volumes, sandbox, image, create, start or stop. " +
				"The result is success, failure, or pod_error for a mistake in the pod itself.",
			func(v view, emit emitFunc) {
				for _, total := range v.Snapshot.Attempts.Value.Totals {
					emit(float64(total.Count), string(total.Stage), string(total.Result))
				}
			},
		},
		{
			"nodewhy_stuck_pods", gauge, []string{"stage"},
			"Pods that have been at one stage for over 40 s without working, whoever is at fault. A stage with none has no series.",
			func(v view, emit emitFunc) {
				for _, stage := range facts.Stages() {
					stuck := xslices.Filter(v.Snapshot.Ledger.Value.At(stage), func(pod facts.LedgerPod) bool {
						return stage != facts.StageWorking && v.Snapshot.Time.Sub(pod.Since) > facts.StageDeadline
					})
					if len(stuck) > 0 {
						emit(float64(len(stuck)), string(stage))
					}
				}
			},
		},
		{
			"nodewhy_controls_total", counter, nil,
			"Times that the agent has restarted the witness pod, to see whether failing pods are this node's fault.",
			func(v view, emit emitFunc) {
				if ledger, read := v.Snapshot.Ledger.Get(); read {
					emit(float64(ledger.Controls))
				}
			},
		},
		{
			"nodewhy_unit_restarts_total", counter, []string{"unit"},
			"Times that systemd has restarted a Kubernetes unit after it ended by itself.",
			func(v view, emit emitFunc) {
				for _, unit := range v.Snapshot.Units.Value.Services {
					emit(float64(unit.Restarts), unit.Name)
				}
			},
		},
	}
}

// fullestPools has, for each IP family, the pool that will run out first.
func fullestPools(pools []facts.IPAMPool) map[string]facts.IPAMPool {
	fullest := map[string]facts.IPAMPool{}
	for _, pool := range pools {
		family := "ipv4"
		if len(pool.Subnets) > 0 && pool.Subnets[0].Addr().Is6() {
			family = "ipv6"
		}
		if other, seen := fullest[family]; !seen || pool.Capacity-pool.Used < other.Capacity-other.Used {
			fullest[family] = pool
		}
	}
	return fullest
}

func logMetrics() []metric {
	count := func(of func(facts.Logs) uint64) func(view, emitFunc) {
		return func(v view, emit emitFunc) {
			if logs := v.Snapshot.Logs; len(logs.Value.Streams) > 0 || logs.IsPresent() {
				emit(float64(of(logs.Value)))
			}
		}
	}
	return []metric{
		{
			"nodewhy_logs_readable", gauge, nil,
			"Whether every log that the checks need can be read, and loses no lines.",
			func(v view, emit emitFunc) {
				logs := v.Snapshot.Logs
				if logs.IsPresent() || logs.IsUnreadable() {
					anyFails := slices.ContainsFunc(logs.Value.Streams, func(s facts.LogStream) bool { return s.Error != "" })
					emit(oneIf(logs.IsPresent() && !anyFails && logs.Value.Gap == ""))
				}
			},
		},
		{
			"nodewhy_log_lines_total", counter, nil, "Log lines read.",
			count(func(logs facts.Logs) uint64 { return logs.Lines }),
		},
		{
			"nodewhy_log_lines_skipped_total", counter, nil, "Log lines skipped because they came too fast.",
			count(func(logs facts.Logs) uint64 { return logs.Skipped }),
		},
		{
			"nodewhy_sandbox_failures_total", counter, nil, "Failures to create a pod's sandbox, each counted once however often it was logged.",
			count(func(logs facts.Logs) uint64 { return logs.SandboxFailures }),
		},
	}
}
