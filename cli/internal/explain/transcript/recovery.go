package transcript

import (
	"slices"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// This file finds the lines that show that a fault has ended. A lack of further errors does not show that.

// addSuccess notes pods that start and images that are pulled. A container's start alone proves little,
// since it may be a restart in an old sandbox. So a pod counts from its new sandbox, once a container has started too.
func (n *nodeLog) addSuccess(line Line, m meaning) {
	if line.Event != nil || line.Writer.Name != "" || len(m.Hits) > 0 || m.outcome.Reason != "" || m.trouble.what != "" {
		return
	}
	if gotNetwork := slices.Contains(m.Resolves, finding.SandboxNetworkFailing); gotNetwork {
		n.newSandbox = new(line)
		if m.text.Has("observed pod startup duration") {
			n.addPodStart()
		}
		return
	}
	switch {
	case !line.Routine:
	case n.newSandbox != nil && words().ContainerStarts.In(m.text):
		n.addPodStart()
	case words().ImagePulls.In(m.text):
		n.addRecovery(finding.ImagePullFailing, line)
	}
}

func (n *nodeLog) addPodStart() {
	start := n.newSandbox
	n.newSandbox = nil
	if n.podStart == nil || !n.podStart.follows(*start) {
		n.podStart = start
	}
	for code, lines := range n.tallies {
		if n.isEndedBy(*start, code) {
			lines.addEnd(*start)
		}
	}
}

// isEndedBy reports whether this pod could not have started while the fault lasted.
func (n *nodeLog) isEndedBy(start Line, code finding.Code) bool {
	switch lines := n.tallies[code]; {
	// With two cgroup drivers pods do start, and are killed soon after. Most pods need no special handler.
	case code == finding.CgroupDriverMismatch, code == finding.RuntimeHandlerMissing:
		return false
	// A failure that may affect only one pod can continue while other pods start.
	case code == finding.PodStartFailing && !lines.isProven:
		return start.Pod != "" && start.Pod == lines.last.Pod && start.Namespace == lines.last.Namespace
	}
	reason, _ := n.catalogue.Reason(code)
	return reason.Breaks == finding.PodsStart || reason.Breaks == finding.PodsGetNetwork
}

func (n *nodeLog) addRecovery(code finding.Code, line Line) {
	// A list of Events mixes many pods' and nodes'.
	if line.Event != nil && !line.Event.Described && !line.isCleared() {
		return
	}
	if earlier := n.recoveries[code]; earlier == nil {
		n.recoveries[code] = new(line)
	} else if !earlier.follows(line) {
		*earlier = line
	}
	if lines := n.tallies[code]; lines != nil {
		lines.addEnd(line)
	}
}

func (t *tally) addEnd(line Line) {
	if t.endedBy == nil && line.follows(t.last) {
		t.endedBy = new(line)
		t.episodes.end(line)
	}
}

// recovery returns a line that comes after all of a reason's, and shows that it is over.
func (n *nodeLog) recovery(code finding.Code) *Line {
	lines := n.tallies[code]
	candidates := []*Line{lines.endedBy, n.recoveries[code]}
	if n.podStart != nil && n.isEndedBy(*n.podStart, code) {
		candidates = append(candidates, n.podStart)
	}
	return xslices.FindOrZero(candidates, func(line *Line) bool { return line != nil && line.follows(lines.last) })
}
