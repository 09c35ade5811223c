// Package node reads one node through the API server: its agent's whole report or,
// if the agent can't be reached, its conditions and Events.
package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/cli/internal/cluster"
	"github.com/nodewhy/nodewhy/cli/internal/story"
	"github.com/nodewhy/nodewhy/internal/agentapi"
)

// ErrNoSuchNode means that the cluster has no Node of that name.
var ErrNoSuchNode = errors.New("there is no Node")

// Asker reads nodes with the user's credentials.
type Asker struct {
	Client *cluster.Client
	// AgentNamespace is where to look for the agent if the user may not list the pods of all namespaces.
	AgentNamespace string
}

// View is everything that was read about a node.
type View struct {
	Node corev1.Node
	// State is the agent's report. If that could not be read, NoReport says why, and State is built from the conditions.
	State    *finding.AgentReport
	NoReport error
	// Events are kept only where there is no report. NoEvents says why they could not be read.
	Events   []corev1.Event
	NoEvents error
	Now      time.Time
}

// Get reads a Node.
func (a Asker) Get(ctx context.Context, name string) (corev1.Node, error) {
	node, err := cluster.Get[corev1.Node](ctx, a.Client, cluster.Nodes, "", name)
	if apierrors.IsNotFound(err) {
		return node, fmt.Errorf("%w %s", ErrNoSuchNode, name)
	}
	return node, err
}

// Look fails only if the Node itself can't be read.
func (a Asker) Look(ctx context.Context, name string) (View, error) {
	return a.look(ctx, name, 0)
}

// LookBack is Look with the story of a period in its State. If that is zero, the story has only the recent outages.
func (a Asker) LookBack(ctx context.Context, name string, period time.Duration) (View, error) {
	view, err := a.look(ctx, name, story.PeriodToAsk(period))
	if err != nil {
		return view, err
	}
	sources := story.Sources{Report: view.State, Node: view.Node, Events: view.Events, Now: view.Now}
	if period != 0 && view.NoReport == nil {
		sources.Events, view.NoEvents = a.Client.NodeEvents(ctx, name)
	}
	view.State.Story = story.Tell(sources, period)
	return view, nil
}

func (a Asker) look(ctx context.Context, name string, period time.Duration) (View, error) {
	node, err := a.Get(ctx, name)
	if err != nil {
		return View{}, err
	}
	view := View{Node: node}
	view.State, view.NoReport = decodeReport(a.ask(ctx, node, agentapi.ReportSince(period)))
	view.Now = a.Client.Now()
	if view.NoReport != nil {
		view.Events, view.NoEvents = a.Client.NodeEvents(ctx, name)
		view.State = FromConditions(node, view.Events, view.Now)
	}
	return view, nil
}

// Findings returns the raised findings, and then the pending ones.
func (v View) Findings() []finding.Finding {
	if v.State == nil {
		return nil
	}
	return slices.Concat(v.State.Findings, xslices.Map(v.State.Pending, func(p finding.Pending) finding.Finding { return p.Finding }))
}
