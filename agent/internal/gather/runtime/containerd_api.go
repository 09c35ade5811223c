//go:build linux

package runtime

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/agent/internal/grpcclient"
)

// The CRI does not say where an image's layers lie. These three reading calls of containerd's own API do.
// They are encoded by hand, because its generated client would add megabytes to the agent.

// askContainerd makes a call whose request has only strings, in the fields from 1 on. It returns nothing if the call fails.
func (c *criClient) askContainerd(ctx context.Context, method string, fields ...string) (response grpcclient.Raw) {
	metadata := http.Header{"Containerd-Namespace": {"k8s.io"}}
	if c.conn.Call(ctx, "/containerd.services."+method, metadata, grpcclient.Strings(fields...), &response) != nil {
		return nil
	}
	return response
}

// imageTarget returns the digest of an image's manifest or index.
func (c *criClient) imageTarget(ctx context.Context, name string) string {
	const image, target, digest = 1, 3, 2
	return string(c.askContainerd(ctx, "images.v1.Images/Get", name).At(image, target, digest))
}

// snapshotParent returns the chain ID of the image on which a container's snapshot lies.
func (c *criClient) snapshotParent(ctx context.Context, id string) string {
	const info, parent = 1, 2
	return string(c.askContainerd(ctx, "snapshots.v1.Snapshots/Stat", overlaySnapshotter, id).At(info, parent))
}

// layerDirs returns the directories of the image's layers under a container's snapshot, the lowest first.
func (c *criClient) layerDirs(ctx context.Context, id string) []string {
	const mounts, options = 1, 4
	for _, option := range c.askContainerd(ctx, "snapshots.v1.Snapshots/Mounts", overlaySnapshotter, id).At(mounts).All(options) {
		if list, found := strings.CutPrefix(string(option), "lowerdir="); found {
			dirs := strings.Split(list, ":")
			slices.Reverse(dirs)
			return dirs
		}
	}
	return nil
}
