package fleet

import (
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/checks/finding"
)

func TestAFaultIsAsOldAsItsAgentSays(t *testing.T) {
	fault, began := condition("CNIFault", "True", "CNIAgentDown", time.Minute), now.Add(-6*time.Minute)
	fault.Message = finding.Describe(finding.Finding{Message: "It is down.", Since: began})
	if got := summarize(nodeWith("a", 0, fault)).Faults[0].Nodes[0].Since; !got.Equal(began) {
		t.Errorf("it began at %s, not at %s", began, got)
	}
}
