// Package host reads the host's files and runs its programs, from inside a
// container or not. Paths are as the host sees them, in arguments and in errors.
package host

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/nodewhy/nodewhy/checks/xslices"
)

const (
	// MaxFileBytes bounds ReadFile. Real configs are a few kilobytes.
	MaxFileBytes = 4 << 20
	// MaxDirEntries bounds ReadDir, above a full /16 of address reservations.
	MaxDirEntries = 100_000
)

var (
	// ErrNotRegular is the cause when a FIFO, device or directory stands in a file's place.
	ErrNotRegular = errors.New("not a regular file")
	// ErrTooLarge is the cause when a file or directory is past its limit.
	ErrTooLarge = errors.New("too large")
)

// Root is the host's root directory.
type Root struct {
	dir    string
	chroot bool
	// handle is the open directory, if it is kept open.
	handle *os.File
}

// New returns the root at dir, whose programs run chrooted into it.
func New(dir string) (*Root, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", dir)
	}
	handle, _ := os.Open(dir) // without it, each lookup opens the directory
	return &Root{dir: dir, chroot: dir != "/", handle: handle}, nil
}

// Tree returns a root for test fixtures. Its programs run without a chroot, so they need no privileges.
func Tree(dir string) *Root { return &Root{dir: filepath.Clean(dir)} }

// Dir is where the root is mounted.
func (r *Root) Dir() string { return r.dir }

// Join returns our path to a host path, with no symlink resolved. It is for
// /proc and /sys, whose links the kernel must follow itself.
func (r *Root) Join(path ...string) string {
	return filepath.Join(r.dir, filepath.Join("/", filepath.Join(path...)))
}

// Resolve returns our path to a host path, with symlinks resolved inside the root.
func (r *Root) Resolve(path string) (string, error) {
	if r.needsNoResolving(path) || r.hasNoSymlink(path) {
		return r.Join(path), nil
	}
	resolved, err := securejoin.SecureJoin(r.dir, path)
	return resolved, named("resolve", path, err)
}

func (r *Root) needsNoResolving(path string) bool {
	return r.dir == "/" || strings.HasPrefix(path, "/proc/")
}

// named reports err under the host's name for the path.
func named(op, path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

// IsAbsent reports whether err means that a path does not exist.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Stat describes a file, following symlinks.
func (r *Root) Stat(path string) (fs.FileInfo, error) {
	if info, err := r.statInRoot(path); !errors.Is(err, errors.ErrUnsupported) {
		return info, named("stat", path, err)
	}
	return call(r, "stat", path, "", os.Stat)
}

// call resolves path, appends name without resolving it, and passes the result to a function of package os.
func call[T any](r *Root, op, path, name string, do func(string) (T, error)) (result T, err error) {
	resolved, err := r.Resolve(path)
	if err != nil {
		return result, err
	}
	result, err = do(filepath.Join(resolved, name))
	return result, named(op, filepath.Join(path, name), err)
}

// Exists reports whether Stat succeeds.
func (r *Root) Exists(path string) bool {
	_, err := r.Stat(path)
	return err == nil
}

// Lstat describes a file without following its last symlink.
func (r *Root) Lstat(path string) (fs.FileInfo, error) {
	return call(r, "lstat", filepath.Dir(path), filepath.Base(path), os.Lstat)
}

// Readlink returns a symlink's text.
func (r *Root) Readlink(path string) (string, error) {
	return call(r, "readlink", filepath.Dir(path), filepath.Base(path), os.Readlink)
}

// Open opens a regular file. It never opens a FIFO or a device: that alone can
// block, wake a writer or start a watchdog.
func (r *Root) Open(path string) (*os.File, error) {
	if err := r.requireRegular(path); err != nil {
		return nil, err
	}
	return call(r, "open", path, "", func(resolved string) (*os.File, error) {
		return os.OpenFile(resolved, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	})
}

func (r *Root) requireRegular(path string) error {
	if isKernelsOwn(filepath.Clean(path)) {
		return nil
	}
	info, err := r.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%w but %s", ErrNotRegular, Kind(info.Mode()))
	}
	return named("open", path, err)
}

// isKernelsOwn is true of the paths that can't lead to a special file. Deeper in a process's directory, links such as root and fd/N can.
func isKernelsOwn(path string) bool {
	if rest, isInProc := strings.CutPrefix(path, "/proc/"); isInProc {
		return strings.HasPrefix(rest, "sys/") || strings.HasPrefix(rest, "net/") || strings.Count(rest, "/") <= 1
	}
	return strings.HasPrefix(path, "/sys/")
}

// Kind names a type of file, with its article.
func Kind(mode fs.FileMode) string {
	return cmp.Or(map[fs.FileMode]string{
		0: "a file", fs.ModeDir: "a directory", fs.ModeSymlink: "a symlink", fs.ModeNamedPipe: "a FIFO", fs.ModeSocket: "a socket",
	}[mode.Type()], "a device")
}

// ReadFile reads a regular file of at most MaxFileBytes.
func (r *Root) ReadFile(path string) ([]byte, error) {
	if err := r.requireRegular(path); err != nil {
		return nil, err
	}
	file, err := r.openToRead(path)
	if err != nil {
		return nil, named("open", path, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
	if err == nil && len(data) > MaxFileBytes {
		err = fmt.Errorf("%w: over %d MiB", ErrTooLarge, MaxFileBytes>>20)
	}
	if err != nil {
		return nil, named("read", path, err)
	}
	return data, nil
}

// ReadDir lists a directory of at most MaxDirEntries, sorted bytewise.
func (r *Root) ReadDir(path string) ([]fs.DirEntry, error) {
	// The trailing slash makes the kernel refuse anything but a directory.
	dir, err := call(r, "open", path, "", func(resolved string) (*os.File, error) { return os.Open(resolved + "/") })
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(MaxDirEntries + 1)
	if len(entries) > MaxDirEntries {
		err = fmt.Errorf("%w: over %d entries", ErrTooLarge, MaxDirEntries)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, named("read", path, err)
	}
	xslices.Sort(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}

// SeenBy returns the files as one of the host's processes sees them: with the mounts
// of its namespace, and their flags. Ours may differ, and are all read-only.
func (r *Root) SeenBy(pid int) (*Root, error) {
	dir := "/proc/" + strconv.Itoa(pid) + "/root"
	if _, err := r.Stat(dir); err != nil {
		return nil, err
	}
	return &Root{dir: r.Join(dir), chroot: r.chroot || r.dir == "/"}, nil
}
