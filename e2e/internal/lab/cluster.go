package lab

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The machines of a lab. Faults are made on Node1.
const (
	ControlPlane = "cp"
	Node1        = "node1"
	Node2        = "node2"
	// Node3 exists after AddNode3.
	Node3 = "node3"
)

// Binary is where Node1 has the nodewhy under test. It is on PATH.
const Binary = "/opt/lab/nodewhy"

// commandTimeout ends a command that hangs. It allows for a first install.
const commandTimeout = 20 * time.Minute

// Options says what kind of Node1 a test gets.
type Options struct {
	// Containerd is the major version, 1 or 2. Zero follows LAB_CONTAINERD.
	Containerd int
	// NoNetwork leaves Node1 as it is when it joins, until AddNetwork.
	NoNetwork bool
	// Heavy keeps half of the labs for this test, because its pods would starve as many tests of CPU.
	Heavy bool
}

// Cluster is a lab that one test has to itself. Its methods fail that test on
// an error, unless they return one.
type Cluster struct {
	T testing.TB
	// Containerd is the major version on Node1.
	Containerd int

	state string
	api   *http.Client
	// isVM means that Node1 is the QEMU guest.
	isVM bool
}

// Start makes the test parallel and gives it a healthy two-node cluster, with
// a newly installed Node1 and a resident pod on each node.
func Start(t testing.TB) *Cluster {
	t.Helper()
	return StartWith(t, Options{})
}

// StartWith is Start with options.
func StartWith(t testing.TB, options Options) *Cluster {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	labs := 1
	if options.Heavy {
		labs = max(1, cap(slots)/2)
	}
	c := &Cluster{T: t, Containerd: cmp.Or(options.Containerd, defaultContainerd()), state: takeSlots(t, labs)}
	t.Cleanup(func() {
		if t.Failed() {
			c.logJournal()
		}
	})
	programs, err := binariesUnderTest()
	c.Must(err)

	c.script("install")
	if c.reusable() {
		c.connect()
		c.renew(options)
	} else {
		c.script("down")
		c.script("up", "2")
		c.connect()
		if options.NoNetwork {
			c.replace(Node1, "LAB_NETWORK=none")
		}
	}
	c.settle(Node2)
	if !options.NoNetwork {
		c.settle(Node1)
	}
	programs.install(c, Node1)
	c.mark("reusable")
	return c
}

func defaultContainerd() int {
	if os.Getenv("LAB_CONTAINERD") == "2" {
		return 2
	}
	return 1
}

// ContainerdVersions lists the major versions for a test that must hold on each: both in `make e2e-all`,
// and only one in `make e2e` or where LAB_CONTAINERD is set.
func ContainerdVersions() []int {
	if testing.Short() || os.Getenv("LAB_CONTAINERD") != "" {
		return []int{defaultContainerd()}
	}
	return []int{1, 2}
}

const manifestApplied = "manifest-applied"

// Marks are files, so that they hold for a lab that is kept between runs.
func (c *Cluster) mark(name string) { c.Must(os.WriteFile(c.StatePath(name), nil, 0o600)) }

func (c *Cluster) takeMark(name string) bool { return os.Remove(c.StatePath(name)) == nil }

func (c *Cluster) reusable() bool {
	return c.takeMark("reusable") && !c.takeMark("touched-"+ControlPlane) && c.run(c.lab("pid", ControlPlane), nil).Code == 0
}

// Discard keeps later tests off this lab. Call it after changing anything in
// the API but Node1, workloads and Events. A command on ControlPlane implies it.
func (c *Cluster) Discard() { c.mark("touched-" + ControlPlane) }

// renew undoes what the last test did. Replacing a node is surer than curing it.
func (c *Cluster) renew(options Options) {
	c.deleteWorkloads()
	// Helm refuses to install over the manifest's account and roles.
	if c.takeMark(manifestApplied) {
		c.Kubectl("delete", "--ignore-not-found", "--wait=false", "-f", Path("dist/nodewhy.yaml"))
	}
	if c.takeMark("touched-" + Node2) {
		c.replace(Node2)
	}
	if options.NoNetwork {
		c.replace(Node1, "LAB_NETWORK=none")
	} else {
		c.replace(Node1)
	}
}

func (c *Cluster) replace(node string, env ...string) {
	c.DeletePod(Resident(node))
	cmd := c.lab("node", node)
	cmd.Env = append(cmd.Env, env...)
	c.output(cmd, nil)
}

// AddNetwork installs the pod network on a Node1 that started with NoNetwork.
func (c *Cluster) AddNetwork() {
	c.T.Helper()
	c.script("network", Node1)
	c.settle(Node1)
}

// AddNode3 adds a node with its resident pod, so that Node1 has two peers.
func (c *Cluster) AddNode3() {
	c.T.Helper()
	c.Discard()
	c.script("node", Node3)
	c.settle(Node3)
}

// ClusterDNS is the address of the Service that AddDNS makes.
const ClusterDNS = "10.96.0.10"

// AddDNS starts CoreDNS, as the Deployment kube-system/coredns on the last node, and points every kubelet at it.
func (c *Cluster) AddDNS() {
	c.T.Helper()
	c.Discard()
	c.script("dns")
}

// settle waits until a node is Ready and runs its resident pod.
func (c *Cluster) settle(node string) {
	c.T.Helper()
	c.AwaitCondition(node, "Ready", "True", "", Patience)
	if _, err := c.PodStatus(Resident(node)); err != nil {
		c.CreatePod(Pod{Name: Resident(node), Node: node})
	}
	c.AwaitPod(Resident(node))
}

func (c *Cluster) logJournal() {
	result := c.run(c.lab("exec", Node1, "journalctl", "--no-pager", "-n", "20", "-o", "short-precise"), nil)
	var tail strings.Builder
	for line := range strings.Lines(result.Stdout) {
		fmt.Fprintf(&tail, "%.300s\n", strings.TrimSpace(line))
	}
	c.T.Logf("the end of %s's journal (LAB_STATE=%s):\n%s", Node1, c.state, &tail)
}

// Must fails the test on an error.
func (c *Cluster) Must(err error) {
	c.T.Helper()
	if err != nil {
		c.T.Fatal(err)
	}
}

// StatePath is a path in the lab's state, such as pki/admin.conf.
func (c *Cluster) StatePath(name string) string { return filepath.Join(c.state, "run", name) }

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
	Took           time.Duration
}

// Err is nil for exit status 0.
func (r Result) Err() error {
	if r.Code == 0 {
		return nil
	}
	return fmt.Errorf("exit status %d\n%s%s", r.Code, r.Stdout, r.Stderr)
}

func (c *Cluster) lab(args ...string) *exec.Cmd {
	cmd := exec.Command(Path("e2e/lab.sh"), args...)
	cmd.Env = append(os.Environ(), "LAB_STATE="+c.state, "LAB_CONTAINERD="+strconv.Itoa(c.Containerd))
	return cmd
}

func (c *Cluster) run(cmd *exec.Cmd, stdin io.Reader) Result {
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.WaitDelay = time.Second // a script may leave a child that holds its output
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return Result{Stderr: err.Error(), Code: -1}
	}
	timeout := time.AfterFunc(commandTimeout, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })
	defer timeout.Stop()
	_ = cmd.Wait() // ProcessState has the outcome
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode(), time.Since(start)}
}

func (c *Cluster) output(cmd *exec.Cmd, stdin io.Reader) string {
	c.T.Helper()
	result := c.run(cmd, stdin)
	if err := result.Err(); err != nil {
		c.T.Fatalf("%s: %v", strings.ReplaceAll(strings.Join(cmd.Args[1:], " "), prelude, ""), err)
	}
	return strings.TrimSpace(result.Stdout)
}

func (c *Cluster) script(args ...string) string {
	c.T.Helper()
	return c.output(c.lab(args...), nil)
}

func (c *Cluster) on(machine string, command ...string) *exec.Cmd {
	c.mark("touched-" + machine)
	return c.lab(append([]string{"exec", machine}, command...)...)
}

// Exec runs a command on a machine, and lets it fail.
func (c *Cluster) Exec(machine string, command ...string) Result {
	return c.run(c.on(machine, command...), nil)
}

// prelude gives scripts `keep FILE...` and `restore FILE...`. Restoring writes
// in place, because containerd misses a config that is moved into its directory.
const prelude = `keep() { mkdir -p /root/kept; cp -a --parents "$@" /root/kept; }
restore() { for kept; do cp -p "/root/kept$kept" "$kept"; done; }
`

// Sh runs a script with `sh -e` on a machine, and returns its trimmed output.
func (c *Cluster) Sh(machine, script string) string {
	c.T.Helper()
	return c.output(c.on(machine, "sh", "-ec", prelude+script), nil)
}

// WriteFile writes a file on a machine, with its directories.
func (c *Cluster) WriteFile(machine, path string, content []byte, mode os.FileMode) {
	c.T.Helper()
	const script = `mkdir -p "${1%/*}/"; cat >"$1"; chmod "$2" "$1"`
	c.output(c.on(machine, "sh", "-ec", script, "write", path, fmt.Sprintf("%o", mode)), bytes.NewReader(content))
}

// Kubectl runs kubectl as the cluster's admin, and returns its trimmed output.
// It is slow to start: poll with Get.
func (c *Cluster) Kubectl(args ...string) string {
	c.T.Helper()
	return c.script(append([]string{"kubectl"}, args...)...)
}

// TryKubectl is Kubectl for a command that may fail.
func (c *Cluster) TryKubectl(args ...string) Result {
	return c.run(c.lab(append([]string{"kubectl"}, args...)...), nil)
}

// Apply is `kubectl apply` of a manifest's text.
func (c *Cluster) Apply(manifest string) {
	c.T.Helper()
	c.output(c.lab("kubectl", "apply", "--validate=false", "-f", "-"), strings.NewReader(manifest))
}

// PID is the outer process ID of a machine's init.
func (c *Cluster) PID(machine string) string {
	c.T.Helper()
	record, err := os.ReadFile(c.StatePath(machine + "/pid"))
	c.Must(err)
	pid, _, _ := strings.Cut(string(record), " ")
	return pid
}

// Command is a program of the outer host, such as helm or prometheus, on the
// control plane's network and with the admin's KUBECONFIG. It ends with the test.
func (c *Cluster) Command(name string, args ...string) *exec.Cmd {
	c.T.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	c.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "nsenter", append([]string{"-t", c.PID(ControlPlane), "-n", name}, args...)...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.StatePath("pki/admin.conf"), "NO_PROXY=*", "no_proxy=*")
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// Patience is the deadline for a state whose timing is not under test.
// LAB_PATIENCE sets it.
var Patience = 2 * time.Minute

const pollInterval = 500 * time.Millisecond

// Eventually polls until probe returns nil, and returns how long that took.
func (c *Cluster) Eventually(within time.Duration, what string, probe func() error) time.Duration {
	c.T.Helper()
	for start := time.Now(); ; {
		asked := time.Now()
		late := asked.Sub(start) > within
		err := probe()
		if err == nil {
			return time.Since(start)
		}
		if late {
			c.T.Fatalf("waited %v for %s: %v", within, what, err)
		}
		// A costly probe on a busy machine must leave the CPU to what it waits for.
		time.Sleep(min(max(pollInterval, 3*time.Since(asked)), 4*pollInterval))
	}
}

// Consistently polls for a while, and fails as soon as probe does.
func (c *Cluster) Consistently(period time.Duration, what string, probe func() error) {
	c.T.Helper()
	for start := time.Now(); time.Since(start) < period; time.Sleep(pollInterval) {
		if err := probe(); err != nil {
			c.T.Fatalf("expected %s, but after %v: %v", what, time.Since(start).Round(time.Second), err)
		}
	}
}

// Not turns a probe's failure into success, and its success into an error.
func Not(err error, otherwise string) error {
	if err == nil {
		return errors.New(otherwise)
	}
	return nil
}

// Freeze stops every process of a machine without a signal, as pausing a VM does, until thaw is called or the test ends.
func (c *Cluster) Freeze(machine string) (thaw func()) {
	c.T.Helper()
	c.mark("touched-" + machine)
	cgroups, err := os.ReadFile(c.StatePath(machine + "/cgroups"))
	c.Must(err)
	for dir := range strings.FieldsSeq(string(cgroups)) {
		if strings.HasPrefix(dir, "/sys/fs/cgroup/freezer/") {
			set := func(state string) { c.Must(os.WriteFile(filepath.Join(dir, "freezer.state"), []byte(state), 0o600)) }
			thaw = func() { set("THAWED") }
			c.T.Cleanup(thaw)
			set("FROZEN")
			return thaw
		}
	}
	c.T.Fatalf("%s has no freezer cgroup among:\n%s", machine, cgroups)
	return nil
}
