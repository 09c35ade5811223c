package nodelogs

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sys/unix"
)

// stalledAfter is how long the caller may read nothing. A runtime may leave this process behind when the caller has gone.
const stalledAfter = 5 * time.Minute

// Serve is Write for a caller at the other end of an exec. The text is compressed, and gzip's checksum tells the caller that
// it has all of it: an exec that breaks off can look like one that ended well.
func Serve(ctx context.Context, out io.Writer, options Options) error {
	slot, err := takeSlot()
	if err != nil {
		return err
	}
	defer slot.Close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(stalledAfter, func() { cancel(errors.New("the caller has stopped reading")) })
	defer stalled.Stop()
	compressor, err := gzip.NewWriterLevel(out, gzip.BestSpeed)
	if err != nil {
		return err
	}
	stream := &sharedStream{compressor: compressor}
	go func() {
		for stream.flush() == nil && stalled.Reset(stalledAfter) && ctx.Err() == nil {
			time.Sleep(Heartbeat)
		}
	}()
	// A write to a full pipe, or a read of a dead disk, does not end with the context.
	done := make(chan error, 1)
	go func() {
		_, err := Write(ctx, stream, options) // the caller finds the problems in the text
		if err == nil {
			err = stream.close()
		}
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// takeSlot lets two callers run at once. They share the agent's memory limit, and more could get the agent killed.
// The pod has no file that it can write, so the locks are on the binary and its directory.
func takeSlot() (*os.File, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	for _, path := range []string{binary, filepath.Dir(binary)} {
		slot, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		if err := unix.Flock(int(slot.Fd()), unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return slot, nil // a filesystem with no locks sets no limit
		}
		slot.Close()
	}
	return nil, errors.New("two others are reading this node's logs; try again when one has ended")
}

// sharedStream lets the heartbeat flush between two writes.
type sharedStream struct {
	mu         sync.Mutex
	compressor *gzip.Writer
}

func (s *sharedStream) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.compressor.Write(text)
}

func (s *sharedStream) flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.compressor.Flush()
}

func (s *sharedStream) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.compressor.Close()
}
