//go:build linux

package history

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/nodewhy/nodewhy/internal/compare"
)

// docs/history.md describes the format. Within a version, fields and kinds of record are only added.
const (
	formatVersion = 1
	headerLead    = "nodewhy history "
	// maxRecordBytes is several times the baseline of a node with 250 pods.
	maxRecordBytes = 64 << 10
)

// record is one line. One of its fields is set.
type record struct {
	Run      *run              `json:"run,omitempty"`
	Entry    *entry            `json:"entry,omitempty"`
	Baseline *compare.Baseline `json:"baseline,omitempty"`
}

// encode writes each record as its checksum and its JSON. It leaves out one that is too large, or
// whose time can't be written because the clock is past the year 9999.
func encode(records ...record) []byte {
	var lines, text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	for _, r := range records {
		text.Reset()
		if err := encoder.Encode(r); err == nil && text.Len() <= maxRecordBytes {
			fmt.Fprintf(&lines, "%08x %s", crc32.ChecksumIEEE(bytes.TrimSpace(text.Bytes())), text.Bytes())
		}
	}
	return lines.Bytes()
}

func decode(line []byte) (r record, isWhole bool) {
	sum, text, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" "))
	isWhole = string(sum) == fmt.Sprintf("%08x", crc32.ChecksumIEEE(text)) && json.Unmarshal(text, &r) == nil
	return r, isWhole
}

// stored is the content of the directory.
type stored struct {
	// run is that of the last agent. It is zero if there was none.
	run       run
	entries   entries
	baselines map[string]compare.Baseline
	// damaged counts the lines that could not be read.
	damaged int
}

// parse reads the two files. It fails only for a format that it does not know.
func parse(history, heartbeat []byte) (s stored, err error) {
	s.baselines = map[string]compare.Baseline{}
	header, rest, _ := bytes.Cut(history, []byte("\n"))
	if number, isHeader := strings.CutPrefix(string(header), headerLead); isHeader {
		if version, _ := strconv.Atoi(number); version > formatVersion {
			return s, fmt.Errorf("it has format version %d, and this agent knows only %d; it is left as it is", version, formatVersion)
		}
		history = rest
	}
	for line := range bytes.Lines(history) {
		r, isWhole := decode(line)
		// A last line with no end is a write that a kill or a power cut has interrupted.
		if !isWhole && (bytes.HasSuffix(line, []byte("\n")) || len(line) == len(history) && len(rest) == 0) {
			s.damaged++
		}
		s.apply(r)
	}
	if r, isWhole := decode(heartbeat); isWhole {
		s.apply(r)
	} else if len(heartbeat) > 0 {
		s.damaged++
	}
	return s, nil
}

func (s *stored) apply(r record) {
	switch {
	case r.Run != nil:
		s.run = *r.Run
		s.entries.droppedUntil = laterOf(s.entries.droppedUntil, r.Run.DroppedUntil)
	case r.Entry != nil:
		s.entries.put(*r.Entry)
	case r.Baseline != nil:
		s.baselines[r.Baseline.Topic] = *r.Baseline
	}
}
