package checks_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/known"
	"github.com/nodewhy/nodewhy/internal/testkit"
)

// edited runs a fix's sed command on a file with this content, in place of the file that the command names.
func edited(t *testing.T, fix, content string) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the command is for GNU sed")
	}
	_, rest, found := strings.Cut(fix, "sed ")
	if !found {
		t.Fatalf("the fix edits no file: %s", fix)
	}
	args, _, _ := strings.Cut(rest, "\n")
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	command := "sed " + args[:strings.LastIndex(args, " ")+1] + finding.Quote(file)
	if output, err := exec.CommandContext(t.Context(), "sh", "-c", command).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", command, err, output)
	}
	return testkit.Read(t, file)
}

func TestAPrintedEditRemovesOnlyTheCulprit(t *testing.T) {
	for _, c := range []struct{ from, before, after string }{
		{"kubelet-removed-flag", `ARGS="--a=1 --network-plugin=cni --b"`, `ARGS="--a=1  --b"`},
		{"kubelet-removed-flag", `ARGS="--network-plugin cni"`, `ARGS=""`},
		{"kubelet-removed-flag", `kubelet --network-plugin="cni" \`, `kubelet  \`},
		{"kubelet-removed-flag", `kubelet --network-plugin --b`, `kubelet  --b`},
		{"kubelet-mistyped-flag", `ARGS=--max-pods=9 --max-pod=9`, `ARGS=--max-pods=9 `},
		{"cni-version", `{"cniVersion": "1.0.0", "name": "1.0.0"}`, `{"cniVersion": "0.4.0", "name": "1.0.0"}`},
		{"vm-module-disabled", "install vxlan /bin/false\nblacklist vxlan\nblacklist vxlan2", "# install vxlan /bin/false\n# blacklist vxlan\nblacklist vxlan2"},
	} {
		if got := edited(t, checks.Evaluate(recorded(t, c.from)).Findings[0].Fix, c.before); got != c.after {
			t.Errorf("the fix for %s turns %q into %q, want %q", c.from, c.before, got, c.after)
		}
	}
}

func TestTheHostsTextInAnEditIsLiteral(t *testing.T) {
	const text = `a/b/;s/.*/(x)[y]\1$ 'q' ^|+?{2}`
	steps := remedy.Steps{remedy.EditFile("/file", "s/"+remedy.Literal(text)+"/gone/")}
	fix := remedy.OfText(known.Setup{}).Fix(finding.Finding{Steps: steps}, finding.Reason{})
	if got := edited(t, fix, "keep "+text+" keep"); got != "keep gone keep" {
		t.Errorf("%s gives %q", fix, got)
	}
}

func TestAFixThatDeletesSomethingIsMarkedDestructive(t *testing.T) {
	deletes := []string{" -D ", "nft delete", "tc filter del", "tc qdisc del", "route del ", "rule del ", "policy delete", "xdpgeneric off"}
	seen := 0
	for _, node := range nodesWithDistinctFixes(t) {
		for _, f := range checks.Evaluate(node).Findings {
			for line := range strings.Lines(f.Fix) {
				for _, command := range deletes {
					// A conntrack entry is made again by the flow's next packet.
					if strings.Contains(line, command) && !strings.HasPrefix(line, "conntrack") {
						seen++
						if !strings.Contains(line, "# destructive: ") {
							t.Errorf("%s: %s", f.Reason, line)
						}
					}
				}
			}
		}
	}
	if seen < 5 {
		t.Errorf("only %d fixes delete something", seen)
	}
}

func TestAGeneralFixNamesTheImageAndThePodOfItsLine(t *testing.T) {
	reason, _ := checks.Default().Reason(finding.ImagePullFailing)
	for _, line := range []string{
		`Failed to pull image "reg.test/app:1": no route to host`,
		`"Failed to pull image" err="no route to host" image="reg.test/app:1"`,
		`failed to resolve reference \"reg.test/app:1\": no route to host`,
	} {
		text := checks.TextEvidence{Line: line, Namespace: "shop", Pod: "web", Certain: true}
		if fix := checks.FixForText(reason, text); !strings.Contains(fix, "crictl pull reg.test/app:1") {
			t.Errorf("%s gets:\n%s", line, fix)
		}
		text.Certain = false
		if fix := checks.FixForText(reason, text); !strings.Contains(fix, "kubectl nodewhy pod web -n shop") {
			t.Errorf("%s, if it is not certain, gets:\n%s", line, fix)
		}
	}
}
