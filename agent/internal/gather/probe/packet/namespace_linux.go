package packet

import (
	"errors"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// Namespace is another network namespace. A socket belongs to the namespace in which it was made.
type Namespace struct {
	// mu keeps Close from closing the files while a job runs.
	mu         sync.Mutex
	own, other *os.File
}

// OpenNamespace opens the network namespace at a path, and tries to enter it. It needs CAP_SYS_ADMIN.
func OpenNamespace(path string) (*Namespace, error) {
	// Only a thread that is locked is ever in another namespace, and /proc/thread-self is resolved within this one call.
	own, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return nil, err
	}
	other, err := os.Open(path)
	if err != nil {
		return nil, errors.Join(err, own.Close())
	}
	n := &Namespace{own: own, other: other}
	if err := n.run(func() {}); err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

// Do runs a short job in the namespace. If it can't enter it, as after Close, it does nothing.
func (n *Namespace) Do(job func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	_ = n.run(job)
}

// run moves a thread there and back, which costs far less than to wake a thread that stays there.
func (n *Namespace) run(job func()) error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		var err error
		if unix.Gettid() == unix.Getpid() {
			// /proc/self follows the main thread. While this goroutine holds that thread, the next gets another.
			err = n.run(job)
		} else if err = enter(n.other); err == nil {
			job()
			if enter(n.own) != nil {
				done <- nil
				return // the thread stays locked, and so ends with this goroutine
			}
		}
		runtime.UnlockOSThread()
		done <- err
	}()
	return <-done
}

func enter(namespace *os.File) error {
	return os.NewSyscallError("setns", unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET))
}

// Close lets the namespace be deleted with its pod.
func (n *Namespace) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	_, _ = n.own.Close(), n.other.Close()
}
