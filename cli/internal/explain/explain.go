// Package explain reads and parses saved or pasted logs, and prints what a transcript.Transcript makes of them.
package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/logtext"
	"github.com/nodewhy/nodewhy/cli/internal/archive"
	"github.com/nodewhy/nodewhy/cli/internal/explain/bundle"
	"github.com/nodewhy/nodewhy/cli/internal/explain/transcript"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
	"github.com/nodewhy/nodewhy/internal/logline"
)

// maxNotes bounds what is said about inputs that were not read.
const maxNotes = 20

// Explainer reads inputs one after another, in constant memory, and then reports on them all.
type Explainer struct {
	catalogue *checks.Catalogue
	matcher   *logtext.Matcher
	// Progress, if set, is called now and then with an input's name and how many bytes of it have been read.
	Progress func(name string, read int64)

	transcript *transcript.Transcript
	errors     errorGroups

	// inputName and inputBytes are for Progress. They cover all the members of an archive.
	inputName          string
	inputBytes         int64
	inputs, lines, cut int
	notes              []finding.Check
	// packedBinaries are only counted, as a bundle has hundreds. So are the notes past maxNotes.
	packedBinaries, unlisted int
	// fullNames holds the first full name that was seen for each node's short one.
	fullNames map[string]string
}

// New returns an Explainer that knows the catalogue's signatures.
func New(catalogue *checks.Catalogue) *Explainer {
	lines := transcript.New(catalogue)
	return &Explainer{catalogue: catalogue, matcher: lines.Matcher(), transcript: lines, errors: errorGroups{}, fullNames: map[string]string{}}
}

// ReadPath reads a file, or every file in a folder.
func (e *Explainer) ReadPath(ctx context.Context, path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return e.readFile(ctx, path)
	}
	// The separator makes the walk enter a link to a folder.
	return filepath.WalkDir(path+string(filepath.Separator), func(file string, _ fs.DirEntry, err error) error {
		// Links to files are followed, as in /var/log/containers. A pipe would never end.
		if info, statErr := os.Stat(file); err == nil && statErr == nil && info.Mode().IsRegular() {
			err = e.readFile(ctx, file)
		} else {
			err = cmp.Or(err, statErr)
		}
		if err != nil && ctx.Err() == nil {
			e.note(finding.Unknown, err.Error())
		}
		return ctx.Err()
	})
}

func (e *Explainer) readFile(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return e.Read(ctx, path, file)
}

// Read reads one input, which may be an archive. An input that is not text, or is truncated, gives a note and not an error.
func (e *Explainer) Read(ctx context.Context, name string, input io.Reader) error {
	e.inputName, e.inputBytes = name, 0
	err := bundle.Walk(ctx, name, input, e.readMember)
	if errors.Is(err, bundle.ErrDamaged) {
		e.note(finding.Unknown, err.Error())
		return nil
	}
	return err
}

func (e *Explainer) readMember(member bundle.Member) error {
	// The report and the snapshot quote lines of the log, which would then count twice.
	if archive.IsBesideLogs(member.Path) {
		return nil
	}
	text, err := decode(member)
	switch _, isNotText := errors.AsType[notText](err); {
	case member.Packed && errors.Is(err, errEmpty):
		return nil
	case member.Packed && errors.Is(err, errBinary):
		e.packedBinaries++
		return nil
	case isNotText:
		e.note(finding.Skipped, fmt.Sprintf("%s: %s", member.Path, err))
		return nil
	case err != nil:
		return err
	}
	e.inputs++
	r := newReading(e, member, text)
	err = r.run()
	e.transcript.EndInput(e.inputs, r.lines.Number)
	e.lines, e.cut = e.lines+r.lines.Number, e.cut+r.lines.Cut
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (e *Explainer) note(status finding.Status, detail string) {
	note := finding.Check{Name: "input", Status: status, Detail: finding.Printable(detail, logline.MaxRawBytes)}
	switch {
	case len(e.notes) < maxNotes:
		e.notes = append(e.notes, note)
		return
	case status == finding.Unknown:
		e.notes[maxNotes-1] = note // the exit status must still show it
	}
	e.unlisted++
}

// allNotes lists what was not read.
func (e *Explainer) allNotes() []finding.Check {
	notes := append([]finding.Check{}, e.notes...)
	if e.unlisted > 0 {
		notes = append(notes, finding.Check{Name: "input", Status: finding.Skipped, Detail: terminal.Count(e.unlisted, "more file")})
	}
	if e.packedBinaries > 0 {
		detail := terminal.Count(e.packedBinaries, "binary file") + " in archives"
		notes = append(notes, finding.Check{Name: "input", Status: finding.Skipped, Detail: detail})
	}
	return notes
}
