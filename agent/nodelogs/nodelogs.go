// Package nodelogs is the part of `nodewhy logs` that runs on the node. It writes the logs as one text with no secrets.
// The agent's binary does not have it.
package nodelogs

import (
	"errors"
	"time"

	"github.com/nodewhy/nodewhy/agent"
	"github.com/nodewhy/nodewhy/internal/config"
)

// Command is the hidden command that `nodewhy logs NODE` runs in the agent's pod. Its only argument is a number of seconds.
// The chart's admission policy allows on-call staff exactly that, so the command must never take a path or a name.
const Command = "logs-inside"

// Heartbeat is how often Serve sends something while it has no lines.
const Heartbeat = 5 * time.Second

// ErrNotANode means that there is no kubelet on this machine.
var ErrNotANode = errors.New("this machine is not a Kubernetes node (no kubelet found)")

// Options say which logs to write.
type Options struct {
	Config config.Config
	Look   agent.LookOptions
	Since  time.Duration
}
