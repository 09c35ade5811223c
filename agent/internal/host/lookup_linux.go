package host

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Resolving a path in Go takes a system call for each of its elements. openat2 has the kernel do it in one.

// openInRoot opens a path as if the root were "/". It fails with errors.ErrUnsupported unless it has opened the
// file or found it absent, so that an old kernel and every unusual case are left to Resolve.
func (r *Root) openInRoot(path string, flags, resolve uint64) (int, error) {
	if r.needsNoResolving(path) || path != filepath.Clean(path) {
		return -1, errors.ErrUnsupported
	}
	var dir int
	if r.handle != nil {
		dir = int(r.handle.Fd())
	} else {
		var err error
		if dir, err = unix.Open(r.dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err != nil {
			return -1, errors.ErrUnsupported
		}
		defer unix.Close(dir)
	}
	how := unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: resolve | unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
	fd, err := unix.Openat2(dir, path, &how)
	if err != nil && !IsAbsent(err) {
		return -1, errors.ErrUnsupported
	}
	return fd, err
}

// hasNoSymlink is false also where that can't be told at once.
func (r *Root) hasNoSymlink(path string) bool {
	fd, err := r.openInRoot(path, unix.O_PATH, unix.RESOLVE_NO_SYMLINKS)
	if err == nil {
		_ = unix.Close(fd)
	}
	return !errors.Is(err, errors.ErrUnsupported)
}

func (r *Root) statInRoot(path string) (fs.FileInfo, error) {
	fd, err := r.openInRoot(path, unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	return file.Stat()
}

// openToRead avoids os.File, which takes several more system calls to register each file with Go's poller.
func (r *Root) openToRead(path string) (io.ReadCloser, error) {
	const flags = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_CLOEXEC
	fd, err := r.openInRoot(path, flags, 0)
	if errors.Is(err, errors.ErrUnsupported) {
		fd, err = call(r, "open", path, "", func(resolved string) (int, error) {
			return uninterrupted(func() (int, error) { return unix.Open(resolved, flags, 0) })
		})
	}
	return descriptor(fd), err
}

type descriptor int

func (d descriptor) Read(buffer []byte) (int, error) {
	n, err := uninterrupted(func() (int, error) { return unix.Read(int(d), buffer) })
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

func (d descriptor) Close() error { return unix.Close(int(d)) }

// uninterrupted repeats a call that a signal has interrupted, as happens on FUSE and network file systems.
func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
