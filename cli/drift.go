package cli

import (
	"github.com/spf13/cobra"

	"github.com/nodewhy/nodewhy/cli/internal/drift"
	"github.com/nodewhy/nodewhy/cli/internal/node"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
)

func newDrift(g *globals) *cobra.Command {
	var (
		cluster  clusterFlags
		asker    node.Asker
		selector string
		verbose  bool
	)
	cmd := &cobra.Command{
		Use:   "drift",
		Short: "Show the settings in which some nodes differ from the rest of their pool",
		Long: `Show the settings in which some nodes differ from the rest of their pool: kubelet's and the runtime's
config, limits and proxies, registry mirrors, sysctls, the kernel, the OS image and versions.
It asks each node's agent. Nodes are put into pools by the usual labels, unless --selector chooses one pool.

Exit status: 0 nothing differs, 1 something does, 2 wrong usage,
3 nothing differs but a node did not answer or could not read everything.`,
		Example: "  kubectl nodewhy drift\n  kubectl nodewhy drift -l pool=gpu",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if asker.Client, err = cluster.connect(); err != nil {
				return err
			}
			result, err := drift.Read(cmd.Context(), asker, selector, progressTo(cmd.ErrOrStderr(), "Asking"))
			if err != nil {
				return err
			}
			err = printResult(cmd, g, result, func(p *terminal.Printer) { result.Print(p, verbose) })
			return exitWith(err, result.Differs(), !result.Complete())
		},
	}
	cluster.addTo(cmd)
	cluster.addNamespace(cmd, &asker.AgentNamespace, agentNamespaceUsage)
	cmd.Flags().StringVarP(&selector, "selector", "l", "", "compare the Nodes that match this label `selector`, as one pool")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "name every node and every value")
	return cmd
}
