//go:build linux

package machine

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/discover"
	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

func init() { registry.Add(hungTasksSource) }

func hungTasksSource(env gather.Env) gather.Source {
	reader := newHungTaskReader(env.Root)
	return gather.Source{
		Name: "hung-tasks", After: []string{kernelLogName, gather.Processes}, Uses: []string{disksName},
		Read: gather.Into(func(s *facts.Snapshot) *facts.Fact[facts.HungTasks] { return &s.HungTasks }, reader.read),
	}
}

const (
	// defaultHungTimeout is the kernel's default. It also applies where the kernel's own detector is off.
	defaultHungTimeout = 2 * time.Minute
	// scanPeriod spaces out the search for blocked threads. Those that were found are read again at each sweep.
	scanPeriod = 30 * time.Second
	// stillPeriod is the shortest time for which a thread or a disk must be seen to do nothing.
	stillPeriod = time.Second
	// maxBlocked bounds the work that a pod with thousands of blocked threads can cause.
	maxBlocked = 256
)

// hungTaskReader times blocked threads itself, because the kernel reports only ten hung tasks in a boot, and never their end.
type hungTaskReader struct {
	root    *host.Root
	scanned time.Time
	blocked map[int]*blockedThread
	// lastReport is the time of the latest of the kernel's reports that has been used.
	lastReport time.Time
	disks      map[string]diskProgress
}

// diskProgress is the counts of requests that a busy disk has completed, and since when they have not changed.
type diskProgress struct {
	completed string
	since     time.Time
}

func newHungTaskReader(root *host.Root) *hungTaskReader {
	return &hungTaskReader{root: root, blocked: map[int]*blockedThread{}}
}

func (r *hungTaskReader) read(ctx context.Context, snapshot *facts.Snapshot) facts.Fact[facts.HungTasks] {
	if !snapshot.Processes.IsPresent() {
		return gather.Inherit[facts.HungTasks](snapshot.Processes)
	}
	now, timeout := snapshot.Time, defaultHungTimeout
	if seconds, _ := numberIn(r.root, "/proc/sys/kernel/hung_task_timeout_secs"); seconds > 0 {
		timeout = time.Duration(seconds) * time.Second
	}
	r.forgetThoseThatRan()
	isUnconfirmed := r.addReported(snapshot.KernelLog.Value.Errors, timeout)
	if isUnconfirmed || now.Sub(r.scanned).Abs() >= scanPeriod {
		r.scanned = now
		r.scan(snapshot.Processes.Value, now)
	}
	r.noteDisks(now)
	// A report may be of a wait that has ended since. The thread hangs only if it does not run now either.
	if isUnconfirmed {
		select {
		case <-ctx.Done():
			return facts.Unreadable[facts.HungTasks](ctx.Err())
		case <-time.After(stillPeriod):
		}
		now = now.Add(stillPeriod)
		r.forgetThoseThatRan()
		r.noteDisks(now)
	}
	return facts.Present(r.hung(now, timeout, snapshot.Disks.Value))
}

func (r *hungTaskReader) forgetThoseThatRan() {
	maps.DeleteFunc(r.blocked, func(tid int, earlier *blockedThread) bool {
		thread := readBlockedThread(r.root, tid)
		return thread == nil || thread.switches != earlier.switches
	})
}

// addReported takes each of the kernel's reports once. It reports whether one names a thread that was not known to be blocked.
func (r *hungTaskReader) addReported(reports []facts.KernelError, timeout time.Duration) (hasNew bool) {
	used := r.lastReport
	for _, report := range reports {
		if report.Kind != facts.KernelTaskBlocked || !report.Last.After(used) {
			continue
		}
		r.lastReport = report.Last
		thread, isKnown := r.blocked[report.TID]
		if !isKnown {
			thread = readBlockedThread(r.root, report.TID)
		}
		// The ID may have been used again. In /proc, a kernel worker's name is followed by that of its work.
		if thread == nil || !strings.HasPrefix(thread.Name, report.Subject) {
			continue
		}
		if began := report.Last.Add(-timeout); !isKnown || began.Before(thread.Since) {
			thread.Since = began
		}
		thread.Logged = true
		r.blocked[report.TID], hasNew = thread, hasNew || !isKnown
	}
	return hasNew
}

// scan looks at every thread of the node's daemons, and at the first thread of every other process.
func (r *hungTaskReader) scan(processes facts.Processes, now time.Time) {
	var dirs []string
	for _, daemon := range processes.Daemons {
		if !daemon.Contained {
			dirs = append(dirs, discover.ProcessPath(daemon.PID, "task"))
		}
	}
	var buffer [1024]byte
	for _, name := range append(dirs, "/proc") {
		dir, err := os.Open(r.root.Join(name) + "/")
		if err != nil {
			continue
		}
		entries, _ := dir.Readdirnames(-1)
		for _, entry := range entries {
			tid, err := strconv.Atoi(entry)
			if err != nil || r.blocked[tid] != nil || len(r.blocked) >= maxBlocked {
				continue
			}
			if stat, _ := readStat(dir, tid, buffer[:]); stat.state != 'D' {
				continue
			}
			if thread := readBlockedThread(r.root, tid); thread != nil {
				thread.Since, r.blocked[tid] = now, thread
			}
		}
		_ = dir.Close()
	}
}

// noteDisks reads /proc/diskstats while any thread is blocked.
func (r *hungTaskReader) noteDisks(now time.Time) {
	const name, reads, writes, inFlight = 2, 3, 7, 11
	earlier := r.disks
	r.disks = map[string]diskProgress{}
	if len(r.blocked) == 0 {
		return
	}
	stats, _ := r.root.ReadFile("/proc/diskstats")
	for line := range strings.Lines(string(stats)) {
		fields := strings.Fields(line)
		if len(fields) <= inFlight {
			continue
		}
		// The requests of a suspended device-mapper device wait before they are counted.
		if suspended, _ := numberIn(r.root, blockDevices+fields[name]+"/dm/suspended"); suspended == 0 && fields[inFlight] == "0" {
			continue
		}
		progress := diskProgress{completed: fields[reads] + " " + fields[writes], since: now}
		if last := earlier[fields[name]]; last.completed == progress.completed {
			progress = last
		}
		r.disks[fields[name]] = progress
	}
}

func (r *hungTaskReader) hung(now time.Time, timeout time.Duration, nodeDirs []facts.Disk) (hung facts.HungTasks) {
	hangs := func(thread *blockedThread) bool { return now.Sub(thread.Since) >= timeout }
	threads := slices.Collect(maps.Values(r.blocked))
	if !slices.ContainsFunc(threads, hangs) {
		return hung
	}
	for _, thread := range threads {
		thread.describe(r.root)
		hung.RemoteMountWaits = hung.RemoteMountWaits || thread.Wait == facts.WaitsForRemoteMount
		if hangs(thread) {
			hung.Tasks = append(hung.Tasks, thread.HungTask)
		}
	}
	xslices.Sort(hung.Tasks, func(a, b facts.HungTask) int {
		podsLast := min(len(a.PodUID), 1) - min(len(b.PodUID), 1)
		return cmp.Or(podsLast, a.Since.Compare(b.Since), a.TID-b.TID)
	})
	hung.Tasks = hung.Tasks[:min(len(hung.Tasks), maxRemembered)]

	var stalled []string
	for _, name := range slices.Sorted(maps.Keys(r.disks)) {
		if now.Sub(r.disks[name].since) >= stillPeriod {
			stalled = appendNew(stalled, name)
		}
	}
	hung.StalledDisks = describeBlockDevices(r.root, stalled, nodeDirs)
	return hung
}
