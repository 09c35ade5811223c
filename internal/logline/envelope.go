package logline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/known"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// Envelope is what a journal, syslog, dmesg or kubectl put around a message.
type Envelope struct {
	Message []byte
	// Host and Tag are the machine and the program or unit, where they are given.
	Host, Tag string
	// Clock is as in Header. When is the stamp as written, for one that can't be made a Clock.
	Clock time.Time
	When  string
	Event *Event
}

// Event is the rest of a row of `kubectl describe` or `kubectl get events`.
type Event struct {
	// Count is how often it happened; First and Last are ages, or negative if not given.
	Count       int
	First, Last time.Duration
	// Lasted is the time from its first to its last stamp, for one that has stamps in place of ages.
	Lasted time.Duration
	// Described is true in `kubectl describe`, whose rows are all about one object.
	Described bool
}

// Unwrap takes the envelope off a saved or pasted line. What it does not know stays in the message.
func Unwrap(line []byte) Envelope { return unwrap(trimQuoting(line)).Inner() }

// Inner takes off a supervisor's quoting too.
func (e Envelope) Inner() Envelope {
	if line, program := PassedOn(e.Message); program != "" {
		e.Clock = cmp.Or(ParseMessage(e.Message).Clock, e.Clock)
		e.Message, e.Tag = line, program
	}
	return e
}

func unwrap(line []byte) Envelope {
	if envelope, ok := unwrapJournalJSON(line); ok {
		return envelope
	}
	if at, text, _ := ParseContainerLine(line); !at.IsZero() {
		return Envelope{Message: text, Clock: WallClock(at)}
	}
	if startsKlog(line) || bytes.HasPrefix(line, []byte("time=")) || bytes.HasPrefix(line, []byte("{")) {
		return Envelope{Message: line}
	}
	if envelope, ok := unwrapSyslog(line); ok {
		return envelope
	}
	return Envelope{Message: line, Event: parseEvent(line)}
}

// trimQuoting removes what mail, chat, Markdown and spreadsheets put around a line.
func trimQuoting(line []byte) []byte {
	line = bytes.TrimRight(bytes.TrimLeft(line, " \t>|`\u00a0\ufeff“‘"), " \t`\u00a0”’")
	for _, quote := range []byte(`"'`) {
		if len(line) > 2 && line[0] == quote && line[len(line)-1] == quote && FindKlog(line, "IWEF") > 0 {
			return line[1 : len(line)-1]
		}
	}
	return line
}

// HasEncodedMessage reports whether a line is the journal's JSON with its message as a list of bytes.
func HasEncodedMessage(line []byte) bool {
	onOneLine := bytes.HasSuffix(line, []byte("}")) && bytes.Contains(line, []byte(`MESSAGE":[`))
	return onOneLine || bytes.HasPrefix(line, []byte("\t\"MESSAGE\" : ["))
}

func unwrapJournalJSON(line []byte) (Envelope, bool) {
	line = bytes.TrimSuffix(bytes.TrimLeft(bytes.TrimPrefix(line, []byte("data: ")), "\x1e"), []byte(","))
	if bytes.HasPrefix(line, []byte(`"MESSAGE" : `)) {
		line = []byte("{" + string(line) + "}") // json-pretty has a field a line
	}
	if !bytes.HasPrefix(line, []byte("{")) || !bytes.Contains(line, []byte(`"MESSAGE"`)) {
		return Envelope{}, false
	}
	var entry struct {
		Message    json.RawMessage `json:"MESSAGE"`
		Micros     string          `json:"__REALTIME_TIMESTAMP"`
		Host       string          `json:"_HOSTNAME"`
		Identifier string          `json:"SYSLOG_IDENTIFIER"`
		Unit       string          `json:"_SYSTEMD_UNIT"`
	}
	_ = json.Unmarshal(line, &entry) // a field of another type is left empty
	var text string
	var encoded []byte
	if json.Unmarshal(entry.Message, &text) != nil && json.Unmarshal(entry.Message, &encoded) != nil {
		return Envelope{}, false
	}
	envelope := Envelope{Message: StripColour(append(encoded, text...)), Host: entry.Host, Tag: cmp.Or(entry.Identifier, entry.Unit)}
	if micros, err := strconv.ParseInt(entry.Micros, 10, 64); err == nil {
		envelope.Clock = WallClock(time.UnixMicro(micros).UTC())
	}
	return envelope, true
}

// unwrapSyslog reads `STAMP HOST TAG[PID]: MESSAGE` with any stamp or none, and dmesg's `[STAMP] MESSAGE`.
func unwrapSyslog(line []byte) (Envelope, bool) {
	const maxPrefixBytes, maxPrefixWords = 200, 9
	var envelope Envelope
	prefix := string(line[:min(len(line), maxPrefixBytes)])
	stampEnd := envelope.readStamp(prefix)

	colon := strings.Index(prefix[stampEnd:]+" ", ": ") + stampEnd
	if colon >= stampEnd && colon < len(prefix) {
		words := strings.Fields(prefix[stampEnd:colon])
		if n := len(words); n > 0 && n <= maxPrefixWords {
			tag, _, hasPID := strings.Cut(words[n-1], "[")
			hasPID = hasPID && tag != "" && strings.HasSuffix(words[n-1], "]") && !startsKlog([]byte(strings.Join(words, " ")))
			// With no PID, only a known name in a tag's place is taken for one.
			afterStampAndHost := n == 2 && stampEnd > 0
			inPlace := n == 1 || afterStampAndHost
			isKnownTag := inPlace && known.ComponentNamed(tag) != finding.Unnamed &&
				!strings.Contains(tag, ".service") && !strings.HasSuffix(tag, ".go")
			if hasPID || isKnownTag {
				envelope.Tag, envelope.Message = tag, bytes.TrimPrefix(line[colon+1:], []byte(" "))
				if n > 1 {
					envelope.Host = words[n-2]
				}
				return envelope, true
			}
		}
	}
	envelope.Message = bytes.TrimLeft(line[stampEnd:], " ")
	return envelope, stampEnd > 0 && parseEvent(line) == nil
}

// readStamp returns where the stamp at the start of a line ends, or 0.
func (e *Envelope) readStamp(text string) (end int) {
	const maxDateBytes = 32
	if inside, _, closed := strings.Cut(text, "]"); closed && strings.HasPrefix(inside, "[") {
		if seconds, err := strconv.ParseFloat(strings.TrimSpace(inside[1:]), 64); err == nil {
			e.When = strconv.FormatFloat(seconds, 'f', 0, 64) + " s after boot"
			return len(inside) + 1
		}
	}
	at := strings.IndexByte(text, ':') - 2
	if at < 0 || at > maxDateBytes || len(text) < at+len(time.TimeOnly) || FindKlog([]byte(text[:at+len(time.TimeOnly)]), "IWEF") >= 0 {
		return 0
	}
	clock, err := time.Parse(time.TimeOnly, text[at:at+len(time.TimeOnly)])
	if err != nil {
		return 0
	}
	date := strings.Trim(strings.TrimSuffix(text[:at], "T"), "[ \"'")
	if month, day := parseDate(date); month != 0 {
		e.Clock = time.Date(clockYear, month, day, clock.Hour(), clock.Minute(), clock.Second(), 0, time.UTC)
	} else {
		e.When = strings.TrimSpace(date + " " + clock.Format(time.TimeOnly))
	}
	closer := " "
	if text[0] == '[' {
		closer = "] "
	}
	if rest := strings.Index(text[at:], closer); rest >= 0 {
		return at + rest + len(closer)
	}
	return len(text)
}

// parseDate reads "2024-03-05", "Mar 5", "Tue Mar 5", "5 mars", "3月 05" and the like.
func parseDate(date string) (month time.Month, day int) {
	numbers := make([]int, 0, 4)
	isSeparator := func(r rune) bool { return strings.ContainsRune(" -/.,月월日일", r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(date), isSeparator) {
		if number, err := strconv.Atoi(word); err == nil {
			numbers = append(numbers, number)
		} else {
			month = cmp.Or(monthNamed(word), month) // the last, since "mar" is also a Tuesday
		}
	}
	const maxDay = 31
	switch n := len(numbers); {
	case n >= 3 && numbers[n-3] > maxDay, n == 2 && month == 0:
		month, day = time.Month(numbers[n-2]), numbers[n-1]
	case n > 0:
		day = numbers[n-1]
	}
	if month < time.January || month > time.December || day < 1 || day > maxDay {
		return 0, 0
	}
	return month, day
}

// monthNamed knows the beginnings of the months' names in the commoner locales.
// Under any other name the line is still read, and its stamp is shown as written.
func monthNamed(word string) time.Month {
	isMonth := func(names []string) bool { return beginsWithAny([]byte(word), names...) }
	return time.Month(slices.IndexFunc(monthNames, isMonth) + 1)
}

// monthNames has the names of January to December.
var monthNames = xslices.Map([]string{
	"jan jän ene gen sty oca янв січ", "feb fév fev lut şub фев лют", "mar mär mrt mrz мар бер", "apr avr abr kwi nis апр кві",
	"may mai mei mag maj мая май тра", "jun juin giu cze haz июн чер", "jul juil lug tem июл лип", "aug aoû aou ago sie ağu авг сер",
	"sep set wrz eyl сен вер", "oct okt ott out paź eki окт жов", "nov kas ноя лис", "dec déc dez dic des gru ara дек гру",
}, strings.Fields)

var eventRow = sync.OnceValue(func() *regexp.Regexp {
	const age = `(?:(?:\d+[smhdy])+|<unknown>|<invalid>)`
	const seen = `(` + age + `)(?: \(x(\d+) over (` + age + `)\))?`
	return regexp.MustCompile(`^(?:(?:[a-z][-a-z0-9]*\s+)?` + seen + `\s+)?(?:Warning|Normal)\s+[A-Za-z]+\s+(?:` + seen + `\s)?`)
})

func parseEvent(line []byte) *Event {
	const maxRowStart = 200
	line = line[:min(len(line), maxRowStart)]
	if !bytes.Contains(line, []byte("Warning")) && !bytes.Contains(line, []byte("Normal")) {
		return nil
	}
	parts := eventRow().FindStringSubmatch(string(line))
	if parts == nil {
		return nil
	}
	count, _ := strconv.ParseInt(cmp.Or(parts[2], parts[5]), 10, 32)
	last := ParseAge(cmp.Or(parts[1], parts[4]))
	first := max(last, ParseAge(cmp.Or(parts[3], parts[6])))
	return &Event{Count: max(1, int(count)), Last: last, First: first, Described: parts[4] != ""}
}

// ParseAge reads kubectl's ages, which have days and years. One that is not given is negative.
func ParseAge(text string) time.Duration {
	const day = 24 * time.Hour
	units := map[rune]time.Duration{'s': time.Second, 'm': time.Minute, 'h': time.Hour, 'd': day, 'y': 365 * day}
	if text == "" || text[0] == '<' {
		return -1
	}
	var age time.Duration
	number := 0
	for _, r := range text {
		if unit, isUnit := units[r]; isUnit {
			age, number = age+time.Duration(number)*unit, 0
		} else {
			number = number*10 + int(r-'0')
		}
	}
	return age
}

// ParseContainerLine reads a line of a container's log file, as CRI runtimes
// write it (`TIME stderr F text`) or as Docker does (JSON). The time is zero for
// any other line. whole is false if the text goes on in the next line.
func ParseContainerLine(line []byte) (at time.Time, text []byte, whole bool) {
	if bytes.HasPrefix(line, []byte(`{"log":`)) {
		var docker struct {
			Log  string
			Time time.Time
		}
		if json.Unmarshal(line, &docker) == nil {
			return docker.Time, []byte(strings.TrimRight(docker.Log, "\r\n")), strings.HasSuffix(docker.Log, "\n")
		}
	}
	stamp, rest, _ := bytes.Cut(line, []byte(" "))
	stream, rest, _ := bytes.Cut(rest, []byte(" "))
	tag, text, _ := bytes.Cut(rest, []byte(" "))
	if string(stream) != "stdout" && string(stream) != "stderr" {
		return time.Time{}, line, true
	}
	at, err := time.Parse(time.RFC3339Nano, string(stamp))
	if err != nil {
		return time.Time{}, line, true
	}
	return at, text, string(tag) != "P"
}
