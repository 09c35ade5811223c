package transcript

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/known"
	"github.com/nodewhy/nodewhy/checks/logtext"
	"github.com/nodewhy/nodewhy/checks/logtext/wordings"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// nodeLog summarizes one node's lines.
type nodeLog struct {
	*Transcript

	tallies     map[finding.Code]*tally
	recoveries  map[finding.Code]*Line
	troubles    map[trouble]*tally
	ruleTallies []ruleTally
	// failedUnits holds what `systemctl status` showed.
	failedUnits map[finding.Code]*tally
	// A node's address may be given anywhere in the text, so refusals are matched up with it at the end.
	refusedAt map[netip.Addr]*tally
	// unclaimedFatal is a fatal line whose program is not known yet.
	lastFatal      *fatalLine
	unclaimedFatal *Line
	// lastErrors holds the last error of each component, by its reason for a crash loop.
	lastErrors map[finding.Code]Line
	// hasFinding is set once a line names a reason that is not in startUpReasons.
	hasFinding bool

	// daemonStarts holds when kubelet and the runtime started.
	daemonStarts episodes
	// newSandbox is the last sandbox that got a network. podStart is the last pod that passed every stage.
	newSandbox, podStart *Line

	// stuck holds the rows of a table that point to the node.
	stuck         map[finding.Code]*tally
	containers    map[string]*listedContainer
	starts        map[banner]*starts
	waits         map[wait]*tally
	systemPods    systemPods
	setup         known.Setup
	platformLines int
}

// ruleTally holds the latest times at which a signature of the config file matched.
type ruleTally struct {
	checks.Rule
	times   []time.Time
	reached bool
	lines   tally
}

func newNodeLog(t *Transcript) *nodeLog {
	return &nodeLog{
		Transcript: t, tallies: map[finding.Code]*tally{}, recoveries: map[finding.Code]*Line{}, troubles: map[trouble]*tally{},
		failedUnits: map[finding.Code]*tally{}, refusedAt: map[netip.Addr]*tally{},
		containers: map[string]*listedContainer{}, stuck: map[finding.Code]*tally{},
		lastErrors: map[finding.Code]Line{}, starts: map[banner]*starts{}, waits: map[wait]*tally{},
		ruleTallies: xslices.Map(t.signatures, func(rule checks.Rule) ruleTally { return ruleTally{Rule: rule} }),
	}
}

// add counts a line in each tally that it belongs to.
func (n *nodeLog) add(line Line, m meaning) {
	for _, hit := range m.Hits {
		n.addHit(hit, line, m.Marks)
	}
	if m.outcome.Reason != "" {
		n.addOutcome(line, m)
	}
	if m.Kind == facts.LogFatal {
		n.addFatal(line, m)
	}
	if m.Marks&wordings.ProbeRefused != 0 {
		n.addRefusal(line)
	}
	for _, code := range m.Resolves {
		n.addRecovery(code, line)
	}
	if m.trouble.what != "" {
		tallyOf(n.troubles, m.trouble).add(line, layer{source: line.Source}, false)
	}
	if m.fromApplication {
		return
	}
	n.addSuccess(line, m)
	n.followProgram(line, m)
	if m.systemPodFails {
		n.systemPods.add(line)
	}
	isRelevant := len(m.Hits) > 0 || m.outcome.Reason != "" || m.trouble.what != "" || line.Unit.Name != ""
	if isRelevant && n.platformLines < maxPlatformLines {
		addToSetup(&n.setup, line, m.text)
		n.platformLines++
	}
	n.addUnitState(line)
	n.addStuckRow(line, m)
	n.addContainerRow(line, m.text)
	for _, i := range m.matchedRules {
		n.ruleTallies[i].add(line)
	}
}

// tallyFor returns the tally that a line is about to join. If the fault was over before that line,
// the old lines no longer say how severe it is.
func (n *nodeLog) tallyFor(code finding.Code, line Line) *tally {
	n.hasFinding = n.hasFinding || !slices.Contains(startUpReasons, code)
	lines := tallyOf(n.tallies, code)
	if lines.endedBy != nil && line.follows(*lines.endedBy) {
		lines.endedBy, lines.isProven, lines.isLasting, lines.scope = nil, false, false, ""
		lines.sample, lines.detailed, lines.pods = line, line, nil
	}
	return lines
}

// addOutcome counts a failed attempt. Failures in two namespaces, or at two registries, prove that the node is at fault.
func (n *nodeLog) addOutcome(line Line, m meaning) {
	lines := n.tallyFor(m.outcome.Reason, line)
	if lines.scope == "" {
		lines.scope = m.scope
	}
	isWidespread := m.scope != "" && m.scope != lines.scope
	lines.isLasting, lines.note = lines.isLasting || isWidespread, cmp.Or(lines.note, m.note)
	lines.add(line, layer{mark: m.Marks & wordings.Echoes, source: line.Source}, m.outcome.Mild && !isWidespread)
}

func (n *nodeLog) addHit(hit logtext.Hit, line Line, marks wordings.Mark) {
	lines := n.tallyFor(hit.Reason, line)
	if marks&wordings.Exited != 0 && hit.Mild {
		hit.Mild = !n.confirmsCrashLoop(lines, line)
	}
	lines.add(line, layer{mark: marks & (wordings.Echoes | wordings.Exited)}, hit.Mild)
	if hit.Reason == finding.KubeletAnonymous {
		onlyKubeletAsks := logtext.Fold(line.Text).Has("runtimeclass", "resource nodes", "nodes * is forbidden")
		lines.fromKubelet = lines.fromKubelet || line.Component == finding.Kubelet || line.Source != "reflector.go" || onlyKubeletAsks
	}
}

// confirmsCrashLoop reports whether a unit's exit is more than a restart: it
// follows a fatal line, or it is not the first. Exiting on an incident is by design.
func (n *nodeLog) confirmsCrashLoop(lines *tally, exit Line) bool {
	lines.exits++
	before, _, _ := strings.Cut(exit.Text, ": Main process exited")
	component := known.ComponentNamed(before[strings.LastIndexByte(before, ' ')+1:])
	fatal := n.lastFatal
	if fatal == nil || fatal.Input != exit.Input || cmp.Or(fatal.writer(), component) != component {
		return lines.exits >= loopExits
	}
	lines.fatal, n.lastFatal = fatal, nil
	return !slices.Contains(fatal.reasons, finding.LeaderElectionLost)
}

func (n *nodeLog) addRefusal(line Line) {
	address := line.RefusedAt()
	hasRoom := len(n.refusedAt) < maxAddresses || n.refusedAt[address] != nil
	if address.IsValid() && !address.IsLoopback() && hasRoom {
		tallyOf(n.refusedAt, address).add(line, layer{}, false)
	}
}

func (n *nodeLog) addUnitState(line Line) {
	component := known.ComponentOf(known.ComponentNamed(line.Unit.Name))
	code, isFailing := component.Down, line.Unit.Failing()
	if isFailing && line.Unit.Active != "failed" {
		code = component.Looping
	}
	// A unit that is merely stopped may be unused, but every node needs a kubelet.
	if code != "" && (isFailing || component.Kind == finding.Kubelet && line.Unit.Active == "inactive") {
		tallyOf(n.failedUnits, code).add(line, layer{}, !isFailing || component.IsOptional(line.Unit.Name))
	}
}

func (own *ruleTally) add(line Line) {
	own.lines.add(line, layer{}, false)
	own.times = append(own.times[max(0, len(own.times)+1-own.Count):], line.Clock)
	if len(own.times) == own.Count && line.Clock.Sub(own.times[0]).Abs() <= own.Window {
		own.reached = true
	}
}
