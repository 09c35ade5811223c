package pod

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/cli/internal/cluster"
	"github.com/nodewhy/nodewhy/cli/internal/node"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
)

// unscheduled judges a pod that has no node.
func (s situation) unscheduled() Answer {
	scheduled := cluster.PodCondition(s.pod, "PodScheduled")
	switch {
	case len(s.pod.Spec.SchedulingGates) > 0:
		return says(OfPod, "Its scheduling gate %s blocks it. The controller that added the gate has to remove it.",
			s.pod.Spec.SchedulingGates[0].Name)
	case s.cluster.expiredLease != "":
		return s.schedulerIsDown("The scheduler has stopped, so no pod gets a node.")
	case scheduled.Type == "":
		return s.notSeenByScheduler()
	}
	// These parts only say that evicting other pods, or freeing their devices, would not help.
	message, _, _ := strings.Cut(scheduled.Message, " preemption: ")
	message = strings.TrimSuffix(message, " no new claims to deallocate,")
	return s.unschedulable(scheduled.Reason, message).because("the scheduler says: "+message, quote(s.autoscalerSays(), s.now))
}

// autoscalerSays returns the last Event of Cluster Autoscaler or Karpenter about the pod, or the zero one.
func (s situation) autoscalerSays() corev1.Event {
	event, _ := s.latest(func(e corev1.Event) bool {
		// Karpenter uses the same reason as the scheduler, with a different message.
		karpenterRefuses := e.Reason == "FailedScheduling" && strings.HasPrefix(e.Message, "Failed to schedule pod")
		return karpenterRefuses || withReason("TriggeredScaleUp", "NotTriggerScaleUp", "FailedScaleUp", "Nominated")(e)
	})
	return event
}

// fitsNoNode judges a pod that no existing node can take. That is the pod's mistake unless an autoscaler adds one that can.
func (s situation) fitsNoNode(format string, args ...any) Answer {
	// An autoscaler scans every 10 s.
	const autoscalerDelay = 15 * time.Second
	if s.eventsUnread {
		return says(Unknown, format+" An autoscaler may be adding a node for it: its Events would tell, but could not be read.",
			args...)
	}
	return says(OfPod, format, args...).provisional(s.age() < autoscalerDelay && s.autoscalerSays().Reason == "")
}

func (s situation) schedulerIsDown(summary string) Answer {
	return says(OfCluster, "%s", summary).because(s.cluster.expiredLease).
		causedBy(findingsAcross(s.cluster.nodes, s.now, ofControlPlane)).
		then("kubectl get pods -n kube-system -l component=kube-scheduler", "kubectl nodewhy fleet")
}

// notSeenByScheduler judges a pod that has no PodScheduled condition.
func (s situation) notSeenByScheduler() Answer {
	name, age := s.pod.Spec.SchedulerName, terminal.Age(s.age())
	hasWorked := s.cluster.schedulerHasWorked
	switch {
	case len(s.cluster.unbound) > 0:
		return s.waitsForClaim(s.cluster.unbound[0])
	case s.age() < controllerTimeout:
		return says(Unknown, "It was created %s ago, and the scheduler has not processed it yet.", age).provisional(true)
	case name == corev1.DefaultSchedulerName:
		return s.schedulerIsDown("No scheduler has looked at it in " + age + ". The scheduler is down, or far behind.")
	case hasWorked == nil:
		return says(Unknown, "The scheduler that it names, %s, has not looked at it in %s. "+
			"Either that name is wrong, or that scheduler is down.", name, age)
	case *hasWorked:
		return says(OfCluster, "The scheduler that it names, %s, has placed other pods, but has not looked at this one in %s.",
			name, age)
	}
	return says(OfPod, "It names the scheduler %s, which has placed no pod in this cluster and has not looked at this one in %s.",
		name, age)
}

// unschedulable judges a pod for which the scheduler finds no node.
func (s situation) unschedulable(reason, message string) Answer {
	fitting := s.fittingNodes()
	unavailable := xslices.Filter(fitting, func(n corev1.Node) bool { return s.isUnavailable(n) })
	oversized, autoscaler := s.oversized(fitting, message), s.autoscalerSays()
	claimIsMissing := namesMissingClaim(message)
	switch {
	case claimIsMissing:
		return says(OfPod, "It uses a claim that does not exist.")
	case len(s.cluster.unbound) > 0:
		return s.waitsForClaim(s.cluster.unbound[0])
	case reason != "Unschedulable":
		return says(OfCluster, "The scheduler fails with an error of its own.")
	case s.pod.Status.NominatedNodeName != "":
		return says(OfCluster, "It waits for preempted pods to leave %s.", s.pod.Status.NominatedNodeName)
	case withReason("TriggeredScaleUp", "Nominated")(autoscaler):
		return says(OfCluster, "It waits for a node that the autoscaler is adding. "+
			"If none comes in a few minutes, read the autoscaler's log.")
	case autoscaler.Reason == "FailedScaleUp",
		mentions(autoscaler.Message, "max node group size", "max cluster", "max total nodes", "in backoff", "exceed limits",
			"limits have been exhausted"):
		return says(OfCluster, "It needs a new node, and the autoscaler is at its limit or has failed to add one.")
	case s.cluster.nodes == nil:
		return s.bySchedulersMessage(message)
	case len(s.cluster.nodes) == 0:
		return says(OfCluster, "The cluster has no nodes.")
	case len(fitting) == 0:
		return s.fitsNoNode("No node fits its nodeSelector, affinity and tolerations. Change those, or add such a node.").
			then("kubectl get nodes --show-labels")
	case len(unavailable) == len(fitting):
		return s.allUnavailable(fitting)
	case oversized != "":
		wanted := s.requests()[oversized]
		return s.fitsNoNode("It asks for more %s (%s) than the whole capacity of any node that it may run on.", oversized, &wanted)
	case lacksCapacity(message):
		return s.withUnavailable(says(OfCluster, "No matching node has enough free capacity for it."), unavailable)
	case !namesOwnRules(message):
		return s.withUnavailable(says(Unknown, "The scheduler finds no node for it, "+
			"for a reason that nodewhy does not know or that no longer holds."), unavailable).provisional(s.age() < controllerTimeout)
	case len(unavailable) > 0:
		return s.withUnavailable(says(Unknown, "Its own rules or volumes keep it off the healthy nodes. "+
			"It might fit on a node that is unhealthy or cordoned."), unavailable)
	}
	return s.fitsNoNode("Its pod affinity, topology spread, host ports or volumes' locations keep it off every node.")
}

func lacksCapacity(message string) bool {
	return mentions(message, "insufficient ", "too many pods", "exceed max volume count", "enough free storage")
}

func namesOwnRules(message string) bool {
	return mentions(message, "affinity rules", "topology spread", "free ports", "volume node affinity",
		"persistentvolume's node affinity", "volume zone", "readwriteoncepod")
}

// bySchedulersMessage is for a user who may not read the Nodes. The message has only the first reason why each node does not
// fit, so a tainted node may be the one that the pod needs.
func (s situation) bySchedulersMessage(message string) Answer {
	hasTaints := mentions(message, "taint")
	var a Answer
	switch {
	case lacksCapacity(message):
		return says(OfCluster, "No matching node has enough free capacity for it. Lower its requests, or ask for more or larger nodes.").
			probably().then(s.kubectl("describe pod"))
	case mentions(message, "were unschedulable", "node.kubernetes.io/", "no nodes available"):
		return says(OfCluster, "Nodes that it might run on are unhealthy, cordoned or missing.").probably().then("kubectl nodewhy fleet")
	case namesOwnRules(message):
		a = s.fitsNoNode("Its pod affinity, topology spread, host ports or volumes' locations keep it off every node.")
	case mentions(message, "node affinity/selector"):
		a = s.fitsNoNode("No node fits its nodeSelector, affinity and tolerations. Change those, or ask for such a node.")
	case hasTaints:
		return says(Unknown, "Every node has a taint that it does not tolerate. Either it lacks a toleration, or the nodes are unhealthy.").
			then("kubectl nodewhy fleet")
	default:
		return says(Unknown, "The scheduler finds no node for it, for a reason that nodewhy does not know.")
	}
	a.Probable = hasTaints && a.Verdict == OfPod
	return a.then(s.kubectl("get pod", "-o yaml"))
}

// oversized names a resource of which no node could ever give the pod enough.
func (s situation) oversized(nodes []corev1.Node, message string) corev1.ResourceName {
	for _, name := range slices.Sorted(maps.Keys(s.requests())) {
		isDevice := strings.Contains(string(name), "/")
		// No Node lists a device that DRA serves. The scheduler's message is then about claims, and not about the amount.
		if isDevice && !strings.Contains(message, "Insufficient "+string(name)) {
			continue
		}
		mightFit := func(n corev1.Node) bool {
			// A device that is listed as 0 is one whose plugin has stopped.
			amount, isListed := n.Status.Allocatable[name]
			pluginIsDown := isListed && amount.IsZero() && isDevice
			return pluginIsDown || !s.exceeds(n, name)
		}
		if !slices.ContainsFunc(nodes, mightFit) {
			return name
		}
	}
	return ""
}

func (s situation) allUnavailable(nodes []corev1.Node) Answer {
	if len(nodes) > 1 {
		return s.withUnavailable(says(OfCluster, "All %d nodes that match it are unhealthy or cordoned.", len(nodes)), nodes)
	}
	return says(OfNode, "The only node that matches it, %s, is unhealthy or cordoned.", nodes[0].Name).
		because(node.Problems(nodes[0], s.now)...).causedBy(s.causesOf(finding.PodsStart, finding.PodsGetNetwork)).
		then(s.onNode("node"))
}

func (s situation) withUnavailable(a Answer, nodes []corev1.Node) Answer {
	if len(nodes) == 0 {
		return a
	}
	names := xslices.Map(nodes, func(n corev1.Node) string { return n.Name })
	return a.because("unhealthy or cordoned: " + terminal.List(names, namedNodes)).then("kubectl nodewhy fleet").
		causedBy(findingsAcross(nodes, s.now, func(f finding.Finding) bool { return f.Severity == finding.Critical }))
}

// namesMissingClaim needs the claim's quoted name, because the scheduler also ends its message on unbound claims with "not found".
func namesMissingClaim(message string) bool {
	return strings.Contains(message, `claim "`) && mentions(message, "not found", "being deleted")
}

func namesNoClass(e corev1.Event) bool {
	return mentions(e.Message, "storageclass.storage.k8s.io") && mentions(e.Message, "not found")
}

func (s situation) waitsForClaim(c claim) Answer {
	name := c.name
	a := says(OfCluster, "It waits for its claim %s, for which no volume has been provisioned.", name)
	if namesNoClass(c.event) || c.event.Reason == "FailedBinding" {
		a = says(OfPod, "Its claim %s asks for a StorageClass or a volume that the cluster does not have.", name)
	}
	return a.because(quote(c.event, s.now)).then("kubectl describe pvc " + finding.Quote(name) + " -n " + finding.Quote(s.pod.Namespace))
}
