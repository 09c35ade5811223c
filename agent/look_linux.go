package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/gather/scripts"
	"github.com/nodewhy/nodewhy/agent/internal/gather/sources"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/internal/config"
	"github.com/nodewhy/nodewhy/internal/onnode"
)

const (
	// 1/wrapUpShare of --timeout is reserved for starting, cleaning up and printing.
	wrapUpShare = 6
	minTimeout  = time.Second
	// 1/labelsShare of --timeout may be spent on reading the Node's labels first.
	labelsShare = 3
)

func newEnv(rootfs, nodeName string) (gather.Env, error) {
	root, err := host.New(rootfs)
	if err != nil {
		return gather.Env{}, fmt.Errorf("--path.rootfs: %w", err)
	}
	return gather.Env{Root: root, NodeName: nodeName}, nil
}

// allSources returns the sources for a config whose overrides are applied.
func allSources(env gather.Env, fitted config.Config) []gather.Source {
	env.Paths, env.Catalogue, env.Probes = fitted.Paths, fitted.Catalogue, fitted.Probes
	env.ProbeTargets, env.WitnessNamespace = fitted.ProbeTargets, fitted.WitnessNamespace
	return append(sources.All(env), scripts.Sources(env, fitted.Scripts)...)
}

// Look reads the host in a child process. A read from a dead mount can block
// uninterruptibly, and then its process can't exit.
func Look(ctx context.Context, config config.Config, flags LookOptions) (*facts.Snapshot, error) {
	if flags.Timeout < minTimeout {
		return nil, fmt.Errorf("--timeout must be %s or more", minTimeout)
	}
	env, err := newEnv(flags.Rootfs, flags.NodeName)
	if err != nil {
		return nil, err
	}
	labels := flags.Labels
	if labelsJSON := os.Getenv(childVariable); labelsJSON != "" {
		_ = json.Unmarshal([]byte(labelsJSON), &labels) // without them, it reads the Node
		return lookHere(ctx, env, config, labels, flags.Timeout)
	}
	if err := onnode.CheckRoot(env.Root.Dir()); err != nil {
		return nil, err
	}
	labelsJSON, err := json.Marshal(labels)
	if err != nil {
		return nil, err
	}
	child := exec.CommandContext(ctx, "/proc/self/exe", "snapshot", "--path.rootfs="+flags.Rootfs, "--config="+flags.ConfigFile,
		"--node-name="+flags.NodeName, "--timeout="+flags.Timeout.String())
	var stderr strings.Builder
	child.Args[0], child.Env = os.Args[0], append(os.Environ(), childVariable+"="+string(labelsJSON))
	child.Stdin, child.Stderr = os.Stdin, &stderr // --config may name /dev/stdin
	output, err := child.StdoutPipe()
	if err != nil || child.Start() != nil {
		return lookHere(ctx, env, config, labels, flags.Timeout) // a node that is out of processes still gets its report
	}
	var snapshot facts.Snapshot
	if err := json.NewDecoder(output).Decode(&snapshot); err != nil {
		_ = output.Close()
		ended := child.Wait()
		return nil, fmt.Errorf("the process that reads the host failed: %w\n%s", cmp.Or(ended, err), stderr.String())
	}
	go func() { _ = child.Wait() }()
	return &snapshot, nil
}

// lookHere reads the host in this process. If labels is nil, it reads them from the Node.
func lookHere(ctx context.Context, env gather.Env, file config.Config, labels map[string]string, timeout time.Duration) (*facts.Snapshot, error) {
	return lookWith(ctx, env, file, labels, timeout, slices.Clone)
}

// LookForLogs reads only the facts that say where the node's logs are. The Env has the paths and rules of this node's config.
func LookForLogs(ctx context.Context, file config.Config, flags LookOptions) (gather.Env, *facts.Snapshot, error) {
	env, err := newEnv(flags.Rootfs, flags.NodeName)
	if err != nil {
		return env, nil, err
	}
	if err := onnode.CheckRoot(env.Root.Dir()); err != nil {
		return env, nil, err
	}
	snapshot, err := lookWith(ctx, env, file, flags.Labels, flags.Timeout, func(all []gather.Source) []gather.Source {
		return slices.DeleteFunc(gather.Only(gather.Logs, all), func(s gather.Source) bool { return s.Name == gather.Logs })
	})
	if err != nil {
		return env, nil, err
	}
	fitted, err := file.For(snapshot.OverrideLabels)
	env.Paths, env.Catalogue = fitted.Paths, fitted.Catalogue
	return env, snapshot, err
}

// lookWith is lookHere with only some of the sources.
func lookWith(
	ctx context.Context, env gather.Env, file config.Config, labels map[string]string, timeout time.Duration,
	wanted func([]gather.Source) []gather.Source,
) (*facts.Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout-timeout/wrapUpShare)
	defer cancel()
	gatherWith := func(ctx context.Context, choose func([]gather.Source) []gather.Source) (*facts.Snapshot, error) {
		fitted, err := file.For(labels)
		if err != nil {
			return nil, err
		}
		gatherer, err := gather.New(choose(allSources(env, fitted)), env.NodeName)
		if err != nil {
			return nil, err
		}
		defer gatherer.Close()
		return gatherer.Once(ctx), nil
	}
	if file.HasOverrides() && labels == nil {
		ctx, cancel := context.WithTimeout(ctx, timeout/labelsShare)
		defer cancel()
		first, err := gatherWith(ctx, func(all []gather.Source) []gather.Source { return gather.Only(gather.Node, all) })
		if err != nil {
			return nil, err
		}
		if node, read := first.Node.Get(); read {
			labels = file.Selecting(node.Labels)
		}
	}
	snapshot, err := gatherWith(ctx, wanted)
	if err == nil {
		snapshot.OverrideLabels = labels
	}
	return snapshot, err
}
