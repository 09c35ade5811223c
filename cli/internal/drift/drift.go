// Package drift finds the settings in which some nodes differ from the rest of their pool.
package drift

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/internal/compare"
)

// Result is the output of `nodewhy drift`.
type Result struct {
	Version int    `json:"version"`
	Pools   []Pool `json:"pools"`
	// NoAnswer lists the nodes whose settings could not be read.
	NoAnswer []Silent `json:"noAnswer,omitempty"`
	// Partial says why the agents were not asked.
	Partial string `json:"partial,omitempty"`
}

// Pool is the nodes that should be alike.
type Pool struct {
	// Name is the label that its nodes share, or the selector. It is empty for the nodes that have no such label.
	Name string `json:"name"`
	// Nodes counts those that answered.
	Nodes       int          `json:"nodes"`
	Differences []Difference `json:"differences"`
	// PerNode names the settings that have another value on every node, and so are taken to be each node's own.
	PerNode     []string `json:"perNode,omitempty"`
	NotCompared []Gap    `json:"notCompared,omitempty"`
}

// Difference is a setting that has more than one value in a pool.
type Difference struct {
	Topic string `json:"topic"`
	Name  string `json:"name"`
	// Values has the commonest first.
	Values []Value `json:"values"`
}

// Value is one value of a setting. It is empty where the thing is not there.
type Value struct {
	Value string `json:"value"`
	Count int    `json:"count"`
	// Nodes is left out for a value that is commoner than every other.
	Nodes []string `json:"nodes,omitempty"`
}

// Gap is a topic that some nodes could not read.
type Gap struct {
	Topic string   `json:"topic"`
	Nodes []string `json:"nodes"`
}

// Silent is a node that gave no settings.
type Silent struct {
	Node  string `json:"node"`
	Error string `json:"error"`
}

// Differs reports whether any node differs from its pool.
func (r Result) Differs() bool {
	return slices.ContainsFunc(r.Pools, func(p Pool) bool { return len(p.Differences) > 0 })
}

// Complete reports whether every node answered, and could read all that the others could.
func (r Result) Complete() bool {
	return r.Partial == "" && len(r.NoAnswer) == 0 &&
		!slices.ContainsFunc(r.Pools, func(p Pool) bool { return len(p.NotCompared) > 0 })
}

// poolLabels are those by which clouds and installers name a node's pool.
var poolLabels = []string{
	"karpenter.sh/nodepool", "eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name", "cloud.google.com/gke-nodepool",
	"kubernetes.azure.com/agentpool", "doks.digitalocean.com/node-pool", "kops.k8s.io/instancegroup",
	"node-role.kubernetes.io/control-plane",
}

func poolOf(n corev1.Node) string {
	for _, label := range poolLabels {
		if value, has := n.Labels[label]; has {
			return label + "=" + value
		}
	}
	return ""
}

// tally collects the nodes' answers.
type tally struct {
	pools    map[string]*members
	noAnswer []Silent
}

// members is one pool. names has its nodes in the order in which they were added.
type members struct {
	settings compare.Pool
	names    []string
}

func (t *tally) add(pool, node string, snapshot *facts.Snapshot) {
	if t.pools[pool] == nil {
		t.pools[pool] = &members{}
	}
	t.pools[pool].settings.Add(snapshot)
	t.pools[pool].names = append(t.pools[pool].names, node)
}

func (t *tally) result() Result {
	r := Result{Version: 1, Pools: []Pool{}, NoAnswer: t.noAnswer}
	slices.SortFunc(r.NoAnswer, func(a, b Silent) int { return cmp.Compare(a.Node, b.Node) })
	for _, name := range slices.Sorted(maps.Keys(t.pools)) {
		r.Pools = append(r.Pools, t.pools[name].pool(name))
	}
	return r
}

func (m *members) pool(name string) Pool {
	// Fewer nodes than this can all differ by chance.
	const manyNodes = 5
	named := func(nodes []int32) []string {
		return slices.Sorted(slices.Values(xslices.Map(nodes, func(node int32) string { return m.names[node] })))
	}
	pool := Pool{Name: name, Nodes: len(m.names), Differences: []Difference{}}
	for _, split := range m.settings.Splits() {
		if len(split.Groups) >= manyNodes && split.Groups[0].Count == 1 {
			pool.PerNode = append(pool.PerNode, split.Name)
			continue
		}
		values := xslices.Map(split.Groups, func(g compare.Group) Value { return Value{g.Value, g.Count, named(g.Nodes)} })
		pool.Differences = append(pool.Differences, Difference{split.Topic, split.Name, values})
	}
	// The nodes answer in any order, and the output should not depend on that.
	slices.Sort(pool.PerNode)
	slices.SortFunc(pool.Differences, func(a, b Difference) int { return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Name, b.Name)) })
	for _, gap := range m.settings.Gaps() {
		pool.NotCompared = append(pool.NotCompared, Gap{gap.Topic, named(gap.Nodes)})
	}
	return pool
}
