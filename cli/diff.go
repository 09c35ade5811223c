package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodewhy/nodewhy/cli/internal/diff"
	"github.com/nodewhy/nodewhy/cli/internal/node"
)

func newDiff(g *globals) *cobra.Command {
	var (
		cluster clusterFlags
		asker   node.Asker
	)
	readNode := func(cmd *cobra.Command, arg string) (diff.Input, error) {
		name, err := nodeName(arg)
		if err != nil {
			return diff.Input{}, err
		}
		asker.Client, err = cluster.connect()
		if err != nil {
			return diff.Input{}, fmt.Errorf("%s is not a file, so it was read as a node's name: %w", arg, err)
		}
		return diff.FromNode(cmd.Context(), asker, name)
	}
	cmd := &cobra.Command{
		Use:   "diff A B",
		Short: "Show what differs between two nodes, or two snapshots",
		Long: `Show what differs between two nodes, or two snapshots, leaving out what always differs.
Each of A and B is a snapshot's file (- is standard input), or else a Node. node/NAME is always a Node.

Exit status: 0 nothing differs, 1 something does, 2 wrong usage or input,
3 nothing differs but something could not be compared.`,
		Example: "  kubectl nodewhy diff worker-3 worker-4\n  kubectl nodewhy diff yesterday.json worker-3",
		Args:    wants("two nodes or snapshot files", 2, 2),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			// The shell offers files if no node's name matches.
			names, _ := cluster.completeNodes(2)(cmd, args, typed)
			return names, cobra.ShellCompDirectiveDefault
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "-" && args[1] == "-" {
				return errors.New("only one of the two can be standard input")
			}
			config, err := g.config()
			if err != nil {
				return err
			}
			var sides [2]diff.Input
			for i, arg := range args {
				side := &sides[i]
				if isSnapshotFile(arg) {
					side.Snapshot, err = loadSnapshot(cmd, arg)
				} else {
					*side, err = readNode(cmd, arg)
				}
				if err != nil {
					return err
				}
				own, err := config.For(side.Snapshot.Node.Value.Labels)
				if err != nil {
					return err
				}
				if side.Name = arg; side.Partial == "" {
					side.Report = own.Evaluate(side.Snapshot)
				}
			}
			result := diff.Of(sides[0], sides[1])
			isIncomplete := len(result.NotCompared) > 0 || result.Partial != ""
			return exitWith(printResult(cmd, g, result, result.Print), len(result.Differences) > 0, isIncomplete)
		},
	}
	cluster.addTo(cmd)
	cluster.addNamespace(cmd, &asker.AgentNamespace, agentNamespaceUsage)
	return cmd
}

// isSnapshotFile is also true of a path that does not exist, so that the error is about a file.
func isSnapshotFile(arg string) bool {
	if info, err := os.Stat(arg); err == nil && !info.IsDir() {
		return !strings.HasPrefix(arg, "node/")
	}
	_, err := nodeName(arg)
	return err != nil || strings.HasSuffix(arg, ".json")
}
