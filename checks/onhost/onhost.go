// Package onhost holds the command that runs nodewhy in a node's own shell. All advice to log in to a node uses it.
package onhost

// A node that has only the DaemonSet has no nodewhy on its PATH. The binary is in the agent's container, which keeps
// running while kubelet, the runtime and the API server are down, and /proc shows that container's files to root.
//
// Any pod can name a process nodewhy-agent, and root must never run such a pod's file. So pgrep takes only a process of
// root's in the host's PID namespace. The PATH comes first, for a node that has the package. `sh -c` lets sudo go in front.
const (
	prefix = `sh -c 'PATH=$PATH:/proc/$(pgrep -xo -U0 --ns 1 --nslist pid nodewhy-agent)/root/usr/local/bin nodewhy `
	suffix = `'`
)

// The commands, each to be run as root.
const (
	Check    = prefix + "check" + suffix
	Snapshot = prefix + "snapshot" + suffix
	Logs     = prefix + "logs" + suffix
)

// RunCheck ends a sentence such as "Log in to the node, and ".
const RunCheck = "run this as root: `" + Check + "`"
