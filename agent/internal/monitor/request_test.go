package monitor

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
)

func TestARequestHasTheOnRequestSourcesRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var readings atomic.Int64
		read := func(ctx context.Context, _ *facts.Snapshot) facts.Fact[facts.Host] {
			count := readings.Add(1)
			if count == 3 {
				<-ctx.Done()
			}
			return facts.Present(facts.Host{Hostname: string(rune('0' + count))})
		}
		m, err := New(Options{Log: slog.New(slog.DiscardHandler), Setup: Setup{
			Sources: []gather.Source{{
				Name: gather.Host, Every: time.Hour, OnRequest: true,
				Read: gather.Into(func(s *facts.Snapshot) *facts.Fact[facts.Host] { return &s.Host }, read),
			}},
			Evaluate: func(*facts.Snapshot) finding.Report { return finding.Report{} }, Interval: 10 * time.Second,
		}})
		if err != nil {
			t.Fatal(err)
		}
		if m.FreshSnapshot() != nil {
			t.Error("there is a snapshot before the first sweep")
		}
		go m.Run(t.Context())
		for _, step := range []struct {
			when        string
			after, most time.Duration
			want        string
		}{
			{"after a quiet minute", 65 * time.Second, 0, "2"},
			{"asked again at once", time.Second, 0, "2"},
			{"when the source hangs", time.Minute, requestTimeout, "2"},
		} {
			time.Sleep(step.after)
			asked := time.Now()
			if got := m.FreshSnapshot().Host.Value.Hostname; got != step.want || time.Since(asked) > step.most {
				t.Errorf("%s: got reading %s after %s, want %s within %s", step.when, got, time.Since(asked), step.want, step.most)
			}
		}
	})
}

func TestANotifiedChangeDoesNotWaitLongForASlowSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &node{t: t}
		slow := func(context.Context, *facts.Snapshot) facts.Fact[facts.Links] {
			time.Sleep(time.Second)
			return facts.Present(facts.Links{})
		}
		wakes := make(chan func(), 1)
		var err error
		n.Monitor, err = New(Options{Log: slog.New(slog.DiscardHandler), Setup: Setup{
			Sources: []gather.Source{{
				Name: gather.Host, Follow: func(_ context.Context, wake func()) { wakes <- wake },
				Read: gather.Into(func(s *facts.Snapshot) *facts.Fact[facts.Host] { return &s.Host }, n.read),
			}, {
				Name: gather.Links, After: []string{gather.Host},
				Read: gather.Into(func(s *facts.Snapshot) *facts.Fact[facts.Links] { return &s.Links }, slow),
			}},
			Evaluate: n.evaluate, Interval: time.Minute,
		}})
		if err != nil {
			t.Fatal(err)
		}
		go n.Run(t.Context())
		n.wake = <-wakes
		n.wait(5 * time.Second)
		n.has(pluginMissing)
		if n.wait(200 * time.Millisecond); len(n.State().Pending) != 1 {
			t.Errorf("pending after 200 ms: %v", n.State().Pending)
		}
		n.wait(time.Second) // the slow reading must end inside the bubble
	})
}
