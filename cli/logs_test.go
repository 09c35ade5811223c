package cli_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/cli/internal/archive"
)

const plegLine = `2026-01-02T03:04:0%d.000000Z node1 kubelet[7]: E0102 03:04:0%[1]d.000000 7 kubelet.go:1] "Skipping pod synchronization" ` +
	`err="PLEG is not healthy: pleg was last seen active 3m5s ago; threshold is 3m0s"` + "\n"

func part(name, content string, problem error) archive.Part {
	return archive.Part{Name: name, Write: func(out io.Writer) error {
		_, err := io.WriteString(out, content)
		return errors.Join(err, problem)
	}}
}

func archiveOf(t *testing.T, parts ...archive.Part) string {
	var packed strings.Builder
	if _, err := archive.Write(&packed, "node1", parts); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func TestExplainAndCheckReadAnArchive(t *testing.T) {
	snapshot, err := os.ReadFile("example.json")
	if err != nil {
		t.Fatal(err)
	}
	logs := "# nodewhy: logs of node1\n" + fmt.Sprintf(plegLine, 1) + fmt.Sprintf(plegLine, 2) + fmt.Sprintf(plegLine, 3)
	packed := archiveOf(t, part(archive.Snapshot, string(snapshot), nil), part("other.txt", "", errors.New("none")),
		part(archive.Report, fmt.Sprintf(plegLine, 4), nil), part(archive.Logs, logs, nil))
	operate(t, packed, "nodewhy explain", 1, "PLEGUnhealthy", "3 times")
	if got, want := operate(t, packed, "nodewhy check --from -", 1), operate(t, "", "nodewhy check --example", 1); got != want {
		t.Errorf("the archive gives\n%s\nand its snapshot\n%s", got, want)
	}
	operate(t, packed[:len(packed)/2], "nodewhy check --from -", 2, "cut short")

	lacking := archiveOf(t, part(archive.Snapshot, "", errors.New("the agent is down")), part(archive.Logs, logs, nil))
	operate(t, lacking, "nodewhy explain", 1, "PLEGUnhealthy")
	operate(t, lacking, "nodewhy check --from -", 2, "the archive has no snapshot.json: the agent is down")
}

func TestExplainKnowsThatLogsBrokeOff(t *testing.T) {
	operate(t, "# nodewhy: logs of node1\n# nodewhy: incomplete: the logs broke off here\n", "nodewhy explain", 3, "the logs broke off here")
}

func TestLogsRefusesBadInput(t *testing.T) {
	useCluster(t)
	operate(t, "", "nodewhy logs node1 --since 0s", 2, "--since")
	operate(t, "", "nodewhy logs node1 --output json", 2, "no JSON form")
	operate(t, "", "nodewhy logs --archive a.tar.gz", 2, "needs a Node's name")
	operate(t, "", "nodewhy logs-inside --config=/etc/shadow", 2, "not a number of seconds")
	operate(t, "", "nodewhy logs-inside 60 --path.rootfs=/", 2, "accepts 1 arg")
	existing := filepath.Join(t.TempDir(), "a.tar.gz")
	if err := os.WriteFile(existing, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	operate(t, "", "nodewhy logs node1 --archive "+existing, 2, "exists")
}
