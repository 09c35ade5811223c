package e2e

import (
	"testing"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// createShopPod makes a pod that meets the restricted Pod Security level, with more fields for its container and its spec.
func (l laptop) createShopPod(name, container, spec string) {
	l.T.Helper()
	const restricted = `"securityContext": {"runAsNonRoot": true, "runAsUser": 1000, "seccompProfile": {"type": "RuntimeDefault"},
		"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},`
	l.Eventually(lab.Patience, "the pod "+name+" to be accepted", func() error {
		return l.Create("/api/v1/namespaces/shop/pods", podJSON(name, container+restricted, spec))
	})
}

// TestTicketAPodIsStuck follows the troubleshooting guide's "A pod is stuck" and "I was paged".
func TestTicketAPodIsStuck(t *testing.T) {
	lab.Long(t)
	l := openTicket(t)
	l.AwaitClear(lab.Node1)
	l.Must(l.Create("/apis/storage.k8s.io/v1/storageclasses", []byte(`{"metadata": {"name": "fast"}, "provisioner": "disk.csi.example"}`)))
	l.Must(l.Create("/api/v1/namespaces/shop/persistentvolumeclaims", []byte(`{"metadata": {"name": "data"},
		"spec": {"storageClassName": "fast", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}`)))
	// A registry that has no images.
	l.Must(l.Create(defaultPods, podJSON("registry", runs("exec httpd -f -p 127.0.0.1:5000"), onNode1+`"hostNetwork": true,`)))
	l.AwaitPod("registry")

	pods := []stuckPod{
		{"trainer", "", `"nodeSelector": {"pool": "gpu"},`, "It is the pod.", "nodeSelector"},
		{"cart", `"image": "localhost:5000/cart:v2",`, onNode1, "It is the pod.", "ImagePullBackOff"},
		{"worker", runs("echo DATABASE_URL is not set; exit 1"), onNode1, "It is the pod.", "DATABASE_URL is not set"},
		// containerd can miss an OOM kill that comes at once.
		{"cache", runs("sleep 3; head -c 200m /dev/zero | tail") + `"resources": {"limits": {"memory": "32Mi"}},`, onNode1, "It is the pod.", "32Mi"},
		{"db", mountsV, hasVolume(`"persistentVolumeClaim": {"claimName": "data"}`), "It is the cluster.", "disk.csi.example"},
	}
	for _, pod := range pods {
		l.createShopPod(pod.name, pod.container, pod.spec)
	}
	l.createShopPod("old", "", onNode1)
	l.AwaitPod("shop/old")
	l.Kubectl("patch", "pod", "old", "-n", "shop", "--patch", `{"metadata": {"finalizers": ["example.com/backup"]}}`)
	l.Kubectl("delete", "pod", "old", "-n", "shop", "--wait=false")
	for _, pod := range append(pods, stuckPod{name: "old", verdict: "It is the pod.", mentions: "example.com/backup"}) {
		for _, group := range []string{onCall, developer} {
			l.as(group).awaitAnswer(lab.ExitCritical, "pod "+pod.name+" -n shop", pod.verdict, pod.mentions)
		}
		l.Kubectl("delete", "pod", pod.name, "-n", "shop", "--wait=false")
	}

	const reason = "CNIPluginMissing"
	l.Sh(lab.Node1, "mv /opt/cni/bin/portmap /root/")
	l.AwaitCondition(lab.Node1, "CNIFault", "True", reason, lab.Patience)
	sre := l.as(onCall)
	sre.ask(lab.ExitCritical, "fleet", reason, lab.Node1)
	sre.ask(lab.ExitCritical, "node node1", reason, "/opt/cni/bin/portmap")
	l.ask(0, "reasons "+reason, "kubectl nodewhy")
	l.createShopPod("web", "", onNode1)
	sre.awaitAnswer(lab.ExitCritical, "pod web -n shop", "It is the node.", reason, "FailedCreatePodSandBox")
	l.as(developer).awaitAnswer(lab.ExitCritical, "pod web -n shop", "It is the node.", reason)

	l.Sh(lab.Node1, "mv /root/portmap /opt/cni/bin/")
	l.as(developer).awaitAnswer(0, "pod web -n shop", "It runs")
}
