package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/checks/finding"
)

func TestSinceTakesOnlyAPeriod(t *testing.T) {
	for _, wrong := range []string{"0", "-1h", "12", "yesterday", "03:00", "d", "99999d"} {
		operate(t, "", "nodewhy node a --since="+wrong, 2, "such as 30m, 12h or 2d")
	}
	operate(t, "", "nodewhy node a --since=1h --snapshot", 2, "snapshot")
}

func TestStatusSinceAsksTheAgentForThatPeriod(t *testing.T) {
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"version": 1, "node": "a", "time": %q, "story": {"recordedSince": %[1]q, "problem": "The disk is full.",
			"entries": [{"kind": "change", "time": %[1]q, "what": "asked for %s"}]}}`, time.Now().Format(time.RFC3339), r.FormValue("since"))
	}))
	defer agent.Close()
	status := "nodewhy status --address=" + agent.Listener.Addr().String()
	operate(t, "", status+" --since=2d", 0, "asked for 48h", "reaches back only to", "The disk is full.", "no finding is raised")
	operate(t, "", status+" --since=2d -o json", 0, `"kind": "change"`)
	operate(t, "", status, 0, "The disk is full.")
}

func TestAFaultsAgeIsFromItsStartAndNotItsCondition(t *testing.T) {
	began := time.Now().Add(-10 * time.Minute).UTC().Truncate(time.Second)
	cluster := clusterWithoutSocat(t, conditionOfAge(0, fmt.Sprintf(`%s, "lastTransitionTime": %q, "message": %q`, exhaustedPool,
		time.Now().Format(time.RFC3339), finding.Describe(finding.Finding{Message: "None is free.", Since: began}))))
	operate(t, "", "nodewhy node a -o json"+cluster, 1, `"since": "`+began.Format(time.RFC3339))
	operate(t, "", "nodewhy node a --since=1h"+cluster, 1, "IPAMExhausted (for ", "and still): None is free.", "no report from its agent")
}
