package pod

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/logtext"
	"github.com/nodewhy/nodewhy/cli/internal/cluster"
	"github.com/nodewhy/nodewhy/cli/internal/node"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
)

// The exit statuses of a program that was ended by these signals.
const sigkill, sigterm = 137, 143

// programFailure is a container that started, and then exited or never became ready.
type programFailure struct {
	container, what string
	// end is its last run, if it exited. hasRestarted is true if it is running again, so that its log is of a later run.
	end          corev1.ContainerStateTerminated
	hasRestarted bool
	restarts     int32
	// wasKilled is true if kubelet ended that run, because a probe or a hook failed.
	wasKilled bool
	// probeEvent is the last Event about a failed probe or hook.
	probeEvent corev1.Event
	// isUnexplained is true if it is not ready, and there is no such Event.
	isUnexplained bool
}

func (t programFailure) hasExited() bool { return t.end != corev1.ContainerStateTerminated{} }

// lasted is how long its last run was, or zero if that is not known.
func (t programFailure) lasted() time.Duration {
	if t.end.StartedAt.Unix() <= 0 {
		return 0
	}
	return t.end.FinishedAt.Sub(t.end.StartedAt.Time)
}

// gotNoAnswer reports whether the probe or hook got no answer at all.
func (t programFailure) gotNoAnswer() bool {
	kind := logtext.Unwrap(t.probeEvent.Message).Kind
	return kind == logtext.Timeout || kind == logtext.NoRoute || holds(t.probeEvent.Message, errorLists().ProbeUnanswered)
}

// killedFor returns the probe or hook for which kubelet killed the container, or "".
func (s situation) killedFor(t programFailure) (what string, event corev1.Event) {
	if !t.hasExited() || t.end.Reason == "OOMKilled" {
		return "", event
	}
	for _, e := range slices.Backward(s.events) {
		// A program that handles SIGTERM can exit with any status.
		looksKilled := slices.Contains([]int32{0, sigkill, sigterm}, t.end.ExitCode) ||
			cluster.LastSeen(e).Sub(t.end.FinishedAt.Time).Abs() < controllerTimeout
		switch {
		case !isAbout(e, t.container) || !looksKilled:
		case e.Reason == "FailedPostStartHook":
			return "postStart hook", e
		case e.Reason == "Unhealthy" && strings.HasPrefix(e.Message, "Liveness probe"):
			return "liveness probe", e
		case e.Reason == "Unhealthy" && strings.HasPrefix(e.Message, "Startup probe") && t.end.ExitCode >= sigkill:
			return "startup probe", e
		}
	}
	return "", event
}

func (s situation) failedProgram() (programFailure, bool) {
	for i, c := range statusesOf(s.pod) {
		t := programFailure{container: c.Name, restarts: c.RestartCount}
		t.probeEvent, _ = s.latest(func(e corev1.Event) bool {
			return isAbout(e, c.Name) && withReason("Unhealthy", "FailedPostStartHook")(e)
		})
		isInit := i < len(s.pod.Status.InitContainerStatuses) && s.pod.Status.Phase == "Pending"
		restartPolicy := cluster.Container(s.pod, c.Name).RestartPolicy
		wasStoppedWithPod := s.pod.Status.Phase == "Failed" && restartPolicy != nil && *restartPolicy == "Always"
		running := c.State.Running
		switch {
		case isDone(c, s.pod), wasStoppedWithPod:
			continue
		case c.State.Terminated != nil:
			t.end = *c.State.Terminated
		case s.isLooping(c):
			t.end, t.hasRestarted = *c.LastTerminationState.Terminated, running != nil
		case running == nil, c.Ready:
			continue
		case t.probeEvent.Reason != "":
			t.what = fmt.Sprintf("Its container %s runs, but fails its probe", c.Name)
		case s.now.Sub(running.StartedAt.Time) < kubeletTimeout:
			continue
		case isInit:
			t.what = fmt.Sprintf("Its init container %s has run for %s, and has not finished",
				c.Name, terminal.Age(s.now.Sub(running.StartedAt.Time)))
		default:
			t.isUnexplained = true
			t.what = fmt.Sprintf("Its container %s has run for %s, and is not ready",
				c.Name, terminal.Age(s.now.Sub(running.StartedAt.Time)))
		}
		if probe, event := s.killedFor(t); probe != "" {
			t.what, t.probeEvent, t.wasKilled = fmt.Sprintf("kubelet killed its container %s, because its %s fails", c.Name, probe), event, true
		} else if t.what == "" {
			t.what = fmt.Sprintf("Its container %s exited with status %d", c.Name, t.end.ExitCode)
		}
		if c.RestartCount > 0 && t.hasExited() {
			t.what += " (" + terminal.Count(int(c.RestartCount), "restart") + ")"
		}
		return t, true
	}
	return programFailure{}, false
}

// isLooping also catches a container between two crashes: one that has not yet run for longer than it did last time.
func (s situation) isLooping(c corev1.ContainerStatus) bool {
	const longestRunInALoop = 10 * time.Minute // after which kubelet resets its back-off
	last := c.LastTerminationState.Terminated
	switch {
	case last == nil:
		return false
	case c.State.Running == nil:
		return c.State.Waiting != nil && c.State.Waiting.Reason == "CrashLoopBackOff"
	}
	lasted := last.FinishedAt.Sub(last.StartedAt.Time)
	return c.RestartCount > 1 && lasted < longestRunInALoop && s.now.Sub(c.State.Running.StartedAt.Time) < lasted+controllerTimeout/2
}

func (s situation) judgeProgram(t programFailure) Answer {
	f := failure{stage: facts.StageUnready, what: t.what, byError: s.readProgramFailure(t), suspects: s.suspects(t)}
	// One crash can be chance, and a pod that is not ready may only need as long as its siblings did.
	isSettled := s.age() > s.siblingsWarmUp()+kubeletTimeout
	if t.hasExited() {
		f.stage, isSettled = facts.StageCrashing, t.restarts > 0
	}
	f.isIncomparable = !isSettled || s.hasOwnData()
	if t.hasExited() && !t.wasKilled {
		f.ifEverywhere = OfPod
	}
	// kubelet runs a probe's command through the runtime, and sends the other probes over the pod's link.
	switch cutOff := s.trafficCauses(); {
	case t.end.Reason == "OOMKilled":
		f.suspects = s.withReasons(finding.MemoryExhausted)
		f.isProven = f.byError.Verdict == OfPod && len(f.suspects)+len(rootedInState(s.faultsListingIt())) == 0
	case holds(t.probeEvent.Message, errorLists().RuntimeError):
		f.causes = s.causesOf(finding.PodsStart)
	case t.gotNoAnswer() && !s.pod.Spec.HostNetwork && !beganAfter(cutOff, s.firstFailure()):
		f.causes = cutOff
	}

	a := s.decide(f)
	lost, _ := s.latest(withReason("SandboxChanged"))
	lostSandbox := !t.end.FinishedAt.IsZero() && cluster.LastSeen(lost).Sub(t.end.FinishedAt.Time).Abs() < kubeletTimeout
	if t.end.Reason != "OOMKilled" && (lostSandbox || t.end.Reason == "Unknown" || t.end.Reason == "ContainerStatusUnknown") {
		a = says(OfNode, "%s: its sandbox on %s was stopped, for example by a reboot or by the runtime.", t.what, s.nodeName()).
			because(quote(lost, s.now)).causedBy(s.sandboxCauses()).then(s.onNode("node"))
	}
	a = a.because(quote(t.probeEvent, s.now))
	if t.end.Reason != "" {
		// The termination message is left out: the program writes it, or it is the end of its log.
		a = a.because(fmt.Sprintf("%s with status %d, %s ago", t.end.Reason, t.end.ExitCode,
			terminal.Age(s.now.Sub(cmp.Or(t.end.FinishedAt.Time, s.now)))))
	}
	if a.Verdict == OfNode && !a.Probable {
		return a
	}
	logs := s.kubectl("logs", "-c", finding.Quote(t.container))
	if t.hasRestarted {
		logs += " --previous"
	}
	return a.because(s.noFaultEvidence()).then(logs)
}

// machineErrors are the kinds of error that a correct program gets from a broken machine, or from a damaged image.
var machineErrors = []logtext.ErrorKind{
	logtext.DiskError, logtext.DiskCorrupt, logtext.DiskFull, logtext.WrongProgram, logtext.OutOfFiles, logtext.OutOfProcesses,
}

// readProgramFailure says what the failure shows when it is read alone. It names the pod's command or probe only if that
// ran, and itself said that something is wrong.
func (s situation) readProgramFailure(t programFailure) Answer {
	// From this status on, the program could not be run or was ended by a signal.
	const firstSystemStatus = 126
	cause := logtext.Unwrap(strings.Join(append([]string{t.probeEvent.Message, t.end.Message}, s.log...), "\n"))
	switch {
	case t.end.Reason == "OOMKilled":
		return s.readOOMKill(t)
	case slices.Contains(machineErrors, cause.Kind):
		return says(Unknown, "%s That may be in the pod's image, volumes or limits, or on %s.", cause.Explanation(), s.nodeName())
	case t.gotNoAnswer():
		return says(Unknown, "The probe gets no answer. Either the program is too slow, or %s is overloaded or drops its traffic.",
			s.nodeName())
	case holds(t.probeEvent.Message, errorLists().RuntimeError):
		return says(Unknown, "The runtime can't run the probe. Either its command is wrong, or the runtime of %s fails.", s.nodeName())
	case t.isUnexplained:
		return says(Unknown, "No Event says how its probe fails.").then(s.kubectl("describe pod"))
	case s.mayServeTheNetwork():
		return says(Unknown, "It may be a part of the node's network, so the node's fault may be either its cause or its effect.")
	case t.wasKilled, !t.hasExited() && t.probeEvent.Reason != "":
		return says(OfPod, "Look at the program, and at the command, port and timing of the probe or hook.")
	case !t.hasExited():
		return says(OfPod, "Its log may say what it waits for.")
	case t.end.ExitCode == 0:
		return says(OfPod, "Its program exits without an error, but this pod is meant to keep running.")
	case t.end.ExitCode < firstSystemStatus:
		return says(OfPod, "The program ran and chose that status, so look at its log and its config.")
	}
	if limit, hasLimit := s.memoryLimit(cluster.Container(s.pod, t.container)); hasLimit && t.end.ExitCode == sigkill {
		return says(Unknown, "It was ended by SIGKILL. The likeliest cause is its memory limit of %s, since a runtime can miss an OOM kill. "+
			"Otherwise something on %s kills it.", &limit, s.nodeName()).then(s.onNode("logs") + " | grep -i 'out of memory'")
	}
	return says(Unknown, "That status means that the program could not be run, or was ended by a signal. "+
		"The cause may be its image, the copy of that image on %s, or something that kills it there.", s.nodeName())
}

// suspects are the node's faults that can make a correct program fail, unless this one failed before they began.
func (s situation) suspects(t programFailure) []finding.Finding {
	suspects := s.withRootCauses(func(f finding.Finding) bool {
		switch {
		case node.Breaks(f, s.traffic()...):
			return true
		case f.Reason == finding.HostNetworkProbeRefused:
			return s.pod.Spec.HostNetwork && t.probeEvent.Reason != ""
		case f.Reason == finding.BridgeAddressMismatch:
			return !s.pod.Spec.HostNetwork && t.gotNoAnswer()
		}
		// A runtime that fails to start other pods may have started this one wrongly.
		breaksStarts := t.hasExited() && f.Severity == finding.Critical && !isSymptom(f) && node.Breaks(f, finding.PodsStart)
		return breaksStarts || hasTrait(f, finding.BreaksPrograms) && !s.hurtsOnlyOthers(f)
	})
	if s.mayServeTheNetwork() {
		return slices.Concat(suspects, s.networkFaults())
	}
	if beganAfter(suspects, s.firstFailure()) {
		return nil
	}
	return suspects
}

// firstFailure is when the pod's containers were first seen to fail, or zero.
func (s situation) firstFailure() (first time.Time) {
	for _, e := range s.events {
		isEarlier := first.IsZero() || cluster.FirstSeen(e).Before(first)
		if withReason("BackOff", "Unhealthy")(e) && isEarlier {
			first = cluster.FirstSeen(e)
		}
	}
	return first
}

func (s situation) networkFaults() []finding.Finding {
	return s.causesOf(finding.PodsGetNetwork, finding.PodsTalk, finding.PeersAnswer, finding.ServicesAnswer)
}

// mayServeTheNetwork is true of a pod such as a CNI agent or kube-proxy, on a node whose network is broken.
func (s situation) mayServeTheNetwork() bool {
	return s.pod.Spec.HostNetwork && cluster.Controller(s.pod).Kind == "DaemonSet" && len(s.networkFaults()) > 0
}

// readOOMKill is needed because the runtime says OOMKilled both at the pod's limit and when the node runs out.
func (s situation) readOOMKill(t programFailure) Answer {
	container := cluster.Container(s.pod, t.container)
	limit, hasLimit := s.memoryLimit(container)
	if !hasLimit {
		return says(Unknown, "It has no memory limit, and was killed when %s ran out of memory. It may have used that memory itself.",
			s.nodeName()).then("set resources.requests.memory to what it needs, so that it gets a node with room for it")
	}
	a := says(OfPod, "It was killed at its memory limit of %s. Raise the limit, or make the program use less.", &limit)
	doubled := limit.DeepCopy()
	doubled.Add(limit)
	if own := container.Resources.Limits["memory"]; own.Equal(limit) && s.editableWorkload() != "" {
		return a.then(fmt.Sprintf("kubectl set resources %s -n %s -c %s --limits=memory=%s", finding.Quote(s.editableWorkload()),
			finding.Quote(s.pod.Namespace), finding.Quote(t.container), &doubled))
	}
	return a.then(fmt.Sprintf("set resources.limits.memory to %s or more in its spec, and create it again", &doubled))
}

// editableWorkload is the pod's workload as KIND/NAME, if its template can be changed.
func (s situation) editableWorkload() string {
	owner := cluster.Controller(s.pod)
	if name, isOfDeployment := strings.CutSuffix(owner.Name, "-"+s.pod.Labels["pod-template-hash"]); isOfDeployment {
		return "deployment/" + name
	}
	if owner.Kind == "StatefulSet" || owner.Kind == "DaemonSet" {
		return strings.ToLower(owner.Kind) + "/" + owner.Name
	}
	return ""
}

// running judges a pod whose containers all work, as far as kubelet can see.
func (s situation) running() Answer {
	network, risks := s.trafficCauses(), s.trafficRisks()
	nodeReady := cluster.NodeCondition(s.node.Node, "Ready")
	closed := slices.IndexFunc(s.pod.Spec.ReadinessGates, func(gate corev1.PodReadinessGate) bool {
		return cluster.PodCondition(s.pod, gate.ConditionType).Status != "True"
	})
	switch {
	case !onlyMeasured(network):
		return says(OfNode, "It runs, but %s breaks its traffic on %s.", network[0].Reason, s.nodeName()).causedBy(network)
	case len(network) > 0:
		return says(Unknown, "It runs, but traffic from %s fails: %s. The cause may lie outside that node.",
			s.nodeName(), network[0].Reason).
			causedBy(network).then("kubectl nodewhy fleet")
	case cluster.PodCondition(s.pod, "Ready").Status == "False" && nodeReady.Status == "False":
		return says(OfNode, "It runs, but gets no traffic from Services while %s is not ready.", s.nodeName()).
			because(s.nodeProblems()...).causedBy(s.sandboxCauses()).then(s.onNode("node"))
	case closed >= 0:
		gate := s.pod.Spec.ReadinessGates[closed].ConditionType
		return says(Unknown, "Its containers are ready, but no controller has set its readiness gate %s to True.", gate).
			because(cluster.PodCondition(s.pod, gate).Message)
	case len(risks) > 0:
		return says(Unknown, "It runs, but %s has the warning %s, which can break its traffic.", s.nodeName(), risks[0].Reason).
			causedBy(risks).then(s.onNode("canary"))
	}
	return says(Running, "It runs, and its containers are ready.").because(s.noFaultEvidence()).
		then(fmt.Sprintf("kubectl nodewhy reach %s svc/NAME:PORT -n %s  # if it can't reach something",
			finding.Quote(s.pod.Name), finding.Quote(s.pod.Namespace)))
}
