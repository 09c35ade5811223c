package logline

import "bytes"

// `nodewhy logs` starts its own remarks with these. Every other line of its output starts with a time, so a log can't forge one.
const (
	NotePrefix       = "# nodewhy: "
	IncompletePrefix = NotePrefix + "incomplete: "
)

// IsNote reports whether a line is a remark of `nodewhy logs`.
func IsNote(line []byte) bool { return bytes.HasPrefix(line, []byte(NotePrefix)) }

// Incomplete returns what could not be read, if the line is a remark that says so.
func Incomplete(line []byte) (problem string, found bool) {
	rest, found := bytes.CutPrefix(line, []byte(IncompletePrefix))
	if !found {
		return "", false
	}
	return string(rest), true
}
