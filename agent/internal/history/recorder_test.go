//go:build linux

package history

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/guard"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/internal/compare"
	"github.com/nodewhy/nodewhy/internal/testkit"
)

func hostAt(dir string) Host {
	return Host{
		BootID: "first", Booted: time.Now().Add(-time.Hour),
		Locate: func() (string, error) { return dir, nil }, IsShuttingDown: func() bool { return false },
	}
}

func newDir(t *testing.T) string { return filepath.Join(t.TempDir(), "nodewhy") }

func must(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

// start returns a Recorder that has read and written the directory once. The test is its writer.
func start(t *testing.T, host Host) *Recorder {
	r := New(host, "v1", slog.New(slog.DiscardHandler))
	t.Cleanup(r.closeDirectory)
	r.write()
	return r
}

// kill ends a Recorder after its last write, with no record of a stop.
func (r *Recorder) kill() {
	r.write()
	r.closeDirectory()
}

func (r *Recorder) story() *finding.Story {
	return r.AddTo(finding.AgentReport{}, 1000*time.Hour).Story
}

func (r *Recorder) ofKind(kind finding.EntryKind) []finding.Entry {
	return xslices.Filter(r.story().Entries, func(e finding.Entry) bool { return e.Kind == kind })
}

func (r *Recorder) says(text string) bool {
	return slices.ContainsFunc(r.story().Entries, func(e finding.Entry) bool { return strings.Contains(e.What, text) })
}

func (r *Recorder) change(item, what string, at time.Time) {
	r.RecordChanges([]compare.Change{{Change: finding.Change{Time: at, What: what}, Item: item}}, nil)
}

func (r *Recorder) raises(at time.Time, findings ...finding.Finding) {
	r.RecordReport(finding.AgentReport{Report: finding.Report{Findings: findings}}, &facts.Snapshot{Time: at})
}

func fault(reason finding.Code, since time.Time) finding.Finding {
	return finding.Finding{Reason: reason, Severity: finding.Critical, Message: "it broke", Since: since}
}

func TestTheNextAgentKnowsWhatTheLastOneSaw(t *testing.T) {
	host, began := hostAt(newDir(t)), stamp(time.Now().Add(-30*time.Minute))
	first := start(t, host)
	first.change("link eth0", "link eth0 was removed", began)
	first.raises(began, fault("Over", began), fault("Lasting", began), fault("CuredUnseen", began))
	first.raises(began.Add(time.Minute), fault("Lasting", began), fault("CuredUnseen", began))
	first.kill()

	second := start(t, host)
	past, isRead := second.TakePast()
	if !isRead || past.Rebooted || past.Changes[len(past.Changes)-1].What != "link eth0 was removed" {
		t.Errorf("the past is %+v", past)
	}
	foundAgain := fault("Lasting", time.Now())
	if got := second.Began(foundAgain); !got.Equal(began) {
		t.Errorf("the fault began at %s, not at %s", began, got)
	}
	if got := second.Began(fault("CuredUnseen", time.Now().Add(time.Hour))); !got.IsZero() {
		t.Errorf("a fault that returns an hour later is dated %s", got)
	}
	second.raises(time.Now(), foundAgain)
	got := xslices.Map(second.ofKind(finding.EntryFinding), func(e finding.Entry) string { return fmt.Sprint(e.Reason, e.Ongoing, e.EndUnseen) })
	if want := []string{"Overfalse false", "Lastingtrue false", "CuredUnseenfalse true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if ended := second.AddTo(finding.AgentReport{}, 0).History; len(ended) != 2 || !ended[0].Until.Equal(began.Add(time.Minute)) {
		t.Errorf("the ended findings are %+v", ended)
	}
	if story := second.story(); !second.says("crashed or was killed") || !story.RecordedSince.Equal(first.run.Started) || story.Problem != "" {
		t.Errorf("the story is %+v", story)
	}
}

func TestAnOrderlyStopAndAnUpgradeAreTold(t *testing.T) {
	host, log := hostAt(newDir(t)), slog.New(slog.DiscardHandler)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	New(host, "v0", log).keepWriting(stopped)
	if next := start(t, host); !next.says("The agent was restarted. Its version is now v1, and was v0.") {
		t.Errorf("the story is %+v", next.story())
	}
}

func TestARebootIsCleanOnlyWithEvidence(t *testing.T) {
	booted := time.Now()
	for _, c := range []struct {
		last run
		down time.Duration
		want finding.Shutdown
	}{
		{run{ShuttingDown: true}, 8 * time.Hour, finding.ShutdownClean},
		{run{Stopped: true}, time.Minute, finding.ShutdownClean},
		{run{Stopped: true}, 8 * time.Hour, finding.ShutdownUnknown},
		{run{}, time.Minute, finding.ShutdownUnclean},
		{run{}, 8 * time.Hour, finding.ShutdownUnknown},
	} {
		c.last.BootID, c.last.Started, c.last.Seen = "first", booted.Add(-24*time.Hour), booted.Add(-c.down)
		if got := startEntries(c.last, run{BootID: "second"}, booted, false)[0]; got.Kind != finding.EntryReboot || got.Shutdown != c.want {
			t.Errorf("after %+v: %+v, want %s", c.last, got, c.want)
		}
	}
}

func TestAFaultDoesNotLastAcrossAReboot(t *testing.T) {
	host := hostAt(newDir(t))
	first := start(t, host)
	first.raises(time.Now(), fault("Broken", time.Now().Add(-time.Minute)))
	first.kill()
	host.BootID, host.Booted = "second", time.Now()
	second := start(t, host)
	if past, _ := second.TakePast(); !past.Rebooted || !second.Began(fault("Broken", time.Now())).IsZero() {
		t.Errorf("the past is %+v, and the story %+v", past, second.story())
	}
}

func TestNotReadySpellsAreFoundAlsoBetweenReadingsAndAgents(t *testing.T) {
	host, created := hostAt(newDir(t)), stamp(time.Now().Add(-10*time.Hour))
	minute := func(n int) time.Time { return created.Add(time.Duration(n) * time.Minute) }
	r := start(t, host)
	read := func(at int, status string, since int) {
		node := facts.Node{Created: created, Fetched: minute(at), Ready: status, ReadySince: minute(since)}
		r.RecordReport(finding.AgentReport{}, &facts.Snapshot{Node: facts.Present(node)})
	}
	read(1, "False", 0) // it is joining
	read(3, "True", 2)
	read(60, "True", 2)
	read(62, "True", 61)
	read(121, "Unknown", 120)
	r.kill()
	r = start(t, host)
	read(130, "True", 125)
	r.kill()
	r = start(t, host)
	read(200, "True", 190)
	got := xslices.Map(r.ofKind(finding.EntryNotReady), func(e finding.Entry) string {
		return fmt.Sprint(e.Time.Sub(created).Minutes(), e.Until.Sub(created).Minutes(), e.StartUnseen)
	})
	if want := []string{"60 61 true", "120 125 false", "130 190 true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyMessagesAreStoredAndOnlyRootCanReadThem(t *testing.T) {
	dir := newDir(t)
	must(t, os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, historyFile), nil, 0o644),
		os.WriteFile(filepath.Join(dir, heartbeatFile), make([]byte, heartbeatBytes), 0o644))
	r := start(t, hostAt(dir))
	f := fault("Broken", time.Now())
	f.Evidence, f.Fix = []string{"a log line with hunter2"}, "use hunter2"
	r.raises(time.Now(), f)
	r.write()
	if text := testkit.Read(t, filepath.Join(dir, historyFile)); strings.Contains(text, "hunter2") || !strings.Contains(text, f.Message) {
		t.Errorf("it holds:\n%s", text)
	}
	for _, name := range []string{".", historyFile, heartbeatFile} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode()&0o077 != 0 {
			t.Errorf("%s: %v, %v", name, info.Mode(), err)
		}
	}
}

func TestAnIdleAgentWritesOnlyItsHeartbeat(t *testing.T) {
	r := start(t, hostAt(newDir(t)))
	r.raises(time.Now(), fault("Lasting", time.Now()))
	r.write()
	<-r.wake
	size := r.dir.size
	for i := range 100 {
		f := fault("Lasting", time.Now())
		f.Message = fmt.Sprint(i, " pods fail")
		r.RecordChanges(nil, nil)
		r.raises(time.Now(), f)
	}
	if len(r.wake) > 0 || r.syncHistory || r.syncHeartbeat {
		t.Errorf("a sweep asks for a write: %+v", r.writerState)
	}
	if r.write(); r.dir.size != size || r.dir.needsRewrite() {
		t.Errorf("the history went from %d to %d bytes", size, r.dir.size)
	}
}

func TestAHungDiskDelaysNothing(t *testing.T) {
	host, asked, released := hostAt(""), make(chan struct{}), make(chan struct{})
	defer close(released)
	host.Locate = sync.OnceValues(func() (string, error) {
		close(asked)
		<-released
		return "", os.ErrClosed
	})
	r := New(host, "v1", slog.New(slog.DiscardHandler))
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		r.Run(ctx, guard.New(r.log), func() {})
		close(ended)
	}()
	<-asked
	for i := range 10 * maxQueued {
		r.change("link eth0", fmt.Sprint("change ", i), time.Now())
	}
	r.locked(func() {
		for range hungTicks {
			r.checkWriter()
		}
		if len(r.queued) > maxQueued {
			t.Errorf("%d records wait", len(r.queued))
		}
	})
	if story := r.story(); !strings.Contains(story.Problem, "does not answer") || !r.says("change 1279") {
		t.Errorf("the story is %+v", story)
	}
	stop()
	<-ended
}
