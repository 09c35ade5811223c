package compare

import (
	"maps"
	"slices"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// ItemsVersion must be raised when a topic names or describes its items in another way. Otherwise an upgrade
// would show as changes of the node. A test compares a stored Baseline with today's.
const ItemsVersion = 1

// What follows a change that is found by comparing with an earlier agent's Baseline.
const (
	whileDown    = " (while the agent was not running)"
	acrossReboot = " (across the reboot)"
)

// Baseline is what a Tracker knows of one topic. It is stored, so that the next agent can compare the node with it.
type Baseline struct {
	Topic   string         `json:"topic"`
	Version int            `json:"version"`
	Items   []BaselineItem `json:"items"`
}

// BaselineItem is the stored part of an item.
type BaselineItem struct {
	Name         string         `json:"name"`
	Value        string         `json:"value,omitempty"`
	Unread       bool           `json:"unread,omitempty"`
	Instance     string         `json:"instance,omitempty"`
	EndsWithBoot bool           `json:"endsWithBoot,omitempty"`
	Subject      string         `json:"subject,omitempty"`
	Areas        []finding.Area `json:"areas,omitzero"`
}

// key is unique. Two topics share a name where `diff` shows them under one heading.
func (t topic) key() string {
	if len(t.areas) == 0 {
		return t.name
	}
	return t.name + "/" + string(t.areas[0])
}

// TakeBaselines returns the topics that have changed since the last call.
func (k *Tracker) TakeBaselines() (baselines []Baseline) {
	if len(k.unsaved) == 0 {
		return nil
	}
	for _, index := range slices.Sorted(maps.Keys(k.unsaved)) {
		items := xslices.Map(k.known[index], func(i item) BaselineItem {
			return BaselineItem{i.name, i.value, i.unread, i.instance, i.endsWithBoot, i.subject, i.areas}
		})
		baselines = append(baselines, Baseline{Topic: topics()[index].key(), Version: ItemsVersion, Items: items})
	}
	clear(k.unsaved)
	return baselines
}

// Restore makes Next compare the node with what an earlier agent knew until a time.
func (k *Tracker) Restore(baselines []Baseline, until time.Time, rebooted bool) {
	k.prepare()
	k.restoredUntil = until
	for index, t := range topics() {
		baseline, found := xslices.Find(baselines, func(b Baseline) bool { return b.Topic == t.key() && b.Version == ItemsVersion })
		if !found {
			continue
		}
		k.gaps[index] = whileDown
		if rebooted {
			k.gaps[index] = acrossReboot
		}
		k.known[index] = xslices.Map(baseline.Items, func(b BaselineItem) item {
			if rebooted && b.EndsWithBoot {
				b.Instance = "" // the reboot already says that every process and link is new
			}
			return item{
				name: b.Name, value: b.Value, unread: b.Unread, instance: b.Instance, endsWithBoot: b.EndsWithBoot,
				subject: b.Subject, areas: b.Areas, isRestored: true,
			}
		})
	}
}

// notBackYet returns the items from before a reboot that may still appear, such as the pod network's links.
func notBackYet(before, now []item, s *facts.Snapshot) []item {
	if s.Time.Sub(s.StartedAt()) >= finding.StartGrace {
		return nil
	}
	return xslices.Filter(before, func(old item) bool {
		return old.isRestored && !old.unread && !slices.ContainsFunc(now, func(i item) bool { return i.name == old.name })
	})
}
