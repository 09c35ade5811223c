package kubelet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/daemon"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
)

func init() { topics.Add(170, volumesTopic) }

// volumesTopic covers what on this node keeps volumes from being mounted.
func volumesTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{{
			Code: finding.VolumeMountBlocked, Severity: finding.Warning, Hold: finding.HoldRestart,
			Traits: finding.BlocksStop,
		}},
		Checks: []rule.Check{check("volume-mounts", volumes, finding.VolumeMountBlocked)},
	}
}

func volumes(s *facts.Snapshot, _ daemon.Kubelet) rule.Result {
	state, read := s.Volumes.Get()
	if !read {
		return rule.Without(s.Volumes, "kubelet's mounts")
	}
	var found []finding.Finding
	add := func(message string, fix ...finding.Step) {
		found = append(found, finding.Finding{Reason: finding.VolumeMountBlocked, Message: message, Steps: fix})
	}
	for _, helper := range state.MissingHelpers {
		switch {
		case helper.Essential:
			add(fmt.Sprintf("kubelet finds no %s that it can run in its PATH, and needs it for every pod that has a token or a Secret.",
				helper.Program),
				remedy.Reinstall(helper.Program).Note("it is in the mount or util-linux package"))
		case helper.Waiting > 0:
			add(fmt.Sprintf("This host has no %s, which kubelet needs for NFS volumes. Pods that are waiting for such a volume: %d.",
				helper.Program, helper.Waiting),
				remedy.Advise("Install nfs-common (Debian, Ubuntu) or nfs-utils."))
		}
	}
	for _, mount := range state.Dead {
		fix := remedy.Run("umount -l %s", mount.Path).Destructive("pending writes are lost").
			Note("then delete the pod that uses it")
		switch {
		case mount.Error != "":
			add(fmt.Sprintf("The %s mount at %s is stale: %s.", mount.Type, mount.Path, mount.Error), fix)
		case !isPodsOwnServer(s, mount):
			add(fmt.Sprintf("The %s mount at %s does not answer.", mount.Type, mount.Path),
				remedy.Advise("Bring its server back. If that is gone for good:"), fix)
		}
	}
	return rule.Conclude(found, "kubelet has the mount programs that its pods need, and none of its %d remote mounts is known to "+
		"be stale", state.Remote)
}

// isPodsOwnServer reports whether an unresponsive mount is from a server that a running pod names. That would fail on any node.
// Once the pod is gone, the leftover mount is this node's fault.
func isPodsOwnServer(s *facts.Snapshot, mount facts.DeadMount) bool {
	if mount.PodUID == "" || !strings.HasPrefix(mount.Type, "nfs") {
		return false
	}
	ofPod := slices.DeleteFunc(slices.Clone(s.Pods.Value.Sandboxes), func(sandbox facts.Sandbox) bool {
		return sandbox.UID != mount.PodUID
	})
	return len(ofPod) == 0 || slices.ContainsFunc(ofPod, func(sandbox facts.Sandbox) bool { return sandbox.Ready })
}
