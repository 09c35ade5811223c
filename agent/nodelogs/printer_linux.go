package nodelogs

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"

	"github.com/nodewhy/nodewhy/agent/internal/gather/logs"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/logtext/podtext"
	"github.com/nodewhy/nodewhy/internal/logline"
)

const (
	maxMessageBytes = 16 << 10
	maxNameBytes    = 253
	cutMark         = " [cut]"
)

// specDumps begin a pod's variables, commands or pull credentials in the daemons' routine and debug lines.
// The report never quotes such lines, so facts.Redact does not know them.
var specDumps = []string{
	"with command [", "execCommand=", "containerSpec=", "ontainer spec: ", "Env:", "Envs:", `"env":`, `"env\":`, `"envs":`, "envs:<", "envs:{",
	"EnvVar{", "KeyValue{", "AuthConfig{", "Cmd:[", "Command:[", "Args:[", " patch=", "Request Body", "Response Body",
	"command '", `command \"`,
}

// printer writes each message on one line, in the form of `journalctl --output=short-iso-precise --utc`.
type printer struct {
	out  *bufio.Writer
	node string

	boot                   string
	messages, cut, leftOut int
}

func (p *printer) message(m logs.Message) error {
	if m.Boot != "" && m.Boot != p.boot {
		if p.boot != "" {
			p.note(logline.NotePrefix, "the node booted again, with the boot ID "+m.Boot)
		}
		p.boot = m.Boot
	}
	p.messages++
	if string(m.Text) == logs.LeftOut {
		p.leftOut++
	}
	// The cut comes last, because half of a secret may not look like one.
	text := withoutSpec(logline.WithoutSecrets(string(m.Text)))
	line := m.Time.UTC().AppendFormat(p.out.AvailableBuffer(), "2006-01-02T15:04:05.000000Z ")
	line = append(line, finding.Printable(p.node+" "+m.Program, 2*maxNameBytes)...)
	if m.PID != 0 {
		line = append(strconv.AppendInt(append(line, '['), int64(m.PID), 10), ']')
	}
	shown := finding.Printable(text, maxMessageBytes)
	line = append(append(line, ": "...), shown...)
	if len(shown) > maxMessageBytes/2 && strings.HasSuffix(shown, "…") {
		p.cut++
		line = append(line, cutMark...)
	}
	_, err := p.out.Write(append(line, '\n'))
	return err
}

func withoutSpec(text string) string {
	for _, start := range specDumps {
		// Where facts.Redact has already cut, it has kept the error's cause.
		if before, after, found := strings.Cut(text, start); found && !strings.HasPrefix(after, " "+podtext.Redacted) {
			text = before + start + podtext.Redacted
		}
	}
	return text
}

// note writes a remark, and returns it as it was written. An error of the writer's comes again with the next message.
func (p *printer) note(prefix, remark string) string {
	remark = finding.Printable(logline.WithoutSecrets(remark), logline.MaxRawBytes)
	_, _ = p.out.WriteString(prefix + remark + "\n")
	return remark
}

func (p *printer) summarize() {
	summary := fmt.Sprintf("end of the logs; messages: %d", p.messages)
	if p.cut > 0 {
		summary += fmt.Sprintf("; cut at %d KiB: %d", maxMessageBytes>>10, p.cut)
	}
	if p.leftOut > 0 {
		summary += fmt.Sprintf("; places where lines were left out: %d", p.leftOut)
	}
	p.note(logline.NotePrefix, summary)
}
