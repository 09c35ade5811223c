// Package cli is the command line: one file a command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"github.com/nodewhy/nodewhy/agent/command"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/onhost"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
	"github.com/nodewhy/nodewhy/internal/config"
)

// exitStatus is an error that only sets the exit status: the report has said the rest.
type exitStatus int

const (
	exitCritical  exitStatus = 1
	exitUsage     exitStatus = command.ExitUsage
	exitUnchecked exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs one command line and returns its exit status.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(append([]string{}, args...)) // cobra reads os.Args in place of nil
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" && errors.As(err, new(*url.Error)) {
		err = fmt.Errorf("%w\nIf the API server is down, log in to a control-plane node, and %s", err, onhost.RunCheck)
	}
	command.PrintError(stderr, "nodewhy", err)
	return int(exitUsage)
}

// globals are the flags that every command takes.
type globals struct{ command.Globals }

func (g *globals) config() (config.Config, error) { return config.Load(g.ConfigFile) }

func newRoot() *cobra.Command {
	g := &globals{}
	root := command.NewRoot("nodewhy", &g.Globals)
	root.Short = "Say why pods can't start or talk on a Kubernetes node"
	root.Long = `nodewhy says why pods can't start or talk on a Kubernetes node, and how to fix it.

From a laptop:  pod NAME, reach POD TARGET, node NAME, logs NODE, fleet, diff A B, drift, canary NODE
On a node:      check, logs

Exit status: 0 no critical finding, 1 a critical finding, 2 wrong usage or input,
3 no critical finding but something could not be checked.`
	if isCalled(os.Args[0], pluginPrefix) {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl nodewhy"}
	}
	root.AddCommand(
		newCheck(g),
		newExplain(g),
		newSnapshot(g),
		newStatus(g),
		newReasons(g),
		newPod(g),
		newNode(g),
		newLogs(g), newLogsInside(g),
		newDiff(g),
		newDrift(g),
		newFleet(g),
		newCleanup(g),
		newConfirm(g),
		newCanary(g),
		newCanaryInside(),
		newTracer(), newLayerComparison(),
		newReach(g),
		newReachInside(),
	)
	return root
}

// printResult writes a command's result as JSON if that was asked for, and otherwise with printText.
func printResult[T any](cmd *cobra.Command, g *globals, result T, printText func(*terminal.Printer)) error {
	if g.WantsJSON() {
		return command.PrintJSON(cmd.OutOrStdout(), result)
	}
	p := terminal.New(cmd.OutOrStdout())
	printText(p)
	return p.Err()
}

// progressPrinter writes to standard error if standard output is for JSON.
func progressPrinter(cmd *cobra.Command, g *globals) *terminal.Printer {
	if g.WantsJSON() {
		return terminal.New(cmd.ErrOrStderr())
	}
	return terminal.New(cmd.OutOrStdout())
}

// exitWith returns err if it is set, and otherwise the exit status for a result.
func exitWith(err error, isCritical, isUnchecked bool) error {
	switch {
	case err != nil:
		return err
	case isCritical:
		return exitCritical
	case isUnchecked:
		return exitUnchecked
	default:
		return nil
	}
}

// isInconclusive reports whether a check could not run, or pods fail and no evidence says whose fault that is.
func isInconclusive(report finding.Report) bool { return report.HasUnknown() || report.HasUndecided() }
