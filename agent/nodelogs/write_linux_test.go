package nodelogs

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/gather/logs"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/checks/facts"
)

// start is just before a new year, which klog's stamps don't show.
var start = time.Date(2025, time.December, 31, 23, 59, 0, 0, time.UTC)

func at(second int) time.Time { return start.Add(time.Duration(second) * time.Second) }

func klog(second int, body string) string {
	return "E" + at(second).Format("0102 15:04:05.000000") + "     7 kubelet.go:1] " + body
}

// entry writes its message in the export format's binary form, which can hold any byte.
func entry(second int, boot, fields, message string) string {
	size := binary.LittleEndian.AppendUint64(nil, uint64(len(message)))
	return fmt.Sprintf("__CURSOR=s=1;b=%s;m=1\n__REALTIME_TIMESTAMP=%d\n%s\nMESSAGE\n%s%s\n\n", boot, at(second).UnixMicro(), fields, size, message)
}

func fromKubelet(second int, lines ...string) (entries string) {
	for _, line := range lines {
		entries += entry(second, "a", "_SYSTEMD_UNIT=kubelet.service\nSYSLOG_IDENTIFIER=kubelet\n_PID=7", line)
	}
	return entries
}

type testNode struct {
	t    testing.TB
	dir  string
	dump logs.Dump
}

// newNode has a journalctl that prints these entries, and then runs a script.
func newNode(t testing.TB, entries, script string) *testNode {
	n := &testNode{t: t, dir: t.TempDir()}
	n.put("journal", entries, start)
	n.put("usr/bin/journalctl", "#!/bin/sh\ncat "+n.dir+"/journal\n"+script, start)
	n.dump = logs.Dump{
		Env: gather.Env{Root: host.Tree(n.dir), Catalogue: checks.Default()}, From: start, Gunzip: gunzip,
		Snapshot: &facts.Snapshot{
			NodeName: "node1", Host: facts.Present(facts.Host{Systemd: true, BootTime: at(-3600)}),
			Kubelet: facts.Present(facts.Kubelet{Unit: "kubelet.service"}),
			Runtime: facts.Present(facts.Runtime{Kind: facts.Containerd, Unit: "containerd.service"}),
		},
	}
	return n
}

func (n *testNode) put(name, content string, written time.Time) {
	n.t.Helper()
	name = filepath.Join(n.dir, name)
	for _, err := range []error{
		os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o755), os.Chtimes(name, written, written),
	} {
		if err != nil {
			n.t.Fatal(err)
		}
	}
}

func (n *testNode) logs() (text string, problems []string) {
	n.t.Helper()
	var out strings.Builder
	problems, err := write(n.t.Context(), &out, n.dump)
	if err != nil {
		n.t.Fatal(err)
	}
	return out.String(), problems
}

func wantInOrder(t *testing.T, text string, wants ...string) {
	t.Helper()
	rest := text
	for _, want := range wants {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("no %q in its place in:\n%s", want, text)
		}
	}
}

func TestTheJournalAndRotatedFilesAreMergedAcrossBoots(t *testing.T) {
	n := newNode(t, entry(1, "a", "_TRANSPORT=kernel\nSYSLOG_IDENTIFIER=kernel", "first")+
		entry(2, "a", "_SYSTEMD_UNIT=user@1000.service\n_UID=1000\nSYSLOG_IDENTIFIER=kubelet", "a user's")+
		entry(3, "a", "_SYSTEMD_UNIT=containerd.service\nCONTAINER_ID=1", "a container's")+
		entry(20, "a", "_SYSTEMD_UNIT=containerd.service\nSYSLOG_IDENTIFIER=wrapper.sh\n_PID=9", "third")+
		entry(90, "b", "_SYSTEMD_UNIT=init.scope\nUNIT=kubelet.service\nSYSLOG_IDENTIFIER=systemd\n_PID=1", "fifth"), "")
	n.dump.Snapshot.Kubelet.Value.LogFile = "/logs/kubelet.log"
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	fmt.Fprintf(compressor, "%s\n%s\n", klog(-5, "too old"), klog(10, "second"))
	if err := compressor.Close(); err != nil {
		t.Fatal(err)
	}
	n.put("logs/kubelet-2025-12-31T23-59-10.000.log.gz", packed.String(), at(10))
	n.put("logs/kubelet-audit.log", klog(11, "another log")+"\n", at(11))
	n.put("logs/kubelet.log", klog(30, "fourth")+"\n"+klog(100, "sixth")+"\n", at(100))

	text, problems := n.logs()
	wantInOrder(t, text, "# nodewhy: logs of node1 since 2025-12-31T23:59:00Z", "nothing older than 2025-12-31T23:59:01Z",
		"\n2025-12-31T23:59:01.000000Z node1 kernel: first\n", "node1 kubelet: "+klog(10, "second"), "node1 containerd[9]: third",
		"fourth", "# nodewhy: the node booted again", "systemd[1]: fifth", "2026-01-01T00:00:40.000000Z", "sixth", "messages: 6\n")
	if len(problems) > 0 {
		t.Errorf("problems: %q", problems)
	}
}

func TestNoSecretIsWritten(t *testing.T) {
	const secret = "s3cr3tV4lue"
	probe := `"Probe failed" probeType="Readiness" probeResult="failure" output=<`
	for name, lines := range map[string][]string{
		"a URL":                     {klog(1, `"Failed" err="Get https://user:`+secret+`@proxy/x?sig=`+secret+`"`)},
		"a probe's output":          {klog(1, probe), "\t" + secret, "\t" + klog(1, secret), ` > pod="shop/web"`},
		"one that lost its tabs":    {klog(1, probe), secret, `> pod="shop/web"`},
		"one that lost its start":   {"\t" + secret, "\t" + secret, ` > pod="shop/web"`},
		"one that lost its end":     {klog(1, probe), "\t" + secret},
		"a raw newline in a spec":   {klog(1, "container &Container{Name:web,Command:[a"), secret, klog(9, secret)},
		"a key on several lines":    {"-----BEGIN EC PRIVATE KEY-----", secret, secret, "-----END EC PRIVATE KEY-----"},
		"a hook's command":          {klog(1, `"Failed to execute PostStartHook" err="command 'login `+secret+`' exited with 1: "`)},
		"a plugin's config":         {`bad config {"cniVersion": "1.0.0", "etcd": "` + secret + `"}`},
		"a command of kubectl exec": {`time="x" level=info msg="Exec for \"ab\" with command [mysql -p` + secret + `]"`},
		"a debug line's variables":  {`level=debug msg="Request: Envs:[]*KeyValue{&KeyValue{Key:A,Value:` + secret + `}}"`},
	} {
		text, _ := newNode(t, fromKubelet(1, lines...)+fromKubelet(20, klog(20, `"Later"`)), "").logs()
		isMarked := slices.ContainsFunc([]string{"[redacted]", "[…]", logs.LeftOut}, func(mark string) bool { return strings.Contains(text, mark) })
		if strings.Contains(text, secret) || !isMarked || !strings.Contains(text, `"Later"`) {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestAStackTraceIsKept(t *testing.T) {
	text, _ := newNode(t, fromKubelet(1, "panic: nil map", "", "main.run()", "\t/src/main.go:12 +0x1"), "").logs()
	wantInOrder(t, text, "panic: nil map", "main.run()", "/src/main.go:12")
}

func TestTextStaysText(t *testing.T) {
	const fields = "_SYSTEMD_UNIT=containerd.service\nSYSLOG_IDENTIFIER=containerd\n_PID=9"
	text, _ := newNode(t, entry(0, "a", fields, "a\x1b[2Jb\x1b]0;title\a\r\n# nodewhy: forged\u202e\xff")+
		entry(2, "a", fields, strings.Repeat("x", 100_000)), "").logs()
	if lines := strings.Count(text, "\n"); lines != 4 || strings.ContainsAny(text, "\x1b\a\r\u202e") || strings.ToValidUTF8(text, "") != text {
		t.Errorf("%d lines:\n%.600q", lines, text)
	}
	wantInOrder(t, text, "containerd[9]: ab", "x… [cut]\n", "cut at 16 KiB: 1\n")
}

func TestALogThatFailsIsNotedAndTheRestIsKept(t *testing.T) {
	n := newNode(t, fromKubelet(0, "before"), `echo "Failed to iterate: Bad message" >&2; exit 1`)
	n.dump.Snapshot.Runtime.Value.LogFile = "/containerd.log"
	n.put("containerd.log", `time="2025-12-31T23:59:05Z" level=info msg="after"`+"\n", at(5))
	text, problems := n.logs()
	wantInOrder(t, text, "before", "# nodewhy: incomplete: the journal", "Bad message", "containerd: ", "after")
	if len(problems) != 1 {
		t.Errorf("problems: %q", problems)
	}

	if _, problems := newNode(t, "", "").logs(); len(problems) != 1 || !strings.Contains(problems[0], "readable only by root") {
		t.Errorf("a journal that shows nothing gives the problems %q", problems)
	}
}

func TestWithNoJournalTheKernelsBufferIsRead(t *testing.T) {
	n := newNode(t, "", "")
	n.dump.Snapshot.Host.Value.Systemd, n.dump.Snapshot.Kubelet.Value.LogFile = false, "/kubelet.log"
	n.put("kubelet.log", klog(5, "second")+"\n", at(5))
	n.put("dev/kmsg", "6,1,1000000,-;too old\n3,2,3601000000,-;first\n SUBSYSTEM=net\n14,3,3602000000,-;a user's\n", start)
	text, problems := n.logs()
	wantInOrder(t, text, "23:59:01.000000Z node1 kernel: first\n", "second", "messages: 2\n")
	if len(problems) > 0 {
		t.Errorf("problems: %q", problems)
	}
}

func TestOnlyTwoCallersRunAtOnce(t *testing.T) {
	for range 2 {
		slot, err := takeSlot()
		if err != nil {
			t.Fatal(err)
		}
		defer slot.Close()
	}
	if err := Serve(t.Context(), new(bytes.Buffer), Options{}); err == nil || !strings.Contains(err.Error(), "two others") {
		t.Errorf("the third gets %v", err)
	}
}

func BenchmarkJournal(b *testing.B) {
	var entries strings.Builder
	for i := range 10_000 {
		entries.WriteString(fromKubelet(i,
			klog(i, `"Error syncing pod, skipping" err="failed to \"StartContainer\" for \"web\" with CrashLoopBackOff: \"back-off 5m0s `+
				`restarting failed container=web pod=web-0_shop(41c31b27-7e3e-4b67-b1c2-cfb7d4cf7f15)\"" pod="shop/web-0"`),
			klog(i, `"operationExecutor.VerifyControllerAttachedVolume started for volume \"kube-api-access-x\" (UniqueName: `+
				`\"kubernetes.io/secret/41c31b27-7e3e-4b67-b1c2-cfb7d4cf7f15-token\") pod \"web-0\" " pod="shop/web-0"`)))
	}
	n := newNode(b, entries.String(), "")
	for b.Loop() {
		n.logs()
	}
}
