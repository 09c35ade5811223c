package logline

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"strconv"
	"time"
)

// Entry is one entry of the journal. Its slices are reused by the next read.
type Entry struct {
	Cursor, Message []byte
	Time            time.Time
	// Unit is the one that logged, which journald vouches for. About is the one that systemd speaks of.
	Unit, About, Identifier        []byte
	FromKernel, FromInit, FromRoot bool
	// FromContainer marks a container's own output, which some runtimes log under their unit.
	FromContainer bool
	PID           int
	// Line is where the message is in the input.
	Line int
}

// Fields lists the journal fields that an Entry is made from, for --output-fields.
const Fields = "MESSAGE,_SYSTEMD_UNIT,UNIT,SYSLOG_IDENTIFIER,_TRANSPORT,_PID,_UID,CONTAINER_ID"

// IsExportStart reports whether a line opens an entry in the journal's export format.
func IsExportStart(line []byte) bool {
	return bytes.HasPrefix(line, []byte("__CURSOR=")) || bytes.HasPrefix(line, []byte("__REALTIME_TIMESTAMP="))
}

// ReadExport reads one entry of the export format, whose first line may have been read already.
func (l *Lines) ReadExport(entry *Entry, first []byte) error {
	*entry = Entry{Cursor: entry.Cursor[:0], Message: entry.Message[:0], Unit: entry.Unit[:0], About: entry.About[:0], Identifier: entry.Identifier[:0]}
	line := first
	for started := false; ; line = nil {
		if line == nil {
			var err error
			line, err = l.Next()
			if started && errors.Is(err, io.EOF) {
				return io.ErrUnexpectedEOF
			} else if err != nil {
				return err
			}
		}
		name, value, isText := bytes.Cut(line, []byte("="))
		switch {
		case len(line) == 0 && started:
			return nil
		case isText:
			started = true
			entry.set(name, value, l.Number)
		case isFieldName(name):
			if err := l.readBinary(entry, string(name) == "MESSAGE"); err != nil {
				return err
			}
		}
	}
}

func isFieldName(name []byte) bool {
	return len(name) > 0 && len(bytes.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")) == 0
}

// readBinary reads a field that is written as a length and then that many bytes.
func (l *Lines) readBinary(entry *Entry, isMessage bool) error {
	header, err := l.reader.Peek(8)
	if err != nil {
		return io.ErrUnexpectedEOF
	}
	size := binary.LittleEndian.Uint64(header)
	if size > math.MaxInt32 {
		return nil // no length, but a word in capitals that someone typed
	}
	entry.Line = l.Number + 1
	_, _ = l.reader.Discard(len(header)) // Peek has buffered them
	for left := int(size); left > 0; {
		chunk, err := l.reader.Peek(min(left, bufferBytes))
		if err != nil {
			return io.ErrUnexpectedEOF
		}
		l.Number += bytes.Count(chunk, []byte("\n"))
		if isMessage {
			entry.Message = append(entry.Message, chunk[:min(len(chunk), MaxLineBytes-len(entry.Message))]...)
		}
		left -= len(chunk)
		_, _ = l.reader.Discard(len(chunk))
	}
	if isMessage && size > MaxLineBytes {
		l.Cut++
	}
	_, err = l.Next()
	return err
}

func (e *Entry) set(name, value []byte, line int) {
	switch string(name) {
	case "MESSAGE":
		e.Message, e.Line = append(e.Message[:0], value...), line
	case "__CURSOR":
		e.Cursor = append(e.Cursor[:0], value...)
	case "__REALTIME_TIMESTAMP":
		if micros, err := strconv.ParseInt(string(value), 10, 64); err == nil {
			e.Time = time.UnixMicro(micros)
		}
	case "_SYSTEMD_UNIT":
		e.Unit = append(e.Unit[:0], value...)
	case "UNIT":
		e.About = append(e.About[:0], value...)
	case "SYSLOG_IDENTIFIER":
		e.Identifier = append(e.Identifier[:0], value...)
	case "_TRANSPORT":
		e.FromKernel = string(value) == "kernel"
	case "_PID":
		e.PID, _ = strconv.Atoi(string(value))
		e.FromInit = e.PID == 1
	case "_UID":
		e.FromRoot = string(value) == "0"
	case "CONTAINER_ID":
		e.FromContainer = true
	}
}

// Clone returns an entry that later reads leave alone.
func (e *Entry) Clone() Entry {
	clone := *e
	for _, field := range []*[]byte{&clone.Cursor, &clone.Message, &clone.Unit, &clone.About, &clone.Identifier} {
		*field = bytes.Clone(*field)
	}
	return clone
}
