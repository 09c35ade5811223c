// Package logtext reads the text in which a node reports a failure, for the agent, `pod` and `explain` alike.
// It does no I/O.
//
// A Matcher turns a log line into an Observation. ReadError turns the error of one stage of a pod's start into a
// Failure, which says whose fault it is. Both first take out the names and the text that a pod's owner chose
// (package podtext), and then look for the phrases of package wordings.
package logtext

import (
	"cmp"
	"slices"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/logtext/phrase"
	"github.com/nodewhy/nodewhy/checks/logtext/podtext"
	"github.com/nodewhy/nodewhy/checks/logtext/wordings"
)

// Hit is one reason that a line supports.
type Hit struct {
	Reason finding.Code
	Weight finding.Weight
	Mild   bool
	// InPodText is set when it was found in text that a pod's owner can write.
	InPodText bool
}

// Observation is all that a line says.
type Observation struct {
	Hits  []Hit
	Marks wordings.Mark
	// Resolves lists the reasons that the line shows to be over.
	Resolves []finding.Code
	// Trouble names an application's own problem, if the line shows one.
	Trouble string
	// Kind is set by Classify.
	Kind facts.LogKind
	// Failure is set by Classify if the line reports a failed sandbox.
	Failure Failure
}

// Matcher holds a compiled table of wordings. It is safe for concurrent use.
type Matcher struct {
	signatures []finding.Signature
	notes      []wordings.Note
	// patterns holds the signatures' patterns, then the notes'.
	patterns []pattern
	// phrases joins the patterns' Any lists.
	phrases phrase.List

	// nodeMessages are the starts of the messages that are about the node itself.
	nodeMessages phrase.List
}

// pattern is a compiled Any, With and Unless.
type pattern struct{ any, with, unless phrase.List }

func (p pattern) required(text phrase.Text) bool { return p.any.In(text) && p.isWith(text) }

func (p pattern) isWith(text phrase.Text) bool { return p.with.IsEmpty() || p.with.In(text) }

// NewForSaved compiles a table for saved text. wanted holds phrases that name no reason, but whose lines must not be skipped.
func NewForSaved(table wordings.Table, wanted []string) *Matcher {
	table.Notes = slices.Clone(table.Notes)
	// Each gets a note of its own, so that a line that has one of them is not searched for all the others.
	for _, text := range wanted {
		table.Notes = append(table.Notes, wordings.Note{Any: []string{text}})
	}
	return NewMatcher(table)
}

// NewMatcher compiles a table for a running node.
func NewMatcher(table wordings.Table) *Matcher {
	m := &Matcher{
		signatures:   table.Signatures,
		notes:        table.Notes,
		nodeMessages: phrase.Compile(table.NodeMessages...),
	}
	var required []phrase.List
	add := func(anyOf, with, unless []string) {
		p := pattern{phrase.Compile(anyOf...), phrase.Compile(with...), phrase.Compile(unless...)}
		m.patterns, required = append(m.patterns, p), append(required, p.any)
	}
	for _, s := range m.signatures {
		add(s.Any, s.With, s.Unless)
	}
	for _, n := range m.notes {
		add(n.Any, n.With, n.Unless)
	}
	m.phrases = phrase.Join(required...)
	return m
}

// Fold takes the names that a pod's owner chose out of a line, and folds the rest.
func Fold(line string) phrase.Text { return phrase.Fold(podtext.Nameless(line)) }

// usualLine is a capacity that keeps nearly any folded line on the stack.
const usualLine = 1024

// candidates appends the patterns whose Any and With are in a folded line, in order.
func (m *Matcher) candidates(ids []int, line phrase.Text) []int {
	last := -1
	for _, found := range m.phrases.Found(make([]phrase.Entry, 0, phrase.UsualFinds), line) {
		if id := int(found.List); id != last && m.patterns[id].isWith(line) {
			ids = append(ids, id)
		}
		last = int(found.List)
	}
	return ids
}

// MayMatch is false for most lines, and never for one that Match finds anything in.
// It lets a reader leave ordinary lines unparsed.
func (m *Matcher) MayMatch(text []byte) bool {
	// Unless is left to Match, since a line's envelope may hold one of its phrases.
	return len(m.candidates(make([]int, 0, phrase.UsualFinds), phrase.FoldInto(make([]byte, 0, usualLine), text))) > 0
}

// Match returns what a line says.
func (m *Matcher) Match(text []byte, from finding.Component) Observation {
	whole := phrase.FoldInto(make([]byte, 0, usualLine), text)
	return m.try(m.candidates(make([]int, 0, phrase.UsualFinds), whole), text, whole, from)
}

// MatchPlainly is Match without the search for all patterns at once: it tries each in turn.
func (m *Matcher) MatchPlainly(text []byte, from finding.Component) Observation {
	whole := phrase.FoldInto(nil, text)
	var ids []int
	for id, p := range m.patterns {
		if p.required(whole) {
			ids = append(ids, id)
		}
	}
	return m.try(ids, text, whole, from)
}

// IsAboutNode reports whether a kubelet's or runtime's message, without its
// header, is one of those that never carry a pod's own text.
func (m *Matcher) IsAboutNode(message []byte) bool {
	return m.nodeMessages.Begins(phrase.FoldInto(make([]byte, 0, usualLine), message))
}

// HasPodText reports whether a pod's owner may have written part of a line.
func (m *Matcher) HasPodText(text []byte) bool {
	return trustLists().AboutPod.In(phrase.FoldInto(make([]byte, 0, usualLine), text)) ||
		podtext.Read(string(text)).Field != podtext.NoField
}

// try takes the patterns that are in the whole line, and keeps those that are in the part of it that they may read.
func (m *Matcher) try(ids []int, text []byte, whole phrase.Text, from finding.Component) (result Observation) {
	var line *views
	var fallbacks []Hit
	for _, id := range ids {
		p := m.patterns[id]
		if !m.applies(id, whole, from) {
			continue
		}
		if line == nil {
			line = viewsOf(text)
		}
		inPodText := !p.required(line.node)
		if id >= len(m.signatures) {
			if p.required(line.nameless) {
				result.addNote(&m.notes[id-len(m.signatures)], inPodText)
			}
			continue
		}
		s := &m.signatures[id]
		if !readsNames(s) && !line.show(s, p) {
			continue
		}
		hit := Hit{Reason: s.Reason, Weight: s.Weight, Mild: s.Mild, InPodText: inPodText}
		if s.Fallback {
			fallbacks = append(fallbacks, hit)
		} else if !slices.ContainsFunc(result.Hits, func(h Hit) bool { return h.Reason == hit.Reason }) {
			// Of one reason's signatures, the first declared wins.
			result.Hits = append(result.Hits, hit)
		}
	}
	if len(result.Hits) == 0 && len(fallbacks) > 0 {
		// SandboxNetworkFailing is the last resort, so any other fallback is preferred.
		exact := slices.IndexFunc(fallbacks, func(h Hit) bool { return h.Reason != finding.SandboxNetworkFailing })
		result.Hits = []Hit{fallbacks[max(exact, 0)]}
	}
	return result
}

// applies rules a pattern out by what is known before the line is taken apart, which is slow.
func (m *Matcher) applies(id int, whole phrase.Text, from finding.Component) bool {
	unless := m.patterns[id].unless
	if id >= len(m.signatures) {
		note := &m.notes[id-len(m.signatures)]
		saysSomething := note.Mark != 0 || note.Trouble != "" || len(note.Resolves) > 0
		// A note's Unless may list pods by name.
		return saysSomething && !unless.In(whole)
	}
	s := &m.signatures[id]
	fromAnother := len(s.From) > 0 && !slices.Contains(s.From, from)
	return !fromAnother && (!readsNames(s) || !unless.In(whole))
}

func (o *Observation) addNote(note *wordings.Note, inPodText bool) {
	o.Trouble = cmp.Or(o.Trouble, string(note.Trouble))
	if !inPodText || note.Mark == wordings.ProbeRefused {
		o.Marks |= note.Mark
		o.Resolves = append(o.Resolves, note.Resolves...)
	}
}
