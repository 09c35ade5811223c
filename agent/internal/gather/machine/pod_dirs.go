//go:build linux

package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/known"
)

func init() { registry.Add(podDirsSource) }

func podDirsSource(env gather.Env) gather.Source {
	reader := &podDirReader{root: env.Root}
	return gather.Source{
		Name: "pod-directories", After: []string{gather.Processes, gather.Kubelet, gather.Runtime, kernelLogName},
		Uses: []string{gather.Ledger},
		Read: gather.Into(func(s *facts.Snapshot) *facts.Fact[[]facts.PodDir] { return &s.PodDirs }, reader.read),
	}
}

// mountsPeriod spaces out the reading of mount tables, which grow with every pod, while nothing looks wrong.
const mountsPeriod = time.Minute

// podDirReader asks the kernel whether kubelet and the runtime could write where they must. It writes nothing.
type podDirReader struct {
	root       *host.Root
	mountsRead time.Time
}

type dirState struct {
	device              uint64
	readOnly, immutable bool
	restrictions        []string
}

func statDir(resolved string) (dirState, error) {
	var (
		file       unix.Stat_t
		filesystem unix.Statfs_t
		extended   unix.Statx_t
	)
	fd, err := unix.Open(resolved, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return dirState{}, err
	}
	defer unix.Close(fd)
	if err := cmp.Or(unix.Fstat(fd, &file), unix.Fstatfs(fd, &filesystem)); err != nil {
		return dirState{}, err
	}
	_ = unix.Statx(fd, "", unix.AT_EMPTY_PATH, 0, &extended) // old kernels lack it
	var restrictions []string
	if filesystem.Flags&unix.ST_NOEXEC != 0 {
		restrictions = append(restrictions, "noexec")
	}
	if filesystem.Flags&unix.ST_NOSUID != 0 {
		restrictions = append(restrictions, "nosuid")
	}
	if filesystem.Flags&unix.ST_NODEV != 0 {
		restrictions = append(restrictions, "nodev")
	}
	return dirState{
		restrictions: restrictions, device: file.Dev, readOnly: filesystem.Flags&unix.ST_RDONLY != 0,
		immutable: extended.Attributes&unix.STATX_ATTR_IMMUTABLE != 0,
	}, nil
}

// writer is a daemon, with the directories that it writes to.
type writer struct {
	name string
	pid  int
	dirs []known.WrittenDir
}

// workerOf returns the daemon that makes containers: the runtime's engine, or else the runtime.
func workerOf(snapshot *facts.Snapshot) facts.Process {
	runtime := snapshot.Runtime.Value
	traits, _ := known.RuntimeOf(runtime.Kind)
	if engine, runs := snapshot.Processes.Value.OnHost(traits.Engine.Program); runs {
		return engine
	}
	return facts.Process{Name: string(runtime.Kind), PID: runtime.PID, Unit: runtime.Unit, Started: runtime.Started}
}

func kubeletOf(snapshot *facts.Snapshot) facts.Process {
	kubelet := snapshot.Kubelet.Value
	return facts.Process{Name: "kubelet", PID: kubelet.PID, Unit: kubelet.Unit, Started: kubelet.Started}
}

func writersOf(snapshot *facts.Snapshot) []writer {
	kubelet, runtime := snapshot.Kubelet.Value, snapshot.Runtime.Value
	logs := known.WrittenDir{Under: kubelet.Settings.PodLogsDir, Use: "pod logs"}
	traits, _ := known.RuntimeOf(runtime.Kind)
	worker := workerOf(snapshot)
	ofRuntime := writer{name: worker.Name, pid: worker.PID}
	expand := strings.NewReplacer("$ROOT", runtime.RootDir, "$STATE", runtime.StateDir, "$SNAPSHOTTER", runtime.Snapshotter)
	for _, dir := range append(slices.Clone(traits.Writes), logs) {
		dir.Under, dir.Path = expand.Replace(dir.Under), expand.Replace(dir.Path)
		ofRuntime.dirs = append(ofRuntime.dirs, dir)
	}
	pods := known.WrittenDir{Under: kubelet.Settings.RootDir, Path: "pods", Use: "pods' volumes"}
	return []writer{{name: "kubelet", pid: kubelet.PID, dirs: []known.WrittenDir{pods, logs}}, ofRuntime}
}

func (r *podDirReader) read(_ context.Context, snapshot *facts.Snapshot) facts.Fact[[]facts.PodDir] {
	if !snapshot.Runtime.IsPresent() {
		return gather.Inherit[[]facts.PodDir](snapshot.Runtime)
	}
	if snapshot.KernelLog.IsUnreadable() {
		return gather.Inherit[[]facts.PodDir](snapshot.KernelLog)
	}
	// Our own mounts are all read-only, so look at the host's.
	hostView, err := r.root.SeenBy(1)
	if err != nil {
		return facts.Absent[[]facts.PodDir]("can't read the host's mounts: " + err.Error())
	}
	failed := snapshot.KernelLog.Value.FailedFilesystems
	refusedBefore := slices.ContainsFunc(snapshot.PodDirs.Value, func(dir facts.PodDir) bool { return dir.Refusal != "" })
	readsMounts := len(failed) > 0 || refusedBefore || snapshot.Time.Sub(r.mountsRead).Abs() >= mountsPeriod
	if readsMounts {
		r.mountsRead = snapshot.Time
	}

	var dirs []facts.PodDir
	for _, w := range writersOf(snapshot) {
		v := view{root: r.root, pid: w.pid, hostView: hostView, failed: failed}
		v.roots = []string{snapshot.Kubelet.Value.Settings.RootDir, snapshot.Runtime.Value.RootDir}
		v.podsFail = len(snapshot.Ledger.Value.At(facts.StageCreate, facts.StageStart, facts.StageCrashing)) > 0
		v.files, err = r.root.SeenBy(w.pid)
		if err != nil { // it does not run, and would start with the host's mounts
			v.files, v.pid = hostView, 1
		}
		if readsMounts {
			v.mounts = readMounts(r.root, v.pid)
		}
		for _, written := range w.dirs {
			dir, err := v.describe(written)
			if host.IsAbsent(err) || errors.Is(err, fs.ErrPermission) {
				continue
			}
			if err != nil {
				return facts.Unreadable[[]facts.PodDir](fmt.Errorf("%s: %w", dir.Path, err))
			}
			dir.Writer = w.name
			dirs = append(dirs, dir)
		}
	}
	if len(dirs) == 0 {
		return facts.Absent[[]facts.PodDir]("none of kubelet's and the runtime's directories exists yet")
	}
	return facts.Present(dirs)
}

// view is the files as one writer sees them.
type view struct {
	root            *host.Root
	pid             int
	files, hostView *host.Root
	mounts          []mount
	failed          []facts.FailedFilesystem
	// roots are the directories from which containers get files.
	roots    []string
	podsFail bool
}

// nearest finds the directory, or else the one in which it would be made.
func nearest(files *host.Root, written known.WrittenDir) (dir string, state dirState, err error) {
	if !path.IsAbs(written.Under) {
		return "", state, fs.ErrNotExist
	}
	for dir = path.Join(written.Under, written.Path); ; dir = path.Dir(dir) {
		var resolved string
		resolved, err = files.Resolve(dir)
		if err == nil {
			state, err = statDir(resolved)
		}
		if err == nil {
			return path.Join("/", strings.TrimPrefix(resolved, files.Dir())), state, nil
		}
		if !host.IsAbsent(err) || dir == path.Clean(written.Under) {
			return dir, state, err
		}
	}
}

func (v *view) describe(written known.WrittenDir) (facts.PodDir, error) {
	at, state, err := nearest(v.files, written)
	dir := facts.PodDir{Path: at, Use: written.Use, OnlyPulls: written.OnlyPulls}
	shutDown := errors.Is(err, unix.EIO) // XFS then refuses even to describe a file
	if err != nil && !shutDown {
		return dir, err
	}
	refuses := shutDown || state.readOnly || state.immutable
	if slices.Contains(v.roots, written.Under) {
		dir.Restrictions = state.restrictions
	}
	mayRestrictPods := v.podsFail && len(dir.Restrictions) > 0
	if (refuses || mayRestrictPods) && v.mounts == nil {
		v.mounts = readMounts(v.root, v.pid)
	}
	m := mountOf(v.mounts, at, state.device)
	for _, failure := range v.failed {
		if failure.Device == m.kernelName(v.root) {
			dir.KernelSaid, dir.Since = failure.Line, failure.Time
		}
	}
	switch {
	case shutDown || m.stopped() || dir.KernelSaid != "":
		dir.Refusal = facts.FilesystemFailed
	case state.readOnly && slices.Contains(m.options, "ro"):
		dir.Refusal = facts.FilesystemReadOnly
	case state.readOnly:
		_, onHost, err := nearest(v.hostView, written)
		dir.Refusal, dir.OnlyForWriter = facts.MountReadOnly, err == nil && !onHost.readOnly
	case state.immutable:
		dir.Refusal = facts.DirImmutable
	case !mayRestrictPods:
		return dir, nil
	}
	dir.Mount, dir.Device, dir.Type = m.point, gather.Detail(m.source), m.kind
	return dir, nil
}
