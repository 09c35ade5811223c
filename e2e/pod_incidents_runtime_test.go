package e2e

import (
	"errors"
	"fmt"
	"testing"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

const readsItsToken = `"command": ["sh", "-ec", "wc -c /var/run/secrets/kubernetes.io/serviceaccount/token; exec sleep 9999"],`

// runtimeUnitHas restarts containerd with more lines in its unit.
func runtimeUnitHas(lines string) lab.Step {
	return lab.Script(`mkdir -p /etc/systemd/system/containerd.service.d
printf '[Service]\n` + lines + `\n' >/etc/systemd/system/containerd.service.d/site.conf; systemctl daemon-reload; systemctl restart containerd`)
}

func TestRuntimeIncidents(t *testing.T) {
	runPodIncidents(t,
		podIncident{
			name: "image-file-emptied-by-a-crash", reason: "ImageDamaged", severity: "warning", hurt: everyPod, verdict: "node",
			names: []string{"localhost/busybox:lab", "/bin/sh is empty"}, proof: failsOnlyHere, afterFix: replaceDaemonPods,
			make: inTurn(lab.Script(`cd /var/lib/containerd/io.containerd.snapshotter.v1.overlayfs/snapshots/1/fs/bin
rm sh; : >sh; chmod 755 sh`), onEveryNode("", "")),
		},
		podIncident{
			name: "run-filled-by-a-shim-log", reason: "DiskFull", severity: "critical", hurt: twoPod, verdict: "node", ci: true,
			names: []string{"/log.json"}, proof: twoAreStuck,
			// The log keeps growing until it is truncated, or a pod would get the room that a restart of the witness frees.
			make: inTurn(lab.Script(`mount -o remount,size=32m /run
log=/run/containerd/io.containerd.runtime.v2.task/k8s.io/$(crictl pods -q --state ready --name resident-node1)/log.json
systemd-run -q perl -e 'open LOG, ">>", shift or die; 1 while syswrite LOG, "x" x 65536;
while (-s LOG > 16e6) { syswrite LOG, "x" x 1e6; select undef, undef, undef, 0.02 }' "$log"
timeout 60 sh -c 'until [ "$(stat -f -c %a /run)" = 0 ]; do sleep 0.1; done'`), inTwoNamespaces("", "")),
		},
		podIncident{
			name: "root-mount-not-shared", reason: "MountPropagationBroken", severity: "warning", hurt: everyPod, verdict: "node",
			names: []string{"/var", "--make-rshared /"}, proof: failsOnlyHere,
			make: inTurn(lab.Script("mount --make-rprivate /"), onEveryNode(
				`"securityContext": {"privileged": true}, "volumeMounts": [{"name": "v", "mountPath": "/k", "mountPropagation": "Bidirectional"}],`,
				hasVolume(`"hostPath": {"path": "/var/lib/kubelet/plugins"}`))),
		},
		podIncident{
			name: "runtime-in-its-own-mount-namespace", reason: "MountPropagationBroken", severity: "critical", hurt: everyPod, verdict: "node",
			names: []string{"containerd runs in a mount namespace", "MountFlags=private", "site.conf"},
			make:  inTurn(runtimeUnitHas("MountFlags=private"), onEveryNode(readsItsToken, "")),
			proof: failsOnlyHere, afterFix: replaceDaemonPods,
		},
		podIncident{
			name: "system-bus-hung", reason: "SystemdUnresponsive", severity: "critical", hurt: twoPod, verdict: "node",
			names: []string{"D-Bus", "dbus-daemon"}, proof: twoAreStuck,
			make: inTurn(lab.Script("kill -STOP $(systemctl show -P MainPID dbus)"), inTwoNamespaces("", "")),
		},
		volumeHeldOpen(),
	)
}

func volumeHeldOpen() podIncident {
	return podIncident{
		name: "volume-held-open-by-a-scanner", reason: "PodTeardownBlocked", severity: "warning", hurt: twoPod, verdict: "node",
		names: []string{"scan-team-a.service", "scan-team-b.service"}, setup: inTwoNamespaces("", ""),
		make: func(c *lab.Cluster) {
			for _, namespace := range tenants {
				c.AwaitPod(namespace + "/app")
				uid := c.Kubectl("get", "pod", "app", "--namespace="+namespace, "--output=jsonpath={.metadata.uid}")
				c.Sh(lab.Node1, fmt.Sprintf("cd /var/lib/kubelet/pods/%s/volumes/*projected/*; systemd-run --unit=scan-%s --same-dir sleep 9999",
					uid, namespace))
				c.Kubectl("delete", "pod", "app", "--namespace="+namespace, "--wait=false")
			}
		},
		proof: lab.Proof{
			Broken: func(c *lab.Cluster) {
				c.Eventually(lab.Patience, "kubelet to find the volume busy", func() error {
					return c.Exec(lab.Node1, "sh", "-c", "journalctl -u kubelet | grep -q 'target is busy'").Err()
				})
			},
			Cured: func(c *lab.Cluster) {
				// kubelet waits up to two minutes between two tries.
				c.Eventually(2*lab.Patience, "the pod to be gone", func() error {
					if _, err := c.PodStatus(twoPod); !errors.Is(err, lab.ErrNotFound) {
						return errors.Join(errors.New("it is still there"), err)
					}
					return nil
				})
			},
		},
	}
}

// withHook makes every container run /opt/hook, which works until a test changes it.
var withHook = lab.Script(`printf '#!/bin/sh\n' >/opt/hook; chmod +x /opt/hook
ctr oci spec | jq '.hooks.createRuntime = [{path: "/opt/hook"}] | del(.process.rlimits)' >/etc/containerd/base.json
sed -i '/runtime_type/a base_runtime_spec = "/etc/containerd/base.json"' ` + nodeRuntimeConfig + `
sleep 2; systemctl restart containerd`)

func TestRuntimeDependencyIncidents(t *testing.T) {
	const pid = "$(systemctl show -P MainPID containerd)"
	runPodIncidents(t,
		podIncident{
			name: "hook-lost-its-execute-bit", reason: "RuntimeDependencyBroken", severity: "critical", hurt: twoPod, verdict: "node",
			names: []string{"/opt/hook", "base.json"}, setup: inTurn(withHook, lab.PodsWork.Broken), proof: lab.PodFails,
			make: inTurn(lab.Script("chmod -x /opt/hook"), inTwoNamespaces("", "")),
		},
		podIncident{
			name: "hook-hangs", reason: "RuntimeDependencyBroken", hurt: twoPod, names: []string{"/opt/hook", "does not end"},
			setup: withHook, proof: twoAreStuck,
			make: inTurn(lab.Script("echo 'while [ ! -e /opt/go ]; do sleep 1; done' >>/opt/hook"), inTwoNamespaces("", "")),
			cure: byHand(inAProgram, lab.Script("touch /opt/go")),
		},
		podIncident{
			name: "runtime-out-of-files", reason: "ResourceLimitReached", severity: "critical", hurt: twoPod, verdict: "node",
			names: []string{"containerd", "LimitNOFILE"}, proof: twoAreStuck,
			make: inTurn(lab.Script("prlimit --pid "+pid+" --nofile=12:"), inTwoNamespaces("", "")),
		},
		podIncident{
			name: "sandbox-image-emptied", reason: "ImageDamaged", hurt: twoPod, verdict: "node",
			names: []string{"localhost/pause:lab", "/bin/sleep is empty"}, proof: twoAreStuck,
			make: inTurn(lab.Script(`cd $(ctr -n k8s.io snapshots mounts / $(crictl pods -q | head -1) | sed 's/.*lowerdir=//; s/,.*//')/bin
rm sleep; : >sleep; chmod 755 sleep`), inTwoNamespaces("", "")),
		},
		podIncident{
			name: "proxy-gone", reason: "PullDependencyBroken", severity: "warning", hurt: twoPod,
			names: []string{"127.0.0.1:3128", "HTTPS_PROXY", "refuses connections"},
			make: inTurn(runtimeUnitHas("Environment=HTTPS_PROXY=http://me:secret@127.0.0.1:3128"),
				inTwoNamespaces(`"image": "registry.lab.test/app:1",`, "")),
			proof: lab.Proof{Broken: twoAreStuck.Broken},
			cure:  byHand("the proxy may be the only allowed way out, and only its owner can bring it back", deleteTwoTenants),
		},
	)
}

// Each of these looks like one of the incidents, and pods work.
func TestWorkingRuntimesHaveNoCulprit(t *testing.T) {
	podsGetTokens := lab.Proof{Broken: inTurn(inTwoNamespaces(readsItsToken, ""), func(c *lab.Cluster) {
		c.AwaitPod(twoPod)
		c.Eventually(lab.Patience, "the pod to read its token", func() error {
			return c.Exec(lab.Node1, "sh", "-c", "grep -q 'stdout.*token' /var/log/pods/team-a_app_*/main/0.log").Err()
		})
	})}
	faults := []lab.Fault{
		{
			Name: "runtime-in-a-slave-namespace-with-a-hook", Proof: podsGetTokens,
			Make: inTurn(withHook, runtimeUnitHas("PrivateTmp=yes\\nLimitNOFILE=1024")),
		},
		{
			Name: "private-root-and-no-bus", Proof: podsGetTokens,
			Make: lab.Script("mount --make-rprivate /; systemctl mask --now dbus.socket dbus.service"),
		},
	}
	for i := range faults {
		faults[i].Agent = true
		faults[i].Absent = []string{"MountPropagationBroken", "RuntimeDependencyBroken", "ResourceLimitReached", "SystemdUnresponsive"}
	}
	lab.RunFaults(t, faults)
}
