package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodewhy/nodewhy/cli/internal/node"
	"github.com/nodewhy/nodewhy/cli/internal/story"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
)

func newNode(g *globals) *cobra.Command {
	var (
		cluster           clusterFlags
		asker             node.Asker
		verbose, snapshot bool
		since             period
	)
	cmd := &cobra.Command{
		Use:     "node NAME",
		Aliases: []string{"nodes", "no"},
		Short:   "Print a node's whole report, through the API server",
		Long: `Print the whole report of a node's agent, with evidence, recent changes and cleared findings.
If kubelet or the agent is down, print what the Node's conditions and Events hold.

With --since, print what happened in that time: changes, findings, NotReady spells
and their causes, reboots, stalls and the agent's restarts.

It needs to get nodes, list pods, and port-forward to the agent's pod.`,
		Example: `  kubectl nodewhy node worker-3
  kubectl nodewhy node worker-3 --since 12h
  kubectl nodewhy node worker-3 --snapshot >worker-3.json`,
		Args:              wants("a Node's name", 1, 1),
		ValidArgsFunction: cluster.completeNodes(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := nodeName(args[0])
			if err != nil {
				return err
			}
			asker.Client, err = cluster.connect()
			if err != nil {
				return err
			}
			if snapshot {
				content, err := asker.Snapshot(cmd.Context(), name)
				if err != nil {
					return err
				}
				_, err = cmd.OutOrStdout().Write(content)
				return err
			}
			view, err := asker.LookBack(cmd.Context(), name, time.Duration(since))
			if err != nil {
				return err
			}
			err = printResult(cmd, g, view.Answer(), func(p *terminal.Printer) {
				if since != 0 {
					printNodeStory(p, view)
				} else {
					printNode(p, view, verbose)
				}
			})
			isIncomplete := view.NoReport != nil || view.Now.Sub(view.State.Time) > staleReport
			return exitWith(err, view.State.HasCritical(), isInconclusive(view.State.Report) || isIncomplete)
		},
	}
	cluster.addTo(cmd)
	cluster.addNamespace(cmd, &asker.AgentNamespace, agentNamespaceUsage)
	flags := cmd.Flags()
	flags.BoolVarP(&verbose, "verbose", "v", false, "list every check")
	flags.BoolVar(&snapshot, "snapshot", false, "print what the agent sees, as JSON free of secrets, for a bug report")
	flags.Var(&since, "since", sinceUsage)
	cmd.MarkFlagsMutuallyExclusive("since", "snapshot")
	return cmd
}

// nodeName also takes what `kubectl get nodes --output name` prints.
func nodeName(arg string) (string, error) {
	name := strings.TrimPrefix(strings.TrimPrefix(arg, "nodes/"), "node/")
	return name, validName(name, "a Node's")
}

func printNode(p *terminal.Printer, view node.View, verbose bool) {
	view.PrintKubernetes(p)
	story.PrintRecent(p, view.State.Story, view.Now, "kubectl nodewhy node "+view.Node.Name)
	if view.NoReport != nil {
		view.PrintPartial(p)
		return
	}
	// Times are shown in the reader's zone, not the node's.
	state := *view.State
	state.Time = state.Time.In(view.Now.Location())
	printStatus(p, &state, verbose)
}

func printNodeStory(p *terminal.Printer, view node.View) {
	story.Print(p, view.Node.Name, view.State.Story, view.Now)
	if view.NoReport != nil {
		p.Field("history", "It is on the node, and can be read when the agent answers again. Events usually last an hour.")
		view.PrintNoReport(p)
		return
	}
	if view.NoEvents != nil {
		p.Field("no Events", view.NoEvents.Error())
	}
	printNow(p, view.State, view.Now)
}
