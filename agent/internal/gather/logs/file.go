package logs

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/internal/logline"
)

// maxFileBacklog is the most that one poll reads of a log file. What lies before is skipped.
const maxFileBacklog = 2 << 20

// File reads a log file as it grows, is rotated or is truncated.
type File struct {
	Root   *host.Root
	Window *Window
	Origin Origin

	seen   fs.FileInfo
	offset int64
}

// Poll takes the whole lines that are new, leaving out those from before a time.
func (f *File) Poll(from time.Time) error {
	file, err := f.Root.Open(f.Origin.File)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	first := f.seen == nil
	if first || !os.SameFile(f.seen, info) || info.Size() < f.offset {
		f.offset = 0
	}
	f.seen = info
	if info.ModTime().Before(from) {
		f.offset = info.Size()
	}
	text, start, err := readTail(file, f.offset, info.Size(), maxFileBacklog)
	if err != nil {
		return err
	}
	if lines := int64(bytes.Count(text, []byte("\n"))); !first && start > f.offset && lines > 0 {
		// The skipped lines are taken to be as long as those that were read.
		f.Window.Skip(uint64((start - f.offset) * lines / int64(len(text))))
	}
	f.offset = start + int64(len(text))

	clock := fileClock{written: info.ModTime()}
	clock.calibrate(text)
	for line := range bytes.Lines(text) {
		line = bytes.TrimRight(line, "\r\n")
		if at := clock.timeOf(line); !at.Before(from) {
			f.Window.Add(f.Origin, at, line)
		}
	}
	return nil
}

// readTail returns the whole lines in the last limit bytes of a range, and where they start.
func readTail(file io.ReaderAt, from, to, limit int64) (text []byte, start int64, err error) {
	start = max(from, to-limit)
	text = make([]byte, to-start)
	n, err := file.ReadAt(text, start)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, 0, err
	}
	text = text[:bytes.LastIndexByte(text[:n], '\n')+1]
	if start > from {
		partial := bytes.IndexByte(text, '\n') + 1
		text, start = text[partial:], start+int64(partial)
	}
	return text, start, nil
}

// clockYear is the length of the year that stands in where a stamp has none.
const clockYear = 366 * 24 * time.Hour

// fileClock dates a file's lines. klog writes local time with no zone, and the
// agent's container need not share the host's, so the zone is taken from how far
// the last line's stamp is from the file's modification time.
type fileClock struct {
	written, previous time.Time
	zone              time.Duration
}

func (c *fileClock) calibrate(text []byte) {
	for len(text) > 0 {
		start := bytes.LastIndexByte(text[:len(text)-1], '\n') + 1
		if message := logline.ParseMessage(text[start : len(text)-1]); !message.Clock.IsZero() {
			c.zone = logline.WallClock(c.written.UTC()).Sub(message.Clock).Round(zoneStep)
			return
		}
		text = text[:start]
	}
	c.previous = c.written
}

// timeOf gives a line with no stamp the time of the one before. A stamp later than the file is last year's, or forged.
func (c *fileClock) timeOf(line []byte) time.Time {
	var message logline.Message
	if header, ok := logline.ParseKlog(line); ok {
		message.Clock = header.Clock()
	} else {
		message = logline.ParseMessage(line)
	}
	switch {
	case !message.Time.IsZero():
		c.previous = message.Time
	case !message.Clock.IsZero():
		c.previous = c.written.Add(message.Clock.Add(c.zone).Sub(logline.WallClock(c.written.UTC())))
		if c.previous.Sub(c.written) > time.Second {
			c.previous = c.previous.Add(-clockYear)
		}
	}
	if c.previous.Sub(c.written) > time.Second {
		c.previous = time.Time{}
	}
	return c.previous
}
