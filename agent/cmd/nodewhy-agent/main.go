// Command nodewhy-agent is `nodewhy run` without the other commands, so that it uses less memory on every node.
package main

import (
	"os"
	"runtime"

	"github.com/nodewhy/nodewhy/agent/command"
)

// /proc/self and /proc/net show the main thread's network namespace. This keeps every goroutine that enters a pod's off that thread.
func init() { runtime.LockOSThread() } //nolint:gochecknoinits // only init is sure to run on the main thread

func main() {
	root := command.NewRoot("nodewhy-agent", &command.Globals{})
	root.Short = "Run nodewhy's agent on a Kubernetes node. The other commands, such as check and status, are in nodewhy"
	root.CompletionOptions.DisableDefaultCmd = true
	if err := root.Execute(); err != nil {
		command.PrintError(os.Stderr, root.Name(), err)
		os.Exit(command.ExitUsage)
	}
}
