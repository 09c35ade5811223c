package outcome

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/known"
)

func init() { topics.Add(70, clusterDNSTopic) }

func clusterDNSTopic() rule.Topic {
	blind := func(s *facts.Snapshot) bool { return !s.Kubelet.Value.SettingsKnown }
	return rule.Topic{
		Reasons: []finding.Reason{{
			Code: finding.ClusterDNSFailing, Severity: finding.Critical,
			Breaks: finding.NamesResolve, Basis: finding.Certain, Hold: holdProbes, AwaitsStart: true,
			Causes: []finding.Code{
				finding.PacketsDropped,
				finding.ServiceRulesMissing, finding.ServicesUnreachable, finding.PeersUnreachable, finding.OverlayLinkDown,
				finding.OverlayRoutesMissing,
				finding.OverlayMACMismatch, finding.ForwardingBlocked, finding.IptablesFailing, finding.ConntrackFull,
				finding.NeighborTableFull,
				finding.LoopbackDown, finding.NodeAddressChanged, finding.CNIConfigMissing, finding.CNIAgentDown, finding.KubeProxyUnhealthy,
			},
			Confirms: []finding.Code{finding.PacketsDropped, finding.KubeProxyUnhealthy},
		}},
		Checks: []rule.Check{{
			Name: "cluster-dns", Reasons: []finding.Code{finding.ClusterDNSFailing},
			Run: withTrace(withProbe(facts.ProbeDNS, blind, clusterDNS), facts.ProbeDNS, facts.ProbeDNSEndpoint),
		}},
	}
}

func clusterDNS(s *facts.Snapshot) rule.Result {
	probe := s.Probes.Value.Of(facts.ProbeDNS)
	server := probe.To.Addr()
	if probe.Outcome == facts.ProbeAnswered {
		return dnsPodsAnswer(s, probe)
	}
	ofHost, isWitness := s.Probes.Value.OfHost(facts.ProbeDNS), probe.From.IsValid()
	// kube-proxy's refusal reaches a pod as any other does. Only the host can tell that it came from this node.
	if isWitness && probe.Outcome == facts.ProbeRefused && ofHost.Outcome == facts.ProbeNoEndpoints && !s.Firewall.Value.RejectsHostDNS {
		probe.Outcome = facts.ProbeNoEndpoints
	}
	namespace, selector := known.DistributionNamed(s.Kubelet.Value.Layout).DNSPods()
	f := finding.Finding{Reason: finding.ClusterDNSFailing, Since: probe.FailingSince, Steps: remedy.Steps{listDNSPods(s)}}
	holder, heldHere := s.Links.Value.Holding(server)
	// Clouds serve DNS in this range, as GKE's Cloud DNS does at 169.254.169.254. NodeLocal DNS takes another link-local address.
	isClouds := !heldHere && netip.MustParsePrefix("169.254.169.0/24").Contains(server)
	isNodeLocal := heldHere && !holder.HoldsServices() || server.IsLinkLocalUnicast() && !isClouds
	usesIPVS := slices.ContainsFunc(s.Links.Value.All, facts.Link.HoldsServices)

	// onlyHost is true if pods may resolve names though the host can't. isProof is true if no earlier answer is needed to
	// compare with.
	var onlyHost, isProof bool
	switch {
	case probe.Outcome == facts.ProbeWrongAnswer:
		f.Message = fmt.Sprintf("The cluster's DNS at %s gives a wrong answer for %s: %s.", server, probe.Name, probe.Detail)
		if probe.Want.IsValid() {
			f.Message += fmt.Sprintf(" It should be %s.", probe.Want)
		}
		f.Steps = remedy.Steps{
			remedy.Run("kubectl -n %s logs -l %s", namespace, selector),
			remedy.Advise("Check that the DNS server can reach the API server, and that its zone is kubelet's clusterDomain."),
		}
		if isClouds {
			f.Steps = remedy.Steps{
				remedy.Advise("Check that the cloud's DNS has a zone for this cluster, and that its name is kubelet's clusterDomain."),
			}
		}
		// The server was reached, so nothing on the way to it is the cause.
		f.Unrelated = clusterDNSTopic().Reasons[0].Causes
	case probe.Outcome == facts.ProbeNoEndpoints && s.Firewall.Value.RejectsHostDNS && !isWitness:
		f.Message = fmt.Sprintf("This host's firewall rejects its own queries to the cluster's DNS at %s. "+
			"Only host-network pods are affected.", server)
		f.Steps, onlyHost = remedy.Steps{remedy.Advise("Allow UDP and TCP port 53 from this host to %s and to the DNS pods.",
			server)}, true
	case isClouds:
		f.Message = fmt.Sprintf("The cloud's DNS at %s gives no answer.", server)
		f.Steps = remedy.Steps{
			remedy.Advise("Check that no route or firewall rule on this node blocks UDP port 53 to %s, and check the cloud's status page.",
				server),
		}
	case isNodeLocal:
		f.Message = fmt.Sprintf("The node's own DNS cache at %s gives no answer.", server)
		f.Steps = remedy.Steps{remedy.Run("kubectl -n kube-system get pods -l k8s-app=node-local-dns --field-selector %s",
			"spec.nodeName="+s.NodeName)}
	case probe.Outcome == facts.ProbeNoEndpoints:
		f.Message = fmt.Sprintf("The cluster's DNS Service at %s has no endpoints: no DNS pod is ready.", server)
		isProof = !awaitsFirstWorkload(s, namespace)
	case probe.Outcome == facts.ProbeRefused && usesIPVS && !mayEnforcePolicy(s):
		f.Message = fmt.Sprintf("The cluster's DNS Service at %s has no endpoints, or nothing listens behind it.", server)
	case probe.Outcome == facts.ProbeRefused:
		f.Message = fmt.Sprintf("The cluster's DNS at %s refuses the query: nothing listens behind it, "+
			"or a NetworkPolicy rejects %s.", server, sentBy(probe))
		onlyHost = true
	default:
		f.Message = fmt.Sprintf("The cluster's DNS at %s gives no answer.", server)
		f.Steps = append(f.Steps, remedy.Advise("Check that %s is the DNS Service's address, and that UDP port 53 is open from this "+
			"node to those pods.", server))
		onlyHost = mayEnforcePolicy(s)
		if !isWitness && (onlyHost || probe.Answered.IsZero()) {
			f.Evidence = append(f.Evidence, "the query came from the host, which a NetworkPolicy may refuse while it admits pods")
		}
	}
	if isWitness {
		return rule.Fail(judgeWitnessDNS(s, f, probe, isProof))
	}
	unproven := probe.Answered.IsZero() && !isProof
	if unproven {
		f.Evidence = append(f.Evidence, "it has never answered nodewhy correctly, so this may be how the cluster is set up")
	}
	if onlyHost || unproven {
		f.WarningBecause = "the host's query does not prove that pods' queries fail"
	}
	return rule.Fail(f)
}

// judgeWitnessDNS adds what only a query from a pod shows.
func judgeWitnessDNS(s *facts.Snapshot, f finding.Finding, probe facts.Probe, isProof bool) finding.Finding {
	ofHost := s.Probes.Value.OfHost(facts.ProbeDNS)
	f.Evidence = compareWithHost(probe, ofHost)
	for _, pod := range fromWitness(s, facts.ProbeDNSEndpoint) {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s asked directly: %s", dnsPod(pod), failure(pod)))
	}
	if pods := fromWitness(s, facts.ProbeDNSEndpoint); len(pods) > 0 && len(pods.where(facts.Probe.Fails)) == 0 {
		f.Message += fmt.Sprintf(" The DNS pods answer at their own addresses. So either kubelet's clusterDNS, %s, is not their "+
			"Service's address, or this node does not forward that address to them.", probe.To.Addr())
	}
	switch {
	case hasAnswered(probe) || isProof:
	case !hasAnswered(ofHost):
		f.WarningBecause = "it has never answered nodewhy correctly, so this may be how the cluster is set up"
	case mayEnforcePolicy(s):
		f.WarningBecause = policyMayRefuseWitness
	}
	return f
}

// awaitsFirstWorkload reports whether the node has just started, and its pod network has no pods but the cluster's own.
// The cluster may then still be installing its DNS.
func awaitsFirstWorkload(s *facts.Snapshot, dnsNamespace string) bool {
	hasWorkload := slices.ContainsFunc(s.Pods.Value.Sandboxes, func(sandbox facts.Sandbox) bool {
		return sandbox.Ready && !sandbox.HostNetwork && sandbox.Namespace != dnsNamespace && sandbox.Namespace != "kube-system"
	})
	return !hasWorkload && s.Time.Sub(s.StartedAt()) < finding.StartGrace
}
