package e2e

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

func (l laptop) helmUpgrade(flags ...string) *exec.Cmd {
	return l.Command("helm", append([]string{"upgrade", "nodewhy", lab.Path("deploy/helm/nodewhy"), "--namespace=kube-system", "--reuse-values"}, flags...)...)
}

func (l laptop) awaitRollout(daemonSet string) {
	l.Kubectl("--namespace=kube-system", "rollout", "status", "daemonset/"+daemonSet, "--timeout="+lab.Patience.String())
}

func TestTicketATypoInTheConfig(t *testing.T) {
	lab.Long(t)
	l := openTicket(t)
	l.awaitRollout("nodewhy")
	l.as(onCall).awaitAnswer(0, "fleet", "2 healthy")
	before := []string{l.AgentPod(lab.Node1), l.AgentPod(lab.Node2)}
	survivors := func() int {
		return len(slices.DeleteFunc(slices.Clone(before), func(pod string) bool { return l.PodRuns(pod) != nil }))
	}

	for typo, want := range map[string]string{
		"config.probes.enable=false":            "enable",
		"config.reasons.IpamLeak.enabled=false": "did you mean IPAMLeak?",
	} {
		helm := l.helmUpgrade("--set=" + typo)
		output, _ := helm.CombinedOutput()
		l.Must(answerProblem(helm, 1, string(output), []string{want}))
		t.Logf("$ helm upgrade ... --set %s\n%s", typo, output)
	}
	if survivors() != 2 {
		t.Fatal("a refused upgrade replaced an agent")
	}

	// Only the agent can see this mistake.
	outputOf(t, 0, l.helmUpgrade("--set=config.sweepInterval=10ms"))
	l.as(onCall).awaitAnswer(3, "fleet", "1 healthy", "sweepInterval: must be 1s or more")
	l.Consistently(restartHold, "the rollout to stop at the first node", func() error {
		if survivors() != 1 {
			return errors.New("the other agent was replaced too")
		}
		return nil
	})

	outputOf(t, 0, l.Command("helm", "rollback", "nodewhy", "--namespace=kube-system"))
	l.awaitRollout("nodewhy")
	l.as(onCall).awaitAnswer(0, "fleet", "2 healthy")
}

func TestTicketOurOwnNames(t *testing.T) {
	lab.Long(t)
	l := openTicket(t, "--set=fullnameOverride=doctor,serviceAccount.name=medic,commonLabels.team=platform")
	l.AwaitClear(lab.Node1)
	l.as(onCall).awaitAnswer(0, "fleet", "2 healthy")
	l.as(onCall).awaitAnswer(0, "node node1")
	l.as(onCall).awaitAnswer(0, "canary node1", "the pod worked")
	l.Kubectl("create", "rolebinding", "edit", "-n", "shop", "--clusterrole=edit", "--group="+developer)
	l.as(developer).awaitAnswer(0, "canary node1 -n shop", "the pod worked")
	l.AwaitWitness()
	tokenIsConfined(l.Cluster, strings.TrimPrefix(l.AgentPod(lab.Node1), "kube-system/"))

	addDownNode(l.Cluster)
	outputOf(t, 0, l.Command("helm", "uninstall", "nodewhy", "--namespace=kube-system"))
	l.Must(noConditionsLeft(l.Cluster))
}

// It uses nothing but the files of `make dist`.
func TestTicketInstallFromARelease(t *testing.T) {
	lab.Long(t)
	if err := lab.Make("dist", "PLATFORMS=linux_"+runtime.GOARCH, "VERSION=v1.2.3"); err != nil {
		t.Fatal(err)
	}
	release := t.TempDir()
	if err := os.CopyFS(release, os.DirFS(lab.Path("dist/release"))); err != nil {
		t.Fatal(err)
	}
	c := lab.Start(t)
	c.Discard()
	inRelease := func(cmd *exec.Cmd) string {
		cmd.Dir = release
		return outputOf(t, 0, cmd)
	}
	read := func(name string) []byte {
		content, err := os.ReadFile(release + "/" + name)
		c.Must(err)
		return content
	}
	t.Log(inRelease(exec.Command("sha256sum", "--check", "SHA256SUMS")))
	for _, node := range []string{lab.Node1, lab.Node2} {
		c.WriteFile(node, "/root/image.tar", read("nodewhy_v1.2.3_image.tar"), 0o644)
		c.Sh(node, "ctr -n k8s.io images import /root/image.tar")
	}
	inRelease(c.Command("helm", "install", "nodewhy", "nodewhy-1.2.3.tgz", "--namespace=kube-system"))
	c.AgentPod(lab.Node1)
	c.AwaitClear(lab.Node1)
	mustMention(t, c.Kubectl("--namespace=kube-system", "get", "daemonset/nodewhy", "--show-labels"), "app.kubernetes.io/version=v1.2.3")

	platform := "_v1.2.3_linux_" + runtime.GOARCH
	archive := "kubectl-nodewhy" + platform + ".tar.gz"
	mustMention(t, string(read("krew/nodewhy.yaml")), archive, strings.Fields(inRelease(exec.Command("sha256sum", archive)))[0])
	inRelease(exec.Command("tar", "-xf", archive))
	plugin := release + "/nodewhy"
	mustMention(t, outputOf(t, 0, c.Command(plugin, "--version")), "v1.2.3")
	c.Eventually(lab.Patience, "the plugin to get a healthy report", func() error { return c.Command(plugin, "node", lab.Node1).Run() })

	info, err := buildinfo.ReadFile(plugin)
	c.Must(err)
	wants := []string{`"nodewhy-agent"`, `"nodewhy-witness"`, "pkg:golang/k8s.io/client-go@v"}
	for _, module := range info.Deps {
		wants = append(wants, fmt.Sprintf(`"name": %q,`+"\n"+`      "version": %q`, module.Path, module.Version))
	}
	mustMention(t, string(read("nodewhy"+platform+".cdx.json")), wants...)
}
