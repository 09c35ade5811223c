package canary

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodewhy/nodewhy/agent/canary/inside"
	"github.com/nodewhy/nodewhy/cli/internal/cluster"
	"github.com/nodewhy/nodewhy/cli/internal/node"
)

// parallelCanaries keeps the polling of a large pool to about 150 requests a second.
const parallelCanaries = 16

// PoolReport is the result of a canary on each Node that matches a selector.
type PoolReport struct {
	Version  int    `json:"version"`
	Selector string `json:"selector"`
	// OK is true if every node was tested, and passed.
	OK       bool       `json:"ok"`
	Nodes    []Report   `json:"nodes"`
	Untested []Untested `json:"untested,omitempty"`
}

// Untested is a node on which no canary could be run.
type Untested struct {
	Node  string `json:"node"`
	Error string `json:"error"`
}

// Failed returns the reports of the nodes that did not pass.
func (r PoolReport) Failed() []Report {
	return slices.DeleteFunc(slices.Clone(r.Nodes), func(one Report) bool { return one.OK })
}

// RunPool runs a canary on each matching Node. It starts no more once ctx ends or a permission is missing,
// and returns only when every pod is deleted.
func RunPool(ctx context.Context, client *cluster.Client, selector string, options Options, progress node.Progress) (PoolReport, error) {
	nodes, err := node.Matching(ctx, client, selector)
	if err != nil {
		return PoolReport{}, err
	}
	var mu sync.Mutex
	pool := PoolReport{Version: 1, Selector: selector, Nodes: []Report{}}
	candidates := peerCandidates(ctx, client)
	progress(0, len(nodes))
	group, starting := errgroup.WithContext(ctx)
	group.SetLimit(parallelCanaries)
	for _, n := range nodes {
		group.Go(func() error {
			one := newCanary(client, options, silent{}, candidates)
			one.options.Node = n.Name
			report, err := Report{}, context.Cause(starting)
			if err == nil {
				report, err = one.run(ctx)
			}
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				pool.Nodes = append(pool.Nodes, report)
			} else {
				pool.Untested = append(pool.Untested, Untested{n.Name, err.Error()})
			}
			progress(len(pool.Nodes)+len(pool.Untested), len(nodes))
			if apierrors.IsForbidden(err) {
				return err
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil && len(pool.Nodes) == 0 {
		return pool, err
	}
	slices.SortFunc(pool.Nodes, func(a, b Report) int { return cmp.Compare(a.Node, b.Node) })
	slices.SortFunc(pool.Untested, func(a, b Untested) int { return cmp.Compare(a.Node, b.Node) })
	pool.OK = len(pool.Untested)+len(pool.Failed()) == 0
	return pool, nil
}

// silent is the Progress of one canary among many.
type silent struct{}

func (silent) Begin(Report)                     {}
func (silent) Stage(inside.Stage)               {}
func (silent) Waiting(inside.StageName, string) {}
