package cli

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodewhy/nodewhy/agent/nodelogs"
	"github.com/nodewhy/nodewhy/cli/internal/logs"
	"github.com/nodewhy/nodewhy/cli/internal/node"
)

// logsWriter writes a node's logs. problems lists those that could not be read.
type logsWriter func(out io.Writer) (problems []string, err error)

func newLogs(g *globals) *cobra.Command {
	var (
		cluster     clusterFlags
		asker       node.Asker
		back        = period(time.Hour)
		archivePath string
	)
	cmd := &cobra.Command{
		Use:   "logs [NODE]",
		Short: "Print a node's kubelet, runtime and kernel logs, without secrets",
		Long: `Print a node's kubelet, runtime and kernel logs in time order, without secrets, in a form that
explain reads. --since reaches into earlier boots, if the node's journal keeps them.

It runs one fixed command in the agent's pod, so it needs pods/exec there. The chart's on-call role
allows that command and no other. With no NODE, it reads the node that it runs on, as root.

Exit status: 0 all was read, 2 no logs came or they broke off, 3 one log or one part of the archive
could not be read.`,
		Example: "  kubectl nodewhy logs worker-3 --since 30m\n  kubectl nodewhy logs worker-3 | kubectl nodewhy explain\n" +
			"  kubectl nodewhy logs worker-3 --since 12h --archive worker-3.tar.gz",
		Args:              wants("a Node's name", 0, 1),
		ValidArgsFunction: cluster.completeNodes(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			since := time.Duration(back)
			switch {
			case g.WantsJSON():
				return errors.New("logs are text, and have no JSON form; `explain --output json` reads them")
			case len(args) == 0 && cmd.Flags().Changed("archive"):
				return errors.New("--archive needs a Node's name; on the node itself, save the output of logs and snapshot")
			case len(args) == 0:
				return printLogs(cmd, func(out io.Writer) ([]string, error) { return writeOwnLogs(cmd, g, since, out) })
			}
			name, err := nodeName(args[0])
			if err != nil {
				return err
			}
			if asker.Client, err = cluster.connect(); err != nil {
				return err
			}
			target, err := asker.Get(cmd.Context(), name)
			if err != nil {
				return err
			}
			fetch := func(out io.Writer) ([]string, error) { return logs.Fetch(cmd.Context(), asker, target, since, out) }
			if cmd.Flags().Changed("archive") {
				return writeArchive(cmd, archivePath, name, archiveParts(cmd.Context(), asker, name, fetch))
			}
			return printLogs(cmd, fetch)
		},
	}
	cluster.addTo(cmd)
	cluster.addNamespace(cmd, &asker.AgentNamespace, agentNamespaceUsage)
	flags := cmd.Flags()
	flags.Var(&back, "since", "how far to go back, such as 30m, 12h or 2d")
	flags.StringVar(&archivePath, "archive", "", "write the logs, snapshot, report and history to a new .tar.gz `file` (- is standard output)")
	return cmd
}

func printLogs(cmd *cobra.Command, write logsWriter) error {
	problems, err := write(cmd.OutOrStdout())
	for _, problem := range problems {
		cmd.PrintErrln("nodewhy: the logs are incomplete:", problem)
	}
	return exitWith(err, false, len(problems) > 0)
}

func writeOwnLogs(cmd *cobra.Command, g *globals, since time.Duration, out io.Writer) (problems []string, err error) {
	options, err := ownLogsOptions(cmd, g, since)
	if err != nil {
		return nil, err
	}
	problems, err = nodelogs.Write(cmd.Context(), out, options)
	if errors.Is(err, nodelogs.ErrNotANode) {
		err = fmt.Errorf("%w; name a node: %s NODE", err, cmd.CommandPath())
	}
	return problems, err
}

func ownLogsOptions(cmd *cobra.Command, g *globals, since time.Duration) (nodelogs.Options, error) {
	look := lookFlags{timeout: 10 * time.Second}
	likeTheAgent(cmd, g, &look)
	config, err := g.config()
	return nodelogs.Options{Config: config, Look: look.options(g), Since: since}, err
}

// newLogsInside is what `logs NODE` runs in the agent's pod. It parses no flag, so its caller can't make it read another file.
func newLogsInside(g *globals) *cobra.Command {
	return &cobra.Command{
		Use: nodelogs.Command + " SECONDS", Hidden: true, DisableFlagParsing: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			seconds, err := strconv.ParseUint(args[0], 10, 32)
			if err != nil {
				return fmt.Errorf("%.40q is not a number of seconds", args[0])
			}
			options, err := ownLogsOptions(cmd, g, time.Duration(seconds)*time.Second)
			if err != nil {
				return err
			}
			return nodelogs.Serve(cmd.Context(), cmd.OutOrStdout(), options)
		},
	}
}
