package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodewhy/nodewhy/agent/canary/inside"
	"github.com/nodewhy/nodewhy/cli/internal/canary"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
)

func newCanary(g *globals) *cobra.Command {
	var (
		cluster  clusterFlags
		options  canary.Options
		selector string
	)
	cmd := &cobra.Command{
		Use:   "canary (NODE | --selector SELECTOR)",
		Short: "Start a real pod on a node, or on each of a pool, and test its network from inside",
		Long: `Start one unprivileged pod on a node, from the image of the agent that runs there, and time
each stage. From inside it tests the gateway, other nodes, full-size packets, the API Service
and DNS. The node may be cordoned. The pod is always deleted.

Exit status: 0 all worked, 1 a stage failed or a node has a fault, 2 a node could not be tested.`,
		Example:           "  kubectl nodewhy canary node1\n  kubectl nodewhy canary -l pool=new --pull",
		Args:              wants("a Node's name or --selector", 0, 1),
		ValidArgsFunction: cluster.completeNodes(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if (len(args) == 0) == (selector == "") {
				return fmt.Errorf("canary takes a Node's name or --selector; see `%s --help`", cmd.CommandPath())
			}
			if selector == "" {
				options.Node, err = nodeName(args[0])
			}
			if err := cmp.Or(err, validateCanary(options)); err != nil {
				return err
			}
			client, err := cluster.connect()
			if err != nil {
				return err
			}
			if options.OwnNamespace, err = cluster.namespace(); err != nil {
				return err
			}
			// These signals must not end the process before the pod is deleted.
			signal.Ignore(syscall.SIGPIPE)
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()

			if selector != "" {
				pool, err := canary.RunPool(ctx, client, selector, options, progressTo(cmd.ErrOrStderr(), "Starting a pod on"))
				if err != nil {
					return err
				}
				return printCanaryPool(cmd, g, pool)
			}
			progress := canary.Printer{Printer: progressPrinter(cmd, g)}
			report, err := canary.Run(ctx, client, options, progress)
			if err != nil {
				return err
			}
			err = printResult(cmd, g, report, func(p *terminal.Printer) { canary.Printer{Printer: p}.End(report, time.Now()) })
			return exitWith(err, !report.OK, false)
		},
	}
	cluster.addTo(cmd)
	cluster.addNamespace(cmd, &options.Namespace, "the pod's `namespace` (default: the agent's, or else one that you may use)")
	flags := cmd.Flags()
	flags.StringVar(&options.Image, "image", "", "nodewhy's `image` (default: the agent's on that node)")
	flags.StringVarP(&selector, "selector", "l", "", "test every Node that matches this label `selector`")
	flags.BoolVar(&options.Pull, "pull", false, "pull nodewhy's image from its registry, even if the node has it")
	flags.StringVar(&options.PullImage, "pull-image", "", "also pull this `image`, such as one of your own; it is never run")
	flags.DurationVar(&options.Timeout, "timeout", time.Minute, "how long the pod may take to start")
	return cmd
}

func printCanaryPool(cmd *cobra.Command, g *globals, pool canary.PoolReport) error {
	err := printResult(cmd, g, pool, func(p *terminal.Printer) { canary.Printer{Printer: p}.Pool(pool, time.Now()) })
	if err == nil && len(pool.Failed()) == 0 && len(pool.Untested) > 0 {
		return fmt.Errorf("%s could not be tested", terminal.Count(len(pool.Untested), "node"))
	}
	return exitWith(err, !pool.OK, false)
}

func validateCanary(options canary.Options) error {
	if options.Timeout <= 0 || options.Timeout > time.Hour {
		return errors.New("--timeout must be above 0 and at most 1h")
	}
	return validName(cmp.Or(options.Namespace, "default"), "a namespace's")
}

// newCanaryInside is what the canary's pod runs.
func newCanaryInside() *cobra.Command {
	return newInside(canary.InsideCommand, "the pod that `nodewhy canary` creates", inside.Run)
}
