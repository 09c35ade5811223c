// Package agent is what runs on a node: the agent's loop, and a single look at the host.
// It is for nodewhy's own commands, and is not an API for other programs.
package agent

import (
	"os"
	"time"
)

// RunOptions are the flags of `run`.
type RunOptions struct {
	Rootfs, ConfigFile, NodeName string
	ListenAddress, WebConfigFile string
	Kubeconfig, APIServer        string
	Conditions, History          bool
}

// LookOptions are the flags of `check` and `snapshot`.
type LookOptions struct {
	Rootfs, ConfigFile, NodeName string
	Timeout                      time.Duration
	// Labels are those by which the config file's overrides select. If nil, they are read from the Node.
	Labels map[string]string
}

// childVariable is set in the environment of Look's child, to the Node's labels as JSON.
const childVariable = "NODEWHY_INTERNAL_CHILD"

// IsLookChild reports whether Look started this process, and so has already chosen its flags.
func IsLookChild() bool { return os.Getenv(childVariable) != "" }
