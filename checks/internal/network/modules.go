package network

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/known"
)

func init() { topics.Add(40, modulesTopic) }

func modulesTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{
			{
				Code: finding.KernelModuleMissing, Severity: finding.Critical, Breaks: finding.PodsTalk, Basis: finding.Certain,
				Causes: []finding.Code{finding.CNIConfigShadowed},
			},
		},
		Checks: []rule.Check{
			{Name: "kernel-modules", Run: withNetwork(kernelModules), Reasons: []finding.Code{finding.KernelModuleMissing}},
			{Name: "overlay-module", Run: overlayModule, Reasons: []finding.Code{finding.KernelModuleMissing}},
		},
	}
}

func kernelModules(p dataPath) rule.Result {
	modules, ok := p.Modules.Get()
	if !ok {
		return rule.Without(p.Modules, "the kernel's modules")
	}
	var findings []finding.Finding
	needed := p.neededModules()
	for _, name := range needed {
		works := slices.ContainsFunc(p.links.All, func(link facts.Link) bool { return link.Kind == name })
		if name == "br_netfilter" {
			works = !p.lacksBridgeNetfilter()
		}
		// These two leave no trace in /sys/module when they are built in.
		leavesNoTrace := name == "veth" || name == "bridge"
		unsure := modules.DirectoryGone && leavesNoTrace
		if ban, isDisabled := modules.Ban(name); isDisabled && !works {
			f := disabledModule(p.network.Name, ban)
			f.Steps = append(f.Steps, p.restartAgent()...)
			findings = append(findings, f)
		}
		if works || unsure || !slices.Contains(modules.Missing, name) {
			continue
		}
		f := finding.Finding{
			Reason: finding.KernelModuleMissing,
			Message: fmt.Sprintf("%s needs the kernel module %s, which is not loaded, built in, or installed in %s.",
				p.network.Name, name, modules.Directory),
		}
		if modules.DirectoryGone {
			f.Evidence = []string{"only other kernels' modules are installed, as after an upgrade with no reboot"}
			f.Steps = remedy.Steps{remedy.Reboot().Note("boots the kernel that is installed")}
		}
		findings = append(findings, f)
	}
	if len(findings) == 0 && len(modules.Missing)+len(modules.Unloaded) == 0 && !slices.Contains(modules.Loaded, "veth") {
		return rule.Skip("%s does not list the kernel's modules", modules.Directory)
	}
	return rule.Conclude(findings, "%s has every module that it needs", p.network.Name)
}

func disabledModule(user string, ban facts.DisabledModule) finding.Finding {
	f := finding.Finding{
		Reason: finding.KernelModuleMissing,
		Message: fmt.Sprintf("%s needs the kernel module %s, which is installed, but disabled by `%s` in %s.",
			user, ban.Name, ban.Setting, ban.File),
	}
	switch ban.File {
	case facts.KernelCommandLine:
		f.Steps = remedy.Steps{remedy.Advise("Remove the module from that setting on the kernel's command line."), remedy.Reboot()}
	case facts.ModulesDisabled:
		f.Steps = remedy.Steps{
			remedy.Run("echo %[1]s >/etc/modules-load.d/%[1]s.conf", ban.Name),
			remedy.Reboot().Note("until then, this kernel loads no module"),
		}
	default:
		f.Steps = remedy.Steps{remedy.Advise("Remove the module's install and blacklist lines from %s.", ban.File)}
		if words := strings.Fields(ban.Setting); len(words) > 1 {
			script := `s/^\s*(install|blacklist)\s+` + remedy.Literal(words[1]) + `(\s|$)/# &/`
			f.Steps = append(f.Steps, remedy.EditFile(ban.File, script))
		}
		f.Steps = append(f.Steps, remedy.Run("modprobe %s", ban.Name))
	}
	return f
}

// overlayModule is critical only once containers fail, since a runtime can be set to use another file system.
func overlayModule(s *facts.Snapshot) rule.Result {
	modules, ok := s.Modules.Get()
	if !ok {
		return rule.Without(s.Modules, "the kernel's modules")
	}
	ban, isDisabled := modules.Ban(facts.OverlayModule)
	switch {
	case !isDisabled:
		return rule.Pass("nothing keeps the overlay module from loading")
	case slices.ContainsFunc(s.Pods.Value.Sandboxes, func(sandbox facts.Sandbox) bool { return sandbox.Ready }):
		return rule.Pass("pods run without the overlay module")
	}
	f := disabledModule("Unless it is set to use another file system, the runtime", ban)
	f.Steps = append(f.Steps, remedy.Restart(remedy.Runtime))
	cannotMount := slices.ContainsFunc(s.Attempts.Value.Failing, func(pod facts.FailingPod) bool {
		return strings.Contains(pod.Error, "no such device") || strings.Contains(pod.Error, "overlay")
	})
	if !cannotMount {
		f.WarningBecause = "no pod has failed to mount its image yet"
	}
	return rule.Fail(f)
}

func (p dataPath) neededModules() (names []string) {
	if p.network.Forwards {
		names = append(names, "veth")
	}
	if p.network.Bridge != "" {
		names = append(names, "bridge")
	}
	if len(p.bridgeKeys()) > 0 || p.flannelNotStarted() {
		names = append(names, "br_netfilter")
	}
	for _, advertised := range known.TunnelsInUse(p.Snapshot) {
		module := backendVXLAN
		if tunnel, _ := p.traits.TunnelOf(advertised.Link); tunnel.Protocol == known.TunnelIPIP {
			module = backendIPIP
		}
		names = append(names, module)
	}
	switch backend := p.backend(); {
	case backend == backendVXLAN || backend == backendIPIP || backend == backendWireGuard:
		names = append(names, backend)
	case backend == "" && p.flannelNotStarted(): // flanneld never got as far as naming its backend, and this is the default
		names = append(names, backendVXLAN)
	}
	return names
}
