package bundle

import (
	"context"
	"errors"
	"fmt"
	"io"
)

type limits struct {
	// depth counts archives and compressions, so a .tar.gz is 2.
	depth int
	// Past freeBytes, the input may grow to ratio times as much as has been read of it.
	freeBytes, ratio int64
	// memory bounds each decoder's window, and each zip that is held in memory.
	memory int
}

var defaultLimits = limits{
	// A zip of `sos collect`'s .tar.gz, of a .tar.xz for each node, with rotated logs in it, is 6.
	depth:     8,
	freeBytes: 64 << 20,
	// One line repeated for ever stays under this in gzip, and a run of one byte is twice over it.
	ratio: 500,
	// Enough for `xz -9` and for `zstd --long`.
	memory: 128 << 20,
}

func (w *walker) refuse(path, format string, limit int) error {
	return w.stop(fmt.Errorf("%s: %w: %s; unpack it yourself and give the folder", path, ErrLimit, fmt.Sprintf(format, limit)))
}

// checkExpansion refuses an input that has grown, or says that it will grow, to size bytes.
func (w *walker) checkExpansion(path string, size int64) error {
	if size <= w.limits.freeBytes || !w.isOverRatio(size) {
		return nil
	}
	return w.refuse(path, "the input expands to more than %d times its size", int(w.limits.ratio))
}

func (w *walker) isOverRatio(size int64) bool { return size > w.limits.ratio*w.bytesAt[0] }

// stream counts what is read at one place, and keeps its first error: a decoder may give one only once,
// and so does a terminal with the end of its input.
type stream struct {
	ctx    context.Context
	walker *walker
	at     place
	source io.Reader
	err    error
}

func (s *stream) Read(p []byte) (int, error) {
	w := s.walker
	if err := s.ctx.Err(); err != nil {
		return 0, w.stop(err)
	}
	if w.stopped != nil {
		return 0, w.stopped
	}
	if s.err != nil {
		return 0, s.err
	}
	var n int
	n, s.err = s.source.Read(p)
	w.bytesAt[s.at.depth] += int64(n)
	if s.at.depth == 0 && s.failure() != nil {
		// The disk or the pipe failed, which says nothing about the archive.
		return n, w.stop(s.err)
	}
	if err := w.checkExpansion(s.at.path, w.bytesAt[s.at.depth]); err != nil {
		return n, err
	}
	return n, s.err
}

// failure is the error that ended the stream early, if one did.
func (s *stream) failure() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

// lookahead holds a decoder's output back while the input is over the ratio, until it is refused, ends, or falls under
// the ratio again. Unpacking is a hundred times cheaper than parsing, so a bomb is refused before it is parsed.
// It holds at most freeBytes.
type lookahead struct {
	*stream
	held [][]byte
}

func (l *lookahead) Read(p []byte) (int, error) {
	const chunkBytes = 64 << 10
	w := l.walker
	if len(l.held) == 0 {
		for l.err == nil && w.stopped == nil && w.isOverRatio(w.bytesAt[l.at.depth]) {
			chunk := make([]byte, chunkBytes)
			if n, _ := io.ReadFull(l.stream, chunk); n > 0 { // the stream gives its error again
				l.held = append(l.held, chunk[:n])
			}
		}
	}
	if len(l.held) == 0 || w.stopped != nil {
		return l.stream.Read(p)
	}
	n := copy(p, l.held[0])
	if l.held[0] = l.held[0][n:]; len(l.held[0]) == 0 {
		l.held[0], l.held = nil, l.held[1:]
	}
	return n, nil
}
