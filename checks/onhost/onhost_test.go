package onhost

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// needsPath is a command that works only where nodewhy is on the node's PATH. The "l" is the end of kubectl.
var needsPath = regexp.MustCompile(`(?m)(?:^|[^l] |[^ ])nodewhy (?:check|snapshot|status|logs)(?: --from)?`)

func TestAlertsAndRunbooksGiveACommandThatWorksWithOnlyTheDaemonSet(t *testing.T) {
	const rules = "../../deploy/prometheus/rules.yaml"
	runbooks, err := filepath.Glob("../../docs/reasons/*.md")
	if err != nil || len(runbooks) == 0 {
		t.Fatalf("no runbooks: %v", err)
	}
	for _, file := range append(runbooks, rules) {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if file == rules && !strings.Contains(string(content), Check) {
			t.Errorf("%s does not give the command %s", file, Check)
		}
		rest := strings.NewReplacer(Check, "", Snapshot, "", Logs, "").Replace(string(content))
		for _, command := range needsPath.FindAllString(rest, -1) {
			if !strings.HasSuffix(command, "--from") {
				t.Errorf("%s has %q: write `kubectl nodewhy node NODE`, or exactly %s", file, command, Check)
			}
		}
	}
}

func TestTheManualGivesTheCommand(t *testing.T) {
	if manual, err := os.ReadFile("../../docs/commands.md"); err != nil || !strings.Contains(string(manual), Check) {
		t.Errorf("docs/commands.md does not have %s: %v", Check, err)
	}
}
