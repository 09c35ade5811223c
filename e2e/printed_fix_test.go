package e2e

import (
	"strings"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// manualCure takes the place of the printed fix in a table of incidents. A row that has none is cured by running the
// fix that nodewhy prints, so every row either proves its fix or says why no command can be printed.
type manualCure struct {
	because string
	step    lab.Step
}

func byHand(because string, step lab.Step) manualCure { return manualCure{because, step} }

// Why no command on the node can cure a fault.
const (
	betweenNodes = "the culprit is in the network between the nodes"
	onOtherHost  = "the culprit is on another machine"
	inAProgram   = "the culprit is inside a program that the node needs, and only its owner can repair it"
)

// orPrintedFix cures the fault of a finding.
func (m manualCure) orPrintedFix(c *lab.Cluster, found lab.Finding) {
	c.T.Helper()
	if m.step == nil {
		runFix(c, found)
		return
	}
	c.T.Logf("%s is cured by hand, because %s", found.Reason, m.because)
	m.step(c)
}

// rootOf returns the finding whose fix nodewhy prints for a reason: its root cause.
func rootOf(report lab.Report, reason string) lab.Finding {
	found, _ := report.Find(reason)
	if found.CausedBy != "" {
		found, _ = report.Find(found.CausedBy)
	}
	return found
}

// runPrintedFix runs the fix that `check` prints for a reason.
func runPrintedFix(reason string) lab.Step {
	return func(c *lab.Cluster) {
		found, _ := c.Check().Find(reason)
		runFix(c, found)
	}
}

// runFix runs the commands in a finding's fix. It skips sentences, which begin with a capital letter, and questions to nodewhy.
func runFix(c *lab.Cluster, found lab.Finding) {
	c.T.Helper()
	c.T.Logf("running the printed fix of %s:\n%s", found.Reason, found.Fix)
	ran := 0
	for line := range strings.Lines(found.Fix) {
		command, _, _ := strings.Cut(strings.TrimSpace(line), "  # ")
		switch args, isKubectl := strings.CutPrefix(command, "kubectl "); {
		case command == "", command[:1] != strings.ToLower(command[:1]), strings.HasPrefix(command, "kubectl nodewhy "):
			continue
		case isKubectl:
			c.Kubectl(strings.Fields(args)...)
		default:
			c.Sh(lab.Node1, command)
		}
		ran++
	}
	if ran == 0 {
		c.T.Fatalf("the fix has no command: %+v", found)
	}
}
