package fleet

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
)

const (
	// briefNodes is how many nodes of a group are named, unless all are asked for.
	briefNodes = 10
	// maxText limits the text from a Node object that is printed.
	maxText = 640
)

// Print writes the summary. Without all, it names only the first few nodes of each group.
func (s *Summary) Print(p *terminal.Printer, now time.Time, all bool) {
	faulty := map[string]bool{}
	for _, fault := range s.Faults {
		s.printFault(p, finding.Critical, fault, now, all)
		for _, node := range fault.Nodes {
			faulty[node.Name] = true
		}
	}
	for _, warning := range s.Warnings {
		s.printFault(p, finding.Warning, warning, now, all)
	}
	totals := fmt.Sprintf("%s: %d healthy, %d with a fault", terminal.Count(s.Nodes, "node"), s.Healthy, len(faulty))
	if s.Warned > 0 {
		totals += fmt.Sprintf(", %d with a warning", s.Warned)
	}
	for _, group := range []struct {
		name, meaning string
		nodes         []Node
	}{
		{"stale", "Conditions may be out of date", s.Stale},
		{"unknown", "Not known to be healthy", s.Unknown},
		{"absent", "No conditions, and no agent answered", s.Absent},
	} {
		if len(group.nodes) > 0 {
			p.Heading(finding.Severity(group.name), finding.Code(group.meaning), terminal.Count(len(group.nodes), "node"))
			printNodes(p, group.nodes, s.Cordoned, now, all)
			p.Line("")
			totals += fmt.Sprintf(", %d %s", len(group.nodes), group.name)
		}
	}
	if len(s.Cordoned) > 0 {
		p.Heading("cordoned", "No new pods go there", terminal.Count(len(s.Cordoned), "node"))
		printNodes(p, s.Cordoned, nil, now, all)
		p.Line("")
		totals += fmt.Sprintf("; %d cordoned", len(s.Cordoned))
	}
	s.printEnded(p, now, all)
	p.Line("%s", totals)
	if s.NoEvents != "" {
		p.Field("not seen", "cleared findings: "+s.NoEvents)
	}
	if s.NoAgents != "" {
		p.Field("not seen", "whether the agents run: "+s.NoAgents)
	}
}

func (s *Summary) printFault(p *terminal.Printer, severity finding.Severity, fault Fault, now time.Time, all bool) {
	p.Heading(severity, finding.Code(fault.Reason), terminal.Count(len(fault.Nodes), "node"))
	printNodes(p, fault.Nodes, s.Cordoned, now, all)
	if fault.Measured {
		p.Field("measured", "no cause is known on these nodes; it may lie outside them")
	}
	if fault.ControlPlane {
		p.Field("affects", "the control plane, and so the whole cluster")
	}
	p.Field("details", "kubectl nodewhy node "+finding.Quote(fault.Nodes[0].Name))
	if fault.Kubernetes {
		p.Field("source", "Kubernetes' own condition on the Node")
	} else {
		p.Field("runbook", "nodewhy reasons "+finding.Quote(fault.Reason))
	}
	p.Line("")
}

// printNodes prints a line for each node, and its message where that differs from the one above.
func printNodes(p *terminal.Printer, nodes, cordoned []Node, now time.Time, all bool) {
	shown := brief(nodes, all)
	width := terminal.Widest(shown, func(n Node) string { return n.Name })
	var above string
	for _, node := range shown {
		line := fmt.Sprintf("%-*s   %s", width, finding.Printable(node.Name, maxText), terminal.Since(node.Since, now))
		line = strings.TrimRight(line, " ")
		if _, is := slices.BinarySearchFunc(cordoned, node, byName); is {
			line += "   cordoned"
		}
		p.Line("  %s", line)
		// The fix is left to `node`, which prints it whole. Half a command is dangerous to copy.
		message, _ := finding.ParseDescription(node.Message)
		if message != "" && message != above {
			p.Line("    %s", finding.Printable(message, maxText))
		}
		above = message
	}
	printHidden(p, len(nodes)-len(shown))
}

func brief[Entry any](entries []Entry, all bool) []Entry {
	if all {
		return entries
	}
	return entries[:min(len(entries), briefNodes)]
}

func printHidden(p *terminal.Printer, hidden int) {
	if hidden > 0 {
		p.Line("  and %d more; --verbose lists them", hidden)
	}
}
