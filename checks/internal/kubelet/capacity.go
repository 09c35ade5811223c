package kubelet

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/daemon"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

func init() { topics.Add(155, capacityTopic) }

// capacityTopic covers how much of the machine kubelet gives to pods.
func capacityTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{{
			Code: finding.NodeCapacityLow, Severity: finding.Warning, Traits: finding.BreaksPrograms,
			Explains: []finding.Code{finding.MemoryExhausted, finding.PodsRefused, finding.PodsCrashing},
		}},
		Checks: []rule.Check{check("node-capacity", capacity, finding.NodeCapacityLow)},
	}
}

const (
	// Clouds leave pods about half of their smallest machines, so a share below lowShare is a mistake. It is reported once
	// pods are refused, since an isolated or huge-page node may be meant so. Below tinyShare no ordinary pod fits.
	lowShare  = 1.0 / 3
	tinyShare = 0.05
	// A cgroup limit below cappedShare of what the Node offers is not kubelet's own.
	cappedShare = 0.9
	// fewPIDs is less than an ordinary program needs for its threads. Hardening guides ask for 100 or more.
	fewPIDs = 100
)

func capacity(s *facts.Snapshot, k daemon.Kubelet) rule.Result {
	node := s.Node.Value
	if len(node.Allocatable) == 0 || !k.Serving || !s.NodeIsOfThisKubelet() {
		return rule.Skip("what this kubelet offers to pods is not known")
	}
	found := slices.Concat(overReserved(s, k), podLimitReached(s, k), fewPIDsPerPod(s, k), cappedCgroup(s))
	for i := range found {
		found[i].Reason = finding.NodeCapacityLow
	}
	return rule.Conclude(found, "pods can use %s CPUs and %s of memory", amountOf("cpu", node.Allocatable["cpu"]),
		amountOf("memory", node.Allocatable["memory"]))
}

func amountOf(resource string, amount float64) string {
	if resource == "cpu" {
		return strconv.FormatFloat(amount, 'g', 3, 64)
	}
	return daemon.Size(uint64(amount))
}

func refusedFor(s *facts.Snapshot, resource string) []facts.LedgerPod {
	return xslices.Filter(s.Ledger.Value.At(facts.StageRefused), func(pod facts.LedgerPod) bool { return pod.Reason == "OutOf"+resource })
}

func overReserved(s *facts.Snapshot, k daemon.Kubelet) (found []finding.Finding) {
	node := s.Node.Value
	for _, resource := range []string{"memory", "cpu", "ephemeral-storage"} {
		total, left, refused := node.Capacity[resource], node.Allocatable[resource], refusedFor(s, resource)
		if left >= lowShare*total || left >= tinyShare*total && len(refused) == 0 {
			continue
		}
		f := finding.Finding{
			Message: fmt.Sprintf("The Node leaves pods only %s of its %s of %s.",
				amountOf(resource, left), amountOf(resource, total), resource),
			Steps: remedy.Steps{
				remedy.Advise("Lower kubeReserved, systemReserved or the other setting that reserves it, and then:"), remedy.Restart(remedy.Kubelet),
			},
		}
		if takers := reservationsOf(resource, node, k.Settings); len(takers) > 0 {
			f.Message += " The rest goes to " + strings.Join(takers, ", ") + "."
		}
		found = append(found, hurting(f, refused, "were refused for lack of it"))
	}
	return found
}

// reservationsOf lists what kubelet subtracts from a resource's capacity.
func reservationsOf(resource string, node facts.Node, settings facts.KubeletSettings) (takers []string) {
	add := func(name, value string) {
		if value != "" {
			takers = append(takers, name+": "+value)
		}
	}
	if resource == "cpu" && settings.ReservedSystemCPUs != "" {
		return []string{"reservedSystemCPUs: " + settings.ReservedSystemCPUs}
	}
	add("kubeReserved", settings.KubeReserved[resource])
	add("systemReserved", settings.SystemReserved[resource])
	signalOf := map[string]string{"memory": "memory.available", "ephemeral-storage": "nodefs.available"}
	add("evictionHard", settings.EvictionHard[signalOf[resource]])
	for _, name := range slices.Sorted(maps.Keys(node.Capacity)) {
		if resource == "memory" && strings.HasPrefix(name, "hugepages-") && node.Capacity[name] > 0 {
			add(name, amountOf(resource, node.Capacity[name]))
		}
	}
	return takers
}

// podLimitReached is silent on a node that is merely full: the scheduler then sends it no more pods.
func podLimitReached(s *facts.Snapshot, k daemon.Kubelet) []finding.Finding {
	limit, refused := int(s.Node.Value.Allocatable["pods"]), refusedFor(s, "pods")
	running := len(s.Ledger.Value.Pods) - len(s.Ledger.Value.At(facts.StageRefused, facts.StageEvicted))
	if len(refused) == 0 || running < limit {
		return nil
	}
	setting := k.Setting("max-pods", "maxPods")
	if k.Settings.PodsPerCore > 0 && limit < k.Settings.MaxPods {
		setting = k.Setting("pods-per-core", "podsPerCore")
	}
	return []finding.Finding{hurting(finding.Finding{
		Message: fmt.Sprintf("kubelet refuses new pods, because %s allows only %d on this node.", setting, limit),
		Steps: remedy.Steps{
			remedy.Advise("Raise %s, if the node has enough pod addresses, and then:", setting), remedy.Restart(remedy.Kubelet),
		},
	}, refused, "were refused")}
}

// fewPIDsPerPod names no pods, since it does not see which of them have reached the limit.
func fewPIDsPerPod(s *facts.Snapshot, k daemon.Kubelet) []finding.Finding {
	limit := k.Settings.PodPidsLimit
	failing := xslices.Filter(s.Ledger.Value.Pods, func(pod facts.LedgerPod) bool {
		failsToRun := pod.Stage == facts.StageSandbox && failureOf(s, pod.UID).Count > 0 ||
			pod.Stage == facts.StageStart && pod.HasError()
		return failsToRun || pod.Stage == facts.StageCrashing
	})
	if limit <= 0 || limit >= fewPIDs || len(failing) == 0 {
		return nil
	}
	change := settingChange{flag: "pod-max-pids", key: "podPidsLimit", from: strconv.Itoa(limit), to: "4096"}
	return []finding.Finding{{
		Message: fmt.Sprintf("Pods fail to start or to stay up, and kubelet's podPidsLimit allows each only %d processes and threads.",
			limit),
		Steps: append(change.steps(k), remedy.Advise("Then replace the pods that fail, since a pod keeps the limit that it began with.")),
	}}
}

// cappedCgroup finds a limit on all pods that the scheduler does not know of.
func cappedCgroup(s *facts.Snapshot) (found []finding.Finding) {
	cgroup, offered := s.PodsCgroup.Value, s.Node.Value.Allocatable
	unit := path.Base(cgroup.Dir)
	add := func(resource string, limit float64, effect, property string, pods []facts.LedgerPod) {
		if limit == 0 || limit >= cappedShare*offered[resource] {
			return
		}
		f := finding.Finding{
			Message: fmt.Sprintf("The pods' cgroup, %s, has a %s limit of %s, although the Node offers %s. %s",
				unit, resource, amountOf(resource, limit), amountOf(resource, offered[resource]), effect),
			Steps: remedy.Steps{remedy.Advise("Remove that limit, and whatever sets it."), remedy.Restart(remedy.Kubelet)},
		}
		if strings.HasSuffix(unit, ".slice") {
			f.Steps[0] = remedy.Run("systemctl set-property %s %s", unit, property).Note("also remove whatever set the limit")
		}
		found = append(found, hurting(f, pods, "were killed for memory"))
	}
	killed := xslices.Filter(s.Ledger.Value.At(facts.StageCrashing), func(pod facts.LedgerPod) bool {
		return pod.Container.OOMKilled && !pod.Container.HasMemoryLimit
	})
	add("memory", float64(cgroup.MemoryLimit), "Pods are killed when together they reach it.",
		"MemoryMax="+strconv.FormatInt(int64(offered["memory"]), 10), killed)
	add("cpu", cgroup.CPULimit, "All pods are throttled when together they reach it.", "CPUQuota=", nil)
	return found
}
