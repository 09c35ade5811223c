package transcript

import (
	"cmp"
	"net/netip"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/known"
	"github.com/nodewhy/nodewhy/checks/logtext"
	"github.com/nodewhy/nodewhy/internal/logline"
)

// Line is one message of saved text, as its reader parsed it.
type Line struct {
	// File and Number say where it is. Input counts the inputs, and Section the objects that `kubectl describe` has described.
	File                   string
	Input, Section, Number int

	// Text is the message with its logger's header, and Body without.
	Text, Body string
	// Exiting is set if its level is fatal, and Failed if it is error.
	Exiting, Failed bool
	// Routine is set if its level is info or debug and it has no error. Such a line reports progress, whatever words it has.
	Routine bool

	// Component, Tag and Source are who logged it, under what name, and from which file of source code.
	Component   finding.Component
	Tag, Source string
	// Program is who probably logged it, by its shape or by the lines before it. It is set only if Tag is not.
	Program logtext.Program

	// At most one of these gives its time: a clock with no year, a timestamp as written, or an Event's ages.
	Clock time.Time
	When  string
	Event *logline.Event

	// Node is the machine that logged it, and Namespace and Pod the pod that it is about, where the text names them.
	Node, Namespace, Pod string
	// Workload is the pod's container or controller. A system pod is named after these, so one will do where the pod is not named.
	Workload string
	// Writer is the pod in whose log the line is, if it is in one.
	Writer finding.PodRef
	// Row is set for a row of a table, and for an Event that nodewhy wrote.
	Row *Row

	// Unit has the name and state that `systemctl status` gives on this line.
	Unit facts.Unit

	// summary replaces that of the reason summaryOf, and commands its fix, if this line is the finding's sample.
	summary   string
	summaryOf finding.Code
	commands  []string
	detail    detail
	errorKind logtext.ErrorKind
}

func (l Line) writer() finding.Component { return cmp.Or(l.Component, l.Program.Component) }

func (l Line) writerName() string { return cmp.Or(l.Program.Name, l.Tag, string(l.Component)) }

// RefusedAt reads the address of `dial tcp HOST:PORT: connect`, wherever wrapping has put a space in it.
func (l Line) RefusedAt() netip.Addr {
	_, rest, _ := strings.Cut(strings.ReplaceAll(l.Text, " ", ""), "dialtcp")
	rest, _, _ = strings.Cut(rest, ":connect")
	rest, _, _ = strings.Cut(rest, ":getsockopt")
	target, _ := netip.ParseAddrPort(rest)
	return target.Addr()
}

// Row is what `kubectl get pods`, `kubectl get nodes` or a Node's conditions say of one thing.
type Row struct {
	// Status is that of the line's Pod, or else of the node with this Name.
	Name, Status string
	// Unready is set if some of a pod's containers are not ready.
	Unready  bool
	Restarts int
	Age      time.Duration
	// Reason is that of a condition or an Event that nodewhy wrote. Cleared is set if the Event says that it is over.
	Reason  finding.Code
	Cleared bool
}

// clipped truncates and copies a long line, so that a tally does not keep a megabyte in memory.
func (l Line) clipped() Line {
	const maxBytes = 16 << 10
	if len(l.Text) > maxBytes {
		l.Text, l.Body = strings.Clone(l.Text[:maxBytes]), strings.Clone(l.Body[:min(len(l.Body), maxBytes)])
		l.Namespace, l.Pod = strings.Clone(l.Namespace), strings.Clone(l.Pod)
		l.Workload, l.Node = strings.Clone(l.Workload), strings.Clone(l.Node)
	}
	return l
}

// mayBeFrom is lenient, since a saved line names its program, if anything, and not its unit.
func (l Line) mayBeFrom(unit string) bool {
	sameName := strings.TrimSuffix(unit, ".service") == strings.TrimSuffix(l.Tag, ".service")
	sameComponent := l.Component != finding.Unnamed && known.ComponentNamed(unit) == l.Component
	return l.Tag == "" || sameName || sameComponent
}

func (l Line) isCleared() bool { return l.Row != nil && l.Row.Cleared }

func (l Line) hasAge() bool { return l.Event != nil && l.Event.Last >= 0 }

func (l Line) isDated() bool { return l.hasAge() || !l.Clock.IsZero() || l.When != "" }

// elapsed is how long after other it happened, where both have the same kind of time. Files
// are given in any order, Events are unsorted, and a journal can be reversed.
func (l Line) elapsed(other Line) (d time.Duration, isComparable bool) {
	switch {
	case l.hasAge() && other.hasAge():
		return other.Event.Last - l.Event.Last, true
	case l.Clock.IsZero() || other.Clock.IsZero():
		return 0, false
	}
	return clockDifference(l.Clock, other.Clock), true
}

// clockDifference is a minus b. Timestamps have no year, so it assumes that they are under half a year apart.
func clockDifference(a, b time.Time) time.Duration {
	const year = 366 * 24 * time.Hour
	d := a.Sub(b)
	return d - d.Round(year)
}

// follows reports whether the line is known to come after other.
func (l Line) follows(other Line) bool {
	d, isComparable := l.elapsed(other)
	eitherIsEvent := l.Event != nil || other.Event != nil
	ofOneObject := l.hasAge() && other.hasAge() && l.Input == other.Input && l.Section == other.Section
	// A Cleared Event is about the whole node, so it can follow an Event of any object.
	clearsNode := isComparable && l.isCleared()
	if eitherIsEvent && !ofOneObject && !clearsNode {
		return false
	}
	if isComparable && d != 0 {
		return d > 0
	}
	return l.Input == other.Input && l.Number > other.Number
}
