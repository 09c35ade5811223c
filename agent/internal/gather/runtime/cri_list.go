//go:build linux

package runtime

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/nodewhy/nodewhy/agent/internal/cri"
	"github.com/nodewhy/nodewhy/agent/internal/grpcclient"
)

// The runtime's lists hold every pod's labels and annotations, whose size tenants choose. A gRPC library
// keeps a whole answer in memory. So these two calls are read as a stream, item by item.

// grpcHeaderBytes is a compression flag and a length.
const grpcHeaderBytes = 5

// usedFieldsOnly drops the fields that package cri leaves out, such as a container's annotations.
var usedFieldsOnly = proto.UnmarshalOptions{DiscardUnknown: true}

func (c *criClient) listSandboxes(ctx context.Context) (sandboxes []*cri.PodSandbox, err error) {
	err = c.list(ctx, "ListPodSandbox", func(item []byte) error {
		sandbox := &cri.PodSandbox{}
		err := usedFieldsOnly.Unmarshal(item, sandbox)
		sandbox.Labels, sandbox.Annotations = keepKubeletKeys(sandbox.GetLabels()), keepKubeletKeys(sandbox.GetAnnotations())
		sandboxes = append(sandboxes, sandbox)
		return err
	})
	return sandboxes, err
}

func (c *criClient) listContainers(ctx context.Context) (containers []*cri.Container, err error) {
	err = c.list(ctx, "ListContainers", func(item []byte) error {
		container := &cri.Container{}
		err := usedFieldsOnly.Unmarshal(item, container)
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
	err := c.stream(ctx, cri.RuntimeService+method, take)
	c.noteList(ctx, method, began, err)
	return err
}

func (c *criClient) stream(ctx context.Context, method string, take func(item []byte) error) error {
	emptyMessage := make([]byte, grpcHeaderBytes)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, grpcclient.BaseURL+method, bytes.NewReader(emptyMessage))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}
	response, err := c.lists.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()

	var header [grpcHeaderBytes]byte
	_, err = io.ReadFull(response.Body, header[:])
	if err == nil {
		size := int64(binary.BigEndian.Uint32(header[1:]))
		err = readItems(bufio.NewReader(io.LimitReader(response.Body, size)), take)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, response.Body) // the trailers follow
	}
	// A call that fails has no message, and its status comes in the headers.
	field := func(name string) string { return cmp.Or(response.Trailer.Get(name), response.Header.Get(name)) }
	switch status := field("Grpc-Status"); {
	case status != "" && status != "0":
		message, _ := url.PathUnescape(field("Grpc-Message")) // the status stands without it
		return statusError{status, strings.TrimSpace(message)}
	case err != nil:
		return err
	case status == "":
		return errors.New("the answer has no gRPC status")
	}
	return nil
}

// statusError is an error that the runtime itself returned.
type statusError struct{ code, message string }

func (e statusError) Error() string { return "gRPC status " + e.code + ": " + e.message }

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
