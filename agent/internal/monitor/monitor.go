package monitor

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/guard"
	"github.com/nodewhy/nodewhy/agent/internal/monitor/hold"
	"github.com/nodewhy/nodewhy/agent/internal/monitor/watch"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/internal/compare"
	"github.com/nodewhy/nodewhy/internal/timeline"
)

const (
	// judgeWithin is how long to wait for slower sources before a changed fact is judged.
	judgeWithin = 300 * time.Millisecond
	// judgeWokenWithin replaces it after a notification, which tells of a change that is happening now.
	judgeWokenWithin = 100 * time.Millisecond
	// rewatchInterval is how often lost watches are restored. Until then, the sweep finds what they miss.
	rewatchInterval = time.Minute
	// stuckAfter is far above the longest chain of source timeouts.
	stuckAfter = 2 * time.Minute
)

// Options configures a Monitor.
type Options struct {
	Setup
	// Fit returns the Setup for a Node's labels, or false if the last Setup still applies.
	// It is nil if the Setup does not depend on labels.
	Fit      func(labels map[string]string) (Setup, bool)
	NodeName string
	// Watcher may be nil.
	Watcher *watch.Watcher
	Log     *slog.Logger
	// Guard may be nil.
	Guard *guard.Guard
	// History may be nil.
	History History
}

// History outlasts the agent. None of its methods may wait for a disk.
type History interface {
	// TakePast returns what earlier agents stored, once, as soon as that has been read.
	TakePast() (past timeline.Past, isRead bool)
	// Began returns when an earlier agent found a fault that is still there, or else zero.
	Began(f finding.Finding) time.Time
	RecordChanges(changes []compare.Change, baselines []compare.Baseline)
	RecordReport(report finding.AgentReport, snapshot *facts.Snapshot)
}

// Monitor sweeps the sources, and publishes what it concludes.
type Monitor struct {
	Options
	// setup is the one in force, and gatherer reads its sources.
	setup    Setup
	gatherer *gather.Gatherer
	wakes    *debouncer
	holder   *hold.Holder
	timeline timeline.Timeline
	watched  []watch.Interest
	// watchedAt is when the watches were last set.
	watchedAt time.Time

	created   time.Time
	state     atomic.Pointer[State]
	changed   chan struct{}
	inherited chan map[finding.Code]time.Time
	readAgain chan struct{}
	// requests come from FreshSnapshot. Those in waiting are closed once their readings are published.
	requests chan chan struct{}
	waiting  []chan struct{}
	// readSince is passed on with each State.
	readSince time.Time
}

// New returns a Monitor that is ready to Run.
func New(options Options) (*Monitor, error) {
	options.Guard = cmp.Or(options.Guard, guard.New(options.Log))
	m := &Monitor{
		Options:   options,
		wakes:     newDebouncer(),
		holder:    hold.New(),
		created:   time.Now(),
		changed:   make(chan struct{}, 1),
		inherited: make(chan map[finding.Code]time.Time, 1),
		readAgain: make(chan struct{}, 1),
		requests:  make(chan chan struct{}),
	}
	return m, m.use(options.Setup)
}

// State returns the last state, or nil before the first sweep has ended.
func (m *Monitor) State() *State { return m.state.Load() }

// Changed signals each new State to one listener.
func (m *Monitor) Changed() <-chan struct{} { return m.changed }

// Inherit takes over the findings that the previous agent raised, with their start
// times. Any that are still present skip their hold time.
func (m *Monitor) Inherit(raised map[finding.Code]time.Time) { trySend(m.inherited, raised) }

// ReadAgain has every source read once more. A State's ReadSince tells when that is done.
func (m *Monitor) ReadAgain() { trySend(m.readAgain, struct{}{}) }

// trySend drops the value if the channel's buffer is full.
func trySend[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

// Health reports on the agent itself. No source can block the loop, so a broken node never makes it fail.
func (m *Monitor) Health() error {
	last, interval := m.created, m.Interval
	if state := m.State(); state != nil {
		last, interval = state.UpdatedAt, state.interval
	}
	if age := time.Since(last); age > stuckAfter+interval {
		return fmt.Errorf("no report for %s", age.Round(time.Second))
	}
	return nil
}

// Run sweeps until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	if m.Watcher != nil {
		// While it is down, the sweep still finds every change.
		go m.Guard.Keep(ctx, "file watcher", func(ctx context.Context) { m.Watcher.Run(ctx, m.wakes.wake) }, func(error) {})
	}
	for ctx.Err() == nil {
		m.sweep(ctx)
	}
}

// sweep runs until ctx ends or the Setup is replaced.
func (m *Monitor) sweep(ctx context.Context) {
	defer m.gatherer.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	followers := m.follow(ctx)
	sweeps := time.NewTicker(m.setup.Interval)
	defer sweeps.Stop()

	var (
		// sweep is the earliest sweep whose readings have not all finished.
		sweep = m.gatherer.WantSince(time.Now())
		// reread is the round in which every source is read, and rereadFrom when it was asked for.
		reread, rereadFrom = sweep, time.Now()
		// judgeBy is the deadline for judging a changed fact, or zero if nothing has changed.
		judgeBy time.Time
		last    hold.Decision
		// wokenAt is when a notification last asked for a reading.
		wokenAt time.Time
		// allRead is set once every source has been read.
		allRead bool
	)
	markChanged := func() {
		wait := judgeWithin
		if time.Since(wokenAt) < judgeWokenWithin {
			wait = judgeWokenWithin
		}
		judgeBy = cmp.Or(judgeBy, time.Now().Add(wait))
	}
	for {
		nextDue := m.gatherer.WantDue()
		m.gatherer.Dispatch(ctx)

		if reread != 0 && m.gatherer.Served(reread) {
			reread, m.readSince = 0, rereadFrom
			markChanged()
		}
		swept := sweep != 0 && m.gatherer.Served(sweep)
		// Until the first sweep ends, a fact that has not been read would look like one that does not apply.
		hasChange := !judgeBy.IsZero() && allRead
		waitIsOver := m.gatherer.Idle() || hasCome(judgeBy)
		changeIsReady := hasChange && waitIsOver
		if swept || changeIsReady || allRead && m.canAnswerRequests() || hasCome(last.LookAt) {
			if m.refit() {
				return
			}
			before := last
			last, judgeBy = m.publish(ctx, swept), time.Time{}
			if criticalCount(last) > criticalCount(before) {
				m.gatherer.Want(gather.API) // for the Node: a fault on one that has just been cordoned pages nobody
			}
			if swept {
				sweep, allRead = 0, true
			}
			m.answerRequests()
			m.gatherer.WantSince(last.ReadSince)
			continue
		}
		if !hasChange {
			judgeBy = time.Time{}
		}

		select {
		case <-ctx.Done():
			return
		case <-sweeps.C:
			sweep = cmp.Or(sweep, m.gatherer.Sweep(m.setup.Interval))
		case <-firstOf(nextDue, judgeBy, last.LookAt):
		case <-m.wakes.ready:
			m.gatherer.Want(m.wakes.take()...)
			wokenAt = time.Now()
		case raised := <-m.inherited:
			m.holder.Inherit(raised)
			markChanged()
		case <-m.readAgain:
			rereadFrom = time.Now()
			reread = m.gatherer.WantSince(rereadFrom)
		case answered := <-m.requests:
			m.takeRequest(answered)
		case follower := <-followers:
			m.gatherer.FollowerDown(follower.source, follower.failure)
		case result := <-m.gatherer.Results():
			// A reading that changes nothing still confirms a finding whose hold has ended.
			if changed := m.gatherer.Store(result); changed || !last.ReadSince.IsZero() {
				markChanged()
			}
		}
	}
}

func criticalCount(d hold.Decision) int {
	return finding.Report{Findings: d.Raised}.Roots(finding.Critical)
}

func hasCome(at time.Time) bool { return !at.IsZero() && !time.Now().Before(at) }

// firstOf fires at the earliest of the times that are set.
func firstOf(times ...time.Time) <-chan time.Time {
	times = slices.DeleteFunc(times, time.Time.IsZero)
	if len(times) == 0 {
		return nil
	}
	return time.After(time.Until(slices.MinFunc(times, time.Time.Compare)))
}

// followerEvent says that a source's follower has panicked or, if failure is nil, that it runs again.
type followerEvent struct {
	source  string
	failure error
}

func (m *Monitor) follow(ctx context.Context) <-chan followerEvent {
	followers := make(chan followerEvent)
	for _, source := range m.setup.Sources {
		if source.Follow == nil {
			continue
		}
		follow := func(ctx context.Context) { source.Follow(ctx, func() { m.wakes.wake(source.Name) }) }
		go m.Guard.Keep(ctx, source.Name+" follower", follow, func(failure error) {
			select {
			case followers <- followerEvent{source.Name, failure}:
			case <-ctx.Done():
			}
		})
	}
	return followers
}

// judge always returns a report, even after a panic. Each check recovers from its own; this covers the code around the checks.
func (m *Monitor) judge(snapshot *facts.Snapshot) (report finding.Report) {
	err := m.Guard.Run("checks", func() { report = m.setup.Evaluate(snapshot) })
	if err == nil {
		return report
	}
	report = finding.Report{Version: finding.ReportVersion, Node: snapshot.NodeName, Time: snapshot.Time}
	for _, area := range finding.Areas() {
		report.Checks = append(report.Checks, finding.Check{Name: string(area), Area: area})
	}
	if last := m.State(); last != nil {
		report.Checks = slices.Clone(last.Checks)
	}
	for i, check := range report.Checks {
		report.Checks[i] = finding.Check{
			Name: check.Name, Area: check.Area, Reasons: check.Reasons, Status: finding.Unknown, Detail: err.Error(),
		}
	}
	return report
}

// publish judges the current snapshot, applies the hold times and stores the new State.
func (m *Monitor) publish(ctx context.Context, swept bool) hold.Decision {
	snapshot := m.gatherer.Snapshot()
	snapshot.FirstSeen, snapshot.OverrideLabels = m.holder.FirstSeen(), m.setup.Labels
	if m.setup.Catalogue != nil {
		m.setup.Catalogue.RestoreProbeHistory(snapshot, m.holder.Inherited())
	}
	m.noteChanges(snapshot)
	look := hold.Look{
		Catalogue: m.setup.Catalogue,
		Report:    m.judge(snapshot), Snapshot: snapshot, At: time.Now(),
		ReadBefore: m.gatherer.ReadBefore, Related: m.timeline.Related,
		JudgeWithout: func(snapshot *facts.Snapshot, sources []string) finding.Report {
			return m.judge(m.gatherer.Without(snapshot, sources))
		},
	}
	if m.History != nil {
		look.Began = m.History.Began
	}
	for _, check := range look.Report.Checks {
		if check.Stack != "" {
			m.Guard.Note(check.Name+" check", check.Detail, check.Stack)
		}
	}
	for _, source := range m.setup.Sources {
		if source.React != nil {
			_ = m.Guard.Run(source.Name+" reaction", func() { source.React(ctx, snapshot, look.Report, m.Log) }) // the guard has logged it
		}
	}
	decision := m.holder.Observe(look)

	previous := cmp.Or(m.State(), &State{})
	state := &State{
		AgentReport: finding.AgentReport{
			Report: look.Report, Pending: append([]finding.Pending{}, decision.Pending...),
			Conditions: decision.Conditions, History: decision.History,
		},
		Snapshot:  snapshot,
		Sweeps:    previous.Sweeps,
		Catalogue: m.setup.Catalogue,
		interval:  m.setup.Interval,
		UpdatedAt: look.At,
		ReadSince: m.readSince,
	}
	state.Findings, state.Changes = decision.Raised, m.timeline.Changes()
	state.OverrideLabels = m.setup.Labels
	state.AwaitsLabels = m.Fit != nil && m.setup.Labels == nil && snapshot.Kubelet.IsPresent()
	if swept {
		state.Sweeps++
	}
	m.watch()
	if m.History != nil {
		_ = m.Guard.Run("history", func() { m.History.RecordReport(state.AgentReport, snapshot) }) // the guard has logged it
	}
	m.state.Store(state)
	m.logChanges(previous, state)
	trySend(m.changed, struct{}{})
	return decision
}

// noteChanges adds what has changed to the timeline, the log and the history.
func (m *Monitor) noteChanges(snapshot *facts.Snapshot) {
	_ = m.Guard.Run("timeline", func() { // the guard has logged it
		if m.History != nil {
			if past, isRead := m.History.TakePast(); isRead {
				m.timeline.Restore(past)
			}
		}
		changes := m.timeline.Observe(snapshot)
		for _, change := range changes {
			m.Log.Info("changed", "what", change.What)
		}
		if m.History != nil {
			m.History.RecordChanges(changes, m.timeline.TakeBaselines())
		}
	})
}

func (m *Monitor) watch() {
	if m.Watcher == nil {
		return
	}
	var interests []watch.Interest
	for _, source := range m.setup.Sources {
		for _, path := range m.gatherer.Watched(source.Name) {
			if path != "" {
				interests = append(interests, watch.Interest{Source: source.Name, Path: path})
			}
		}
	}
	if time.Since(m.watchedAt) >= rewatchInterval || !slices.Equal(interests, m.watched) {
		m.watched, m.watchedAt = interests, time.Now()
		m.Watcher.Set(interests)
	}
}

func (m *Monitor) logChanges(before, after *State) {
	for _, f := range after.Findings {
		if _, known := before.Find(f.Reason); !known {
			m.Log.Warn("raised", "reason", f.Reason, "severity", f.Severity,
				"causedBy", f.CausedBy, "message", f.Message, "fix", f.Fix)
		}
	}
	for _, f := range before.Findings {
		if _, stays := after.Find(f.Reason); !stays {
			m.Log.Info("cleared", "reason", f.Reason)
		}
	}
}
