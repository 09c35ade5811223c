package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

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
		return answerProblem(explain, 1, string(answer), []string{reason})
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
	tenantPod(c, "shop", "hook", tenantImage, shell+`"lifecycle": {"postStart": `+twoLines+`},`, "")
	tenantPod(c, "shop", "command", tenantImage, `"command": ["`+plantedSecret+`Command"],`, "")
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
	l.ask(0, "logs node1 --archive "+file, "logs.txt: ", "snapshot.json: ", "report.json: ")
	offline := laptop{Cluster: c}
	offline.ask(1, "explain "+file, "CNIPluginMissing")
	offline.ask(1, "check --from "+file, "CNIPluginMissing")
	admin.as(developer).ask(2, "logs node1", "this needs permission to")

	c.Sh(lab.Node1, "systemctl stop kubelet")
	l.ask(3, "logs node1 --archive "+file+".2", "logs.txt is missing", "snapshot.json is missing", "report.json is incomplete")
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
	tenantPod(c, "shop", "impostor", tenantImage, `"command": ["sh", "-c", "mkdir -p /usr/local/bin; cd /usr/local/bin; `+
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
