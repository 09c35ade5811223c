package ledger

import (
	"cmp"
	"path"
	"slices"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

const (
	// staysUp is how long a container must run to count as working.
	staysUp = 30 * time.Second
	// shortRun is a run that counts as a crash even before kubelet backs off.
	shortRun = time.Minute
	// longestBackOff is kubelet's longest pause between two restarts.
	longestBackOff = 5 * time.Minute
)

// podState is all that the node shows of one pod.
type podState struct {
	uid string
	// object is nil for a static pod, and where the API can't be read.
	object *podObject
	// sandbox is the ready one, or else the latest. Its ID is empty if there is none.
	sandbox facts.Sandbox
	// containers are those of that sandbox.
	containers []facts.Container
	hasDir     bool
}

// position is a pod's stage. since is the state's own estimate of when the pod got there.
type position struct {
	stage     facts.Stage
	since     time.Time
	container facts.LedgerContainer
	// hasWorked is true if the state shows that the pod stayed up before this stage.
	hasWorked bool
	// notBefore is when the pod's own spec lets the stage end at the earliest.
	notBefore time.Time
}

// locate returns no stage for a pod that has run to its end, or that kubelet no longer tries to run.
func (r *reading) locate(pod podState, before facts.Stage) position {
	object := cmp.Or(pod.object, &podObject{})
	// kubelet sets the grace period to 0 once it has stopped the pod. Only a finalizer keeps the object after that.
	grace := time.Duration(object.Metadata.DeletionGracePeriodSeconds) * time.Second
	switch {
	case object.wasRefused():
		return position{stage: facts.StageRefused, since: cmp.Or(object.Status.StartTime, object.Metadata.CreationTimestamp)}
	case object.wasEvicted():
		return position{stage: facts.StageEvicted, since: object.condition("DisruptionTarget").LastTransitionTime}
	case grace > 0 && (pod.sandbox.Ready || pod.hasDir):
		// A kubelet that restarts grants the whole period again.
		return position{stage: facts.StageStop, since: xslices.Latest(object.Metadata.DeletionTimestamp, r.kubeletStarted.Add(grace))}
	case object.hasEnded(), !object.Metadata.DeletionTimestamp.IsZero():
		return position{}
	case !pod.sandbox.Ready:
		return r.locateBeforeSandbox(pod, object)
	case pod.object == nil:
		return r.locateWithoutSpec(pod, before)
	}
	return r.locateInSpec(pod, before)
}

func (r *reading) locateBeforeSandbox(pod podState, object *podObject) position {
	isNew := object.Status.Phase == "Pending" && pod.sandbox.ID == ""
	if !isNew && (!pod.hasDir || !r.dirs.hasCgroup(pod.uid)) {
		return position{}
	}
	logs, hasLogDir := r.logDirs()[pod.uid]
	switch {
	case pod.sandbox.ID != "":
		// Nothing tells when it lost its sandbox.
		return position{stage: facts.StageSandbox, since: r.now}
	case hasLogDir:
		return position{stage: facts.StageSandbox, since: r.dirs.changed(logs.path)}
	case pod.hasDir || !object.Status.StartTime.IsZero():
		return position{stage: facts.StageVolumes, since: cmp.Or(object.Status.StartTime, r.dirs.changed(path.Join(r.dirs.podsDir(), pod.uid)))}
	}
	return position{
		stage: facts.StageAdmission, since: cmp.Or(object.condition("PodScheduled").LastTransitionTime, object.Metadata.CreationTimestamp),
	}
}

// locateWithoutSpec knows only the containers that the runtime has, and can't tell whether they are ready.
func (r *reading) locateWithoutSpec(pod podState, before facts.Stage) position {
	if len(pod.containers) == 0 {
		return position{stage: facts.StageImage, since: pod.sandbox.Created}
	}
	for _, container := range pod.containers {
		isDone := container.Exited && container.ExitCode == 0 && container.StartError == ""
		if at := r.locateContainer(pod, container, containerStatus{}, before); !isDone && at.stage != facts.StageWorking {
			return at
		}
	}
	return position{stage: facts.StageWorking, since: pod.lastProgress()}
}

// locateInSpec goes through the containers in the order in which kubelet starts them.
func (r *reading) locateInSpec(pod podState, before facts.Stage) position {
	object := pod.object
	working := position{stage: facts.StageWorking, since: pod.lastProgress()}
	worst := working
	for i, spec := range object.containers() {
		status, isInit := object.statusOf(spec.Name), i < len(object.Spec.InitContainers)
		runsOnce := isInit && spec.RestartPolicy != "Always" || !isInit && object.Spec.RestartPolicy != "Always"
		container, exists := xslices.Find(pod.containers, func(c facts.Container) bool { return c.Name == spec.Name })
		hasExited := container.Exited && container.StartError == ""
		if hasExited && runsOnce && (container.ExitCode == 0 || object.Spec.RestartPolicy == "Never") ||
			!exists && runsOnce && status.State.Terminated != nil {
			continue
		}
		at := r.locateContainer(pod, container, status, before)
		if at.stage == facts.StageWorking && container.Running && status.Started && !status.Ready && !runsOnce {
			at.stage, at.since = facts.StageUnready, xslices.Latest(container.Created, object.condition("Ready").LastTransitionTime)
			at.hasWorked = at.since.Sub(container.Created) > staysUp
			at.notBefore = container.Created.Add(time.Duration(spec.ReadinessProbe.InitialDelaySeconds) * time.Second)
		}
		if at.stage.Before(worst.stage) {
			worst = at
			worst.container.Name, worst.container.Image = spec.Name, spec.Image
			worst.container.HasMemoryLimit = bool(spec.Resources.Limits["memory"] || object.Spec.Resources.Limits["memory"])
		}
		// kubelet starts no later container while it waits for an init container, a sidecar's startup probe or a postStart hook.
		if isInit && (runsOnce || !status.Started) || bool(spec.Lifecycle.PostStart) && !status.Started {
			break
		}
	}
	return worst
}

// locateContainer trusts the runtime before the pod's status, which lags. container is zero if the runtime has none.
func (r *reading) locateContainer(pod podState, container facts.Container, status containerStatus, before facts.Stage) position {
	waiting := status.State.Waiting.Reason
	at := position{stage: facts.StageWorking, since: pod.lastProgress(), container: facts.LedgerContainer{
		Name: container.Name, Waiting: waiting, Restarts: container.Attempt, ExitCode: container.ExitCode, OOMKilled: container.OOMKilled,
	}}
	lastRun := container.Finished.Sub(container.Started)
	if last := status.LastState.Terminated; last != nil && container.Running {
		lastRun = last.FinishedAt.Sub(last.StartedAt)
		at.container.ExitCode, at.container.OOMKilled = last.ExitCode, last.Reason == "OOMKilled"
	}
	endedSoon := lastRun < shortRun && container.Attempt > 0
	// The control ends the witness's container, so for that pod a back-off alone shows no crash.
	backsOff := waiting == "CrashLoopBackOff" && !r.isWitness(pod)
	switch {
	case container.Running:
		if before == facts.StageCrashing && container.Attempt > 0 && r.now.Sub(container.Created) < max(staysUp, 2*min(lastRun, shortRun)) {
			at.stage = facts.StageCrashing
		}
	case slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable"}, waiting):
		at.stage = facts.StageImage
	case slices.Contains([]string{"CreateContainerConfigError", "CreateContainerError", "ImageInspectError"}, waiting):
		at.stage = facts.StageCreate
	case container.StartError != "", container.Name != "" && !container.Exited:
		at.stage = facts.StageStart
	case backsOff, container.Exited && endedSoon && !container.Finished.IsZero():
		at.stage = facts.StageCrashing
	case container.Name == "":
		at.stage = facts.StageImage
	}
	if at.stage == facts.StageCrashing {
		// So many restarts can't have taken longer than this. If the sandbox is older, the pod once stayed up.
		began := r.now.Add(-time.Duration(container.Attempt+1) * (longestBackOff + max(0, lastRun)))
		at.since, at.hasWorked = xslices.Latest(began, pod.sandbox.Created), began.After(pod.sandbox.Created)
	}
	return at
}

// lastProgress is when the pod last got a sandbox or a container, or one of those ended.
func (p podState) lastProgress() time.Time {
	last := p.sandbox.Created
	for _, container := range p.containers {
		last = xslices.Latest(last, container.Created, container.Finished)
	}
	return last
}
