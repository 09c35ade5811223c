//go:build linux

package settings

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/discover"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/agent/internal/parse/nodeconf"
	"github.com/nodewhy/nodewhy/checks/facts"
)

func write(t *testing.T, root *host.Root, path, content string, mode os.FileMode) {
	t.Helper()
	file := root.Join(path)
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(content), mode), os.Chmod(file, mode)); err != nil {
		t.Fatal(err)
	}
}

// nodeWithSecrets has the word SECRET in every place where people put one.
func nodeWithSecrets(t *testing.T) (*reader, *facts.Snapshot) {
	root := host.Tree(t.TempDir())
	for path, content := range map[string]string{
		"/k/config.yaml": `{podPidsLimit: 1000000, cpuCFSQuota: true, kubeReserved: {cpu: 1, memory: 1Gi}, tlsPrivateKeyFile: /k/tls.key,
			authorization: {mode: Webhook}, staticPodURLHeader: {X-Tenant: [SECRET]}, staticPodURL: "https://a.example/pods?sig=SECRET"}`,
		"/k/drop-in.conf": "kubeReserved: {cpu: 2}",
		"/c/config.toml": `[plugins."io.containerd.grpc.v1.cri".registry]
config_path = "/c/hosts"
configs."r.example".auth = {username = "SECRET", password = "SECRET", auth = "SECRET", identitytoken = "SECRET"}
headers = {X-Tenant = ["SECRET"]}
mirrors."docker.io".endpoint = ["https://me:SECRET@m.example"]
[stream_processors.decrypt]
env = ["A=SECRET"]
args = ["--password", "SECRET"]
customer = "SECRET0123456789abcdefghij"`,
		"/c/hosts/docker.io/hosts.toml": `[host."https://me:SECRET@mirror.example"]
capabilities = ["pull"]
header = {authorization = "SECRET"}`,
		"/etc/systemd/system/containerd.service": "[Service]\nExecStart=/bin/containerd SECRET\nEnvironment=A=SECRET\n" +
			"SetCredential=a:SECRET\nTasksMax=10\nKillMode=process",
		"/etc/systemd/system/containerd.service.d/a.conf": "[Service]\nTasksMax=20",
		"/proc/7/cmdline": "containerd\x00-t\x00SECRET\x00--log-level=debug\x00--etcd-s3-secret-key=SECRET",
		"/proc/7/environ": "HTTPS_PROXY=me:SECRET/#@proxy:3128\x00no_proxy=a,b\x00REGION=SECRET\x00SECRET",
		"/proc/7/limits": "Limit  Soft Limit  Hard Limit  Units\nMax open files  1024  4096  files\nMax processes  unlimited  unlimited  processes\n" +
			"Max file locks  1023  1024  locks\n",
		"/proc/cmdline":   "quiet console=tty0 console=ttyS0 rd.iscsi.password=SECRET ds=nocloud;s=https://me:SECRET@seed/\n",
		"/etc/os-release": "IMAGE_VERSION=\"7\"\n",

		"/proc/sys/net/ipv4/tcp_rmem":              "1\t2\t3\n",
		"/proc/sys/net/ipv4/conf/all/rp_filter":    "2\n",
		"/proc/sys/net/ipv4/conf/veth1a/rp_filter": "2\n",
		"/proc/sys/kernel/ns_last_pid":             "99\n",
	} {
		write(t, root, path, strings.ReplaceAll(content, "\t\t\t", " "), 0o644)
	}
	write(t, root, "/proc/sys/net/ipv4/tcp_fastopen_key", "SECRET", 0o600)
	write(t, root, "/proc/sys/fs/file-nr", "1 0 9", 0o444)
	kubelet := &discover.Kubelet{
		Facts: facts.Kubelet{PID: 6, ConfigFiles: []facts.ConfigFile{{Path: "/k/config.yaml"}, {Path: "/k/drop-in.conf"}}},
		Flags: nodeconf.ParseFlags([]string{"--max-pods=50", "--manifest-url-header=a:SECRET"}),
	}
	runtime := facts.Runtime{Kind: facts.Containerd, PID: 7, Unit: "containerd.service", ConfigFiles: []facts.ConfigFile{{Path: "/c/config.toml"}}}
	return &reader{root: root, lastKubelet: func() *discover.Kubelet { return kubelet }, sysctls: sysctlReader{dir: root.Join("/proc/sys")}},
		&facts.Snapshot{Time: time.Now(), Kubelet: facts.Present(kubelet.Facts), Runtime: facts.Present(runtime)}
}

func TestWholeSettingsAreReadWithoutSecrets(t *testing.T) {
	r, snapshot := nodeWithSecrets(t)
	got := r.read(t.Context(), snapshot).Value
	for _, c := range []struct {
		group       facts.Fact[facts.SettingValues]
		name, value string
	}{
		{got.Kubelet.Config, "podPidsLimit", "1000000"},
		{got.Kubelet.Config, "kubeReserved.cpu", "2"},
		{got.Kubelet.Config, "kubeReserved.memory", "1Gi"},
		{got.Kubelet.Config, "tlsPrivateKeyFile", "/k/tls.key"},
		{got.Kubelet.Config, "authorization.mode", "Webhook"},
		{got.Kubelet.Flags, "max-pods", "50"},
		{got.Runtime.Config, `plugins."io.containerd.grpc.v1.cri".registry.configs."r.example".auth.password`, "set"},
		{got.Runtime.Flags, "log-level", "debug"},
		{got.Runtime.Unit, "TasksMax", "20"},
		{got.Runtime.Process, "LimitNOFILE", "1024:4096"},
		{got.Runtime.Process, "LimitLOCKS", "1024"},
		{got.Runtime.Process, "LimitNPROC", "unlimited"},
		{got.Runtime.Process, "variable HTTPS_PROXY", "[redacted]@proxy:3128"},
		{got.Runtime.Process, "variable no_proxy", "a,b"},
		{got.Runtime.Process, "variable REGION", "set"},
		{got.Registries, `host."https://[redacted]@mirror.example".capabilities in /c/hosts/docker.io/hosts.toml`, "[pull]"},
		{got.KernelParameters, "console", "tty0, ttyS0"},
		{got.OSRelease, "IMAGE_VERSION", "7"},
		{got.Sysctls, "net.ipv4.tcp_rmem", "1 2 3"},
		{got.Sysctls, "net.ipv4.conf.all.rp_filter", "2"},
		{got.Sysctls, "net.ipv4.conf.veth1a.rp_filter", ""},
		{got.Sysctls, "kernel.ns_last_pid", ""},
		{got.Sysctls, "fs.file-nr", ""},
	} {
		if c.group.Value[c.name] != c.value {
			t.Errorf("want %s to be %q in %+v", c.name, c.value, c.group)
		}
	}
	write(t, r.root, "/k/drop-in.conf", "a: [SECRET", 0o644)
	broken := r.read(t.Context(), snapshot).Value
	if text, _ := json.Marshal([]facts.Settings{got, broken}); strings.Contains(string(text), "SECRET") || !broken.Kubelet.Config.IsUnreadable() {
		t.Errorf("got %s", text)
	}
}

func TestAnEditIsNotInEffectUntilARestart(t *testing.T) {
	r, snapshot := nodeWithSecrets(t)
	cpu := func() string { return r.read(t.Context(), snapshot).Value.Kubelet.Config.Value["kubeReserved.cpu"] }
	cpu()
	write(t, r.root, "/k/drop-in.conf", "kubeReserved: {cpu: 3}", 0o644)
	if got := cpu(); got != "2, and 3 after a restart" {
		t.Errorf("after an edit: %s", got)
	}
	r.lastKubelet().Facts.PID++
	if got := cpu(); got != "3" {
		t.Errorf("after a restart: %s", got)
	}
}

// BenchmarkSysctls reads this machine's, which is most of the cost of a reading.
func BenchmarkSysctls(b *testing.B) {
	r, now := sysctlReader{dir: "/proc/sys"}, time.Now()
	b.ReportAllocs()
	count := len(r.read(now).Value)
	for b.Loop() {
		r.read(now)
	}
	b.ReportMetric(float64(count), "sysctls")
}
