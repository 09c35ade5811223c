package drift

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/cli/internal/node"
)

// Read asks the agent of each Node that matches a label selector. With a selector those nodes are one pool; without one, their
// labels say which pool each is in.
func Read(ctx context.Context, asker node.Asker, selector string, progress node.Progress) (Result, error) {
	nodes, err := node.Matching(ctx, asker.Client, selector)
	if err != nil {
		return Result{}, err
	}
	result, err := fromAgents(ctx, asker, nodes, selector, progress)
	if !apierrors.IsForbidden(err) {
		return result, err
	}
	published := tally{pools: map[string]*members{}}
	for _, n := range nodes {
		published.add(cmp.Or(selector, poolOf(n)), n.Name, node.Published(n))
	}
	result = published.result()
	result.Partial = node.OnlyPublished(err)
	return result, nil
}

func fromAgents(ctx context.Context, asker node.Asker, nodes []corev1.Node, selector string, progress node.Progress) (Result, error) {
	agents, err := asker.Client.AgentsByNode(ctx, asker.AgentNamespace)
	if err != nil {
		return Result{}, err
	}
	answers := tally{pools: map[string]*members{}}
	ask := func(ctx context.Context, n corev1.Node) (*facts.Snapshot, error) {
		return asker.FactsFrom(ctx, n, agents[n.Name])
	}
	err = node.AskEach(ctx, nodes, progress, ask, func(n corev1.Node, snapshot *facts.Snapshot, err error) {
		switch {
		case err != nil:
			answers.noAnswer = append(answers.noAnswer, Silent{n.Name, err.Error()})
		case !snapshot.Settings.IsPresent():
			answers.noAnswer = append(answers.noAnswer, Silent{n.Name, "its agent is starting, or is too old to read settings"})
		default:
			answers.add(cmp.Or(selector, poolOf(n)), n.Name, snapshot)
		}
	})
	return answers.result(), err
}
