package controlplane

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"slices"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/daemon"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
)

func init() { topics.Add(10, apiTopic) }

// apiTopic covers kubelet's connection to the API server.
func apiTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{
			{
				Code: finding.APIServerUnreachable, Severity: finding.Critical, Breaks: finding.PodsStart, Basis: finding.Inferred,
				AwaitsStart: true,
				Causes: []finding.Code{
					finding.NodeJoinRejected, finding.APIServerCertUntrusted, finding.ClockSkew, finding.LoopbackDown,
					finding.PolicyRulesMissing,
					finding.NodeAddressChanged, finding.NeighborTableFull, finding.ConntrackFull, finding.ControlPlaneCrashLooping,
				},
			},
		},
		Checks: []rule.Check{{Name: "api-server", Run: apiServer, Reasons: []finding.Code{finding.APIServerUnreachable}}},
	}
}

func apiServer(s *facts.Snapshot) rule.Result {
	api, asked := s.API.Get()
	if s.Kubelet.IsAbsent() {
		return rule.Skip("this host has no kubelet")
	}
	if !asked {
		return rule.Without(s.API, "the API server's answer to kubelet")
	}
	kubelet := daemon.KubeletOf(s)
	if api.Outcome == facts.APIRefused && kubelet.Embedded && !kubelet.Serving && isLocal(s, api.Server) {
		return rule.Unknown("%s is served by %s, which is not up", api.Server, kubelet.Layout)
	}
	if api.Server == "" {
		return rule.Skip("kubelet's API server is not known")
	}
	api.Detail = cmp.Or(api.Detail, string(api.Outcome))
	server := api.Server
	if api.Proxy != "" {
		server += " through the proxy " + api.Proxy
	}
	try := remedy.Run("curl -k -m 5 %s", api.Server+"/livez")
	f := finding.Finding{Reason: finding.APIServerUnreachable, Unrelated: unrelated(s), Since: api.FailingSince}
	switch api.Outcome {
	case facts.APIRefused:
		f.Message = fmt.Sprintf("The connection to kubelet's API server, %s, is refused: nothing listens there, "+
			"or a firewall rejects it.", server)
		f.Steps = remedy.Steps{try,
			remedy.Advise("If other nodes are Ready, remove the firewall rule that rejects this one. " +
				"If not, start the API server or its load balancer.")}
	case facts.APITimedOut:
		f.Message = fmt.Sprintf("kubelet's API server, %s, gives %s: packets are dropped on the way, the address has changed, "+
			"or the server hangs.", server, api.Detail)
		f.Steps = remedy.Steps{try,
			remedy.Advise("If other nodes are Ready, the control plane works: check this node's firewall and routes, and the address in %s.",
				kubelet.Kubeconfig.Path)}
		if api.InLookup {
			f.Message = fmt.Sprintf("The name of kubelet's API server, %s, does not resolve: this node's nameservers give %s.",
				server, api.Detail)
			f.Steps = remedy.Steps{remedy.Advise("Correct the nameservers in /etc/resolv.conf, or make them reachable.")}
		}
	case facts.APINoSuchHost:
		f.Message = fmt.Sprintf("The name of kubelet's API server, %s, does not resolve: %s.", server, api.Detail)
		f.Steps = remedy.Steps{remedy.Advise("Correct the name's DNS record, /etc/hosts or /etc/resolv.conf.")}
	case facts.APIUntrusted:
		f.Message = fmt.Sprintf("kubelet can't trust its API server, %s: %s.", server, api.Detail)
		f.Steps = remedy.Steps{
			remedy.Advise("Renew the API server's certificate for this address. If the cluster was recreated, join this node again."),
		}
		if api.ServerCertificate != nil {
			f.Steps = remedy.Steps{remedy.Run("date -u").Note("go on only if this node's date is right"),
				remedy.RenewControlPlaneCertificates()}
		}
	case facts.APIUnreachable:
		f.Message = fmt.Sprintf("kubelet's API server, %s, can't be reached: %s.", server, api.Detail)
		f.Steps = remedy.Steps{try, remedy.Advise("Check routes, firewalls and the load balancer.")}
	default:
		if kubelet.Kubeconfig.Changed && kubelet.LogsAPIErrors(s) {
			return rule.Skip("%s answers, but the running kubelet has an earlier kubeconfig", server)
		}
		return rule.Pass("%s answers", server)
	}
	if api.Proxy != "" {
		f.Evidence = []string{"kubelet's NO_PROXY does not cover the API server"}
	}
	// kubelet may still have an earlier connection, or another path. The fault is certain if kubelet logs errors too, or has no
	// connection that it could have kept.
	hasNoConnection := api.Outcome != facts.APITimedOut && !kubelet.Serving
	if kubelet.LogsAPIErrors(s) || hasNoConnection {
		f.Basis = finding.Certain
	}
	if kubelet.RunsWithOldKubeconfig(s) && !s.Logs.IsUnreadable() {
		f.WarningBecause = "the running kubelet may still use its earlier kubeconfig"
		f.Message += " The running kubelet started before its kubeconfig was changed, and logs no errors."
	}
	return rule.Fail(f)
}

// unrelated lists the faults of this host that can't be why the server is unreachable.
func unrelated(s *facts.Snapshot) []finding.Code {
	var codes []finding.Code
	if !isLocal(s, s.API.Value.Server) {
		codes = append(codes, finding.ControlPlaneCrashLooping, finding.LoopbackDown)
	}
	if s.API.Value.Outcome == facts.APIUntrusted {
		codes = append(codes, finding.NodeAddressChanged)
	}
	if outcome := s.API.Value.Outcome; outcome == facts.APIUntrusted || outcome == facts.APIRefused { // packets got there and back
		codes = append(codes, finding.NeighborTableFull, finding.ConntrackFull)
	}
	if !s.Routes.Value.NoLocalRule {
		codes = append(codes, finding.PolicyRulesMissing)
	}
	if s.API.Value.ServerCertificate == nil {
		codes = append(codes, finding.ClockSkew)
	}
	return codes
}

// isLocal reports whether the API server may be on this host: the host has its address, or the URL has a name and this host runs
// an API server.
func isLocal(s *facts.Snapshot, server string) bool {
	target, err := url.Parse(server)
	if err != nil {
		return false
	}
	address, err := netip.ParseAddr(target.Hostname())
	if err != nil {
		isServer := func(c facts.Container) bool { return c.Name == string(finding.APIServer) }
		_, hasUnit := s.Units.Value.Named(string(finding.APIServer) + ".service")
		return target.Hostname() == "localhost" || hasUnit || slices.ContainsFunc(staticContainers(s), isServer)
	}
	_, held := s.Links.Value.Holding(address)
	return held || address.IsLoopback()
}
