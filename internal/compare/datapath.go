package compare

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

func dataPathTopics() []topic {
	firewall := func(s *facts.Snapshot) *facts.Fact[facts.Firewall] { return &s.Firewall }
	// The host's own traffic needs these too.
	ofAllTraffic := []finding.Area{finding.AreaNetwork, finding.AreaCNI, finding.AreaKubelet, finding.AreaControlPlane}
	listsTables := func(s *facts.Snapshot) bool { return s.Firewall.Value.Tables != nil }
	return []topic{
		{
			name: "sysctls", areas: ofNetwork,
			source: from(func(s *facts.Snapshot) *facts.Fact[facts.Sysctls] { return &s.Sysctls }, sysctlItems),
		},
		{
			name: "sysctl files", areas: ofNetwork,
			source: from(func(s *facts.Snapshot) *facts.Fact[facts.SysctlFiles] { return &s.SysctlFiles }, assignmentItems),
		},
		{
			name: "kernel modules", areas: ofCNI, absent: "not loaded",
			source: from(func(s *facts.Snapshot) *facts.Fact[facts.Modules] { return &s.Modules }, moduleItems),
		},
		{
			name: "links", areas: ofAllTraffic,
			source: from(func(s *facts.Snapshot) *facts.Fact[facts.Links] { return &s.Links }, linkItems),
		},
		{
			name: "routes", areas: ofAllTraffic,
			source: from(func(s *facts.Snapshot) *facts.Fact[facts.Routes] { return &s.Routes }, routeItems),
		},
		{name: "firewall tables", areas: ofAllTraffic, source: from(firewall, tableItems).when(listsTables)},
		// Which flows are tried depends on the pods and peers of the moment.
		{name: "firewall", areas: ofAllTraffic, partial: true, source: from(firewall, flowItems)},
	}
}

func sysctlItems(sysctls facts.Sysctls, _ *facts.Snapshot) (items []item) {
	for _, sysctl := range sysctls {
		if sysctl.Value.IsAbsent() {
			continue
		}
		i := common("sysctl "+sysctl.Key, strconv.Itoa(sysctl.Value.Value)).about(sysctl.Key)
		i.unread = !sysctl.Value.IsPresent()
		items = append(items, i)
	}
	return items
}

func assignmentItems(assignments facts.SysctlFiles, _ *facts.Snapshot) (items []item) {
	for _, a := range assignments {
		if a.Link == "" { // one for a link comes and goes with the link
			items = append(items, common(fmt.Sprintf("%s in %s", a.Key, a.File), strconv.Itoa(a.Value)).about(a.File))
		}
	}
	return items
}

func moduleItems(modules facts.Modules, _ *facts.Snapshot) []item {
	return xslices.Map(modules.Loaded, func(name string) item { return common("kernel module "+name, "loaded").about(name) })
}

func linkItems(links facts.Links, _ *facts.Snapshot) (items []item) {
	// Turning forwarding off for the host turns it off for every link, which is one change.
	hostForwards := slices.ContainsFunc(links.All, func(link facts.Link) bool { return !link.NoForwarding })
	for _, link := range links.All {
		name := "link " + link.Name
		if comesWithPods(link) {
			// It is listed, since an uplink that has lost its address looks the same, and has not gone.
			items = append(items, item{name: name, unread: true})
			continue
		}
		i := item{
			name: name, subject: link.Name, instance: strconv.Itoa(link.Index),
			renewed: "was re-created", endsWithBoot: true, shared: linkSettings(link),
		}
		i.value = i.shared
		if link.Kind != "dummy" { // IPVS puts each Service's address on one
			i.value += ", addresses " + list(lastingAddresses(link))
		}
		items = append(items, i)
		if link.NoForwarding && hostForwards {
			items = append(items, common("a stop to forwarding on "+name, present).about(link.Name))
		}
	}
	return items
}

func comesWithPods(link facts.Link) bool {
	madeByPlugins := slices.Contains([]string{"ifb", "macvlan", "ipvlan", "tuntap"}, link.Kind) && len(link.Addresses) == 0
	return link.IsPodSide() || madeByPlugins
}

func linkSettings(link facts.Link) string {
	text := link.Kind + ", down"
	if link.Up {
		text = link.Kind + ", up"
	}
	if link.Kind != "bridge" { // its MTU follows its ports
		text += fmt.Sprintf(", MTU %d", link.MTU)
	}
	if link.Master != "" {
		text += ", in " + link.Master
	}
	if tunnel := link.VXLAN; tunnel != nil {
		text += fmt.Sprintf(", VNI %d, port %d, over %s", tunnel.VNI, tunnel.Port, orNone(tunnel.Parent))
	}
	return text
}

// lastingAddresses keeps only the prefix of an IPv6 address, because the rest may be temporary.
func lastingAddresses(link facts.Link) (addresses []netip.Prefix) {
	for _, address := range link.Addresses {
		if address.Addr().Is6() {
			address = address.Masked()
		}
		addresses = append(addresses, address)
	}
	xslices.Sort(addresses, netip.Prefix.Compare)
	return slices.Compact(addresses)
}

// routeItems has no count of peers, which come and go.
func routeItems(routes facts.Routes, _ *facts.Snapshot) []item {
	var links []string
	for _, peers := range routes.Peers {
		if peers.Routes > 0 {
			links = append(links, peers.Link)
		}
	}
	slices.Sort(links)
	return []item{
		common("the default route's link", list(routes.DefaultLinks)),
		common("the links with routes to other nodes' pods", list(slices.Compact(links))),
	}
}

func tableItems(firewall facts.Firewall, _ *facts.Snapshot) []item {
	return xslices.Map(firewall.Tables, func(table string) item { return common("firewall table "+table, present).about(table) })
}

// flowItems shows a new rule by what it does, since the rules themselves change with every pod and Service.
func flowItems(firewall facts.Firewall, _ *facts.Snapshot) (items []item) {
	fates := map[facts.FlowKind]int{}
	for _, flow := range append(slices.Clip(firewall.Flows), firewall.KubeletPort) {
		if flow.Kind == "" || flow.Fate == facts.FateUnsure {
			continue
		}
		fate := string(flow.Fate)
		if rule := flow.Rule; flow.Fate != facts.FateAccepted {
			fate += fmt.Sprintf(" in %s %s %s", rule.Family, rule.Table, rule.Chain)
		}
		// One item a kind, with the worst fate of its protocols and families.
		i := common(fmt.Sprintf("the fate of traffic %s", flow.Kind), fate)
		if at, seen := fates[flow.Kind]; !seen {
			fates[flow.Kind], items = len(items), append(items, i)
		} else if flow.Fate != facts.FateAccepted {
			items[at] = i
		}
	}
	return items
}
