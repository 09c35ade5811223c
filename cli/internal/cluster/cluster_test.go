package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

func clientOf(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := New(&rest.Config{Host: server.URL + "/proxy/cluster"})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestListPagesThroughAProxyThatThrottlesAndTrimsWhatItKeeps(t *testing.T) {
	var requests atomic.Int32
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		const page = `{"metadata": {"continue": %q}, "items": [{"metadata": {"name": %q}, "status": {"images": [{"names": ["x"]}]}}]}`
		switch {
		case r.URL.Path != "/proxy/cluster/api/v1/nodes" || r.FormValue("limit") != "200" || r.FormValue("labelSelector") != "a=b":
			t.Errorf("unexpected request: %s", r.URL)
		case requests.Add(1) == 2:
			w.WriteHeader(http.StatusTooManyRequests)
		case r.FormValue("continue") == "":
			fmt.Fprintf(w, page, "next", "first")
		default:
			fmt.Fprintf(w, page, "", "second")
		}
	})
	nodes, err := List[corev1.Node](t.Context(), client, Nodes, "", metav1.ListOptions{LabelSelector: "a=b"})
	if err != nil || len(nodes) != 2 || nodes[1].Name != "second" || nodes[0].Status.Images != nil {
		t.Errorf("got %+v, %v", nodes, err)
	}
}

func TestAnErrorNamesThePermissionAndIsSafeToPrint(t *testing.T) {
	for message, want := range map[string]string{
		`User u cannot get resource pods\u001b[2J`: "this needs permission to get pods in the namespace shop",
		`a policy denied the request\u001b[2J`:     "could not get pods in the namespace shop: a policy denied",
	} {
		client := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 403, "message": "%s"}`, message)
		})
		_, err := Get[corev1.Pod](t.Context(), client, Pods, "shop", "web")
		if !apierrors.IsForbidden(err) || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "\x1b") {
			t.Errorf("got %q, want %q", err, want)
		}
	}
}

func TestForwardReturnsWhenItsContextEnds(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	client := clientOf(t, func(http.ResponseWriter, *http.Request) { <-release })
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: "agent"}}
	_, err := Forward(ctx, client, pod, 80, func(stream io.ReadWriter) ([]byte, error) { return io.ReadAll(stream) })
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
