package guard

import (
	"os"
	"runtime"
	"strconv"
	"time"
)

// timerSlack is how late the kernel may end a sleep of ours. It is far below any timeout or round trip that is judged.
const timerSlack = 2 * time.Millisecond

// ReduceWakeups fits Go's scheduler to a program that works for a few milliseconds in every ten seconds.
//
// With several Ps, each goroutine that becomes runnable wakes another thread, which mostly finds nothing to do. One P
// is more than the agent's CPU limit, and a blocked system call still gives it up. The GOMAXPROCS variable overrides this.
//
// While anything runs, the runtime's monitor thread sleeps for 20 µs at a time. Timer slack lets the kernel merge those sleeps.
func ReduceWakeups() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	// Later threads inherit the slack. Where it can't be set, the agent only uses more CPU.
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		_ = os.WriteFile("/proc/"+thread.Name()+"/timerslack_ns", strconv.AppendInt(nil, timerSlack.Nanoseconds(), 10), 0)
	}
}
