package gather

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/guard"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// minDueGap stops a source with a faulty Due from being read in a busy loop.
const minDueGap = 100 * time.Millisecond

// Gatherer keeps a snapshot up to date. One goroutine drives it: Want or Sweep,
// then Dispatch, then Store each of Results.
type Gatherer struct {
	// Log and Guard may be replaced before the first Dispatch.
	Log   *slog.Logger
	Guard *guard.Guard

	slots    []*slot
	nodeName string
	// storing keeps a reading from taking its view while the driver changes snapshot, or a slot's status.
	storing  sync.Mutex
	snapshot facts.Snapshot
	results  chan Result
	round    Round
	// scratch is the view for every call of a Due or a Watch, because those are frequent and a snapshot is large.
	scratch facts.Snapshot
}

// Round identifies a set of readings that were requested together. Zero means none.
type Round uint64

type slot struct {
	Source
	// inputs are the sources in After. visible adds those in Uses, and the source itself.
	inputs, visible []*slot
	// viewers are the sources to which this one is visible.
	viewers []*slot
	status  facts.Source

	// wanted and running are the rounds of the queued reading and of the reading in progress.
	wanted, running Round
	// began is when the latest reading started, whether or not it has finished.
	began time.Time
	// due is the last answer of its Due. That holds while dueIsKnown, and until its time comes.
	due        time.Time
	dueIsKnown bool
	// overdue means that its latest reading outlasted Timeout. Nothing waits for it then.
	overdue bool
	// abandoned means that the reading in progress has also outlasted its context.
	abandoned bool
	// followerPanic is set while its Follow is down.
	followerPanic error
}

// isOutstanding reports whether a reading of this round, or of an earlier one, must still be waited for. Later
// rounds don't count, so that a source that is always busy can't block the others.
func (s *slot) isOutstanding(round Round) bool {
	isEarly := func(own Round) bool { return own != 0 && own <= round }
	hasReading := isEarly(s.wanted) || isEarly(s.running)
	return hasReading && !s.overdue
}

func (s *slot) mayAnswer() bool { return s.running != 0 && !s.abandoned }

// New returns a Gatherer. An empty nodeName is taken from the kubelet.
func New(sources []Source, nodeName string) (*Gatherer, error) {
	silent := slog.New(slog.DiscardHandler)
	g := &Gatherer{
		Log: silent, Guard: guard.New(silent),
		nodeName: nodeName,
		snapshot: facts.Snapshot{Version: facts.SnapshotVersion, NodeName: nodeName},
		// The buffer keeps readings from blocking after the driving goroutine has stopped.
		results: make(chan Result, resultsPerReading*len(sources)),
		round:   1,
	}
	for _, source := range sources {
		source.Timeout = cmp.Or(source.Timeout, DefaultTimeout)
		g.slots = append(g.slots, &slot{Source: source, status: facts.Source{Name: source.Name}})
	}
	for _, s := range g.slots {
		if err := g.link(s); err != nil {
			return nil, err
		}
	}
	return g, nil
}

func (g *Gatherer) link(s *slot) error {
	s.visible, s.viewers = []*slot{s}, append(s.viewers, s)
	for _, name := range slices.Concat(s.After, s.Uses) {
		other := g.slot(name)
		if other == nil {
			return fmt.Errorf("source %s needs %s, which does not exist", s.Name, name)
		}
		s.visible, other.viewers = append(s.visible, other), append(other.viewers, s)
		if !slices.Contains(s.After, name) {
			continue
		}
		if other.waitsFor(s) {
			return fmt.Errorf("sources %s and %s wait for each other", s.Name, name)
		}
		s.inputs = append(s.inputs, other)
	}
	return nil
}

func (s *slot) waitsFor(other *slot) bool {
	return s == other || slices.ContainsFunc(s.inputs, func(input *slot) bool { return input.waitsFor(other) })
}

func (g *Gatherer) slot(name string) *slot {
	return xslices.FindOrZero(g.slots, func(s *slot) bool { return s.Name == name })
}

// want asks for a reading of the sources that pick accepts, as one round.
func (g *Gatherer) want(pick func(*slot) bool) Round {
	g.round++
	for _, s := range g.slots {
		if s.wanted == 0 && pick(s) {
			s.wanted = g.round
		}
	}
	return g.round
}

// Want asks for another reading of some sources.
func (g *Gatherer) Want(names ...string) {
	g.want(func(s *slot) bool { return slices.Contains(names, s.Name) })
}

// WantSince requests a reading of every source that has not started one since the given time.
func (g *Gatherer) WantSince(since time.Time) Round {
	return g.want(func(s *slot) bool { return s.began.Before(since) })
}

// Sweep requests a reading of every source that is due within half a sweep interval.
func (g *Gatherer) Sweep(interval time.Duration) Round {
	for _, s := range g.slots {
		s.dueIsKnown = false
	}
	return g.want(func(s *slot) bool { return time.Since(s.began) >= s.Every-interval/2 })
}

// WantOnRequest requests a reading of each OnRequest source whose last began over maxAge ago. It reports whether any is to be waited for.
func (g *Gatherer) WantOnRequest(maxAge time.Duration) bool {
	g.want(func(s *slot) bool { return s.OnRequest && time.Since(s.began) > maxAge })
	return g.ReadsOnRequest()
}

// ReadsOnRequest reports whether a reading of an OnRequest source is outstanding.
func (g *Gatherer) ReadsOnRequest() bool {
	return slices.ContainsFunc(g.slots, func(s *slot) bool { return s.OnRequest && s.isOutstanding(g.round) })
}

// WantDue requests the readings that are due now. It returns when the next one is due, or zero if none is scheduled.
func (g *Gatherer) WantDue() (next time.Time) {
	g.want(func(s *slot) bool {
		if s.Due == nil || s.running != 0 || s.began.IsZero() {
			return false
		}
		due := g.dueOf(s)
		if due.IsZero() {
			return false
		}
		wait := max(time.Until(due), minDueGap-time.Since(s.began))
		if wait <= 0 {
			return true
		}
		if next.IsZero() || wait < time.Until(next) {
			next = time.Now().Add(wait)
		}
		return false
	})
	return next
}

func (g *Gatherer) dueOf(s *slot) time.Time {
	if hasCome := !s.due.IsZero() && !time.Now().Before(s.due); hasCome || !s.dueIsKnown {
		s.due, s.dueIsKnown = time.Time{}, true
		_ = g.Guard.Run(s.part(), func() { s.due = s.Due(g.viewInto(&g.scratch, s), s.began) }) // the guard has logged it
	}
	return s.due
}

// Dispatch starts each requested reading whose inputs have been read.
func (g *Gatherer) Dispatch(ctx context.Context) {
	for _, s := range g.slots {
		isPending := func(input *slot) bool { return input.isOutstanding(s.wanted) }
		if s.wanted == 0 || s.running != 0 || slices.ContainsFunc(s.inputs, isPending) {
			continue
		}
		s.wanted, s.running, s.began = 0, s.wanted, time.Now()
		r := reading{slot: s, gatherer: g, began: s.began, refusal: s.followerPanic}
		go r.run(ctx)
	}
}

// Results delivers the readings.
func (g *Gatherer) Results() <-chan Result { return g.results }

// Store puts a reading in the snapshot, and reports whether its fact changed.
func (g *Gatherer) Store(r Result) bool {
	s := r.slot
	for _, viewer := range s.viewers {
		viewer.dueIsKnown = false
	}
	s.overdue, s.abandoned = r.took >= s.Timeout, r.stage == abandoned
	if r.stage == returned {
		s.running = 0
	}
	// While a late answer may still come, keep the previous fact. Its old ReadAt stops it from confirming a finding.
	if r.stage == late && !s.status.ReadAt.IsZero() {
		return false
	}
	g.logFailure(s, r.update.failure)
	g.storing.Lock()
	defer g.storing.Unlock()
	s.status = facts.Source{Name: s.Name, ReadAt: r.began, Duration: r.took, Error: r.update.failure}
	if !r.update.store(&g.snapshot) {
		return false
	}
	g.snapshot.NodeName = cmp.Or(g.nodeName, g.snapshot.Kubelet.Value.NodeName, g.snapshot.NodeName, g.snapshot.Host.Value.Hostname)
	g.want(func(other *slot) bool { return slices.Contains(other.inputs, s) })
	return true
}

func (g *Gatherer) logFailure(s *slot, failure string) {
	switch failedBefore := s.status.Error != ""; {
	case failure != "" && !failedBefore:
		g.Log.Warn("could not read a source", "source", s.Name, "error", failure)
	case failure == "" && failedBefore:
		g.Log.Info("can read a source again", "source", s.Name)
	}
}

// FollowerDown makes a source unreadable while its Follow is down. nil says that it is back.
func (g *Gatherer) FollowerDown(name string, cause error) {
	g.slot(name).followerPanic = cause
	g.Want(name)
}

// Served reports whether all readings up to a round have finished or are overdue.
func (g *Gatherer) Served(round Round) bool {
	return !slices.ContainsFunc(g.slots, func(s *slot) bool { return s.isOutstanding(round) })
}

// Idle reports whether every reading has finished or is overdue.
func (g *Gatherer) Idle() bool { return g.Served(g.round) }

// Once reads every source, and waits for late answers until ctx ends. A source that has not answered by then is unreadable.
func (g *Gatherer) Once(ctx context.Context) *facts.Snapshot {
	if end, hasEnd := ctx.Deadline(); hasEnd {
		ctx = context.WithValue(ctx, singleLookKey{}, end)
	}
	g.want(func(*slot) bool { return true })
	for g.Dispatch(ctx); slices.ContainsFunc(g.slots, (*slot).mayAnswer); g.Dispatch(ctx) {
		select {
		case result := <-g.results:
			// A reading that our own deadline cut short says nothing about the node.
			if ctx.Err() == nil {
				g.Store(result)
			}
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			g.giveUp()
			break
		}
	}
	return g.Snapshot()
}

// giveUp makes the sources that were never read unreadable.
func (g *Gatherer) giveUp() {
	for _, s := range g.slots {
		if s.status.ReadAt.IsZero() {
			failure := fmt.Errorf("time ran out before the %s source was read; --timeout gives it more", s.Name)
			g.Store(Result{slot: s, update: s.Read.failed(failure), began: time.Now(), stage: abandoned})
		}
	}
}

// Close releases what the sources hold. It does not wait long for one that is stuck.
func (g *Gatherer) Close() {
	closed := make(chan struct{}, len(g.slots))
	for _, s := range g.slots {
		go func() {
			if s.Close != nil {
				_ = g.Guard.Run(s.part(), s.Close) // the guard has logged it
			}
			closed <- struct{}{}
		}()
	}
	timeout := time.After(returnGrace)
	for range g.slots {
		select {
		case <-closed:
		case <-timeout:
			return
		}
	}
}
