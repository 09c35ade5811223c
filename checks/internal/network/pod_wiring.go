package network

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

func init() { topics.Add(92, podWiringTopic) }

func podWiringTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{
			{
				Code: finding.PodLinkBroken, Severity: finding.Critical, Breaks: finding.PodsTalk, Basis: finding.Certain,
				Causes: []finding.Code{finding.OverlayLinkDown, finding.PolicyRulesMissing}, Explains: podTraffic(),
			},
			{Code: finding.PodAddressDuplicated, Severity: finding.Warning, Breaks: finding.PodsTalk, Basis: finding.Certain},
		},
		Checks: []rule.Check{
			{Name: "pod-wiring", Run: withWiring(podWiring), Reasons: []finding.Code{finding.PodLinkBroken}},
			{Name: "pod-addresses", Run: withWiring(podAddresses), Reasons: []finding.Code{finding.PodAddressDuplicated}},
		},
	}
}

func withWiring(check func(dataPath) rule.Result) func(*facts.Snapshot) rule.Result {
	return func(s *facts.Snapshot) rule.Result {
		switch {
		case !s.Pods.IsPresent():
			return withoutPods()
		case !s.Wiring.IsPresent():
			return rule.Without(s.Wiring, "the pods' links")
		case !s.Links.IsPresent():
			return rule.Without(s.Links, "the host's links")
		case !s.Routes.IsPresent():
			return rule.Without(s.Routes, "the routes")
		case s.PodNetwork().IsUnreadable():
			return rule.Without(s.PodNetwork(), "the pod network's config")
		}
		return check(newDataPath(s))
	}
}

// wiringFault is what is wrong with one pod's link.
type wiringFault struct {
	// problem follows the names of the pods. Pods with the same problem share a finding.
	problem string
	// detail is about this pod alone.
	detail string
	// command repairs the host's side. With none, the pod has to be made again.
	command string
	// harm is set if the command is destructive.
	harm string
	// insideOnly is true of a fault that the pod could have made itself, if it has NET_ADMIN.
	insideOnly bool
	// isPartial is true if some of the pod's packets still pass.
	isPartial bool
}

func podWiring(p dataPath) rule.Result {
	var problems []string
	groups := map[string]*brokenPods{}
	for _, pod := range p.Wiring.Value {
		fault := cmp.Or(p.linkFault(pod), p.hairpinFault(pod))
		if fault.problem == "" {
			continue
		}
		if groups[fault.problem] == nil {
			problems, groups[fault.problem] = append(problems, fault.problem), &brokenPods{}
		}
		group := groups[fault.problem]
		group.pods, group.faults = append(group.pods, pod), append(group.faults, fault)
	}
	var findings []finding.Finding
	for _, problem := range problems {
		findings = append(findings, groups[problem].finding(p))
	}
	return rule.Conclude(findings, "the links of %s are in order", count(len(p.Wiring.Value), "running pod"))
}

func (p dataPath) linkFault(pod facts.PodWiring) wiringFault {
	return cmp.Or(p.hostSideFault(pod), p.podSideFault(pod), impairment(pod))
}

func (p dataPath) isRoutedTo(pod facts.PodWiring) bool {
	return slices.ContainsFunc(pod.Addresses, func(address netip.Addr) bool { return p.Routes.Value.Leads(address, pod.Host.Name) })
}

// most reports whether more than half of the pods that have a link to the host pass a test.
func (p dataPath) most(passes func(facts.PodWiring) bool) bool {
	balance := 0
	for _, pod := range p.Wiring.Value {
		if pod.Host.Name != "" && passes(pod) {
			balance++
		} else if pod.Host.Name != "" {
			balance--
		}
	}
	return balance > 0
}

// expectedMaster returns the bridge or switch that a pod's link should be a port of, or "".
func (p dataPath) expectedMaster(pod facts.PodWiring) string {
	covers := func(subnets []netip.Prefix) bool {
		return slices.ContainsFunc(subnets, func(subnet netip.Prefix) bool { return slices.ContainsFunc(pod.Addresses, subnet.Contains) })
	}
	current, _ := p.links.Named(pod.Host.Master)
	bridge, _ := p.links.Named(p.network.Bridge)
	switch {
	case covers(current.Addresses):
		return current.Name
	case p.network.Bridge != "" && p.isNamedAsPodLink(facts.Link{Name: pod.Host.Name}) && (covers(p.network.Subnets) || covers(bridge.Addresses)):
		return p.network.Bridge
	case pod.Host.Master != "":
		return pod.Host.Master
	}
	for _, link := range p.links.All {
		// While a node changes its network, the old pods' bridge is not for the new pods.
		if link.IsPodSide() || len(link.Addresses) > 0 && !covers(link.Addresses) {
			continue
		}
		// A known network that has no bridge may have been left one by an earlier network.
		isGateway := p.network.Name == "" && link.Kind == "bridge" && covers(link.Addresses) &&
			!slices.Contains(p.Routes.Value.DefaultLinks, link.Name) && !p.most(func(other facts.PodWiring) bool {
			return other.Host.Master == "" && other.Manager.Program == ""
		})
		if isGateway || p.most(func(other facts.PodWiring) bool { return other.Host.Master == link.Name }) {
			return link.Name
		}
	}
	return ""
}

func (p dataPath) hostSideFault(pod facts.PodWiring) wiringFault {
	host := pod.Host
	if host.Name == "" {
		return wiringFault{}
	}
	name := finding.Quote(host.Name)
	master, _ := p.links.Named(host.Master)
	isRouted := p.isRoutedTo(pod)
	expected := ""
	if !isRouted {
		expected = p.expectedMaster(pod)
	}
	switch {
	case !host.Up && isRouted || !host.Up && host.Master != "":
		return wiringFault{problem: "the link is down on the host", detail: host.Name + " is down", command: "ip link set " + name + " up"}
	case !host.Up:
		// The kernel has dropped the routes over it.
		return wiringFault{problem: "the link is down on the host", detail: host.Name + " is down"}
	case isRouted && (master.Kind == "bridge" || master.Kind == "bond"):
		return wiringFault{
			problem: "the link is a port of " + host.Master + ", where it should be routed",
			detail:  host.Name + " is a port of " + host.Master, command: "ip link set " + name + " nomaster",
		}
	case !isRouted && expected != host.Master:
		return p.detached(pod, expected)
	case !isRouted && host.Master == "" && p.lacksRoute(pod):
		return wiringFault{problem: "the host has no route over the link, though it has one for most pods", detail: "no route leads to " + host.Name}
	case pod.Port.NotForwarding && master.Up && pod.Link.Up:
		return wiringFault{
			problem: "the link is a port of " + host.Master + " that does not forward",
			detail:  host.Name + " is not in the forwarding state", command: "bridge link set dev " + name + " state 3",
		}
	case host.WrongNeighbor.Address.IsValid() && !pod.HasOtherLinks:
		entry := host.WrongNeighbor
		return wiringFault{
			problem: "the host's permanent neighbour entry has the wrong MAC", insideOnly: true,
			detail:  fmt.Sprintf("%s is at %s on %s, but the pod has %s", entry.Address, entry.MAC, entry.Link, entry.WantMAC),
			command: fmt.Sprintf("ip neigh replace %s lladdr %s dev %s", entry.Address, entry.WantMAC, finding.Quote(entry.Link)),
		}
	case pod.Link.WrongNeighbor.Address.IsValid() && isRouted && !pod.HasOtherLinks:
		entry := pod.Link.WrongNeighbor
		return wiringFault{
			problem: "the link's MAC on the host has changed, and the pod still sends to the old one", insideOnly: true,
			detail:  fmt.Sprintf("the pod's permanent entry for %s has %s, but %s has %s", entry.Address, entry.MAC, host.Name, entry.WantMAC),
			command: "ip link set " + name + " address " + entry.MAC,
		}
	case pod.Port.Isolated && p.most(func(other facts.PodWiring) bool { return !other.Port.Isolated }):
		return wiringFault{
			problem: "the link is an isolated port of " + host.Master + ", unlike those of most pods", isPartial: true,
			detail: host.Name + " is isolated", command: "bridge link set dev " + name + " isolated off",
		}
	case host.MTU < pod.Link.MTU:
		return wiringFault{
			problem: "the link has a smaller MTU on the host than in the pod, so large packets are dropped", isPartial: true,
			detail:  fmt.Sprintf("%s has MTU %d, and the pod's %s has %d", host.Name, host.MTU, pod.Link.Name, pod.Link.MTU),
			command: fmt.Sprintf("ip link set %s mtu %d", name, pod.Link.MTU),
		}
	}
	return wiringFault{}
}

// lacksRoute compares a pod with those whose links are named alike, since a network may route each kind of pod in its own way.
func (p dataPath) lacksRoute(pod facts.PodWiring) bool {
	// A network with a gateway link reaches a pod through that, if the pod has no route of its own.
	return p.traits.DataPath.Gateway == "" && p.most(func(other facts.PodWiring) bool {
		return linkStem(other.Host.Name) == linkStem(pod.Host.Name) && p.isRoutedTo(other)
	})
}

// linkStem is as much of a link's name as every plugin keeps the same for all pods.
func linkStem(name string) string { return name[:min(len(name), len("eni"))] }

func (p dataPath) detached(pod facts.PodWiring, expected string) wiringFault {
	fault := wiringFault{problem: "the link is not a port of " + expected, detail: pod.Host.Name + " is on no bridge"}
	if pod.Host.Master != "" {
		fault.detail = pod.Host.Name + " is a port of " + pod.Host.Master
	}
	switch bridge, exists := p.links.Named(expected); {
	case !exists:
		fault.problem = "the bridge " + expected + " is gone"
	case bridge.Kind == "bridge":
		name := finding.Quote(pod.Host.Name)
		fault.command = "ip link set " + name + " master " + finding.Quote(expected)
		if p.network.Flannel { // it lets a pod call itself through a Service
			fault.command += " && bridge link set dev " + name + " hairpin on"
		}
	}
	return fault
}

// podSideFault needs a pod to compare with, since a sandboxed runtime takes the address and the routes for itself.
func (p dataPath) podSideFault(pod facts.PodWiring) wiringFault {
	sandbox, _ := p.Pods.Value.Sandbox(pod.SandboxID)
	someSibling := func(passes func(facts.PodWiring) bool) bool {
		return slices.ContainsFunc(p.Wiring.Value, func(other facts.PodWiring) bool {
			theirs, _ := p.Pods.Value.Sandbox(other.SandboxID)
			return theirs.Handler == sandbox.Handler && other.Link.Kind == pod.Link.Kind && !other.HasOtherLinks && passes(other)
		})
	}
	lacks := func(missing func(facts.PodWiring) []netip.Addr) (address netip.Addr) {
		for _, address := range missing(pod) {
			sameFamily := func(a netip.Addr) bool { return a.Is4() == address.Is4() }
			if someSibling(func(other facts.PodWiring) bool {
				return slices.ContainsFunc(other.Addresses, sameFamily) && !slices.ContainsFunc(missing(other), sameFamily)
			}) {
				return address
			}
		}
		return address
	}
	inside := func(problem, detail string) wiringFault {
		return wiringFault{problem: problem, detail: detail, insideOnly: true}
	}
	switch {
	case pod.HasOtherLinks:
		return wiringFault{}
	case pod.Link.Name == "" && sandbox.Handler == "":
		return inside("the link is gone", "its network namespace has only lo")
	case pod.Link.Name != "" && !pod.Link.Up && (sandbox.Handler == "" || someSibling(func(other facts.PodWiring) bool { return other.Link.Up })):
		return inside("the link is down inside the pod", pod.Link.Name+" is down")
	}
	if address := lacks(func(w facts.PodWiring) []netip.Addr { return w.Missing }); address.IsValid() {
		return inside("the link has lost its address", fmt.Sprintf("no link in it has %s", address))
	}
	if address := lacks(func(w facts.PodWiring) []netip.Addr { return w.NoDefaultRoute }); address.IsValid() {
		return inside("there is no default route, though other pods have one", "it has no "+familyName(address.Is6())+" default route")
	}
	if pod.NoServiceRoute && len(pod.Missing) == 0 && pod.Host.Name != "" {
		return inside("there is no default route, and no route to Services", "the CNI config may give pods no route")
	}
	return wiringFault{}
}

// brokenPods share one problem.
type brokenPods struct {
	pods   []facts.PodWiring
	faults []wiringFault
}

func (b brokenPods) finding(p dataPath) finding.Finding {
	f := finding.Finding{Reason: finding.PodLinkBroken}
	for i, pod := range b.pods {
		refs := podsWithIDs(p.Snapshot, pod.SandboxID)
		f.Pods = append(f.Pods, refs...)
		if len(refs) > 0 && i < maxNamedPods {
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s: %s", refs[0], b.faults[i].detail))
		}
	}
	fault, manager := b.faults[0], b.pods[0].Manager
	f.Message = fmt.Sprintf("The network of %s is broken: %s.", podNames(f.Pods), fault.problem)
	if manager.Program != "" && !fault.isPartial {
		f.Message += fmt.Sprintf(" %s manages the link%s, and should leave pods' links alone.", manager.Program, byFile(manager.File))
		f.Steps = p.unmanage(manager, b.pods[0].Host.Name)
	}
	f.Steps = append(f.Steps, b.repair(f.Pods)...)
	all := p.Wiring.Value
	switch isNewest := b.pods[len(b.pods)-1].SandboxID == all[len(all)-1].SandboxID; {
	case len(b.pods) == 1:
		f.WarningBecause = "it hurts one pod"
	case fault.isPartial:
		f.WarningBecause = "most packets still pass"
	case fault.insideOnly:
		f.WarningBecause = "a privileged pod can do this to itself"
	case len(b.pods)*2 <= len(all):
		f.WarningBecause = "most pods are not affected"
	case len(b.pods) < len(all) && manager.Program == "" && (!isNewest || fault.command == ""):
		f.WarningBecause = "new pods may still work"
	}
	return f
}

func (b brokenPods) repair(pods []finding.PodRef) remedy.Steps {
	var commands, links, bodies []string
	for i, fault := range b.faults {
		link := finding.Quote(b.pods[i].Host.Name)
		commands, links = append(commands, fault.command), append(links, link)
		bodies = append(bodies, strings.ReplaceAll(fault.command, " "+link+" ", ` "$link" `))
	}
	// The faults have one problem, and so one harm.
	withHarm := func(command string) finding.Step { return remedy.Quoted(command).Destructive(b.faults[0].harm) }
	switch {
	case slices.Contains(commands, ""):
	case len(commands) <= maxNamedPods:
		return xslices.Map(commands, withHarm)
	case len(slices.Compact(bodies)) == 1:
		return remedy.Steps{withHarm(fmt.Sprintf("for link in %s; do %s; done", strings.Join(links, " "), bodies[0]))}
	}
	return recreate(pods)
}

func byFile(file string) string {
	if file == "" {
		return ""
	}
	return " because of " + file
}

func (p dataPath) unmanage(manager facts.LinkManager, link string) remedy.Steps {
	pattern := linkStem(link) + "*"
	if i := slices.IndexFunc(p.network.PodLinks, func(prefix string) bool { return strings.HasPrefix(link, prefix) }); i >= 0 {
		pattern = p.network.PodLinks[i] + "*"
	}
	if manager.Program == facts.NetworkManager {
		return remedy.Steps{
			remedy.Run("printf %s > /etc/NetworkManager/conf.d/pod-links.conf", `[keyfile]\nunmanaged-devices+=interface-name:`+pattern+`\n`),
			remedy.Run("systemctl reload NetworkManager"),
		}
	}
	names := strings.TrimSpace(pattern + " " + p.network.Bridge)
	return remedy.Steps{
		remedy.Run("printf %s > /etc/systemd/network/00-pod-links.network", `[Match]\nName=`+names+`\n[Link]\nUnmanaged=yes\n`),
		remedy.Run("networkctl reload"),
	}
}

// podAddresses looks for an address that two pods both hold. Open vSwitch can keep pods with one address in separate networks.
func podAddresses(p dataPath) rule.Result {
	type place struct {
		address        netip.Addr
		master, parent string
	}
	var places []place
	holders := map[place][]string{}
	for _, pod := range p.Wiring.Value {
		if master, _ := p.links.Named(pod.Host.Master); master.Kind == "openvswitch" || pod.Host.Name+pod.Parent == "" {
			continue
		}
		for _, address := range pod.Addresses {
			at := place{address, pod.Host.Master, pod.Parent}
			if holders[at] = append(holders[at], pod.SandboxID); len(holders[at]) == 2 {
				places = append(places, at)
			}
		}
	}
	var findings []finding.Finding
	for _, at := range places {
		// A pod whose sandbox is being replaced has two for a moment.
		if pods := slices.Compact(podsWithIDs(p.Snapshot, holders[at]...)); len(pods) > 1 {
			findings = append(findings, finding.Finding{
				Reason: finding.PodAddressDuplicated, Pods: pods, Steps: recreate(pods),
				Message: fmt.Sprintf("The address %s is held by %s, so each gets some of the other's packets. The network's IPAM "+
					"gave it out twice, as it does when its records are deleted while pods run.", at.address, podNames(pods)),
			})
		}
	}
	return rule.Conclude(findings, "each of %s has its own address", count(len(p.Wiring.Value), "running pod"))
}
