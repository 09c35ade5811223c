package canary

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodewhy/nodewhy/agent/canary/inside"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/known"
	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/cli/internal/cluster"
	"github.com/nodewhy/nodewhy/cli/internal/node"
)

const (
	// maxPeers is enough to tell a bad peer from a bad node.
	maxPeers = 3
	// peersPage limits the Nodes that are read to find them.
	peersPage = 50
)

// prepare only reads. It returns the pod to create.
func (c *canary) prepare(ctx context.Context) (pod corev1.Pod, err error) {
	own, err := c.getNode(ctx)
	if err != nil {
		return pod, err
	}
	if node.IsWindows(own) {
		return pod, fmt.Errorf("%s runs Windows, and the canary needs Linux", c.options.Node)
	}
	neighbours, err := c.client.PodsOnNode(ctx, c.options.Node, "", c.options.Namespace)
	agent, _ := cluster.FindAgent(neighbours)
	if err != nil {
		var found bool
		if agent, found = c.client.AgentTemplate(ctx, ""); !found && c.options.Image == "" {
			return pod, err
		}
	}
	c.report = Report{
		Version: 1, Node: c.options.Node, Cordoned: own.Spec.Unschedulable,
		Namespace: cmp.Or(c.options.Namespace, agent.Namespace, "default"),
		Pod:       "nodewhy-canary-" + strings.ToLower(rand.Text()[:8]),
		Image:     cmp.Or(c.options.Image, cluster.Container(agent, cluster.AgentContainer).Image),
		Stages:    []inside.Stage{},
		// A new pod can hide a fault: it turns forwarding back on, and recreates the bridge.
		Causes: causesOf(own, c.client.Now(), true),
	}
	if c.report.Image == "" {
		return pod, fmt.Errorf("no pod of nodewhy's DaemonSet is on %s, so its image is not known; name one with --image%s",
			c.options.Node, firstCause(c.report.Causes))
	}
	peers, err := c.choosePeers(ctx, agent.Namespace)
	if err != nil {
		return pod, err
	}
	if err := c.chooseNamespace(ctx, agent); err != nil {
		return pod, fmt.Errorf("%w\nName a namespace in which you may create and delete pods with --namespace.%s",
			err, cmp.Or(firstCause(c.report.Causes), "\nThe Node's conditions show no fault."))
	}
	// Most namespaces have no LimitRange, so a user who may not list them can still try.
	var ranges []corev1.LimitRange
	ranges, c.noLimitRanges = cluster.List[corev1.LimitRange](ctx, c.client, limitRanges, c.report.Namespace, metav1.ListOptions{})
	plan := inside.Plan{Ranges: podRanges(own), Peers: peers, Unanswering: unansweringNetwork(neighbours)}
	return c.newPod(agent, plan, resourcesWithin(ranges))
}

func (c *canary) getNode(ctx context.Context) (corev1.Node, error) {
	return node.Asker{Client: c.client}.Get(ctx, c.options.Node)
}

func podRanges(n corev1.Node) []netip.Prefix { return parseAll(n.Spec.PodCIDRs, netip.ParsePrefix) }

// parseAll leaves out what does not parse.
func parseAll[From, To any](all []From, parse func(From) (To, error)) (parsed []To) {
	for _, item := range all {
		if value, err := parse(item); err == nil {
			parsed = append(parsed, value)
		}
	}
	return parsed
}

// unansweringNetwork returns the name of the pod network that these pods run, if a working peer may not answer probes on it.
func unansweringNetwork(pods []corev1.Pod) string {
	runs := func(agent known.Agent) bool {
		return slices.ContainsFunc(pods, func(p corev1.Pod) bool {
			return slices.ContainsFunc(p.Spec.Containers, func(c corev1.Container) bool {
				return agent.Runs(facts.Container{Name: c.Name, Namespace: p.Namespace},
					facts.Sandbox{Ready: true, HostNetwork: p.Spec.HostNetwork})
			})
		})
	}
	isMissing := func(agent known.Agent) bool { return !runs(agent) }
	return xslices.FindOrZero(known.Networks, func(network known.Network) bool {
		isInstalled := len(network.Agents) > 0 && !slices.ContainsFunc(network.Agents, isMissing)
		return isInstalled && !network.Auxiliary && !network.UnusedAddressesAnswer
	}).Name
}

func peerCandidates(ctx context.Context, client *cluster.Client) func() ([]corev1.Node, error) {
	return sync.OnceValues(func() ([]corev1.Node, error) {
		return cluster.FirstPage[corev1.Node](ctx, client, cluster.Nodes, "", metav1.ListOptions{Limit: peersPage})
	})
}

// choosePeers takes the agent's namespace, which is empty if there is no agent.
func (c *canary) choosePeers(ctx context.Context, agentNamespace string) ([]inside.Peer, error) {
	nodes, err := c.candidates()
	if err != nil {
		return nil, err
	}
	var peers []inside.Peer
	asked := 0
	for _, other := range nodes {
		ready := cluster.NodeCondition(other, "Ready")
		noNetwork := cluster.NodeCondition(other, "NetworkUnavailable")
		isReady := ready.Status == "True" && noNetwork.Status != "True"
		if !isReady || other.Name == c.options.Node || !node.CanRunAgent(other) {
			continue
		}
		peer := inside.Peer{Name: other.Name, Ranges: podRanges(other)}
		peer.Addresses = parseAll(other.Status.Addresses, func(a corev1.NodeAddress) (netip.Addr, error) { return netip.ParseAddr(a.Address) })
		if asked++; asked <= 2*maxPeers && agentNamespace != "" {
			peer.Witness = c.witnessOn(ctx, other.Name, agentNamespace)
		}
		if len(peer.Ranges)+len(peer.Witness) > 0 {
			peers = append(peers, peer)
		}
		if len(peers) == maxPeers {
			break
		}
	}
	return peers, nil
}

// witnessOn returns the addresses of a node's witness pod. Without one, the canary probes the node's pod range.
func (c *canary) witnessOn(ctx context.Context, nodeName, namespace string) (addresses []netip.Addr) {
	options := metav1.ListOptions{LabelSelector: cluster.WitnessSelector, FieldSelector: "spec.nodeName=" + nodeName}
	pods, _ := cluster.List[corev1.Pod](ctx, c.client, cluster.Pods, namespace, options)
	for _, pod := range pods {
		if pod.DeletionTimestamp == nil && len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].Ready {
			own := parseAll(pod.Status.PodIPs, func(ip corev1.PodIP) (netip.Addr, error) { return netip.ParseAddr(ip.IP) })
			addresses = append(addresses, own...)
		}
	}
	return addresses
}

// chooseNamespace leaves the default if the user may use it. Otherwise it takes the namespace that the chart makes
// for the on-call role, or the user's own.
func (c *canary) chooseNamespace(ctx context.Context, agent corev1.Pod) error {
	refusal := c.checkPermissions(ctx, c.report.Namespace)
	if c.options.Namespace != "" || !apierrors.IsForbidden(refusal) {
		return refusal
	}
	const instance = "app.kubernetes.io/instance"
	options := metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=nodewhy-canary," + instance + "=" + agent.Labels[instance]}
	made, _ := cluster.List[corev1.Namespace](ctx, c.client, cluster.Resource{Name: "namespaces"}, "", options) // a developer may not
	for _, namespace := range append(xslices.Map(made, func(n corev1.Namespace) string { return n.Name }), c.options.OwnNamespace) {
		if namespace != "" && c.checkPermissions(ctx, namespace) == nil {
			c.report.Namespace = namespace
			return nil
		}
	}
	return refusal
}

// checkPermissions gets and deletes the pod before it exists, so that no pod is created that could not be removed.
func (c *canary) checkPermissions(ctx context.Context, namespace string) error {
	_, err := cluster.Get[corev1.Pod](ctx, c.client, cluster.Pods, namespace, c.report.Pod)
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	return c.client.Delete(ctx, cluster.Pods, namespace, c.report.Pod)
}
