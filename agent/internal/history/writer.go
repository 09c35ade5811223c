//go:build linux

package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodewhy/nodewhy/checks/finding"
)

const (
	// maxQueued bounds what waits for a disk that does not answer. Beyond it, the next write is of the whole history.
	maxQueued = 128
	// hungTicks is after how many ticks a write that has not returned is reported. Ticks stop in a stall, unlike the clock.
	hungTicks       = 4
	maxProblemBytes = 300
)

var errHung = errors.New("its file system does not answer")

// writerState is what the writer shares with the rest of the Recorder, under mu.
type writerState struct {
	queued []record
	// overflowed means that queued is not complete.
	overflowed bool
	// syncHistory and syncHeartbeat ask that the next write reaches the disk at once.
	syncHistory, syncHeartbeat bool
	isLoaded                   bool
	// isWriting is true during I/O, which has lasted for writingTicks.
	isWriting    bool
	writingTicks int
	// notStored says why the last write failed, and damage what could not be read at the start.
	notStored, damage string
}

func (r *Recorder) queue(record record, sync bool) {
	if r.overflowed = r.overflowed || len(r.queued) >= maxQueued; !r.overflowed {
		r.queued = append(r.queued, record)
	}
	r.syncHistory = r.syncHistory || sync
	// After a failure, only the heartbeat tries again, so that a full disk is not written to with every change.
	if r.notStored == "" {
		r.wakeWriter()
	}
}

func (r *Recorder) wakeWriter() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *Recorder) keepWriting(ctx context.Context) {
	defer r.closeDirectory()
	for ctx.Err() == nil {
		r.write()
		select {
		case <-ctx.Done():
		case <-r.wake:
		}
	}
	isShuttingDown := r.host.IsShuttingDown()
	r.locked(func() {
		r.run.Stopped, r.run.ShuttingDown = true, r.run.ShuttingDown || isShuttingDown
		r.syncHistory, r.syncHeartbeat = true, true
	})
	r.write()
}

func (r *Recorder) closeDirectory() {
	if r.dir != nil {
		_ = r.dir.Close() // nothing was written through it
		r.dir = nil
	}
}

// write stores all that has been recorded, or notes why it can't.
func (r *Recorder) write() {
	r.locked(func() { r.isWriting, r.writingTicks = true, 0 })
	wasOpen := r.dir != nil
	err := r.tryWriting()
	if err != nil && wasOpen { // the directory may have been removed or replaced
		err = r.tryWriting()
	}
	r.locked(func() {
		r.isWriting = false
		r.noteOutcome(err)
	})
}

func (r *Recorder) tryWriting() error {
	if r.dir == nil {
		if err := r.open(); err != nil {
			return err
		}
	}
	var (
		now     run
		pending writerState
		rewrite = r.dir.needsRewrite()
	)
	r.locked(func() {
		r.run.Seen, r.run.DroppedUntil = stamp(time.Now()), r.entries.droppedUntil
		now, pending, rewrite = r.run, r.writerState, rewrite || r.overflowed
		if rewrite {
			pending.queued = r.allRecords()
		}
		r.queued, r.overflowed, r.syncHistory, r.syncHeartbeat = nil, false, false, false
	})
	// The heartbeat is first, since it can still be written when the history can't grow.
	heartbeatErr := r.dir.writeHeartbeat(now, rewrite || pending.syncHeartbeat)
	var err error
	switch {
	case rewrite:
		err = r.dir.rewrite(pending.queued)
	case len(pending.queued) > 0:
		err = r.dir.append(pending.queued, pending.syncHistory)
	}
	if err == nil {
		err = heartbeatErr
	}
	if err != nil {
		r.closeDirectory()
	}
	return err
}

// open takes the lock. It reads the stored history even if it can't have the lock.
func (r *Recorder) open() error {
	path, err := r.host.Locate()
	if err != nil {
		return err
	}
	dir, err := openDirectory(path)
	if err != nil {
		return err
	}
	lockErr := dir.lock()
	// It is read each time, because a newer agent may have written it since.
	s, err := dir.load()
	if err == nil {
		r.locked(func() { r.load(s, errors.Is(lockErr, errInUse)) })
		err = lockErr
	}
	if r.dir = dir; err != nil {
		r.closeDirectory()
	}
	return err
}

func (r *Recorder) load(s stored, lastStillRuns bool) {
	if r.isLoaded {
		return
	}
	r.isLoaded = true
	r.adopt(s, lastStillRuns)
	if s.damaged > 0 && !lastStillRuns { // beside a writer, a line may only be half written
		r.damage = fmt.Sprintf("A part of the history in %s was damaged, and is lost. Lines that could not be read: %d.", Dir, s.damaged)
		r.log.Warn("a part of the stored history is damaged", "directory", Dir, "lines", s.damaged)
	}
}

func (r *Recorder) allRecords() []record {
	records := []record{{Run: new(r.run)}}
	for _, e := range r.entries.all {
		records = append(records, record{Entry: &e})
	}
	for _, topic := range slices.Sorted(maps.Keys(r.baselines)) {
		records = append(records, record{Baseline: new(r.baselines[topic])})
	}
	return records
}

// checkWriter is called at each tick.
func (r *Recorder) checkWriter() {
	if r.writingTicks++; r.isWriting && r.writingTicks >= hungTicks {
		r.noteOutcome(errHung)
	}
}

// noteOutcome logs a failure when it begins, and when it ends.
func (r *Recorder) noteOutcome(err error) {
	var why string
	if err != nil {
		why = finding.Printable(err.Error(), maxProblemBytes)
	}
	switch why {
	case r.notStored:
	case "":
		r.log.Info("can store the history again", "directory", Dir)
	default:
		r.log.Warn("could not store the history; keeping it in memory", "directory", Dir, "error", why)
	}
	r.notStored = why
}

func (r *Recorder) problem() string {
	if r.notStored != "" {
		return fmt.Sprintf("The history is not being stored in %s, so what happens now is lost when the agent stops: %s.", Dir, r.notStored)
	}
	return r.damage
}
