package pod

import (
	"github.com/nodewhy/nodewhy/checks/logtext/phrase"
	"github.com/nodewhy/nodewhy/checks/logtext/wordings/lists"
)

var errorLists = lists.Load[struct {
	ProbeUnanswered, RuntimeError, NoDriver, SideEffect phrase.List
}]("pod.yaml")

// holds reports whether text holds one of a list's phrases.
func holds(text string, list phrase.List) bool { return list.In(phrase.Fold(text)) }

// mentions is holds for phrases that are written in the code.
func mentions(text string, phrases ...string) bool { return phrase.Fold(text).Has(phrases...) }
