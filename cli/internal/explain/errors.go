package explain

import (
	"bytes"
	"cmp"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/cli/internal/explain/transcript"
	"github.com/nodewhy/nodewhy/internal/logline"
)

const (
	maxErrorGroups = 1024
	shownErrors    = 5
)

// errorGroups counts error lines, grouped by their words. The most common are shown if there is no finding.
type errorGroups map[uint64]*errorGroup

type errorGroup struct {
	count  int
	file   string
	number int
	line   []byte
}

// isError is called for every line, so it must be cheap.
func isError(line []byte) bool {
	if at := logline.FindKlog(line, "IE"); at >= 0 {
		return line[at] == 'E'
	}
	has := func(word string) bool { return bytes.Contains(line, []byte(word)) }
	return !has("level=info") && slices.ContainsFunc(errorWords, has) && !has("level=debug")
}

var errorWords = []string{"rror", "ERRO", "ailed", "FAIL", "atal", "FATA", "Warning ", "anic:"}

func (e errorGroups) add(line []byte, file string, number int) {
	if !isError(line) {
		return
	}
	key := wordsKey(line)
	if group := e[key]; group != nil {
		group.count++
		return
	}
	if len(e) == maxErrorGroups {
		// The rarest are evicted, so that an error that begins late in a long log is still counted.
		maps.DeleteFunc(e, func(_ uint64, group *errorGroup) bool { return group.count == 1 })
	}
	if len(e) < maxErrorGroups {
		e[key] = &errorGroup{count: 1, file: file, number: number, line: bytes.Clone(line[:min(len(line), logline.MaxRawBytes)])}
	}
}

// wordsKey hashes a line's first words, without those that have a digit, a dash, a dot or a slash: timestamps, IDs and names.
func wordsKey(line []byte) uint64 {
	const enoughWords = 16
	hash, words := fnv.New64a(), 0
	for word := range bytes.FieldsSeq(line) {
		if !slices.ContainsFunc(word, func(b byte) bool { return '-' <= b && b <= '9' }) {
			_, _ = hash.Write(word)
			if words++; words == enoughWords {
				break
			}
		}
	}
	return hash.Sum64()
}

// mostCommon leaves out the lines that the report already shows.
func (e errorGroups) mostCommon(shown []transcript.Trouble) (mostCommon []transcript.Lines) {
	groups := slices.SortedFunc(maps.Values(e), func(a, b *errorGroup) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.file, b.file), cmp.Compare(a.number, b.number))
	})
	for _, group := range groups {
		file := finding.Printable(group.file, logline.MaxRawBytes)
		isShown := slices.ContainsFunc(shown, func(t transcript.Trouble) bool { return t.Sample.File == file && t.Sample.Line == group.number })
		if !isShown && len(mostCommon) < shownErrors {
			text := logline.Excerpt(string(logline.Unwrap(group.line).Message))
			sample := transcript.Sample{File: file, Line: group.number, Text: text}
			mostCommon = append(mostCommon, transcript.Lines{Count: group.count, Sample: sample})
		}
	}
	return mostCommon
}
