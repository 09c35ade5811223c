package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodewhy/nodewhy/agent"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/cli/internal/story"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
)

// staleReport is the age at which the NodewhyAgentStale alert fires.
const staleReport = 2 * time.Minute

const sinceUsage = "print what happened in this time, such as 30m, 12h or 2d"

func newStatus(g *globals) *cobra.Command {
	var (
		address string
		verbose bool
		since   period
	)
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Print the running agent's report, with its pending findings",
		Long: `Print the running agent's report, with its evidence and its pending findings.
The agent serves it on loopback only, so run this on the node or in the agent's pod:

  kubectl -n kube-system exec POD -- nodewhy status`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			state, err := agent.FetchReport(cmd.Context(), address, story.PeriodToAsk(time.Duration(since)))
			switch {
			case err != nil:
				return err
			case state == nil, state.Version == finding.ReportVersion && state.Time.IsZero():
				fmt.Fprintln(cmd.ErrOrStderr(), "The agent is starting, and has no report yet.")
				return exitUnchecked
			case state.Version != finding.ReportVersion:
				return fmt.Errorf("%s serves a report of version %d, expected %d", address, state.Version, finding.ReportVersion)
			}
			now := time.Now()
			state.Story = story.Tell(story.Sources{Report: state, Now: now}, time.Duration(since))
			err = printResult(cmd, g, state, func(p *terminal.Printer) {
				if since != 0 {
					story.Print(p, state.Node, state.Story, now)
					printNow(p, state, now)
				} else {
					story.PrintRecent(p, state.Story, now, "nodewhy status")
					printStatus(p, state, verbose)
				}
			})
			return exitWith(err, state.HasCritical(), isInconclusive(state.Report) || time.Since(state.Time) > staleReport)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&address, "address", cmp.Or(os.Getenv("NODEWHY_ADDRESS"), "127.0.0.1:20260"),
		"the agent's `host:port`; NODEWHY_ADDRESS sets the default")
	flags.BoolVarP(&verbose, "verbose", "v", false, "list every check, change and ended finding")
	flags.Var(&since, "since", sinceUsage)
	return cmd
}

// printNow ends a story with the node's present state.
func printNow(p *terminal.Printer, state *finding.AgentReport, now time.Time) {
	if state.Story.RecordedSince.IsZero() {
		p.Field("history", "This agent has recorded nothing from before its start: it is of a release that stores no history.")
	}
	if age := now.Sub(state.Time); age > staleReport {
		p.Field("stale", "The agent's last report is "+terminal.Age(age)+" old.")
	}
	roots := xslices.Map(xslices.Filter(state.Findings, finding.Finding.IsRoot), func(f finding.Finding) string {
		return fmt.Sprintf("%s (%s)", f.Reason, f.Severity)
	})
	present := cmp.Or(strings.Join(roots, ", "), "no finding is raised")
	if isInconclusive(state.Report) || len(state.Pending) > 0 {
		present += ", and not everything is decided"
	}
	p.Field("now", present+". Without --since, this command prints the whole report.")
}

func printStatus(p *terminal.Printer, state *finding.AgentReport, verbose bool) {
	for _, pending := range state.Pending {
		p.Heading("pending", pending.Reason, terminal.Since(pending.Since, state.Time))
		p.Prose(pending.Message)
		p.Field("held", pending.Why)
		p.Field("evidence", pending.Evidence...)
		if pending.IsRoot() && pending.Fix != "" {
			p.Field("fix", strings.Split(pending.Fix, "\n")...)
		} else if !pending.IsRoot() {
			p.Field("cause", string(pending.CausedBy))
		}
		p.Line("")
	}
	p.Report(state.Report, len(state.Pending), verbose)
	p.History(state.History, state.Time, verbose)
	p.Changes(state.Changes, state.Time, verbose)
	if len(state.History)+len(state.Changes) > 0 {
		p.Line("")
	}

	conditions := xslices.Map(state.Conditions, func(c finding.Condition) string { return c.Type + "=" + string(c.Status) })
	p.Line("%s", p.Paint(terminal.Faint, fmt.Sprintf("Updated %s ago, with %d pending. %s",
		terminal.Age(time.Since(state.Time)), len(state.Pending), strings.Join(conditions, " "))))
	if time.Since(state.Time) > staleReport {
		p.Line("%s", p.Paint(terminal.Yellow, "This report is stale: `nodewhy check` reads the node again."))
	}
}
