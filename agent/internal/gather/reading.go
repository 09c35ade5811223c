package gather

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// lateGrace is how long after its Timeout the agent still waits for a source's answer.
	lateGrace = 15 * time.Second
	// returnGrace gives a source that honours its deadline the time to return its own, more precise, error.
	returnGrace = 400 * time.Millisecond
)

// stage is a reading's progress. A reading reports each stage at most once, in this order.
type stage int

const (
	// late is past the source's Timeout.
	late stage = iota
	// abandoned is past its context's deadline. A read of a dead mount can't be interrupted, so it is left running.
	abandoned
	returned

	resultsPerReading = 3
)

// Result reports a reading's progress to Store.
type Result struct {
	slot   *slot
	update update
	began  time.Time
	took   time.Duration
	stage  stage
}

// reading is one call of a source's Read. It touches nothing of the slot that the driver changes.
type reading struct {
	slot     *slot
	gatherer *Gatherer
	began    time.Time
	// refusal, if set, is reported as the error, and the source is not read.
	refusal error
}

func (r reading) run(ctx context.Context) {
	limit := r.slot.Timeout + lateGrace
	if end, isSingleLook := ctx.Value(singleLookKey{}).(time.Time); isSingleLook {
		limit = time.Until(end)
	}
	ctx, cancel := withMeteredTimeout(ctx, limit)
	defer cancel()

	// Timers report the stages before the last, so that a reading needs only one goroutine.
	var mu sync.Mutex
	next := late
	report := func(reached stage, u update) {
		mu.Lock()
		defer mu.Unlock()
		if reached >= next {
			next = reached + 1
			r.send(u, reached)
		}
	}
	for reached, after := range []time.Duration{late: r.slot.Timeout, abandoned: max(limit+returnGrace, r.slot.Timeout)} {
		timer := time.AfterFunc(time.Until(r.began.Add(after)), func() {
			report(stage(reached), r.slot.Read.failed(fmt.Errorf("the %s source gave no answer in time", r.slot.Name)))
		})
		defer timer.Stop()
	}
	report(returned, r.read(ctx))
}

func (r reading) read(ctx context.Context) (u update) {
	err := r.refusal
	if err == nil {
		view := r.gatherer.borrowView(r.slot)
		defer spareViews.Put(view)
		err = r.gatherer.Guard.Run(r.slot.part(), func() { u = r.slot.Read.read(ctx, view) })
	}
	if err != nil {
		return r.slot.Read.failed(err)
	}
	return u
}

func (r reading) send(u update, reached stage) {
	r.gatherer.results <- Result{slot: r.slot, update: u, began: r.began, took: time.Since(r.began), stage: reached}
}

// part names the source to the guard.
func (s Source) part() string { return s.Name + " source" }
