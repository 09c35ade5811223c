package kubelet

import (
	"fmt"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/daemon"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
)

func init() { topics.Add(30, flagsTopic) }

// flagsTopic covers kubelet's command line.
func flagsTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{
			{Code: finding.KubeletFlagUnknown, Severity: finding.Critical, Breaks: finding.PodsStart, Basis: finding.Certain},
		},
		Checks: []rule.Check{
			check("kubelet-flags", flags, finding.KubeletFlagUnknown),
		},
	}
}

// removedIn returns the minor version of Kubernetes 1 that dropped a flag, or 0.
func removedIn(flag string) int {
	switch flag {
	case "allow-privileged":
		return 15
	case "network-plugin", "network-plugin-mtu", "cni-bin-dir", "cni-conf-dir", "cni-cache-dir", "docker-endpoint",
		"image-pull-progress-deadline", "dynamic-config-dir", "non-masquerade-cidr":
		return 24
	case "logtostderr", "alsologtostderr", "log-dir", "log-file", "log-file-max-size", "stderrthreshold":
		return 26
	case "container-runtime":
		return 27
	case "azure-container-registry-config":
		return 30
	case "keep-terminated-pod-volumes":
		return 31
	case "cloud-config", "register-schedulable":
		return 34
	case "pod-infra-container-image":
		return 35
	// These were cAdvisor's.
	case "containerd", "containerd-namespace", "application-metrics-count-limit", "boot-id-file", "container-hints",
		"enable-load-reader", "event-storage-age-limit", "event-storage-event-limit", "global-housekeeping-interval",
		"log-cadvisor-usage", "machine-id-file", "storage-driver-buffer-duration", "storage-driver-db", "storage-driver-host",
		"storage-driver-password", "storage-driver-secure", "storage-driver-table", "storage-driver-user":
		return 37
	}
	return 0
}

// flags uses the Node's version only as a lower bound, because after a failed upgrade the Node still has the old one.
func flags(s *facts.Snapshot, k daemon.Kubelet) rule.Result {
	if !k.FailsToStart {
		if k.Serving {
			return rule.Pass("kubelet started with its flags")
		}
		return rule.Skip("kubelet is not trying to start")
	}
	fatal, _ := s.Logs.Value.LastFatal(finding.Kubelet)
	for _, flag := range k.Flags {
		removed := removedIn(flag.Name)
		_, named, _ := strings.Cut(fatal.Detail+" ", "unknown flag: --")
		refused := fatal.Reason == finding.KubeletFlagUnknown &&
			strings.HasPrefix(strings.NewReplacer(`"`, " ", "_", "-").Replace(named), flag.Name+" ")
		gone := removed != 0 && facts.VersionAtLeast(s.Node.Value.KubeletVersion, 1, removed)
		if !refused && !gone {
			continue
		}
		f := finding.Finding{
			Reason: finding.KubeletFlagUnknown, Since: lastStart(k),
			Message: fmt.Sprintf("kubelet is started with --%s, which it does not know.", flag.Name),
			Steps:   remedy.Steps{remedy.Advise("Remove --%s from kubelet's command line.", flag.Name), remedy.Restart(remedy.Kubelet)},
		}
		if removed != 0 {
			f.Message = fmt.Sprintf("kubelet is started with --%s, which was removed in Kubernetes 1.%d.", flag.Name, removed)
		}
		if flag.File != "" {
			f.Steps = remedy.Steps{
				remedy.Advise("Remove --%s from %s.", flag.Name, flag.File),
				// Its value follows an equals sign, or is the next word unless that is a flag.
				remedy.EditFile(flag.File, `s/--`+remedy.Literal(flag.Name)+`(=("[^" ]*"|[^"' ]*)| +[^-"' \\$][^"' ]*)?(["' ]|$)/\3/`),
				remedy.Run("systemctl daemon-reload"), remedy.Restart(remedy.Kubelet),
			}
		}
		return rule.Fail(f)
	}
	return rule.Skip("no flag is known to be removed; kubelet's last log line may tell more")
}
