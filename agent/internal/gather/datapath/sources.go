//go:build linux

// Package datapath reads what carries pods' packets: links, routes, sysctls,
// the firewall and the kernel's tables.
package datapath

import (
	"context"
	"errors"
	"hash/maphash"
	"os"
	"sync"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/agent/internal/localport"
	"github.com/nodewhy/nodewhy/checks/facts"
)

const (
	modulesSource = "modules"
	// apiServiceSource is in package apiserver.
	apiServiceSource = "api-service"
	// Listing the tables of a large cluster is slow when the agent is CPU-starved.
	largeTableTimeout = 4 * time.Second
)

// Sources returns the data path's sources.
func Sources(env gather.Env) []gather.Source {
	root := env.Root
	links := &linkReader{root: root, kernel: realKernel()}
	routes := &routeReader{kernel: realKernel(), seed: maphash.MakeSeed()}
	rules, nat := newFirewallReader(root), newNATReader(root)
	counters := &counterReader{root: root}
	holders := &localport.Holders{Root: root}
	listeners := &listenerReader{root: root, holders: holders}
	return []gather.Source{
		{
			Name: gather.Links, Follow: links.follow,
			Read: into(root, func(s *facts.Snapshot) *facts.Fact[facts.Links] { return &s.Links }, links.read),
		},
		{
			Name: gather.Routes, After: []string{gather.Links, gather.CNI}, Timeout: largeTableTimeout, Follow: routes.follow,
			Read: into(root, func(s *facts.Snapshot) *facts.Fact[facts.Routes] { return &s.Routes }, routes.read),
		},
		{
			Name: "peer-sample", After: []string{gather.Routes},
			Read: gather.Into(func(s *facts.Snapshot) *facts.Fact[facts.PeerSample] { return &s.PeerSample }, routes.readSample),
		},
		{
			Name: "sysctls", After: []string{gather.Links},
			Read: into(root, func(s *facts.Snapshot) *facts.Fact[facts.Sysctls] { return &s.Sysctls },
				func(context.Context, *facts.Snapshot) (facts.Sysctls, error) { return readSysctls(root), nil }),
		},
		{
			Name: "sysctl-files", After: []string{gather.Links}, Every: time.Minute,
			Watch: func(*facts.Snapshot) []string { return []string{"/etc/sysctl.d", sysctlConf} },
			Read: into(root, func(s *facts.Snapshot) *facts.Fact[facts.SysctlFiles] { return &s.SysctlFiles },
				func(_ context.Context, snapshot *facts.Snapshot) (facts.SysctlFiles, error) {
					return readSysctlFiles(root, snapshot.Links.Value)
				}),
		},
		podTablesSource(realKernel()),
		{
			Name: modulesSource,
			Read: into(root, func(s *facts.Snapshot) *facts.Fact[facts.Modules] { return &s.Modules },
				(&moduleReader{root: root}).read),
		},
		{
			Name: "firewall", After: []string{
				gather.Routes, modulesSource, gather.Links, gather.CNI, gather.Pods, gather.Kubelet, gather.Processes, gather.BGP,
			},
			Timeout: largeTableTimeout,
			Read:    into(root, func(s *facts.Snapshot) *facts.Fact[facts.Firewall] { return &s.Firewall }, rules.read),
		},
		{
			Name: "nat", After: []string{gather.Routes, modulesSource, gather.Links, gather.CNI, gather.Pods, apiServiceSource},
			Uses: []string{gather.Probes}, Timeout: largeTableTimeout,
			Read: into(root, func(s *facts.Snapshot) *facts.Fact[facts.NAT] { return &s.NAT }, nat.read),
		},
		{
			Name: "network-counters",
			Read: into(root, func(s *facts.Snapshot) *facts.Fact[facts.NetworkCounters] { return &s.Counters }, counters.read),
		},
		{
			Name: "listeners", After: []string{gather.Kubelet, gather.Logs, gather.Processes}, Every: 30 * time.Second,
			Read: into(root, func(s *facts.Snapshot) *facts.Fact[facts.Listeners] { return &s.Listeners }, listeners.read),
		},
		{
			Name: "kube-proxy", After: []string{gather.Links, gather.Processes, gather.Pods}, Uses: []string{"listeners"},
			Timeout: kubeProxyTimeout + time.Second, Every: 30 * time.Second, Due: kubeProxyDue,
			Read: gather.Into(func(s *facts.Snapshot) *facts.Fact[facts.KubeProxy] { return &s.KubeProxy },
				kubeProxyReader{holders}.read),
		},
	}
}

var errOtherNamespace = errors.New("nodewhy is not in the host's network namespace: give it hostNetwork")

// into wraps a reader so that it fails outside the host's network namespace, where the links,
// sysctls and rules would look like those of a broken host.
func into[T any](
	root *host.Root, field func(*facts.Snapshot) *facts.Fact[T], read func(context.Context, *facts.Snapshot) (T, error),
) gather.Reader {
	isElsewhere := sync.OnceValue(func() bool {
		ours, _ := os.Readlink("/proc/thread-self/ns/net")
		hosts, err := os.Readlink(root.Join("/proc/1/ns/net"))
		return err == nil && ours != "" && hosts != ours
	})
	return gather.Into(field, func(ctx context.Context, snapshot *facts.Snapshot) facts.Fact[T] {
		if isElsewhere() {
			return facts.Unreadable[T](errOtherNamespace)
		}
		value, err := read(ctx, snapshot)
		if err != nil {
			return facts.Unreadable[T](err)
		}
		return facts.Present(value)
	})
}

// unreadable returns the error of an input that could not be read.
func unreadable[T any](input facts.Fact[T]) error {
	if input.IsUnreadable() {
		return errors.New(input.Error)
	}
	return nil
}
