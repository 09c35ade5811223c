package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/cli"
	"github.com/nodewhy/nodewhy/internal/buildinfo"
)

// operate runs a command line, and checks its exit status and that its output mentions each of wants.
func operate(t *testing.T, stdin, commandLine string, wantExit int, wants ...string) (stdout string) {
	t.Helper()
	var out, errOut strings.Builder
	if exit := cli.Main(t.Context(), cli.Args(strings.Fields(commandLine)), strings.NewReader(stdin), &out,
		&errOut); exit != wantExit {
		t.Errorf("%s: exit status %d, want %d\n%s%s", commandLine, exit, wantExit, &out, &errOut)
	}
	for _, want := range wants {
		if !strings.Contains(out.String()+errOut.String(), want) {
			t.Errorf("%s: no %q in:\n%s%s", commandLine, want, &out, &errOut)
		}
	}
	return out.String()
}

// useCluster makes KUBECONFIG name a cluster of one faulty Node, and returns whether that has been cleaned.
func useCluster(t *testing.T) *atomic.Bool {
	t.Helper()
	var cleaned atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPatch {
			cleaned.Store(true)
		}
		if r.URL.Path != "/api/v1/nodes" || cleaned.Load() || r.FormValue("labelSelector") != "" {
			fmt.Fprint(w, "{}")
			return
		}
		fmt.Fprintf(w, `{"items": [{"metadata": {"name": "a"}, "status": {"conditions": [
			{"type": "CNIFault", "status": "True", "reason": "IPAMExhausted",
			"lastHeartbeatTime": %q}]}}]}`, time.Now().Format(time.RFC3339))
	}))
	t.Cleanup(server.Close)
	kubeconfig := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(kubeconfig, fmt.Appendf(nil,
		"current-context: c\ncontexts: [{name: c, context: {cluster: c}}]\nclusters: [{name: c, cluster: "+
			"{server: %q}}]\n", server.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", kubeconfig)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	return &cleaned
}

func TestFleetCommand(t *testing.T) {
	useCluster(t)
	operate(t, "", "nodewhy fleet", 1, "CRITICAL  IPAMExhausted   1 node")
	operate(t, "", "nodewhy fleet -l no=match", 3, "0 nodes")
	operate(t, "", "nodewhy fleet --context other", 2, "other")
	operate(t, "", "nodewhy fleet --kubeconfig /no/such/file", 2, "/no/such/file")

	operate(t, "", "/bin/kubectl-nodewhy", 1, "IPAMExhausted")
	operate(t, "", "kubectl-nodewhy.exe --context c -o json", 1, `"reason": "IPAMExhausted"`)
	operate(t, "", "kubectl-nodewhy --context c cleanup --dry-run", 0, "dry run")
	operate(t, "", "kubectl-nodewhy --help", 0, "reasons")

	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	operate(t, "", "nodewhy fleet", 2, "no cluster is configured")
}

func TestCleanupAsksFirst(t *testing.T) {
	cleaned := useCluster(t)
	operate(t, "", "nodewhy cleanup", 2, "from 1 node", "Go ahead?", "--yes")
	operate(t, "n\n", "nodewhy cleanup", 2, "nothing was changed")
	if out := operate(t, "y\n", "nodewhy cleanup --dry-run --yes -o json", 0, `"dryRun": true`); !json.Valid([]byte(out)) {
		t.Errorf("not JSON: %s", out)
	}
	if cleaned.Load() {
		t.Fatal("it changed a Node without consent")
	}
	operate(t, "Yes\n", "nodewhy cleanup", 0, "Done")
	operate(t, "", "nodewhy cleanup", 0, "Nothing to clean up")
}

func TestStatusCommand(t *testing.T) {
	var state atomic.Pointer[finding.AgentReport]
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(state.Load()) }))
	t.Setenv("NODEWHY_ADDRESS", agent.Listener.Addr().String())
	operate(t, "", "nodewhy status", 3, "starting")

	report := finding.Report{Version: finding.ReportVersion, Node: "a", Time: time.Now()}
	down := finding.Finding{Reason: finding.RuntimeDown, Severity: finding.Critical, Evidence: []string{"a log line"},
		Fix: "start it"}
	state.Store(&finding.AgentReport{Report: report, Pending: []finding.Pending{{Finding: down, Why: "for 20s more"}}})
	operate(t, "", "nodewhy status", 0, "PENDING   RuntimeDown", "for 20s more", "a log line", "start it",
		"1 finding not yet confirmed")

	report.Time = time.Now().Add(-time.Hour)
	state.Store(&finding.AgentReport{Report: report})
	operate(t, "", "nodewhy status", 3, "stale")

	report.Findings = []finding.Finding{down}
	state.Store(&finding.AgentReport{Report: report})
	operate(t, "", "nodewhy status", 1, "CRITICAL  RuntimeDown", "a log line")
	operate(t, "", "nodewhy status -o json", 1, `"reason": "RuntimeDown"`)

	agent.Close()
	operate(t, "", "nodewhy status", 2, "no agent answers", "nodewhy check")
}

func TestReasonsCommand(t *testing.T) {
	operate(t, "", "nodewhy reasons", 0, "RuntimeDown", "CNIConfigMissing")
	operate(t, "", "nodewhy reasons -o json", 0, `"reason": "RuntimeDown"`)
	operate(t, "", "nodewhy reasons runtimedown", 0, "after 30 s", "Would replacing the node help?")
	operate(t, "", "nodewhy reasons RuntimeDown -o json", 0, `"holdSeconds": 30`, `"condition": "RuntimeFault"`)
	operate(t, "", "nodewhy reasons RuntimeDwn", 0, "RuntimeDown\n")
	operate(t, "", "nodewhy reasons not ready -o json", 0, `"kind": "symptom"`, `"reason": "KubeletDown"`)
	operate(t, "", "nodewhy reasons Nonsense", 2, "no reason or runbook matches")
	operate(t, "", "nodewhy reasons PodNetworkFault", 0, "(condition)", "IPForwardingDisabled", "kubectl nodewhy node NODE")
	operate(t, "", "nodewhy reasons controlplane -o json", 0, `"kind": "area"`, `"reason": "EtcdTimeouts"`)
	operate(t, "", "nodewhy reasons NodewhyAPIServerDown", 0, "(alert)", "APIServerUnreachable")
	operate(t, "", "nodewhy reasons RuntimeDownCleared", 0, "after 30 s")
}

func TestVersionCommand(t *testing.T) {
	operate(t, "", "nodewhy version", 0, buildinfo.Version(), runtime.Version())
	operate(t, "", "kubectl-nodewhy version -o json", 0, `"version": "`+buildinfo.Version())
}
