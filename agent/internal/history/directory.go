//go:build linux

package history

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/agent/internal/host"
)

const (
	historyFile = "history"
	// newFile replaces historyFile once it is complete.
	newFile = "history.new"
	// heartbeatFile has a fixed size and is overwritten in place, which most file systems allow when they are full.
	heartbeatFile  = "heartbeat"
	heartbeatBytes = 1024
	// maxAppendedBytes is how much is appended before the file is written anew, without what has been replaced.
	maxAppendedBytes = 256 << 10
)

var errInUse = errors.New("another agent on this node is writing there")

// directory is the open directory. Every file is opened relative to it, and no symlink is followed.
type directory struct {
	*os.File
	// size is that of the history file after our last write, and appended is the part since it was last written anew.
	size, appended int64
}

// openDirectory creates it if need be.
func openDirectory(path string) (*directory, error) {
	if err := unix.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("creating it: %w", err)
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		if info, statErr := os.Lstat(path); statErr == nil && !info.IsDir() {
			return nil, fmt.Errorf("it is %s, not a directory", host.Kind(info.Mode()))
		}
		return nil, fmt.Errorf("opening it: %w", err)
	}
	d := &directory{File: os.NewFile(uintptr(fd), ".")}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || int(stat.Uid) != os.Geteuid() {
		return nil, errors.Join(err, fmt.Errorf("it belongs to user %d, not to the agent's", stat.Uid), d.Close())
	}
	return d, nil
}

// lock makes this agent the only writer, until it closes the directory or dies.
func (d *directory) lock() error {
	err := unix.Flock(int(d.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return errInUse
	}
	return err
}

func (d *directory) stat(name string) (stat unix.Stat_t, isRegular bool, err error) {
	err = unix.Fstatat(int(d.Fd()), name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	return stat, err == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG, err
}

// with opens a file, uses it and closes it.
func (d *directory) with(name string, flags int, use func(*os.File) error) error {
	fd, err := unix.Openat(int(d.Fd()), name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return &fs.PathError{Op: "open", Path: name, Err: err}
	}
	file := os.NewFile(uintptr(fd), name)
	if err := use(file); err != nil {
		_ = file.Close() // the first error says more
		return err
	}
	return file.Close()
}

// read gives no data for a file that is missing, or that something else stands in for. Both are replaced later.
func (d *directory) read(name string) (data []byte, err error) {
	if _, isRegular, err := d.stat(name); !isRegular {
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return nil, err
	}
	err = d.with(name, unix.O_RDONLY, func(file *os.File) (err error) {
		data, err = io.ReadAll(io.LimitReader(file, host.MaxFileBytes))
		return err
	})
	return data, err
}

func (d *directory) load() (stored, error) {
	history, err := d.read(historyFile)
	if err != nil {
		return stored{}, err
	}
	heartbeat, err := d.read(heartbeatFile)
	if err != nil {
		return stored{}, err
	}
	return parse(history, heartbeat)
}

func (d *directory) write(name string, flags int, data []byte, sync bool) error {
	return d.with(name, unix.O_WRONLY|flags, func(file *os.File) error {
		if _, err := file.Write(data); err != nil || !sync {
			return err
		}
		return file.Sync()
	})
}

// replace writes a file anew. At any moment, a kill or a power cut leaves either the old one or the new one.
func (d *directory) replace(name string, data []byte) error {
	fd := int(d.Fd())
	_ = unix.Unlinkat(fd, newFile, 0) // a killed agent may have left one
	err := d.write(newFile, unix.O_CREAT|unix.O_EXCL, data, true)
	if err == nil {
		if err = unix.Renameat(fd, newFile, fd, name); err == nil {
			return d.Sync()
		}
		err = &fs.PathError{Op: "replace", Path: name, Err: err}
	}
	_ = unix.Unlinkat(fd, newFile, 0) // on a full disk, the space is needed
	return err
}

// rewrite replaces the history with these records.
func (d *directory) rewrite(records []record) error {
	if err := unix.Fchmod(int(d.Fd()), 0o700); err != nil {
		return err
	}
	data := append([]byte(headerLead+strconv.Itoa(formatVersion)+"\n"), encode(records...)...)
	d.size, d.appended = int64(len(data)), 0
	return d.replace(historyFile, data)
}

// needsRewrite reports whether the history has grown enough, or is not as this agent left it.
func (d *directory) needsRewrite() bool {
	stat, isRegular, _ := d.stat(historyFile)
	return d.size == 0 || d.appended > maxAppendedBytes || !isRegular || stat.Size != d.size
}

func (d *directory) append(records []record, sync bool) error {
	data := encode(records...)
	d.size, d.appended = d.size+int64(len(data)), d.appended+int64(len(data))
	return d.write(historyFile, unix.O_APPEND, data, sync)
}

func (d *directory) writeHeartbeat(r run, sync bool) error {
	line := encode(record{Run: &r})
	data := append(line, bytes.Repeat([]byte(" "), max(0, heartbeatBytes-len(line)))...)
	stat, isRegular, _ := d.stat(heartbeatFile)
	if !isRegular || stat.Size != heartbeatBytes || stat.Mode&0o077 != 0 {
		return d.replace(heartbeatFile, data)
	}
	return d.write(heartbeatFile, 0, data, sync)
}
