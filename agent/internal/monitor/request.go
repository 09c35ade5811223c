package monitor

import (
	"context"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
)

// requestTimeout is how long a caller waits for the sources that are read on request.
const requestTimeout = 3 * time.Second

// FreshSnapshot returns the last snapshot once the OnRequest sources have been read for it, or as it is if they are slow.
// It returns nil before the first sweep has ended.
func (m *Monitor) FreshSnapshot() *facts.Snapshot {
	if m.State() == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	answered := make(chan struct{})
	select {
	case m.requests <- answered:
		select {
		case <-answered:
		case <-ctx.Done():
		}
	case <-ctx.Done():
	}
	return m.State().Snapshot
}

// takeRequest has the OnRequest sources read, unless they were within the last sweep. So no caller can make the agent busy.
func (m *Monitor) takeRequest(answered chan struct{}) {
	if m.gatherer.WantOnRequest(m.setup.Interval) {
		m.waiting = append(m.waiting, answered)
	} else {
		close(answered)
	}
}

// canAnswerRequests reports whether callers wait for nothing but a new State.
func (m *Monitor) canAnswerRequests() bool { return len(m.waiting) > 0 && !m.gatherer.ReadsOnRequest() }

func (m *Monitor) answerRequests() {
	if m.canAnswerRequests() {
		for _, answered := range m.waiting {
			close(answered)
		}
		m.waiting = nil
	}
}
