package story

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/cli/internal/cluster"
)

// The reasons of Kubernetes' own Events.
const (
	notReadyEvent = "NodeNotReady"
	readyEvent    = "NodeReady"
	rebootEvent   = "Rebooted"
)

// IsRoutine reports whether kubelet records an Event every time it starts, or the Event says nothing.
func IsRoutine(e corev1.Event) bool {
	return strings.HasPrefix(e.Reason, "NodeHasSufficient") || e.Reason == "NodeHasNoDiskPressure" ||
		e.Reason == "NodeAllocatableEnforced" || e.Reason == "CgroupV1" || e.Message == ""
}

// fromEvents returns all that Events tell, apart from NotReady spells.
func fromEvents(events []corev1.Event, node corev1.Node) (entries []finding.Entry) {
	for _, e := range events {
		at := cluster.LastSeen(e)
		reason, isEnd := strings.CutSuffix(e.Reason, finding.ClearedSuffix)
		start := slices.IndexFunc(entries, func(entry finding.Entry) bool { return entry.EndUnseen && string(entry.Reason) == reason })
		switch {
		case IsRoutine(e), e.Reason == notReadyEvent, e.Reason == readyEvent:
		case e.Reason == rebootEvent:
			entries = append(entries, finding.Entry{
				Kind: finding.EntryReboot, Time: node.CreationTimestamp.Time, Until: cluster.FirstSeen(e), StartUnseen: true,
				Shutdown: finding.ShutdownUnknown, What: "kubelet reported that the host had rebooted.",
			})
		case !cluster.IsFromAgent(e):
			entries = append(entries, finding.Entry{Kind: finding.EntryChange, Time: at, What: "Event " + e.Reason + ": " + e.Message})
		case isEnd && start >= 0:
			entries[start].Until, entries[start].EndUnseen = at, false
		case isEnd: // the Event of its start has expired
			entries = append(entries, finding.Entry{Kind: finding.EntryChange, Time: at, What: e.Message})
		case start >= 0:
			entries[start].Until = at
		default:
			message, _ := finding.ParseDescription(e.Message)
			entries = append(entries, finding.Entry{
				Kind: finding.EntryFinding, Time: cmp.Or(finding.DescribedSince(e.Message), at), Until: at, EndUnseen: true,
				Reason: finding.Code(reason), What: message,
			})
		}
	}
	return entries
}

// transition is a change of the Ready condition.
type transition struct {
	at     time.Time
	status finding.ConditionStatus
	what   string
}

// transitions are oldest first. An Event that repeats keeps only its first and last times.
func transitions(node corev1.Node, events []corev1.Event) (all []transition) {
	ready := cluster.NodeCondition(node, "Ready")
	current := transition{ready.LastTransitionTime.Time, finding.ConditionStatus(ready.Status),
		"The Node's Ready condition became " + string(ready.Status) + ": " + ready.Message}
	for _, e := range events {
		t := transition{status: finding.ConditionFalse, what: "kubelet reported the Node as NotReady."}
		switch {
		case e.Reason == readyEvent:
			t.status = finding.ConditionTrue
		case e.Reason != notReadyEvent:
			continue
		case cmp.Or(e.Source.Component, e.ReportingController) != "kubelet":
			t.status, t.what = finding.ConditionUnknown, "The Node was marked NotReady, because kubelet's heartbeats had stopped."
		}
		for _, at := range slices.Compact([]time.Time{cluster.FirstSeen(e), cluster.LastSeen(e)}) {
			// The condition has the last word, and says more than its own Event.
			isCurrent := t.status == current.status && at.Sub(current.at).Abs() <= clockSlack
			if t.at = at; !isCurrent && !at.After(current.at) {
				all = append(all, t)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b transition) int { return a.at.Compare(b.at) })
	if current.at.IsZero() {
		return all
	}
	return append(all, current)
}

// clusterSpells returns the NotReady spells that the Node and its Events show.
func clusterSpells(node corev1.Node, events []corev1.Event) (spells []finding.Entry) {
	// lastReady is zero until the Node is seen to be Ready.
	var lastReady time.Time
	for _, t := range transitions(node, events) {
		last := len(spells) - 1
		isOpen, isReady := last >= 0 && spells[last].Ongoing, t.status == finding.ConditionTrue
		// Every Node is NotReady for a while after it has registered.
		isJoining := lastReady.IsZero() && t.at.Sub(node.CreationTimestamp.Time) < finding.StartGrace
		switch {
		case !isReady && !isOpen:
			spells = append(spells, finding.Entry{Kind: finding.EntryNotReady, Time: t.at, Ongoing: true, Ready: t.status, What: t.what})
		case isReady && isOpen:
			spells[last].Ongoing, spells[last].Until = false, t.at
		case isReady && !isJoining && t.at.Sub(lastReady) > repeatedWithin:
			spells = append(spells, finding.Entry{
				Kind: finding.EntryNotReady, Time: cmp.Or(lastReady, node.CreationTimestamp.Time), Until: t.at, StartUnseen: true,
				What: "The Node was NotReady.",
			})
		}
		if isReady {
			lastReady = t.at
		}
	}
	return spells
}

// repeatedWithin covers kubelet's retries of one status update, each of which records the Event again.
const repeatedWithin = 30 * time.Second

// withSpells adds the cluster's spells to the agent's. Where both have one, it keeps the more exact times.
func withSpells(entries, spells []finding.Entry, now time.Time) []finding.Entry {
	for _, spell := range spells {
		i := slices.IndexFunc(entries, func(own finding.Entry) bool {
			known := spell
			known.Time = shownAt(spell)
			if own.Ongoing && !spell.Ongoing && spell.Until.Before(own.Time) {
				return false // it ended just before the next began
			}
			return own.Kind == finding.EntryNotReady && overlap(own, known, now)
		})
		switch {
		case i < 0:
			entries = append(entries, spell)
		case entries[i].Times > 0:
		case entries[i].StartUnseen && !spell.StartUnseen:
			entries[i] = spell
		case entries[i].Ongoing && !spell.Ongoing: // the agent has not read the Node again yet
			entries[i].Ongoing, entries[i].Until = false, spell.Until
		}
	}
	return entries
}
