package cni

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

func init() { topics.Add(60, versionTopic) }

// versionTopic checks whether the plugins and the runtime support the config's cniVersion.
func versionTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{
			configFault(finding.CNIVersionUnsupported, finding.PodsGetNetwork),
		},
		Checks: []rule.Check{
			{Name: "cni-version", Run: checkVersions, Reasons: []finding.Code{finding.CNIVersionUnsupported}},
		},
	}
}

func checkVersions(s *facts.Snapshot) rule.Result {
	all, without := requiredPlugins(s)
	if len(all) == 0 {
		return without
	}
	var findings []finding.Finding
	var unknowns []string
	answered := 0
	for _, n := range all {
		if n.plugin.State == facts.PluginAnswers {
			answered++
		}
		if n.plugin.State == facts.PluginUnknown {
			unknowns = append(unknowns, n.whyUnknown())
		}
		if !n.plugin.Refuses(n.call) {
			continue
		}
		asker, fix := runtimeName(s), remedy.Steps{remedy.Advise("Upgrade %s.", n.plugin.Path)}
		if n.config != nil {
			asker = fileName(*n.config)
			if common := newestCommonVersion(s, *n.config); common != "" {
				fix = setVersion(*n.config, common, n.plugin.Path)
			}
		}
		asked := "cniVersion " + n.call.Version
		if n.call.Version == "" {
			asked = "no cniVersion, which means 0.1.0"
		}
		findings = append(findings, n.raise(finding.CNIVersionUnsupported, fix, "%s asks for %s, but %s supports only %s.",
			asker, asked, n.plugin.Path, xslices.Join(n.plugin.Versions)))
	}
	config := all[0].config
	if runtime := s.Runtime.Value; len(findings) == 0 && !runtimeReads(runtime, config.Version) {
		findings = append(findings, finding.Finding{
			Reason: finding.CNIVersionUnsupported,
			Message: fmt.Sprintf("%s asks for cniVersion %s, but containerd %s reads results only up to 1.0.0.",
				fileName(*config), config.Version, runtime.Version),
			Steps: setVersion(*config, "1.0.0", "containerd to 2.0"),
		})
	}
	if len(findings)+len(unknowns) == 0 && answered < len(all) {
		return rule.Skip("not every plugin has said which versions it supports")
	}
	return conclude(findings, unknowns, rule.Pass("every plugin supports cniVersion %s", cmp.Or(config.Version, "0.1.0")))
}

// runtimeReads reports whether the runtime's own library can parse a result of this version.
func runtimeReads(runtime facts.Runtime, version string) bool {
	return version != "1.1.0" || runtime.Kind != facts.Containerd || !runtime.OlderThan(2, 0)
}

func newestCommonVersion(s *facts.Snapshot, config facts.CNIConfig) string {
	return xslices.FindOrZero([]string{"1.1.0", "1.0.0", "0.4.0", "0.3.1", "0.3.0"}, func(version string) bool {
		return runtimeReads(s.Runtime.Value, version) && !slices.ContainsFunc(config.Binaries, func(call facts.CNIBinary) bool {
			return s.CNIPlugins.Value.ByName[call.Name].Refuses(facts.CNIBinary{Version: version})
		})
	})
}

// setVersion changes the config's cniVersion. orUpgrade names what could be upgraded instead.
func setVersion(config facts.CNIConfig, version, orUpgrade string) remedy.Steps {
	steps := remedy.Steps{
		remedy.Advise("Set cniVersion to %s, in the file and in its installer's copy. Or upgrade %s.", version, orUpgrade),
	}
	// The version comes from a plugin's answer, so it goes into a script only if it is nothing but a version.
	if config.Version != "" && strings.Trim(version, "0123456789.") == "" {
		script := fmt.Sprintf(`s/("cniVersion" *: *")%s"/\1%s"/`, remedy.Literal(config.Version), version)
		steps = append(steps, remedy.EditFile(config.Path, script))
	}
	return steps
}
