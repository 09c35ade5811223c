//go:build linux

package history

import (
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
)

// readiness is one reading of the Node's Ready condition.
type readiness struct {
	Status finding.ConditionStatus `json:"status"`
	Since  time.Time               `json:"since"`
	// Created tells one Node object from the next of that name.
	Created time.Time `json:"created"`
	Read    time.Time `json:"read"`
}

// recordReadiness turns readings of the Node into NotReady spells. The readings are about 90 s apart,
// so a short spell may show only in the time at which the Node became Ready again.
func (r *Recorder) recordReadiness(node facts.Node) {
	last := r.run.Ready
	now := readiness{finding.ConditionStatus(node.Ready), stamp(node.ReadySince), stamp(node.Created), stamp(node.Fetched)}
	if now.Status == "" || now.Read.Equal(last.Read) {
		return
	}
	r.run.Ready = now
	spell := r.entries.latest(finding.EntryNotReady, "")
	isReady, isSameNode := now.Status == finding.ConditionTrue, now.Created.Equal(last.Created)
	// Every Node is NotReady for a while after it has registered.
	isJoining := now.Since.Sub(now.Created) < time.Minute && now.Read.Sub(now.Created) < finding.StartGrace &&
		(!isSameNode || last.Status != finding.ConditionTrue)
	switch {
	case isReady && spell.Ongoing:
		spell.Ongoing, spell.Until = false, laterOf(spell.Time, now.Since)
		r.put(spell)
	case isReady && isSameNode && last.Status == finding.ConditionTrue && now.Since.After(last.Since):
		unseen := finding.Entry{Kind: finding.EntryNotReady, Time: last.Read, Until: now.Since, StartUnseen: true}
		if now.Since.Before(last.Read) { // the last reading came from a cache that lagged
			unseen.Time = last.Since
		}
		unseen.What = "The Node was NotReady."
		r.put(entry{Entry: unseen})
	case !isReady && !spell.Ongoing && !isJoining:
		r.put(entry{Entry: finding.Entry{
			Kind: finding.EntryNotReady, Time: now.Since, Ongoing: true, Ready: now.Status,
			What: "The Node's Ready condition became " + node.Ready + ": " + node.ReadyMessage,
		}})
	}
}
