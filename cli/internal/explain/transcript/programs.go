package transcript

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/known"
	"github.com/nodewhy/nodewhy/checks/logtext"
	"github.com/nodewhy/nodewhy/checks/logtext/wordings"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// This file follows the node's programs through the text: their exits, their starts and their waits. None needs a wording.

const (
	// StackLines is how far below a panic its stack trace may name the program.
	StackLines = 40
	// Setting up a node starts kubelet and the runtime up to three or four times. A pod starts once.
	daemonLoopStarts, podLoopStarts = 5, 3
	daemonLoopSpan, podLoopSpan     = 10 * time.Minute, 20 * time.Minute
	maxWaits                        = 64
)

// fatalLine is a fatal line, and the reasons in it.
type fatalLine struct {
	Line
	reasons []finding.Code
}

// addFatal counts a fatal line that matches no reason as a sign that its program is crash-looping.
func (n *nodeLog) addFatal(line Line, m meaning) {
	reasons := xslices.Map(m.Hits, func(hit logtext.Hit) finding.Code { return hit.Reason })
	n.lastFatal, n.unclaimedFatal = &fatalLine{line, reasons}, nil
	component := known.ComponentOf(line.writer())
	isGuess := line.Component == finding.Unnamed
	switch {
	case len(m.Hits) > 0, isGuess && (m.outcome.Reason != "" || m.trouble.what != ""):
	case component.Looping == "":
		n.unclaimedFatal = new(line)
	default:
		if isGuess {
			line.summary, line.summaryOf = line.writerName()+" exits.", component.Looping
		}
		tallyOf(n.tallies, component.Looping).add(line, layer{mark: wordings.Fatal}, isGuess || !component.AnyExitIsFault)
	}
}

// followProgram notes a program's starts, waits and errors, and gives it the fatal line just above its stack trace.
func (n *nodeLog) followProgram(line Line, m meaning) {
	if fatal := n.unclaimedFatal; fatal != nil && line.Program.Name != "" {
		n.unclaimedFatal = nil
		if fatal.Input == line.Input && line.Number-fatal.Number <= StackLines {
			fatal.Program = line.Program
			n.addFatal(*fatal, meaning{})
		}
	}
	if code := known.ComponentOf(line.writer()).Looping; code != "" && line.Failed && line.Pod == line.Writer.Name {
		n.lastErrors[code] = line
		// kubelet, the runtime and the control plane log errors all day. A network agent and kube-proxy do not.
		if known.ComponentOf(line.writer()).SystemPod && len(m.Hits) == 0 {
			line.summary, line.summaryOf = line.writerName()+" logs errors until the text ends.", code
			n.countWait(wait{reason: code, words: anyError}, line)
		}
	}
	if m.Marks&wordings.Exited == 0 {
		n.addStart(line, m)
		n.addWait(line, m)
	}
}

// readRestartCounter reads systemd's count of a unit's restarts.
func (m *meaning) readRestartCounter() {
	unit, count, found := bytes.Cut(m.text, []byte(".service:scheduledrestartjob,restartcounterisat"))
	restarts, _ := strconv.Atoi(strings.TrimRight(string(count), "."))
	if !found || restarts < daemonLoopStarts {
		return
	}
	name := string(unit[bytes.LastIndexByte(unit, ':')+1:])
	// The counter runs for the life of the unit, and kubeadm's kubelet loops by design until it is set up.
	if component := known.ComponentOf(known.ComponentNamed(name)); component.Looping != "" {
		m.Hits = append(m.Hits, logtext.Hit{Reason: component.Looping, Mild: true})
	}
}

// banner is one of the lines that a program logs once at each start.
type banner struct {
	program logtext.Program
	index   int
}

// starts finds a program that starts again and again.
type starts struct {
	latest []Line
	loop   tally
}

func (n *nodeLog) addStart(line Line, m meaning) {
	if m.banner.program.Name == "" {
		return
	}
	kind := m.banner.program.Component
	isDaemon := kind == finding.Kubelet || kind == finding.Runtime
	if isDaemon {
		n.daemonStarts.add(line)
	}
	if n.starts[m.banner] == nil {
		n.starts[m.banner] = &starts{}
	}
	// A list of Events holds the starts of many nodes.
	isOfManyNodes := line.Event != nil && !line.Event.Described && line.Node == ""
	if !isOfManyNodes && (line.isDated() || !isDaemon) {
		n.starts[m.banner].add(line, isDaemon)
	}
}

func (s *starts) add(line Line, isDaemon bool) {
	enough, within := podLoopStarts, podLoopSpan
	if isDaemon {
		enough, within = daemonLoopStarts, daemonLoopSpan
	}
	if n := len(s.latest); n > 0 {
		last := s.latest[n-1]
		if last.Section != line.Section || last.Node != line.Node || last.Writer != line.Writer {
			s.latest = nil
		} else if d, isComparable := line.elapsed(last); isComparable && d == 0 && !line.hasAge() {
			return // one start, logged twice
		}
	}
	s.latest = append(s.latest[max(0, len(s.latest)+1-enough):], line)
	span, isComparable := line.elapsed(s.latest[0])
	switch {
	case len(s.latest) < enough, span.Abs() > within, isDaemon && !isComparable:
	case s.loop.counts != nil:
		s.loop.add(line, layer{}, !isDaemon)
	default:
		// The logs of several nodes' pods may be pasted together, so only a daemon's loop is certain.
		for _, start := range s.latest {
			s.loop.add(start, layer{}, !isDaemon)
		}
	}
}

func (n *nodeLog) addRestartLoops() {
	byName := func(a, b banner) int { return cmp.Or(cmp.Compare(a.program.Name, b.program.Name), a.index-b.index) }
	for _, b := range slices.SortedFunc(maps.Keys(n.starts), byName) {
		loop, code := &n.starts[b].loop, known.ComponentOf(b.program.Component).Looping
		switch lines := n.tallies[code]; {
		case loop.counts == nil:
		case lines != nil:
			lines.isProven, lines.isLasting = lines.isProven || loop.isProven, lines.isLasting || loop.isProven
		default:
			loop.message = b.program.Name + " starts again and again, within minutes."
			n.tallies[code] = loop
		}
	}
}

// wait is one thing that a program says that it waits for.
type wait struct {
	reason finding.Code
	words  string
}

// anyError stands for the words of a wait in which a program retries whatever fails.
const anyError = "error"

func (n *nodeLog) addWait(line Line, m meaning) {
	const keyBytes = 28
	if line.Pod != "" && words().DelayedDeletions.In(m.text) {
		line.summary, line.summaryOf = "kubelet still waits to delete a pod. A long grace period looks the same.", finding.PodStopFailing
		n.countWait(wait{reason: finding.PodStopFailing, words: line.Pod}, line)
		return
	}
	if line.Pod != line.Writer.Name || line.Event != nil {
		return
	}
	at := words().Waits.Index(m.text)
	if at == len(m.text) || words().RoutineWaits.In(m.text) {
		return
	}
	awaited := m.text[at:min(len(m.text), at+keyBytes)]
	key := wait{reason: reasonOfPeer(logtext.PeerNamed(m.text[at:]), false, line.writer())}
	if words().NodeUnregistered.In(m.text) {
		key.reason = finding.APIServerUnreachable
		line.summaryOf = key.reason
		line.summary = "kubelet's node is not registered: kubelet can't reach the API server, or is rejected by it."
	} else if down := known.ComponentOf(line.writer()).Down; down != "" {
		key.reason, key.words = cmp.Or(key.reason, down), string(bytes.TrimRight(awaited, "0123456789.:,"))
	} else {
		return
	}
	n.countWait(key, line)
}

func (n *nodeLog) countWait(key wait, line Line) {
	if n.waits[key] == nil && len(n.waits) >= maxWaits {
		// Only a wait that goes on to the end matters, and it is counted again from here.
		clear(n.waits)
	}
	tallyOf(n.waits, key).add(line, layer{}, true)
}

// addEndlessWaits reports a wait that is logged again and again until its input ends, unless there is a critical fault.
func (n *nodeLog) addEndlessWaits() {
	const fewestRepeats, slackLines, twoRetries = 3, 10, 20 * time.Second
	if n.hasCriticalFault() {
		return
	}
	isOnlySign := len(n.tallies) == 0
	byWords := func(a, b wait) int { return cmp.Or(cmp.Compare(a.words, b.words), cmp.Compare(a.reason, b.reason)) }
	for _, key := range slices.SortedFunc(maps.Keys(n.waits), byWords) {
		lines := n.waits[key]
		count, first, last := lines.count(), lines.first, lines.last
		usualGap := max(0, last.Number-first.Number) / count
		lastsToEnd := n.inputLines[last.Input]-last.Number <= 2*usualGap+slackLines
		isOver := n.recoveries[key.reason] != nil && n.recoveries[key.reason].follows(last)
		repeats := count >= fewestRepeats || count > 1 && last.Failed
		if key.reason == finding.PodStopFailing {
			waited, _ := last.elapsed(first)
			repeats = waited >= twoRetries
		} else if key.words == anyError {
			repeats = isOnlySign && (count > 1 || last.detail != noDetail)
		}
		if repeats && lastsToEnd && !isOver && n.tallies[key.reason] == nil {
			if lines.sample.summary == "" {
				lines.message = fmt.Sprintf("%s still waits where the text ends: %s", last.writerName(), n.excerpt(last.Body))
			}
			n.tallies[key.reason] = lines
		}
	}
}
