// Package logs gets a node's logs through the API server, with the user's own rights.
package logs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodewhy/nodewhy/agent/nodelogs"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/onhost"
	"github.com/nodewhy/nodewhy/cli/internal/cluster"
	"github.com/nodewhy/nodewhy/cli/internal/node"
	"github.com/nodewhy/nodewhy/internal/logline"
)

const (
	// binary is where the image has nodewhy.
	binary = "/usr/local/bin/nodewhy"
	// missedHeartbeats is how many the node may miss, on top of a request's timeout.
	missedHeartbeats = 3
	onTheNode        = "Log in to the node, and run this as root: `" + onhost.Logs + "`"
)

// Fetch writes a node's logs to out as they come. problems lists the logs that the node could not read.
//
// It runs a command in the agent's pod. The agent's port must not serve logs, because any process on the node can ask it.
func Fetch(ctx context.Context, asker node.Asker, target corev1.Node, since time.Duration, out io.Writer) (problems []string, err error) {
	pods, err := asker.Client.PodsOnNode(ctx, target.Name, cluster.AgentSelector, asker.AgentNamespace)
	if err != nil {
		return nil, err
	}
	agent, found := cluster.FindAgent(pods)
	if !found {
		return nil, fmt.Errorf("no pod of nodewhy's DaemonSet is on %s", target.Name)
	}
	command := []string{binary, nodelogs.Command, strconv.FormatFloat(math.Ceil(since.Seconds()), 'f', 0, 64)}
	problems, err = receive(ctx, out, asker.Client.Timeout()+missedHeartbeats*nodelogs.Heartbeat,
		func(ctx context.Context, stream io.Writer) error {
			return asker.Client.Exec(ctx, agent, cluster.AgentContainer, command, stream)
		})
	if broken, ok := errors.AsType[streamError](err); ok {
		return problems, broken.advise(target, agent)
	}
	return problems, err
}

// streamError is a failure at the node's end or on the way, as opposed to one of writing the output.
type streamError struct {
	cause error
	lines int
}

func (e streamError) Error() string {
	if errors.Is(e.cause, io.EOF) || errors.Is(e.cause, io.ErrUnexpectedEOF) {
		return "the connection was closed before the end"
	}
	return e.cause.Error()
}

func (e streamError) advise(target corev1.Node, agent corev1.Pod) error {
	name := agent.Namespace + "/" + agent.Name
	switch {
	case e.lines > 0:
		return fmt.Errorf("the logs of %s broke off after %d lines: %w\nTry again, with a shorter --since", target.Name, e.lines, e)
	case apierrors.IsForbidden(e.cause):
		return fmt.Errorf("%w\nThe chart's on-call role allows `logs`, on Kubernetes 1.30 or later", e)
	case strings.Contains(e.Error(), "unknown command"):
		return fmt.Errorf("the agent on %s is too old for this command; upgrade it", target.Name)
	// The command ran, and this is its own error.
	case strings.HasPrefix(e.Error(), "nodewhy: "):
		return fmt.Errorf("on %s: %s", target.Name, strings.TrimPrefix(e.Error(), "nodewhy: "))
	case node.KubeletIsSilent(target):
		return fmt.Errorf("kubelet on %s has stopped reporting, and the logs can only be read through kubelet\n%s", target.Name, onTheNode)
	default:
		return fmt.Errorf("reading the logs in the agent's pod %s, through kubelet and the runtime: %w\n%s", name, e, onTheNode)
	}
}

// receive unpacks what run sends, and writes its whole lines. It gives up when nothing has come for as long as timeout.
func receive(
	ctx context.Context, out io.Writer, timeout time.Duration, run func(context.Context, io.Writer) error,
) (problems []string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream := newBacklog(timeout)
	defer stream.end(context.Canceled)
	go func() { stream.end(run(ctx, stream)) }()

	text, err := gzip.NewReader(stream)
	if err != nil {
		return nil, streamError{cause: err}
	}
	text.Multistream(false) // the checksum is the end: a process on a sick node may be slow to exit
	const bufferBytes = 64 << 10
	lines, output := bufio.NewReaderSize(text, bufferBytes), bufio.NewWriterSize(out, bufferBytes)
	for count := 0; ; count++ {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return problems, output.Flush()
		}
		if err != nil {
			broken := streamError{cause: err, lines: count}
			if count > 0 {
				// So that a saved copy, or `explain` at the end of a pipe, knows it too.
				_, _ = output.WriteString(logline.IncompletePrefix + "the logs broke off here: " + broken.Error() + "\n")
			}
			return problems, errors.Join(output.Flush(), broken)
		}
		// The node has done this too, but a node must not be trusted with the user's terminal.
		shown := finding.Printable(string(line[:len(line)-1]), bufferBytes)
		if logline.IsNote(line) {
			if problem, found := logline.Incomplete([]byte(shown)); found {
				problems = append(problems, problem)
			}
		}
		_, _ = output.WriteString(shown) // the next write returns the same error
		if err := output.WriteByte('\n'); err != nil {
			return problems, err
		}
	}
}
