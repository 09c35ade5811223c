package checks

import (
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/cni"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/runbook"
)

// fitFixes renders each finding's steps as its fix, in the node's own tools.
func (c *Catalogue) fitFixes(snapshot *facts.Snapshot, raised []finding.Finding) {
	for i, f := range raised {
		if len(f.Steps) == 0 && f.Fix == "" {
			f.Steps = cni.FixFor(snapshot, f.Reason)
		}
		reason, _ := c.Reason(f.Reason)
		var pod finding.PodRef
		if len(f.Pods) > 0 {
			pod = f.Pods[0]
		}
		raised[i].Fix, raised[i].Steps = remedy.OfNode(snapshot).About(imageOf(snapshot, f), pod).Fix(f, reason), nil
	}
}

// imageOf returns the image that a finding is about, or "".
func imageOf(snapshot *facts.Snapshot, f finding.Finding) string {
	if image := snapshot.Runtime.Value.SandboxImage; f.Reason == finding.SandboxImageUnavailable && image != "" {
		return image
	}
	if f.Reason == finding.SandboxImageUnavailable || f.Reason == finding.ImagePullFailing {
		return remedy.ImageIn(f.Message)
	}
	return ""
}

// Runbook returns what a reason's page says beside its summary and its fix. The page is parsed at each call.
func (c *Catalogue) Runbook(code finding.Code) finding.Runbook {
	if page, isBuiltIn := runbook.Read(code); isBuiltIn {
		return page.Runbook
	}
	const notKnown = "Not known: this reason comes from the config file."
	own := c.ownRunbooks[code]
	own.Disruption, own.Reboot, own.Replace = notKnown, notKnown, notKnown
	return own
}
