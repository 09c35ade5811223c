package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

func TestDebReportsADeadRuntime(t *testing.T) {
	// Builds come before any test goes parallel: beside running labs they get little CPU.
	if err := lab.Make("dist", "PLATFORMS=linux_"+runtime.GOARCH, "VERSION=v1.2.3"); err != nil {
		t.Fatal(err)
	}
	c := lab.Start(t)
	deb, err := os.ReadFile(lab.Path("dist/release/nodewhy_1.2.3_" + runtime.GOARCH + ".deb"))
	c.Must(err)
	c.WriteFile(lab.Node1, "/root/nodewhy.deb", deb, 0o644)

	// The release's image is checked here too, while there is a runtime to load it.
	image, err := os.ReadFile(lab.Path("dist/release/nodewhy_v1.2.3_image.tar"))
	c.Must(err)
	c.WriteFile(lab.Node1, "/root/image.tar", image, 0o644)
	mustMention(t, c.Sh(lab.Node1, "ctr -n k8s.io images import /root/image.tar"), "localhost/nodewhy:v1.2.3")

	c.Sh(lab.Node1, "systemctl stop containerd; PATH=$PATH:/sbin dpkg -i /root/nodewhy.deb; systemctl is-active nodewhy; systemctl is-enabled nodewhy")
	t.Log("RuntimeDown after", c.AwaitFinding("RuntimeDown", true, lab.Patience))
	mustMention(t, c.Sh(lab.Node1, "/usr/bin/nodewhy --version"), "v1.2.3")
	metrics, err := c.Metrics(lab.Node1)
	c.Must(err)
	if metrics.Sum("nodewhy_build_info", `version="v1.2.3"`) != 1 {
		t.Errorf("no build info for v1.2.3 in %v", metrics)
	}
	c.Must(c.HasCondition(lab.Node1, "RuntimeFault", "", "")) // with no kubeconfig, it writes none

	// The unit's hardening must not blind it: status exits 0 only if everything could be checked.
	c.Sh(lab.Node1, "systemctl start containerd")
	c.Eventually(lab.Patience, "a healthy report", func() error { return c.Exec(lab.Node1, "/usr/bin/nodewhy", "status").Err() })

	c.Sh(lab.Node1, `echo 'NODEWHY_ARGS="--kubeconfig=/etc/kubernetes/kubelet.conf"' >/etc/default/nodewhy; systemctl restart nodewhy`)
	c.AwaitClear(lab.Node1)

	c.Sh(lab.Node1, "PATH=$PATH:/sbin; dpkg --remove nodewhy; dpkg -i /root/nodewhy.deb; systemctl is-active nodewhy")
	c.Sh(lab.Node1, "PATH=$PATH:/sbin dpkg --purge nodewhy")
	if left := c.Exec(lab.Node1, "sh", "-c", "pgrep -x nodewhy-agent; find /etc /usr/bin "+historyDir+" -name '*nodewhy*'").Stdout; left != "" {
		t.Errorf("purging left:\n%s", left)
	}
}

func TestGoInstallFromAGitURL(t *testing.T) {
	const module = "github.com/nodewhy/nodewhy"
	dir := t.TempDir()
	repository := filepath.Join(dir, "nodewhy.git")
	run := func(wantExit int, command ...string) string {
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "GOBIN="+dir, "GOPRIVATE=github.com/nodewhy", "CGO_ENABLED=0", "GIT_ALLOW_PROTOCOL=file",
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
		return outputOf(t, wantExit, cmd)
	}
	// A repository of the working tree, so that it is the tree that is tested, committed or not.
	git := []string{"git", "--git-dir=" + repository, "--work-tree=" + lab.Path("."), "-c", "user.name=test", "-c", "user.email=test@localhost"}
	run(0, "git", "init", "--bare", "--initial-branch=main", repository)
	run(0, append(git, "add", "--all")...)
	run(0, append(git, "commit", "--no-gpg-sign", "--message=test")...)
	commit := strings.TrimSpace(run(0, append(git, "rev-parse", "--short=12", "HEAD")...))

	run(0, "go", "install", module+"/agent/cmd/nodewhy@"+commit)
	nodewhy := filepath.Join(dir, "nodewhy")
	mustMention(t, run(0, nodewhy, "--version"), commit)
	mustMention(t, run(0, nodewhy, "reasons"), "RuntimeDown")
	log := filepath.Join(dir, "kubelet.log")
	const line = `E0102 15:04:05.000000 1 log.go:32] "RunPodSandbox from runtime service failed" err="plugin type=\"flannel\" failed (add): open /run/flannel/subnet.env: no such file or directory"`
	if err := os.WriteFile(log, []byte(line+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	mustMention(t, run(0, nodewhy, "explain", log), "FlannelSubnetEnvMissing")
}
