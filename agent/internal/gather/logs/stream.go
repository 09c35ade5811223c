package logs

import (
	"bytes"
	"time"

	"github.com/nodewhy/nodewhy/internal/logline"
)

const (
	// splitLineBytes is just under the least length at which journald splits a line in two.
	splitLineBytes = 2000
	// spoofSpan is how long after a risky line its forged remainder could still arrive.
	spoofSpan = 2 * time.Second
	// zoneStep is what every time zone's offset is a multiple of.
	zoneStep = 15 * time.Minute
	// exitSpan is how soon after a line its process must exit for the line to explain that.
	exitSpan = 5 * time.Second
)

// streamState is what must be remembered from one line of an origin to the next.
type streamState struct {
	joiner     logline.Joiner
	spoofGuard spoofGuard
	// last is the latest line that was no routine one, in case the process now exits.
	last          []byte
	lastAt, fatal time.Time
}

// join returns a whole message, or nil while one is incomplete.
func (s *streamState) join(text []byte) []byte {
	if s.joiner.IsOpen() {
		switch {
		case bytes.HasPrefix(text, []byte(" >")):
			text = s.joiner.Close(text[len(" >"):])
		case len(text) == 0 || text[0] == '\t':
			s.joiner.Add(text)
			return nil
		default:
			s.joiner.Close(nil)
		}
	}
	if logline.Opens(text) {
		s.joiner.Open(text)
		return nil
	}
	return text
}

// mayBeForged is false for a line within a value, which can't pass for a message unless journald splits it.
func (s *streamState) mayBeForged(text []byte) bool {
	indented := len(text) == 0 || text[0] == '\t' || text[0] == ' '
	withinValue := s.joiner.IsOpen() && indented
	return !withinValue || len(text) >= splitLineBytes
}

// spoofGuard rejects forged lines. The kubelet prints some of a pod's text
// unquoted, newlines and all, and journald splits a long line, so a pod's owner
// can make what looks like a whole line of the kubelet's. What they can't know is
// the time: a real line's stamp lies between that of the line before it and its
// own arrival, a span of about a millisecond.
type spoofGuard struct {
	until time.Time
	// stamp is the risky line's, and zone how far the writer's clock is from UTC.
	stamp time.Time
	zone  time.Duration
}

func (s *spoofGuard) open(stamp, at time.Time) {
	*s = spoofGuard{until: at.Add(spoofSpan), stamp: stamp, zone: logline.WallClock(at.UTC()).Sub(stamp).Round(zoneStep)}
}

// rejects reports whether a line may be the remainder of the risky one.
func (s *spoofGuard) rejects(header logline.Header, hasHeader bool, at time.Time) bool {
	if !at.Before(s.until) || s.until.Sub(at) > spoofSpan+clockSlack {
		return false
	}
	if clock := header.Clock(); hasHeader && !clock.Before(s.stamp) && !clock.Add(s.zone).After(logline.WallClock(at.UTC())) {
		return false
	}
	s.until = at.Add(spoofSpan)
	return true
}

// isGenuine reports whether the kubelet itself began this line.
func (w *Window) isGenuine(s *streamState, text []byte, at time.Time) bool {
	header, hasHeader := logline.ParseKlog(text)
	if s.spoofGuard.rejects(header, hasHeader, at) {
		return false
	}
	unquoted := hasHeader && !bytes.HasPrefix(header.Body, []byte(`"`))
	hasRawPodText := unquoted && w.matcher.HasPodText(header.Body)
	if len(text) >= splitLineBytes || hasRawPodText {
		stamp := logline.WallClock(at.UTC())
		if hasHeader {
			stamp = header.Clock()
		}
		s.spoofGuard.open(stamp, at)
	}
	return true
}
