//go:build linux

package cni

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/known"
)

const (
	// stagger is how long to wait for one plugin before starting the next. Running them one at a time
	// saves memory, but one that hangs must not use up the others' time.
	stagger = 200 * time.Millisecond
	// A failure may end without the file changing, so it is retried with exponential backoff. The first
	// retry is within the hold time, so a single slow answer raises nothing.
	minBackoff = 5 * time.Second
	maxBackoff = 5 * time.Minute
	// maxAnswers bounds the answers kept, as paths come and go with upgrades.
	maxAnswers = 1024
)

// inspector finds plugins, and asks each version of a file for its VERSION once.
type inspector struct {
	root    *host.Root
	timeout time.Duration

	mu      sync.Mutex
	answers map[string]answer
}

// answer is what one version of a plugin did.
type answer struct {
	plugin facts.CNIPlugin
	// files are the plugin and its loader or interpreter, which can come and go by itself.
	files host.Seen
	// retryAt is zero once it has answered.
	retryAt time.Time
	backoff time.Duration
}

func newInspector(root *host.Root) *inspector {
	return &inspector{root: root, timeout: versionTimeout, answers: map[string]answer{}}
}

// validates reports whether a runtime that validates plugins would take the config.
func (in *inspector) validates(ctx context.Context, config facts.CNIConfig, dirs []string) bool {
	calls := topLevel(config)
	plugins := in.inspectAll(ctx, calls, dirs)
	return len(calls) > 0 && !slices.ContainsFunc(calls, func(call facts.CNIBinary) bool {
		plugin := plugins[call.Name]
		mayAnswer := plugin.State == facts.PluginAnswers ||
			plugin.State == facts.PluginUnknown || plugin.State == facts.PluginNotAsked
		return plugin.Refuses(call) || !mayAnswer
	})
}

func (in *inspector) inspectAll(ctx context.Context, binaries []facts.CNIBinary, dirs []string) map[string]facts.CNIPlugin {
	plugins := map[string]facts.CNIPlugin{}
	pending := map[string]chan facts.CNIPlugin{}
	for _, binary := range binaries {
		if _, seen := plugins[binary.Name]; seen {
			continue
		}
		plugin, info, settled := in.cached(binary, dirs)
		plugins[binary.Name] = plugin
		if settled {
			continue
		}
		result, done := make(chan facts.CNIPlugin, 1), make(chan struct{})
		pending[binary.Name] = result
		go func() {
			defer close(done)
			result <- in.ask(ctx, plugin.Path, info)
		}()
		select {
		case <-done:
		case <-time.After(stagger):
		}
	}
	for name, result := range pending {
		plugins[name] = <-result
	}
	return plugins
}

// cached returns what is known about a plugin without running it, and whether that is final.
func (in *inspector) cached(binary facts.CNIBinary, dirs []string) (plugin facts.CNIPlugin, info fs.FileInfo, settled bool) {
	plugin, info = find(in.root, binary, dirs)
	switch {
	case plugin.State != facts.PluginNotAsked:
	case info.Mode()&0o111 == 0:
		plugin.State, plugin.Detail = facts.PluginNoExecBit, "its mode is "+info.Mode().String()
	case in.isOnNoExecMount(plugin.Path):
		plugin.State, plugin.Detail = facts.PluginNoExecMount, "its file system is mounted noexec"
	case !known.IsNeverRun(binary.Name):
		earlier := in.earlier(plugin.Path)
		if mustRetry := !earlier.retryAt.IsZero() && !time.Now().Before(earlier.retryAt); earlier.files == nil || mustRetry {
			return plugin, info, false
		}
		plugin = earlier.plugin
	}
	return plugin, info, true
}

// earlier returns the last answer of this version of the file, if there is one.
func (in *inspector) earlier(path string) answer {
	in.mu.Lock()
	earlier := in.answers[path]
	in.mu.Unlock()
	if !earlier.files.Unchanged(in.root) {
		return answer{}
	}
	return earlier
}

// isOnNoExecMount looks through PID 1's root if it can, because our own copy of a
// mount keeps the flags that it had when we started.
func (in *inspector) isOnNoExecMount(path string) bool {
	ours, err := in.root.Resolve(path)
	if err == nil && in.root.Dir() == "/" { // below any other root, Resolve has followed the links
		ours, err = filepath.EvalSymlinks(ours)
	}
	if err != nil {
		return false
	}
	var stat unix.Statfs_t
	hosts := in.root.Join("/proc/1/root", strings.TrimPrefix(ours, in.root.Dir()))
	answered := unix.Statfs(hosts, &stat) == nil || unix.Statfs(ours, &stat) == nil
	return answered && stat.Flags&unix.ST_NOEXEC != 0
}

// ask waits for the file to settle, runs it, and remembers what it did.
func (in *inspector) ask(ctx context.Context, path string, info fs.FileInfo) facts.CNIPlugin {
	changing := facts.CNIPlugin{State: facts.PluginUnknown, Path: path, Detail: "it is being written"}
	select {
	case <-time.After(untilSettled(info)):
	case <-ctx.Done():
	}
	if !host.SameVersion(info, statOrNil(in.root, path)) {
		return changing
	}
	program := in.root.Program(path)
	result := answer{files: host.Seen{path: info}}
	if program.Interpreter != "" {
		result.files[program.Interpreter] = statOrNil(in.root, program.Interpreter)
	}
	result.plugin = askVersion(ctx, in.root, path, program, in.timeout)
	if result.plugin.State == facts.PluginHung {
		result.plugin.Written = host.Changed(info).UTC()
	}
	if !host.SameVersion(info, statOrNil(in.root, path)) {
		return changing
	}
	if ctx.Err() != nil {
		return result.plugin
	}
	if result.plugin.State != facts.PluginAnswers {
		result.backoff = min(max(2*in.earlier(path).backoff, minBackoff), maxBackoff)
		result.retryAt = time.Now().Add(result.backoff)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.answers) >= maxAnswers {
		clear(in.answers)
	}
	in.answers[path] = result
	return result.plugin
}
