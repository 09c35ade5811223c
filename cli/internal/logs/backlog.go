package logs

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"sync"
	"time"
)

// maxBacklogBytes of compressed logs are about a million lines.
const maxBacklogBytes = 32 << 20

// backlog is a pipe with a buffer. The connection is closed if it goes unread for a minute, as it would behind a pager.
type backlog struct {
	timeout time.Duration

	mu      sync.Mutex
	changed *sync.Cond
	buffer  bytes.Buffer
	// err is why no more will be written. It is io.EOF after a clean end.
	err error
}

// newBacklog returns one whose Read fails when it has waited for as long as timeout.
func newBacklog(timeout time.Duration) *backlog {
	b := &backlog{timeout: timeout}
	b.changed = sync.NewCond(&b.mu)
	return b
}

func (b *backlog) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.buffer.Len() > maxBacklogBytes && b.err == nil {
		b.changed.Wait()
	}
	// client-go would log an error from here, and its context is about to end anyway.
	if b.err != nil {
		return len(p), nil
	}
	defer b.changed.Broadcast()
	return b.buffer.Write(p)
}

func (b *backlog) Read(p []byte) (int, error) {
	silence := time.AfterFunc(b.timeout, func() { b.end(fmt.Errorf("nothing came for %s", b.timeout)) })
	defer silence.Stop()
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.buffer.Len() == 0 && b.err == nil {
		b.changed.Wait()
	}
	if b.buffer.Len() == 0 {
		return 0, b.err
	}
	defer b.changed.Broadcast()
	return b.buffer.Read(p)
}

// end lets the reader have what is left, and then the first error that was given.
func (b *backlog) end(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.err = cmp.Or(b.err, err, io.EOF)
	b.changed.Broadcast()
}
