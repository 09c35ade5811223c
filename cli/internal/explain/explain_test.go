package explain_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/cli/internal/explain"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
	"github.com/nodewhy/nodewhy/internal/config"
	"github.com/nodewhy/nodewhy/internal/logline"
)

func read(t testing.TB, catalogue *checks.Catalogue, input io.Reader) (explain.Report, error) {
	t.Helper()
	explainer := explain.New(catalogue)
	if err := explainer.Read(t.Context(), "input", input); err != nil {
		t.Fatal(err)
	}
	return explainer.Report()
}

func report(t testing.TB, text string) explain.Report {
	t.Helper()
	got, err := read(t, checks.Default(), strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// verdict gives each finding as "severity Reason×count", with its cause or that it is resolved.
func verdict(r explain.Report) string {
	var parts []string
	for _, f := range r.Findings {
		part := fmt.Sprintf("%s %s×%d", f.Severity, f.Reason, f.Count)
		if !f.IsRoot() {
			part += " from " + string(f.CausedBy)
		}
		if f.ResolvedBy != nil {
			part += " resolved"
		}
		if f.Node != "" {
			part += " on " + f.Node
		}
		parts = append(parts, part)
	}
	for _, trouble := range r.Applications {
		parts = append(parts, trouble.What)
	}
	for _, trouble := range r.Undecided {
		parts = append(parts, trouble.What+"?")
	}
	return strings.Join(parts, "; ")
}

func fixture(t testing.TB, name string) string {
	data, err := os.ReadFile("testdata/" + name + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

var incidents = map[string]string{
	"subnet-env":      "warning FlannelSubnetEnvMissing×2; a container that keeps crashing?",
	"control-plane":   "critical ControlPlaneCrashLooping×1; warning ControlPlaneAnonymous×3",
	"etcd":            "warning EtcdTimeouts×1; warning LeaderElectionLost×2 from EtcdTimeouts",
	"probes":          "warning HostNetworkProbeRefused×2",
	"sandbox-timeout": "warning CNIConfigMissing×1; warning SandboxCreateTimeout×1",
	"start-up":        "warning CNIConfigMissing×1 resolved; warning FlannelSubnetEnvMissing×1 resolved",
	"planted":         "a failing probe?",
}

// entry is a line of a fixture, which is in journalctl's short form.
type entry struct{ stamp, tag, message string }

func (e entry) fields() map[string]string {
	return map[string]string{"__CURSOR": "s=1", "SYSLOG_IDENTIFIER": e.tag, "MESSAGE": e.message}
}

func asJSON[T any](value T) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func forms() map[string]func(entry) string {
	short := func(e entry) string { return fmt.Sprintf("Mar 05 %s w1 %s[7]: %s", e.stamp, e.tag, e.message) }
	return map[string]func(entry) string{
		"short":     short,
		"short-iso": func(e entry) string { return "2025-03-05T" + e.stamp + "+0000" + short(e)[15:] },
		"cat":       func(e entry) string { return e.message },
		"json":      func(e entry) string { return asJSON(e.fields()) },
		"json with bytes": func(e entry) string {
			return `{"SYSLOG_IDENTIFIER":"` + e.tag + `","MESSAGE":` + strings.ReplaceAll(fmt.Sprintf("%d", []byte("\x1b[0m"+e.message)), " ", ",") + "}"
		},
		"export": func(e entry) string {
			return "__CURSOR=s=1\nMESSAGE=" + e.message + "\nSYSLOG_IDENTIFIER=" + e.tag + "\n"
		},
		"binary export": func(e entry) string {
			size := binary.LittleEndian.AppendUint64(nil, uint64(len(e.message)))
			return "__CURSOR=s=1\nSYSLOG_IDENTIFIER=" + e.tag + "\nMESSAGE\n" + string(size) + e.message + "\n"
		},
		"French":        func(e entry) string { return "mars" + short(e)[3:] },
		"Japanese":      func(e entry) string { return " 3月" + short(e)[3:] },
		"container log": func(e entry) string { return "2025-03-05T" + e.stamp + ".1Z stderr F " + e.message },
		"Docker's log": func(e entry) string {
			return `{"log":` + asJSON(e.message+"\n") + `,"time":"2025-03-05T` + e.stamp + `Z"}`
		},
		"k0s": func(e entry) string {
			return fmt.Sprintf(`Mar 05 %s w1 k0s[7]: time="2025-03-05 %[1]s" level=info msg=%q component=%s`, e.stamp, e.message, e.tag)
		},
		"coloured": func(e entry) string {
			return "\x1b[0;1;31m" + strings.ReplaceAll(short(e), "no", "\x1b[1mno\x1b[m\x1b[K") + "\x1b[0m"
		},
		"mail":        func(e entry) string { return "> " + short(e) },
		"indented":    func(e entry) string { return "    " + short(e) + "  " },
		"inline code": func(e entry) string { return "`" + short(e) + "`" },
		"quoted":      func(e entry) string { return `"` + short(e) + `"` },
	}
}

func asUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func gzipped(text string) string {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return buffer.String()
}

func savings(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string]string{
		"CRLF": crlf, "CR": strings.ReplaceAll(text, "\n", "\r"), "BOM": "\ufeff" + text, "no last newline": strings.TrimSpace(text),
		"UTF-16LE": asUTF16(binary.LittleEndian, "\ufeff"+crlf), "UTF-16BE": asUTF16(binary.BigEndian, "\ufeff"+text),
		"no-break spaces": strings.ReplaceAll(text, " ", "\u00a0"),
		"gzip":            gzipped(text), "with a stray zero": "a\x00b\n\n" + text, "after a crash": strings.Repeat("\x00", 500) + "\n" + text,
		"among prose": "Bonjour, voil\xe0 mon probl\xe8me:\n\n```console\n" + text + "```\nAny idea?\n",
	}
}

func TestIncidentsInEveryForm(t *testing.T) {
	for name, want := range incidents {
		original := fixture(t, name)
		inputs := savings(original)
		for form, write := range forms() {
			for line := range strings.Lines(original) {
				header, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "[7]: ")
				words := strings.Fields(header)
				inputs[form] += write(entry{words[2], words[4], message}) + "\n"
			}
		}
		for form, text := range inputs {
			if got := verdict(report(t, text)); got != want {
				t.Errorf("%s as %s:\n got %s\nwant %s", name, form, got, want)
			}
		}
	}
}

func TestPrintedReport(t *testing.T) {
	for name, wanted := range map[string][]string{
		"subnet-env":    {"2 times, first Mar 5 10:00:01, last Mar 5 10:00:14", "input, line 1: ", "fix ", "rule out ", "CAN'T TELL", "Read 10 lines: 1 warning."},
		"control-plane": {"its last fatal line: error starting controllers: open /etc/kubernetes/ca.key"},
		"start-up":      {"Resolved: line 5"},
		"planted":       {"does not tell whether the node", "kubectl logs web -n shop"},
	} {
		var out strings.Builder
		report(t, fixture(t, name)).Print(terminal.New(&out))
		for _, want := range wanted {
			if !strings.Contains(out.String(), want) {
				t.Errorf("%s lacks %q:\n%s", name, want, &out)
			}
		}
	}
}

func TestWhatCountsAsResolvedOrRelated(t *testing.T) {
	const (
		noAddress = "  Warning  FailedCreatePodSandBox  5m (x12 over 9m)  kubelet  add cmd: failed to assign an IP address to container\n"
		started   = "  Normal  Started  4m  kubelet  Started container web\n"
		probe     = `Warning  Unhealthy  1s  kubelet  Readiness probe failed: Get "http://192.0.2.5:80/": dial tcp 192.0.2.5:80: connect: connection refused` + "\n"
		notReady  = `E0305 10:00:09.0 7 kubelet.go:1] "Container runtime network not ready" networkReady="cni plugin not initialized"` + "\n"
		ready     = `I0305 10:00:05.0 7 kubelet_node_status.go:1] "Fast updating node status as it just became ready"` + "\n"
	)
	for text, want := range map[string]string{
		"Events:\n" + noAddress + started:               "warning IPAMExhausted×12 resolved",
		"Events:\n" + noAddress + "Events:\n" + started: "critical IPAMExhausted×12",
		notReady + ready:                                "warning CNIConfigMissing×1",
		notReady + `msg="RunPodSandbox for name:kube-proxy-x returns sandbox id"`:                   "warning CNIConfigMissing×1",
		"Node:  w1/192.0.2.5\n" + probe:                                                             "warning HostNetworkProbeRefused×1",
		probe + "  InternalIP:  192.0.2.5\n":                                                        "warning HostNetworkProbeRefused×1",
		"NAME STATUS ROLES AGE VERSION INTERNAL-IP\nw1 Ready <none> 1d v1.30.0 192.0.2.5\n" + probe: "warning HostNetworkProbeRefused×1",
		"Node:  w1/192.0.2.9\n" + probe:                                                             "a failing probe?",
		`Warning  Failed  1s  kubelet  Error: secret "db" not found`:                                "a missing Secret or ConfigMap",
	} {
		if got := verdict(report(t, text)); got != want {
			t.Errorf("got %q, want %q for:\n%s", got, want, text)
		}
	}
}

func TestUnitStatus(t *testing.T) {
	status := func(unit, state string) string {
		return fmt.Sprintf("* %s.service\n   Loaded: loaded (/etc/systemd/system/%[1]s.service; enabled)\n   Active: %s since Wed 2025-03-05 10:00:00 UTC; 2s ago\n", unit, state)
	}
	const (
		failed     = "failed (Result: exit-code)"
		restarting = "activating (auto-restart) (Result: exit-code)"
		swap       = "Mar 05 10:00:00 w1 kubelet[7]: failed to run Kubelet: running with swap on is not supported\n"
	)
	for _, c := range []struct{ text, want string }{
		{status("crio", failed), "critical RuntimeDown×1"},
		{status("docker", failed), "warning RuntimeDown×1"},
		{status("kubelet", restarting), "critical KubeletCrashLooping×1"},
		{status("kubelet", restarting) + swap, "critical KubeletSwapOn×1; critical KubeletCrashLooping×1 from KubeletSwapOn"},
		{status("containerd", failed) + "containerd successfully booted in 0.1s", "warning RuntimeDown×1 resolved"},
		{status("snap.microk8s.daemon-kubelite", failed), "critical KubeletDown×1"},
		{status("snap.microk8s.daemon-containerd", restarting), "critical RuntimeCrashLooping×1"},
		{status("k0scontroller", failed), "critical KubeletDown×1"},
		{status("kube-scheduler", failed), "critical ControlPlaneCrashLooping×1"},
		{status("snap.microk8s.daemon-apiserver-kicker", failed), ""},
		{status("containerd", "inactive (dead)"), ""},
		{status("kubelet", "active (running)") + status("crio-wipe", failed), ""},
		{status("kubelet", "active (running)") + "Active: " + failed, ""},
		{`E0305 10:00:00.0 7 prober.go:1] "Probe failed" output=<` + "\n" + status("crio", failed) + " >", "a failing probe?"},
	} {
		if got := verdict(report(t, c.text)); got != c.want {
			t.Errorf("got %q, want %q for:\n%s", got, c.want, c.text)
		}
	}
}

func TestWhoseFailureItIs(t *testing.T) {
	panics := func(tag string) string {
		return "Mar 05 10:00:00 w1 " + tag + "[7]: panic: runtime error: index out of range\n"
	}
	systemd := func(text string) string { return "Mar 05 10:00:01 w1 systemd[1]: " + text + "\n" }
	const exited = ".service: Main process exited, code=exited, status=1/FAILURE"
	for text, want := range map[string]string{
		panics("kube-proxy"):               "warning KubeProxyUnhealthy×1",
		panics("ovnkube-controller"):       "warning CNIAgentDown×1",
		panics("calico-kube-controllers"):  "",
		panics("crio-wipe"):                "",
		panics("kubelet-csr-approver"):     "",
		panics("microk8s.daemon-kubelite"): "critical KubeletCrashLooping×1",
		systemd("k0scontroller" + exited):  "warning KubeletCrashLooping×1",
		systemd("crio-wipe" + exited):      "",
		systemd("my-proxy" + exited):       "",
		systemd("job-scheduler" + exited):  "",
		systemd("snap.microk8s.daemon-kubelite.service: Start request repeated too quickly."): "critical KubeletCrashLooping×1",
		systemd("k0sworker.service: Start request repeated too quickly."):                     "critical KubeletCrashLooping×1",
		systemd("docker.service: Start request repeated too quickly."):                        "warning RuntimeCrashLooping×1",
	} {
		if got := verdict(report(t, text)); got != want {
			t.Errorf("got %q, want %q for: %s", got, want, text)
		}
	}
}

func TestWhoseFileItIs(t *testing.T) {
	id := strings.Repeat("a", 64)
	for path, want := range map[string]string{
		"pods/kube-scheduler/0.log":                                      "warning ControlPlaneCrashLooping×1",
		"pods/scheduler/0.log":                                           "",
		"cp1-kube-scheduler.log":                                         "warning ControlPlaneCrashLooping×1",
		"etcd-cp1_kube-system_etcd-" + id + ".log":                       "warning ControlPlaneCrashLooping×1",
		"kubelet.log.1":                                                  "critical KubeletCrashLooping×1",
		"pods/ovnkube-controller/0.log":                                  "warning CNIAgentDown×1",
		"calico-kube-controllers-7d4b.log":                               "",
		"kubelet-csr-approver-1_ops_kubelet-csr-approver-" + id + ".log": "",
	} {
		explainer := explain.New(checks.Default())
		err := explainer.Read(t.Context(), path, strings.NewReader("panic: assignment to entry in nil map\n"))
		got, reportErr := explainer.Report()
		if cmp.Or(err, reportErr) != nil || verdict(got) != want {
			t.Errorf("%s gives %q, want %q (%v, %v)", path, verdict(got), want, err, reportErr)
		}
	}
}

func TestOwnSignaturesNeedTheirCount(t *testing.T) {
	own, err := config.Parse([]byte("signatures: [{reason: NICResetting, area: network, units: [kernel], pattern: Reset adapter, count: 2, window: 1m}]"))
	if err != nil {
		t.Fatal(err)
	}
	for second, want := range map[string]string{"10:00:30 w1 kernel": "warning NICResetting×2", "10:05:00 w1 kernel": "", "10:00:30 w1 cron[1]": ""} {
		got, err := read(t, own.Catalogue, strings.NewReader("Mar 05 10:00:00 w1 kernel: Reset adapter\nMar 05 "+second+": Reset adapter\n"))
		if err != nil || verdict(got) != want {
			t.Errorf("with %s: %q, %v", second, verdict(got), err)
		}
	}
}

func TestInputThatIsNoLog(t *testing.T) {
	for input, want := range map[string]string{
		"": "is empty", " \r\n\n": "is empty", "\ufeff": "is empty", gzipped(""): "is empty", "\x1f\x8b\x08x": "cut short",
		"{\n  \"version\": 1,\n  \"nodeName\": \"w1\",": "check --from",
		"\x7fELF\x02\x01\x01\x00\x00\x03":               "binary data", strings.Repeat("\x00", 9000): "binary data", "LPKSHHRH\x00\x00": "journalctl --file",
		asUTF16(binary.LittleEndian, fixture(t, "subnet-env")): "UTF-16 with no byte order mark",
	} {
		if _, err := read(t, checks.Default(), strings.NewReader(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q gives %v, want %q", input, err, want)
		}
	}
}

func TestFolder(t *testing.T) {
	dir := t.TempDir()
	whole := gzipped(fixture(t, "subnet-env"))
	for name, content := range map[string]string{"a.gz": whole[:len(whole)-4], "core": "\x7fELF\x00\x02", "b.log": fixture(t, "probes")} {
		if err := os.WriteFile(dir+"/"+name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	explainer := explain.New(checks.Default())
	err := explainer.ReadPath(t.Context(), dir)
	got, reportErr := explainer.Report()
	if notes := fmt.Sprint(got.Checks); cmp.Or(err, reportErr) != nil || len(got.Findings) != 2 || !strings.Contains(notes, "a.gz: it is cut short") || !strings.Contains(notes, "core: it is binary") {
		t.Errorf("%s; %s; %v, %v", verdict(got), notes, err, reportErr)
	}
}

// repeated is a text many times over, that takes no memory.
func repeated(text string, times int) io.Reader {
	readers := make([]io.Reader, times)
	for i := range readers {
		readers[i] = strings.NewReader(text)
	}
	return io.MultiReader(readers...)
}

func TestMemoryDoesNotGrowWithTheInput(t *testing.T) {
	// With no stamp, each line counts.
	const text = "nf_conntrack: table full, dropping packet\n\n"
	heapAfter := func(times int) (uint64, explain.Report) {
		explainer := explain.New(checks.Default())
		longLine := repeated(strings.Repeat("x", logline.MaxLineBytes/4), times/10)
		if err := explainer.Read(t.Context(), "input", io.MultiReader(longLine, strings.NewReader("\n"), repeated(text, times))); err != nil {
			t.Fatal(err)
		}
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		got, _ := explainer.Report()
		return stats.HeapAlloc, got
	}
	small, _ := heapAfter(100)
	large, got := heapAfter(2000)
	if large > small+1<<20 || got.LinesCut != 1 || got.Findings[0].Count != 2000 {
		t.Errorf("the heap went from %d to %d bytes; %d lines cut; %s", small, large, got.LinesCut, verdict(got))
	}
}

func FuzzExplain(f *testing.F) {
	for name := range incidents {
		f.Add(fixture(f, name))
	}
	f.Fuzz(func(t *testing.T, text string) {
		explainer := explain.New(checks.Default())
		if explainer.Read(t.Context(), "input", strings.NewReader(text)) != nil {
			return
		}
		got, _ := explainer.Report()
		var out strings.Builder
		if got.Print(terminal.New(&out)); strings.Contains(out.String(), "\x1b") {
			t.Errorf("an escape reached the report: %q", &out)
		}
	})
}

func TestHealthyStartGivesNothingCritical(t *testing.T) {
	if got := report(t, fixture(t, "healthy-kubelet")); got.Verdict().HasCritical() || got.Applications != nil {
		t.Error(verdict(got))
	}
}
