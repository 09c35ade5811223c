package logs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/known"
	"github.com/nodewhy/nodewhy/internal/logline"
)

// Message is one whole message of a log, as it was written. It may hold secrets and control characters.
type Message struct {
	Time    time.Time
	Program string
	// PID and Boot are known only in the journal.
	PID  int
	Boot string
	// Text is valid until the next message.
	Text []byte
}

// Log is the journal or a log file.
type Log struct {
	Name      string
	IsJournal bool
	// Read hands over each message, oldest first, until take returns an error.
	Read func(ctx context.Context, take func(Message) error) error
	// Oldest returns the time of the first entry that is still kept. It is nil for a file.
	Oldest func(ctx context.Context) (time.Time, error)
}

// Dump reads whole logs for `nodewhy logs`, from the units and files that the agent follows.
type Dump struct {
	Env      gather.Env
	Snapshot *facts.Snapshot
	From     time.Time
	// Gunzip opens a rotated file. The caller supplies it, because the agent may not import a decompressor.
	Gunzip func(io.Reader) (io.Reader, error)
}

// Logs lists the node's logs.
func (d Dump) Logs() (all []Log) {
	s := &source{env: d.Env, window: sync.OnceValue(func() *Window { return NewWindow(d.Env.Catalogue) })}
	if program, applies, err := s.journalctl(d.Snapshot); applies {
		journal := &Journal{Root: d.Env.Root, Program: program, Window: s.window(), Units: s.units(d.Snapshot)}
		log := Log{IsJournal: true, Oldest: journal.oldest}
		log.Name = "the journal (" + strings.Join(append(slices.Sorted(maps.Keys(journal.Units)), "kernel"), ", ") + ")"
		log.Read = func(ctx context.Context, take func(Message) error) error {
			if err != nil {
				return err
			}
			return journal.dump(ctx, d.From, take)
		}
		all = append(all, log)
	}
	for _, file := range s.logFiles(d.Snapshot) {
		all = append(all, Log{Name: file.Origin.File, Read: func(_ context.Context, take func(Message) error) error {
			return d.readFiles(file, take)
		}})
	}
	return all
}

// dump names no boot, so journalctl goes back through as many as it takes.
func (j *Journal) dump(ctx context.Context, from time.Time, take func(Message) error) error {
	messages := newAssembler(j.Window, take)
	var boot string
	err := j.run(ctx, append([]string{since(from)}, j.matches()...), func(entry *logline.Entry) error {
		origin, followed := j.origin(entry)
		// journald says when it has dropped lines, or found a damaged file.
		if !followed && string(entry.Unit) != journaldUnit {
			return nil
		}
		if id := bootOf(entry.Cursor); string(id) != boot {
			boot = string(id)
		}
		message := Message{Time: entry.Time, Program: string(entry.Identifier), PID: entry.PID, Boot: boot, Text: entry.Message}
		switch {
		case !followed:
			origin = Origin{Unit: journaldUnit}
		case entry.FromInit:
			origin.Component = finding.Systemd
		// A wrapper script's name would hide whose line it is.
		case origin.Unit != "" && known.ComponentNamed(message.Program) == finding.Unnamed:
			message.Program = strings.TrimSuffix(origin.Unit, path.Ext(origin.Unit))
		}
		return messages.add(origin, message)
	})
	if err == nil && len(messages.streams) == 0 {
		return j.prove(ctx)
	}
	return errors.Join(err, messages.flush())
}

func bootOf(cursor []byte) []byte {
	_, rest, _ := bytes.Cut(cursor, []byte(";b="))
	boot, _, _ := bytes.Cut(rest, []byte(";"))
	return boot
}

func (j *Journal) oldest(ctx context.Context) (first time.Time, err error) {
	err = j.run(ctx, nil, func(entry *logline.Entry) error {
		first = entry.Time
		return errEnough
	})
	if errors.Is(err, errEnough) {
		return first, nil
	}
	return first, err
}
