package runbook

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// Answer is a Runbook or a Topic.
type Answer interface{ Text() string }

// entry is one name under which an answer is found.
type entry struct {
	key string
	// title is the same for all names of one answer.
	title  string
	answer Answer
}

// Lookup finds what a person means by some words. It tries the name of a reason or a topic, then the text of the
// runbooks, and then a name with a typing mistake. Case, spaces and punctuation make no difference to a name.
func Lookup(runbooks []Runbook, typed string) (Answer, error) {
	notFound := fmt.Errorf("no reason or runbook matches %q; `nodewhy reasons` lists the reasons, "+
		"and `nodewhy explain` reads a log or an error message", typed)
	index, wanted := indexOf(runbooks), keyOf(typed)
	if wanted == "" {
		return nil, notFound
	}
	// kubectl shows the state of an init container as Init:0/1 or Init:CrashLoopBackOff, and a node's as NotReady,SchedulingDisabled.
	names := []string{typed}
	if before, after, found := strings.Cut(typed, ":"); found && keyOf(before) == "init" {
		names = append(names, after, before)
	} else if before, _, found := strings.Cut(typed, ","); found {
		names = append(names, before)
	}
	for _, name := range names {
		if exact, found := xslices.Find(index, func(e entry) bool { return e.key == keyOf(name) }); found {
			return exact.answer, nil
		}
	}
	if mentions := search(runbooks, typed); len(mentions) > 0 {
		return Topic{Name: finding.Printable(typed, textWidth), Kind: "search", Meaning: "These runbooks mention it.", Next: askFleet, Reasons: mentions}, nil
	}
	switch near := nearest(index, wanted); len(near) {
	case 0:
		return nil, notFound
	case 1:
		return near[0].answer, nil
	default:
		titles := xslices.Map(near, func(e entry) string { return e.title })
		return nil, fmt.Errorf("there is no reason %q; did you mean %s?", typed, strings.Join(titles, " or "))
	}
}

// indexOf lists the reasons first, so that one from the config file wins over a topic of the same name.
func indexOf(runbooks []Runbook) (index []entry) {
	for _, r := range runbooks {
		name := string(r.Code)
		index = append(index, entry{keyOf(name), name, r}, entry{keyOf(name + finding.ClearedSuffix), name, r})
	}
	for _, topic := range Topics(runbooks) {
		for _, name := range append([]string{topic.Name}, topic.Aliases...) {
			index = append(index, entry{keyOf(name), topic.Name, topic})
		}
	}
	return index
}

var (
	notAlphanumeric = regexp.MustCompile(`[^\pL\pN]+`)
	// capitalizedWord finds the words in a name such as CNIConfigMissing.
	capitalizedWord = regexp.MustCompile(`[A-Z][a-z]{2,}`)
)

func keyOf(name string) string { return strings.ReplaceAll(wordsOf(name), " ", "") }

// wordsOf has a space before each word, so that a search matches only from the start of one.
func wordsOf(text string) string {
	return " " + strings.TrimSpace(notAlphanumeric.ReplaceAllString(strings.ToLower(text), " "))
}

// search returns the runbooks whose name or summary has the phrase. If there are none, it looks in their whole text.
func search(runbooks []Runbook, phrase string) []Runbook {
	phrase = wordsOf(phrase)
	inTitle := xslices.Filter(runbooks, func(r Runbook) bool {
		name := string(r.Code)
		return strings.Contains(wordsOf(name+" "+capitalizedWord.ReplaceAllString(name, " $0 ")+" "+r.Summary), phrase)
	})
	if len(inTitle) > 0 {
		return inTitle
	}
	return xslices.Filter(runbooks, func(r Runbook) bool {
		return strings.Contains(wordsOf(r.Explanation+" "+r.Fix+" "+r.LookAlike), phrase)
	})
}

// nearest returns one entry for each answer whose name is closest to the key. A longer key may have more mistakes.
func nearest(index []entry, key string) (near []entry) {
	const lettersPerTypo, maxTypos = 4, 2
	best := min(len(key)/lettersPerTypo, maxTypos)
	for _, e := range index {
		switch distance := editDistance(e.key, key); {
		case distance < best:
			best, near = distance, []entry{e}
		case distance == best && !slices.ContainsFunc(near, func(other entry) bool { return other.title == e.title }):
			near = append(near, e)
		}
	}
	return near
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
