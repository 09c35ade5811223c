package logs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/internal/logline"
)

// readFiles reads a log file after its rotated copies. One that can't be read does not hold up the others.
func (d Dump) readFiles(live *File, take func(Message) error) error {
	var stopped error
	messages := newAssembler(live.Window, func(message Message) error {
		stopped = take(message)
		return stopped
	})
	program := string(finding.Kubelet)
	if live.Origin.Component == finding.Runtime {
		program = string(d.Snapshot.Runtime.Value.Kind)
	}
	clock, err := d.clockOf(live.Origin.File)
	if err != nil {
		return err
	}
	copies, err := d.rotatedCopies(live.Origin.File)
	problems := []error{err}
	for _, name := range append(copies, live.Origin.File) {
		err := d.readFile(name, clock, func(message Message) error {
			message.Program = program
			return messages.add(live.Origin, message)
		})
		if stopped != nil {
			return stopped
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", path.Base(name), err))
		}
	}
	return errors.Join(append(problems, messages.flush())...)
}

// clockOf learns the writer's time zone from the end of the live file.
func (d Dump) clockOf(name string) (fileClock, error) {
	const tailBytes = 256 << 10
	file, err := d.Env.Root.Open(name)
	if err != nil {
		return fileClock{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return fileClock{}, err
	}
	tail, _, err := readTail(file, 0, info.Size(), tailBytes)
	clock := fileClock{written: info.ModTime()}
	clock.calibrate(tail)
	return clock, err
}

// rotatedCopies lists those that were written since d.From, oldest first.
func (d Dump) rotatedCopies(live string) (names []string, err error) {
	entries, err := d.Env.Root.ReadDir(path.Dir(live))
	var copies []fs.FileInfo
	for _, entry := range entries {
		if !isRotatedCopy(entry.Name(), path.Base(live)) {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && !info.ModTime().Before(d.From) {
			copies = append(copies, info)
		}
	}
	xslices.Sort(copies, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, info := range copies {
		names = append(names, path.Join(path.Dir(live), info.Name()))
	}
	return names, err
}

// isRotatedCopy knows logrotate's NAME.log.1 and NAME.log-DATE, and the NAME-TIME.log of k3s and RKE2, each with or without .gz.
func isRotatedCopy(name, live string) bool {
	extension := path.Ext(live)
	rest, found := strings.CutPrefix(strings.TrimSuffix(name, ".gz"), strings.TrimSuffix(live, extension))
	stamp := strings.Replace(rest, extension, "", 1)
	return found && strings.Contains(rest, extension) && stamp != "" && strings.ContainsAny(stamp[:1], ".-") &&
		strings.Trim(stamp, "0123456789.-T") == ""
}

func (d Dump) readFile(name string, clock fileClock, take func(Message) error) error {
	file, err := d.Env.Root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	// Lines that are written from now on would be later than the file's time.
	content := io.LimitReader(file, info.Size())
	if strings.HasSuffix(name, ".gz") {
		if content, err = d.Gunzip(content); err != nil {
			return err
		}
	}
	clock.written = info.ModTime()
	if hasNoStamps := !clock.previous.IsZero(); hasNoStamps {
		clock.previous = clock.written
	}
	for lines := logline.NewLines(content); ; {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if at := clock.timeOf(line); !at.Before(d.From) {
			if err := take(Message{Time: at, Text: line}); err != nil {
				return err
			}
		}
	}
}
