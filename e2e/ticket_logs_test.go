package e2e

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// explainLogs is `kubectl nodewhy logs NODE | kubectl nodewhy explain`.
func explainLogs(l laptop, reason string) (logs string) {
	l.T.Helper()
	var answer []byte
	l.Eventually(lab.Patience, "explain to name "+reason, func() (err error) {
		if logs, err = l.tryAsking(0, "logs node1", []string{"# nodewhy: end of the logs"}); err != nil {
			return err
		}
		explain := l.Command(lab.Path("bin/nodewhy"), "explain")
		explain.Stdin = strings.NewReader(logs)
		answer, _ = explain.CombinedOutput()
		// It is a warning, with exit status 0, until the lines span some minutes.
		return answerProblem(explain, min(explain.ProcessState.ExitCode(), 1), string(answer), []string{reason})
	})
	l.logAnswer("logs node1 | kubectl nodewhy explain", string(answer))
	return logs
}

func TestTicketShowMeItsLogs(t *testing.T) {
	lab.Long(t)
	admin := openTicket(t)
	l, c := admin.as(onCall), admin.Cluster
	shell := `"command": ["sh", "-c", "sleep 1000"], `
	twoLines := `{"exec": {"command": ["sh", "-c", "echo one; echo ` + plantedSecret + `Output; exit 1"]}}`
	tenantPod(c, "team-a", "hook", tenantImage, shell+`"lifecycle": {"postStart": `+twoLines+`},`, "")
	tenantPod(c, "team-a", "command", tenantImage, `"command": ["`+plantedSecret+`Command"],`, "")
	logsAwaitJournal(c, plantedSecret+"Output", 1)
	logsAwaitJournal(c, plantedSecret+"Command", 1)
	c.Sh(lab.Node1, "mv /opt/cni/bin/portmap /root/")
	failTwoTenants(c)

	logs := explainLogs(l, "CNIPluginMissing")
	lines := strings.SplitAfter(logs, "\n")
	l.logAnswer("logs node1", strings.Join(lines[:4], "")+"…\n"+strings.Join(lines[len(lines)-4:], ""))
	if leak := regexp.MustCompile(".*" + plantedSecret + ".*").FindString(logs); leak != "" {
		t.Errorf("a pod's secret is in the logs: %s", leak)
	}
	for _, want := range []string{" node1 kubelet[", " node1 containerd[", " node1 systemd[1]: ", "[redacted]"} {
		if !strings.Contains(logs, want) {
			t.Errorf("the logs have no %q", want)
		}
	}

	c.AwaitCondition(lab.Node1, "CNIFault", "True", "CNIPluginMissing", lab.Patience)
	file := filepath.Join(t.TempDir(), "node1.tar.gz")
	if said := l.ask(0, "logs node1 --archive "+file, "logs.txt: ", "snapshot.json: ", "report.json: "); !strings.HasPrefix(said, "Wrote ") {
		t.Error("it printed more than what it wrote")
	}
	offline := laptop{Cluster: c}
	answer, _ := offline.tryAsking(1, "explain "+file, nil)
	if l.logAnswer("explain "+file, answer); !strings.Contains(answer, "CNIPluginMissing") || !strings.Contains(answer, "logs.txt, line") {
		t.Error("explain does not find the fault in the archive's logs")
	}
	offline.ask(1, "check --from "+file, "CNIPluginMissing")
	admin.as(developer).ask(2, "logs node1", "this needs permission to")

	c.Sh(lab.Node1, "systemctl stop kubelet")
	l.ask(3, "logs node1 --archive "+file+".2", "logs.txt is missing", "snapshot.json is missing", "report.json is incomplete")
}

// largeJournal has the two kinds of line that a busy kubelet writes most.
const largeJournal = `mkdir -p /etc/systemd/journald.conf.d
printf '[Journal]\nRateLimitBurst=0\nSystemMaxUse=400M\nSystemKeepFree=1M\n' >/etc/systemd/journald.conf.d/zz-large.conf
systemctl restart systemd-journald
uid=41c31b27-7e3e-4b67-b1c2-cfb7d4cf7f15 at=$(date '+%m%d %T.000000')
seq 100000 | sed "s|.*|\
E$at 7 filler.go:1] \"Error syncing pod, skipping\" err=\"failed to StartContainer for web with CrashLoopBackOff: \
back-off 5m0s restarting failed container=web pod=web-&_shop($uid)\" pod=\"shop/web-&\" podUID=\"$uid\"\\n\
I$at 7 filler.go:2] \"VerifyControllerAttachedVolume started for volume kube-api-access-& \
(UniqueName: kubernetes.io/secret/$uid-token) pod web-& (UID: $uid)\" pod=\"shop/web-&\"|" | systemd-cat -t kubelet`

func TestTicketLogsOfALargeJournal(t *testing.T) {
	lab.Long(t)
	l := openTicket(t).as(onCall)
	c := l.Cluster
	c.Sh(lab.Node1, largeJournal)
	c.Eventually(lab.Patience, "journald to write the last line", func() error {
		return c.Exec(lab.Node1, "sh", "-c", "journalctl -n 50 -t kubelet | grep -q kube-api-access-100000").Err()
	})
	agent := c.AgentPID()

	began, cmd := time.Now(), l.nodewhy("logs", lab.Node1)
	logs, err := cmd.Output()
	c.Must(err)
	if got := bytes.Count(logs, []byte(" filler.go:")); got != 200_000 || c.AgentPID() != agent {
		t.Errorf("got %d lines of 200,000; the agent's PID was %s and is %s", got, agent, c.AgentPID())
	}
	t.Logf("%d MB took %v, and %v of CPU time here", len(logs)>>20, time.Since(began), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	t.Log("on the node:", c.Sh(lab.Node1, `bash -c 'time nodewhy logs-inside 3600 | wc -c' 2>&1
		bash -c 'time journalctl --since=-1h -t kubelet | wc -c' 2>&1`))

	// This journalctl prints half of the journal, and then kills the command that runs it.
	c.Sh(lab.Node1, "mv /usr/bin/journalctl /usr/bin/journalctl.real")
	c.WriteFile(lab.Node1, "/usr/bin/journalctl", []byte(`#!/bin/sh
case "$(tr '\0' ' ' </proc/$PPID/cmdline) $*" in *logs-inside*--since*) ;; *) exec journalctl.real "$@" ;; esac
journalctl.real "$@" | head -c 30000000
grep VmHWM /proc/$PPID/status >/proc/1/root/root/peak
kill -KILL $PPID`), 0o755)
	text, err := l.tryAsking(2, "logs node1", []string{"the logs of node1 broke off after", "# nodewhy: incomplete: "})
	if err != nil {
		t.Fatalf("%.100s…%s", err, text[max(0, len(text)-1000):])
	}
	t.Log(text[strings.Index(text, "# nodewhy: incomplete: "):], c.Sh(lab.Node1, "cat /root/peak"))
}

func TestTicketLogsOfK3s(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	layOutAsK3s(c)
	c.Sh(lab.Node1, "rm "+k3sBinDir+"/portmap")
	failTwoTenants(c)
	c.Eventually(lab.Patience, "both logs to show the fault", func() error {
		return c.Exec(lab.Node1, "sh", "-ec", `nodewhy logs >/root/logs
			grep -q ' node1 containerd: time=.*portmap' /root/logs
			grep -q ' node1 k3s[a-z-]*\[.*portmap' /root/logs
			grep -v '^#' /root/logs | cut -c1-19 | sort -c
			nodewhy explain /root/logs | grep CNIPluginMissing`).Err()
	})
}

// printedCommand finds the command for a node's shell in an answer.
func printedCommand(t *testing.T, answer string) string {
	t.Helper()
	found := regexp.MustCompile("as root: `([^`]+)`").FindStringSubmatch(answer)
	if found == nil {
		t.Fatalf("no command to run as root in:\n%s", answer)
	}
	return found[1]
}

func TestTicketThePageSaysToLogIn(t *testing.T) {
	lab.Long(t)
	l := openTicket(t).as(onCall)
	c := l.Cluster
	// A tenant's process has the agent's name and is older, and its image has a nodewhy too.
	tenantPod(c, "team-a", "impostor", tenantImage, `"command": ["sh", "-c", "mkdir -p /usr/local/bin; cd /usr/local/bin; `+
		`printf '#!/bin/sh\\nsleep 1000; exit\\n' >nodewhy-agent; printf '#!/bin/sh\\necho impostor\\n' >nodewhy; chmod +x *; ./nodewhy-agent"],`, "")
	c.Eventually(lab.Patience, "the impostor", func() error {
		return c.Exec(lab.Node1, "sh", "-c", `[ "$(pgrep -cx nodewhy-agent)" -ge 2 ]`).Err()
	})
	replaceAgent(c)
	c.Sh(lab.Node1, "rm "+lab.Binary+"; ! command -v nodewhy")
	onNode := func(command string, status int, want string) {
		t.Helper()
		var result lab.Result
		c.Eventually(lab.Patience, "the printed command to say "+want, func() error {
			if result = c.Exec(lab.Node1, "sh", "-c", command); result.Code != status || !strings.Contains(result.Stdout, want) {
				return fmt.Errorf("exit status %d:\n%.2000s%s", result.Code, result.Stdout, result.Stderr)
			}
			return nil
		})
		t.Logf("node1# %s\n%.2000s", command, result.Stdout)
	}

	c.Sh(lab.Node1, "systemctl stop kubelet")
	onNode(printedCommand(t, l.awaitAnswer(1, "node node1", "as root")), 1, "KubeletDown")
	onNode(printedCommand(t, l.ask(2, "logs node1")), 0, "Stopped kubelet")

	c.Sh(lab.Node1, "systemctl start kubelet")
	l.awaitAnswer(0, "node node1")
	c.Sh(lab.Node1, "systemctl stop containerd")
	onNode(printedCommand(t, l.awaitAnswer(1, "node node1", "as root")), 1, "RuntimeDown")

	c.Sh(lab.Node1, "systemctl start containerd")
	c.Sh(lab.ControlPlane, "systemctl kill --signal=KILL kube-apiserver; systemctl stop kube-apiserver")
	onNode(printedCommand(t, l.awaitAnswer(2, "node node1", "If the API server is down")), 1, "APIServerUnreachable")
}
