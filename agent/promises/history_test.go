//go:build linux

package promises_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/guard"
	"github.com/nodewhy/nodewhy/agent/internal/history"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/internal/compare"
	"github.com/nodewhy/nodewhy/internal/testkit"
	"github.com/nodewhy/nodewhy/internal/timeline"
)

const historyOfFormat1 = "testdata/history/1"

// openHistory starts an agent's recorder on a copy of a stored directory, in the boot in which that was written.
func openHistory(t *testing.T, stored string) (*history.Recorder, timeline.Past) {
	dir, log := t.TempDir(), slog.New(slog.DiscardHandler)
	if err := os.CopyFS(dir, os.DirFS(stored)); err != nil {
		t.Fatal(err)
	}
	recorder := history.New(history.Host{
		BootID: "0b7f6c1e-5d0a-4c55-9a57-3f1f0c2d8e11",
		Locate: func() (string, error) { return dir, nil }, IsShuttingDown: func() bool { return false },
	}, "next", log)
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		recorder.Run(ctx, guard.New(log), func() {})
		close(ended)
	}()
	t.Cleanup(func() {
		stop()
		<-ended
	})
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if past, isRead := recorder.TakePast(); isRead {
			return recorder, past
		}
	}
	t.Fatalf("it was not read: %+v", recorder.AddTo(finding.AgentReport{}, 0).Story)
	return nil, timeline.Past{}
}

func TestAStoredHistoryOpensWhole(t *testing.T) {
	recorder, _ := openHistory(t, historyOfFormat1)
	story := recorder.AddTo(finding.AgentReport{}, 100*365*24*time.Hour).Story
	var told []map[string]any
	if data, err := json.Marshal(story.Entries); err != nil || json.Unmarshal(data, &told) != nil {
		t.Fatal(err)
	}
	stored := map[any]map[string]any{}
	for line := range strings.Lines(testkit.Read(t, filepath.Join(historyOfFormat1, "history"))) {
		var record struct{ Entry map[string]any }
		if _, text, _ := strings.Cut(line, " "); json.Unmarshal([]byte(text), &record) == nil && record.Entry != nil {
			stored[record.Entry["id"]] = record.Entry
		}
	}
	for _, entry := range stored {
		// These are the agent's own, and a finding is no longer ongoing once its agent has stopped.
		for _, key := range []string{"id", "subject", "named", "areas", "ongoing"} {
			delete(entry, key)
		}
		if !slices.ContainsFunc(told, func(now map[string]any) bool { return lostValues("", entry, now) == nil }) {
			t.Errorf("this is lost or changed: %v", entry)
		}
	}
	restart := story.Entries[len(story.Entries)-1]
	if len(stored) != 12 || strings.Contains(story.Problem, "damaged") || story.RecordedSince.Year() != 2026 ||
		restart.What != "The agent was restarted. Its version is now next, and was v0.4.0." {
		t.Errorf("of %d entries, the story is %+v", len(stored), story)
	}
}

// The stored baselines are those of the frozen snapshot. If this fails, raise compare.ItemsVersion and freeze another history.
func TestAnUpgradeIsNoChangeOfTheNode(t *testing.T) {
	_, past := openHistory(t, historyOfFormat1)
	if past.Baselines[0].Version != compare.ItemsVersion {
		t.Fatalf("no history of items version %d is frozen", compare.ItemsVersion)
	}
	var line timeline.Timeline
	line.Restore(past)
	snapshot := frozenSnapshot(t, "testdata/snapshots/0.2.0/healthy.json")
	snapshot.Host.Value.Kernel = "another"
	if changes := line.Observe(snapshot); len(changes) != 1 || !strings.HasPrefix(changes[0].What, "the kernel changed: now another") {
		t.Errorf("only the kernel was changed, but: %+v", changes)
	}
}
