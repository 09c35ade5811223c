//go:build linux

package history

import (
	"bufio"
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/internal/testkit"
)

func TestAnUnusableDirectoryCostsOnlyTheHistory(t *testing.T) {
	for want, prepare := range map[string]func(dir, other string) error{
		"it is a file":    func(dir, _ string) error { return os.WriteFile(dir, []byte("mine"), 0o600) },
		"it is a symlink": func(dir, other string) error { return os.Symlink(other, dir) },
		"it is a FIFO":    func(dir, _ string) error { return syscall.Mkfifo(dir, 0o600) },
		"no such file":    func(dir, _ string) error { return os.Remove(filepath.Dir(dir)) },
		"replace history": func(dir, _ string) error { return os.MkdirAll(filepath.Join(dir, historyFile, "x"), 0o700) },
	} {
		t.Run(want, func(t *testing.T) {
			dir, other := newDir(t), t.TempDir()
			must(t, prepare(dir, other))
			var log bytes.Buffer
			r := New(hostAt(dir), "v1", slog.New(slog.NewTextHandler(&log, nil)))
			for range 3 {
				r.change("link eth0", "kept in memory", time.Now())
				r.write()
			}
			if problem := r.story().Problem; !strings.Contains(problem, want) || strings.Count(log.String(), want) != 1 {
				t.Errorf("the problem is %q, and the log:\n%s", problem, &log)
			}
			if written, _ := os.ReadDir(other); len(written) > 0 {
				t.Errorf("it wrote elsewhere: %v", written)
			}

			must(t, os.RemoveAll(dir), os.MkdirAll(filepath.Dir(dir), 0o700))
			if r.kill(); r.story().Problem != "" || !start(t, hostAt(dir)).says("kept in memory") {
				t.Errorf("after the repair: %+v", r.story())
			}
		})
	}
}

func TestASymlinkInPlaceOfAFileIsNotFollowed(t *testing.T) {
	dir, other := newDir(t), filepath.Join(t.TempDir(), "other")
	must(t, os.Mkdir(dir, 0o700), os.WriteFile(other, []byte("mine"), 0o600))
	for _, name := range []string{historyFile, newFile, heartbeatFile} {
		must(t, os.Symlink(other, filepath.Join(dir, name)))
	}
	if story := start(t, hostAt(dir)).story(); story.Problem != "" || testkit.Read(t, other) != "mine" {
		t.Errorf("the story is %+v, and the other file has %q", story, testkit.Read(t, other))
	}
}

func TestANewerFormatIsLeftAlone(t *testing.T) {
	const newer = "nodewhy history 2\nwho knows\n"
	dir := newDir(t)
	path := filepath.Join(dir, historyFile)
	must(t, os.Mkdir(dir, 0o700), os.WriteFile(path, []byte(newer), 0o600))
	problem := start(t, hostAt(dir)).story().Problem
	if files, _ := os.ReadDir(dir); !strings.Contains(problem, "format version 2") || testkit.Read(t, path) != newer || len(files) != 1 {
		t.Errorf("the problem is %q, with the files %v", problem, files)
	}
}

func TestDamageCostsOnlyTheDamagedLines(t *testing.T) {
	for name, c := range map[string]struct {
		file       string
		edit       func(string) string
		kept       string
		isReported bool
	}{
		"a torn end":       {historyFile, func(s string) string { return s[:len(s)-20] }, "one two", false},
		"zeros at the end": {historyFile, func(s string) string { return s + strings.Repeat("\x00", 4096) }, "one two three", false},
		"a changed byte":   {historyFile, func(s string) string { return strings.Replace(s, `"two"`, `"twp"`, 1) }, "one three", true},
		"a broken header":  {historyFile, func(s string) string { return "x" + s }, "one two three", true},
		"CRLF":             {historyFile, func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }, "one two three", false},
		"other content":    {historyFile, func(string) string { return strings.Repeat("\xff", 5<<20) }, "", true},
		"a torn heartbeat": {heartbeatFile, func(s string) string { return s[:30] }, "one two three", true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := newDir(t)
			first := start(t, hostAt(dir))
			for _, what := range []string{"one", "two", "three"} {
				first.change(what, what, time.Now())
			}
			first.kill()
			path := filepath.Join(dir, c.file)
			must(t, os.WriteFile(path, []byte(c.edit(testkit.Read(t, path))), 0o600))

			second := start(t, hostAt(dir))
			var kept []string
			for _, e := range second.ofKind(finding.EntryChange) {
				if e.What != "the host booted" {
					kept = append(kept, e.What)
				}
			}
			if problem := second.story().Problem; strings.Join(kept, " ") != c.kept || strings.Contains(problem, "damaged") != c.isReported {
				t.Errorf("it kept %q, and says %q", kept, problem)
			}
			second.change("four", "four", time.Now())
			second.kill()
			if third := start(t, hostAt(dir)); !third.says("four") || third.story().Problem != "" {
				t.Errorf("the damage has lasted: %+v", third.story())
			}
		})
	}
}

func TestARemovedDirectoryIsWrittenAgain(t *testing.T) {
	dir := newDir(t)
	r := start(t, hostAt(dir))
	r.change("link eth0", "before the removal", time.Now())
	r.write()
	must(t, os.RemoveAll(dir))
	if r.kill(); r.story().Problem != "" || !start(t, hostAt(dir)).says("before the removal") {
		t.Errorf("the story is %+v", r.story())
	}
}

func TestASecondAgentWritesOnlyAfterTheFirstHasEnded(t *testing.T) {
	dir := newDir(t)
	first := start(t, hostAt(dir))
	first.change("a", "seen by the first", time.Now())
	first.write()
	before := testkit.Read(t, filepath.Join(dir, historyFile))

	second := start(t, hostAt(dir))
	second.change("b", "seen by the second", time.Now())
	second.write()
	if story := second.story(); !strings.Contains(story.Problem, "another agent") || !second.says("by the first") || second.says("killed") {
		t.Errorf("the second agent's story is %+v", story)
	}
	if after := testkit.Read(t, filepath.Join(dir, historyFile)); after != before {
		t.Errorf("it has written:\n%s", after)
	}
	first.kill()
	second.kill()
	if third := start(t, hostAt(dir)); !third.says("by the first") || !third.says("by the second") || third.story().Problem != "" {
		t.Errorf("the third agent's story is %+v", third.story())
	}
}

const (
	writerVariable = "NODEWHY_TEST_HISTORY_WRITER"
	// slots is how many entries the writer goes round. It stays within the bounds, so that nothing may be dropped.
	slots = 200
)

// writeForever numbers its writes from a start, and prints each number once it is written.
func writeForever(dir string, from int) {
	r := New(hostAt(dir), "v1", slog.New(slog.DiscardHandler))
	for n := from; ; n++ {
		r.locked(func() {
			slot := strconv.Itoa(n % slots)
			r.put(entry{ID: slot, Subject: slot, Entry: finding.Entry{Kind: finding.EntryChange, Time: time.Now(), What: fmt.Sprintf("%0600d", n)}})
			r.overflowed = n%25 == 0 // so that many kills hit a rewrite
		})
		if r.write(); r.notStored != "" {
			panic(r.notStored)
		}
		fmt.Println(n)
	}
}

func TestAKillLosesNothingThatWasWritten(t *testing.T) {
	if from, dir, isWriter := strings.Cut(os.Getenv(writerVariable), " "); isWriter {
		n, _ := strconv.Atoi(from)
		writeForever(dir, n)
	}
	dir, written := newDir(t), 0
	for round := range 40 {
		writer := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		writer.Env, writer.Stderr = append(os.Environ(), fmt.Sprint(writerVariable, "=", written+1, " ", dir)), t.Output()
		output, err := writer.StdoutPipe()
		must(t, err, writer.Start())
		killAfter := written + 1 + rand.N(40)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if written, err = strconv.Atoi(lines.Text()); err != nil {
				t.Fatal(err)
			}
			if written == killAfter {
				time.Sleep(rand.N(3 * time.Millisecond))
				must(t, writer.Process.Kill())
			}
		}
		if err := writer.Wait(); written < killAfter {
			t.Fatalf("the writer ended by itself: %v", err)
		}

		s, err := parse([]byte(testkit.Read(t, filepath.Join(dir, historyFile))), []byte(testkit.Read(t, filepath.Join(dir, heartbeatFile))))
		if err != nil || s.damaged > 0 {
			t.Fatalf("after kill %d, %d lines are damaged: %v", round, s.damaged, err)
		}
		for n := max(1, written-slots+1); n <= written; n++ {
			if got, _ := strconv.Atoi(s.entries.latest(finding.EntryChange, strconv.Itoa(n%slots)).What); got < n {
				t.Fatalf("after kill %d, write %d is lost: its place has %d", round, n, got)
			}
		}
	}
}
