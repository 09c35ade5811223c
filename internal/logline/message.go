package logline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/known"
)

// Message is what a program said, without its logger's header.
type Message struct {
	// Body is the message and its keys, as klog's text format has them.
	Body string
	// Fatal and Failed give the level: the process is exiting, or an error occurred.
	Fatal, Failed bool
	// Clock is the writer's wall clock as in Header. Time is set where the format gives the year and zone too.
	Clock, Time time.Time
	// Source is the file of source code that logged it.
	Source string
}

// ParseMessage reads klog in its text and JSON forms, and logrus.
func ParseMessage(text []byte) Message {
	if header, ok := ParseKlog(text); ok {
		return Message{
			Body: string(header.Body), Clock: header.Clock(), Source: string(header.File),
			Fatal: header.Severity == 'F', Failed: header.Severity == 'E',
		}
	}
	switch {
	case beginsWithAny(text, "time=", "level="):
		return parseLogrus(string(text))
	case bytes.HasPrefix(text, []byte("{")):
		if message, ok := parseJSON(text); ok {
			return message
		}
	}
	// Calico's lines begin with "[FATAL][PID]" once their stamp is gone, and those of etcd before 3.5 with "C | ".
	return Message{
		Body:   string(text),
		Fatal:  beginsWithAny(text, "panic: ", "fatal error: ", "[FATAL][", "[PANIC][", "C | "),
		Failed: beginsWithAny(text, "[ERROR][", "E | "),
	}
}

func parseLogrus(text string) Message {
	_, body, found := strings.Cut(text, " msg=")
	if !found {
		return Message{Body: text}
	}
	level := Value(text[:len(text)-len(body)], "level")
	message := Message{Body: body, Fatal: level == "fatal" || level == "panic", Failed: level == "error"}
	message.setTime(Value(" "+text[:len(text)-len(body)], "time"))
	return message
}

// PassedOn returns the line that a supervisor such as k0s quotes, and whose it is.
// For any other line, the program is empty.
func PassedOn(text []byte) (line []byte, program string) {
	if !bytes.HasPrefix(text, []byte("time=")) || !bytes.Contains(text, []byte(" component=")) {
		return text, ""
	}
	outer := string(text)
	program = Value(outer, "component")
	if known.ComponentNamed(program) == finding.Unnamed {
		return text, ""
	}
	return []byte(Value(outer, "msg")), program
}

func (m *Message) setTime(text string) {
	if at, isNumber := epochTime(text); isNumber {
		m.Time, m.Clock = at, WallClock(at)
	}
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, text); err == nil {
			m.Time, m.Clock = t, WallClock(t)
			return
		}
	}
	if t, err := time.Parse(time.DateTime, text); err == nil {
		m.Clock = WallClock(t)
	}
}

func parseJSON(text []byte) (Message, bool) {
	var line struct {
		Msg, Caller, Level, Time string
		Err, Error, Output       json.RawMessage
		NetworkReady, TS, Pod    json.RawMessage
		PodUID                   json.RawMessage
		PodCreationTimestamp     json.RawMessage
	}
	if json.Unmarshal(text, &line) != nil || line.Msg == "" {
		return Message{}, false
	}
	source, _, _ := strings.Cut(line.Caller[strings.LastIndexByte(line.Caller, '/')+1:], ":")
	message := Message{Body: strconv.Quote(strings.TrimSpace(line.Msg)), Source: source}
	message.Fatal = line.Level == "fatal" || line.Level == "panic"
	add := func(key string, raw json.RawMessage) {
		var value string
		if json.Unmarshal(raw, &value) == nil && value != "" {
			message.Body += " " + key + "=" + strconv.Quote(value)
		}
	}
	add("err", line.Err)
	add("err", line.Error)
	add("output", line.Output)
	add("networkReady", line.NetworkReady)
	message.Failed = line.Level == "error" || line.Err != nil
	var pod struct{ Name, Namespace string }
	if json.Unmarshal(line.Pod, &pod) == nil {
		message.Body += " pod=" + strconv.Quote(pod.Namespace+"/"+pod.Name)
	} else {
		add("pod", line.Pod)
	}
	add("podUID", line.PodUID)

	if created, ok := epochTime(string(line.PodCreationTimestamp)); ok {
		message.Body += " podCreationTimestamp=" + strconv.Quote(created.Truncate(time.Second).String())
	}

	message.setTime(cmp.Or(strings.Trim(string(line.TS), `"`), line.Time))
	return message, true
}

// epochTime reads a time that is given as a number. Kubernetes writes milliseconds, and other users of its logger seconds.
func epochTime(text string) (time.Time, bool) {
	const millisecondsFrom, latest = 1e11, 1e14
	number, err := strconv.ParseFloat(text, 64)
	if inRange := number > 0 && number < latest; err != nil || !inRange {
		return time.Time{}, false
	}
	if number < millisecondsFrom {
		number *= 1000
	}
	return time.UnixMicro(int64(math.Round(number * 1000))).UTC(), true
}

// Value returns the last value of a key in `key=value key="quoted value"` text.
// It steps over quoted text, so a value can't pose as a key.
func Value(text, key string) string {
	if !strings.Contains(text, key) {
		return ""
	}
	var value rawValue
	for text != "" {
		start := strings.IndexAny(text, `"=`)
		if start < 0 {
			break
		}
		name := ""
		if text[start] == '=' {
			name = text[strings.LastIndexByte(text[:start], ' ')+1 : start]
			start++
		}
		found, rest := cutValue(text[start:])
		text = rest
		if name == key {
			value = found
		}
	}
	return value.unquoted()
}

// cutValue takes a quoted or bare value, as it is written. A quoted one may have lost its end to a pager.
func cutValue(text string) (value rawValue, rest string) {
	if !strings.HasPrefix(text, `"`) {
		value.text, rest, _ = strings.Cut(text, " ")
		return value, rest
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return rawValue{text: text[:i+1], isQuoted: true}, text[i+1:]
		}
	}
	return rawValue{text: text[1:]}, ""
}

// rawValue is a value that is not unquoted yet, because most are only stepped over.
type rawValue struct {
	text     string
	isQuoted bool
}

func (v rawValue) unquoted() string {
	if !v.isQuoted {
		return v.text
	}
	if unquoted, err := strconv.Unquote(v.text); err == nil {
		return unquoted
	}
	return v.text[1 : len(v.text)-1]
}

// Cause returns the error that a message reports, without the layers that passed it on.
func (m Message) Cause() string {
	cause := cmp.Or(Value(m.Body, "err"), Value(m.Body, "error"))
	if cause == "" {
		cause = m.Body
		if text, rest := cutValue(cause); strings.HasPrefix(cause, `"`) && rest == "" {
			cause = text.unquoted()
		}
	}
	if _, inner, found := strings.Cut(cause, "code = Unknown desc = "); found {
		cause = inner
	}
	for _, layer := range []string{"network for sandbox ", "Plugin cni failed to set up pod ", " to CNI network "} {
		if _, inner, found := strings.Cut(cause, layer); found {
			if _, detail, found := strings.Cut(inner, ": "); found {
				cause = detail
			}
		}
	}
	return strings.TrimSpace(strings.ReplaceAll(cause, `\"`, `"`))
}

// Pod returns the pod that a kubelet's message is about.
func (m Message) Pod() (namespace, name string) {
	if strings.HasPrefix(m.Body, `"`) {
		if namespace, name, found := strings.Cut(Value(m.Body, "pod"), "/"); found {
			return namespace, name
		}
	}
	// Before structured logging: `... for pod "name_namespace(uid)" failed`.
	_, quoted, _ := strings.Cut(m.Body, ` "`)
	id, _, hasUID := strings.Cut(quoted, "(")
	name, namespace, found := strings.Cut(id, "_")
	if !hasUID || !found || strings.ContainsAny(id, ` "`) {
		return "", ""
	}
	return namespace, name
}

// RefusedAddress returns the "host:port" of `dial tcp host:port: connect: connection refused`.
func RefusedAddress(text string) string {
	_, rest, _ := strings.Cut(text, "dial tcp ")
	address, _, _ := strings.Cut(rest, ": ")
	return address
}
