package e2e

import (
	"testing"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// Files of a lab node.
const (
	labConflist      = "/etc/cni/net.d/10-flannel.conflist"
	labSubnetEnv     = "/run/flannel/subnet.env"
	labKubeletConfig = "/var/lib/kubelet/config.yaml"
	labKubeletUnit   = "/etc/systemd/system/kubelet.service"
	labKubeconfig    = "/etc/kubernetes/kubelet.conf"
)

// fileFault stops new pods by damaging one file, which the script knows as $file.
func fileFault(name, want, file, script string) lab.Fault {
	return lab.Fault{
		Name: name, Want: want, Proof: lab.PodFails, CI: true,
		Make: lab.Script("file=" + file + "; keep $file; " + script),
		Cure: lab.Script("restore " + file),
	}
}

// kubeletFileFault is a fileFault that takes effect when kubelet restarts.
func kubeletFileFault(name, want, file, script string) lab.Fault {
	const restart = "; systemctl daemon-reload; systemctl restart kubelet"
	fault := fileFault(name, want, file, script+restart)
	fault.Cure = lab.Script("restore " + file + restart)
	return fault
}

// extraConfigFault stops new pods with a CNI config that sorts before the real one.
func extraConfigFault(name, want, file, content string) lab.Fault {
	return lab.Fault{
		Name: name, Want: want, Mentions: []string{file}, Proof: lab.PodFails, CI: true,
		Make: lab.Script("echo '" + content + "' >/etc/cni/net.d/" + file),
		Cure: lab.Script("rm /etc/cni/net.d/" + file),
	}
}

// apiBlockedFault cuts the node off from the API server with a firewall rule.
func apiBlockedFault(name, target string) lab.Fault {
	rule := " OUTPUT -p tcp -d " + lab.Address(lab.ControlPlane) + " --dport 6443 -j " + target
	return lab.Fault{
		Name: name, Want: "APIServerUnreachable", Mentions: []string{"6443"}, Proof: lab.PodFails, CI: true,
		Make: lab.Script("iptables -I" + rule),
		Cure: lab.Script("iptables -D" + rule),
	}
}

// curedByItsFix replaces a fault's cure with the fix that nodewhy prints.
func curedByItsFix(fault lab.Fault) lab.Fault {
	fault.Cure = runPrintedFix(fault.Want + fault.Warning)
	return fault
}

func mentioning(fault lab.Fault, text ...string) lab.Fault {
	fault.Mentions = text
	return fault
}

func onContainerd(version int, fault lab.Fault) lab.Fault {
	fault.Containerd = version
	return fault
}

const (
	freezeRuntime  = "kill -STOP $(systemctl show -P MainPID containerd)"
	thawRuntime    = "kill -CONT $(systemctl show -P MainPID containerd)"
	useCgroupfs    = "sed -i 's/cgroupDriver: systemd/cgroupDriver: cgroupfs/' $file"
	exhaustAddress = `. /run/flannel/subnet.env
for i in $(seq 2 254); do
  lease=/var/lib/cni/networks/cbr0/${FLANNEL_SUBNET%.*}.$i
  [ -e $lease ] || printf 'dead%060d\r\neth0' $i >$lease
done`
)

// coreFaults are the commonest ways in which a node stops running pods.
var coreFaults = []lab.Fault{
	mentioning(fileFault("config-removed", "CNIConfigMissing", labConflist, "rm $file"), "/etc/cni/net.d"),
	mentioning(fileFault("config-truncated", "CNIConfigInvalid", labConflist, "truncate -s 90 $file"), labConflist),
	extraConfigFault("broken-file-sorts-first", "CNIConfigInvalid", "00-x.conflist", "{ oops"),
	extraConfigFault("leftover-calico", "CNIConfigShadowed", "10-calico.conflist",
		`{"name":"k8s-pod-network","cniVersion":"0.3.1","plugins":[{"type":"calico","ipam":{"type":"calico-ipam"}}]}`),
	mentioning(fileFault("plugin-missing", "CNIPluginMissing", "/opt/cni/bin/flannel", "rm $file"), "flannel"),
	mentioning(fileFault("delegate-missing", "CNIPluginMissing", "/opt/cni/bin/bridge", "rm $file"), "bridge"),
	mentioning(fileFault("loopback-missing", "CNIPluginMissing", "/opt/cni/bin/loopback", "rm $file"), "loopback"),
	mentioning(fileFault("plugin-not-executable", "CNIPluginNotExecutable", "/opt/cni/bin/flannel", "chmod -x $file"), "/opt/cni/bin/flannel"),
	curedByItsFix(mentioning(fileFault("cni-version", "CNIVersionUnsupported", labConflist, "sed -i s/0.3.1/1.0.0/ $file"), "1.0.0")),
	{
		Name: "plugin-hangs", Want: "CNIPluginHung", Mentions: []string{"flannel"}, Proof: lab.PodFails, CI: true,
		Make: lab.Script(`keep /opt/cni/bin/flannel; printf '#!/bin/sh\necho $$ >>/root/hung\nexec sleep 900\n' >/opt/cni/bin/flannel`),
		Cure: lab.Script("restore /opt/cni/bin/flannel; kill $(cat /root/hung) || true"),
	},
	mentioning(fileFault("subnet-env-missing", "FlannelSubnetEnvMissing", labSubnetEnv, "rm $file"), labSubnetEnv),
	{
		Name: "cni0-wrong-subnet", Want: "BridgeAddressMismatch", Mentions: []string{"cni0", "10.244.9.1"}, Proof: lab.PodFails, CI: true,
		Make: lab.Script("ip addr flush dev cni0; ip addr add 10.244.9.1/24 dev cni0"),
		Cure: lab.Script("ip addr flush dev cni0; ip addr add 10.244.0.1/24 dev cni0"),
	},
	{
		Name: "ipam-exhausted", Want: "IPAMExhausted", Proof: lab.PodFails, CI: true,
		Make: lab.Script(exhaustAddress),
		Cure: lab.Script("grep -l '^dead0000' /var/lib/cni/networks/cbr0/10.* | xargs rm"),
	},
	{
		Name: "overlay-link-deleted", Want: "OverlayLinkDown", Mentions: []string{"flannel.1"}, Proof: lab.TrafficFails, CI: true,
		Make: lab.Script("ip link del flannel.1"),
		Cure: (*lab.Cluster).AddNetwork,
	},
	{
		Name: "ip-forward-off", Want: "IPForwardingDisabled", Mentions: []string{"net.ipv4.ip_forward"}, Proof: lab.TrafficFails, CI: true,
		Make: lab.Script("sysctl -qw net.ipv4.ip_forward=0"),
		Cure: lab.Script("sysctl -qw net.ipv4.ip_forward=1"),
	},
	{
		Name: "forward-drop", Want: "ForwardingBlocked", Mentions: []string{"FORWARD"}, Proof: lab.TrafficFails, CI: true,
		Make: lab.Script("iptables -P FORWARD DROP; iptables -F FORWARD"),
		Cure: lab.Script("iptables -P FORWARD ACCEPT"),
	},
	{
		Name: "runtime-stopped", Want: "RuntimeDown", Mentions: []string{"containerd"}, Proof: lab.PodFails, CI: true,
		Make: lab.Script("systemctl stop containerd"),
		Cure: lab.Script("systemctl start containerd"),
	},
	{
		Name: "runtime-frozen", Want: "RuntimeHung", Mentions: []string{"containerd"}, Proof: lab.PodFails, CI: true,
		Make: lab.Script(freezeRuntime),
		Cure: lab.Script(thawRuntime),
	},
	{
		Name: "pause-image-missing", Want: "SandboxImageUnavailable", Mentions: []string{"localhost/pause:lab"},
		Proof: lab.PodFails, NeedsPod: true, CI: true,
		Make: lab.Script("ctr -n k8s.io images export /root/pause.tar localhost/pause:lab; crictl rmi localhost/pause:lab"),
		Cure: lab.Script("ctr -n k8s.io images import /root/pause.tar"),
	},
	mentioning(kubeletFileFault("kubelet-bad-config", "KubeletConfigInvalid", labKubeletConfig, "echo 'maxPods: lots' >>$file"), "maxPods"),
	curedByItsFix(mentioning(kubeletFileFault("kubelet-removed-flag", "KubeletFlagUnknown", labKubeletUnit,
		"sed -i 's/--node-ip/--network-plugin=cni --node-ip/' $file"), "network-plugin")),
	kubeletFileFault("kubelet-anonymous", "KubeletAnonymous", labKubeconfig, `sed -i '/client-/d; s/^  user:$/  user: {}/' $file`),
	kubeletFileFault("kubelet-bad-token", "KubeletUnauthorized", labKubeconfig, `sed -i '/client-/d; s/^  user:$/  user: {token: wrong}/' $file`),
	apiBlockedFault("api-dropped", "DROP"),
	apiBlockedFault("api-refused", "REJECT --reject-with tcp-reset"),
	onContainerd(1, mentioning(kubeletFileFault("cgroup-driver", "CgroupDriverMismatch", labKubeletConfig, useCgroupfs), "cgroupfs", "systemd")),
}

func TestCoreFaults(t *testing.T) { lab.RunFaults(t, coreFaults) }

// harmlessCases look like faults, and stop no pod.
var harmlessCases = []lab.Fault{
	{Name: "drop-policy-with-accept-rules", CI: true, Make: lab.Script("iptables -P FORWARD DROP")},
	{Name: "broken-file-sorts-last", CI: true, Make: lab.Script("echo '{ oops' >/etc/cni/net.d/99-x.conflist")},
	{Name: "kubelet-restart", CI: true, Make: lab.Script("systemctl restart kubelet")},
	{Name: "runtime-restart", CI: true, Make: lab.Script("systemctl restart containerd")},
	{Name: "application-crashes", CI: true, Make: func(c *lab.Cluster) {
		pod := c.CreatePod(lab.Pod{Script: "false"})
		c.Eventually(lab.Patience, "a crash loop", func() error { return c.PodRestarted(pod) })
	}},
}

func TestHarmlessFaults(t *testing.T) { lab.RunFaults(t, harmlessCases) }

// containerd 2 has another CRI plugin, config schema and wording, and tells kubelet its cgroup driver.
func TestContainerd2Faults(t *testing.T) {
	cgroupDriver := kubeletFileFault("cgroup-driver", "", labKubeletConfig, useCgroupfs)
	cgroupDriver.Proof = lab.PodsWork
	faults := []lab.Fault{
		cgroupDriver,
		fileFault("config-truncated", "CNIConfigInvalid", labConflist, "truncate -s 90 $file"),
		fileFault("loopback-missing", "CNIPluginMissing", "/opt/cni/bin/loopback", "rm $file"),
	}
	for i := range faults {
		faults[i].Name += "-containerd2"
		faults[i].Containerd = 2
	}
	lab.RunFaults(t, faults)
}
