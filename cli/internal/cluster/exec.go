package cluster

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/klog/v2"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/nodewhy/nodewhy/checks/finding"
)

// Exec runs a command in a container, as `kubectl exec` does. If the command fails, the error has what it wrote to standard error.
// A nil error does not prove that all output arrived, because a connection that is closed early can look like success.
func (c *Client) Exec(ctx context.Context, pod corev1.Pod, container string, command []string, stdout io.Writer) error {
	request := c.request(http.MethodPost, Pods, pod.Namespace).Name(pod.Name).SubResource("exec").
		Param("container", container).Param("stdout", "true").Param("stderr", "true")
	for _, word := range command {
		request.Param("command", word)
	}
	websocket, err := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, request.URL().String())
	if err != nil {
		return err
	}
	spdy, err := remotecommand.NewSPDYExecutor(c.config, http.MethodPost, request.URL())
	if err != nil {
		return err
	}
	executor, err := remotecommand.NewFallbackExecutor(websocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return err
	}
	var stderr firstBytes
	// client-go would log that its streams were closed, also after a complete answer.
	quiet := klog.NewContext(ctx, klog.Logger{})
	err = executor.StreamWithContext(quiet, remotecommand.StreamOptions{Stdout: stdout, Stderr: &stderr})
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case apierrors.IsForbidden(err):
		return explain(err, "get and create", "pods/exec", pod.Namespace)
	case len(stderr) > 0:
		return errors.New(finding.Printable(strings.TrimSpace(string(stderr)), maxErrorBytes))
	default:
		return errors.New(finding.Printable(err.Error(), maxErrorBytes))
	}
}

// firstBytes keeps as much of what is written to it as an error may have.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), maxErrorBytes-len(*b))]...)
	return len(p), nil
}
