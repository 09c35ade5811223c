// Package phrase finds phrases in log text. A phrase is compared without regard to case, spaces, quote marks and
// backslashes, because loggers, JSON and terminals add, escape and restyle those. In a phrase, * stands for any text.
package phrase

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

func isIgnored(b byte) bool {
	return b <= ' ' || b >= utf8.RuneSelf || b == '"' || b == '\'' || b == '`' || b == '\\'
}

// foldings gives each byte's folded form, and how many bytes that takes: none, if it is ignored.
var foldings = sync.OnceValue(func() *[256]struct{ to, width byte } {
	var table [256]struct{ to, width byte }
	for b := range table {
		if !isIgnored(byte(b)) {
			table[b].to, table[b].width = byte(unicode.ToLower(rune(b))), 1
		}
	}
	return &table
})

// Text is folded text: in lower case, and without the bytes that a comparison ignores.
type Text []byte

// Fold returns text in the form in which it is compared.
func Fold(text string) Text { return FoldInto(nil, []byte(text)) }

// FoldInto is Fold, and uses buffer if that is large enough.
func FoldInto(buffer, text []byte) Text {
	folded, table, n := slices.Grow(buffer, len(text))[:len(text)], foldings(), 0
	for _, b := range text {
		folded[n] = table[b].to
		n += int(table[b].width)
	}
	return folded[:n]
}

// Offset returns the offset in text at which the first n bytes of its folded form end.
func Offset(text string, n int) (offset int) {
	for ; n > 0; offset++ {
		if !isIgnored(text[offset]) {
			n--
		}
	}
	return offset
}

// Has reports whether the text holds one of the phrases. For a long list, Compile is faster.
func (t Text) Has(phrases ...string) bool {
	const usualPart = 64
	return slices.ContainsFunc(phrases, func(phrase string) bool {
		rest, found := t, true
		for more := true; more && found; {
			var part string
			part, phrase, more = strings.Cut(phrase, "*")
			_, rest, found = bytes.Cut(rest, FoldInto(make([]byte, 0, usualPart), []byte(part)))
		}
		return found
	})
}

// Phrase holds the folded parts between a phrase's stars, which must occur in order.
type Phrase []Text

// Index returns where the phrase begins in text, or -1.
func (p Phrase) Index(text Text) int {
	start, next := -1, 0
	for _, part := range p {
		i := bytes.Index(text[next:], part)
		if i < 0 {
			return -1
		}
		if start < 0 {
			start = i
		}
		next += i + len(part)
	}
	return start
}

// Regexp compiles a pattern at its first use, so that an agent on a healthy node does not hold it in memory.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
