package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// laptop has kubectl with our plugin, and the administrator's credentials.
type laptop struct {
	*lab.Cluster
	plugins string
	// identity has the flags with which nodewhy acts as someone else.
	identity []string
}

// installByHelm returns once both agents run.
func installByHelm(t *testing.T) laptop { return installOn(t, lab.Start(t)) }

func installOn(t *testing.T, c *lab.Cluster, helmFlags ...string) laptop {
	c.Discard()
	c.ImportImage()
	helmInstall(c, "nodewhy", helmFlags...)
	l := laptop{Cluster: c, plugins: t.TempDir()}
	for _, name := range []string{"kubectl-nodewhy", "kubectl_complete-nodewhy"} {
		c.Must(os.Symlink(lab.Path("bin/nodewhy"), filepath.Join(l.plugins, name)))
	}
	c.AgentPod(lab.Node1)
	c.AgentPod(lab.Node2)
	return l
}

func (l laptop) kubectl(args ...string) *exec.Cmd {
	cmd := l.Command("/proc/"+l.PID(lab.ControlPlane)+"/root/usr/local/bin/kubectl", args...)
	cmd.Env = append(cmd.Env, "PATH="+l.plugins+":"+os.Getenv("PATH"))
	return cmd
}

// nodewhy starts sooner than kubectl, so it is the one to poll with.
func (l laptop) nodewhy(args ...string) *exec.Cmd {
	return l.Command(lab.Path("bin/nodewhy"), slices.Concat(args, l.identity)...)
}

// askJSON takes any exit status that comes with an answer.
func askJSON[Answer any](l laptop, args ...string) (answer Answer, err error) {
	cmd := l.nodewhy(append(args, "--output=json")...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, _ := cmd.Output()
	if err := json.Unmarshal(stdout, &answer); err != nil {
		return answer, fmt.Errorf("%w: %s", err, &stderr)
	}
	return answer, nil
}

type podAnswer struct {
	Verdict, Summary  string
	Evidence, NotSeen []string
	Findings          []lab.Finding
	Siblings          struct{ Working, Failing int }
}

// awaitVerdict waits until `pod` gives a verdict that mentions a text. On the way it may not be able
// to tell, or see the pod run for a moment, but it must never put the blame anywhere else.
func (l laptop) awaitVerdict(target, verdict, mentions string, flags ...string) (answer podAnswer) {
	l.T.Helper()
	l.Eventually(lab.Patience, "the verdict "+verdict+" on "+target, func() (err error) {
		answer, err = askJSON[podAnswer](l, append([]string{"pod", target}, flags...)...)
		// Where the node drops its traffic, a pod that runs gets the verdict "node".
		isAboutToFail := verdict != "running" && strings.HasPrefix(answer.Summary, "It runs, but")
		switch {
		case err != nil:
			return err
		case !isAboutToFail && !slices.Contains([]string{verdict, "unknown", "running"}, answer.Verdict):
			l.T.Errorf("%s: the verdict is not %s: %+v", target, verdict, answer)
		case answer.Verdict != verdict || !strings.Contains(fmt.Sprint(answer), mentions):
			return fmt.Errorf("no %q in %+v", mentions, answer)
		}
		return nil
	})
	l.T.Logf("%s: %s: %s", target, answer.Verdict, answer.Summary)
	return answer
}

type nodeChange struct{ What string }

type nodeAnswer struct {
	Partial  string
	Findings []struct {
		Reason  string
		Changes []nodeChange
	}
	History []struct {
		Reason       string
		Since, Until time.Time
	}
}

// TestFromAStuckPodToItsCause is what someone on call does from a laptop.
func TestFromAStuckPodToItsCause(t *testing.T) {
	const reason = "CNIPluginMissing"
	l := installByHelm(t)
	tenantPod(l.Cluster, "default", "mistaken", tenantImage, `"command": ["/nope"],`, "")
	l.Sh(lab.ControlPlane, "systemctl stop kube-scheduler")
	l.Must(l.Create("/api/v1/namespaces/default/pods", podJSON("unplaced", "", "")))
	l.AwaitClear(lab.Node1)
	l.awaitVerdict("mistaken", "pod", "no such file or directory")

	l.Sh(lab.Node1, "keep "+labConflist+"; sed s/portmap/portmop/ /root/kept"+labConflist+" >"+labConflist)
	l.awaitVerdict("unplaced", "cluster", "scheduler")
	l.AwaitCondition(lab.Node1, "CNIFault", "True", reason, lab.Patience)
	l.CreatePod(lab.Pod{Name: "stuck"})
	l.awaitVerdict("stuck", "node", reason)
	text := outputOf(t, lab.ExitCritical, l.kubectl("nodewhy", "pod", "stuck", "-n", "default"))
	t.Log("kubectl nodewhy pod stuck\n" + text)
	mustMention(t, text, "It is the node.", reason, "portmop", labConflist)
	// The node's fault is not theirs.
	l.awaitVerdict("mistaken", "pod", "no such file or directory")
	l.awaitVerdict(lab.Resident(lab.Node1), "running", "")

	sick, err := askJSON[nodeAnswer](l, "node", lab.Node1)
	l.Must(err)
	namesFile := func(change nodeChange) bool { return strings.Contains(change.What, labConflist) }
	if len(sick.Findings) == 0 || sick.Findings[0].Reason != reason || !slices.ContainsFunc(sick.Findings[0].Changes, namesFile) {
		t.Errorf("%s is not among the changes of %s: %+v", labConflist, reason, sick)
	}
	saved := filepath.Join(t.TempDir(), "sick.json")
	snapshot := outputOf(t, 0, l.nodewhy("node", lab.Node1, "--snapshot"))
	l.Must(os.WriteFile(saved, []byte(snapshot), 0o600))
	mustMention(t, snapshot, `"build": `)
	mustMention(t, outputOf(t, lab.ExitCritical, l.nodewhy("check", "--from", saved)), reason)
	text = outputOf(t, lab.ExitCritical, l.nodewhy("diff", lab.Node1, lab.Node2))
	t.Log("kubectl nodewhy diff\n" + text)
	mustMention(t, text, "CNI config "+labConflist)

	l.Sh(lab.Node1, "restore "+labConflist)
	// These fill the time for which the finding is held.
	mustMention(t, outputOf(t, 0, l.kubectl("__complete", "nodewhy", "node", "")), lab.Node1+"\n"+lab.Node2+"\n")
	l.refusalsNameThePermission()
	l.Eventually(lab.Patience, "the finding to be history", func() error {
		cured, err := askJSON[nodeAnswer](l, "node", lab.Node1)
		for _, ended := range cured.History {
			if ended.Reason == reason && ended.Until.After(ended.Since) && !ended.Since.IsZero() {
				return nil
			}
		}
		return fmt.Errorf("%+v: %w", cured, err)
	})
}

func (l laptop) refusalsNameThePermission() {
	l.Must(l.Create("/apis/rbac.authorization.k8s.io/v1/clusterroles",
		[]byte(`{"metadata": {"name": "looks"}, "rules": [{"apiGroups": [""], "resources": ["nodes", "pods", "events"], "verbs": ["get", "list"]}]}`)))
	l.Must(l.Create("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
		[]byte(`{"metadata": {"name": "looks"}, "roleRef": {"kind": "ClusterRole", "name": "looks"}, "subjects": [{"kind": "User", "name": "onlooker"}]}`)))
	refusal, _ := l.nodewhy("pod", "stuck", "--as=nobody").CombinedOutput()
	mustMention(l.T, string(refusal), "needs permission to get pods in the namespace default")
	l.Eventually(lab.Patience, "the conditions to stand in for the report", func() error {
		answer, err := askJSON[nodeAnswer](l, "node", lab.Node1, "--as=onlooker")
		if !strings.Contains(answer.Partial, "needs permission to get and create pods/portforward in the namespace kube-system") {
			return fmt.Errorf("%+v: %w", answer, err)
		}
		return nil
	})
}

// TestAPodThatIsCutOff has pods whose status shows nothing wrong, or only a timeout.
func TestAPodThatIsCutOff(t *testing.T) {
	lab.Long(t)
	l := installByHelm(t)
	const probe = `"readinessProbe": {"tcpSocket": {"port": 80}, "periodSeconds": 1, "initialDelaySeconds": 3},`
	l.AwaitClear(lab.Node1)
	l.Sh(lab.Node1, "iptables -I OUTPUT -o cni0 -p tcp --dport 80 -j DROP")
	l.Must(l.Create(defaultPods, podJSON("probed", probe, onNode1)))
	l.awaitVerdict("probed", "unknown", "gets no answer")
	l.DeletePod("probed")

	resident := lab.Resident(lab.Node1)
	l.Must(l.Ping())
	l.awaitVerdict(resident, "running", "")
	// This is only a warning, since the next pod to start gets a new bridge.
	l.Sh(lab.Node1, "ip link delete cni0")
	l.Must(lab.Not(l.Ping(), "the pod still reaches node2"))
	l.awaitVerdict(resident, "node", "PodLinkBroken")
	mustMention(t, outputOf(t, lab.ExitCritical, l.nodewhy("pod", resident)), "It is the node.")
	l.awaitVerdict(lab.Resident(lab.Node2), "running", "")
}

// podSpec is a busybox pod's, with more fields for its container and its spec, each ending in a comma.
func podSpec(container, spec string) string {
	if !strings.Contains(container, `"image"`) {
		container += fmt.Sprintf(`"image": %q,`, tenantImage)
	}
	if !strings.Contains(spec, "terminationGracePeriodSeconds") {
		spec += `"terminationGracePeriodSeconds": 1,`
	}
	return fmt.Sprintf(`{%s "dnsPolicy": "Default", "containers": [{%s "name": "main"}]}`, spec, container)
}

func podJSON(name, container, spec string) []byte {
	return fmt.Appendf(nil, `{"metadata": {"name": %q}, "spec": %s}`, name, podSpec(container, spec))
}
