// Package lab drives lab.sh from Go tests, and nodewhy in it as a black box.
// docs/internals/development.md lists its settings.
package lab

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"
)

// slots holds the state directories of the labs that no test is using.
var slots chan string

// takingSlots keeps two tests from each holding a part of what both wait for.
var takingSlots sync.Mutex

// takeSlots holds count labs until the test ends, and returns the state directory of the first.
func takeSlots(t testing.TB, count int) string {
	takingSlots.Lock()
	defer takingSlots.Unlock()
	taken := make([]string, count)
	for i := range taken {
		taken[i] = <-slots
		t.Cleanup(func() { slots <- taken[i] })
	}
	return taken[0]
}

// Main is the TestMain of a package that uses labs.
func Main(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	if os.Geteuid() != 0 {
		return errors.New("the lab needs root")
	}
	count, err := strconv.Atoi(cmp.Or(os.Getenv("LAB_COUNT"), "1"))
	if err != nil || count < 1 {
		return fmt.Errorf("LAB_COUNT is %q, want a positive number", os.Getenv("LAB_COUNT"))
	}
	Patience, err = time.ParseDuration(cmp.Or(os.Getenv("LAB_PATIENCE"), Patience.String()))
	if err != nil {
		return fmt.Errorf("LAB_PATIENCE: %w", err)
	}
	flag.Parse()
	if err := flag.Set("test.parallel", strconv.Itoa(count)); err != nil {
		return err
	}

	dir, teardown := os.Getenv("LAB_KEEP"), func() error { return nil }
	if dir == "" {
		// Not /tmp, which is often a tmpfs or an overlay, and can't hold the nodes' disks.
		dir, err = os.MkdirTemp("/var/tmp", "nodelab-")
		if err != nil {
			return err
		}
		teardown, err = startReaper(dir)
		if err != nil {
			return err
		}
	}
	slots = make(chan string, count)
	for i := range count {
		slots <- filepath.Join(dir, strconv.Itoa(i))
	}
	m.Run() // the test binary exits with its result
	return teardown()
}

// startReaper starts a process that takes down the labs in dir once its input
// closes, which also happens when the tests panic, time out or are killed.
func startReaper(dir string) (teardown func() error, err error) {
	const script = `read -r _; for lab in "$2"/*/; do LAB_STATE=$lab "$1" down || exit; done; rm -rf --one-file-system "$2"`
	reaper := exec.Command("sh", "-c", script, "reaper", Path("e2e/lab.sh"), dir)
	reaper.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of Ctrl-C
	var input io.Closer
	input, err = reaper.StdinPipe()
	if err != nil {
		return nil, err
	}
	return func() error {
		if err := errors.Join(input.Close(), reaper.Wait()); err != nil {
			return fmt.Errorf("taking down the labs in %s: %w", dir, err)
		}
		return nil
	}, reaper.Start()
}

// Path makes a path in the repository absolute.
func Path(relative string) string {
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Join(thisFile, "../../../..", relative)
}

// Long skips a test that only `make e2e-all` has time for.
func Long(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("runs in make e2e-all")
	}
}

var making sync.Mutex

// Make builds targets of the repository's Makefile, one caller at a time.
func Make(args ...string) error {
	making.Lock()
	defer making.Unlock()
	if output, err := exec.Command("make", append([]string{"-C", Path(".")}, args...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("make %v: %w\n%s", args, err, output)
	}
	return nil
}

// binaries are the programs under test.
type binaries struct{ nodewhy, agent []byte }

// binariesUnderTest builds them once. A prebuilt nodewhy serves as both, since it has `run` too.
var binariesUnderTest = sync.OnceValues(func() (binaries, error) {
	if prebuilt := os.Getenv("NODEWHY_BINARY"); prebuilt != "" {
		nodewhy, err := os.ReadFile(prebuilt)
		return binaries{nodewhy, nodewhy}, err
	}
	if err := Make("build"); err != nil {
		return binaries{}, err
	}
	nodewhy, nodewhyErr := os.ReadFile(Path("bin/nodewhy"))
	agent, agentErr := os.ReadFile(Path("bin/nodewhy-agent"))
	return binaries{nodewhy, agent}, errors.Join(nodewhyErr, agentErr)
})

// install puts the programs on a machine, as Binary and AgentBinary.
func (b binaries) install(c *Cluster, machine string) {
	c.T.Helper()
	c.WriteFile(machine, Binary, b.nodewhy, 0o755)
	c.WriteFile(machine, AgentBinary, b.agent, 0o755)
}

var buildImage = sync.OnceValue(func() error { return Make("image", "manifest") })
