// Package testkit is what tests of generated files and of outside programs share.
package testkit

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// updating is set by `make generate`, which runs every test named TestGenerated*.
func updating() bool { return os.Getenv("NODEWHY_GENERATE") != "" }

// Generated fails when the file at path is not what its source now gives.
func Generated(t *testing.T, path, want string) {
	t.Helper()
	if updating() {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(Read(t, path), want); diff != "" {
		t.Errorf("%s is out of date; run `make generate` (-file +source):\n%s", path, diff)
	}
}

// GeneratedSection is Generated for the part of a page between its two markers.
func GeneratedSection(t *testing.T, path, want string) {
	t.Helper()
	const begin, end = "<!-- begin generated -->\n", "<!-- end generated -->\n"
	before, rest, hasBegin := strings.Cut(Read(t, path), begin)
	_, after, hasEnd := strings.Cut(rest, end)
	if !hasBegin || !hasEnd {
		t.Fatalf("%s lacks the lines %q and %q", path, begin, end)
	}
	Generated(t, path, before+begin+want+end+after)
}

// GeneratedDir is Generated for a directory that holds these files, by name, and no others.
func GeneratedDir(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	for name, content := range want {
		Generated(t, filepath.Join(dir, name), content)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if _, wanted := want[entry.Name()]; wanted {
			continue
		}
		if !updating() {
			t.Errorf("%s has no source; run `make generate`", path)
		} else if err := os.Remove(path); err != nil {
			t.Error(err)
		}
	}
}

// Read returns a file's content.
func Read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// Program finds a program on PATH. Without it the test is skipped, except in
// CI and in `make generate`, where a skip would hide that nothing was done.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	isRequired := os.Getenv("CI") == "true" || updating()
	if err != nil && isRequired {
		t.Fatalf("this test needs %s: %v", name, err)
	}
	if err != nil {
		t.Skipf("%s is not on PATH; docs/internals/development.md says how to install it", name)
	}
	return path
}

// Output runs a command that must succeed, and returns its standard output.
func Output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout)
}
