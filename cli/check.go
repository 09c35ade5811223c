package cli

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodewhy/nodewhy/agent"
	"github.com/nodewhy/nodewhy/agent/command"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/cli/internal/archive"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
	"github.com/nodewhy/nodewhy/internal/snapshotfile"
	"github.com/nodewhy/nodewhy/internal/timeline"
)

// example was recorded on a lab node with a leftover Calico config.
//
//go:embed example.json
var example []byte

const notANode = "This machine is not a Kubernetes node (no kubelet found). " +
	"To see a broken node's report, run: nodewhy check --example"

func newCheck(g *globals) *cobra.Command {
	var (
		from                string
		look                lookFlags
		verbose, useExample bool
	)
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Check this node once, and print a report",
		Long: `Check this node once, and print a report immediately, with no hold times. Run it as root.
It needs no cluster access, and changes nothing.

Beside a running agent, or in its pod, it takes that agent's --config, --path.rootfs and
--node-name unless you give your own; --config= turns the config off.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			isSaved := useExample || cmd.Flags().Changed("from")
			if !isSaved {
				likeTheAgent(cmd, g, &look)
			}
			config, err := g.config()
			if err != nil {
				return err
			}
			var snapshot *facts.Snapshot
			switch {
			case useExample:
				snapshot, _, err = snapshotfile.Read(bytes.NewReader(example))
			case isSaved && from == "":
				err = errors.New("--from needs a file, or - for standard input")
			case isSaved:
				snapshot, err = loadSnapshot(cmd, from)
			default:
				snapshot, err = agent.Look(cmd.Context(), config, look.options(g))
			}
			if err != nil {
				return err
			}
			labels := snapshot.OverrideLabels
			// A saved snapshot has the labels that the config at that time needed.
			if isSaved && snapshot.Node.Value.Labels != nil {
				labels = snapshot.Node.Value.Labels
			}
			config, err = config.For(labels)
			if err != nil {
				return err
			}
			report := timeline.Annotate(config.Evaluate(snapshot), snapshot)
			err = printResult(cmd, g, report, func(p *terminal.Printer) { printCheck(p, report, snapshot, look.agentConfig, verbose) })
			// Exit 0 would pass a node whose root was mounted in the wrong place.
			return exitWith(err, report.HasCritical(), isInconclusive(report) || !snapshot.IsKubernetes())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&from, "from", "", "check a saved snapshot, or the `file` of logs --archive (- is standard input)")
	flags.BoolVar(&useExample, "example", false, "check the bundled snapshot of a broken node")
	flags.BoolVarP(&verbose, "verbose", "v", false, "list every check, what was found and how, and when files changed")
	look.addTo(cmd)
	cmd.MarkFlagsMutuallyExclusive("from", "example")
	return cmd
}

// lookFlags are those of the commands that read this node once.
type lookFlags struct {
	nodeName string
	timeout  time.Duration

	// agentConfig is the path of the running agent's config file, if that is used. labels are the node labels that it uses.
	agentConfig string
	labels      map[string]string
}

func (f *lookFlags) addTo(cmd *cobra.Command) {
	command.AddNodeNameFlag(cmd, &f.nodeName)
	cmd.Flags().DurationVar(&f.timeout, "timeout",
		10*time.Second, "how long to wait for a slow node; checks that take longer are reported as unknown")
}

func (f *lookFlags) options(g *globals) agent.LookOptions {
	return agent.LookOptions{Rootfs: g.Rootfs, ConfigFile: g.ConfigFile, NodeName: f.nodeName, Timeout: f.timeout, Labels: f.labels}
}

// loadSnapshot reads a file, or standard input for "-". It warns on standard error if the snapshot was edited.
func loadSnapshot(cmd *cobra.Command, path string) (*facts.Snapshot, error) {
	input := cmd.InOrStdin()
	if path == "-" {
		path = "standard input"
	} else {
		file, err := os.Open(path)
		if err != nil {
			return nil, fmt.Errorf("reading a snapshot: %w", err)
		}
		defer file.Close()
		input = file
	}
	input, err := archive.SnapshotIn(cmd.Context(), input)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	snapshot, edited, err := snapshotfile.Read(input)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if edited {
		cmd.PrintErrf("%s: this file was edited after nodewhy wrote it, so the result may not be true of the node\n", path)
	}
	snapshotfile.RedactErrors(snapshot)
	return snapshot, nil
}

func printCheck(p *terminal.Printer, report finding.Report, snapshot *facts.Snapshot, agentConfig string, verbose bool) {
	if !snapshot.IsKubernetes() {
		p.Line(notANode)
		return
	}
	p.Report(report, 0, verbose)
	if agentConfig != "" {
		p.Field("config", "the running agent's, "+agentConfig)
	}
	if verbose {
		p.Discoveries(snapshot.Discoveries())
		p.Changes(report.Changes, report.Time, verbose)
	}
}
