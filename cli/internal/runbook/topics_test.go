package runbook_test

import (
	"regexp"
	"testing"

	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/cli/internal/runbook"
	"github.com/nodewhy/nodewhy/internal/testkit"
)

func TestEveryAlertConditionAndAreaIsExplained(t *testing.T) {
	names := finding.Conditions()
	for _, area := range finding.Areas() {
		names = append(names, string(area))
	}
	for _, alert := range regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(testkit.Read(t, "../../../deploy/prometheus/rules.yaml"), -1) {
		names = append(names, alert[1])
	}
	runbooks := runbook.All(checks.Default())
	for _, name := range names {
		answer, _ := runbook.Lookup(runbooks, name)
		if topic, _ := answer.(runbook.Topic); topic.Name != name || topic.Kind == "search" || topic.Meaning == "" || topic.Next == "" {
			t.Errorf("topics.go does not explain %s", name)
		}
	}
}
