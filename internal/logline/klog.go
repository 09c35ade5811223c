package logline

import (
	"bytes"
	"strings"
	"time"
)

// Header is the start of a klog line: `E0102 15:04:05.000000 123 file.go:45] `.
type Header struct {
	Severity byte
	// File is the source file, and Body the message.
	File, Body []byte
	stamp      []byte
}

// Clock is the writer's wall clock, with no year and no zone. Few lines need it, so it is parsed only when asked for.
func (h Header) Clock() time.Time {
	clock, _ := time.Parse("0102 15:04:05", string(bytes.TrimSuffix(h.stamp, []byte(".")))) // it accepts any fraction too
	return WallClock(clock)
}

// clockYear stands in where a stamp has none. It is a leap year, so that every date exists.
const clockYear = 2000

// klogShape is for hasShape. Its first byte is the severity.
const klogShape = "?0000 00:00:00"

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isSeverity(b byte) bool { return b == 'I' || b == 'W' || b == 'E' || b == 'F' }

func startsKlog(text []byte) bool {
	return len(text) >= len(klogShape) && isSeverity(text[0]) && hasShape(text, klogShape)
}

// ParseKlog reads the header at the very start of text.
func ParseKlog(text []byte) (Header, bool) {
	const maxHeaderBytes = 160
	if !startsKlog(text) {
		return Header{}, false
	}
	end := bytes.IndexByte(text[:min(len(text), maxHeaderBytes)], ']')
	if end < len(klogShape) {
		return Header{}, false
	}
	stamp := text[1 : end-len(bytes.TrimLeft(text[len(klogShape):end], ".0123456789"))]
	file, _, _ := bytes.Cut(text[bytes.LastIndexByte(text[:end], ' ')+1:end], []byte(":"))
	return Header{
		Severity: text[0],
		stamp:    stamp,
		File:     file,
		Body:     bytes.TrimPrefix(text[end+1:], []byte(" ")),
	}, true
}

// FindKlog returns where the first klog header of one of the severities begins, or -1.
func FindKlog(text []byte, severities string) int {
	// Colons are rare enough that looking for the header's first one is fast.
	for next := 0; ; {
		colon := bytes.IndexByte(text[next:], ':')
		if colon < 0 {
			return -1
		}
		next += colon + 1
		if at := next - len("E0102 15:"); at >= 0 && strings.IndexByte(severities, text[at]) >= 0 && startsKlog(text[at:]) {
			return at
		}
	}
}

// WallClock returns a time as a klog header would show it.
func WallClock(t time.Time) time.Time {
	return time.Date(clockYear, t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC)
}

// Joiner puts back together a klog value that was written on several lines:
//
//	"Probe failed" output=<
//		one
//		two
//	 > pod="shop/web"
type Joiner struct {
	text []byte
	open bool
}

// maxJoinedBytes bounds one value. The closing line, which names the pod, is always kept.
const maxJoinedBytes = 16 << 10

// Opens reports whether a message's last value goes on in the next lines.
func Opens(message []byte) bool { return bytes.HasSuffix(message, []byte("=<")) }

// IsOpen reports whether a value is waiting for its end.
func (j *Joiner) IsOpen() bool { return j.open }

// Open starts a value from a message for which Opens is true.
func (j *Joiner) Open(message []byte) {
	j.text, j.open = append(append(j.text[:0], message[:len(message)-1]...), '"'), true
}

// Add takes a line of the value. It is quoted as a one-line value would be, so
// that it can't pass for one of the message's own keys.
func (j *Joiner) Add(line []byte) {
	for _, b := range bytes.TrimSpace(line) {
		if len(j.text) >= maxJoinedBytes {
			return
		}
		if b == '"' || b == '\\' {
			j.text = append(j.text, '\\')
		}
		j.text = append(j.text, b)
	}
	j.text = append(j.text, ' ')
}

// Close ends the value with what follows its ">", and returns the whole message.
// It is valid until the next Open.
func (j *Joiner) Close(rest []byte) []byte {
	j.open = false
	j.text = append(append(bytes.TrimRight(j.text, " "), '"'), rest...)
	return j.text
}
