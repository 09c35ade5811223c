package story

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

const (
	// clockSlack allows for the node's clock, and for times that Kubernetes rounds to a second.
	clockSlack = 5 * time.Second
	// noticedLate is how long after a spell began the agent may first see its cause.
	noticedLate = 45 * time.Second
	// recovery is how long after its cause has ended a Node may still be NotReady, and bootRecovery the same for a boot.
	recovery     = 45 * time.Second
	bootRecovery = 3 * time.Minute
	// shortestSilence is the shortest gap that can use up the 40 s that the controller manager waits for a heartbeat.
	shortestSilence = 25 * time.Second
)

var (
	// stopHeartbeats lead to Ready=Unknown.
	stopHeartbeats = []finding.Code{
		finding.KubeletDown, finding.KubeletCrashLooping, finding.APIServerUnreachable, finding.APIServerCertUntrusted,
		finding.KubeletUnauthorized, finding.KubeletAnonymous, finding.KubeletCertExpired, finding.NodeNameMismatch,
	}
	// reportedByKubelet lead to Ready=False.
	reportedByKubelet = []finding.Code{
		finding.RuntimeDown, finding.RuntimeHung, finding.RuntimeCrashLooping, finding.CRIUnavailable, finding.PLEGUnhealthy,
		finding.CNIConfigMissing, finding.CNIConfigInvalid, finding.KubeletCrashLooping,
	}
	// maySlowKubelet can lead to either, but often don't.
	maySlowKubelet = []finding.Code{
		finding.MemoryExhausted, finding.PIDsExhausted, finding.TaskHung, finding.DiskFull, finding.ConntrackFull,
		finding.NeighborTableFull, finding.ClockSkew, finding.NodeIdentityConflict,
	}
)

// causesOf names only what was going on when a spell began, and is of a kind that makes a Node NotReady.
func causesOf(spell finding.Entry, entries []finding.Entry, now time.Time) (causes, possible []string) {
	for _, e := range entries {
		what, isCertain := asCause(e, spell)
		switch {
		case what == "" || !coincides(e, spell, now):
		case isCertain && e.Times == 0:
			causes = xslices.AppendNew(causes, what)
		default:
			possible = xslices.AppendNew(possible, what)
		}
	}
	return causes, slices.DeleteFunc(possible, func(what string) bool { return slices.Contains(causes, what) })
}

func coincides(e, spell finding.Entry, now time.Time) bool {
	end, spellEnd := e.End(now), spell.End(now)
	if e.Kind == finding.EntryReboot {
		// kubelet reports NotReady while it starts, so a spell may begin after the boot.
		if spellEnd.Before(end.Add(-clockSlack)) {
			return false
		}
		end = end.Add(bootRecovery)
	}
	if spell.StartUnseen {
		return e.Time.Before(spellEnd) && end.After(spell.Time) && end.After(spellEnd.Add(-recovery))
	}
	return !e.Time.After(spellEnd) && e.Time.Before(spell.Time.Add(noticedLate)) && end.After(spell.Time.Add(-clockSlack))
}

// asCause describes an entry as the cause of a spell, or returns "" if it can't be one. spell.Ready may be empty.
func asCause(e, spell finding.Entry) (what string, isCertain bool) {
	mayBeSilent, mayHaveReported := spell.Ready != finding.ConditionFalse, spell.Ready != finding.ConditionUnknown
	length := e.Until.Sub(e.Time)
	isLongGap := mayBeSilent && length >= shortestSilence
	switch {
	case e.Kind == finding.EntryReboot:
		return "the host rebooted", true
	case e.Kind == finding.EntryStall && e.Scope == finding.StallOfNode && isLongGap:
		return "the whole node stood still, so kubelet sent no heartbeats", true
	case e.Kind == finding.EntryStall && e.Scope == finding.StallOfUnknown && isLongGap:
		return "the agent did not run either, which suggests that the whole node stood still", false
	case e.Kind == finding.EntryClock && isLongGap:
		return "the clock jumped forward, as it does after a virtual machine was paused", false
	case e.Kind != finding.EntryFinding:
		return "", false
	}
	what = string(cmp.Or(e.CausedBy, e.Reason))
	if e.CausedBy != "" {
		what = fmt.Sprintf("%s, which caused %s", e.CausedBy, e.Reason)
	}
	switch {
	case mayBeSilent && slices.Contains(stopHeartbeats, e.Reason), mayHaveReported && slices.Contains(reportedByKubelet, e.Reason):
		return what, true
	case slices.Contains(maySlowKubelet, e.Reason):
		return what, false
	}
	return "", false
}
