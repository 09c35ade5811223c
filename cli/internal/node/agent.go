package node

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/onhost"
	"github.com/nodewhy/nodewhy/cli/internal/cluster"
	"github.com/nodewhy/nodewhy/internal/agentapi"
)

const (
	defaultPort = 20260
	// silentTimeout is for a node whose kubelet has stopped reporting, and is unlikely to answer.
	silentTimeout = 3 * time.Second
)

// Snapshot returns what the node's agent last saw, as `nodewhy snapshot` would print it.
func (a Asker) Snapshot(ctx context.Context, name string) ([]byte, error) {
	node, err := a.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	snapshot, err := a.ask(ctx, node, agentapi.SnapshotPath)
	if err != nil {
		return nil, fmt.Errorf("no snapshot of %s: %w\nLog in to the node, and run this as root: `%s`", name, err, onhost.Snapshot)
	}
	return snapshot, nil
}

// Facts returns what the node's agent last saw.
func (a Asker) Facts(ctx context.Context, name string) (*facts.Snapshot, error) {
	node, err := a.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	return decodeSnapshot(a.ask(ctx, node, agentapi.SnapshotPath))
}

// FactsFrom is Facts for a caller that has already read the Node, and its pods that have the agent's labels.
func (a Asker) FactsFrom(ctx context.Context, node corev1.Node, pods []corev1.Pod) (*facts.Snapshot, error) {
	return decodeSnapshot(a.askAmong(ctx, node, pods, agentapi.SnapshotPath))
}

// decodeSnapshot does not check the digest, as snapshotfile.Read would: nobody has edited an answer, and there may be thousands.
func decodeSnapshot(body []byte, err error) (*facts.Snapshot, error) {
	if err != nil {
		return nil, err
	}
	var snapshot facts.Snapshot
	switch err := json.Unmarshal(body, &snapshot); {
	case err != nil:
		return nil, fmt.Errorf("the agent's answer is not a snapshot: %w", err)
	case snapshot.Version != facts.SnapshotVersion:
		return nil, fmt.Errorf("the agent's snapshot has version %d, and this nodewhy reads %d", snapshot.Version, facts.SnapshotVersion)
	}
	return &snapshot, nil
}

// ReportFrom returns the agent's report, for a caller that has already read the node's pods that have the agent's labels.
func (a Asker) ReportFrom(ctx context.Context, node corev1.Node, pods []corev1.Pod) (*finding.AgentReport, error) {
	return decodeReport(a.askAmong(ctx, node, pods, agentapi.ReportPath))
}

func decodeReport(body []byte, err error) (*finding.AgentReport, error) {
	if err != nil {
		return nil, err
	}
	var state finding.AgentReport
	switch err := json.Unmarshal(body, &state); {
	case err != nil:
		return nil, fmt.Errorf("the program on the agent's port is not nodewhy: %w", err)
	case state.Time.IsZero():
		return nil, errors.New("the agent is starting, and has no report yet")
	case state.Version != finding.ReportVersion:
		return nil, fmt.Errorf("the agent's report has version %d, and this nodewhy reads %d", state.Version, finding.ReportVersion)
	}
	return &state, nil
}

// ask uses a port-forward, which arrives on the node's loopback. So the report is not exposed to the
// network, and the API server decides who may read it.
func (a Asker) ask(ctx context.Context, node corev1.Node, path string) ([]byte, error) {
	pods, err := a.Client.PodsOnNode(ctx, node.Name, cluster.AgentSelector, a.AgentNamespace)
	if err != nil {
		return nil, err
	}
	return a.askAmong(ctx, node, pods, path)
}

// askAmong asks the agent, which is one of the pods.
func (a Asker) askAmong(ctx context.Context, node corev1.Node, pods []corev1.Pod, path string) ([]byte, error) {
	agent, found := cluster.FindAgent(pods)
	if !found {
		return nil, errors.New("no pod of nodewhy's DaemonSet is on this node")
	}
	timeout := a.Client.Timeout()
	if KubeletIsSilent(node) {
		timeout = min(timeout, silentTimeout)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	began := time.Now()
	body, err := a.forward(ctx, agent, path)
	name := agent.Namespace + "/" + agent.Name
	switch {
	case err == nil, apierrors.IsForbidden(err):
		return body, err
	case strings.Contains(err.Error(), "socat not found"):
		// cri-dockerd forwards ports with socat. The other runtimes do it themselves.
		return nil, fmt.Errorf("the container runtime of %s needs socat for port-forwarding, and can't find it. "+
			"Install socat there, or get the report with `kubectl exec -n %s %s -c %s -- nodewhy status`",
			node.Name, agent.Namespace, agent.Name, cluster.AgentContainer)
	case KubeletIsSilent(node):
		return nil, errors.New("kubelet has stopped reporting, and the agent can only be reached through kubelet")
	case cluster.ContainerStatus(agent, cluster.AgentContainer).State.Running == nil:
		return nil, fmt.Errorf("the agent's pod %s is not running", name)
	case time.Since(began) >= timeout:
		return nil, fmt.Errorf("the agent's pod %s did not answer in %s, through kubelet and the runtime", name, timeout)
	default:
		return nil, fmt.Errorf("asking the agent's pod %s, through kubelet and the runtime: %w", name, err)
	}
}

func (a Asker) forward(ctx context.Context, agent corev1.Pod, path string) ([]byte, error) {
	port := int32(defaultPort)
	for _, declared := range cluster.Container(agent, cluster.AgentContainer).Ports {
		if declared.Name == "metrics" {
			port = declared.ContainerPort
		}
	}
	return cluster.Forward(ctx, a.Client, agent, port, func(conn io.ReadWriter) ([]byte, error) { return httpGet(conn, path) })
}

// httpGet returns what the agent at the other end of a connection serves at a path.
func httpGet(conn io.ReadWriter, path string) ([]byte, error) {
	if _, err := fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n", path); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, agentapi.MaxReportBytes))
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("it answered %s: %.200s", response.Status, bytes.TrimSpace(body))
	}
	return body, nil
}
