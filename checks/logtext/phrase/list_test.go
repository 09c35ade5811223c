package phrase_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/nodewhy/nodewhy/checks/logtext/phrase"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// With so few letters, phrases of every length overlap, share grams, and lie at both ends of a text.
func TestAListFindsWhatASearchForEachPhraseFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(letters string, longest int) string {
		text := make([]byte, random.IntN(longest+1))
		for i := range text {
			text[i] = letters[random.IntN(len(letters))]
		}
		return string(text)
	}
	for range 300 {
		phrases := make([]string, 1+random.IntN(60))
		for i := range phrases {
			phrases[i] = word("aaaabbbbB *", 16)
		}
		list := phrase.Compile(phrases...)
		for range 30 {
			text := phrase.Fold(word("ab", 30) + phrases[random.IntN(len(phrases))] + word("ab ", 3))
			want := xslices.Filter(phrases, func(p string) bool { return text.Has(p) })
			got := xslices.Map(list.Found(nil, text), func(e phrase.Entry) string { return phrases[e.Place] })
			if !slices.Equal(got, want) {
				t.Fatalf("in %q: got %q, want %q", text, got, want)
			}
		}
	}
}
