package explain_test

import (
	"archive/tar"
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/known"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
)

var mangles = flag.Int("mangles", 4, "how many ways each labelled line is wrapped")

type paste struct{ want, text string }

func pastes(t *testing.T, name string) (all []paste) {
	for _, part := range strings.Split(fixture(t, name), "\n== ")[1:] {
		part, _, _ = strings.Cut(part, "\n\n")
		want, text, _ := strings.Cut(part, "\n")
		all = append(all, paste{want, strings.TrimSuffix(text, "\n")})
	}
	return all
}

func TestPastes(t *testing.T) {
	for _, p := range append(pastes(t, "pastes"), pastes(t, "shapes")...) {
		for _, text := range []string{p.text, "> " + strings.ReplaceAll(p.text, "\n", "\r\n> ")} {
			if got := cmp.Or(verdict(report(t, text)), "nothing"); got != p.want {
				t.Errorf("got %q, want %q for:\n%s", got, p.want, text)
			}
		}
	}
}

// cutAt wraps as a terminal does.
func cutAt(line string, width int) (pieces []string) {
	for runes := []rune(line); len(runes) > 0; runes = runes[min(width, len(runes)):] {
		pieces = append(pieces, string(runes[:min(width, len(runes))]))
	}
	return pieces
}

// breakAt wraps as an editor does, between words.
func breakAt(line string, width int) (pieces []string) {
	for len(line) > width {
		indent := len(line) - len(strings.TrimLeft(line, " "))
		at := strings.LastIndexByte(line[:width+1], ' ')
		if at < indent {
			at = width + strings.IndexByte(line[width:]+" ", ' ')
		}
		pieces, line = append(pieces, strings.TrimRight(line[:at], " ")), strings.TrimLeft(line[at:], " ")
	}
	if line == "" {
		return pieces
	}
	return append(pieces, line)
}

func mangle(random *rand.Rand, text string) string {
	wrap := []func(string, int) []string{cutAt, breakAt}[random.IntN(2)]
	margin := []string{"", "", "  ", "    ", "\t", "> ", "> > ", ">     ", "| "}[random.IntN(9)]
	width := 30 + random.IntN(170)
	var out strings.Builder
	for line := range strings.SplitSeq(text, "\n") {
		for _, piece := range wrap(line, width) {
			out.WriteString(margin + piece + "\n")
		}
	}
	around := []string{"%s", "```\n%s```\n", "Any idea what this is?\n\n%s\nThanks!\n"}[random.IntN(3)]
	return fmt.Sprintf(around, out.String())
}

// labelledLine is one of the lines by which the signatures are tested, and the program that must have logged it.
type labelledLine struct{ text, tag string }

func labelledLines(t *testing.T) (lines []labelledLine) {
	data, err := os.ReadFile("../../../checks/testdata/lines.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.SplitSeq(string(data), "\n") {
		switch first, rest, _ := strings.Cut(line, " "); {
		case first == "" || first == "#" || first == "==":
		case first[0] == '@':
			lines = append(lines, labelledLine{rest, known.ComponentOf(finding.Component(first[1:])).Names[0]})
		default:
			lines = append(lines, labelledLine{text: line})
		}
	}
	return lines
}

func TestWrappingIndentingAndQuotingChangeNoFinding(t *testing.T) {
	t.Parallel()
	var texts []string
	for _, line := range labelledLines(t) {
		if line.tag != "" {
			line.text = "Mar 05 10:00:00 w1 " + line.tag + "[7]: " + line.text
		}
		texts = append(texts, line.text)
	}
	for _, p := range pastes(t, "pastes") {
		texts = append(texts, p.text)
	}
	for _, name := range slices.Sorted(maps.Keys(incidents)) {
		texts = append(texts, strings.TrimSpace(fixture(t, name)))
	}
	random := rand.New(rand.NewPCG(14, 1))
	for _, text := range texts {
		want := verdict(report(t, text))
		for range *mangles {
			mangled := mangle(random, text)
			if got := verdict(report(t, mangled)); got != want {
				t.Errorf("got %q, want %q for:\n%s", got, want, mangled)
			}
		}
	}
}

func TestAdviceFitsTheText(t *testing.T) {
	const lasting = "Warning  FailedCreatePodSandBox  5s (x20 over 9m)  kubelet  "
	const expired = "Part of the existing bootstrap client certificate is expired"
	for _, c := range []struct{ text, has, lacks string }{
		{"Mar 05 10:00:00 w1 k3s[7]: " + expired, "k3s renews its certificates", "kubeadm kubeconfig"},
		{expired, "kubeadm kubeconfig", "k3s renews"},
		{"FAIL:  Service snap.microk8s.daemon-kubelite is not running", "systemctl restart snap.microk8s.daemon-kubelite", "restart kubelet"},
		{"[talos] service[kubelet](Waiting): Error running Containerd(kubelet), going to restart forever", "talosctl -n ADDRESS logs --tail 50 kubelet", "journalctl"},
		{"Job for crio.service failed because the control process exited", "systemctl restart crio", "restart containerd"},
		{lasting + `plugin type="cilium-cni" failed (add): unable to connect to Cilium daemon`, "-l k8s-app=cilium", "restart flannel"},
		{lasting + `RunPodSandbox failed: failed to get sandbox image "registry.k8s.io/pause:3.10": failed to pull image: i/o timeout`,
			"crictl pull registry.k8s.io/pause:3.10", "IMAGE"},
		{"panic: invalid freelist page: 0", "Change nothing until this is confirmed", "mv /var/lib"},
		{"write /var/log/shop/access.log: no space left on device", "kubectl nodewhy node", "--prune"},
		{"mkdir /var/lib/containerd/tmp: no space left on device", "--prune", "Change nothing"},
		{"Back-off restarting failed container web in pod web-0_shop(1)", "kubectl logs web-0 -n shop", "NOT THE NODE"},
		{"sync 7 failed: widget 12 is out of tune\n\nall is well\n\nsync 9 failed: widget 31 is out of tune", "2 times", "no fault"},
	} {
		var out strings.Builder
		if report(t, c.text).Print(terminal.New(&out)); !strings.Contains(out.String(), c.has) || strings.Contains(out.String(), c.lacks) {
			t.Errorf("want %q and no %q for %s:\n%s", c.has, c.lacks, c.text, &out)
		}
	}
}

func TestBundleKeepsNodesApart(t *testing.T) {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for path, text := range map[string]string{
		"must-gather/nodes/w1/kubelet.log": `E0305 10:00:01.0 7 kubelet.go:1] "Container runtime network not ready" networkReady="cni plugin not initialized"`,
		"must-gather/nodes/w2/kubelet.log": `I0305 10:00:05.0 7 kubelet_node_status.go:1] "Fast updating node status as it just became ready"`,
		"must-gather/core":                 "\x7fELF\x00\x01",
	} {
		if err := archive.WriteHeader(&tar.Header{Name: path, Size: int64(len(text))}); err != nil {
			t.Fatal(err)
		}
		_, _ = archive.Write([]byte(text))
	}
	_ = archive.Close()
	got, err := read(t, checks.Default(), strings.NewReader(gzipped(packed.String())))
	if err != nil || verdict(got) != "warning CNIConfigMissing×1 on w1" || !strings.Contains(fmt.Sprint(got.Checks), "1 binary file") {
		t.Errorf("%s; %v, %v", verdict(got), got.Checks, err)
	}
}
