package explain

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/known"
	"github.com/nodewhy/nodewhy/checks/logtext"
	"github.com/nodewhy/nodewhy/checks/logtext/phrase"
	"github.com/nodewhy/nodewhy/checks/logtext/wordings"
	"github.com/nodewhy/nodewhy/cli/internal/explain/transcript"
	"github.com/nodewhy/nodewhy/internal/logline"
)

// submit parses one whole message, and hands it to the transcript.
func (r *reading) submit(envelope logline.Envelope, number int) {
	line := r.parse(envelope, number)
	if line.Event != nil {
		r.readOwnEvent(&line, eventReason(line.Text))
	}
	r.readProgram(&line)
	marks := r.transcript.Add(line)
	if line.Exiting || marks&wordings.Fatal != 0 {
		r.readAhead = transcript.StackLines
	}
	r.readNodeAddresses(line, envelope.Host, marks)
}

func (r *reading) parse(envelope logline.Envelope, number int) transcript.Line {
	own := r.ownText(envelope)
	message := logline.ParseMessage(own)
	line := transcript.Line{
		File: r.name, Input: r.inputs, Section: r.subject.section, Number: number,
		Text: string(envelope.Message), Body: message.Body, Exiting: message.Fatal, Failed: message.Failed,
		Routine:   isRoutine(own, message),
		Component: cmp.Or(known.ComponentNamed(envelope.Tag), known.ComponentLoggingFrom(message.Source), r.fileComponent),
		Tag:       envelope.Tag, Source: message.Source,
		Clock: clockOf(message, envelope).Truncate(time.Second), When: envelope.When, Event: envelope.Event,
	}
	if envelope.Tag == "" {
		r.unitStatus.read(&line)
	}
	r.readNames(&line, envelope)
	return line
}

// clockOf prefers the program's own stamp. But the programs of one journal may write in different time zones, so where the
// envelope has the same moment in another zone, its stamp is used: only then can the lines be put in order.
func clockOf(message logline.Message, envelope logline.Envelope) time.Time {
	const zoneStep, widestZones, delay = 15 * time.Minute, 26 * time.Hour, 5 * time.Second
	apart := envelope.Clock.Sub(message.Clock).Abs()
	zones := apart.Round(zoneStep)
	if zones > 0 && zones <= widestZones && (apart-zones).Abs() <= delay {
		return envelope.Clock
	}
	return cmp.Or(message.Clock, envelope.Clock)
}

// isRoutine reports whether a message is logged at the info or debug level, and has no error.
func isRoutine(text []byte, message logline.Message) bool {
	header, isKlog := logline.ParseKlog(text)
	isInfo := isKlog && header.Severity == 'I' || bytes.HasPrefix(text, []byte("[INFO][")) ||
		bytes.HasPrefix(text, []byte("{")) && bytes.Contains(text, []byte(`"level":"info"`))
	if !isInfo && !slices.Contains([]string{"info", "debug"}, logline.Value(string(text), "level")) {
		return false
	}
	// kubelet logs each Event at the info level, a Warning too.
	isWarningEvent := strings.Contains(message.Body, `type="Warning"`) || strings.Contains(message.Body, `type: 'Warning'`)
	hasError := logline.Value(message.Body, "err") != "" || logline.Value(message.Body, "error") != "" ||
		strings.Contains(message.Body, "rpc error")
	return !isWarningEvent && !hasError
}

// ownText is the program's part of a line. Where the envelope is not one that we know, klog's header still shows where that starts.
func (r *reading) ownText(envelope logline.Envelope) []byte {
	text := envelope.Message
	start := logline.FindKlog(text, "IWEF")
	if start <= 0 {
		return text
	}
	quotesAnother := bytes.HasPrefix(text, []byte("time=")) || text[0] == '{' || envelope.Event != nil
	if quotesAnother || r.matcher.HasPodText(text[:start]) {
		return text
	}
	return text[start:]
}

// componentOfFile recognises kubelet's own kube-scheduler/0.log and POD_NAMESPACE_kube-scheduler-ID.log,
// and a saved kube-scheduler.log, kube-scheduler-cp1.log or cp1-kube-scheduler.log.
func componentOfFile(path string) finding.Component {
	name := strings.ToLower(filepath.Base(path))
	if strings.HasPrefix(strings.TrimLeft(name, "0123456789"), ".log") {
		return componentOfContainer(filepath.Base(filepath.Dir(path)))
	}
	if parts := strings.Split(name, "_"); len(parts) == 3 && hasContainerID(parts[2]) {
		return componentOfContainer(parts[2][:strings.LastIndexByte(parts[2], '-')])
	}
	// A file named after a distribution or a runtime often holds the lines of several programs.
	if kind := known.ComponentNamed(name); known.ComponentOf(kind).StaticPod || known.ComponentOf(kind).SystemPod {
		return kind
	}
	words := "-" + strings.NewReplacer(".", "-", "_", "-").Replace(name) + "-"
	for _, component := range known.Components() {
		if component.StaticPod && strings.Contains(words, "-"+string(component.Kind)+"-") {
			return component.Kind
		}
	}
	if strings.HasPrefix(name, string(finding.Kubelet)) {
		return finding.Kubelet
	}
	return finding.Unnamed
}

// componentOfContainer takes only a full name: applications have containers named scheduler or docker too.
func componentOfContainer(name string) finding.Component {
	if kind := known.ComponentNamed(name); kind == finding.NetworkAgent || string(kind) == name {
		return kind
	}
	return finding.Unnamed
}

func hasContainerID(name string) bool {
	const idBytes = 64
	dash := strings.LastIndexByte(name, '-')
	return dash > 0 && len(name)-dash > idBytes
}

// openingLines of an input are all parsed, to learn whose log it is. Of the rest, only those that may matter are.
const openingLines = 100

// readProgram says who probably wrote a line that has no tag: the program that its shape shows, or else the last one that was shown.
func (r *reading) readProgram(line *transcript.Line) {
	if line.Tag != "" || line.Event != nil {
		return
	}
	if program := logtext.ProgramOf(phrase.Fold(line.Text), line.Source); program.Name != "" {
		r.program = program
	} else if line.Component != finding.Unnamed && line.Component != r.program.Component {
		r.program = logtext.Program{Name: string(line.Component), Component: line.Component}
	}
	if line.Component == finding.Unnamed || line.Component == r.program.Component {
		line.Program = r.program
	}
}

// cutContainerName takes off the name that k9s, stern and `kubectl logs --prefix` put before each line of a node's program.
func (r *reading) cutContainerName(line []byte) (rest []byte, start logline.Start) {
	text, isFramed := bytes.CutPrefix(logline.Unquote(line), []byte("│ "))
	first, rest, _ := bytes.Cut(text, []byte(" "))
	name := bytes.TrimSuffix(first[bytes.LastIndexByte(first, '/')+1:], []byte("]"))
	start = logline.StartOf(rest)
	if isFramed || start.IsLogged() || start == logline.StartTag {
		if kind := componentOfContainer(string(name)); known.ComponentOf(kind).Looping != "" && !bytes.HasSuffix(name, []byte(":")) {
			r.program = logtext.Program{Name: string(name), Component: kind}
			return bytes.TrimRight(rest, " │"), start
		}
	}
	if isFramed {
		return bytes.TrimRight(text, " │"), logline.StartOf(logline.Unquote(text))
	}
	return line, logline.StartNone
}
