//go:build linux

package runtime

import (
	"context"
	"errors"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/grpcclient"
	"github.com/nodewhy/nodewhy/checks/facts"
)

// callsSource reports the calls for lists that fail although Status is answered. kubelet makes the same calls every second.
func callsSource(runtime *runtimeReader) gather.Source {
	read := func(_ context.Context, snapshot *facts.Snapshot) facts.Fact[[]facts.UnansweredCall] {
		client := runtime.client.Load()
		if client == nil {
			return facts.Absent[[]facts.UnansweredCall]("the runtime does not answer at all")
		}
		failure := client.listFailure.Load()
		if failure == nil {
			return facts.Present[[]facts.UnansweredCall](nil)
		}
		call := *failure
		call.To = string(snapshot.Runtime.Value.Kind)
		return facts.Present([]facts.UnansweredCall{call})
	}
	return gather.Source{
		Name: "runtime-calls", After: []string{gather.Runtime, gather.Pods},
		Read: gather.Into(func(s *facts.Snapshot) *facts.Fact[[]facts.UnansweredCall] { return &s.RuntimeCalls }, read),
	}
}

// noteList records the runtime's own error, or its silence while the agent had the CPU. Any other error may be the agent's.
func (c *criClient) noteList(ctx context.Context, method string, began time.Time, err error) {
	last := c.listFailure.Load()
	call := facts.UnansweredCall{Call: method, Since: began.Round(0)}
	refusal, isRefused := errors.AsType[grpcclient.StatusError](err)
	switch {
	case isRefused:
		call.Error, call.TooLarge = gather.Detail(refusal.Message), refusal.Code == grpcclient.ResourceExhausted
	case err == nil:
		if last != nil && last.Call == method {
			c.listFailure.Store(nil)
		}
		return
	case !errors.Is(ctx.Err(), context.DeadlineExceeded) || time.Since(began) < criTimeout || gather.Starved(ctx):
		return
	}
	if last != nil {
		call.Since = last.Since
	}
	c.listFailure.Store(&call)
}
