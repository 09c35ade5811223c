//go:build linux

// Package history records what happens on the node, and stores it there so that it outlasts the agent and a reboot.
// The history is served from memory. Only one goroutine touches the disk, and nothing waits for that one.
package history

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/guard"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/internal/compare"
	"github.com/nodewhy/nodewhy/internal/timeline"
)

const (
	// heartbeatTicks is how often the heartbeat is written, and a failed write is tried again: every 30 s.
	heartbeatTicks = 6
	// stopTimeout is how long a stopping agent waits for its last write.
	stopTimeout = 3 * time.Second

	// A report for which no period was asked has the last few outages of the last day.
	recentPeriod = 24 * time.Hour
	maxRecent    = 10
	// maxEnded bounds a report's list of ended findings.
	maxEnded = 50
)

// Recorder keeps the history. It is safe for concurrent use.
type Recorder struct {
	host Host
	log  *slog.Logger
	// wake tells the writer that there is something to write.
	wake chan struct{}
	// dir belongs to the writer. It is nil until that holds the lock.
	dir *directory

	// mu is never held during I/O.
	mu         sync.Mutex
	run        run
	entries    entries
	baselines  map[string]compare.Baseline
	kubeletPID int
	// past waits for TakePast.
	past *timeline.Past
	writerState
}

// New returns a Recorder that has not touched the disk yet.
func New(host Host, version string, log *slog.Logger) *Recorder {
	now := stamp(time.Now())
	const maxVersionBytes = 100
	return &Recorder{
		host: host, log: log, wake: make(chan struct{}, 1), baselines: map[string]compare.Baseline{},
		run: run{Version: finding.Printable(version, maxVersionBytes), BootID: host.BootID, Started: now, RecordedSince: now},
	}
}

// Run watches for stalls and stores the history, until ctx ends. It calls afterStall after each stall.
func (r *Recorder) Run(ctx context.Context, bugs *guard.Guard, afterStall func()) {
	written := make(chan struct{})
	go func() {
		defer close(written)
		if r.host.Locate != nil {
			bugs.Keep(ctx, "history writer", r.keepWriting, func(error) {})
		}
	}()
	bugs.Keep(ctx, "stall detector", func(ctx context.Context) { r.keepTicking(ctx, afterStall) }, func(error) {})
	select {
	case <-written:
	case <-time.After(stopTimeout):
	}
}

func (r *Recorder) keepTicking(ctx context.Context, afterStall func()) {
	ticker := time.NewTicker(tickPeriod)
	defer ticker.Stop()
	detector := stallDetector{readWaits: readWaits}
	for ticks := 1; ; ticks++ {
		var kubeletPID int
		r.locked(func() { kubeletPID = r.kubeletPID })
		found := detector.next(readTick(kubeletPID))
		r.locked(func() {
			for _, e := range found {
				r.put(entry{Entry: e, Subject: string(e.Scope)})
			}
			r.checkWriter()
		})
		for _, e := range found {
			r.log.Warn(string(e.Kind), "what", e.What, "from", e.Time, "for", e.End(e.Time).Sub(e.Time).Round(time.Second))
			afterStall()
		}
		if ticks%heartbeatTicks == 0 {
			r.wakeWriter()
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (r *Recorder) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

// put adds an entry, or replaces the one with its ID. The caller holds mu.
func (r *Recorder) put(e entry) {
	if e.ID == "" {
		e.ID = strconv.FormatUint(rand.Uint64(), 36)
	}
	e.Time, e.Until, e.What = stamp(e.Time), stamp(e.Until), finding.Printable(e.What, maxWhatBytes)
	r.entries.put(e)
	// A change that is lost in a power cut is found again, because its baseline is lost with it.
	r.queue(record{Entry: &e}, e.Kind != finding.EntryChange)
}

// TakePast returns what earlier agents stored, once, as soon as that has been read.
func (r *Recorder) TakePast() (past timeline.Past, isRead bool) {
	r.locked(func() {
		if isRead = r.past != nil; isRead {
			past, r.past = *r.past, nil
		}
	})
	return past, isRead
}

// RecordChanges takes the timeline's new changes, and the baselines that they lead to.
func (r *Recorder) RecordChanges(changes []compare.Change, baselines []compare.Baseline) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range changes {
		r.put(entry{
			Entry: finding.Entry{Kind: finding.EntryChange, Time: c.Time, What: c.What}, Subject: c.Item, Named: c.Subject, Areas: c.Areas,
		})
	}
	for _, baseline := range baselines {
		r.baselines[baseline.Topic] = baseline
		r.queue(record{Baseline: &baseline}, false)
	}
}

// RecordReport takes each of the agent's reports.
func (r *Recorder) RecordReport(report finding.AgentReport, snapshot *facts.Snapshot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recordFindings(report, snapshot.Time)
	r.recordReadiness(snapshot.Node.Value)
	r.kubeletPID = snapshot.Kubelet.Value.PID
	if snapshot.Units.Value.ShuttingDown && !r.run.ShuttingDown {
		r.run.ShuttingDown, r.syncHeartbeat = true, true
		r.wakeWriter()
	}
}

// AddTo returns the report with what earlier agents saw end, and with the story of a period, which may be zero.
func (r *Recorder) AddTo(report finding.AgentReport, period time.Duration) finding.AgentReport {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	story := &finding.Story{
		Since: stamp(now.Add(-cmp.Or(period, recentPeriod))), RecordedSince: r.run.RecordedSince, DroppedUntil: r.entries.droppedUntil,
		Problem: r.problem(), Entries: []finding.Entry{},
	}
	for _, e := range r.entries.all {
		if !e.End(now).Before(story.Since) && (period != 0 || e.IsOutage()) {
			story.Entries = append(story.Entries, e.Entry)
		}
	}
	xslices.SortStable(story.Entries, func(a, b finding.Entry) int { return a.Time.Compare(b.Time) })
	if period == 0 {
		story.Entries = story.Entries[max(0, len(story.Entries)-maxRecent):]
	}
	if earlier := r.endedEarlier(report); len(earlier) > 0 {
		all := append(earlier, report.History...)
		report.History = all[max(0, len(all)-maxEnded):]
	}
	report.Story = story
	return report
}

// adopt puts what earlier agents stored before what this one has recorded so far. The caller holds mu.
func (r *Recorder) adopt(s stored, lastStillRuns bool) {
	own, last := r.entries.all, s.run
	r.entries = s.entries
	past := &timeline.Past{Until: last.Seen, Rebooted: r.run.isInLaterBootThan(last)}
	for i, e := range r.entries.all {
		hasOwnSpell := e.Kind == finding.EntryNotReady && !r.run.Ready.Read.IsZero()
		if e.Ongoing && (e.Kind == finding.EntryFinding || hasOwnSpell) {
			e.Ongoing, e.Until, e.EndUnseen = false, laterOf(e.Time, last.Seen), true
			r.entries.all[i] = e
		}
	}
	for _, e := range append(startEntries(last, r.run, r.host.Booted, lastStillRuns), own...) {
		r.put(e)
	}
	storedChanges := xslices.Filter(r.entries.all, func(e entry) bool {
		return e.Kind == finding.EntryChange && !slices.ContainsFunc(own, func(o entry) bool { return o.ID == e.ID })
	})
	for _, e := range storedChanges {
		past.Changes = append(past.Changes, compare.Change{
			Change: finding.Change{Time: e.End(e.Time), What: e.What}, Item: e.Subject, Subject: e.Named, Areas: e.Areas,
		})
	}
	for topic, baseline := range s.baselines {
		past.Baselines = append(past.Baselines, baseline)
		if _, hasOwn := r.baselines[topic]; !hasOwn && baseline.Version == compare.ItemsVersion {
			r.baselines[topic] = baseline
		}
	}
	r.past, r.run.Ready, r.run.RecordedSince = past, cmp.Or(r.run.Ready, last.Ready), cmp.Or(last.RecordedSince, r.run.RecordedSince)
}
