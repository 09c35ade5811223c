package nodelogs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/nodewhy/nodewhy/agent"
	"github.com/nodewhy/nodewhy/agent/internal/gather/logs"
	"github.com/nodewhy/nodewhy/agent/internal/gather/machine"
	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/internal/logline"
)

// Write writes this node's logs in time order. A log that can't be read does not stop the others: it is noted in the text,
// and returned as a problem.
func Write(ctx context.Context, out io.Writer, options Options) (problems []string, err error) {
	from := time.Now().Add(-options.Since)
	env, snapshot, err := agent.LookForLogs(ctx, options.Config, options.Look)
	if err != nil {
		return nil, err
	}
	if !snapshot.IsKubernetes() {
		return nil, ErrNotANode
	}
	// journalctl refuses a time before 1970.
	return write(ctx, out, logs.Dump{Env: env, Snapshot: snapshot, From: time.Unix(max(from.Unix(), 1), 0), Gunzip: gunzip})
}

func gunzip(compressed io.Reader) (io.Reader, error) { return gzip.NewReader(compressed) }

func write(ctx context.Context, out io.Writer, dump logs.Dump) (problems []string, err error) {
	const bufferBytes = 64 << 10
	p := &printer{out: bufio.NewWriterSize(out, bufferBytes), node: dump.Snapshot.NodeName}
	incomplete := func(problem string) { problems = append(problems, p.note(logline.IncompletePrefix, problem)) }
	all := dump.Logs()
	if len(all) == 0 {
		incomplete("this host has no journal, and no log file of kubelet's is known; name one as paths.kubeletLog in the config")
	}
	if !slices.ContainsFunc(all, func(log logs.Log) bool { return log.IsJournal }) {
		all = append(all, kernelLog(dump))
	}
	names := xslices.Map(all, func(log logs.Log) string { return log.Name })
	p.note(logline.NotePrefix, fmt.Sprintf("logs of %s since %s, from %s", p.node, stamp(dump.From), strings.Join(names, ", ")))
	for _, log := range all {
		if remark := startsLate(ctx, log, dump); remark != "" {
			p.note(logline.NotePrefix, remark)
		}
	}
	err = merge(ctx, all, p.message, func(log logs.Log, err error) { incomplete(log.Name + ": " + err.Error()) })
	if err != nil {
		return problems, err
	}
	p.summarize()
	return problems, p.out.Flush()
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// startsLate says so if a log does not reach as far back as was asked.
func startsLate(ctx context.Context, log logs.Log, dump logs.Dump) string {
	const bootSlack = time.Minute
	if log.Oldest == nil {
		return ""
	}
	oldest, _ := log.Oldest(ctx) // Read meets the same error, and reports it
	if !oldest.After(dump.From) {
		return ""
	}
	remark := "the journal has nothing older than " + stamp(oldest)
	if oldest.Sub(dump.Snapshot.Host.Value.BootTime).Abs() < bootSlack {
		remark += ", when the node booted. It keeps earlier boots only with Storage=persistent in journald.conf"
	}
	return remark
}

// kernelLog is for a host with no journal. The kernel's buffer has only this boot.
func kernelLog(dump logs.Dump) logs.Log {
	return logs.Log{Name: "the kernel's buffer", Read: func(_ context.Context, take func(logs.Message) error) error {
		return machine.ReadKernelLog(dump.Env.Root, func(text string, sinceBoot time.Duration) error {
			if at := dump.Snapshot.Host.Value.BootTime.Add(sinceBoot); !at.Before(dump.From) {
				return take(logs.Message{Time: at, Program: "kernel", Text: []byte(text)})
			}
			return nil
		})
	}}
}

// head is the next message of one log.
type head struct {
	logs.Message
	next func() (logs.Message, bool)
}

// merge hands over the messages of all logs by time, and holds only one of each.
func merge(ctx context.Context, all []logs.Log, take func(logs.Message) error, failed func(logs.Log, error)) error {
	errStopped := errors.New("no more messages are wanted")
	var heads []*head
	for _, log := range all {
		next, stop := iter.Pull(func(yield func(logs.Message) bool) {
			err := log.Read(ctx, func(message logs.Message) error {
				if !yield(message) {
					return errStopped
				}
				return nil
			})
			if err != nil && !errors.Is(err, errStopped) {
				failed(log, err)
			}
		})
		defer stop()
		if first, found := next(); found {
			heads = append(heads, &head{first, next})
		}
	}
	for len(heads) > 0 && ctx.Err() == nil {
		oldest := slices.MinFunc(heads, func(a, b *head) int { return a.Time.Compare(b.Time) })
		if err := take(oldest.Message); err != nil {
			return err
		}
		var found bool
		if oldest.Message, found = oldest.next(); !found {
			heads = slices.DeleteFunc(heads, func(h *head) bool { return h == oldest })
		}
	}
	return ctx.Err()
}
