package known

import (
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/finding"
)

// PodRole is what a pod does for the cluster, as far as its name tells. Any tenant can choose a
// name, so this is for saved text only.
type PodRole struct {
	// IsSystem is true for one of the cluster's own pods.
	IsSystem bool
	// Component is the one that it runs, if any, and Failure what it means that it fails.
	Component finding.Component
	Failure   finding.Code
}

// RoleOfPod goes by a pod's name, and by its namespace if that is given.
func RoleOfPod(namespace, name string) PodRole {
	inSystemNamespace := namespace == "kube-system" || beginsWithAny(namespace, DistributionNamespacePrefixes()) ||
		anyAgent(func(a Agent) bool { return slices.Contains(a.Namespaces, namespace) })
	if namespace != "" && !inSystemNamespace {
		return PodRole{}
	}
	for _, component := range Components() {
		rest, isNamedSo := strings.CutPrefix(name, string(component.Kind)+"-")
		// A static pod ends in its node's name, and a tenant's etcd in a number.
		if component.StaticPod && isNamedSo && strings.Trim(rest, "0123456789") != "" && !isHelper(rest) {
			return PodRole{IsSystem: true, Component: component.Kind, Failure: component.Looping}
		}
	}
	bare := strings.TrimPrefix(strings.TrimPrefix(name, "rke2-"), "kube-")
	ofNetwork := beginsWithAny(bare, NetworkPodNames()) || beginsWithAny(name, NetworkPodNames()) ||
		strings.HasPrefix(name, "sdn-")
	switch {
	case ofNetwork && !isHelper(name):
		return PodRole{IsSystem: true, Component: finding.NetworkAgent, Failure: finding.CNIAgentDown}
	case beginsWithAny(bare, []string{"coredns", "dns-default", "node-local-dns", "nodelocaldns"}) && !isHelper(name),
		strings.HasPrefix(name, "kube-dns-") && !isHelper(name):
		return PodRole{IsSystem: true, Failure: finding.ClusterDNSFailing}
	}
	usual := []string{"metrics-server", "local-path-provisioner", "calico-", "konnectivity-agent", "storage-provisioner"}
	return PodRole{IsSystem: inSystemNamespace || ofNetwork || beginsWithAny(bare, usual)}
}

// isHelper is true of the pods that are named after a component, but are not it.
func isHelper(name string) bool {
	words := []string{
		"operator", "typha", "-controller-", "autoscaler", "envoy", "-test", "exporter", "backup",
		"admission", "ovnkube-master", "ovnkube-control-plane", "termination-handler",
	}
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}

// Setup is what saved text shows that a node runs. What the text does not show is zero.
type Setup struct {
	Distribution *Distribution
	Runtime      *Runtime
	Network      *Network
	// Unit runs kubelet.
	Unit string
}
