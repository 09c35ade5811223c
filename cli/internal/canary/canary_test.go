package canary

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/nodewhy/nodewhy/agent/canary/inside"
	"github.com/nodewhy/nodewhy/cli/internal/cluster"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
)

const (
	agentLabels = `"labels": {"app.kubernetes.io/name": "nodewhy", "app.kubernetes.io/component": "agent"},
		"ownerReferences": [{"kind": "DaemonSet"}]`
	agentPod = `{"metadata": {"namespace": "ops", ` + agentLabels + `},
		"spec": {"hostNetwork": true, "hostPID": true, "imagePullSecrets": [{"name": "pull"}],
		"containers": [{"name": "nodewhy", "image": "ours:1"}]}}`
	impostorPod = `{"metadata": {"namespace": "tenant", ` + agentLabels + `},
		"spec": {"containers": [{"name": "nodewhy", "image": "theirs:1"}]}}`
	calicoPod = `{"metadata": {"namespace": "calico-system"},
		"spec": {"hostNetwork": true, "containers": [{"name": "calico-node"}]}}`
	admitted  = `"startTime": "2026-01-02T03:04:05Z"`
	allWorked = `{"stages": [{"name": "dns", "status": "pass"}]}`
	silentDNS = `{"stages": [{"name": "dns", "status": "fail"}], "dnsSilent": true}`
)

func terminated(reason, message string) string {
	return fmt.Sprintf(`"containerStatuses": [{"name": "canary", "state": {"terminated": {"reason": %q, "message": %q}}}]`, reason,
		message)
}

func condition(name, status, reason string) string {
	return fmt.Sprintf(`{"type": %q, "status": %q, "reason": %q, "message": "it\u001b[2J broke"}`, name, status, reason)
}

// fakeAPI is an API server that does what a real one can't be made to on cue. The e2e tests use a real one.
type fakeAPI struct {
	// These are JSON without its brackets.
	pods, status, events, services, limitRanges, conditionsBefore, conditionsAfter string
	// forbidden is a verb and a resource. lostCreate makes the pod and answers with an error.
	forbidden               string
	lostCreate, deleteFails bool
	onPoll                  func()
	// refusal is what admission says to the pod.
	refusal string
	options Options

	mu      sync.Mutex
	created string
	exists  bool
}

func (c *fakeAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	verb, resource := map[string]string{"GET": "list", "POST": "create", "DELETE": "delete"}[r.Method], path.Base(r.URL.Path)
	if parent := path.Base(path.Dir(r.URL.Path)); parent == "pods" || parent == "nodes" {
		verb, resource = strings.Replace(verb, "list", "get", 1), parent
	}
	switch call := verb + " " + resource; {
	case call == c.forbidden:
		http.Error(w, fmt.Sprintf(`User "u" cannot %s resource %q`, verb, resource), http.StatusForbidden)
	case call == "create selfsubjectrulesreviews":
		fmt.Fprint(w, "{}")
	case call == "get nodes" && c.created == "":
		fmt.Fprintf(w, `{"status": {"conditions": [%s]}}`, c.conditionsBefore)
	case call == "get nodes":
		fmt.Fprintf(w, `{"status": {"conditions": [%s]}}`, c.conditionsAfter)
	case call == "list nodes":
		const node = `{"metadata": {"name": %q}, "spec": {"podCIDRs": ["10.244.1.0/24"]},
			"status": {"conditions": [{"type": "Ready", "status": %q}]}}`
		fmt.Fprintf(w, `{"items": [`+node+`,`+node+`,`+node+`]}`, "node1", "True", "down", "Unknown", "up", "True")
	case verb == "list":
		fmt.Fprintf(w, `{"items": [%s]}`, map[string]string{"pods": c.pods, "events": c.events, "services": c.services,
			"limitranges": c.limitRanges}[resource])
	case verb == "create" && c.refusal != "":
		http.Error(w, c.refusal, http.StatusForbidden)
	case verb == "create":
		body, _ := io.ReadAll(r.Body)
		c.created, c.exists = string(body), true
		if c.lostCreate {
			w.WriteHeader(http.StatusGatewayTimeout)
		}
		fmt.Fprint(w, "{}")
	case !c.exists:
		http.NotFound(w, r)
	case verb == "get":
		if c.onPoll != nil {
			c.onPoll()
		}
		fmt.Fprintf(w, `{"status": {%s}}`, c.status)
	case c.deleteFails:
		w.WriteHeader(http.StatusInternalServerError)
	default:
		c.exists = false
		fmt.Fprint(w, "{}")
	}
}

// run returns all that the user is shown, with the error.
func (c *fakeAPI) run(ctx context.Context, t *testing.T, timeout time.Duration) (Report, string) {
	t.Helper()
	server := httptest.NewServer(c)
	client, err := cluster.New(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	printer := Printer{terminal.New(&out)}
	c.options.Node, c.options.Timeout = "node1", timeout
	one := newCanary(client, c.options, printer, peerCandidates(ctx, client))
	one.pollEvery, one.giveUpAfter = time.Millisecond, 0
	report, err := one.run(ctx)
	server.Close()
	if err != nil {
		fmt.Fprintln(&out, "error:", err)
	} else {
		printer.End(report, time.Now())
	}
	if c.exists != c.deleteFails {
		t.Errorf("the pod exists: %t", c.exists)
	}
	return report, out.String()
}

func TestWhatACanaryReports(t *testing.T) {
	worked := terminated("Completed", allWorked)
	const sandboxFails = `{"type": "Warning", "reason": "FailedCreatePodSandBox", "message": "no subnet.env"}`
	for name, c := range map[string]struct {
		cluster *fakeAPI
		timeout time.Duration
		fails   inside.StageName
		says    string
	}{
		"all works":            {cluster: &fakeAPI{status: worked}, says: "node1: the pod worked."},
		"Events are forbidden": {cluster: &fakeAPI{status: worked, forbidden: "list events"}, says: "the pod worked."},
		"a fault is raised late": {cluster: &fakeAPI{status: admitted, events: sandboxFails,
			conditionsAfter: condition("CNIFault", "True", "Late")}, fails: Sandbox, says: "Late   raised while the pod ran"},
		"kubelet is down": {cluster: &fakeAPI{conditionsBefore: condition("Ready", "Unknown", "NodeStatusUnknown")},
			timeout: time.Millisecond, fails: Admit, says: "NodeStatusUnknown"},
		"kubelet is full": {cluster: &fakeAPI{status: admitted + `, "phase": "Failed", "message": "out of pods"`}, fails: Admit,
			says: "out of pods"},
		"the pull fails": {
			cluster: &fakeAPI{status: admitted, events: `{"type": "Warning", "message": "no such image",
				"involvedObject": {"fieldPath": "spec"}},` + sandboxFails},
			fails: Image, says: "no such image",
		},
		"runc fails": {cluster: &fakeAPI{status: terminated("StartError", "runc said no")}, fails: Container,
			says: "runc said no"},
		"it is killed": {cluster: &fakeAPI{status: terminated("OOMKilled", "")}, fails: Results, says: "OOMKilled"},
		"DNS is silent": {cluster: &fakeAPI{status: terminated("Completed", silentDNS),
			services: `{"spec": {"ports": [{"port": 53}]}}`}, fails: inside.DNS, says: "failed at dns"},
		"whether DNS runs is shut": {cluster: &fakeAPI{status: terminated("Completed", silentDNS), forbidden: "list services"},
			fails: inside.DNS, says: "failed at dns"},
		"the cluster has no DNS": {cluster: &fakeAPI{status: terminated("Completed", silentDNS)}, says: "Not shown: dns"},
		"the pod can't be deleted": {cluster: &fakeAPI{status: worked, deleteFails: true}, fails: Delete,
			says: "kubectl delete pod --namespace ops nodewhy-canary-"},
		"the image is too old": {cluster: &fakeAPI{status: terminated("Error", `nodewhy: unknown command "canary-inside"`)},
			says: "error: the pod started, but the image ours:1"},
		"the answer to create lost": {cluster: &fakeAPI{lostCreate: true}, says: "error: could not create pods"},
	} {
		t.Run(name, func(t *testing.T) {
			c.cluster.pods = agentPod
			if c.timeout == 0 {
				c.timeout = time.Minute
			}
			report, shown := c.cluster.run(t.Context(), t, c.timeout)
			wantOK := c.fails == "" && !strings.HasPrefix(c.says, "error:")
			if report.stagesThat(inside.Fail) != string(c.fails) || report.OK != wantOK || !strings.Contains(shown, c.says) ||
				strings.Contains(shown, "\x1b") {
				t.Errorf("want a failure at %q, and %q; got:\n%s", c.fails, c.says, shown)
			}
		})
	}
}

func TestAnInterruptedCanaryDeletesItsPod(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	c := &fakeAPI{pods: agentPod, onPoll: interrupt}
	if report, shown := c.run(ctx, t, time.Minute); report.OK || c.created == "" || !strings.Contains(shown, "interrupted") {
		t.Errorf("got:\n%s", shown)
	}
}

func TestARefusalNamesThePermissionAndMakesNoPod(t *testing.T) {
	for _, call := range []string{"get nodes", "list nodes", "list pods", "get pods", "create pods", "delete pods"} {
		c := &fakeAPI{pods: agentPod, forbidden: call}
		if _, shown := c.run(t.Context(), t, time.Minute); !strings.Contains(shown, "needs permission to "+call) || c.created != "" {
			t.Errorf("without %s: %s", call, shown)
		}
	}
}

func TestThePodThatIsMade(t *testing.T) {
	c := &fakeAPI{pods: impostorPod + "," + agentPod + "," + calicoPod, status: terminated("Completed", allWorked)}
	c.run(t.Context(), t, time.Minute)
	for _, want := range []string{
		`"image":"ours:1"`, `{"name":"pull"}`, `"activeDeadlineSeconds":120`,
		`\"peers\":[{\"name\":\"up\",\"ranges\":[\"10.244.1.0/24\"]}]`, `\"unanswering\":\"Calico\"`,
	} {
		if !strings.Contains(c.created, want) {
			t.Errorf("no %s in %s", want, c.created)
		}
	}

	c = &fakeAPI{pods: impostorPod}
	if _, shown := c.run(t.Context(), t, time.Minute); c.created != "" || !strings.Contains(shown, "--image") {
		t.Errorf("with only a tenant's look-alike: %s", shown)
	}
}

func TestARealPull(t *testing.T) {
	worked := terminated("Completed", allWorked)
	c := &fakeAPI{pods: agentPod, status: worked}
	if _, shown := c.run(t.Context(), t, time.Minute); !strings.Contains(shown, "no pull was seen") || strings.Contains(c.created, "Always") {
		t.Errorf("without --pull: %s\n%s", shown, c.created)
	}
	c = &fakeAPI{pods: agentPod, status: worked, options: Options{Pull: true}}
	if _, shown := c.run(t.Context(), t, time.Minute); !strings.Contains(shown, "pulled from") || !strings.Contains(c.created, `Policy":"Always"`) {
		t.Errorf("with --pull: %s\n%s", shown, c.created)
	}

	c = &fakeAPI{pods: agentPod, status: worked, options: Options{PullImage: "app:1"}}
	c.onPoll = func() {
		if strings.Contains(c.created, "app:1") {
			c.status = `"podIP": "10.244.0.9", "containerStatuses": [{"name": "canary", "state": {"waiting":
				{"reason": "ImagePullBackOff", "message": "Back-off pulling image"}}}]`
			c.events = `{"type": "Warning", "reason": "Failed", "message": "proxyconnect tcp: refused", "involvedObject": {"fieldPath": "c"}},
				{"type": "Warning", "reason": "Failed", "message": "Error: ErrImagePull", "involvedObject": {"fieldPath": "c"}}`
		}
	}
	report, shown := c.run(t.Context(), t, time.Minute)
	if report.stagesThat(inside.Fail) != string(Pull) || !strings.Contains(shown, "proxyconnect") ||
		!strings.Contains(c.created, `"command":["/nodewhy-only-pulls-this-image"]`) {
		t.Errorf("with --pull-image: %s\n%s", shown, c.created)
	}
}
