package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodewhy/nodewhy/agent"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/internal/config"
	"github.com/nodewhy/nodewhy/internal/onnode"
)

// agentLabelsTimeout is how long we wait for the agent to give its Node's labels, before we ask the API server.
const agentLabelsTimeout = time.Second

// likeTheAgent takes the flags that were not given from an agent that runs here, so that `check` agrees with `status`.
func likeTheAgent(cmd *cobra.Command, g *globals, look *lookFlags) {
	if agent.IsLookChild() {
		return
	}
	running, flag, found := findAgent(g.Rootfs)
	if !found {
		return
	}
	given := cmd.Flags().Changed
	if !given("path.rootfs") && running.SharesRoot {
		g.Rootfs = running.File(flag("path.rootfs"))
	}
	if !given("node-name") {
		look.nodeName = flag("node-name")
	}
	if given("config") || flag("config") == "" {
		return
	}
	// The file may have been removed or broken since the agent started. The report is still useful without it.
	path := running.File(flag("config"))
	loaded, err := config.Load(path)
	if err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "nodewhy: going on without the running agent's", finding.Printable(err.Error(), 1024))
		return
	}
	g.ConfigFile, look.agentConfig = path, flag("config")
	if loaded.HasOverrides() {
		look.labels = agentLabels(cmd.Context(), flag("web.listen-address"))
	}
}

// findAgent also returns the values of the agent's flags.
func findAgent(root string) (running onnode.Agent, flag func(name string) string, found bool) {
	for _, running := range onnode.Agents(root) {
		run, args, err := newRoot().Find(running.Args)
		if err != nil || run.Name() != "run" {
			continue
		}
		run.FParseErrWhitelist.UnknownFlags = true // it may be a later release
		if run.ParseFlags(args) == nil {
			return running, func(name string) string { return run.Flag(name).Value.String() }, true
		}
	}
	return running, nil, false
}

// agentLabels returns nil if the agent does not answer. The agent remembers them while the API server is down.
func agentLabels(ctx context.Context, listenAddress string) map[string]string {
	ctx, cancel := context.WithTimeout(ctx, agentLabelsTimeout)
	defer cancel()
	_, port, _ := net.SplitHostPort(listenAddress)
	state, _ := agent.FetchReport(ctx, net.JoinHostPort("127.0.0.1", port), 0)
	return cmp.Or(state, &finding.AgentReport{}).OverrideLabels
}
