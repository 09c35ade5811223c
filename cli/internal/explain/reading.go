package explain

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/logtext"
	"github.com/nodewhy/nodewhy/cli/internal/explain/bundle"
	"github.com/nodewhy/nodewhy/internal/logline"
)

// reading is the state of one input.
type reading struct {
	*Explainer
	name  string
	lines *logline.Lines
	// fileComponent, fileNode and filePod are what its path tells.
	fileComponent finding.Component
	fileNode      string
	filePod       finding.PodRef

	// program wrote the last line that showed its writer. readAhead is how many more lines are parsed to learn it.
	program   logtext.Program
	readAhead int

	subject subject
	// inNodeTable is set in the rows of `kubectl get nodes -o wide`.
	inNodeTable bool
	unitStatus  unitStatus
	// objects are those of JSON or YAML that have begun and not ended, the outermost first.
	objects []object
	value   openValue
	// inText is set after a line that is no part of JSON or YAML.
	inText bool

	wrapJoiner logline.WrapJoiner
	joiner     logline.Joiner
	// opener is the first line of the value that is being joined, and joined how many have followed.
	opener             logline.Envelope
	openerLine, joined int
}

func newReading(e *Explainer, member bundle.Member, text io.Reader) *reading {
	r := &reading{
		Explainer: e, name: member.Path, lines: logline.NewLines(text),
		fileComponent: componentOfFile(member.Path), fileNode: e.nodeName(member.Node), filePod: podOfFile(member.Path),
	}
	if r.fileComponent == finding.Unnamed && r.filePod.Name == "" {
		r.readAhead = openingLines
	}
	r.wrapJoiner.Take, r.lines.TakeLong = r.takeMessage, r.readLongJSON
	if r.fileNode != "" {
		e.transcript.AddNode(r.fileNode)
	}
	return r
}

func (r *reading) run() error {
	defer r.flush()
	var entry logline.Entry
	for {
		line, err := r.lines.Next()
		if err != nil {
			return err
		}
		if r.inputBytes += int64(len(line)); r.Progress != nil {
			r.Progress(r.inputName, r.inputBytes)
		}
		if logline.IsNote(line) {
			if problem, found := logline.Incomplete(line); found {
				r.note(finding.Unknown, r.name+" is incomplete: "+problem)
			}
			continue
		}
		if !logline.IsExportStart(line) {
			r.takeLine(plainSpaces(logline.StripColour(line)))
			continue
		}
		r.wrapJoiner.Flush()
		// A pasted export lacks its last empty line.
		if err := r.lines.ReadExport(&entry, line); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		if message := logline.StripColour(entry.Message); r.mayMatter(message) {
			envelope := logline.Envelope{Message: message, Tag: cmp.Or(string(entry.Identifier), string(entry.Unit))}
			if !entry.Time.IsZero() {
				envelope.Clock = logline.WallClock(entry.Time.UTC())
			}
			r.take(envelope.Inner(), entry.Line)
		} else {
			r.errors.add(message, r.name, entry.Line)
		}
	}
}

func (r *reading) flush() {
	r.wrapJoiner.Flush()
	r.endObjects(0)
	r.closeValue(nil)
}

// takeLine takes one line as it was saved. A bare carriage return ends a line too.
func (r *reading) takeLine(line []byte) {
	// In a file that has newlines too, they alone number its lines.
	hasNoNewlines := r.lines.Number == 1
	for more := true; more; {
		var part []byte
		part, line, more = bytes.Cut(line, []byte("\r"))
		start := logline.StartOf(logline.Unquote(part))
		if start == logline.StartNone {
			part, start = r.cutContainerName(part)
		}
		if !r.readObject(part, start) {
			r.wrapJoiner.Add(part, start, r.lines.Number)
		}
		if more && hasNoNewlines {
			r.lines.Number++
		}
	}
}

// takeMessage takes a line, or several that were one.
func (r *reading) takeMessage(line []byte, start logline.Start, number int) {
	if !start.IsLogged() && !r.joiner.IsOpen() {
		line = r.readPlain(line, start, number)
		if len(line) == 0 {
			return
		}
	}
	// A line within a value may be the output of a hook or a probe, which can hold a secret.
	if !r.transcript.HasFinding() && !r.joiner.IsOpen() {
		r.errors.add(line, r.name, number)
	}
	r.readAhead--
	if start == logline.StartEvent || r.readAhead >= 0 || r.mayMatter(line) || logline.HasEncodedMessage(line) {
		r.take(logline.Unwrap(line), number)
	}
}

// plainSpaces replaces the no-break spaces that a web page or a word processor puts in a pasted line.
func plainSpaces(line []byte) []byte {
	if noBreak := []byte("\u00a0"); bytes.Contains(line, noBreak) {
		return bytes.ReplaceAll(line, noBreak, []byte(" "))
	}
	return line
}

// mayMatter is a cheap test that lets most lines go unparsed.
func (r *reading) mayMatter(line []byte) bool {
	needsEveryLine := r.joiner.IsOpen() || r.inNodeTable || len(r.catalogue.Rules()) > 0
	return needsEveryLine || r.matcher.MayMatch(line) || isUnitStatus(line) || logline.FindKlog(line, "F") >= 0 || mayOpenValue(line)
}

// mayOpenValue looks for the rare byte first, because that is much faster.
func mayOpenValue(line []byte) bool {
	return bytes.IndexByte(line, '<') >= 0 && bytes.Contains(line, []byte("=<"))
}

// take joins the lines of a multi-line klog value, so that a probe's output is not mistaken for kubelet's own lines.
func (r *reading) take(envelope logline.Envelope, number int) {
	const maxJoinedLines = 200
	if r.joiner.IsOpen() {
		text := bytes.TrimSpace(envelope.Message)
		// The mark that closes a value can be lost along with the marks that quote a line.
		rest, closes := bytes.CutPrefix(text, []byte(">"))
		closes = closes || len(text) == 0 || bytes.HasPrefix(text, []byte(`pod="`))
		switch {
		case envelope.Tag != r.opener.Tag:
			r.submit(envelope, number)
			r.joined++
			if r.joined > maxJoinedLines {
				r.closeValue(nil)
			}
			return
		case closes:
			r.closeValue(append([]byte(" "), bytes.TrimSpace(rest)...))
			return
		case r.joined < maxJoinedLines && logline.FindKlog(text, "IWEF") != 0:
			r.joiner.Add(text)
			r.joined++
			return
		}
		r.closeValue(nil)
	}
	if logline.Opens(envelope.Message) {
		r.joiner.Open(envelope.Message)
		r.opener, r.openerLine, r.joined = envelope, number, 0
		return
	}
	r.submit(envelope, number)
}

func (r *reading) closeValue(rest []byte) {
	if r.joiner.IsOpen() {
		r.opener.Message = r.joiner.Close(rest)
		r.submit(r.opener, r.openerLine)
	}
}
