//go:build linux

package runtime

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"
)

// The CRI does not say where an image's layers lie. These three reading calls of containerd's own API do.
// They are encoded by hand, because its generated client would add megabytes to the agent.

// wireMessage is a protobuf message.
type wireMessage []byte

// all returns the values of a field that is a string or a message.
func (m wireMessage) all(field protowire.Number) (values []wireMessage) {
	for len(m) > 0 {
		number, kind, size := protowire.ConsumeField(m)
		if size < 0 {
			break
		}
		if number == field && kind == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(m[protowire.SizeTag(number):])
			values = append(values, value)
		}
		m = m[size:]
	}
	return values
}

// at follows nested fields, and returns nothing if one is missing.
func (m wireMessage) at(fields ...protowire.Number) wireMessage {
	for _, field := range fields {
		values := m.all(field)
		if len(values) == 0 {
			return nil
		}
		m = values[0]
	}
	return m
}

// askContainerd makes a call whose request has only strings, in the fields from 1 on. It returns nothing if the call fails.
func (c *criClient) askContainerd(ctx context.Context, method string, fields ...string) wireMessage {
	var encoded []byte
	for i, field := range fields {
		encoded = protowire.AppendString(protowire.AppendTag(encoded, protowire.Number(i+1), protowire.BytesType), field)
	}
	var request, response emptypb.Empty
	request.ProtoReflect().SetUnknown(encoded)
	metadata := map[string]string{"containerd-namespace": "k8s.io"}
	if c.conn.Call(ctx, "/containerd.services."+method, metadata, &request, &response) != nil {
		return nil
	}
	return wireMessage(response.ProtoReflect().GetUnknown())
}

// imageTarget returns the digest of an image's manifest or index.
func (c *criClient) imageTarget(ctx context.Context, name string) string {
	const image, target, digest = 1, 3, 2
	return string(c.askContainerd(ctx, "images.v1.Images/Get", name).at(image, target, digest))
}

// snapshotParent returns the chain ID of the image on which a container's snapshot lies.
func (c *criClient) snapshotParent(ctx context.Context, id string) string {
	const info, parent = 1, 2
	return string(c.askContainerd(ctx, "snapshots.v1.Snapshots/Stat", overlaySnapshotter, id).at(info, parent))
}

// layerDirs returns the directories of the image's layers under a container's snapshot, the lowest first.
func (c *criClient) layerDirs(ctx context.Context, id string) []string {
	const mounts, options = 1, 4
	for _, option := range c.askContainerd(ctx, "snapshots.v1.Snapshots/Mounts", overlaySnapshotter, id).at(mounts).all(options) {
		if list, found := strings.CutPrefix(string(option), "lowerdir="); found {
			dirs := strings.Split(list, ":")
			slices.Reverse(dirs)
			return dirs
		}
	}
	return nil
}
