//go:build linux

package datapath

import (
	"net/netip"
	"net/url"
	"slices"

	"github.com/nodewhy/nodewhy/agent/internal/firewall"
	"github.com/nodewhy/nodewhy/checks/facts"
)

// kubeletTrial simulates connections to kubelet's port. The first comes from the API server's address, if that is known. The
// rest come from neighbouring addresses, because the known address may be a load balancer's.
type kubeletTrial struct {
	packets     []firewall.Packet
	serverKnown bool
}

// planKubeletTrial gives only the first packet unless it is thorough.
func planKubeletTrial(s *facts.Snapshot, thorough bool) (t kubeletTrial) {
	kubelet := s.Kubelet.Value
	server := apiServerAddress(kubelet)
	own, link := nodeAddress(s, server)
	_, serverIsHere := s.Links.Value.Holding(server)
	_, runsControlPlane := s.Processes.Value.Named("kube-apiserver")
	isTunnelled := apiProxyPort(kubelet) != 0
	if !own.IsValid() || kubelet.Settings.Port == 0 || !kubelet.SettingsKnown || serverIsHere || runsControlPlane || isTunnelled {
		return t
	}
	t.serverKnown = server.BitLen() == own.BitLen()
	sources := firstHostsIn(netip.PrefixFrom(own, own.BitLen()-8))
	if t.serverKnown {
		sources = slices.Concat([]netip.Addr{server}, firstHostsIn(netip.PrefixFrom(server, server.BitLen()-8)))
	}
	to, in := netip.AddrPortFrom(own, uint16(kubelet.Settings.Port)), linkNamed(s, link)
	for _, source := range sources {
		if source != own && (thorough || len(t.packets) == 0) {
			t.packets = append(t.packets, firewall.Packet{
				Protocol: firewall.TCP, From: netip.AddrPortFrom(source, sourcePort), To: to, In: in,
			})
		}
	}
	return t
}

// apiServerAddress is invalid where the kubeconfig has a name, or a proxy on loopback.
func apiServerAddress(kubelet facts.Kubelet) netip.Addr {
	server, err := url.Parse(kubelet.Kubeconfig.Server)
	if err != nil {
		return netip.Addr{}
	}
	if address, err := netip.ParseAddr(server.Hostname()); err == nil && !address.IsLoopback() {
		return address
	}
	return netip.Addr{}
}

// nodeAddress is kubelet's --node-ip or else, as kubelet chooses, an address on the default route's link.
func nodeAddress(s *facts.Snapshot, server netip.Addr) (address netip.Addr, link string) {
	for _, text := range s.Kubelet.Value.Settings.NodeIPs {
		address, _ := netip.ParseAddr(text)
		if holder, held := s.Links.Value.Holding(address); held && holder.Name != "lo" && holder.Kind != "dummy" {
			return address, holder.Name
		}
	}
	for _, name := range first(s.Routes.Value.DefaultLinks, 1) {
		uplink, _ := s.Links.Value.Named(name)
		for _, held := range uplink.Addresses {
			if held.Addr().Is6() == server.Is6() {
				return held.Addr(), name
			}
		}
	}
	return netip.Addr{}, ""
}

// conclude assumes that if only a few addresses may reach the port, they are the control plane's.
func (t kubeletTrial) conclude(v verdicts) facts.Flow {
	if len(t.packets) == 0 {
		return facts.Flow{}
	}
	if v.accepts(t.packets[0]) {
		return v.flow(facts.FlowKubelet, t.packets[0])
	}
	through := len(slices.DeleteFunc(slices.Clone(t.packets), v.stops))
	if singlesOutServer := t.serverKnown && through > len(t.packets)/2; singlesOutServer {
		return v.flow(facts.FlowKubelet, t.packets[0])
	}
	return v.flow(facts.FlowKubelet, v.best(t.packets))
}
