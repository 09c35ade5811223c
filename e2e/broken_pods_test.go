package e2e

import (
	"archive/tar"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// brokenPod is a spec that the API server accepts, and that can't work on any node. Its JSON fields each end in a comma.
type brokenPod struct{ image, container, spec string }

// brokenImages are the configs of images that can't run.
var brokenImages = []string{
	`{}`, `{"Cmd": ["/absent"]}`, `{"Entrypoint": ["/garbage"]}`, `{"Entrypoint": ["/script"]}`, `{"Entrypoint": ["/bin"]}`,
	`{"Cmd": ["/bin/sh"], "User": "nobody-here"}`, `{"Cmd": ["/bin/sh"], "User": "0:no-group"}`, `{"Cmd": ["/bin/sh"], "User": "99999999999"}`,
	`{"Cmd": ["/bin/sh"], "WorkingDir": "/garbage"}`, `{"Cmd": ["/bin/sh"], "Env": ["NO_VALUE"]}`, `{"Cmd": ["sh"], "Env": ["PATH=/nowhere"]}`,
	`{"Cmd": ["/bin/sh"], "Volumes": {"/garbage/below": {}}}`, `{"Cmd": ["/bin/sh"], "Volumes": {"/bin": {}, "/proc/x": {}}}`,
}

// brokenPods puts each bad value into each place that takes it.
func brokenPods() (pods []brokenPod) {
	each := func(like brokenPod, values ...string) {
		for _, value := range values {
			fill := strings.NewReplacer("VALUE", value).Replace
			pods = append(pods, brokenPod{fill(like.image), fill(like.container), fill(like.spec)})
		}
	}
	// Tenants can also write what the node's own faults print.
	const mounted, nodeText = `"volumeMounts": [{"name": "v", "mountPath": "/v"}],`, "failed to setup network for sandbox: input/output error"
	for i := range brokenImages {
		each(brokenPod{image: "localhost/broken:VALUE"}, fmt.Sprint(i))
	}
	each(brokenPod{image: "VALUE"}, "localhost/absent:1", "localhost/Upper:1", "localhost/a@sha256:00", "one.lab.test/a:1", "two.lab.test/b:1",
		"192.168.77.1:5000/a:1", "192.168.77.12:30500/b:1", "192.168.77.1:6443/c:1", "127.0.0.1:10248/d:1")
	each(brokenPod{image: "localhost/absent:2", container: `"imagePullPolicy": "VALUE",`}, "Never", "Always")
	each(brokenPod{container: `"command": [VALUE],`}, `"/absent"`, `"absent"`, `"/bin"`, `"/etc/hosts"`, `""`, `"`+nodeText+`"`, `"a\u0000b"`,
		`"false"`, `"true"`, `"sh", "-c", "kill -SEGV $$$$; exit 139"`, `"sh", "-c", "sleep 3; exit 137"`)
	each(brokenPod{container: `"workingDir": "VALUE",`}, "/bin/busybox", "/bin/sh/below", "relative", "/proc/absent", "/"+strings.Repeat("x", 300))
	each(brokenPod{container: `"env": [{"name": "A", VALUE}],`}, `"value": "a\u0000b"`, `"value": "`+strings.Repeat("x", 140_000)+`"`,
		`"valueFrom": {"secretKeyRef": {"name": "absent", "key": "k"}}`, `"valueFrom": {"configMapKeyRef": {"name": "kube-root-ca.crt", "key": "absent"}}`,
		`"valueFrom": {"resourceFieldRef": {"containerName": "absent", "resource": "limits.cpu"}}`)
	each(brokenPod{container: `"envFrom": [{"VALUE": {"name": "absent"}}],`}, "secretRef", "configMapRef")
	each(brokenPod{container: `"volumeMounts": [{"name": "v", VALUE}],`, spec: `"volumes": [{"name": "v", "emptyDir": {}}],`},
		`"mountPath": "/bin/busybox"`, `"mountPath": "/bin"`, `"mountPath": "/"`, `"mountPath": "/proc/x"`, `"mountPath": "/bin/sh/`+nodeText[:30]+`"`,
		`"mountPath": "/v", "subPathExpr": "$(ABSENT)"`, `"mountPath": "/v", "subPath": "`+strings.Repeat("x", 300)+`"`)
	each(brokenPod{container: mounted, spec: `"volumes": [{"name": "v", VALUE}],`},
		`"secret": {"secretName": "absent"}`, `"configMap": {"name": "absent"}`, `"persistentVolumeClaim": {"claimName": "absent"}`,
		`"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "absent", "path": "a"}]}`, `"csi": {"driver": "absent.lab.test"}`,
		`"projected": {"sources": [{"secret": {"name": "absent"}}]}`, `"nfs": {"server": "127.0.0.1", "path": "/absent"}`,
		`"hostPath": {"path": "/absent", "type": "Directory"}`, `"hostPath": {"path": "/etc", "type": "Socket"}`,
		`"hostPath": {"path": "/proc/absent", "type": "DirectoryOrCreate"}`, `"emptyDir": {"medium": "Unknown"}`, `"emptyDir": {"medium": "HugePages"}`,
		`"flexVolume": {"driver": "lab.test/absent"}`,
		`"downwardAPI": {"items": [{"path": "m", "resourceFieldRef": {"containerName": "absent", "resource": "limits.memory"}}]}`)
	each(brokenPod{container: `"resources": {"limits": {VALUE}},`}, `"memory": "1"`, `"memory": "4Ki"`, `"memory": "100k"`, `"memory": "1Mi"`,
		`"memory": "9Ti"`, `"cpu": "900"`, `"lab.test/absent": "1"`, `"ephemeral-storage": "9Pi"`, `"hugepages-2Mi": "2Gi", "memory": "64Mi"`)
	each(brokenPod{container: `"securityContext": {VALUE},`}, `"runAsNonRoot": true`, `"runAsNonRoot": true, "runAsUser": 0`,
		`"seccompProfile": {"type": "Localhost", "localhostProfile": "absent.json"}`, `"appArmorProfile": {"type": "Localhost", "localhostProfile": "absent"}`,
		`"seLinuxOptions": {"level": "`+nodeText+`"}`)
	each(brokenPod{spec: `"securityContext": {VALUE},`}, `"runAsGroup": 3000`, `"seLinuxOptions": {"level": "`+nodeText+`"}`,
		`"seccompProfile": {"type": "Localhost", "localhostProfile": "absent.json"}`,
		`"sysctls": [{"name": "net.ipv4.ip_local_port_range", "value": "9 1"}]`, `"sysctls": [{"name": "net.core.somaxconn", "value": "1"}]`,
		`"sysctls": [{"name": "net.ipv4.tcp_syncookies", "value": "`+nodeText+`"}]`, `"sysctls": [{"name": "net.ipv4.ping_group_range", "value": "-1"}]`)
	for _, probe := range []string{"livenessProbe", "readinessProbe", "startupProbe"} {
		// The readiness probe keeps the pod from being ready between two restarts.
		unready := map[bool]string{true: `"readinessProbe": {"tcpSocket": {"port": 1}},`}[probe == "livenessProbe"]
		each(brokenPod{container: unready + `"` + probe + `": {VALUE, "periodSeconds": 5, "failureThreshold": 1},`},
			`"exec": {"command": ["/absent"]}`, `"httpGet": {"port": 1}`, `"tcpSocket": {"port": "absent"}`)
	}
	each(brokenPod{container: `"lifecycle": {"postStart": {VALUE}},`}, `"exec": {"command": ["false"]}`, `"httpGet": {"port": 1}`,
		`"exec": {"command": ["sleep", "100"]}`)
	each(brokenPod{spec: `"initContainers": [{"name": "init", "image": VALUE}],`}, `"localhost/absent:3"`, `"`+tenantImage+`"`,
		`"`+tenantImage+`", "command": ["false"]`, `"`+tenantImage+`", "command": ["/absent"], "restartPolicy": "Always"`)
	each(brokenPod{spec: "VALUE,"}, `"nodeSelector": {"absent": "label"}`, `"os": {"name": "windows"}`, `"activeDeadlineSeconds": 1`,
		`"runtimeClassName": "absent"`, `"setHostnameAsFQDN": true, "hostname": "`+strings.Repeat("h", 60)+`", "subdomain": "too-long"`)
	return pods
}

// importBrokenImages gives Node1 the images localhost/broken:N, which share one layer.
func importBrokenImages(c *lab.Cluster) {
	type file struct{ name, link, content string }
	archive := func(files ...file) string {
		var data bytes.Buffer
		w := tar.NewWriter(&data)
		for _, f := range files {
			header := &tar.Header{Name: f.name, Mode: 0o755, Size: int64(len(f.content)), Linkname: f.link}
			if f.link != "" {
				header.Typeflag = tar.TypeSymlink
			}
			c.Must(w.WriteHeader(header))
			_, err := w.Write([]byte(f.content))
			c.Must(err)
		}
		c.Must(w.Close())
		return data.String()
	}
	layer := archive(file{name: "bin/busybox", content: c.Exec(lab.Node1, "cat", "/bin/busybox").Stdout}, file{name: "bin/sh", link: "busybox"},
		file{name: "garbage", content: "\x7fELF for no machine"}, file{name: "script", content: "#!/absent\r\n"})
	files, manifests := []file{{name: "layer.tar", content: layer}}, []string{}
	for i, config := range brokenImages {
		name := fmt.Sprint(i, ".json")
		files = append(files, file{name: name, content: fmt.Sprintf(
			`{"architecture": %q, "os": "linux", "config": %s, "rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`,
			runtime.GOARCH, config, sha256.Sum256([]byte(layer)))})
		manifests = append(manifests, fmt.Sprintf(`{"Config": %q, "RepoTags": ["localhost/broken:%d"], "Layers": ["layer.tar"]}`, name, i))
	}
	files = append(files, file{name: "manifest.json", content: "[" + strings.Join(manifests, ",") + "]"})
	c.WriteFile(lab.Node1, "/root/broken.tar", []byte(archive(files...)), 0o600)
	c.Sh(lab.Node1, "ctr -n k8s.io images import /root/broken.tar")
}

// withoutPodsWordings judges the node as if no wording of a pod's mistake were known.
const withoutPodsWordings = lab.Binary + ` snapshot |
jq 'del(.digest) | .attempts.value |= (.failing += (.mistaken // []) | del(.mistaken))' | ` + lab.Binary + ` check --from - --output json`

func TestNoBrokenPodGivesACriticalFinding(t *testing.T) {
	t.Parallel()
	const minKinds, perRound = 100, 20
	pods := brokenPods()
	for name, hasWitness := range map[string]bool{"with-witness": true, "without-witness": false} {
		t.Run(name, func(t *testing.T) {
			lab.Long(t)
			c := lab.StartWith(t, lab.Options{Heavy: true})
			c.Discard()
			c.Apply(`{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "absent"}, "handler": "absent"}`)
			importBrokenImages(c)
			if hasWitness {
				c.InstallAgent()
			} else {
				c.StartAgent()
			}
			c.AwaitClear(lab.Node1)
			stop := c.Watch("no condition", func() error { return c.NothingRaised(lab.Node1) })
			broken := 0
			for round := range slices.Chunk(pods, perRound) {
				broken += tryBrokenPods(c, round)
			}
			stop()
			if t.Logf("%d of %d kinds were broken", broken, len(pods)); broken < minKinds {
				t.Errorf("that is fewer than %d", minKinds)
			}
			lab.PodsWork.Broken(c)
		})
	}
}

// tryBrokenPods runs each pod in two namespaces, and counts those that indeed do not work.
func tryBrokenPods(c *lab.Cluster, pods []brokenPod) (broken int) {
	for i, pod := range pods {
		for _, namespace := range tenants {
			tenantPod(c, namespace, fmt.Sprint("broken-", i), cmp.Or(pod.image, tenantImage), pod.container, pod.spec)
		}
	}
	// It outlasts the deadline of a stage and the hold time.
	neverCritical(c, 65*time.Second, true)
	if report := c.ReportOf(lab.Node1, "sh", "-c", withoutPodsWordings); len(report.Roots("critical")) > 0 {
		c.T.Errorf("without the wordings of pods' mistakes: %v", report)
	}
	c.T.Log(c.Report("status"))
	working := c.Kubectl("-n", tenants[0], "get", "pods", `--output=jsonpath={range .items[*]}{.metadata.name}:`+
		`{.status.containerStatuses[0].ready}:{.status.containerStatuses[0].restartCount} {end}`)
	for i, pod := range pods {
		if strings.Contains(working, fmt.Sprintf("broken-%d:true:0", i)) {
			c.T.Logf("this works on the lab's node: %.200v", pod)
		} else {
			broken++
		}
	}
	for _, namespace := range tenants {
		c.Kubectl("-n", namespace, "delete", "pods", "--all", "--force", "--wait=false")
	}
	c.Eventually(2*lab.Patience, "the pods' sandboxes to stop", func() error {
		ready := c.Exec(lab.Node1, "crictl", "pods", "--quiet", "--state=ready", "--name=broken")
		if ready.Stdout != "" {
			return errors.New("some are ready")
		}
		return ready.Err()
	})
	return broken
}
