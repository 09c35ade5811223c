package transcript

import (
	"bytes"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/logtext"
	"github.com/nodewhy/nodewhy/checks/logtext/phrase"
	"github.com/nodewhy/nodewhy/checks/logtext/wordings"
)

// stageIn returns the stage whose failure a line reports. The order matters, since an outer layer's words come with the inner ones'.
func stageIn(text phrase.Text) (stage facts.Stage, found bool) {
	switch {
	case words().StopFailures.In(text):
		return facts.StageStop, true
	case words().SandboxFailures.In(text):
		return facts.StageSandbox, true
	case words().PullFailures.In(text):
		return facts.StageImage, true
	case words().StartFailures.In(text):
		return facts.StageStart, true
	}
	return facts.StageVolumes, words().SyncFailures.In(text)
}

// isNoFailure is true of an attempt that was cancelled or not needed, and of a line that only repeats an earlier one.
func isNoFailure(stage facts.Stage, text phrase.Text) bool {
	// containerd also cancels a pull that makes no progress, and then names the image.
	if text.Has("context canceled") && !text.Has("pull and unpack image * context canceled") {
		return true
	}
	switch {
	case words().PodOutput.In(text):
		return true
	case stage == facts.StageStop:
		return words().AlreadyStopped.In(text)
	case stage == facts.StageVolumes:
		return words().RepeatedFailures.In(text)
	}
	return words().PodGone.In(text)
}

// readAttempt reports any failure to create, start or stop a pod that is not known to be the pod's own.
func (m *meaning) readAttempt(line Line, text phrase.Text) {
	network := m.hit(finding.SandboxNetworkFailing)
	if m.hasProvenHit() && network == nil {
		return
	}
	// A pod can't run while its sandbox is killed and recreated again and again.
	const manyRecreations = 10
	if line.Event != nil && line.Event.Count >= manyRecreations && text.Has("sandboxchanged") {
		m.outcome = logtext.Hit{Reason: finding.PodStartFailing, Mild: true}
		return
	}
	if line.Routine {
		return
	}
	stage, found := stageIn(text)
	if !found || isNoFailure(stage, text) || m.trouble.what == fullVolume {
		return
	}
	failure := logtext.ReadError(stage, line.Text, logtext.Context{})
	// A container's log has this line if its image is for another CPU. Go reports a program of the node's with "fork/exec".
	isOwn := failure.Blame == logtext.Pod || text.Has("exec format error") && stage == facts.StageStart && !text.Has("fork/exec")
	if network != nil && isOwn {
		m.drop(finding.SandboxNetworkFailing)
	}
	switch {
	case m.hasProvenHit(), m.hit(finding.VolumeMountBlocked) != nil:
	case isOwn && len(m.Hits) == 0:
		m.trouble = podsMistake(stage, m.trouble, text)
	case isOwn:
	case stage == facts.StageStop:
		m.outcome = logtext.Hit{Reason: finding.PodStopFailing}
		m.drop(finding.SandboxNetworkFailing)
	case stage == facts.StageImage:
		m.readPull(failure, text)
	case m.trouble.isPodsFault:
	default:
		// A sandbox runs none of the pod's code, so its error is the node's fault, unless the pod's memory limit is too low.
		diedAtOnce := words().InitDeaths.In(text)
		isSure := stage == facts.StageSandbox && !diedAtOnce && len(m.Hits) == 0 && hasWholeError(text)
		m.outcome = logtext.Hit{Reason: finding.PodStartFailing, Mild: !isSure}
		if diedAtOnce {
			m.note = " The container's first process dies as it starts, which it also does if the pod's memory limit is too low."
		} else if stage != facts.StageVolumes {
			m.scope = line.Namespace
		}
	}
}

// hasWholeError is false of a line that leaves out the runtime's error, or is cut off early in it.
func hasWholeError(text phrase.Text) bool {
	const shortestError = 40
	_, err, _ := bytes.Cut(text, []byte("desc="))
	isCutOff := bytes.HasSuffix(text, []byte(">")) || bytes.HasSuffix(text, []byte("..."))
	return len(err) >= shortestError && !isCutOff
}

func (m *meaning) readPull(failure logtext.Failure, text phrase.Text) {
	// A pull's error may be cut off, or left out.
	if failure.Step == facts.PullOther && !words().PullErrors.In(text) {
		m.trouble = trouble{what: wordings.FailingPull}
		return
	}
	m.outcome = logtext.Hit{Reason: finding.ImagePullFailing, Mild: true}
	switch failure.Step {
	case facts.PullResolver, facts.PullProxy, facts.PullConnection:
		// Failures at two registries prove a node's fault, but only if their names can't be mistyped.
		if logtext.IsPublicRegistry(failure.Registry) {
			m.scope = failure.Registry
		}
	}
}

func podsMistake(stage facts.Stage, seen trouble, text phrase.Text) trouble {
	switch {
	case seen.isPodsFault:
		return seen
	case stage == facts.StageImage:
		return trouble{what: wordings.FailingPull, isPodsFault: true}
	case stage == facts.StageVolumes:
		return trouble{what: wordings.FailingMount, isPodsFault: true}
	case text.Has("exec:", "executable file", "exec format error", "exec user process", "no command specified"):
		return trouble{what: wordings.BadCommand, isPodsFault: true}
	default:
		return trouble{what: badSpec, isPodsFault: true}
	}
}
