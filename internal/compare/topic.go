package compare

import (
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// item is one thing that can differ, such as a file, a link or a setting.
type item struct {
	// name starts a sentence, and is unique in its topic.
	name string
	// value describes its state. shared is the part of value that should be the same on similar nodes.
	value, shared string
	// unread is true where nothing is known of it now.
	unread bool
	// isApproximate is true of a limit that may follow the machine's exact amount of memory.
	isApproximate bool
	// isPlacement is true of where a node is or whether it takes pods, in which the nodes of a pool may differ.
	isPlacement bool

	// instance changes when it is replaced by an equal one, as in a restart. renewed is the verb for that.
	instance, renewed string
	// endsWithBoot is true if every boot makes a new instance.
	endsWithBoot bool
	// isRestored is true if an earlier agent read it, and this one has not.
	isRestored bool
	// at is when it last changed, if the node records that.
	at time.Time
	// subject is how a finding would name it.
	subject string
	// areas are those whose findings it could bring about. Nil means its topic's.
	areas []finding.Area
}

// common returns an item that should be the same on similar nodes. An empty value means unknown.
func common(name, value string) item {
	return item{name: name, value: value, shared: value, unread: value == ""}
}

// own returns an item whose value is specific to each node.
func own(name, value string) item { return item{name: name, value: value, unread: value == ""} }

func (i item) about(subject string) item {
	i.subject = subject
	return i
}

// topic lists the items of one fact.
type topic struct {
	name  string
	areas []finding.Area
	// absent is the value of an item that is not listed, if there is a word for that.
	absent string
	// partial is true if an item that is not listed may still exist.
	partial bool

	source
}

type source struct {
	// items is false where the fact is not present.
	items func(*facts.Snapshot) ([]item, bool)
	// same is far cheaper than items.
	same func(a, b *facts.Snapshot) bool
}

// from makes a source of a fact. describe may look at the rest of the snapshot, but only for the items' areas.
func from[T any](fact func(*facts.Snapshot) *facts.Fact[T], describe func(T, *facts.Snapshot) []item) source {
	return source{
		items: func(s *facts.Snapshot) ([]item, bool) {
			value, present := fact(s).Get()
			if !present {
				return nil, false
			}
			return describe(value, s), true
		},
		same: func(a, b *facts.Snapshot) bool { return reflect.DeepEqual(fact(a), fact(b)) },
	}
}

// when narrows a source to the snapshots whose fact can be relied on.
func (s source) when(reliable func(*facts.Snapshot) bool) source {
	items := s.items
	s.items = func(snapshot *facts.Snapshot) ([]item, bool) {
		if !reliable(snapshot) {
			return nil, false
		}
		return items(snapshot)
	}
	return s
}

var topics = sync.OnceValue(func() []topic { return slices.Concat(cniTopics(), daemonTopics(), dataPathTopics(), machineTopics()) })

// What a change to each part of the node can break.
var (
	ofCNI     = []finding.Area{finding.AreaCNI, finding.AreaNetwork}
	ofNetwork = []finding.Area{finding.AreaNetwork}
	ofRuntime = []finding.Area{finding.AreaRuntime, finding.AreaCNI}
	ofKubelet = []finding.Area{finding.AreaKubelet, finding.AreaRuntime}
)

// list writes values as "a, b", or "none".
func list[T any](values []T) string {
	return orNone(xslices.Join(values))
}
