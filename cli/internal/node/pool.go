package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/cli/internal/cluster"
)

// parallelAsks is how many port-forwards are open at a time. It bounds the load on the API server, and the answers in memory.
const parallelAsks = 32

// Progress is called at the start and after each node, and never twice at once.
type Progress func(done, total int)

// Matching lists the Nodes that match a label selector and can run the agent. It is an error if there is none.
func Matching(ctx context.Context, client *cluster.Client, selector string) ([]corev1.Node, error) {
	nodes, err := cluster.List[corev1.Node](ctx, client, cluster.Nodes, "", metav1.ListOptions{LabelSelector: selector})
	nodes = slices.DeleteFunc(nodes, func(n corev1.Node) bool { return !CanRunAgent(n) })
	switch {
	case err != nil || len(nodes) > 0:
		return nodes, err
	case selector != "":
		return nil, fmt.Errorf("no Node that can run the agent matches the selector %s", selector)
	}
	return nil, errors.New("the cluster has no Node that can run the agent")
}

// AskEach calls ask for many nodes at a time, and gives each result to take, one at a time.
// It stops at a missing permission and returns that, because every other node would fail in the same way.
func AskEach[Answer any](ctx context.Context, nodes []corev1.Node, progress Progress,
	ask func(context.Context, corev1.Node) (Answer, error), take func(corev1.Node, Answer, error),
) error {
	var (
		mu   sync.Mutex
		done int
	)
	progress(done, len(nodes))
	group, asking := errgroup.WithContext(ctx)
	group.SetLimit(parallelAsks)
	for _, n := range nodes {
		if asking.Err() != nil {
			break
		}
		group.Go(func() error {
			answer, err := ask(asking, n)
			if apierrors.IsForbidden(err) || asking.Err() != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			take(n, answer, err)
			done++
			progress(done, len(nodes))
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// Published returns the few settings that kubelet writes into its Node, for a user who may not ask the agent.
func Published(n corev1.Node) *facts.Snapshot {
	info := n.Status.NodeInfo
	version := func(value string) facts.DaemonSettings {
		return facts.DaemonSettings{Process: facts.Present(facts.SettingValues{"version": value})}
	}
	settings := facts.Settings{
		Kubelet: version(info.KubeletVersion), Runtime: version(info.ContainerRuntimeVersion),
		OSRelease: facts.Present(facts.SettingValues{"image": info.OSImage, "kernel": info.KernelVersion, "architecture": info.Architecture}),
	}
	settings.Kubelet.Name = "kubelet"
	settings.Kubelet.Config = facts.Present(facts.SettingValues{"maxPods": n.Status.Capacity.Pods().String()})
	return &facts.Snapshot{Version: facts.SnapshotVersion, NodeName: n.Name, Settings: facts.Present(settings)}
}

// OnlyPublished says what is left out when Published stands in for a snapshot.
func OnlyPublished(refusal error) string {
	return "Only the versions that the Nodes publish were compared. To ask the agents, " + refusal.Error()
}
