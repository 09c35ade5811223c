package checks

import (
	"cmp"
	"slices"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/known"
	"github.com/nodewhy/nodewhy/checks/logtext"
	"github.com/nodewhy/nodewhy/checks/onhost"
)

// TextEvidence is what saved text shows about one finding. What it does not show is zero.
type TextEvidence struct {
	known.Setup
	// Line is the finding's sample, and Namespace and Pod the pod that it is about.
	Line, Namespace, Pod string
	Certain              bool
	// HasFatalLine is set if the text has the line with which the program exits, so that its log can tell no more.
	HasFatalLine bool
	// IsOwnLog is set if the text is the log of the program that fails.
	IsOwnLog bool
	// Commands, if any, confirm the finding better than those of its runbook.
	Commands []string
}

// FixForText returns a reason's fix in the platform's own tools. An uncertain finding gets only the commands that confirm it.
func FixForText(reason finding.Reason, text TextEvidence) string {
	node := remedy.OfText(text.Setup).About(remedy.ImageIn(text.Line), finding.PodRef{Namespace: text.Namespace, Name: text.Pod})
	var f finding.Finding
	switch isAgent := text.Pod != "" && known.RoleOfPod(text.Namespace, text.Pod).Component == finding.NetworkAgent; {
	case len(text.Commands) > 0:
		f.Steps = append(remedy.Steps{remedy.Advise("Change nothing until this is confirmed.")}, remedy.RunAll(text.Commands...)...)
	case (text.HasFatalLine || text.IsOwnLog && !text.Certain) && withoutReadingLog(reason.Code, text.Certain) != nil:
		f.Steps = withoutReadingLog(reason.Code, text.Certain)
	case !text.Certain:
		return node.Confirmation(reason)
	case reason.Code == finding.CNIAgentDown && isAgent:
		readLog := remedy.Run("kubectl logs %s -n %s --all-containers", text.Pod, cmp.Or(text.Namespace, "NAMESPACE"))
		f.Steps = remedy.Steps{readLog.Note(remedy.FixTheError)}
	case reason.Code == finding.NodeJoinRejected && logtext.Fold(text.Line).Has("cluster-info", "are pinned", "token id"):
		f.Steps = remedy.Steps{remedy.Join()} // these are kubeadm's errors, and the runbook is about k3s and RKE2
	}
	return node.Fix(f, reason)
}

// withoutReadingLog replaces the fix of a crash loop, which is to read the log. It is nil for any other reason.
func withoutReadingLog(code finding.Code, certain bool) remedy.Steps {
	at := slices.IndexFunc(known.Components(), func(c known.Component) bool { return c.Looping == code })
	if at < 0 {
		return nil
	}
	if !certain {
		return remedy.Steps{remedy.Advise("Change nothing until this is confirmed. Log in to the node, and %s", onhost.RunCheck)}
	}
	correct := remedy.Advise("Correct what the fatal error names.")
	switch known.Components()[at].Kind {
	case finding.Kubelet:
		return remedy.Steps{correct, remedy.Restart(remedy.Kubelet)}
	case finding.Runtime:
		return remedy.Steps{correct, remedy.Restart(remedy.Runtime)}
	default:
		return remedy.Steps{correct, remedy.Advise("It is then started again by itself, within five minutes.")}
	}
}
