//go:build linux

package history

import (
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/agent/internal/host"
)

// Dir is the only place on the host that the agent writes to.
const Dir = "/var/lib/nodewhy"

// Host is the machine whose history is kept.
type Host struct {
	BootID string
	Booted time.Time
	// Locate returns our path to Dir. It may block. If it is nil, the history is kept in memory only.
	Locate func() (string, error)
	// IsShuttingDown is asked when the agent is told to stop.
	IsShuttingDown func() bool
}

// OnHost describes the real host.
func OnHost(root *host.Root, isStored bool) Host {
	read := func(path string) string {
		data, _ := root.ReadFile(path) // without it, a reboot or a shutdown is not recognized
		return strings.TrimSpace(string(data))
	}
	h := Host{
		BootID: read("/proc/sys/kernel/random/boot_id"), Booted: time.Now().Add(-clock(unix.CLOCK_BOOTTIME)),
		// Containers outlive the units. They are stopped by systemd-shutdown, whose name the kernel cuts short.
		IsShuttingDown: func() bool { return read("/proc/1/comm") == "systemd-shutdow" },
	}
	if isStored {
		h.Locate = func() (string, error) { return locate(root) }
	}
	return h
}

// locate goes through the mounts of the host's init, because the pod's and the unit's own are read-only. A hostPath
// volume or a StateDirectory would keep the agent from starting when the disk is full, read-only or hung.
func locate(root *host.Root) (string, error) {
	if view, err := root.SeenBy(1); err == nil {
		root = view
	} else if !host.IsAbsent(err) {
		return "", err
	}
	parent, err := root.Resolve(filepath.Dir(Dir))
	return filepath.Join(parent, filepath.Base(Dir)), err
}

// clock is zero if it can't be read.
func clock(id int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(id, &now)
	return time.Duration(now.Nano())
}
