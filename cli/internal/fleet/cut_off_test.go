package fleet

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestAWorkerThatIsCutOffIsNoFaultOfTheControlPlane(t *testing.T) {
	s := summarize(nodeWith("worker", time.Minute, corev1.NodeCondition{
		Type: "PodsFailing", Status: "False", Message: "no fault. Also found: APIServerUnreachable (critical)",
	}))
	if got := text(s, false); !strings.Contains(got, "APIServerUnreachable") || strings.Contains(got, "control plane") {
		t.Errorf("got:\n%s", got)
	}
}
