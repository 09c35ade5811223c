package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

func TestKubeletIncidents(t *testing.T) {
	runPodIncidents(t, credentialProviderFails(), evictionThresholdTooHigh(), devicePluginGone(), heartbeatTooSlow(), nodeDeleted())
}

// restartKubeletAfter runs a script that changes kubelet's files, and waits until a new kubelet has had time to take pods.
func restartKubeletAfter(c *lab.Cluster, script string) {
	c.Sh(lab.Node1, script+"\nsystemctl daemon-reload; systemctl restart kubelet")
	c.Eventually(lab.Patience, "kubelet to start", func() error { return c.Exec(lab.Node1, "curl", "-fsm2", "127.0.0.1:10248/healthz").Err() })
}

func replaceTwoPods(container string) lab.Step {
	return func(c *lab.Cluster) {
		for _, namespace := range tenants {
			c.Kubectl("delete", "pod", "app", "--namespace="+namespace)
		}
		inTwoNamespaces(container, "")(c)
	}
}

// awaitOutput waits until kubectl prints a text.
func awaitOutput(c *lab.Cluster, want string, args ...string) {
	c.Eventually(lab.Patience, want, func() error {
		if result := c.TryKubectl(args...); !strings.Contains(result.Stdout, want) {
			return errors.Join(result.Err(), fmt.Errorf("got %q", result.Stdout))
		}
		return nil
	})
}

func refusedAs(reason string) lab.Step {
	return func(c *lab.Cluster) {
		awaitOutput(c, reason, "get", "pod", "app", "--namespace=team-a", "--output=jsonpath={.status.reason}")
	}
}

func credentialProviderFails() podIncident {
	return podIncident{
		name: "credential-provider-fails", reason: "CredentialProviderFailing", severity: "warning",
		names: []string{"/opt/creds/cloud", "this machine has no identity file"}, hurt: twoPod, verdict: "node", proof: twoAreStuck,
		setup: func(c *lab.Cluster) {
			localRegistry(c)
			c.Sh(lab.Node1, "mkdir /opt/creds")
			c.WriteFile(lab.Node1, "/opt/creds/cloud", []byte(`#!/bin/sh
[ -e /opt/creds/identity ] || { echo "this machine has no identity file" >&2; exit 1; }
echo '{"apiVersion":"credentialprovider.kubelet.k8s.io/v1","kind":"CredentialProviderResponse","cacheKeyType":"Registry",
"auth":{"localhost:5000":{"username":"lab","password":"lab"}}}'
`), 0o755)
			c.WriteFile(lab.Node1, "/etc/kubernetes/creds.yaml", []byte(`apiVersion: kubelet.config.k8s.io/v1
kind: CredentialProviderConfig
providers: [{name: cloud, apiVersion: credentialprovider.kubelet.k8s.io/v1, matchImages: ["localhost:5000"], defaultCacheDuration: 1h}]
`), 0o644)
			const flags = "--image-credential-provider-config=/etc/kubernetes/creds.yaml --image-credential-provider-bin-dir=/opt/creds"
			restartKubeletAfter(c, `sed -i "s#--node-ip#`+flags+` &#" /etc/systemd/system/kubelet.service`)
		},
		make:     inTwoNamespaces(localImage("private"), ""),
		cure:     byHand("only the provider knows what it lacks", lab.Script("touch /opt/creds/identity")),
		afterFix: replaceTwoPods(localImage("private")),
	}
}

func evictionThresholdTooHigh() podIncident {
	return podIncident{
		name: "eviction-threshold-above-free-space", reason: "NodeUnderPressure", severity: "critical",
		names: []string{"nodefs.available is 97%"}, hurt: twoPod, verdict: "node", proof: lab.Proof{Broken: refusedAs("Evicted")},
		// kubelet deletes the unused images, and the lab has no registry for them.
		setup: lab.Script("ctr -n k8s.io images export /root/images.tar $(ctr -n k8s.io images ls -q | grep ':lab$')"),
		make: func(c *lab.Cluster) {
			restartKubeletAfter(c, `sed -i "s/^evictionHard: {/&nodefs.available: 97%, /" /var/lib/kubelet/config.yaml`)
			c.Kubectl("wait", "--for=condition=DiskPressure", "node/node1", "--timeout=2m")
			inTwoNamespaces("", "")(c)
		},
		afterFix: func(c *lab.Cluster) {
			c.Kubectl("wait", "--for=condition=DiskPressure=false", "node/node1", "--timeout=2m")
			c.Sh(lab.Node1, "ctr -n k8s.io images import /root/images.tar")
		},
	}
}

func devicePluginGone() podIncident {
	const checkpoint = "/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint"
	return podIncident{
		name: "device-plugin-never-came-back", reason: "KubeletPluginUnavailable", severity: "warning",
		names: []string{"lab.test/gpu"}, hurt: twoPod, verdict: "node", proof: lab.Proof{Broken: refusedAs("UnexpectedAdmissionError")},
		make: func(c *lab.Cluster) {
			restartKubeletAfter(c,
				`echo '{"Data":{"PodDeviceEntries":null,"RegisteredDevices":{"lab.test/gpu":["g0","g1"]}},"Checksum":589213464}' >`+checkpoint)
			awaitOutput(c, "lab.test/gpu", "get", "node", "node1", "--output=jsonpath={.status.allocatable}")
			inTwoNamespaces(`"resources": {"limits": {"lab.test/gpu": "1"}},`, "")(c)
		},
		// The lab has no device plugin to bring back, so the cure takes the devices out of service.
		cure:     byHand("nothing on the node says which pod was the plugin", func(c *lab.Cluster) { restartKubeletAfter(c, "rm "+checkpoint) }),
		afterFix: replaceTwoPods(""),
	}
}

func heartbeatTooSlow() podIncident {
	return podIncident{
		name: "heartbeat-slower-than-grace", reason: "NodeUnavailable", severity: "warning",
		names: []string{"lease", "nodeLeaseDurationSeconds: 900"}, hurt: twoPod,
		make: func(c *lab.Cluster) {
			restartKubeletAfter(c, "echo nodeLeaseDurationSeconds: 900 >>/var/lib/kubelet/config.yaml")
			inTwoNamespaces("", "")(c)
			// The fault begins when the grace period first runs out.
			awaitOutput(c, "NodeNotReady", "get", "events", "--field-selector=involvedObject.name=node1,source=node-controller,"+
				"involvedObject.uid="+strings.TrimSpace(c.Kubectl("get", "node", "node1", "--output=jsonpath={.metadata.uid}")))
		},
		proof: lab.Proof{Broken: leaseLasts("900"), Cured: leaseLasts("40")},
	}
}

func leaseLasts(seconds string) lab.Step {
	return func(c *lab.Cluster) {
		awaitOutput(c, "<"+seconds+">", "get", "lease", "node1", "--namespace=kube-node-lease", "--output=jsonpath=<{.spec.leaseDurationSeconds}>")
	}
}

// The cluster deletes the agent's own pod 40 to 60 s after the Node, so the finding must come before that.
func nodeDeleted() podIncident {
	return podIncident{
		name: "node-object-deleted", reason: "NodeNotRegistered", severity: "critical", names: []string{"Node node1 is gone"},
		make: func(c *lab.Cluster) {
			c.Discard()
			c.Kubectl("delete", "node", "node1")
		},
		proof: lab.Proof{Broken: func(c *lab.Cluster) {
			c.Must(lab.Not(c.TryKubectl("get", "node", "node1").Err(), "the fault is not real: the Node is back"))
		}},
		afterFix: func(c *lab.Cluster) { awaitOutput(c, " Ready", "get", "node", "node1") },
	}
}

// Each of these looks like one of the incidents, on a node that works.
func TestWorkingKubeletsHaveNoFinding(t *testing.T) {
	absent := []string{
		"NodeNotRegistered", "NodeIdentityConflict", "NodeUnavailable", "NodeUnderPressure", "NodeCapacityLow",
		"KubeletPluginUnavailable", "CredentialProviderFailing", "StaticPodIgnored",
	}
	lab.RunFaults(t, []lab.Fault{{
		Name: "kubelet-restarted-with-ordinary-settings", Agent: true, Absent: absent,
		Make: func(c *lab.Cluster) {
			c.Sh(lab.Node1, "mkdir -p /etc/kubernetes/manifests; echo 'Managed by hand.' >/etc/kubernetes/manifests/README")
			c.WriteFile(lab.Node1, "/etc/kubernetes/manifests/web.json", staticManifest(""), 0o644)
			restartKubeletAfter(c, `sed -i "s/^evictionHard: {/&nodefs.available: 1Mi, /" /var/lib/kubelet/config.yaml
printf 'staticPodPath: /etc/kubernetes/manifests\nkubeReserved: {memory: 500Mi}\nnodeLeaseDurationSeconds: 60\n' >>/var/lib/kubelet/config.yaml`)
			c.Consistently(time.Minute, "no finding about kubelet or the Node", func() error {
				report, err := agentReport(c)
				for _, f := range append(report.Findings, report.Pending...) {
					if slices.Contains(absent, f.Reason) {
						return fmt.Errorf("%s: %s", f.Reason, f.Message)
					}
				}
				return err
			})
		},
	}})
}

func staticManifest(container string) []byte {
	return fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": %s}`, podSpec(container, ""))
}

func TestKubeletDependenciesAreNamed(t *testing.T) {
	const manifest = "/etc/kubernetes/manifests/web.json"
	lab.RunFaults(t, []lab.Fault{
		{
			Name: "static-pod-rejected", Warning: "StaticPodIgnored", Mentions: []string{manifest, "containerPort"}, Proof: lab.PodsWork,
			Setup: func(c *lab.Cluster) {
				restartKubeletAfter(c, "mkdir -p /etc/kubernetes/manifests; echo staticPodPath: /etc/kubernetes/manifests >>/var/lib/kubelet/config.yaml")
			},
			Make: func(c *lab.Cluster) {
				c.WriteFile(lab.Node1, manifest, staticManifest(`"ports": [{"containerPort": 70000}],`), 0o644)
			},
			Cure: func(c *lab.Cluster) { c.WriteFile(lab.Node1, manifest, staticManifest(""), 0o644) },
		},
		{
			Name: "pods-cgroup-capped", Warning: "NodeCapacityLow", Mentions: []string{"kubepods.slice", "300 MiB"}, Proof: lab.PodsWork,
			Make: lab.Script("systemctl set-property kubepods.slice MemoryMax=300M"), Cure: runPrintedFix("NodeCapacityLow"),
		},
		{
			Name: "csi-driver-dead", Warning: "KubeletPluginUnavailable", Mentions: []string{"disk.lab.test", "no process listening", twoPod},
			Unknown: true, Proof: lab.Proof{Broken: twoAreStuck.Broken},
			Make: func(c *lab.Cluster) {
				c.Sh(lab.Node1, `perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Local => "/var/lib/kubelet/plugins_registry/disk.lab.test-reg.sock") or die'`)
				inTwoNamespaces(`"volumeMounts": [{"name": "v", "mountPath": "/v"}],`, `"volumes": [{"name": "v", "csi": {"driver": "disk.lab.test"}}],`)(c)
			},
		},
	})
}
