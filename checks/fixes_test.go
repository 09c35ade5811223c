package checks_test

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/known"
)

// Commands that a node lacks, as regular expressions. They are kept apart from checks/known, which they test.
const (
	noKubeadm     = `kubeadm `
	noCrictl      = `crictl `
	noPlainCtr    = `ctr `
	noSystemd     = `systemctl |journalctl |hostnamectl |timedatectl `
	noKubeletUnit = `(systemctl \w+|-u) kubelet\b`
	noRuntimeUnit = `(systemctl \w+|-u) containerd\b`
)

type testPlatform struct {
	layout, kubeletUnit, runtimeUnit string
	lacks                            []string
}

var testPlatforms = []testPlatform{
	{"k3s", "k3s-agent.service", "k3s-agent.service", []string{noKubeadm, noCrictl, noPlainCtr, noKubeletUnit, noRuntimeUnit}},
	{"k3s", "", "", []string{noKubeadm, noCrictl, noPlainCtr, noSystemd}},
	{"RKE2", "rke2-agent.service", "rke2-agent.service", []string{noKubeadm, noCrictl, noPlainCtr, noKubeletUnit, noRuntimeUnit}},
	{"k0s", "k0sworker.service", "k0sworker.service", []string{noKubeadm, noCrictl, noPlainCtr, noKubeletUnit, noRuntimeUnit}},
	{"MicroK8s", "snap.microk8s.daemon-kubelite.service", "snap.microk8s.daemon-containerd.service",
		[]string{noKubeadm, noCrictl, noPlainCtr, noKubeletUnit, noRuntimeUnit, `kubectl `}},
	{"Talos", "", "", []string{noKubeadm, noCrictl, noPlainCtr, noSystemd, `tail -n \d+ /`}},
	{"OpenShift", "kubelet.service", "crio.service", []string{noKubeadm, noRuntimeUnit}},
	{"Bottlerocket", "kubelet.service", "containerd.service", []string{noKubeadm, noCrictl, `hostnamectl |timedatectl `}},
	{"EKS", "kubelet.service", "containerd.service", []string{noKubeadm, noCrictl}},
	{"kOps", "kubelet.service", "containerd.service", []string{noKubeadm, noCrictl}},
	{"GKE", "kubelet.service", "containerd.service", []string{noKubeadm}},
	{"AKS", "kubelet.service", "containerd.service", []string{noKubeadm}},
	{"kind", "kubelet.service", "containerd.service", nil},
	{"minikube", "kubelet.service", "containerd.service", nil},
	{"kubeadm", "kubelet.service", "containerd.service", nil},
}

// moved returns a copy of a node that runs on the platform, and has the same fault.
func (p testPlatform) moved(node *facts.Snapshot) *facts.Snapshot {
	s := *node
	renamed := map[string]string{s.Kubelet.Value.Unit: p.kubeletUnit, s.Runtime.Value.Unit: p.runtimeUnit}
	s.Kubelet.Value.Layout, s.Kubelet.Value.Unit, s.Runtime.Value.Unit = p.layout, p.kubeletUnit, p.runtimeUnit
	s.Units.Value.Services, s.Processes.Value.Daemons = slices.Clone(s.Units.Value.Services), slices.Clone(s.Processes.Value.Daemons)
	for i, unit := range s.Units.Value.Services {
		s.Units.Value.Services[i].Name = cmp.Or(renamed[unit.Name], unit.Name)
	}
	if p.kubeletUnit == "" {
		s.Host.Value.Systemd, s.Units = false, facts.Absent[facts.Units]("no systemd")
		for i := range s.Processes.Value.Daemons {
			s.Processes.Value.Daemons[i].Unit = ""
		}
	}
	s.PIDLimits.Value = slices.Clone(s.PIDLimits.Value)
	for i, limit := range s.PIDLimits.Value {
		s.PIDLimits.Value[i].Unit = renamed[limit.Unit]
	}
	return &s
}

// inText returns the platform as explain finds it. Text does not show that a distribution runs without its usual systemd.
func (p testPlatform) inText() remedy.Platform {
	if p.kubeletUnit == "" {
		return remedy.OfText(known.Setup{Distribution: new(known.DistributionNamed("Talos"))})
	}
	return remedy.OfText(known.Setup{Distribution: new(known.DistributionNamed(p.layout))})
}

// nodesWithDistinctFixes has one faulty node for each wording of a fix, out of all recordings and cases.
func nodesWithDistinctFixes(t *testing.T) (nodes []*facts.Snapshot) {
	seen, numbers := map[string]bool{}, regexp.MustCompile(`\d+`)
	add := func(s *facts.Snapshot) {
		before := len(seen)
		for _, f := range checks.Evaluate(s).Findings {
			seen[numbers.ReplaceAllString(f.Fix, "")] = true
		}
		if len(seen) > before && s.Kubelet.IsPresent() && s.Runtime.Value.Kind == facts.Containerd {
			nodes = append(nodes, s)
		}
	}
	for _, c := range allCases {
		if c.Raises != "" && c.Edit != nil {
			s := recorded(t, cmp.Or(c.From, "healthy"))
			c.Edit(s)
			add(s)
		}
	}
	paths, _ := filepath.Glob("testdata/lab/*.json")
	for _, path := range paths {
		add(recorded(t, strings.TrimSuffix(filepath.Base(path), ".json")))
	}
	return nodes
}

func TestNoFixNamesAToolThatTheNodeLacks(t *testing.T) {
	nodes, healthy := nodesWithDistinctFixes(t), recorded(t, "healthy")
	if len(nodes) < 100 {
		t.Fatalf("only %d nodes", len(nodes))
	}
	for _, d := range known.Distributions {
		if !slices.ContainsFunc(testPlatforms, func(p testPlatform) bool { return p.layout == d.Name }) {
			t.Errorf("say here what %s lacks", d.Name)
		}
	}
	for _, p := range testPlatforms {
		if p.lacks == nil {
			continue
		}
		fixes := map[string]finding.Code{}
		for _, node := range nodes {
			for _, f := range checks.Evaluate(p.moved(node)).Findings {
				fixes[f.Fix] = f.Reason
			}
		}
		for _, reason := range checks.Default().Reasons() {
			// The agent and explain know the platform from different things, and explain may only ask to confirm.
			for _, node := range []remedy.Platform{remedy.OfNode(p.moved(healthy)), p.inText()} {
				fixes[node.Fix(finding.Finding{}, reason)] = reason.Code
				fixes[node.Confirmation(reason)] = reason.Code
			}
		}
		// A tool that follows the distribution's own program is one of its subcommands.
		own := regexp.MustCompile(`(k3s|k0s|microk8s) (crictl|ctr|kubectl) `)
		lacked := regexp.MustCompile("(^|[\\s`(])(" + strings.Join(p.lacks, "|") + ")")
		for fix, reason := range fixes {
			if tool := lacked.FindString(own.ReplaceAllString(fix, "")); tool != "" || fix == "" || strings.Contains(fix, "$DATA") {
				t.Errorf("on %s (unit %q), %s names %q:\n%s", p.layout, p.kubeletUnit, reason, tool, fix)
			}
		}
	}
}

func TestFixesUseTheNodesOwnTools(t *testing.T) {
	const talosctl = "talosctl -n 192.168.77.11 "
	for _, c := range []struct {
		layout, from string
		reason       finding.Code
		want         string
	}{
		{"Talos", "ip-forward-off", finding.IPForwardingDisabled, talosctl + `patch machineconfig -p '{"machine": {"sysctls": {"net.ipv4.ip_forward": "1"}}}'`},
		{"Talos", "kubelet-stopped", finding.KubeletDown, talosctl + "service kubelet restart"},
		{"Talos", "runtime-stopped", finding.RuntimeDown, talosctl + "reboot"},
		{"Talos", "loopback-down", finding.LoopbackDown, "ip link set lo up\nTalos has no shell"},
		{"Talos", "static-pod-crash-loop", finding.ControlPlaneCrashLooping, talosctl + "read /var/log/pods/kube-system_"},
		{"Bottlerocket", "ip-forward-off", finding.IPForwardingDisabled, `apiclient set --json '{"kernel": {"sysctl": {"net.ipv4.ip_forward": "1"}}}'`},
		{"Bottlerocket", "kubelet-stopped", finding.KubeletDown, "sudo sheltie"},
		{"kubeadm", "crio-resolver-dead", finding.ImagePullFailing, "pull one.lab.test/"},
		{"k3s", "pause-image-missing", finding.SandboxImageUnavailable, "k3s crictl pull localhost/pause"},
		{"k3s", "resolv-conf-loop", finding.ResolvConfLoop, "Set resolv-conf in /etc/rancher/k3s/config.yaml"},
		{"RKE2", "pause-image-missing", finding.SandboxImageUnavailable, "/var/lib/rancher/rke2/bin/crictl -c /var/lib/rancher/rke2/agent/etc/crictl.yaml"},
		{"k0s", "pause-image-missing", finding.SandboxImageUnavailable, "k0s ctr images pull localhost/pause"},
		{"k0s", "kubelet-cert-expired", finding.KubeletCertExpired, "`k0s token create --role=worker`.\nsystemctl restart k0sworker"},
		{"MicroK8s", "ipam-leak", finding.IPAMLeak, "microk8s kubectl get pods"},
		{"OpenShift", "kubelet-cert-expired", finding.KubeletCertExpired, "oc adm certificate approve"},
		{"kOps", "kubelet-cert-expired", finding.KubeletCertExpired, "kops delete instance node1"},
	} {
		p := testPlatforms[slices.IndexFunc(testPlatforms, func(p testPlatform) bool { return p.layout == c.layout })]
		if f, _ := checks.Evaluate(p.moved(recorded(t, c.from))).Find(c.reason); !strings.Contains(f.Fix, c.want) {
			t.Errorf("on %s, the fix for %s is %q, want %q in it", c.layout, c.from, f.Fix, c.want)
		}
	}
}

func TestTheHostsTextInAFixIsNotRewritten(t *testing.T) {
	s := testPlatforms[0].moved(recorded(t, "healthy"))
	const path = "/etc/it's crictl `kubeadm x` and $NODE\nreboot.conf"
	steps := remedy.Steps{remedy.Advise("Correct %s.", path), remedy.MoveAway(path).Note("%s", path), remedy.Run("crictl ps")}
	got := remedy.OfNode(s).Fix(finding.Finding{Steps: steps}, finding.Reason{})
	oneLine := strings.ReplaceAll(path, "\n", " ")
	if want := "Correct " + oneLine + ".\nmv " + finding.Quote(oneLine) + " /root/  # " + oneLine + "\nk3s crictl ps"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestADestructiveStepIsMarkedAndAnInferredOneComesAfterACaution(t *testing.T) {
	restart := finding.Finding{Steps: remedy.Steps{remedy.ReadLog(remedy.Runtime), remedy.Restart(remedy.Runtime)}}
	for _, c := range []struct {
		layout string
		basis  finding.Basis
		want   string
	}{
		{"kubeadm", finding.Inferred, "journalctl -n 50 -u containerd\nsystemctl restart containerd"},
		{"Talos", finding.Certain, "talosctl -n ADDRESS logs --tail 50 cri\n" +
			"kubectl drain NODE --ignore-daemonsets  # destructive: it evicts the node's pods\n" +
			"talosctl -n ADDRESS reboot  # destructive: the pods are restarted"},
		{"Talos", finding.Inferred, "50 cri\nThis fault is inferred. Before you go on, rule out what looks like it: " +
			"see `nodewhy reasons RuntimeHung`.\nkubectl drain"},
	} {
		platform := remedy.OfText(known.Setup{Distribution: new(known.DistributionNamed(c.layout))})
		if got := platform.Fix(restart, finding.Reason{Code: finding.RuntimeHung, Basis: c.basis}); !strings.Contains(got, c.want) {
			t.Errorf("on %s, a %s finding gets:\n%s\nwant:\n%s", c.layout, c.basis, got, c.want)
		}
	}
}

// A check that runs a command with the wrong number of arguments, or a runbook with an unknown variable, would print it so.
func TestNoFixHasAnUnfilledValue(t *testing.T) {
	unfilled := regexp.MustCompile(`%!|\$[A-Z]{3,}|\b(IMAGE|NODE|POD|NAMESPACE|LINK|PATH|POD_CIDR|REGISTRY)\b|--container ''`)
	for _, node := range nodesWithDistinctFixes(t) {
		for _, f := range checks.Evaluate(node).Findings {
			if unfilled.MatchString(f.Fix) {
				t.Errorf("%s: %s", f.Reason, f.Fix)
			}
		}
	}
}
