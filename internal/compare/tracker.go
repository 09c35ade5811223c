package compare

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
)

// Change is a change with what relates it to findings.
type Change struct {
	finding.Change
	// Item is the same for each change of one thing.
	Item string
	// Subject is how a finding would name the thing, such as by its path. It may be empty.
	Subject string
	// Areas are those whose findings it could bring about.
	Areas []finding.Area
	// IsStart is true if it only recalls when a daemon that still runs was started.
	IsStart bool
}

// Tracker follows one node from snapshot to snapshot. What can't be read for a while is
// compared with its last reading. The zero value is ready.
type Tracker struct {
	last *facts.Snapshot
	// known has each topic's items, by its index, once it has been read.
	known map[int][]item
	// unsaved has the topics whose Baseline is out of date.
	unsaved map[int]bool
	// gaps has the topics that still hold an earlier agent's items, each with the words for the time since restoredUntil.
	gaps          map[int]string
	restoredUntil time.Time
}

func (k *Tracker) prepare() {
	if k.known == nil {
		k.known, k.unsaved, k.gaps = map[int][]item{}, map[int]bool{}, map[int]string{}
	}
}

// Next returns what has changed since the snapshots before.
func (k *Tracker) Next(snapshot *facts.Snapshot) (changes []Change) {
	k.prepare()
	for i, t := range topics() {
		if k.gaps[i] == "" && k.last != nil && t.same(k.last, snapshot) {
			continue
		}
		if now, read := t.items(snapshot); read {
			changes = append(changes, k.update(i, now, snapshot)...)
		}
	}
	k.last = snapshot
	return changes
}

// update replaces one topic's items, and returns how they differ from the last.
func (k *Tracker) update(index int, now []item, snapshot *facts.Snapshot) (changes []Change) {
	t, gap := topics()[index], k.gaps[index]
	before, wasRead := k.known[index]
	delete(k.gaps, index)
	if gap == acrossReboot {
		if awaited := notBackYet(before, now, snapshot); len(awaited) > 0 {
			now, k.gaps[index] = append(now, awaited...), gap
		}
	}
	k.known[index] = keepUnread(now, before)
	if !wasRead {
		k.unsaved[index] = true
		return nil
	}
	// An instance can change with no sentence, as a process does across a reboot.
	isStale := false
	for _, p := range t.pair(before, now) {
		isStale = isStale || p.before.instance != p.after.instance
		what := p.sentence()
		switch {
		case what == "":
		case gap != "" && (p.before.isRestored || p.before.name == ""):
			changes = append(changes, t.change(p, what+gap, k.restoredUntil, snapshot.Time))
		default:
			changes = append(changes, t.change(p, what, k.last.Time, snapshot.Time))
		}
	}
	if isStale || len(changes) > 0 || countRead(before) != countRead(k.known[index]) {
		k.unsaved[index] = true
	}
	return changes
}

func countRead(items []item) (count int) {
	for _, i := range items {
		if !i.unread {
			count++
		}
	}
	return count
}

// keepUnread replaces each item that can't be read now with its last reading.
func keepUnread(now, before []item) []item {
	kept := slices.Clone(now)
	for i, current := range kept {
		if !current.unread {
			continue
		}
		if j := slices.IndexFunc(before, func(old item) bool { return old.name == current.name }); j >= 0 {
			kept[i] = before[j]
		}
	}
	return kept
}

// sentence is empty where nothing changed.
func (p pair) sentence() string {
	before, after := p.before, p.after
	renewed := before.instance != "" && after.instance != "" && before.instance != after.instance
	now, was := differingParts(after.value, before.value)
	switch {
	case renewed && before.value == after.value:
		return p.name + " " + after.renewed
	case renewed:
		return fmt.Sprintf("%s %s: now %s; was %s", p.name, after.renewed, now, was)
	case before.value == after.value:
		return ""
	case before.value == "":
		return p.name + " was added" + detail(after.value)
	case after.value == "":
		return p.name + " was removed"
	default:
		return fmt.Sprintf("%s changed: now %s; was %s", p.name, now, was)
	}
}

// valuePart reaches to the next comma that is not in brackets.
var valuePart = regexp.MustCompile(`[^, ](?:\([^)]*\)|[^,])*`)

// differingParts leaves out what two values of one shape agree on, so that "up, MTU 1500" shows as "MTU 1500".
func differingParts(a, b string) (string, string) {
	partsA, partsB := valuePart.FindAllString(a, -1), valuePart.FindAllString(b, -1)
	if len(partsA) != len(partsB) {
		return a, b
	}
	var onlyA, onlyB []string
	for i := range partsA {
		if partsA[i] != partsB[i] {
			onlyA, onlyB = append(onlyA, partsA[i]), append(onlyB, partsB[i])
		}
	}
	return strings.Join(onlyA, ", "), strings.Join(onlyB, ", ")
}

// present is the value of an item whose only property is that it exists.
const present = "present"

func detail(value string) string {
	if value == present {
		return ""
	}
	return ": " + value
}

func (t topic) change(p pair, what string, last, now time.Time) Change {
	// Most items have no time, and a symlink to an old file or a clock step gives a wrong one.
	const longestUnseen = 5 * time.Minute
	at := p.after.at
	if at.After(now) || last.Sub(at) > longestUnseen {
		at = now
	}
	subject := p.either()
	if subject.areas == nil {
		subject.areas = t.areas
	}
	return Change{
		Change: finding.Change{Time: at, What: printable(what)}, Item: p.name, Subject: subject.subject, Areas: subject.areas,
	}
}
