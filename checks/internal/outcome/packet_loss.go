package outcome

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
)

func init() { topics.Add(55, packetLossTopic) }

func packetLossTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{{
			Code: finding.PacketLoss, Severity: finding.Critical,
			Breaks: finding.PodsTalk, Basis: finding.Certain, Hold: holdProbes,
			Causes:   []finding.Code{finding.ConntrackFull, finding.NeighborTableFull, finding.VXLANChecksumErrors, finding.PacketsDropped},
			Confirms: []finding.Code{finding.PacketsDropped},
			Explains: []finding.Code{finding.ClusterDNSFailing, finding.TargetUnreachable},
		}},
		Checks: []rule.Check{{
			Name: "packet-loss", Reasons: []finding.Code{finding.PacketLoss},
			Run: withTrace(packetLoss, facts.ProbePeerTCP, facts.ProbePeerUDP),
		}},
	}
}

// notCovered is what only a witness can test.
const notCovered = "so pods' own path, TCP and UDP between nodes, partial loss, each DNS pod and outside names are not tested"

// withoutWitness is the result of a check that needs the witness, where there is none.
func withoutWitness(s *facts.Snapshot) (result rule.Result, isMissing bool) {
	switch {
	case !s.Probes.IsPresent():
		return rule.Without(s.Probes, "probes"), true
	case len(s.Probes.Value.Witness.Targets) == 0:
		return rule.Skip("%s, %s", cmp.Or(s.Witness.Error, s.Probes.Value.Witness.Peers.Skipped, "there is no witness pod"),
			notCovered), true
	}
	return rule.Result{}, false
}

func packetLoss(s *facts.Snapshot) rule.Result {
	if result, isMissing := withoutWitness(s); isMissing {
		return result
	}
	summary := s.Probes.Value.Witness.Peers
	if summary.Unsure != "" {
		return rule.Unknown("%s", summary.Unsure)
	}
	tried := fromWitness(s, facts.ProbePeerTCP).where(func(probe facts.Probe) bool { return !probe.Fails() })
	var findings []finding.Finding
	for _, family := range tried.byFamily() {
		if lossy := family.where(facts.Probe.IsLossy); len(lossy) > 0 {
			findings = append(findings, peersLosePackets(s, family, lossy))
		} else if slow := family.where(facts.Probe.IsSlow); len(slow) > 0 {
			findings = append(findings, peersAreSlow(slow))
		}
	}
	for _, probe := range lossyServers(s) {
		findings = append(findings, serverLosesPackets(s, probe))
	}
	switch {
	case len(findings) > 0:
		return rule.Fail(findings[0], findings[1:]...)
	case len(tried) == 0:
		return rule.Skip("%s", cmp.Or(summary.Skipped, "no peer answers at all"))
	}
	return rule.Pass("the witness pod sees no high loss or delay to %s", tried)
}

func percent(count facts.ProbeCount) string { return fmt.Sprintf("%.0f%%", 100*count.Share()) }

func lossEvidence(probe facts.Probe) string {
	total := probe.Loss.Total()
	return fmt.Sprintf("%s from the witness pod at %s to %s: %d of %d (%s) got no answer within a second",
		probe.Protocol, probe.From, probe.To, total.Lost, total.Sent, percent(total))
}

func peersLosePackets(s *facts.Snapshot, tried, lossy probeList) finding.Finding {
	worst := slices.MaxFunc(lossy, func(a, b facts.Probe) int { return cmp.Compare(a.Loss.Total().Share(), b.Loss.Total().Share()) })
	total, peer := worst.Loss.Total(), asPeer(s, worst)
	f := finding.Finding{
		Reason: finding.PacketLoss, Since: total.At,
		Message: fmt.Sprintf("%s of round trips between pods on this node and those on %s are lost%s.", percent(total),
			farNode(worst), overIPv6(peer)),
	}
	if len(lossy) < len(tried) {
		f.WarningBecause = fmt.Sprintf("%d of %d live peers that were tried have no high loss", len(tried)-len(lossy), len(tried))
	} else if len(lossy) > 1 {
		f.Message += fmt.Sprintf(" All %d live peers that were tried have high loss, so the fault is at this node or its link.",
			len(lossy))
	}
	for _, probe := range lossy {
		f.Evidence = append(f.Evidence, lossEvidence(probe)+", on "+probe.Node)
	}
	if losses := s.Leads.Value.Losses; len(losses) > 0 {
		f.Message += fmt.Sprintf(" This node counts lost packets: %s.", losses[0])
	}
	f.Steps = remedy.Steps{remedy.Run("ip -s link"), remedy.Run("tc -s qdisc"), remedy.Run("kubectl nodewhy node %s", worst.Node)}
	switch underlay := worst.Underlay.Count; {
	case underlay.Sent == 0:
	case underlay.Share() > total.Share()/3:
		f.Message += fmt.Sprintf(" The underlay loses packets too: %s between the nodes' own addresses.", percent(underlay))
		f.Steps = append(f.Steps, remedy.Advise("Look for errors and drops on the network between %s and %s: cards, cables, bonds, "+
			"switch ports, and the cloud's bandwidth limits.", ownNodeAddress(s, peer), worst.NodeAddress))
	default:
		f.Message += fmt.Sprintf(" The underlay works better: %s between the nodes' own addresses.", percent(underlay))
		f.Steps = append(f.Steps, remedy.Advise("Look for what treats pods' packets differently: a full queue or a rate limit on "+
			"either node, a limit on the tunnel's protocol, or one bad path of several."))
	}
	return f
}

func peersAreSlow(slow probeList) finding.Finding {
	first := slow[0]
	ms := func(d time.Duration) time.Duration { return d.Round(100 * time.Microsecond) }
	f := finding.Finding{
		Reason: finding.PacketLoss, WarningBecause: "packets are late, but they arrive",
		Message: fmt.Sprintf("A round trip between pods on this node and those on %s takes %s, where it took %s.",
			slow, ms(first.RoundTrip), ms(first.BestRoundTrip)),
		Steps: remedy.Steps{remedy.Run("tc -s qdisc"),
			remedy.Advise("Look for a full queue, or a saturated link, on either node and between them.")},
	}
	if first.Underlay.Answers {
		f.Message += fmt.Sprintf(" Between the nodes' own addresses it takes %s.", ms(first.Underlay.RoundTrip))
	}
	return f
}

// lossyServers leaves out the DNS Service while one of its pods is known to fail or to be down, which explains its loss.
func lossyServers(s *facts.Snapshot) probeList {
	kinds := []facts.ProbeKind{facts.ProbeDNSEndpoint, facts.ProbeService, facts.ProbeDNS}
	isAway := func(probe facts.Probe) bool { return probe.Outcome != facts.ProbeAnswered }
	if slices.ContainsFunc(s.Probes.Value.Witness.OfKind(facts.ProbeDNSEndpoint), isAway) {
		kinds = kinds[:2]
	}
	return fromWitness(s, kinds...).where(facts.Probe.IsLossy)
}

func serverLosesPackets(s *facts.Snapshot, probe facts.Probe) finding.Finding {
	what, steps := "queries to the cluster's DNS at "+probe.To.Addr().String(), remedy.Steps{listDNSPods(s)}
	switch probe.Kind {
	case facts.ProbeDNSEndpoint:
		what = "queries to " + dnsPod(probe)
	case facts.ProbeService:
		what = "connections to the kubernetes Service at " + probe.To.String()
		steps = remedy.Steps{remedy.Run("kubectl get endpointslices -l kubernetes.io/service-name=kubernetes")}
	default:
	}
	return finding.Finding{
		Reason: finding.PacketLoss, Since: probe.Loss.Total().At, WarningBecause: "the server may be the cause, and clients try again",
		Message:  fmt.Sprintf("%s of pods' %s fail.", percent(probe.Loss.Total()), what),
		Evidence: []string{lossEvidence(probe)},
		Steps:    append(steps, remedy.Advise("Check that each of those is alive and not overloaded, and that this node can reach it.")),
	}
}
