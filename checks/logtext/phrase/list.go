package phrase

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/nodewhy/nodewhy/checks/xslices"
)

// List is a set of phrases, any one of which is a match. It is safe for concurrent use.
type List struct {
	entries []Entry
	// sieve is built at its first use. It is nil for a short list, whose phrases are tried one by one.
	sieve func() *sieve
}

// Entry is a phrase of a list.
type Entry struct {
	Phrase
	// List says which of the lists that were joined it is from, and Place where it was in that one.
	List, Place int32
}

const (
	// sievedFrom is the number of phrases from which one pass of a sieve is faster than a search for each.
	sievedFrom = 6
	// UsualFinds is a capacity that keeps the phrases found in nearly any text on the stack.
	UsualFinds = 16
)

func newList(entries []Entry) List {
	if len(entries) < sievedFrom {
		return List{entries: entries}
	}
	return List{entries: entries, sieve: sync.OnceValue(func() *sieve { return newSieve(entries) })}
}

// Compile folds the phrases.
func Compile(phrases ...string) List {
	entries := make([]Entry, len(phrases))
	for i, text := range phrases {
		entries[i] = Entry{Phrase: xslices.Map(strings.Split(text, "*"), Fold), Place: int32(i)}
	}
	return newList(entries)
}

// Join returns one list of all the phrases, so that a text is searched for them all in one pass.
func Join(lists ...List) List {
	var entries []Entry
	for i, list := range lists {
		for _, entry := range list.entries {
			entry.List = int32(i)
			entries = append(entries, entry)
		}
	}
	return newList(entries)
}

// IsEmpty reports whether the list has no phrase.
func (l List) IsEmpty() bool { return len(l.entries) == 0 }

// Found appends the phrases that are in text, in the list's order.
func (l List) Found(to []Entry, text Text) []Entry {
	if l.sieve == nil {
		for _, entry := range l.entries {
			if entry.Index(text) >= 0 {
				to = append(to, entry)
			}
		}
		return to
	}
	for _, i := range l.sieve().find(make([]int32, 0, UsualFinds), text) {
		// The anchor of a phrase with no star is all of it.
		if entry := l.entries[i]; len(entry.Phrase) == 1 || entry.Index(text) >= 0 {
			to = append(to, entry)
		}
	}
	return to
}

// In reports whether the text holds one of the phrases.
func (l List) In(text Text) bool { return len(l.Found(make([]Entry, 0, UsualFinds), text)) > 0 }

// Index returns where the earliest of the phrases begins, or the text's length if there is none.
func (l List) Index(text Text) int {
	earliest := len(text)
	for _, entry := range l.Found(make([]Entry, 0, UsualFinds), text) {
		earliest = min(earliest, entry.Index(text))
	}
	return earliest
}

// Last returns the phrase that ends last, and where it ends. Of two that end together, the earlier in the list wins.
// end is 0 if there is none. It is for phrases with no star.
func (l List) Last(text Text) (last Entry, end int) {
	for _, entry := range l.Found(make([]Entry, 0, UsualFinds), text) {
		if at := bytes.LastIndex(text, entry.Phrase[0]) + len(entry.Phrase[0]); at > end {
			last, end = entry, at
		}
	}
	return last, end
}

// Begins reports whether the text begins with one of the phrases.
func (l List) Begins(text Text) bool {
	return slices.ContainsFunc(l.entries, func(e Entry) bool { return bytes.HasPrefix(text, e.Phrase[0]) && e.Index(text) == 0 })
}
