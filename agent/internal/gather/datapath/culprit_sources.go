//go:build linux

package datapath

import (
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/firewall"
	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
)

// CulpritSources returns the sources that look for the one route, rule or entry at which pods' packets are lost.
func CulpritSources(root *host.Root) []gather.Source {
	const natTargets, connections = "nat-targets", "connections"
	return []gather.Source{
		{
			Name: "route-lookups", After: []string{gather.Links, gather.Routes, gather.CNI, gather.Wiring, "peer-sample", connections},
			Uses: []string{gather.API, gather.Kubelet, apiServiceSource, "sysctls"}, Every: 30 * time.Second, Timeout: largeTableTimeout,
			Read: into(root, func(s *facts.Snapshot) *facts.Fact[facts.RouteLookups] { return &s.RouteLookups }, readRouteLookups),
		},
		{
			Name: "pod-firewall", After: []string{gather.Links, gather.Routes, gather.CNI, gather.Wiring, modulesSource},
			Timeout: largeTableTimeout,
			Read: into(root, func(s *facts.Snapshot) *facts.Fact[[]facts.StoppedPod] { return &s.StoppedPods },
				(&stoppedPodReader{root: root, rules: firewall.NewReader()}).read),
		},
		{
			Name: natTargets, After: []string{gather.Links, gather.Routes, gather.CNI, gather.Pods, modulesSource}, Timeout: largeTableTimeout,
			Read: into(root, func(s *facts.Snapshot) *facts.Fact[facts.NATTargets] { return &s.NATTargets },
				(&natTargetReader{root: root, filter: firewall.NewReader()}).read),
		},
		{
			Name: connections, After: []string{gather.Links, gather.CNI, gather.Pods, natTargets, "network-counters"},
			Timeout: largeTableTimeout,
			Read: gather.Into(func(s *facts.Snapshot) *facts.Fact[facts.Connections] { return &s.Connections },
				(&connectionReader{}).read),
		},
		{
			Name: "kube-proxy-api", After: []string{gather.Links, gather.Processes},
			Read: gather.Into(func(s *facts.Snapshot) *facts.Fact[facts.KubeProxyAPI] { return &s.KubeProxyAPI },
				(&proxyConnectionReader{root: root}).read),
		},
	}
}
