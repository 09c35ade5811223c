package drift

import (
	"cmp"
	"fmt"

	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
)

// shortList is how many nodes, values or settings a list has, unless all were asked for.
const shortList = 5

// Print writes each pool's differences, and then what was not compared. verbose cuts no list short.
func (r Result) Print(p *terminal.Printer, verbose bool) {
	limit := func(length int) int {
		if verbose {
			return length
		}
		return min(length, shortList)
	}
	list := func(names []string) string { return terminal.List(names, limit(len(names))) }
	for _, pool := range r.Pools {
		for _, d := range pool.Differences {
			p.Line("%s", p.Paint(terminal.Bold, d.Name))
			majority, others := xslices.FindOrZero(d.Values, func(v Value) bool { return v.Nodes == nil }), d.Values
			if majority.Count > 0 {
				others = others[1:]
			}
			for _, v := range others[:limit(len(others))] {
				p.Prose(fmt.Sprintf("%s on %d of %d nodes: %s", cmp.Or(v.Value, "(none)"), v.Count, pool.Nodes, list(v.Nodes)))
			}
			if more := len(others) - limit(len(others)); more > 0 {
				p.Prose("and " + terminal.Count(more, "more value"))
			}
			if majority.Count > 0 {
				p.Prose(fmt.Sprintf("%s on the other %d", cmp.Or(majority.Value, "(none)"), majority.Count))
			}
			p.Line("")
		}
		p.Line("%s", p.Paint(terminal.Bold, pool.summary(len(r.Pools) > 1)))
		for _, gap := range pool.NotCompared {
			p.Field("not seen", gap.Topic+" on "+list(gap.Nodes))
		}
		if len(pool.PerNode) > 0 {
			p.Field("per node", "another value on every node: "+list(pool.PerNode))
		}
		p.Line("")
	}
	if len(r.NoAnswer) > 0 {
		p.Line("%s", p.Paint(terminal.Yellow, terminal.Count(len(r.NoAnswer), "node")+" did not answer."))
		for _, silent := range r.NoAnswer[:limit(len(r.NoAnswer))] {
			p.Prose(silent.Node + ": " + silent.Error)
		}
		p.Line("")
	}
	if r.Partial != "" {
		p.Field("not seen", r.Partial)
		return
	}
	p.Line("Not compared: each node's own names and addresses, secrets, environment values other than proxies,")
	p.Line("and the sysctls of single links and of IPC.")
}

func (p Pool) summary(hasOthers bool) string {
	nodes := terminal.Count(p.Nodes, "node")
	switch {
	case p.Name != "":
		nodes += " with " + p.Name
	case hasOthers:
		nodes += " with no pool label"
	}
	if p.Nodes == 1 {
		return "Only " + nodes + " answered, so there is nothing to compare it with."
	}
	return fmt.Sprintf("%s among %s.", terminal.Count(len(p.Differences), "difference"), nodes)
}
