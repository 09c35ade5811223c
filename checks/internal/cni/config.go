package cni

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

func init() { topics.Add(10, configTopic) }

// configTopic checks whether the runtime has a config that it can use.
func configTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{
			{
				Code: finding.CNIConfigMissing, Severity: finding.Critical, AwaitsStart: true,
				Breaks: finding.PodsGetNetwork, Basis: finding.Certain,
				Causes: append([]finding.Code{
					finding.CNIConfigInvalid, finding.CNIConfigNotLoaded, finding.PodCIDRUnassigned, finding.CNICannotReachAPI,
					finding.CNIAgentDown,
				}, kubeletFailures()...),
			},
			configFault(finding.CNIConfigInvalid, finding.PodsGetNetwork),
		},
		Checks: []rule.Check{
			{Name: "cni-config", Run: checkConfig, Reasons: []finding.Code{finding.CNIConfigMissing, finding.CNIConfigInvalid}},
		},
	}
}

func checkConfig(s *facts.Snapshot) rule.Result {
	cni, ok := s.CNI.Get()
	if !ok {
		return rule.Without(s.CNI, whatConfig)
	}
	if len(cni.Files) == 0 {
		return withNoConfig(s)
	}
	var findings []finding.Finding
	var unknowns []string
	for i, file := range cni.Files {
		switch {
		case file.Use == facts.CNIFileChosen && file.Unreadable != "":
			unknowns = append(unknowns, fmt.Sprintf("could not read %s: %s", whatConfig, file.Unreadable))
		case file.Use == facts.CNIFileChosen && file.Invalid != "":
			findings = append(findings, invalidFile(s, file, cni.Files[i+1:]))
		}
	}
	for _, file := range wronglySkipped(s) {
		if file.Invalid != "" {
			findings = append(findings, invalidFile(s, file, nil))
		} else if file.Config.Refusal != "" {
			findings = append(findings, refusal(*file.Config))
		}
	}
	for _, config := range cni.Active {
		if config.Refusal != "" {
			findings = append(findings, refusal(config))
		}
		if config.MissingFile != "" {
			findings = append(findings, withoutDelegate(s, config))
		}
	}
	if len(findings)+len(unknowns) > 0 {
		return conclude(findings, unknowns, rule.Result{})
	}
	switch wanted := s.Runtime.Value.CNI.DefaultNetwork; {
	case len(wronglySkipped(s)) > 0:
		return rule.Skip("%s skips %s because of a fault in its plugins", runtimeName(s), wronglySkipped(s)[0].Path)
	case len(cni.Active) == 0 && wanted == "":
		return rule.Unknown("could not tell which config in %s is in use", cni.Dir)
	case len(cni.Active) == 0:
		return rule.Fail(missing(s, fmt.Sprintf("%s is set to use the network %q, and no config in %s has that name.",
			runtimeName(s), wanted, cni.Dir)))
	case len(cni.Configs()) == 1 && isLoopbackOnly(cni.Active[0]):
		return rule.Fail(missing(s, fmt.Sprintf("The only config in %s is %s, which gives pods no network but loopback.",
			cni.Dir, baseNames(cni.Active))))
	default:
		return rule.Pass("%s uses %s: %s", runtimeName(s), fileName(cni.Active[0]), xslices.Join(cni.Active[0].Types))
	}
}

func withNoConfig(s *facts.Snapshot) rule.Result {
	cni, runtime := s.CNI.Value, s.Runtime.Value
	networkReady := runtime.Status != nil && runtime.Status.NetworkReady
	saysNotReady := runtime.Status != nil && !networkReady
	switch {
	case networkReady && runtime.Kind != facts.Containerd && runtime.Kind != facts.CRIO:
		return rule.Skip("%s is ready with no config in %s, so it does not use one", runtimeName(s), cni.Dir)
	case runtime.CNI.Guessed && !saysNotReady:
		return rule.Unknown("%s has no CNI config, but nodewhy could not tell which directory %s reads", cni.Dir, runtimeName(s))
	}
	f := missing(s, fmt.Sprintf("%s has no CNI config: no file in %s ends in .conf, .conflist or .json.", runtimeName(s), cni.Dir))
	for _, name := range cni.NearMisses {
		if path.Dir(name) == path.Clean(cni.Dir) {
			f.Evidence = append(f.Evidence, name+" does not count, because of its name")
		} else {
			f.Evidence = append(f.Evidence, name+" is in a directory that "+runtimeName(s)+" does not read")
			f.Steps = remedy.Steps{
				remedy.Advise("If %s is this node's network, make its installer write to %s, or point the runtime's conf_dir at %s.",
					name, cni.Dir, path.Dir(name)),
			}
		}
	}
	if cni.RemovedBy != "" {
		f.Hold = finding.HoldRollout
		f.Evidence = append(f.Evidence, cni.RemovedBy+" may remove its config when it stops, and writes it again once it is ready")
	}
	return rule.Fail(warnIfStillLoaded(s, f))
}

func missing(s *facts.Snapshot, message string) finding.Finding {
	f := finding.Finding{Reason: finding.CNIConfigMissing, Message: message}
	// If a pod has a network, the config once existed, and a current kubelet fault did not remove it.
	if s.HasNetworkedPod() {
		f.Unrelated = kubeletFailures()
	}
	return f
}

// withoutDelegate has a long hold time, because some networks remove their file while they restart.
func withoutDelegate(s *facts.Snapshot, config facts.CNIConfig) finding.Finding {
	f := missing(s, fmt.Sprintf("%s hands every pod to the default network, whose file %s does not exist.",
		fileName(config), config.MissingFile))
	f.Hold = finding.HoldRollout
	f.Steps = remedy.Steps{
		remedy.Advise("Find out why the default network's pod has not written %s. Deleting that pod makes it write the file again.",
			config.MissingFile),
		remedy.Advise("If the network was replaced, delete Multus's pod on this node, so that it picks the new one."),
	}
	return f
}

// warnIfStillLoaded lowers a fault on disk to a warning while the runtime still uses the config in its memory.
func warnIfStillLoaded(s *facts.Snapshot, f finding.Finding) finding.Finding {
	if s.CNI.Value.Outdated {
		f.WarningBecause = "the runtime still uses the config in its memory"
		f.Message += " Pods still get the config that is in its memory, until it reloads or restarts."
	}
	return f
}

func invalidFile(s *facts.Snapshot, file facts.CNIFile, later []facts.CNIFile) finding.Finding {
	f := finding.Finding{
		Reason:  finding.CNIConfigInvalid,
		Message: fmt.Sprintf("%s can't load %s: %s.", runtimeName(s), file.Path, file.Invalid),
		Steps: remedy.Steps{
			remedy.Advise("Correct %s in place. If the network's pod wrote it, delete that pod and it is written again.", file.Path),
		},
	}
	if strings.Contains(file.Invalid, "saved as .conflist") {
		f.Steps = remedy.Steps{remedy.Run("mv %s %s", file.Path, strings.TrimSuffix(file.Path, path.Ext(file.Path))+".conflist")}
	}
	if i := slices.IndexFunc(later, func(l facts.CNIFile) bool { return l.Config != nil && !isPlaceholder(*l.Config) }); i >= 0 {
		f.Message += fmt.Sprintf(" That file sorts first, and %s does not fall back on %s.", runtimeName(s), path.Base(later[i].Path))
		f.Steps = append(f.Steps, remedy.MoveAway(file.Path).Note("only if the file does not belong there"))
	}
	if active := s.CNI.Value.Active; file.Use == facts.CNIFileSkipped && len(active) > 0 {
		f.Message += fmt.Sprintf(" It uses %s instead, which is not the cluster's network.", baseNames(active))
	}
	return warnIfStillLoaded(s, f)
}

func refusal(config facts.CNIConfig) finding.Finding {
	return finding.Finding{
		// kube-router installs its config first, and fills in the range once it runs.
		Reason: finding.CNIConfigInvalid, AwaitsStart: true,
		Message: fmt.Sprintf("Every new pod fails with %s: %s.", fileName(config), config.Refusal),
	}
}

// wronglySkipped returns the file that CRI-O or cri-dockerd skipped, if that harms pods. With those runtimes, a broken file that
// sorts before a real network does no harm.
func wronglySkipped(s *facts.Snapshot) []facts.CNIFile {
	cni := s.CNI.Value
	noRealNetwork := len(cni.Active) == 0 || isLoopbackOnly(cni.Active[0]) || isUnwantedSample(s, cni.Active[0])
	var broken, parsed, placeholders []facts.CNIFile
	for _, file := range cni.Files {
		switch {
		case file.Use != facts.CNIFileSkipped:
		case file.Config == nil && noRealNetwork:
			broken = append(broken, file)
		case file.Config == nil:
		case presenceOf(s, *file.Config) == agentPresent:
			return []facts.CNIFile{file}
		case noRealNetwork && isPlaceholder(*file.Config):
			placeholders = append(placeholders, file)
		case noRealNetwork:
			parsed = append(parsed, file)
		}
	}
	// Report only the file that is most likely to be the cluster's network.
	if len(cni.Active) > 0 {
		placeholders = nil
	}
	xslices.SortStable(parsed, func(a, b facts.CNIFile) int { return int(presenceOf(s, *b.Config) - presenceOf(s, *a.Config)) })
	suspects := slices.Concat(parsed, broken, placeholders)
	return suspects[:min(len(suspects), 1)]
}

// isUnwantedSample reports whether the config is a sample, and the node shows that it is not used on purpose.
func isUnwantedSample(s *facts.Snapshot, config facts.CNIConfig) bool {
	if !config.Sample {
		return false
	}
	hasFlannel := slices.ContainsFunc(slices.Collect(maps.Values(s.CNI.Value.SubnetEnvs)), facts.Fact[facts.SubnetEnv].IsPresent)
	podCIDRs := s.Node.Value.PodCIDRs
	return hasFlannel || len(podCIDRs) > 0 && !overlaps(podCIDRs, config.Network.Subnets)
}
