package cli

import (
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodewhy/nodewhy/cli/internal/fleet"
	"github.com/nodewhy/nodewhy/cli/internal/node"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
)

func newFleet(g *globals) *cobra.Command {
	var (
		cluster  clusterFlags
		asker    node.Asker
		selector string
		pageSize uint
		verbose  bool
	)
	cmd := &cobra.Command{
		Use:   "fleet",
		Short: "List the cluster's faults and warnings by cause",
		Long: `List the cluster's faults and warnings by cause, the nodes that are cordoned or whose agent
does not run, and the findings that cleared recently. It reads the Nodes' conditions, and asks
only the agents that write none. It needs permission to list Nodes, and says what else it could not read.
Installed as kubectl-nodewhy, this is also "kubectl nodewhy".`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if asker.Client, err = cluster.connect(); err != nil {
				return err
			}
			options := metav1.ListOptions{LabelSelector: selector, Limit: int64(pageSize)}
			summary, err := fleet.Read(cmd.Context(), asker, options, progressTo(cmd.ErrOrStderr(), "Asking"))
			if err != nil {
				return err
			}
			err = printResult(cmd, g, summary, func(p *terminal.Printer) { summary.Print(p, asker.Client.Now(), verbose) })
			return exitWith(err, len(summary.Faults) > 0, !summary.Complete())
		},
	}
	cluster.addTo(cmd)
	cluster.addNamespace(cmd, &asker.AgentNamespace, agentNamespaceUsage)
	flags := cmd.Flags()
	flags.StringVarP(&selector, "selector", "l", "", "only the Nodes that match this label `selector`")
	flags.UintVar(&pageSize, "chunk-size", 200, "how many Nodes to ask for at a time")
	flags.BoolVarP(&verbose, "verbose", "v", false, "name every node of a large group")
	return cmd
}
