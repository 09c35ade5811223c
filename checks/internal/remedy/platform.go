package remedy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/daemon"
	"github.com/nodewhy/nodewhy/checks/known"
	"github.com/nodewhy/nodewhy/checks/logtext/phrase"
)

// Platform is what a fix needs to know about a node. What is not known is printed as a placeholder in capitals.
type Platform struct {
	kubelet   daemon.Kubelet
	runtime   facts.Runtime
	network   known.Network
	noSystemd bool
	// image is the one that a failing pull is about, and pod is one that fails. Either may be empty.
	image string
	pod   finding.PodRef
}

// OfNode returns the platform that a snapshot shows.
func OfNode(s *facts.Snapshot) Platform {
	p := Platform{
		kubelet: daemon.KubeletOf(s), runtime: s.Runtime.Value,
		network: known.NetworkNamed(s.PodNetwork().Value.Name),
	}
	p.kubelet.NodeName = cmp.Or(p.kubelet.NodeName, s.NodeName)
	p.noSystemd = s.Host.IsPresent() && !s.Host.Value.Systemd && p.kubelet.Unit == ""
	return p
}

// OfText returns the platform that saved text shows. For the rest it assumes the distribution's defaults, or kubeadm's.
func OfText(seen known.Setup) Platform {
	d := *cmp.Or(seen.Distribution, new(known.PlainDistribution()))
	runtime, _ := known.RuntimeOf(cmp.Or(d.Runtime.Kind, facts.Containerd))
	if seen.Runtime != nil {
		runtime = *seen.Runtime
	} else if d.Runtime.Kind == "" {
		runtime.RootDir = "" // never advise moving a directory on a guess
	}
	p := Platform{kubelet: daemon.Kubelet{Distribution: d}, network: *cmp.Or(seen.Network, &known.Network{}), noSystemd: len(d.Units) == 0}
	p.runtime = facts.Runtime{
		Kind: runtime.Kind, Unit: cmp.Or(d.Runtime.Unit, runtime.Unit),
		LogFile: d.Expand(d.Runtime.Log), RootDir: cmp.Or(d.Expand(d.Runtime.Root), runtime.RootDir),
	}
	switch {
	case p.noSystemd:
		p.runtime.Unit = ""
	case d.Runtime.RunsInSupervisor:
		p.kubelet.Unit = cmp.Or(seen.Unit, d.LogNames[0]+"*") // the pattern matches a server's unit and an agent's
		p.runtime.Unit = p.kubelet.Unit
	default:
		p.kubelet.Unit = cmp.Or(seen.Unit, d.Units[0])
	}
	for _, flag := range d.Kubelet.Flags {
		if path, found := strings.CutPrefix(flag, "--kubeconfig="); found {
			p.kubelet.Kubeconfig.Path = d.Expand(path)
		} else if path, found := strings.CutPrefix(flag, "--cert-dir="); found {
			p.kubelet.Settings.CertDir = d.Expand(path)
		}
	}
	// A log outside the data directory is written only by an init system that has no journal.
	if strings.HasPrefix(d.Kubelet.Log, "$DATA") {
		p.kubelet.LogFile = d.Expand(d.Kubelet.Log)
	}
	return p
}

// About returns the platform with the image and the pod that a general fix is about. Either may be empty.
func (p Platform) About(image string, pod finding.PodRef) Platform {
	p.image, p.pod = image, pod
	return p
}

var imageReference = phrase.Regexp(`(?i)(?:\b(?:image[ =]|resolve reference )\\*"|docker://)([a-z0-9][\w.:/@-]*\w)[\\":]`)

// ImageIn returns the image that containerd's or CRI-O's error names, or "".
func ImageIn(text string) string {
	if found := imageReference().FindStringSubmatch(text); found != nil {
		return found[1]
	}
	return ""
}

func (p Platform) tools() known.Tools { return p.kubelet.Distribution.Tools }

func (p Platform) lacks(program string) bool {
	needsSystemd := slices.Contains([]string{"systemctl", "journalctl", "hostnamectl", "timedatectl"}, program) ||
		strings.HasPrefix(program, "systemd-")
	return p.noSystemd && needsSystemd || slices.Contains(p.tools().Lacks, program)
}

// service says how a daemon runs here. unit and logFile may be empty.
func (p Platform) service(d Daemon) (name, unit, logFile string) {
	if d == Kubelet {
		return "kubelet", p.kubelet.Unit, p.kubelet.LogFile
	}
	return cmp.Or(string(p.runtime.Kind), "the runtime"), p.runtime.Unit, p.runtime.LogFile
}

// expand fills this node's values into a template from checks/known or a runbook. Text from the host is never a template.
func (p Platform) expand(template string) string {
	k := p.kubelet
	address := k.NodeName
	if len(k.Settings.NodeIPs) > 0 {
		address = k.Settings.NodeIPs[0]
	}
	return strings.NewReplacer(
		"$ADDRESS", finding.Quote(cmp.Or(address, "ADDRESS")),
		"$NODE", finding.Quote(cmp.Or(k.NodeName, "NODE")),
		"$IMAGE", finding.Quote(cmp.Or(p.image, "IMAGE")),
		"$POD", finding.Quote(cmp.Or(p.pod.Name, "POD")),
		"$NAMESPACE", finding.Quote(cmp.Or(p.pod.Namespace, "NAMESPACE")),
		"$TARGET", "TARGET",
		"$DATA", finding.Quote(p.dataDir()),
		"$KUBECONFIG", finding.Quote(cmp.Or(k.Kubeconfig.Path, "KUBECONFIG")),
		"$CERTDIR", finding.Quote(cmp.Or(k.Settings.CertDir, "/var/lib/kubelet/pki")),
	).Replace(template)
}

// dataDir uses the path of kubelet's kubeconfig to tell whether the distribution's data directory has been moved.
func (p Platform) dataDir() string {
	for _, flag := range p.kubelet.Distribution.Kubelet.Flags {
		below, isInData := strings.CutPrefix(flag, "--kubeconfig=$DATA")
		if dir, fits := strings.CutSuffix(p.kubelet.Kubeconfig.Path, below); isInData && fits {
			return dir
		}
	}
	return p.kubelet.Distribution.DataDir
}
