package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

const (
	defaultPods = "/api/v1/namespaces/default/pods"
	onNode1     = `"nodeName": "node1",`
	forNode1    = `"nodeSelector": {"kubernetes.io/hostname": "node1"},`
	mountsV     = `"volumeMounts": [{"name": "v", "mountPath": "/v"}],`
)

func runs(script string) string { return fmt.Sprintf(`"command": ["sh", "-c", %q],`, script) }

func hasVolume(source string) string { return `"volumes": [{"name": "v", ` + source + `}],` }

// createWorkload makes one of a resource such as "deployments", with more fields for its spec.
func (l laptop) createWorkload(namespace, resource, name, fields, template string) {
	l.T.Helper()
	group, selector := "apps", fmt.Sprintf(`"selector": {"matchLabels": {"app": %q}},`, name)
	if resource == "jobs" {
		group, selector = "batch", ""
	}
	l.Must(l.Create("/apis/"+group+"/v1/namespaces/"+namespace+"/"+resource, fmt.Appendf(nil,
		`{"metadata": {"name": %[1]q}, "spec": {%s %s "template": {"metadata": {"labels": {"app": %[1]q}}, "spec": %[4]s}}}`, name, fields, selector, template)))
}

// stuckPod is a pod, and what `nodewhy pod` must say of it.
type stuckPod struct{ name, container, spec, verdict, mentions string }

// try makes the pods together, so that they fail side by side, and deletes them.
func (l laptop) try(pods ...stuckPod) {
	l.T.Helper()
	for _, pod := range pods {
		l.Must(l.Create(defaultPods, podJSON(pod.name, pod.container, pod.spec)))
	}
	for _, pod := range pods {
		l.run(pod.name, func(l laptop) { l.awaitVerdict(pod.name, pod.verdict, pod.mentions) })
		l.DeletePod(pod.name)
	}
}

// run is a subtest in the same lab.
func (l laptop) run(name string, part func(laptop)) {
	l.T.(*testing.T).Run(name, func(t *testing.T) {
		cluster := *l.Cluster
		cluster.T = t
		part(laptop{&cluster, l.plugins, l.identity})
	})
}

// TestVerdicts asks about many kinds of stuck pod. Its last part stops the controller manager.
func TestVerdicts(t *testing.T) {
	lab.Long(t)
	l := installByHelm(t)
	l.AwaitClear(lab.Node1)
	l.AwaitClear(lab.Node2)
	l.run("alike", func(l laptop) {
		mustMention(l.T, outputOf(l.T, 0, l.nodewhy("diff", lab.Node1, lab.Node2)), "0 differences")
	})
	l.run("healthy-nodes", onHealthyNodes)
	l.run("sick-node", onASickNode)
	l.run("daemons-down", withDaemonsDown)
	l.run("control-plane", withASickControlPlane)
	l.run("workloads", ofWorkloads)
}

func onHealthyNodes(l laptop) {
	memory := func(limit string) string { return `"resources": {"limits": {"memory": "` + limit + `"}},` }
	probe := func(kind string) string {
		return `"` + kind + `Probe": {"exec": {"command": ["false"]}, "periodSeconds": 5, "failureThreshold": 1},`
	}
	initRuns := func(script string) string {
		return `"initContainers": [{` + runs(script) + `"name": "first", "image": "` + tenantImage + `"}],`
	}
	l.try(
		stuckPod{"command", `"command": ["/nope"],`, onNode1, "pod", "no such file or directory"},
		stuckPod{"image", `"image": "localhost/nope:1",`, onNode1, "pod", "localhost/nope:1"},
		stuckPod{"image-name", `"image": "UPPER:case",`, onNode1, "pod", "InvalidImageName"},
		stuckPod{"never-pull", `"image": "localhost/nope:1", "imagePullPolicy": "Never",`, onNode1, "pod", "ErrImageNeverPull"},
		stuckPod{"env", `"envFrom": [{"secretRef": {"name": "nope"}}],`, onNode1, "pod", `"nope" not found`},
		stuckPod{"secret", mountsV, onNode1 + hasVolume(`"secret": {"secretName": "nope"}`), "pod", `"nope" not found`},
		stuckPod{"host-path", mountsV, onNode1 + hasVolume(`"hostPath": {"path": "/nope", "type": "Directory"}`), "pod", "/nope"},
		stuckPod{"non-root", `"securityContext": {"runAsNonRoot": true},`, onNode1, "pod", "runAsNonRoot"},
		stuckPod{"sysctl", "", onNode1 + `"securityContext": {"sysctls": [{"name": "net.ipv4.ip_local_port_range", "value": "9 1"}]},`, "pod", "ip_local_port_range"},
		stuckPod{"unsafe-sysctl", "", onNode1 + `"securityContext": {"sysctls": [{"name": "net.core.somaxconn", "value": "9"}]},`, "pod", "SysctlForbidden"},
		stuckPod{"no-memory", memory("4Ki"), onNode1 + `"automountServiceAccountToken": false,`, "pod", "sandbox"},
		stuckPod{"no-driver", mountsV, onNode1 + hasVolume(`"csi": {"driver": "nope.lab.test"}`), "unknown", "lacks its driver"},
	)
	l.try(
		stuckPod{"done", runs("true"), onNode1 + `"restartPolicy": "Never",`, "running", "completed successfully"},
		stuckPod{"failed", runs("exit 7"), onNode1 + `"restartPolicy": "Never",`, "pod", "status 7"},
		stuckPod{"crashes", runs("exit 3"), onNode1, "pod", "status 3"},
		stuckPod{"ends", runs("true"), onNode1, "pod", "meant to keep running"},
		stuckPod{"hungry", runs("sleep 3; x=x; while :; do x=$x$x; done") + memory("32Mi"), onNode1, "pod", "status 137"},
		stuckPod{"unready", probe("readiness"), onNode1, "pod", "Readiness probe failed"},
		stuckPod{"unalive", probe("liveness"), onNode1, "pod", "Liveness probe failed"},
		stuckPod{"hook", `"lifecycle": {"postStart": {"exec": {"command": ["false"]}}},`, onNode1, "pod", "PostStartHook"},
		stuckPod{"init-fails", "", onNode1 + initRuns("exit 4"), "pod", "first exited with status 4"},
		stuckPod{"init-waits", "", onNode1 + initRuns("sleep 3600"), "pod", "init container first"},
		stuckPod{"gate-shut", "", onNode1 + `"readinessGates": [{"conditionType": "lab.test/gate"}],`, "unknown", "lab.test/gate"},
		stuckPod{"deadline", "", onNode1 + `"activeDeadlineSeconds": 5,`, "pod", "DeadlineExceeded"},
	)

	l.Must(l.Create("/apis/storage.k8s.io/v1/storageclasses", []byte(`{"metadata": {"name": "slow"}, "provisioner": "nope.lab.test"}`)))
	for name, class := range map[string]string{"classless": "nope", "unprovisioned": "slow"} {
		l.Must(l.Create("/api/v1/namespaces/default/persistentvolumeclaims", fmt.Appendf(nil,
			`{"metadata": {"name": %q}, "spec": {"storageClassName": %q, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}}`, name, class)))
	}
	claims := func(name string) string { return hasVolume(`"persistentVolumeClaim": {"claimName": "` + name + `"}`) }
	cpus := func(count string) string { return `"resources": {"requests": {"cpu": "` + count + `"}},` }
	const takesPort = `"ports": [{"containerPort": 80, "hostPort": 8080}],`
	allCPUs := l.Kubectl("get", "node", lab.Node1, "--output=jsonpath={.status.allocatable.cpu}")
	l.Must(l.Create(defaultPods, podJSON("holder", takesPort+cpus("500m"), onNode1)))
	l.AwaitPod("holder")
	l.try(
		stuckPod{"selector", "", `"nodeSelector": {"no": "such"},`, "pod", "nodeSelector"},
		stuckPod{"huge", cpus("1000"), "", "pod", "more cpu"},
		stuckPod{"huge-pinned", cpus("1000"), onNode1, "pod", "OutOfcpu"},
		stuckPod{"no-room", cpus(allCPUs), forNode1, "cluster", "Insufficient cpu"},
		stuckPod{"port", takesPort, forNode1, "pod", "free ports"},
		stuckPod{"gated", "", `"schedulingGates": [{"name": "lab.test/wait"}],`, "pod", "lab.test/wait"},
		stuckPod{"no-claim", mountsV, claims("nope"), "pod", "claim that does not exist"},
		stuckPod{"no-class", mountsV, claims("classless"), "pod", "storageclass"},
		stuckPod{"no-provisioner", mountsV, claims("unprovisioned"), "cluster", "nope.lab.test"},
		stuckPod{"scheduler", "", `"schedulerName": "nope",`, "pod", "scheduler nope"},
	)

	l.Must(l.Create(defaultPods, podJSON("slow", runs("trap : TERM; while :; do sleep 60; done"), onNode1+`"terminationGracePeriodSeconds": 3600,`)))
	l.AwaitPod("slow")
	l.Kubectl("patch", "pod", "holder", "--patch", `{"metadata": {"finalizers": ["lab.test/keep"]}}`)
	l.Kubectl("delete", "pod", "holder", "slow", "--wait=false")
	l.awaitVerdict("holder", "pod", "lab.test/keep")
	l.awaitVerdict("slow", "pod", "grace period")
	l.DeletePod("slow")
}

func ofWorkloads(l laptop) {
	l.Kubectl("create", "namespace", "tight")
	l.Kubectl("create", "quota", "none", "--hard=pods=0", "--namespace=tight")
	plain, noAccount := podSpec("", ""), podSpec("", `"serviceAccountName": "nope",`)
	for _, w := range []struct{ resource, name, fields, template, verdict, mentions string }{
		{"deployments", "works", `"replicas": 2,`, plain, "running", "2 of its 2 pods"},
		{"deployments", "crashes", "", podSpec(runs("exit 3"), ""), "pod", "status 3"},
		{"deployments", "zero", `"replicas": 0,`, plain, "pod", "scaled to 0"},
		{"deployments", "paused", `"paused": true,`, plain, "pod", "paused"},
		{"deployments", "no-account", "", noAccount, "pod", `"nope" not found`},
		{"statefulsets", "no-account-set", "", noAccount, "pod", `"nope" not found`},
		{"daemonsets", "no-account-daemon", "", noAccount, "pod", `"nope" not found`},
		{"daemonsets", "nowhere", "", podSpec("", `"nodeSelector": {"no": "such"},`), "pod", "No node fits"},
		{"jobs", "done", "", podSpec(runs("true"), `"restartPolicy": "Never",`), "running", "completed successfully"},
		{"jobs", "fails", `"backoffLimit": 0,`, podSpec(runs("exit 5"), `"restartPolicy": "Never",`), "pod", "status 5"},
	} {
		l.createWorkload("default", w.resource, w.name, w.fields, w.template)
		l.run(w.name, func(l laptop) { l.awaitVerdict(w.resource+"/"+w.name, w.verdict, w.mentions) })
		l.Delete("/apis/apps/v1/namespaces/default/" + w.resource + "/" + w.name)
	}
	l.createWorkload("tight", "deployments", "quota", "", plain)
	l.awaitVerdict("deploy/quota", "pod", "exceeded quota", "--namespace=tight")

	l.Sh(lab.Node2, "mkdir /root/needed")
	l.createWorkload("default", "daemonsets", "needs-path", "", podSpec(mountsV, hasVolume(`"hostPath": {"path": "/root/needed", "type": "Directory"}`)))
	l.Eventually(lab.Patience, "its pod on node2 to run", func() error {
		return l.TryKubectl("wait", "--for=jsonpath={.status.numberReady}=1", "daemonset/needs-path").Err()
	})
	l.awaitVerdict("ds/needs-path", "node", "/root/needed")

	l.Kubectl("cordon", lab.Node1, lab.Node2)
	l.try(stuckPod{"one-cordoned", "", forNode1, "node", "cordoned"}, stuckPod{"all-cordoned", "", "", "cluster", "cordoned"},
		stuckPod{"selector", "", `"nodeSelector": {"no": "such"},`, "pod", "nodeSelector"})
	l.Kubectl("uncordon", lab.Node1, lab.Node2)

	// Nothing listens on that port of the control plane's loopback.
	l.Must(l.Create("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", []byte(`{"metadata": {"name": "dead"}, "webhooks": [{
		"name": "dead.lab.test", "clientConfig": {"url": "https://127.0.0.1:1"}, "sideEffects": "None", "admissionReviewVersions": ["v1"],
		"rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}]}]}`)))
	l.Eventually(lab.Patience, "the webhook to be in force", func() error {
		return lab.Not(l.Create(defaultPods+"?dryRun=All", podJSON("trial", "", "")), "a pod is let in")
	})
	l.createWorkload("default", "deployments", "hooked", "", plain)
	l.awaitVerdict("deploy/hooked", "cluster", "dead.lab.test")

	l.Sh(lab.ControlPlane, "systemctl stop kube-controller-manager")
	l.createWorkload("default", "deployments", "unseen", "", plain)
	l.awaitVerdict("deploy/unseen", "cluster", "controller manager")
}

func onASickNode(l laptop) {
	// These stay the pods' own, whatever befalls their node.
	l.Must(l.Create(defaultPods, podJSON("mistaken", `"envFrom": [{"secretRef": {"name": "nope"}}],`, onNode1)))
	l.awaitVerdict("mistaken", "pod", "nope")

	refuseContainers, mendRunc := refusing("runc", `case " $* " in *" create "*) is_app;; *) false;; esac`)
	for _, fault := range []struct {
		name       string
		make, cure lab.Step
		mentions   string
	}{
		{"subnet-env", lab.Script(removeSubnetEnv), lab.Script(restoreSubnetEnv), subnetEnvMissing},
		{"plugin-refuses", logsRefuseAdd("the fabric refused port 7"), logsUnwrap, "the fabric refused"},
		{"runc-gone", lab.Script(`mv "$(command -v runc)" /root/runc`), lab.Script("mv /root/runc /usr/sbin/runc"), "OCIRuntimeMissing"},
		{"runc-refuses", refuseContainers, mendRunc, "flux capacitor"},
		{"no-config", lab.Script("keep " + labConflist + "; rm " + labConflist), lab.Script("restore " + labConflist), "CNIConfigMissing"},
	} {
		fault.make(l.Cluster)
		l.createWorkload("default", "daemonsets", fault.name, "", podSpec("", `"tolerations": [{"operator": "Exists"}],`))
		l.run(fault.name, func(l laptop) {
			l.awaitVerdict("ds/"+fault.name, "node", fault.mentions)
			l.awaitVerdict("mistaken", "pod", "nope")
		})
		fault.cure(l.Cluster)
		l.Delete("/apis/apps/v1/namespaces/default/daemonsets/" + fault.name)
		l.DeletePod(l.RunPod(lab.Pod{}))
		l.AwaitClear(lab.Node1)
	}
	l.DeletePod("mistaken")
	l.AwaitCondition(lab.Node1, "Ready", "True", "", lab.Patience)

	leaving := l.RunPod(lab.Pod{})
	l.Sh(lab.Node1, "mv /opt/cni/bin/portmap /root/")
	l.Kubectl("delete", "pod", leaving, "--wait=false")
	l.awaitVerdict(leaving, "node", "FailedKillPod")
	l.Sh(lab.Node1, "mv /root/portmap /opt/cni/bin/")

	untrusted := labRegistry(l.Cluster, 5000, http.StatusOK, false) + "/app:1"
	l.try(stuckPod{"resolver", `"image": "one.lab.test/app:1",`, onNode1, "node", "resolver"},
		stuckPod{"registry", `"image": "` + untrusted + `",`, onNode1, "unknown", "x509"})
	l.createWorkload("default", "daemonsets", "registry", "", podSpec(`"image": "`+untrusted+`",`, ""))
	l.awaitVerdict("ds/registry", "cluster", "x509")
	l.Delete("/apis/apps/v1/namespaces/default/daemonsets/registry")

	l.Sh(lab.Node1, "iptables -I FORWARD -j DROP")
	l.awaitVerdict(lab.Resident(lab.Node1), "node", "ForwardingBlocked")
	l.try(stuckPod{"crashes", runs("exit 3"), onNode1, "unknown", "ForwardingBlocked"})
	l.Sh(lab.Node1, "iptables -D FORWARD -j DROP")
	l.AwaitClear(lab.Node1)
	l.Eventually(lab.Patience, "the resolver's warning to follow its pod", func() error {
		if l.Sees("PullDependencyBroken") {
			return errors.New("it is still pending or raised")
		}
		return nil
	})
	l.awaitFleet("2 healthy")
}

func withDaemonsDown(l laptop) {
	t := l.T
	const kubeletConfig = "/var/lib/kubelet/config.yaml"
	l.Sh(lab.Node1, "keep "+kubeletConfig+"; echo '{' >>"+kubeletConfig)
	l.Kubectl("cordon", lab.Node2)
	l.awaitFleet("WARNING   KubeletConfigInvalid", "1 healthy", "1 with a warning; 1 cordoned")
	l.Sh(lab.Node1, "restore "+kubeletConfig)
	l.Kubectl("uncordon", lab.Node2)
	l.awaitFleet("KubeletConfigInvalid on node1", "2 healthy")

	for _, daemon := range []struct{ stop, start, condition, reason string }{
		{"systemctl stop containerd", "systemctl start containerd", "RuntimeFault", "RuntimeDown"},
		{freezeRuntime, thawRuntime, "RuntimeFault", "RuntimeHung"},
		{"systemctl stop kubelet", "systemctl start kubelet", "KubeletFault", "KubeletDown"},
	} {
		leaving := l.RunPod(lab.Pod{})
		l.Sh(lab.Node1, daemon.stop)
		l.Kubectl("delete", "pod", leaving, "--wait=false")
		l.try(stuckPod{"new", "", onNode1, "node", daemon.reason})
		l.awaitVerdict(leaving, "node", daemon.reason)
		text := outputOf(t, lab.ExitCritical, l.nodewhy("node", lab.Node1))
		t.Log("kubectl nodewhy node\n" + text)
		mustMention(t, text, daemon.reason, "This is all that its conditions and Events hold")
		outputOf(t, 2, l.nodewhy("node", lab.Node1, "--snapshot"))
		l.Sh(lab.Node1, daemon.start)
		l.AwaitCondition(lab.Node1, daemon.condition, "False", "", lab.Patience)
		l.AwaitCondition(lab.Node1, "Ready", "True", "", lab.Patience)
	}
}

func withASickControlPlane(l laptop) {
	const reason = "ControlPlaneCrashLooping"
	l.Sh(lab.Node1, nodeStaticScheduler)
	l.Sh(lab.ControlPlane, "systemctl stop kube-scheduler")
	l.awaitFleet("CRITICAL  "+reason, "the control plane")
	l.try(stuckPod{"unplaced", "", "", "cluster", reason})
	l.Sh(lab.ControlPlane, "systemctl start kube-scheduler")
	l.Sh(lab.Node1, "rm /etc/kubernetes/manifests/kube-scheduler.yaml")
}

// awaitFleet waits until fleet shows the first text, and then requires the others.
func (l laptop) awaitFleet(first string, others ...string) {
	l.T.Helper()
	var text []byte
	l.Eventually(lab.Patience, "fleet to show "+first, func() error {
		text, _ = l.nodewhy("fleet").CombinedOutput()
		if !strings.Contains(string(text), first) {
			return fmt.Errorf("it shows:\n%s", text)
		}
		return nil
	})
	l.T.Logf("kubectl nodewhy fleet\n%s", text)
	mustMention(l.T, string(text), others...)
}
