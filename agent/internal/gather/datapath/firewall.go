//go:build linux

package datapath

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/agent/internal/firewall"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
)

type firewallReader struct {
	root *host.Root
	// Each reader caches its last answer. The thorough one is used only if the quick one finds a blocked packet.
	quick, thorough *firewall.Reader
}

func newFirewallReader(root *host.Root) *firewallReader {
	return &firewallReader{root: root, quick: firewall.NewReader(), thorough: firewall.NewReader()}
}

func (r *firewallReader) read(_ context.Context, snapshot *facts.Snapshot) (facts.Firewall, error) {
	if err := cmp.Or(unreadable(snapshot.Links), unreadable(snapshot.Routes)); err != nil {
		return facts.Firewall{}, err
	}
	trials, kubelet := planTrials(snapshot, false), planKubeletTrial(snapshot, false)
	bgp, queries := bgpTrials(snapshot), hostDNSQueries(snapshot)
	packets := slices.Concat(packetsOf(trials), kubelet.packets, packetsOf(bgp), queries)
	answer, fates, err := ask(r.quick, r.root, snapshot, firewall.Question{Packets: packets})
	if err != nil {
		return facts.Firewall{}, err
	}
	if answer.IsBypassed() {
		trials = nil // the rules expect marks that only the eBPF programs set
	}

	var toRecheck []firewall.Packet
	if slices.ContainsFunc(packetsOf(trials), fates.stops) {
		trials = planTrials(snapshot, true)
		toRecheck = packetsOf(trials)
	}
	if slices.ContainsFunc(kubelet.packets, fates.stops) {
		kubelet = planKubeletTrial(snapshot, true)
		toRecheck = append(toRecheck, kubelet.packets...)
	}
	if len(toRecheck) > 0 {
		_, more, err := ask(r.thorough, r.root, snapshot, firewall.Question{Packets: toRecheck})
		if err != nil {
			return facts.Firewall{}, err
		}
		maps.Copy(fates, more)
	}

	result := facts.Firewall{
		NFTables: chainOwners(answer.NFTables), Legacy: chainOwners(answer.Legacy), KubeProxyTable: answer.NFTables.KubeProxyTable,
		KubeletPort: kubelet.conclude(fates), Tables: answer.Tables, Bypassed: answer.IsBypassed(),
	}
	result.RejectsHostDNS = slices.ContainsFunc(queries, func(query firewall.Packet) bool {
		return fates[query].Fate == firewall.Rejected && !fates[query].RefusesEmptyService()
	})
	for _, pod := range snapshot.Routes.Value.Pods {
		if answer.PolicyLacks(pod.Link) {
			result.UnknownPods = append(result.UnknownPods, pod.Address)
		}
	}
	for _, t := range bgp {
		result.BGP = append(result.BGP, t.conclude(fates))
	}
	for _, t := range trials {
		result.Flows = append(result.Flows, t.conclude(fates))
	}
	noteUFW(r.root, &result)
	return result, nil
}

// hostDNSQueries are the packets that the DNS probe sends. The probe can't tell a firewall
// rule that rejects them from a Service with no endpoints.
func hostDNSQueries(s *facts.Snapshot) (packets []firewall.Packet) {
	const dnsPort = 53
	for _, server := range first(s.Kubelet.Value.Settings.ClusterDNS, maxSamples) {
		if own, uplink := addressTowards(s, server); own.BitLen() == server.BitLen() {
			packets = append(packets, firewall.Packet{
				Protocol: firewall.UDP, From: netip.AddrPortFrom(own, sourcePort),
				To: netip.AddrPortFrom(server, dnsPort), Out: linkNamed(s, uplink),
			})
		}
	}
	return packets
}

func packetsOf(trials []trial) (packets []firewall.Packet) {
	for _, t := range trials {
		packets = append(packets, t.packets()...)
	}
	return packets
}

func chainOwners(owners firewall.Owners) facts.ChainOwners {
	return facts.ChainOwners{Kubelet: owners.Kubelet, KubeProxy: owners.KubeProxy, Network: owners.Network, Other: owners.Other}
}

// ask simulates the packets against the firewall backends that are loaded on this host.
func ask(
	reader *firewall.Reader, root *host.Root, snapshot *facts.Snapshot, question firewall.Question,
) (firewall.Answer, verdicts, error) {
	question, err := withBackends(root, snapshot, question)
	if err != nil {
		return firewall.Answer{}, nil, err
	}
	answer, err := reader.Judge(snapshot.Time, question)
	answer.Tables = tableNames(answer.Tables, question.Legacy)
	fates := verdicts{}
	for i, verdict := range answer.Verdicts {
		fates[question.Packets[i]] = verdict
	}
	return answer, fates, err
}

// withBackends adds the backends that can be asked without loading a module or creating a table.
func withBackends(root *host.Root, snapshot *facts.Snapshot, question firewall.Question) (_ firewall.Question, err error) {
	question.NFTables = !slices.Contains(snapshot.Modules.Value.Unloaded, "nf_tables")
	question.Legacy, err = legacyTables(root)
	return question, err
}

// tableNames lists the first tables of both backends. It is never nil.
func tableNames(nftables []string, legacy []firewall.LegacyTable) []string {
	const maxTables = 100
	names := append([]string{}, nftables...)
	for _, table := range legacy {
		family := "ip"
		if table.IPv6 {
			family = "ip6"
		}
		names = append(names, "legacy "+family+" "+table.Name)
	}
	slices.Sort(names)
	return names[:min(len(names), maxTables)]
}

// legacyTables lists the iptables-legacy tables that exist. Asking the kernel for any other table would create it.
func legacyTables(root *host.Root) (tables []firewall.LegacyTable, err error) {
	for _, path := range []string{"/proc/net/ip_tables_names", "/proc/net/ip6_tables_names"} {
		names, err := root.ReadFile(path)
		if err != nil && !host.IsAbsent(err) {
			return nil, err
		}
		for name := range strings.FieldsSeq(string(names)) {
			tables = append(tables, firewall.LegacyTable{IPv6: strings.Contains(path, "ip6"), Name: name})
		}
	}
	return tables, nil
}
