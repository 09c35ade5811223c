package packet

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// A burst sends 100 packets a second, a few at a time, because each wake-up costs more than a packet.
	burstGroup = 3
	burstGap   = burstGroup * 10 * time.Millisecond
	// burstTimeout ends before the kernel would repeat a SYN, which would hide that the first was lost.
	burstTimeout = 900 * time.Millisecond
)

// RoundTrips has the time that each answer of a burst took.
type RoundTrips []time.Duration

// Median is zero if nothing was answered.
func (r RoundTrips) Median() time.Duration {
	if len(r) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(r))[len(r)/2]
}

// Burst sends a probe count times, and repeats none that is lost.
func Burst(ctx context.Context, count int, accept func(Result) bool, probe Probe) (answered RoundTrips) {
	var mu sync.Mutex
	var all sync.WaitGroup
	for i := 0; i < count && ctx.Err() == nil; i++ {
		if i > 0 && i%burstGroup == 0 {
			time.Sleep(burstGap)
		}
		all.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, burstTimeout)
			defer cancel()
			if result := probe(ctx); accept(result) {
				mu.Lock()
				defer mu.Unlock()
				answered = append(answered, result.Took)
			}
		})
	}
	all.Wait()
	return answered
}
