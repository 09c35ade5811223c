package e2e

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

var tenants = []string{"team-a", "team-b"}

// tenantPod makes a pod on node1 with more fields for its container and its spec, each ending in a comma.
// Unlike lab.Pod, it has a token volume, as most pods do.
func tenantPod(c *lab.Cluster, namespace, name, image, container, spec string) {
	c.T.Helper()
	ensureNamespace(c, namespace)
	pod := fmt.Appendf(nil, `{"metadata": {"name": %q}, "spec": {%s "nodeName": "node1", "dnsPolicy": "Default", "terminationGracePeriodSeconds": 1,
		"containers": [{%s "name": "main", "image": %q}]}}`, name, spec, container, image)
	c.Eventually(lab.Patience, "pod "+name+" to be accepted", func() error { return c.Create("/api/v1/namespaces/"+namespace+"/pods", pod) })
}

func ensureNamespace(c *lab.Cluster, namespace string) {
	c.T.Helper()
	if c.Get("/api/v1/namespaces/"+namespace, &struct{}{}) != nil {
		c.Must(c.Create("/api/v1/namespaces", fmt.Appendf(nil, `{"metadata": {"name": %q}}`, namespace)))
	}
}

const tenantImage = "localhost/busybox:lab"

// lookUp also finds the shim of containerd 2, which lies beside it.
const lookUp = "PATH=/opt/containerd:$PATH command -v "

// refusing wraps a program, so that it fails in words of its own when a shell test holds.
func refusing(program, test string) (breakIt, cure lab.Step) {
	return func(c *lab.Cluster) {
			path := c.Sh(lab.Node1, lookUp+program)
			c.Sh(lab.Node1, "mkdir -p /root/real; cp --remove-destination "+path+" /root/real/; rm "+path)
			c.WriteFile(lab.Node1, path, fmt.Appendf(nil, `#!/bin/sh
for word; do [ "$last" = --log ] && log=$word; last=$word; done
is_app() { grep -qs 'container-type":"container"' /run/containerd/io.containerd.runtime.v2.task/k8s.io/$last/config.json; }
if %s; then
  [ -z "$log" ] || echo '{"level":"error","msg":"the flux capacitor is jammed"}' >>"$log"
  echo "the flux capacitor is jammed" >&2; exit 1
fi
exec /root/real/%s "$@"
`, test, program), 0o755)
		},
		lab.Script(`path=$(` + lookUp + program + `); rm "$path"; cp /root/real/` + program + ` "$path"`)
}

// blocked puts a file where a directory must be.
func blocked(dir string) (breakIt, cure lab.Step) {
	return lab.Script("mv " + dir + " " + dir + ".real; touch " + dir), lab.Script("rm " + dir + "; mv " + dir + ".real " + dir)
}

func TestPodStartsThatFailInUnknownWays(t *testing.T) {
	const (
		cri       = "containerd/io.containerd.grpc.v1.cri"
		podSlices = "/etc/systemd/system/kubepods-besteffort-.slice.d"
	)
	verb := func(word string) string { return `case " $* " in *" ` + word + ` "*) true;; *) false;; esac` }
	var faults []lab.Fault
	add := func(name, mentions string) func(breakIt, cure lab.Step) {
		return func(breakIt, cure lab.Step) {
			faults = append(faults, lab.Fault{
				Name: "start-" + name, Make: breakIt, Cure: cure, Want: "PodStartFailing", Mentions: []string{mentions},
				NeedsPod: true, Witness: true, CI: name == "runc-refuses-containers",
				Setup: func(c *lab.Cluster) { isUndecidedWithoutWitness(c, breakIt, cure) },
				Proof: lab.Proof{Cured: lab.PodFails.Cured, Broken: func(c *lab.Cluster) {
					failTwoTenants(c)
					c.T.Log("critical after", c.AwaitCondition(lab.Node1, "PodsFailing", "True", "PodStartFailing", time.Minute))
					c.Must(lab.Not(c.PodRuns("team-a/app"), "the fault is not real: the pod runs"))
				}},
			})
		}
	}
	add("mount-refuses", "mount failed")(refusing("mount", verb("tmpfs")))
	add("pod-slices-refused", "cgroups")(
		lab.Script("mkdir -p "+podSlices+"; printf '[Unit]\\nAssertPathExists=/nowhere\\n' >"+podSlices+"/no.conf; systemctl daemon-reload"),
		lab.Script("rm -r "+podSlices+"; systemctl daemon-reload"))
	add("log-directory-blocked", "/var/log/pods")(blocked("/var/log/pods"))
	add("sandbox-directory-blocked", "not a directory")(blocked("/var/lib/" + cri + "/sandboxes"))
	add("shim-refuses", "flux capacitor")(refusing("containerd-shim-runc-v2", verb("start")))
	add("runc-refuses-create", "flux capacitor")(refusing("runc", verb("create")))
	add("runc-refuses-start", "flux capacitor")(refusing("runc", verb("start")))
	add("container-directory-blocked", "can't be created")(blocked("/var/lib/" + cri + "/containers"))
	add("container-state-blocked", "can't be created")(blocked("/run/" + cri + "/containers"))
	add("runc-refuses-containers", "can't be started")(refusing("runc", verb("create")+" && is_app"))
	lab.RunFaults(t, faults)
}

// isUndecidedWithoutWitness makes a fault and cures it, on a node that has no witness yet.
func isUndecidedWithoutWitness(c *lab.Cluster, breakIt, cure lab.Step) {
	breakIt(c)
	failTwoTenants(c)
	c.Eventually(lab.Patience, "a warning, and exit status 3", func() error {
		report := c.Check()
		if f, _ := report.Find("PodStartFailing"); f.Severity != "warning" || report.Exit != lab.ExitUnknown {
			return fmt.Errorf("%v", report)
		}
		return nil
	})
	cure(c)
	deleteTwoTenants(c)
	c.RunPod(lab.Pod{})
}

// labRegistry serves one status to every request, from the control plane's host, and returns its address.
func labRegistry(c *lab.Cluster, port, status int, trusted bool) string {
	address := fmt.Sprintf("%s:%d", lab.Address(lab.ControlPlane), port)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
	c.Must(server.Listener.Close())
	server.Listener = c.Listen(lab.ControlPlane, address)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	c.T.Cleanup(server.Close)
	if trusted {
		c.Sh(lab.Node1, "mkdir -p /etc/containerd/certs.d/"+address)
		c.WriteFile(lab.Node1, "/etc/containerd/certs.d/"+address+"/hosts.toml", fmt.Appendf(nil, "skip_verify = true\n[host.\"https://%s\"]\nskip_verify = true\n", address), 0o644)
	}
	return address
}

var readsHostsFiles = lab.Script(`printf '[plugins."io.containerd.grpc.v1.cri".registry]\nconfig_path = "/etc/containerd/certs.d"\n' >>/etc/containerd/config.toml
	systemctl restart containerd`)

func TestPullAndStopFaults(t *testing.T) {
	pulling := func(images func(*lab.Cluster) [2]string) lab.Step {
		return func(c *lab.Cluster) {
			for i, image := range images(c) {
				tenantPod(c, tenants[i], "app", image, "", "")
			}
		}
	}
	fromRegistry := func(status int, trusted bool) lab.Step {
		return pulling(func(c *lab.Cluster) [2]string {
			registry := labRegistry(c, 5000, status, trusted)
			return [2]string{registry + "/a:1", registry + "/b:2"}
		})
	}
	deletePods := func(c *lab.Cluster) { c.DeletePod("team-a/app"); c.DeletePod("team-b/app") }
	pullFails := lab.Proof{Broken: func(c *lab.Cluster) { logsAwaitJournal(c, "with ErrImagePull", 4) }}
	const shims = `for sandbox in $(crictl pods -q --name app); do pgrep -f "shim-runc.*-id $sandbox"; done >/root/shims`

	lab.RunFaults(t, []lab.Fault{
		{
			Name: "resolver-dead", NeedsPod: true, Agent: true, Cure: deletePods, Proof: pullFails,
			Make:    pulling(func(*lab.Cluster) [2]string { return [2]string{"one.lab.test/a:1", "two.lab.test/b:2"} }),
			Warning: "ImagePullFailing", Unknown: true, Mentions: []string{"resolver", "one.lab.test, two.lab.test"},
		},
		{Name: "registry-untrusted", NeedsPod: true, Make: fromRegistry(http.StatusOK, false), Proof: pullFails, Warning: "ImagePullFailing", Mentions: []string{"TLS"}},
		{
			Name: "registry-rate-limit", NeedsPod: true, Setup: readsHostsFiles, Make: fromRegistry(http.StatusTooManyRequests, true), Proof: pullFails,
			Warning: "ImagePullFailing", Mentions: []string{"rate limit"},
		},
		{
			Name: "registry-refuses-credentials", NeedsPod: true, Setup: readsHostsFiles, Make: fromRegistry(http.StatusForbidden, true), Proof: pullFails,
			Warning: "ImagePullFailing", Mentions: []string{"credentials"},
		},
		{
			Name: "image-name-mistyped", NeedsPod: true, Setup: readsHostsFiles, Make: fromRegistry(http.StatusNotFound, true), Proof: pullFails,
			Absent: []string{"ImagePullFailing"},
		},
		{
			Name: "shims-hung", NeedsPod: true, Agent: true, Warning: "PodStopFailing", Within: 3 * time.Minute,
			Setup: func(c *lab.Cluster) {
				for _, namespace := range tenants {
					c.RunPod(lab.Pod{Namespace: namespace, Name: "app"})
				}
			},
			Make: func(c *lab.Cluster) {
				c.Sh(lab.Node1, shims+"; kill -STOP $(cat /root/shims)")
				for _, namespace := range tenants {
					c.Kubectl("-n", namespace, "delete", "pod", "app", "--wait=false")
				}
			},
			Cure: lab.Script("kill -CONT $(cat /root/shims)"),
			Proof: lab.Proof{Broken: func(c *lab.Cluster) {
				c.Consistently(time.Minute, "the pod to stay Terminating", func() error { _, err := c.PodStatus("team-a/app"); return err })
			}},
		},
	})
}

func TestTenantsMistakesRaiseNothing(t *testing.T) {
	tenantsMistakesRaiseNothing(lab.Start(t), "sandbox")
}

// tenantsMistakesRaiseNothing waits for the stage at which the runtime meets most of them.
func tenantsMistakesRaiseNothing(c *lab.Cluster, stage string) {
	c.StartAgent()
	c.AwaitClear(lab.Node1)
	const emptyDir = `"volumes": [{"name": "v", "emptyDir": {}}],`
	mountAt := func(path string) string { return `"volumeMounts": [{"name": "v", "mountPath": "` + path + `"}],` }
	memory := func(limit string) string { return `"resources": {"limits": {"memory": "` + limit + `"}},` }
	mistakes := map[string]struct{ image, container, spec string }{
		"command":     {tenantImage, `"command": ["/nope"],`, ""},
		"workdir":     {tenantImage, `"workingDir": "/bin/busybox",`, ""},
		"image":       {"localhost/nope:1", "", ""},
		"secret":      {tenantImage, `"envFrom": [{"secretRef": {"name": "nope"}}],`, ""},
		"volume":      {tenantImage, mountAt("/v"), `"volumes": [{"name": "v", "secret": {"secretName": "nope"}}],`},
		"mount":       {tenantImage, mountAt("/bin/busybox"), emptyDir},
		"sysctl":      {tenantImage, "", `"securityContext": {"sysctls": [{"name": "net.ipv4.ip_local_port_range", "value": "9 1"}]},`},
		"memory":      {tenantImage, memory("1Mi"), ""},
		"no-memory":   {tenantImage, memory("4Ki"), `"automountServiceAccountToken": false,`},
		"token-space": {tenantImage, memory("4Ki"), ""},
	}
	for name, mistake := range mistakes {
		for _, namespace := range tenants {
			tenantPod(c, namespace, name, mistake.image, mistake.container, mistake.spec)
		}
	}
	awaitNothingRaised(c, stage, 12)
	for name := range mistakes {
		c.Must(lab.Not(c.PodRuns("team-a/"+name), "the mistake "+name+" is not real"))
	}
}

// awaitNothingRaised watches the agent and `check` until a stage has failed some times for the pods' own sake.
func awaitNothingRaised(c *lab.Cluster, stage string, failures float64) {
	c.T.Helper()
	c.Eventually(2*lab.Patience, "the pods to fail again and again", func() error {
		for _, report := range []lab.Report{c.Check(), c.Report("status")} {
			if len(report.Findings)+len(report.Pending) > 0 {
				c.T.Fatalf("a tenant's mistake is blamed on the node: %v, pending %v", report, report.Pending)
			}
		}
		metrics, err := c.Metrics(lab.Node1)
		if err == nil && metrics.Sum("nodewhy_pod_attempts_total", `stage="`+stage+`"`, `result="pod_error"`) < failures {
			return errors.New("they have not yet")
		}
		return err
	})
}

func TestABadHostIPIsThePods(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	// portmap hands a hostIP that is no address to ip6tables, so the pod needs an IPv6 address.
	c.WriteFile(lab.Node1, "/etc/cni/net.d/10-flannel.conflist", []byte(`{"cniVersion": "1.0.0", "name": "cbr0", "plugins": [
		{"type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "mtu": 1450, "ipam": {"type": "host-local",
			"ranges": [[{"subnet": "10.244.0.0/24"}], [{"subnet": "fd00:10:244::/64"}]]}},
		{"type": "portmap", "capabilities": {"portMappings": true}}]}`), 0o644)
	c.Sh(lab.Node1, "sysctl -qw net.ipv6.conf.all.forwarding=1 net.bridge.bridge-nf-call-ip6tables=1")
	c.RunPod(lab.Pod{})
	c.StartAgent()
	for i, namespace := range tenants {
		tenantPod(c, namespace, "app", tenantImage, fmt.Sprintf(`"ports": [{"containerPort": 80, "hostPort": %d, "hostIP": "node.invalid"}],`, 8080+i), "")
	}
	awaitNothingRaised(c, "sandbox", 6)
}

func TestASuccessOutlivesItsPod(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	logsRefuseAdd("the fabric refused port 7")(c)
	failed := []string{c.CreatePod(lab.Pod{Namespace: tenants[0]}), c.CreatePod(lab.Pod{Namespace: tenants[1]})}
	logsAwait(c, []string{"SandboxNetworkFailing"}, func() lab.Report { return c.Check() })
	for _, pod := range failed {
		c.DeletePod(pod)
	}
	logsUnwrap(c)
	proof := c.RunPod(lab.Pod{})
	c.DeletePod(proof)
	c.Sh(lab.Node1, "crictl rmp -f $(crictl pods -q --name "+proof+") || true")
	if report := c.Check(); len(report.Findings) > 0 || strings.Contains(c.Sh(lab.Node1, "crictl pods --state ready"), proof) {
		t.Errorf("after a pod has come and gone: %v", report)
	}
}
