package runbook_test

import (
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/runbook"
	"github.com/nodewhy/nodewhy/checks/onhost"
	"github.com/nodewhy/nodewhy/docs/reasons"
	"github.com/nodewhy/nodewhy/internal/testkit"
)

func allPages(t *testing.T) (pages []runbook.Page) {
	t.Helper()
	files, err := fs.Glob(reasons.Pages, "*.md")
	if err != nil || len(files) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	for _, file := range files {
		page, _ := runbook.Read(finding.Code(strings.TrimSuffix(file, ".md")))
		pages = append(pages, page)
	}
	return pages
}

func TestGeneratedBriefs(t *testing.T) {
	var code strings.Builder
	code.WriteString("// Code generated from docs/reasons by `make generate`. DO NOT EDIT.\n\npackage runbook\n\nvar briefs = []Brief{\n")
	for _, page := range allPages(t) {
		fmt.Fprintf(&code, "\t{%q, %q, %q},\n", page.Code, page.Summary, page.Fix)
	}
	testkit.Generated(t, "briefs.go", code.String()+"}\n")
}

// withoutKubelet are faults during which `kubectl nodewhy` may not reach the node's agent.
var withoutKubelet = []finding.Code{
	finding.KubeletDown, finding.KubeletCrashLooping, finding.KubeletConfigInvalid, finding.KubeletCertExpired,
	finding.KubeletPortBlocked, finding.RuntimeDown, finding.RuntimeHung, finding.RuntimeCrashLooping, finding.CRIUnavailable,
	finding.APIServerUnreachable, finding.ControlPlaneCrashLooping,
}

func TestARunbookNeedsAShellOnlyForItsFix(t *testing.T) {
	onlyLooks := regexp.MustCompile(`(?m)^  (journalctl -[nu]|dmesg|ps|ss|cat|grep|ls|crictl (ps|pods|info)) `)
	for _, page := range allPages(t) {
		if !strings.HasPrefix(page.Confirm, "kubectl nodewhy node $NODE") {
			t.Errorf("%s does not start from `kubectl nodewhy node`", page.Code)
		}
		for command := range strings.Lines(page.Confirm) {
			if !strings.HasPrefix(command, "kubectl nodewhy ") && !strings.HasPrefix(command, onhost.Check) {
				t.Errorf("%s needs a shell before its fix: %s", page.Code, command)
			}
		}
		switch isOnNode := strings.Contains(page.Confirm, onhost.Check); {
		case isOnNode:
		case slices.Contains(withoutKubelet, page.Code):
			t.Errorf("%s lacks the command that works while kubelet, the runtime or the API server is down", page.Code)
		case onlyLooks.MatchString(page.Fix):
			t.Errorf("the fix of %s uses a shell only to look: %s", page.Code, page.Fix)
		}
	}
}

func TestARunbookIsShortAndListsNoCauses(t *testing.T) {
	const maxWords, maxOtherReasons = 230, 3
	pages := allPages(t)
	for _, page := range pages {
		words := strings.FieldsFunc(strings.Join([]string{
			page.Summary, page.Explanation, page.Fix, page.Disruption, page.Reboot, page.Replace, page.LookAlike,
		}, " "), func(r rune) bool { return strings.ContainsRune(" \n,[]", r) })
		others := 0
		for _, other := range pages {
			if slices.Contains(words, string(other.Code)) || slices.Contains(words, string(other.Code)+".") {
				others++
			}
		}
		if len(words) > maxWords || others > maxOtherReasons {
			t.Errorf("%s has %d words and names %d other reasons; the limits are %d and %d",
				page.Code, len(words), others, maxWords, maxOtherReasons)
		}
	}
}
