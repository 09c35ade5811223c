package compare

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// Pool groups nodes by each of their settings. It keeps no snapshot, and its time and memory grow in step with the nodes.
// A node is known by its number: the first that was added is 0. The zero value is ready.
type Pool struct {
	// isOneNode also compares what is a node's own. withPlacement also compares where nodes are, and whether they are cordoned.
	isOneNode, withPlacement bool

	size   int32
	topics []poolTopic
}

type poolTopic struct {
	// readers are the nodes that could read the topic.
	readers  []int32
	settings []*poolSetting
	byName   map[string]*poolSetting
}

type poolSetting struct {
	name          string
	isApproximate bool
	// listed counts the nodes in holders. Those that could not read the setting are under the zero value.
	listed  int
	holders map[settingValue][]int32
}

// settingValue is a value as it is, and with its node's own name and addresses masked.
type settingValue struct{ plain, masked string }

// Split is a setting that has more than one value in a pool.
type Split struct {
	Topic, Name string
	// Groups has the commonest value first.
	Groups []Group
}

// Group is the nodes that have one value. Value is empty where the thing is not there.
type Group struct {
	Value string
	Count int
	// Nodes is nil for the first group, if that is larger than every other.
	Nodes []int32
}

// Gap is a topic that only some nodes could read. Nodes are the others.
type Gap struct {
	Topic string
	Nodes []int32
}

// poolTopics has the whole settings first, since they win where an older topic has an item of the same name.
var poolTopics = sync.OnceValue(func() []topic { return slices.Concat(settingTopics(), topics()) })

// Add adds a node.
func (p *Pool) Add(s *facts.Snapshot) {
	if p.topics == nil {
		p.topics = make([]poolTopic, len(poolTopics()))
	}
	own := identityOf(s)
	for at, t := range poolTopics() {
		items, isRead := t.items(s)
		if !isRead {
			continue
		}
		known := &p.topics[at]
		known.readers = append(known.readers, p.size)
		for _, i := range items {
			if i.isPlacement && !p.withPlacement {
				continue
			}
			var value settingValue
			switch {
			case i.unread:
			case p.isOneNode:
				value, i.isApproximate = settingValue{i.value, i.value}, false
			default:
				value = settingValue{i.shared, own.mask(i.shared)}
			}
			known.add(i, value, p.size)
		}
	}
	p.size++
}

func (t *poolTopic) add(i item, value settingValue, node int32) {
	setting := t.byName[i.name]
	if setting == nil {
		if t.byName == nil {
			t.byName = map[string]*poolSetting{}
		}
		setting = &poolSetting{name: i.name, isApproximate: i.isApproximate, holders: map[settingValue][]int32{}}
		t.byName[i.name], t.settings = setting, append(t.settings, setting)
	}
	setting.holders[value], setting.listed = append(setting.holders[value], node), setting.listed+1
}

// Splits returns the settings in which the nodes differ.
func (p *Pool) Splits() (splits []Split) {
	isListed, hasKeys, wholeTopics := map[string]bool{}, map[string]bool{}, len(settingTopics())
	for at, known := range p.topics {
		t := poolTopics()[at]
		for _, setting := range known.settings {
			isRepeat := at >= wholeTopics && hasKeys[setting.name]
			if groups := setting.groups(t, known.readers); len(groups) > 1 && !isListed[setting.name] && !isRepeat {
				// A later topic may have as one value what the whole settings have key by key, as "kubeReserved.cpu".
				parent, _, _ := strings.Cut(setting.name, ".")
				isListed[setting.name], hasKeys[parent] = true, hasKeys[parent] || at < wholeTopics
				splits = append(splits, Split{t.name, printable(setting.name), groups})
			}
		}
	}
	return splits
}

func (s *poolSetting) groups(t topic, readers []int32) []Group {
	// A value may name each node itself, or name the same node on all of them.
	groups := s.groupBy(func(v settingValue) string { return v.plain })
	if masked := s.groupBy(func(v settingValue) string { return v.masked }); len(masked) < len(groups) {
		groups = masked
	}
	if s.isApproximate {
		groups = mergeClose(groups)
	}
	// The nodes that lack it are found only if they are a minority. Otherwise a setting that each node has under a name
	// of its own would cost the square of their number.
	if lacking := len(readers) - s.listed; lacking > 0 && !t.partial && len(groups) > 0 {
		absent := Group{Value: t.absent, Count: lacking}
		if lacking <= groups[0].Count {
			var listed []int32
			for _, nodes := range s.holders {
				listed = append(listed, nodes...)
			}
			absent.Nodes = without(readers, listed)
		}
		groups = largestFirst(append(groups, absent))
	}
	if len(groups) < 2 {
		return nil
	}
	if groups[0].Count > groups[1].Count {
		groups[0].Nodes = nil
	}
	for i := range groups {
		groups[i].Value = printable(groups[i].Value)
	}
	return groups
}

func (s *poolSetting) groupBy(key func(settingValue) string) (groups []Group) {
	byKey := map[string][]int32{}
	for value, nodes := range s.holders {
		if value.plain != "" {
			byKey[key(value)] = append(byKey[key(value)], nodes...)
		}
	}
	for value, nodes := range byKey {
		groups = append(groups, Group{value, len(nodes), nodes})
	}
	return largestFirst(groups)
}

func largestFirst(groups []Group) []Group {
	xslices.Sort(groups, func(a, b Group) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Value, b.Value)) })
	return groups
}

// mergeClose merges each group into the largest one whose value is about the same.
func mergeClose(groups []Group) (merged []Group) {
	const mostCompared = 20 // which keeps the time linear if every value differs
	for _, group := range groups {
		at := slices.IndexFunc(merged[:min(len(merged), mostCompared)], func(kept Group) bool { return areClose(kept.Value, group.Value) })
		if at < 0 {
			merged = append(merged, group)
		} else {
			merged[at].Count, merged[at].Nodes = merged[at].Count+group.Count, append(merged[at].Nodes, group.Nodes...)
		}
	}
	return largestFirst(merged)
}

// without returns the nodes of all that are not among some.
func without(all, some []int32) []int32 {
	some = slices.Sorted(slices.Values(some))
	return slices.DeleteFunc(slices.Clone(all), func(node int32) bool {
		_, isAmong := slices.BinarySearch(some, node)
		return isAmong
	})
}

// Gaps returns the topics that were compared on only some of the nodes.
func (p *Pool) Gaps() (gaps []Gap) {
	all := make([]int32, p.size)
	for node := range p.size {
		all[node] = node
	}
	for at, known := range p.topics {
		name := poolTopics()[at].name
		isListed := slices.ContainsFunc(gaps, func(gap Gap) bool { return gap.Topic == name })
		if len(known.readers) > 0 && len(known.readers) < len(all) && !isListed {
			gaps = append(gaps, Gap{name, without(all, known.readers)})
		}
	}
	return gaps
}
