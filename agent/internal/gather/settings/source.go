//go:build linux

// Package settings reads how the node is configured, as a whole, so that nodes can be compared. It keeps no secret.
package settings

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/discover"
	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/agent/internal/parse/nodeconf"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/known"
)

// period is long, because only commands use the settings, and their request has them read. So does a daemon's restart.
const period = time.Hour

type reader struct {
	root        *host.Root
	lastKubelet func() *discover.Kubelet
	sysctls     sysctlReader

	kubeletConfig, runtimeConfig startingConfig
}

// Source returns the source of facts.Settings. lastKubelet returns the kubelet that was last found, or nil.
func Source(env gather.Env, lastKubelet func() *discover.Kubelet) gather.Source {
	r := &reader{root: env.Root, lastKubelet: lastKubelet, sysctls: sysctlReader{dir: env.Root.Join("/proc/sys")}}
	return gather.Source{
		Name: "settings", After: []string{gather.Kubelet, gather.Runtime}, Uses: []string{gather.Processes},
		Every: period, OnRequest: true,
		Read: gather.Into(func(s *facts.Snapshot) *facts.Fact[facts.Settings] { return &s.Settings }, r.read),
	}
}

func (r *reader) read(_ context.Context, s *facts.Snapshot) facts.Fact[facts.Settings] {
	settings := facts.Settings{
		Sysctls:          r.sysctls.read(s.Time),
		KernelParameters: r.fromFile("/proc/cmdline", kernelParameters),
		OSRelease:        r.fromFile("/etc/os-release", osRelease),
	}
	if kubelet := r.lastKubelet(); kubelet != nil && s.Kubelet.IsPresent() {
		found := kubelet.Facts
		daemon := facts.Process{Name: "kubelet", PID: found.PID, Started: found.Started, Unit: found.Unit}
		settings.Kubelet = r.ofDaemon(daemon, kubelet.Flags)
		settings.Kubelet.Config = r.kubeletConfig.inEffect(daemon, r.merged(found.ConfigFiles, decodeYAML), s.Time)
	}
	if runtime, isFound := s.Runtime.Get(); isFound {
		daemon, decode := facts.Process{Name: string(runtime.Kind), PID: runtime.PID, Started: runtime.Started, Unit: runtime.Unit}, decodeTOML
		// It is the engine that pulls images and runs containers.
		if traits, _ := known.RuntimeOf(runtime.Kind); traits.Engine.Program != "" {
			daemon, _ = s.Processes.Value.OnHost(traits.Engine.Program)
			daemon.Name, daemon.Unit, decode = traits.Engine.Program, cmp.Or(daemon.Unit, traits.Engine.Unit), decodeJSON
		}
		settings.Runtime = r.ofDaemon(daemon, nodeconf.ParseFlags(discover.ProcessWords(r.root, daemon.PID, "cmdline")))
		written := r.merged(runtime.ConfigFiles, decode)
		settings.Runtime.Config = r.runtimeConfig.inEffect(daemon, written, s.Time)
		settings.Registries = r.registries(runtime.Kind, written.Value)
	}
	return facts.Present(settings)
}

func (r *reader) fromFile(path string, parse func([]byte) values) facts.Fact[facts.SettingValues] {
	data, err := r.root.ReadFile(path)
	if err != nil {
		return gather.FromError[facts.SettingValues](err)
	}
	return parse(data).fact()
}

func kernelParameters(data []byte) values {
	given := map[string][]string{}
	for _, word := range nodeconf.Words(string(data)) {
		name, value, _ := strings.Cut(word, "=")
		given[name] = append(given[name], cmp.Or(value, isSet))
	}
	return joined(given)
}

func osRelease(data []byte) values {
	v := values{}
	for _, line := range nodeconf.ParseEnvFile(data) {
		v.add([]string{line.Name}, line.Value)
	}
	return v
}
