package phrase

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"
	"sort"

	"github.com/nodewhy/nodewhy/checks/xslices"
)

// A sieve finds which of many phrases may be in a text, in one pass. Each phrase has an anchor, its longest part, and
// each anchor a gram: a few bytes of it that fit in a number. A Bloom filter of the grams rules out nearly every
// position of the text. An Aho-Corasick automaton for the same phrases takes a megabyte, and misses the CPU's cache.
type sieve struct {
	filter []uint64
	// shift turns a hash into the number of a bit in filter.
	shift uint
	// anchors are sorted by their grams. tiny holds those that are shorter than any gram.
	anchors, tiny []anchor
}

const (
	// A gram has longGram bytes, or shortGram if its anchor is too short for that.
	longGram, shortGram = 8, 4
	// filterBits for each anchor lets about one position in 64 through by chance.
	filterBits = 128
)

type anchor struct {
	text Text
	// gram ends after end bytes of text. Folded text has no zero byte, so a short gram never equals a long one.
	gram        uint64
	end, phrase int32
}

// grams calls visit with each gram of an anchor.
func (a anchor) grams(visit func(gram uint64, end int32)) {
	var window uint64
	for i, b := range a.text {
		window = window<<8 | uint64(b)
		if i+1 >= longGram {
			visit(window, int32(i+1))
		} else if i+1 >= shortGram && len(a.text) < longGram {
			visit(uint64(uint32(window)), int32(i+1))
		}
	}
}

func newSieve(entries []Entry) *sieve {
	s := &sieve{anchors: make([]anchor, 0, len(entries))}
	uses := map[uint64]int{}
	for i, entry := range entries {
		a := anchor{text: slices.MaxFunc(entry.Phrase, func(a, b Text) int { return len(a) - len(b) }), phrase: int32(i)}
		if len(a.text) < shortGram {
			s.tiny = append(s.tiny, a)
			continue
		}
		a.grams(func(gram uint64, _ int32) { uses[gram]++ })
		s.anchors = append(s.anchors, a)
	}
	width := bits.Len(uint(filterBits * len(entries)))
	s.filter, s.shift = make([]uint64, 1<<width/64), uint(64-width)
	for i := range s.anchors {
		// The gram that the fewest phrases have is likely to be rare in logs too.
		a := &s.anchors[i]
		a.grams(func(gram uint64, end int32) {
			if a.end == 0 || uses[gram] <= uses[a.gram] {
				a.gram, a.end = gram, end
			}
		})
		bit := hash(a.gram, s.shift)
		s.filter[bit/64] |= 1 << (bit % 64)
	}
	xslices.Sort(s.anchors, func(a, b anchor) int { return cmp.Compare(a.gram, b.gram) })
	return s
}

// hash is Fibonacci hashing.
func hash(gram uint64, shift uint) uint64 { return gram * 0x9e3779b97f4a7c15 >> (shift % 64) }

// find appends the numbers of the phrases whose anchors are in text, each once and in order.
func (s *sieve) find(to []int32, text Text) []int32 {
	for _, a := range s.tiny {
		if bytes.Contains(text, a.text) {
			to = append(to, a.phrase)
		}
	}
	var window uint64
	for end := 0; end < len(text); {
		window, end = s.skip(text, window, end)
		for _, gram := range [...]uint64{window, uint64(uint32(window))} {
			if mayHave(s.filter, hash(gram, s.shift)) {
				to = s.confirm(to, text, gram, end)
			}
		}
	}
	slices.Sort(to)
	return to
}

func mayHave(filter []uint64, bit uint64) bool { return filter[bit/64]&(1<<(bit%64)) != 0 }

// skip moves the window on to the next place at which a gram may end, or to the end of the text.
// It calls nothing, so that its loop stays in registers.
func (s *sieve) skip(text Text, window uint64, from int) (moved uint64, end int) {
	filter, shift := s.filter, s.shift
	for i, b := range text[from:] {
		window = window<<8 | uint64(b)
		if mayHave(filter, hash(window, shift)) || mayHave(filter, hash(uint64(uint32(window)), shift)) {
			return window, from + i + 1
		}
	}
	return window, len(text)
}

// confirm appends the phrases whose anchors lie around a gram that ends after end bytes of text.
func (s *sieve) confirm(to []int32, text Text, gram uint64, end int) []int32 {
	first := sort.Search(len(s.anchors), func(i int) bool { return s.anchors[i].gram >= gram })
	for _, a := range s.anchors[first:] {
		if a.gram != gram {
			break
		}
		if start := end - int(a.end); start >= 0 && bytes.HasPrefix(text[start:], a.text) && !slices.Contains(to, a.phrase) {
			to = append(to, a.phrase)
		}
	}
	return to
}
