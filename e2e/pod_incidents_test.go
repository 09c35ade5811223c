package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// namedWithin is how long the agent may take to name an incident's culprit, and to clear the finding after the cure.
const namedWithin = 90 * time.Second

// podIncident is a fault of Node1 that keeps pods from starting, staying up or stopping.
type podIncident struct {
	name string
	// setup prepares a node that is still healthy, and may be nil. make breaks it, and creates the pods that suffer.
	setup, make lab.Step
	// proof shows without nodewhy that the fault is real, and that the cure works. With no Cured, a new pod must start.
	proof lab.Proof

	// reason is the finding that the agent must raise, and severity its severity. With no severity, either will do.
	reason, severity string
	// names is the text that the finding's message, evidence or fix must hold.
	names []string
	// hurt is a pod that suffers: "NAMESPACE/NAME", or everyPod. It is empty if the fault leaves no pod to ask about.
	hurt string
	// verdict is what `nodewhy pod` must come to say of that pod, if it is set. It must never say "pod".
	verdict string

	cure manualCure
	// afterFix does what the printed fix leaves to its reader, such as replacing the pods. It may be nil.
	afterFix lab.Step
	// ci puts the incident in `make e2e`. The rest run in `make e2e-all`.
	ci bool
}

// runPodIncidents tests each incident on a new Node1, as the subtests NAME/containerd1 and NAME/containerd2.
func runPodIncidents(t *testing.T, incidents ...podIncident) {
	t.Helper()
	t.Parallel()
	for _, incident := range incidents {
		for _, version := range lab.ContainerdVersions() {
			t.Run(fmt.Sprintf("%s/containerd%d", incident.name, version), func(t *testing.T) {
				if !incident.ci {
					lab.Long(t)
				}
				incident.run(lab.StartWith(t, lab.Options{Containerd: version}))
			})
		}
	}
}

func (i podIncident) run(c *lab.Cluster) {
	installWithWitness(c)
	if i.setup != nil {
		i.setup(c)
	}
	c.Must(lab.Not(i.isNamed(c, &lab.Finding{}), i.reason+" is raised before the fault is made"))
	i.make(c)

	var found lab.Finding
	took := c.Eventually(namedWithin, "the culprit to be named", func() error {
		i.askAboutHurtPod(c)
		return i.isNamed(c, &found)
	})
	c.T.Logf("named after %v: %+v", took.Round(time.Second), found)
	i.proof.Broken(c)
	c.Eventually(lab.Patience, "the verdict on "+i.hurt, func() error {
		if answer := i.askAboutHurtPod(c); answer.Verdict != cmp.Or(i.verdict, answer.Verdict) {
			return fmt.Errorf("it is not %q: %+v", i.verdict, answer)
		}
		return i.isNamed(c, &found)
	})

	i.cure.orPrintedFix(c, found)
	if i.afterFix != nil {
		i.afterFix(c)
	}
	if i.proof.Cured != nil {
		i.proof.Cured(c)
	} else {
		c.RunPod(lab.Pod{})
	}
	took = c.Eventually(namedWithin, i.reason+" to clear", func() error {
		report, err := agentReport(c)
		if _, isFound := report.Find(i.reason); isFound {
			return fmt.Errorf("it is still reported: %v", report)
		}
		return errors.Join(err, c.NothingRaised(lab.Node1))
	})
	c.T.Logf("cleared after %v", took.Round(time.Second))
}

// isNamed is a probe for the raised finding, which it stores in found.
func (i podIncident) isNamed(c *lab.Cluster, found *lab.Finding) error {
	report, err := agentReport(c)
	if err != nil {
		return err
	}
	raised, isRaised := report.Find(i.reason)
	if !isRaised || raised.Severity != cmp.Or(i.severity, raised.Severity) {
		return fmt.Errorf("no %s %s: %v; pending: %+v", i.severity, i.reason, report, report.Pending)
	}
	text := strings.Join(slices.Concat([]string{raised.Message, raised.Fix}, raised.Evidence), "\n")
	for _, name := range i.names {
		if !strings.Contains(text, name) {
			return fmt.Errorf("%s does not name %q: %s", i.reason, name, text)
		}
	}
	*found = raised
	return nil
}

// askAboutHurtPod fails the test if `nodewhy pod` blames the pod. The answer is empty while there is no such pod.
func (i podIncident) askAboutHurtPod(c *lab.Cluster) podAnswer {
	pod := i.hurt
	if pod == everyPod {
		pod = daemonPod(c, lab.Node1)
	}
	namespace, name, exists := strings.Cut(pod, "/")
	if !exists {
		return podAnswer{}
	}
	answer, err := askJSON[podAnswer](laptop{Cluster: c}, "pod", name, "--namespace="+namespace)
	if err != nil {
		return podAnswer{Summary: err.Error()}
	}
	if answer.Verdict == "pod" {
		c.T.Fatalf("`nodewhy pod` blames %s: %+v", pod, answer)
	}
	return answer
}
