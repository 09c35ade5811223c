//go:build linux

package probe

import (
	"context"
	"net/netip"
	"slices"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// These bound a round, in each family, whatever the cluster's size.
const (
	// newPeers are the next in turn.
	newPeers = 3
	// keptPeers are tried again because they failed, so that a finding can last.
	keptPeers = 3
	// morePeers are tried if none of those answers, before it is said that none does.
	morePeers = 5
)

// peerProber takes peers in turn.
type peerProber struct {
	totals *totals
	live   bool
	turn   int
	// peers are those of the sample, and those that are kept.
	peers map[netip.Prefix]*peer
}

func (p *peerProber) probe(ctx context.Context, r round, before facts.ProbeHistory) facts.PeerProbes {
	families, whyNone := plan(r.known)
	if len(families) == 0 {
		return facts.PeerProbes{ProbeHistory: skipped(before, "%s", whyNone)}
	}
	remembered := p.peers
	p.peers = map[netip.Prefix]*peer{}
	tried, jobs := make([][]facts.ProbedPeer, len(families)), []func(){}
	for i, targets := range families {
		first, rest := p.choose(targets, remembered)
		jobs = append(jobs, func() { tried[i] = probeFamily(ctx, first, rest) })
	}
	p.turn += newPeers
	together(jobs...)

	probes := facts.PeerProbes{Tried: slices.Concat(tried...)}
	has := func(states ...facts.PeerState) bool {
		return slices.ContainsFunc(probes.Tried, func(tried facts.ProbedPeer) bool { return slices.Contains(states, tried.State) })
	}
	losesSize := slices.ContainsFunc(probes.Tried, func(tried facts.ProbedPeer) bool { return tried.Size.TooSmall() })
	switch {
	case has(facts.PeerSilent) || losesSize:
		probes.ProbeHistory = r.record(ctx, before, false)
	case has(facts.PeerAnswers) && !has(facts.PeerDoubtful, facts.PeerStarting):
		probes.ProbeHistory = r.record(ctx, before, true)
	default:
		// Neither success nor failure: nothing may lean on this round.
		probes.ProbeHistory = facts.ProbeHistory{Answered: before.Answered, Failed: before.Failed, Unsure: r.record(ctx, before, false).Unsure}
	}
	return probes
}

// choose returns one family's peers for this round, and those to try if none of them answers.
func (p *peerProber) choose(targets []target, remembered map[netip.Prefix]*peer) (first, rest []*peer) {
	var failing, others []*peer
	for i := range targets {
		t := targets[(p.turn+i)%len(targets)]
		one := remembered[t.Subnet]
		if one == nil {
			one = &peer{totals: p.totals, live: p.live}
		}
		one.target, p.peers[t.Subnet] = t, one
		if one.isFailing() && len(failing) < keptPeers {
			failing = append(failing, one)
		} else {
			others = append(others, one)
		}
	}
	count := min(len(others), newPeers)
	first, rest = slices.Concat(failing, others[:count]), others[count:]
	// Those that have answered come first, since one answer shows that the fault is not with all.
	xslices.SortStable(rest, func(a, b *peer) int { return b.answeredAt.Compare(a.answeredAt) })
	return first, rest[:min(len(rest), morePeers)]
}

func probeFamily(ctx context.Context, peers, more []*peer) (tried []facts.ProbedPeer) {
	each := func(peers []*peer, step func(*peer, context.Context)) {
		var jobs []func()
		for _, one := range peers {
			jobs = append(jobs, func() { step(one, ctx) })
		}
		together(jobs...)
	}
	each(peers, (*peer).firstProbes)
	if !slices.ContainsFunc(peers, func(one *peer) bool { return one.pods.Accepted }) {
		each(more, (*peer).firstProbes)
		peers = slices.Concat(peers, more)
	}
	each(peers, (*peer).conclude)
	for _, one := range peers {
		tried = append(tried, one.result)
	}
	xslices.Sort(tried, func(a, b facts.ProbedPeer) int { return a.Subnet.Addr().Compare(b.Subnet.Addr()) })
	return tried
}
