package runbook

import "github.com/nodewhy/nodewhy/checks/finding"

// symptom is something that Kubernetes shows, or that a ticket says.
type symptom struct {
	// names are its own, and then the other words for it.
	names         []string
	meaning, next string
	// reasons are the usual ones. The full list would be most of the catalogue, and the commands find the right one anyway.
	reasons []finding.Code
}

const (
	askPod     = "kubectl nodewhy pod POD -n NAMESPACE"
	askHistory = "kubectl nodewhy node NODE --since 12h"
	askReach   = "kubectl nodewhy reach POD TARGET -n NAMESPACE"
)

var symptoms = []symptom{{
	names: []string{"NotReady", "NodeNotReady", "KubeletNotReady", "NodeStatusUnknown", "Ready", "Unknown", "NodeLost", "Unreachable",
		"KubeNodeNotReady", "KubeNodeUnreachable", "KubeNodeReadinessFlapping"},
	meaning: "kubelet has stopped reporting to the API server, or reports that it can't run pods. " +
		"If the node is Ready again, --since shows what happened. For a pod that is not ready, see Unhealthy.",
	next: askNode + "\n" + askHistory,
	reasons: []finding.Code{finding.KubeletDown, finding.KubeletCrashLooping, finding.KubeletCertExpired, finding.APIServerUnreachable,
		finding.RuntimeDown, finding.RuntimeHung, finding.PLEGUnhealthy, finding.CNIConfigMissing, finding.MemoryExhausted,
		finding.NodeUnavailable},
}, {
	names:   []string{"NetworkUnavailable", "NetworkNotReady", "NetworkPluginNotReady"},
	meaning: "The pod network is not set up on the node, so only host-network pods start. This is normal for a minute after it joins.",
	next:    askNode,
	reasons: []finding.Code{finding.CNIConfigMissing, finding.CNIConfigInvalid, finding.CNIConfigNotLoaded, finding.CNIAgentDown,
		finding.PodCIDRUnassigned, finding.NodeUnavailable},
}, {
	names: []string{"Pending", "FailedScheduling", "Unschedulable", "SchedulingGated", "SchedulingDisabled", "KubePodNotReady"},
	meaning: "The pod has no node yet, or its node has not started it. " +
		"Usually no node has room for it, or none matches its selector and tolerations.",
	next:    askPod,
	reasons: []finding.Code{finding.NodeUnavailable, finding.NodeUnderPressure, finding.NodeCapacityLow, finding.ControlPlaneCrashLooping},
}, {
	names: []string{"ContainerCreating", "PodInitializing", "Init", "FailedCreatePodSandBox", "FailedCreatePodContainer",
		"KubeContainerWaiting", "Stuck"},
	meaning: "The pod has a node, and waits there for its volumes, its network or its image.",
	next:    askPod + "\n" + askNode,
	reasons: []finding.Code{finding.PodStartFailing, finding.SandboxNetworkFailing, finding.IPAMExhausted, finding.CNIPluginMissing,
		finding.CNIPluginHung, finding.CNIAgentDown, finding.SandboxImageUnavailable, finding.DiskFull, finding.VolumeMountBlocked},
}, {
	names: []string{"CreateContainerError", "CreateContainerConfigError", "RunContainerError", "StartError", "ContainerCannotRun",
		"FailedPostStartHook"},
	meaning: "A container can't be created or started. Usually its command is wrong, or a Secret or ConfigMap is missing.",
	next:    askPod,
	reasons: []finding.Code{finding.PodStartFailing, finding.OCIRuntimeMissing, finding.RuntimeDependencyBroken, finding.ImageDamaged,
		finding.MountPropagationBroken, finding.PIDsExhausted},
}, {
	names:   []string{"CrashLoopBackOff", "CrashLoop", "BackOff", "Error", "SandboxChanged", "KubePodCrashLooping", "Restarts"},
	meaning: "A container keeps exiting. Usually the program itself fails. Suspect the node if the same workload runs on other nodes.",
	next:    askPod,
	reasons: []finding.Code{finding.PodsCrashing, finding.ImageDamaged, finding.MemoryExhausted, finding.CgroupDriverMismatch,
		finding.MountPropagationBroken, finding.TrafficPathBroken},
}, {
	names:   []string{"Unhealthy", "ContainersNotReady", "Probe", "Liveness", "LivenessProbe", "Readiness", "ReadinessProbe", "StartupProbe"},
	meaning: "A container fails a probe. Usually the program is slow or the probe is wrong, but the node can also drop kubelet's probes.",
	next:    askPod,
	reasons: []finding.Code{finding.PodsNotReady, finding.TrafficPathBroken, finding.PacketsDropped, finding.HostNetworkProbeRefused},
}, {
	names:   []string{"ImagePullBackOff", "ErrImagePull", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError"},
	meaning: "An image can't be pulled. Usually its name, its tag or the pull Secret is wrong. Suspect the node if other nodes can pull it.",
	next:    askPod,
	reasons: []finding.Code{finding.ImagePullFailing, finding.PullDependencyBroken, finding.CredentialProviderFailing, finding.DiskFull},
}, {
	names: []string{"OOMKilled", "OOM", "OOMKilling", "SystemOOM", "OutOfMemory", "137", "ExitCode137"},
	meaning: "The kernel killed a process for lack of memory. Usually the container reached its own limit, but the whole node " +
		"can also run out. Exit status 137 alone can also mean a failed liveness probe.",
	next:    askPod + "\n" + askHistory,
	reasons: []finding.Code{finding.MemoryExhausted, finding.NodeCapacityLow, finding.NodeUnderPressure},
}, {
	names: []string{"Evicted", "Eviction", "DiskPressure", "MemoryPressure", "PIDPressure", "EvictionThresholdMet",
		"ContainerStatusUnknown", "FreeDiskSpaceFailed", "ImageGCFailed", "KubeNodePressure", "KubeNodeEviction"},
	meaning: "kubelet evicts pods when the node is short of disk, memory or PIDs. It also evicts a pod that exceeds its own storage limit.",
	next:    askPod + "\n" + askHistory,
	reasons: []finding.Code{finding.NodeUnderPressure, finding.PodsRefused, finding.DiskFull, finding.MemoryExhausted, finding.PIDsExhausted},
}, {
	names:   []string{"UnexpectedAdmissionError", "OutOfcpu", "OutOfpods", "SysctlForbidden", "TopologyAffinityError", "GPU"},
	meaning: "kubelet refused a pod that was scheduled to its node. It does not try that pod again.",
	next:    askPod + "\n" + askNode,
	reasons: []finding.Code{finding.PodsRefused, finding.KubeletPluginUnavailable, finding.NodeCapacityLow},
}, {
	names:   []string{"Terminating", "FailedKillPod", "FailedPreStopHook", "Finalizer", "Drain"},
	meaning: "A deleted pod is still there. It waits for its grace period or a finalizer, or its node can't stop it.",
	next:    askPod,
	reasons: []finding.Code{finding.PodStopFailing, finding.PodTeardownBlocked, finding.VolumeMountBlocked, finding.KubeletDown,
		finding.RuntimeHung, finding.TaskHung},
}, {
	names: []string{"PVC", "PV", "PersistentVolumeClaim", "PersistentVolume", "Volume", "CSI", "FailedMount", "FailedAttachVolume",
		"Multi-Attach", "ProvisioningFailed"},
	meaning: "The pod waits for a volume. Its claim is not bound, the volume is still attached to another node, or this node can't mount it.",
	next:    askPod,
	reasons: []finding.Code{finding.VolumeMountBlocked, finding.KubeletPluginUnavailable, finding.PodTeardownBlocked,
		finding.MountPropagationBroken},
}, {
	names:   []string{"DNS", "CoreDNS", "kube-dns", "NXDOMAIN", "SERVFAIL", "NoSuchHost", "DNSConfigForming"},
	meaning: "Names do not resolve, or do so only sometimes. Failures that come and go are often one bad DNS pod, or lost packets.",
	next:    askFleet + "\n" + askReach,
	reasons: []finding.Code{finding.ClusterDNSFailing, finding.UpstreamDNSFailing, finding.ResolvConfLoop, finding.PacketLoss,
		finding.ConntrackFull, finding.StaleNATEntry},
}, {
	names: []string{"Service", "Endpoints", "NetworkPolicy", "Timeout", "ConnectionRefused", "ConnectionTimedOut", "I/OTimeout",
		"NoRouteToHost"},
	meaning: "A pod can't connect to a Service, a pod or an outside address. " +
		"Usually a selector, a port or a NetworkPolicy is wrong, but the cause can also be on either node.",
	next: askReach + "\n" + askFleet,
	reasons: []finding.Code{finding.ServiceRulesMissing, finding.KubeProxyUnhealthy, finding.PeersUnreachable, finding.PacketsDropped,
		finding.ForwardingBlocked, finding.PacketLoss, finding.PathMTUTooSmall, finding.SourcePortsExhausted},
}}
