package timeline

import (
	"cmp"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
)

// setup finds when the node's installation ended. What was written and started until then is how
// the node was built, and is no lead to a fault.
type setup struct {
	// joined is when the Node was created, and firstPod when the oldest pod on the pod network was. Each may be zero.
	joined, firstPod time.Time
}

func (u *setup) observe(s *facts.Snapshot) {
	u.joined = cmp.Or(u.joined, s.Node.Value.Created)
	if !u.firstPod.IsZero() {
		return
	}
	for _, sandbox := range s.Pods.Value.Sandboxes {
		hasNetwork := sandbox.Ready && !sandbox.HostNetwork && !sandbox.NetworkUnknown
		if hasNetwork && (u.firstPod.IsZero() || sandbox.Created.Before(u.firstPod)) {
			u.firstPod = sandbox.Created
		}
	}
}

// includes reports whether a time is before the Node joined, or between that and its first pod.
func (u *setup) includes(at time.Time) bool {
	// On an old node, the oldest pod only dates from the last reboot or drain.
	wasJoining := u.joined.IsZero() || at.Before(u.joined.Add(finding.StartGrace))
	beforeFirstPod := !u.firstPod.IsZero() && at.Before(u.firstPod)
	return at.Before(u.joined) || wasJoining && beforeFirstPod
}
