// Package archive writes and reads the .tar.gz of `nodewhy logs --archive`.
package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/cli/internal/explain/bundle"
	"github.com/nodewhy/nodewhy/internal/buildinfo"
)

// The files of an archive. They are in one folder, whose name is folderPrefix and the node's.
const (
	Logs     = "logs.txt"
	Snapshot = "snapshot.json"
	Report   = "report.json"
	contents = "contents.txt"

	folderPrefix = "nodewhy-"
)

// Part is one file of an archive. What Write has written before it fails is kept.
type Part struct {
	Name  string
	Write func(io.Writer) error
}

// Outcome says how much of a part is in the archive, and why not all.
type Outcome struct {
	Name    string
	Bytes   int64
	Problem error
}

func (o Outcome) String() string {
	const maxProblemBytes = 2048
	switch {
	case o.Problem == nil:
		return fmt.Sprintf("%s: %d bytes", o.Name, o.Bytes)
	case o.Bytes == 0:
		return fmt.Sprintf("%s is missing: %s", o.Name, finding.Printable(o.Problem.Error(), maxProblemBytes))
	default:
		return fmt.Sprintf("%s is incomplete: %s", o.Name, finding.Printable(o.Problem.Error(), maxProblemBytes))
	}
}

// Write writes an archive of the parts. One that fails is noted in the archive. The error is for a failure of the archive itself.
func Write(out io.Writer, node string, parts []Part) (outcomes []Outcome, err error) {
	// A tar file's header has its size, so each part goes to disk first.
	spool, err := os.CreateTemp("", "nodewhy-part-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	compressor := gzip.NewWriter(out)
	files, now := tar.NewWriter(compressor), time.Now()
	add := func(name string, size int64, content io.Reader) error {
		header := &tar.Header{Name: path.Join(folderPrefix+node, name), Size: size, Mode: 0o600, ModTime: now}
		if err := files.WriteHeader(header); err != nil {
			return err
		}
		_, err := io.Copy(files, content)
		return err
	}
	summary := fmt.Sprintf("The node %s at %s, by nodewhy %s.\n", node, now.UTC().Format(time.RFC3339), buildinfo.Version()) +
		"Read this archive with `nodewhy explain FILE` and `nodewhy check --from FILE`.\n\n"
	var start int64
	for _, part := range parts {
		problem := part.Write(spool)
		end, err := spool.Seek(0, io.SeekCurrent)
		if err == nil && end > start {
			err = add(part.Name, end-start, io.NewSectionReader(spool, start, end-start))
		}
		if err != nil {
			return nil, err
		}
		outcome := Outcome{Name: part.Name, Bytes: end - start, Problem: problem}
		outcomes, summary, start = append(outcomes, outcome), summary+outcome.String()+"\n", end
	}
	return outcomes, errors.Join(add(contents, int64(len(summary)), strings.NewReader(summary)), files.Close(), compressor.Close())
}

// IsBesideLogs reports whether a path is that of an archive's file other than its logs, packed or not.
func IsBesideLogs(file string) bool {
	folder, name := path.Split(filepath.ToSlash(file))
	return strings.HasPrefix(path.Base(folder), folderPrefix) && slices.Contains([]string{Snapshot, Report, contents}, name)
}

// SnapshotIn returns the snapshot in an archive or a compressed file, or any other input as it is.
func SnapshotIn(ctx context.Context, input io.Reader) (io.Reader, error) {
	const gzipMagic, maxBytes = "\x1f\x8b", 64 << 20
	buffered := bufio.NewReader(input)
	if magic, _ := buffered.Peek(len(gzipMagic)); string(magic) != gzipMagic {
		return buffered, nil // an error comes again with the first read
	}
	var snapshot []byte
	why := "the archive has no " + Snapshot
	err := bundle.Walk(ctx, "the archive", buffered, func(member bundle.Member) error {
		name := path.Base(member.Path)
		if member.Packed && name != Snapshot && name != contents {
			return nil
		}
		content, err := io.ReadAll(io.LimitReader(member, maxBytes))
		if err != nil {
			return err
		}
		if name != contents {
			snapshot = content
		} else if _, rest, found := strings.Cut(string(content), Snapshot+" is missing"); found {
			reason, _, _ := strings.Cut(rest, "\n")
			why += reason
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case snapshot == nil:
		return nil, errors.New(why)
	}
	return bytes.NewReader(snapshot), nil
}
