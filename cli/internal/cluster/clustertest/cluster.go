// Package clustertest simulates an API server with many Nodes, each with an agent behind a port-forward.
package clustertest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/nodewhy/nodewhy/cli/internal/cluster"
)

// Cluster has the Ready Nodes n0, n1, ..., each with a running agent.
type Cluster struct {
	Nodes int
	// Edit changes a Node and its agent's pod. It may be nil.
	Edit func(number int, node *corev1.Node, agent *corev1.Pod)
	// Answer is what a node's agent serves. It returns "" for an agent that hangs up.
	Answer func(number int) string
	// IsForbidden refuses every port-forward.
	IsForbidden bool
}

// Start serves the cluster until the test ends.
func (c Cluster) Start(t testing.TB) *cluster.Client {
	t.Helper()
	nodes, pods := c.objects()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch resource := path.Base(r.URL.Path); {
		case resource == "nodes":
			_ = json.NewEncoder(w).Encode(nodes) // the client reports a broken answer
		case resource == "pods":
			_ = json.NewEncoder(w).Encode(pods) // as above
		case resource != "portforward":
			fmt.Fprint(w, "{}")
		case c.IsForbidden:
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 403, "message": "User u cannot do that"}`)
		case r.Method != http.MethodPost:
			http.Error(w, "no WebSockets", http.StatusBadRequest)
		default:
			number, _ := strconv.Atoi(path.Base(path.Dir(r.URL.Path))[1:])
			forward(w, r, c.Answer(number))
		}
	}))
	t.Cleanup(server.Close)
	client, err := cluster.New(&rest.Config{Host: server.URL, Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func (c Cluster) objects() (nodes corev1.NodeList, pods corev1.PodList) {
	for number := range c.Nodes {
		name := fmt.Sprint("n", number)
		node := corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}
		agent := corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Name: name, Namespace: metav1.NamespaceSystem, OwnerReferences: []metav1.OwnerReference{{Kind: "DaemonSet"}},
				Labels: map[string]string{"app.kubernetes.io/name": "nodewhy", "app.kubernetes.io/component": "agent"},
			},
			Spec: corev1.PodSpec{NodeName: name, HostNetwork: true, HostPID: true, Containers: []corev1.Container{{Name: cluster.AgentContainer}}},
			Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{
				Name: cluster.AgentContainer, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
			}}},
		}
		if c.Edit != nil {
			c.Edit(number, &node, &agent)
		}
		nodes.Items, pods.Items = append(nodes.Items, node), append(pods.Items, agent)
	}
	return nodes, pods
}

// forward plays kubelet's end of a port-forward, and the agent behind it.
func forward(w http.ResponseWriter, r *http.Request, body string) {
	if _, err := httpstream.Handshake(r, w, []string{portforward.PortForwardProtocolV1Name}); err != nil {
		return
	}
	conn := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replySent <-chan struct{}) error {
		go func() {
			<-replySent
			defer stream.Close()
			if stream.Headers().Get(corev1.StreamType) != corev1.StreamTypeData {
				return
			}
			if _, err := http.ReadRequest(bufio.NewReader(stream)); err == nil && body != "" {
				fmt.Fprintf(stream, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
			}
		}()
		return nil
	})
	if conn != nil {
		<-conn.CloseChan()
		_ = conn.Close()
	}
}
