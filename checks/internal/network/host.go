package network

import (
	"net/netip"
	"slices"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
)

func init() { topics.Add(10, hostTopic) }

func hostTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{
			{Code: finding.LoopbackDown, Severity: finding.Critical, Breaks: finding.PodsTalk, Basis: finding.Certain},
			{
				Code: finding.DefaultRouteMissing, Severity: finding.Warning,
				Causes: []finding.Code{finding.NodeAddressChanged},
			},
		},
		Checks: []rule.Check{
			{Name: "host-network", Run: hostNetwork, Reasons: []finding.Code{finding.LoopbackDown, finding.DefaultRouteMissing}},
		},
	}
}

func hostNetwork(s *facts.Snapshot) rule.Result {
	links, ok := s.Links.Get()
	if !ok {
		return rule.Without(s.Links, "the host's links")
	}
	var findings []finding.Finding
	switch lo, found := links.Named("lo"); {
	case found && !lo.Up:
		findings = append(findings, finding.Finding{
			Reason: finding.LoopbackDown, Steps: remedy.Steps{remedy.Run("ip link set lo up")},
			Message: "The host's link lo is down, so nothing on this node can reach 127.0.0.1 or the node's own address.",
		})
	case found && !slices.ContainsFunc(lo.Addresses,
		func(a netip.Prefix) bool { return a.Contains(netip.AddrFrom4([4]byte{127, 0, 0, 1})) }):
		findings = append(findings, finding.Finding{
			Reason: finding.LoopbackDown, Steps: remedy.Steps{remedy.Run("ip address add 127.0.0.1/8 dev lo")},
			Message: "The host's link lo does not have 127.0.0.1, where the kubelet and the runtime listen.",
		})
	}
	routes, ok := s.Routes.Get()
	switch {
	case !ok && len(findings) == 0:
		return rule.Without(s.Routes, "the routes")
	case ok && len(routes.DefaultLinks) == 0:
		findings = append(findings, finding.Finding{
			Reason: finding.DefaultRouteMissing, Steps: addDefaultRoute(s, links),
			Message: "No routing table has a default route, for IPv4 or IPv6. " +
				"Without one, Service addresses can't be reached from the host.",
		})
	}
	return rule.Conclude(findings, "lo is up, and there is a default route")
}

// addDefaultRoute can't know the gateway. But a route without one is enough to reach Services.
func addDefaultRoute(s *facts.Snapshot, links facts.Links) remedy.Steps {
	steps := remedy.Steps{remedy.Advise("Restore the default route in the host's network configuration.")}
	for _, text := range s.Kubelet.Value.Settings.NodeIPs {
		address, _ := netip.ParseAddr(text)
		if link, found := links.Holding(address); found && address.Is4() {
			return append(steps, remedy.Run("ip route add default dev %s metric 9999", link.Name).
				Note("makes Services work until then, but not outside addresses"))
		}
	}
	return steps
}
