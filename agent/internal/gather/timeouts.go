package gather

import (
	"context"
	"sync"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
)

const (
	// lagTick is the period of the timer that measures scheduling delay.
	lagTick = 50 * time.Millisecond
	// A reading is CPU-starved if more than 1/starvedShare of its time was scheduling delay.
	starvedShare = 4
	// StoppedTimeout is the timeout for a request to a process that a signal has stopped.
	StoppedTimeout = 300 * time.Millisecond
)

type (
	lagMeterKey   struct{}
	singleLookKey struct{}
)

// Within sets the timeout of a request to another program. A one-off run such as `check` has no next
// sweep, so it extends the timeout to half of the time that it has left.
func Within(ctx context.Context, usual time.Duration) (context.Context, context.CancelFunc) {
	if end, isSingleLook := ctx.Value(singleLookKey{}).(time.Time); isSingleLook {
		usual = max(usual, time.Until(end)/2)
	}
	return withMeteredTimeout(ctx, usual)
}

// WithinFor is Within for a daemon. One that a signal has stopped is not waited for.
func WithinFor(ctx context.Context, daemon facts.Process, usual time.Duration) (context.Context, context.CancelFunc) {
	if daemon.State == facts.ProcessStopped {
		return context.WithTimeout(ctx, StoppedTimeout)
	}
	return Within(ctx, usual)
}

// Starved reports whether nodewhy itself was CPU-starved, in which case a timeout is no evidence against the other
// program. It measures from the call of Within, or else from the start of the reading.
func Starved(ctx context.Context) bool {
	a, isMeasured := ctx.Value(lagMeterKey{}).(*lagMeter)
	return isMeasured && a.starved()
}

// lagMeter measures how late our own timer fires. An answer would be noticed just as late.
type lagMeter struct {
	mu          sync.Mutex
	began, last time.Time
	lost        time.Duration
	ended       bool
}

// withMeteredTimeout is context.WithTimeout with a lagMeter. Cancelling also stops the meter's timer, which would wake the agent.
func withMeteredTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	a := &lagMeter{began: time.Now(), last: time.Now()}
	var timer *time.Timer
	tick := func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.catchUp()
		if a.ended = ctx.Err() != nil; a.ended {
			timer.Stop()
		} else {
			timer.Reset(lagTick)
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	timer = time.AfterFunc(lagTick, tick)
	return context.WithValue(ctx, lagMeterKey{}, a), func() { cancel(); tick() }
}

func (a *lagMeter) catchUp() {
	if !a.ended {
		a.lost += max(0, time.Since(a.last)-lagTick)
		a.last = time.Now()
	}
}

func (a *lagMeter) starved() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.catchUp()
	return a.lost > max(2*lagTick, a.last.Sub(a.began)/starvedShare)
}
