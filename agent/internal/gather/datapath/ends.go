//go:build linux

package datapath

import (
	"math"
	"net/netip"
	"slices"
	"sync"

	"github.com/nodewhy/nodewhy/agent/internal/firewall"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// flowEnd is one end of a flow: a pod's address, and the host link that leads to it.
type flowEnd struct {
	address netip.Addr
	link    firewall.Link
}

const (
	// maxRemoteLinks bounds the trials on a host with very many uplinks.
	maxRemoteLinks = 4
	// maxAddressesTried bounds the pods, and the addresses of a subnet, in a thorough trial.
	maxAddressesTried = 256
)

func linkNamed(s *facts.Snapshot, name string) firewall.Link {
	link, exists := s.Links.Value.Named(name)
	if !exists {
		link.Index = math.MaxInt32 // a bridge that the first pod will make
	}
	return firewall.Link{Name: name, Index: link.Index}
}

func bridgeLink(s *facts.Snapshot, network facts.PodNetwork) firewall.Link {
	bridge := linkNamed(s, network.Bridge)
	bridge.Bridge = true
	return bridge
}

// bridgeSubnet is invalid where pods share no bridge, or have no address of the family.
func bridgeSubnet(s *facts.Snapshot, network facts.PodNetwork, ipv6 bool) netip.Prefix {
	subnets := network.Subnets
	if link, _ := s.Links.Value.Named(network.Bridge); len(subnets) == 0 {
		subnets = link.Addresses
	}
	for _, subnet := range subnets {
		if network.Bridge != "" && subnet.Addr().Is6() == ipv6 {
			return subnet
		}
	}
	return netip.Prefix{}
}

// runningPods gives the addresses that pods really have, the oldest first.
func runningPods(s *facts.Snapshot, network facts.PodNetwork, ipv6 bool) (ends []flowEnd) {
	if network.Bridge == "" {
		for _, pod := range s.Routes.Value.Pods {
			if pod.Address.Is6() == ipv6 {
				ends = append(ends, flowEnd{pod.Address, linkNamed(s, pod.Link)})
			}
		}
		return first(ends, maxAddressesTried)
	}
	subnet, bridge := bridgeSubnet(s, network, ipv6), bridgeLink(s, network)
	byAge := func(a, b facts.Sandbox) int { return a.Created.Compare(b.Created) }
	sandboxes := slices.Clone(s.Pods.Value.Sandboxes)
	xslices.SortStable(sandboxes, byAge)
	for _, sandbox := range sandboxes {
		for _, text := range sandbox.IPs {
			if address, err := netip.ParseAddr(text); err == nil && subnet.Contains(address) {
				ends = append(ends, flowEnd{address, bridge})
			}
		}
	}
	return first(ends, maxAddressesTried)
}

// samplePods returns a small, stable sample that represents all local pods: on a bridge, an
// address at each end of its subnet, and otherwise the oldest pods.
func samplePods(s *facts.Snapshot, network facts.PodNetwork, ipv6 bool) (ends []flowEnd) {
	subnet := bridgeSubnet(s, network, ipv6)
	if !subnet.IsValid() || usesFirewallPlugin(s) {
		return first(runningPods(s, network, ipv6), maxSamples)
	}
	for _, address := range hostsIn(subnet) {
		ends = append(ends, flowEnd{address, bridgeLink(s, network)})
	}
	return ends
}

// usesFirewallPlugin reports whether the CNI firewall plugin is in use. It adds an accept rule for each pod as the pod starts.
func usesFirewallPlugin(s *facts.Snapshot) bool {
	return slices.ContainsFunc(s.CNI.Value.Active, func(c facts.CNIConfig) bool { return slices.Contains(c.Types, "firewall") })
}

// nextPods gives two addresses that new pods may get: the free ones that follow the newest pod's.
func nextPods(s *facts.Snapshot, network facts.PodNetwork, running []flowEnd) (ends []flowEnd) {
	if len(running) == 0 || usesFirewallPlugin(s) {
		return nil
	}
	newest := running[len(running)-1]
	subnet, link := bridgeSubnet(s, network, newest.address.Is6()), newest.link
	if network.Bridge == "" && len(network.PodLinks) > 0 {
		link = linkNamed(s, network.PodLinks[0]+"new")
	}
	for address := newest.address.Next(); address.IsValid() && len(ends) < 2; address = address.Next() {
		if subnet.IsValid() && !subnet.Contains(address) {
			break
		}
		if !slices.ContainsFunc(running, func(pod flowEnd) bool { return pod.address == address }) {
			ends = append(ends, flowEnd{address, link})
		}
	}
	return ends
}

func first[T any](all []T, limit int) []T { return all[:min(len(all), limit)] }

// hostsIn gives an address near each end of a subnet.
func hostsIn(subnet netip.Prefix) []netip.Addr {
	first := subnet.Masked().Addr()
	if first.BitLen()-subnet.Bits() < 3 {
		return []netip.Addr{first}
	}
	bytes := first.AsSlice()
	for bit := subnet.Bits(); bit < first.BitLen(); bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	return []netip.Addr{first.Next().Next(), last.Prev()}
}

// firstHostsIn returns the first maxAddressesTried addresses of a subnet.
func firstHostsIn(subnet netip.Prefix) (addresses []netip.Addr) {
	for address := subnet.Masked().Addr().Next(); subnet.Contains(address) &&
		len(addresses) < maxAddressesTried; address = address.Next() {
		addresses = append(addresses, address)
	}
	return addresses
}

// podAddressesIn leaves out the bridge's own address and the broadcast address, because
// rules may accept those and still drop pods' packets.
func podAddressesIn(subnet netip.Prefix, network facts.PodNetwork) []netip.Addr {
	gateway := subnet.Masked().Addr().Next()
	return slices.DeleteFunc(firstHostsIn(subnet), func(address netip.Addr) bool {
		isBroadcast := address.Is4() && !subnet.Contains(address.Next())
		return network.Bridge != "" && (address == gateway || isBroadcast)
	})
}

// remotePods are pods on other nodes, behind one link. Their real addresses are not known here.
type remotePods struct {
	usual []flowEnd
	// oneSubnet has every address of one peer's subnet, so it includes those that are in use. Only a thorough trial needs it.
	oneSubnet func() []flowEnd
}

func remoteEnds(s *facts.Snapshot, network facts.PodNetwork, local netip.Addr) (groups []remotePods) {
	routes := s.Routes.Value
	if traitsOf(network).DataPath.PodsShareUplinkSubnet && len(routes.DefaultLinks) > 0 {
		return []remotePods{{usual: []flowEnd{{local.Next(), linkNamed(s, routes.DefaultLinks[0])}}}}
	}
	for _, peers := range routes.Peers {
		if peers.IPv6 != local.Is6() || len(peers.Sample) == 0 {
			continue
		}
		link := linkNamed(s, peers.Link)
		elsewhere := func(addresses []netip.Addr) (ends []flowEnd) {
			for _, address := range addresses {
				if !slices.ContainsFunc(network.Subnets, func(own netip.Prefix) bool { return own.Contains(address) }) {
					ends = append(ends, flowEnd{address, link})
				}
			}
			return ends
		}
		group := remotePods{oneSubnet: sync.OnceValue(func() []flowEnd { return elsewhere(podAddressesIn(peers.Sample[0].Subnet, network)) })}
		for _, peer := range peers.Sample {
			group.usual = append(group.usual, elsewhere(hostsIn(peer.Subnet))...)
		}
		if len(group.usual) > 0 && len(groups) < maxRemoteLinks {
			groups = append(groups, group)
		}
	}
	return groups
}
