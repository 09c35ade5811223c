package command

import (
	"github.com/spf13/cobra"

	"github.com/nodewhy/nodewhy/agent"
)

func newRun(g *Globals) *cobra.Command {
	var flags agent.RunOptions
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the agent: metrics, Node conditions and Events",
		Long: `Run the agent. It serves metrics, and in a pod or with --kubeconfig it also
writes this Node's conditions and Events.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			flags.Rootfs, flags.ConfigFile = g.Rootfs, g.ConfigFile
			return agent.Run(cmd.Context(), flags, g.Logger(cmd.ErrOrStderr()))
		},
	}
	set := cmd.Flags()
	set.StringVar(&flags.ListenAddress, "web.listen-address", ":20260", "the `address` for /metrics and /healthz")
	set.StringVar(&flags.WebConfigFile, "web.config.file", "", "an exporter-toolkit `file` that turns on TLS or authentication")
	set.StringVar(&flags.Kubeconfig, "kubeconfig", "", "the kubeconfig `file` to write conditions with (default: the pod's service account)")
	set.StringVar(&flags.APIServer, "api-server", "", "the API server's `URL` (default: the kubernetes Service, or kubelet's own server if that fails)")
	set.BoolVar(&flags.Conditions, "conditions", true, "write Node conditions and Events; --conditions=false serves metrics only")
	set.BoolVar(&flags.History, "history", true, "store the history in the host's /var/lib/nodewhy; --history=false keeps it in memory")
	AddNodeNameFlag(cmd, &flags.NodeName)
	return cmd
}
