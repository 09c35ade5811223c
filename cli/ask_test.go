package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"
)

// askCluster returns the flag for an API server with one Node, whose agent can't be reached. Its clock is a day ahead.
func askCluster(t *testing.T) string {
	t.Helper()
	now := time.Now().Add(24 * time.Hour).UTC()
	node := fmt.Sprintf(`{"metadata": {"name": "a"}, "spec": {"unschedulable": true},
		"status": {"conditions": [{"type": "Ready", "status": "True"},
		{"type": "CNIFault", "status": "True", "reason": "IPAMExhausted", "message": "None is free. Fix: free some",
		"lastHeartbeatTime": %q}]}}`, now.Format(time.RFC3339))
	const (
		agent = `{"metadata": {"name": "agent", "namespace": "ops", "ownerReferences": [{"kind": "DaemonSet"}],
			"labels": {"app.kubernetes.io/name": "nodewhy", "app.kubernetes.io/component": "agent"}},
			"spec": {"hostNetwork": true, "hostPID": true}}`
		stuck = `{"metadata": {"name": "web", "namespace": "shop"}, "spec": {"nodeName": "a"}, "status": {"phase": "Pending"}}`
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", now.Format(http.TimeFormat))
		answer, found := map[string]string{
			"nodes/a": node, "nodes": `{"items": [` + node + `]}`, "namespaces/ops/pods": `{"items": [` + agent + `]}`,
			"namespaces/shop/pods/web": stuck, "namespaces/shop/pods": `{"items": [` + stuck + `]}`,
			"/apis/apps/v1/namespaces/shop/deployments": `{"items": [{"metadata": {"name": "front"}}]}`,
		}[strings.TrimPrefix(r.URL.Path, "/api/v1/")]
		switch {
		case found:
			fmt.Fprint(w, answer)
		case path.Base(r.URL.Path) == "nope":
			http.NotFound(w, r)
		default:
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, `{"apiVersion": "v1", "kind": "Status", "code": 403, "message": "User u cannot do that"}`)
		}
	}))
	t.Cleanup(server.Close)
	useCluster(t)
	return " --server=" + server.URL
}

func TestAskingWithFewPermissions(t *testing.T) {
	cluster := askCluster(t)
	operate(t, "", "kubectl-nodewhy node node/a"+cluster, 1, "cordoned", "CRITICAL  IPAMExhausted", "free some", "This is all",
		"permission to list pods in the whole cluster", "0s ago: CNIFault=True")
	operate(t, "", "nodewhy node a -n ops -o json"+cluster, 1,
		`"partial": "this needs permission to get and create pods/portforward in the namespace ops`)
	operate(t, "", "nodewhy node a -n ops --snapshot"+cluster, 2, "pods/portforward", "nodewhy snapshot")
	operate(t, "", "kubectl-nodewhy -n shop pod web"+cluster, 1,
		"It is the node.", "IPAMExhausted", "permission to list events in the namespace shop")
	operate(t, "", "nodewhy pod web -n shop -o json"+cluster, 1, `"verdict": "node"`, `"findings": [`)
	operate(t, "", "nodewhy pod deploy/front -n shop"+cluster, 2, "permission to get deployments in the namespace shop")
	operate(t, "", "nodewhy fleet"+cluster, 1, "1 with a fault; 1 cordoned", "permission to list events")
}

func TestAskingForWhatIsNotThere(t *testing.T) {
	cluster := askCluster(t)
	operate(t, "", "nodewhy pod nope"+cluster, 2, "there is no pod nope in the namespace default")
	operate(t, "", "nodewhy node nope"+cluster, 2, "there is no Node nope")
	operate(t, "", "nodewhy diff nope a"+cluster, 2, "no Node nope, and no such file")
	operate(t, "", "nodewhy diff nope.json a"+cluster, 2, "nope.json: no such file")
	operate(t, "", "nodewhy node ../secrets"+cluster, 2, "is not a Node's name")
	operate(t, "", "nodewhy pod web -n a/b"+cluster, 2, "is not a namespace's name")
	gone := httptest.NewServer(nil)
	gone.Close()
	operate(t, "", "nodewhy pod web --server="+gone.URL, 2, "If the API server is down")
	operate(t, "", "nodewhy pod", 2, "takes a pod's name")
	operate(t, "", "nodewhy reach nope svc/api:80"+cluster, 2, "there is no pod nope in the namespace default")
	operate(t, "", "nodewhy reach web api:99999"+cluster, 2, "1 to 65535")
}

func TestNamesAreCompleted(t *testing.T) {
	cluster := askCluster(t)
	for typed, want := range map[string]string{
		"node a": "a", "canary a": "a", "diff a": "a", "pod -n shop w": "web", "pod -n shop deploy/f": "deploy/front", "pod -n shop deploy f": "front",
		"reach -n shop w": "web", "reach -n shop web s": "svc/", "reach -n shop web pod/w": "pod/web:",
		"pod -n shop sta": "statefulset/", "fleet --context c": "c", "reasons PodNetw": "PodNetworkFault",
	} {
		command, rest, _ := strings.Cut(typed, " ")
		if command != "reasons" {
			command += cluster
		}
		if got := operate(t, "", "kubectl_complete-nodewhy "+command+" "+rest, 0); !strings.HasPrefix(got, want+"\n:") {
			t.Errorf("%s: %q, want %s", typed, got, want)
		}
	}
}

func TestDiffOfSnapshots(t *testing.T) {
	const healthy, sick = " ../agent/promises/testdata/snapshots/healthy.json", " example.json"
	operate(t, "", "nodewhy diff"+healthy+healthy, 0, "0 differences")
	operate(t, "", "nodewhy diff"+sick+healthy, 1, "CNIConfigShadowed", "10-calico.conflist", "(none)")
	operate(t, "", "nodewhy diff -o json"+healthy+sick, 1, `"topic": "findings"`)
	operate(t, `{"version": 1, "nodeName": "n", "time": "2026-01-02T03:04:05Z", "sources": []}`, "nodewhy diff -"+healthy, 3,
		"only one side could read")
	operate(t, "", "nodewhy diff - -", 2, "only one")
	operate(t, "junk", "nodewhy diff -"+healthy, 2, "standard input", "not a snapshot")
}
