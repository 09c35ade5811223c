package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodewhy/nodewhy/agent/command"
	"github.com/nodewhy/nodewhy/cli/internal/archive"
	"github.com/nodewhy/nodewhy/cli/internal/node"
)

// wholeHistory is the period of an archive's story. The history is small, and a post-mortem may need more of it than of the logs.
const wholeHistory = 365 * 24 * time.Hour

// archiveParts has the logs last, since they take longest and the rest should show the node as it was when the user asked.
func archiveParts(ctx context.Context, asker node.Asker, name string, writeLogs logsWriter) []archive.Part {
	return []archive.Part{
		{Name: archive.Snapshot, Write: func(out io.Writer) error {
			snapshot, err := asker.Snapshot(ctx, name)
			if err == nil {
				_, err = out.Write(snapshot)
			}
			return err
		}},
		{Name: archive.Report, Write: func(out io.Writer) error {
			view, err := asker.LookBack(ctx, name, wholeHistory)
			if err != nil {
				return err
			}
			return errors.Join(view.NoReport, command.PrintJSON(out, view.Answer()))
		}},
		{Name: archive.Logs, Write: func(out io.Writer) error {
			problems, err := writeLogs(out)
			if err == nil && len(problems) > 0 {
				return errors.New(strings.Join(problems, "; "))
			}
			return err
		}},
	}
}

// writeArchive never replaces a file: an earlier archive may be the only record of a fault.
func writeArchive(cmd *cobra.Command, path, node string, parts []archive.Part) error {
	var outcomes []archive.Outcome
	var err error
	switch {
	case path == "":
		return errors.New("--archive needs a file, or - for standard output")
	case path == "-" && isTerminal(cmd.OutOrStdout()):
		return errors.New("an archive is binary: redirect standard output, or give --archive a file")
	case path == "-":
		outcomes, err = archive.Write(cmd.OutOrStdout(), node, parts)
	default:
		outcomes, err = createArchive(path, node, parts)
	}
	if err != nil {
		return fmt.Errorf("writing the archive: %w", err)
	}
	if path != "-" {
		cmd.PrintErrln("Wrote", path)
	}
	for _, outcome := range outcomes {
		cmd.PrintErrln(" ", outcome)
	}
	return exitWith(nil, false, slices.ContainsFunc(outcomes, func(o archive.Outcome) bool { return o.Problem != nil }))
}

func createArchive(path, node string, parts []archive.Part) ([]archive.Outcome, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	outcomes, err := archive.Write(file, node, parts)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path) // it could not be unpacked anyway
	}
	return outcomes, err
}
