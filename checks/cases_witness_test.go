package checks_test

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
)

// witnessProbe has been answered before. It goes to a pod on node2, node3 and so on.
func witnessProbe(kind facts.ProbeKind, node int, edits ...func(*facts.Probe)) facts.Probe {
	probe := facts.Probe{
		Kind: kind, Protocol: facts.ProbeUDP, Outcome: facts.ProbeAnswered, ProbeHistory: facts.ProbeHistory{Answered: time.Unix(1, 0)},
		From: netip.MustParseAddr("10.244.0.9"), To: netip.MustParseAddrPort(fmt.Sprintf("10.244.%d.9:20261", node-1)),
		Node: fmt.Sprint("node", node), Pod: "pod", NodeAddress: netip.MustParseAddr(fmt.Sprint("192.168.77.1", node)),
		Underlay: facts.UnderlayResult{Answers: true},
	}
	if kind == facts.ProbePeerTCP {
		probe.Protocol = facts.ProbeTCP
	}
	for _, edit := range edits {
		edit(&probe)
	}
	return probe
}

func unanswered(p *facts.Probe)   { p.Outcome = facts.ProbeNoAnswer }
func fromTheStart(p *facts.Probe) { p.Answered = time.Time{} }
func nodeIsDown(p *facts.Probe)   { p.Outcome, p.Skipped = facts.ProbeNoAnswer, "its node is down" }

// losing takes the packets that were lost of 100 in each round.
func losing(underlay int, rounds ...int) func(*facts.Probe) {
	return func(p *facts.Probe) {
		p.Underlay.Count = facts.ProbeCount{Sent: 100, Lost: underlay}
		for _, lost := range rounds {
			p.Loss = append(p.Loss, facts.ProbeCount{Sent: 100, Lost: lost})
		}
	}
}

func taking(now, best time.Duration) func(*facts.Probe) {
	return func(p *facts.Probe) { p.RoundTrip, p.BestRoundTrip = now, best }
}

// witnessed gives a round in which the host's probes were answered, with these from the witness.
func witnessed(probes ...facts.Probe) func(*facts.Snapshot) {
	return probed(func(_ *facts.Snapshot, p *facts.Probes) { p.Witness.Targets = probes })
}

func besidePolicy(edit func(*facts.Snapshot)) func(*facts.Snapshot) {
	return func(s *facts.Snapshot) {
		edit(s)
		withTable("inet kube-network-policies")(s)
	}
}

func ownTarget(edits ...func(*facts.Probe)) facts.Probe {
	return witnessProbe(facts.ProbeUserTarget, 2, append(edits, func(p *facts.Probe) { p.Target = "db.lab.test:5432" })...)
}

var _ = cases(
	testCase{
		Name: "TCP between pods fails while the host's pings pass", Raises: finding.PeersUnreachable,
		Edit:     witnessed(witnessProbe(facts.ProbePeerTCP, 2, unanswered), witnessProbe(facts.ProbePeerUDP, 2)),
		Mentions: []string{"by TCP (UDP passes)", "node2 (192.168.77.12)", "by flannel.1 is answered"},
	},
	testCase{
		Name: "one witness of two is silent", Raises: finding.PeersUnreachable, Severity: finding.Warning,
		Mentions: []string{"those on node3"},
		Edit:     witnessed(witnessProbe(facts.ProbePeerTCP, 2), witnessProbe(facts.ProbePeerTCP, 3, unanswered)),
	},
	testCase{
		Name: "a cluster-wide policy may refuse the witness", Raises: finding.PeersUnreachable, Severity: finding.Warning,
		Edit: besidePolicy(witnessed(witnessProbe(facts.ProbePeerTCP, 2, unanswered, fromTheStart))), Mentions: []string{"policy"},
	},
	testCase{
		Name: "a witness on a node that is down", Spares: finding.PeersUnreachable,
		Edit: witnessed(witnessProbe(facts.ProbePeerTCP, 2), witnessProbe(facts.ProbePeerTCP, 3, nodeIsDown)),
	},
	testCase{
		Name: "the witness wins over a silent host", Spares: finding.PeersUnreachable,
		Edit: probed(func(_ *facts.Snapshot, p *facts.Probes) {
			p.Peers.Tried, p.Witness.Targets = []facts.ProbedPeer{secondNode(facts.PeerSilent)}, []facts.Probe{witnessProbe(facts.ProbePeerTCP, 2)}
		}),
	},
	testCase{
		Name: "the witness loses full-size packets", Raises: finding.PathMTUTooSmall, Mentions: []string{"passes is 1350 bytes"},
		Edit: witnessed(witnessProbe(facts.ProbePeerFullSize, 2, unanswered, func(p *facts.Probe) {
			p.MTU = facts.ProbedSize{Full: 1450, Passes: 1350, Exact: true}
		})),
	},
	testCase{
		Name: "only pods can't reach the API's Service", Edit: witnessed(witnessProbe(facts.ProbeService, 2, unanswered)),
		Raises: finding.ServicesUnreachable, Mentions: []string{"from the host: answered"},
	},

	testCase{
		Name: "a third is lost with every peer", Raises: finding.PacketLoss,
		Edit: witnessed(witnessProbe(facts.ProbePeerTCP, 2, losing(35, 34, 38)),
			witnessProbe(facts.ProbePeerTCP, 3, losing(30, 33))),
		Mentions: []string{"36% of round trips", "node2", "the fault is at this node", "The underlay loses packets too: 35%"},
	},
	testCase{
		Name: "a third is lost with one peer of two", Raises: finding.PacketLoss, Severity: finding.Warning,
		Edit:     witnessed(witnessProbe(facts.ProbePeerTCP, 2), witnessProbe(facts.ProbePeerTCP, 3, losing(0, 33))),
		Mentions: []string{"node3", "The underlay works better"},
	},
	testCase{Name: "5% is lost each way", Edit: witnessed(witnessProbe(facts.ProbePeerTCP, 2, losing(10, 9, 7, 19))),
		Spares: finding.PacketLoss},
	testCase{Name: "a burst of loss is over", Edit: witnessed(witnessProbe(facts.ProbePeerTCP, 2, losing(0, 80, 60, 3))),
		Spares: finding.PacketLoss},
	testCase{
		Name: "a peer has become slow", Edit: witnessed(witnessProbe(facts.ProbePeerTCP, 2, taking(400*time.Millisecond, time.Millisecond))),
		Raises: finding.PacketLoss, Severity: finding.Warning, Mentions: []string{"takes 400ms, where it took 1ms"},
	},
	testCase{
		Name: "a peer is far away", Spares: finding.PacketLoss,
		Edit: witnessed(witnessProbe(facts.ProbePeerTCP, 2, taking(300*time.Millisecond, 280*time.Millisecond))),
	},

	testCase{
		Name: "one DNS pod of two is silent", Raises: finding.ClusterDNSFailing, Mentions: []string{"at 10.244.2.9, on node3",
			"50% of the queries"},
		Edit: witnessed(witnessProbe(facts.ProbeDNS, 2, losing(0, 50)),
			witnessProbe(facts.ProbeDNSEndpoint, 2), witnessProbe(facts.ProbeDNSEndpoint, 3, unanswered)),
	},
	testCase{
		Name: "a DNS pod's node is down", Spares: finding.ClusterDNSFailing,
		Edit: witnessed(witnessProbe(facts.ProbeDNS, 2, losing(0, 50)),
			witnessProbe(facts.ProbeDNSEndpoint, 2), witnessProbe(facts.ProbeDNSEndpoint, 3, nodeIsDown)),
	},
	testCase{
		Name: "DNS stops answering the witness beside a policy agent", Raises: finding.ClusterDNSFailing,
		Edit: besidePolicy(witnessed(witnessProbe(facts.ProbeDNS, 2, unanswered))), Mentions: []string{"from the witness pod"},
	},
	testCase{
		Name: "the upstream resolver is dead", Raises: finding.UpstreamDNSFailing, Mentions: []string{"upstream resolver 10.244.2.9"},
		Edit: witnessed(witnessProbe(facts.ProbeUpstreamDNS, 2, unanswered), witnessProbe(facts.ProbeResolver, 3, unanswered)),
	},
	testCase{Name: "outside names resolve", Edit: witnessed(witnessProbe(facts.ProbeUpstreamDNS, 2)),
		Spares: finding.UpstreamDNSFailing},
	testCase{
		Name: "a target of the config fails", Edit: witnessed(ownTarget(unanswered)),
		Raises: finding.TargetUnreachable, Severity: finding.Warning, Mentions: []string{"db.lab.test:5432"},
	},
	testCase{Name: "a target of the config answers", Edit: witnessed(ownTarget()), Spares: finding.TargetUnreachable},
)
