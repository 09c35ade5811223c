//go:build linux

package runtime

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/nodewhy/nodewhy/agent/internal/cri"
	"github.com/nodewhy/nodewhy/agent/internal/grpcclient"
)

// The runtime's lists hold every pod's labels and annotations, whose size tenants choose. So they are read item by item.

func (c *criClient) listSandboxes(ctx context.Context) (sandboxes []*cri.PodSandbox, err error) {
	err = c.list(ctx, "ListPodSandbox", func(item []byte) error {
		sandbox := &cri.PodSandbox{}
		err := sandbox.UnmarshalVT(item)
		sandbox.Labels, sandbox.Annotations = keepKubeletKeys(sandbox.GetLabels()), keepKubeletKeys(sandbox.GetAnnotations())
		sandboxes = append(sandboxes, sandbox)
		return err
	})
	return sandboxes, err
}

func (c *criClient) listContainers(ctx context.Context) (containers []*cri.Container, err error) {
	err = c.list(ctx, "ListContainers", func(item []byte) error {
		container := &cri.Container{}
		err := container.UnmarshalVT(item)
		container.Labels = keepKubeletKeys(container.GetLabels())
		containers = append(containers, container)
		return err
	})
	return containers, err
}

const (
	nameLabel = "app.kubernetes.io/name"
	// maxLabelBytes keeps out an annotation of the same name, whose size a tenant chooses.
	maxLabelBytes = 63
)

// keepKubeletKeys keeps the labels and annotations that nodewhy reads. kubelet sets each of them, apart from nameLabel.
func keepKubeletKeys(all map[string]string) map[string]string {
	kept := map[string]string{}
	for _, key := range []string{
		"io.kubernetes.pod.uid", "io.kubernetes.pod.namespace", "io.kubernetes.pod.name", "kubernetes.io/config.source", nameLabel,
	} {
		if value, found := all[key]; found && (key != nameLabel || len(value) <= maxLabelBytes) {
			kept[key] = value
		}
	}
	return kept
}

// list makes a gRPC call with an empty request, and hands take each item of the answer. take must not keep it.
func (c *criClient) list(ctx context.Context, method string, take func(item []byte) error) error {
	began := time.Now()
	err := c.conn.Stream(ctx, cri.RuntimeService+method, nil, grpcclient.Raw{}, func(message *io.LimitedReader) error {
		return readItems(bufio.NewReader(message), take)
	})
	c.noteList(ctx, method, began, err)
	return err
}

// readItems reads a message whose field 1 is the repeated item.
func readItems(message *bufio.Reader, take func(item []byte) error) error {
	var item []byte
	for {
		tag, err := binary.ReadUvarint(message)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		// This is the field's length, or its value if it is a number.
		size, err := binary.ReadUvarint(message)
		if err != nil {
			return err
		}
		number, kind := protowire.DecodeTag(tag)
		if kind == protowire.VarintType {
			continue
		}
		if kind != protowire.BytesType || size > grpcclient.MaxMessageBytes {
			return errors.New("the answer is not a list")
		}
		item = slices.Grow(item[:0], int(size))[:size]
		if _, err := io.ReadFull(message, item); err != nil {
			return err
		}
		if number != 1 {
			continue
		}
		if err := take(item); err != nil {
			return err
		}
	}
}
