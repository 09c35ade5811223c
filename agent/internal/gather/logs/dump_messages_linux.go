package logs

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/known"
	"github.com/nodewhy/nodewhy/internal/logline"
)

// LeftOut stands for a run of lines that were withheld.
const LeftOut = "[lines left out: they may be a pod's own text, or a key]"

// valueSpan is how long the lines of one value may take to arrive. After that, its end is taken to be lost.
const valueSpan = 2 * time.Second

// assembler turns lines into whole messages. A secret can be recognised only by the start of its message, so a line
// that continues another is either joined to it or left out.
type assembler struct {
	window  *Window
	take    func(Message) error
	streams map[Origin]*assembly
}

// assembly is the state of one origin.
type assembly struct {
	streamState
	// latest is the last line of the value that is open.
	latest Message
	// inTrace is true after a line that an indented one may follow, as in a stack trace.
	inTrace, inKey, isLeavingOut bool
}

func newAssembler(window *Window, take func(Message) error) *assembler {
	return &assembler{window: window, take: take, streams: map[Origin]*assembly{}}
}

func (a *assembler) add(from Origin, line Message) error {
	line.Text = logline.StripColour(line.Text)
	if text, program := logline.PassedOn(line.Text); program != "" && from.Component == finding.Kubelet {
		line.Text, line.Program, from.Component = text, program, known.ComponentNamed(program)
	}
	s := a.streams[from]
	if s == nil {
		s = &assembly{}
		a.streams[from] = s
	}
	if from.Component == finding.Kubelet && a.mayBeForged(s, line) || s.continuesKey(line.Text) {
		return a.leaveOut(s, line)
	}
	_, isKlog := logline.ParseKlog(line.Text)
	isIndented := bytes.HasPrefix(line.Text, []byte("\t"))
	if s.joiner.IsOpen() {
		rest, closes := bytes.CutPrefix(bytes.TrimLeft(line.Text, " "), []byte(">"))
		switch {
		case closes:
			line.Text, isKlog = bytes.Clone(s.joiner.Close(rest)), true
		case isIndented || !isKlog && line.Time.Sub(s.latest.Time) < valueSpan:
			s.joiner.Add(line.Text)
			s.latest = line
			return nil
		default:
			if err := a.closeValue(s); err != nil {
				return err
			}
		}
	} else if isIndented && !s.inTrace && from.Component == finding.Kubelet {
		return a.leaveOut(s, line) // the start of its value is too old, or journald dropped it
	}
	s.isLeavingOut, s.inTrace = false, !isKlog && !bytes.HasPrefix(line.Text, []byte("time="))
	switch {
	case logline.Opens(line.Text):
		s.joiner.Open(line.Text)
		s.latest = line
		return nil
	case len(line.Text) == 0:
		return nil
	default:
		return a.take(line)
	}
}

// mayBeForged applies the agent's guard. A whole line of JSON has no raw newline and was not split, so nothing can follow from it.
func (a *assembler) mayBeForged(s *assembly, line Message) bool {
	if !line.Time.Before(s.spoofGuard.until) && bytes.HasPrefix(line.Text, []byte("{")) && json.Valid(line.Text) {
		return false
	}
	return s.mayBeForged(line.Text) && !a.window.isGenuine(&s.streamState, line.Text, line.Time)
}

// continuesKey reports whether a line is the body of a private key that an earlier line began.
func (s *assembly) continuesKey(text []byte) bool {
	const base64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
	if s.inKey && len(bytes.Trim(text, base64+" \t")) == 0 && !bytes.Contains(bytes.TrimSpace(text), []byte(" ")) {
		return true
	}
	s.inKey = bytes.HasSuffix(text, []byte("PRIVATE KEY-----")) && !bytes.Contains(text, []byte("-----END "))
	return false
}

func (a *assembler) leaveOut(s *assembly, line Message) error {
	if s.isLeavingOut {
		return nil
	}
	s.isLeavingOut, s.inTrace, line.Text = true, false, []byte(LeftOut)
	return a.take(line)
}

func (a *assembler) closeValue(s *assembly) error {
	s.latest.Text = s.joiner.Close(nil)
	return a.take(s.latest)
}

// flush hands over the messages whose last value never ended.
func (a *assembler) flush() (err error) {
	for _, s := range a.streams {
		if s.joiner.IsOpen() {
			err = errors.Join(err, a.closeValue(s))
		}
	}
	return err
}
