//go:build linux

package runtime

import (
	"context"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/agent/internal/cri"
	"github.com/nodewhy/nodewhy/agent/internal/grpcclient"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
)

// criClient is one connection to a runtime. It never reconnects. A new client is made
// instead, so that nothing cached outlives the runtime's process.
type criClient struct {
	conn    *grpcclient.Client
	socket  string
	peerPID int
	// listFailure is how the last call for a list failed, or nil if it did not.
	listFailure atomic.Pointer[facts.UnansweredCall]
	// imageSeen is the last image that was found to be present, at the time imageSeenAt.
	imageSeen   string
	imageSeenAt time.Time
}

func dialCRI(ctx context.Context, root *host.Root, socket string) (*criClient, error) {
	raw, err := root.DialUnix(ctx, socket)
	if err != nil {
		return nil, err
	}
	client := &criClient{socket: socket, peerPID: peerPID(raw)}
	if client.conn, err = grpcclient.New(ctx, raw); err != nil {
		return nil, err
	}
	return client, nil
}

func (c *criClient) close() { c.conn.Close() }

// call calls a method of the runtime service, and fills response.
func (c *criClient) call(ctx context.Context, method string, request grpcclient.Request, response grpcclient.Response) error {
	return c.conn.Call(ctx, cri.RuntimeService+method, nil, request, response)
}

func (c *criClient) version(ctx context.Context) (*cri.VersionResponse, error) {
	response := &cri.VersionResponse{}
	return response, c.call(ctx, "Version", &cri.VersionRequest{}, response)
}

// status returns nil with an error.
func (c *criClient) status(ctx context.Context) (*cri.StatusResponse, error) {
	response := &cri.StatusResponse{}
	if err := c.call(ctx, "Status", &cri.StatusRequest{Verbose: true}, response); err != nil {
		return nil, err
	}
	return response, nil
}

func (c *criClient) findContainers(ctx context.Context, filter *cri.ContainerFilter) ([]*cri.Container, error) {
	var response cri.ListContainersResponse
	if err := c.call(ctx, "ListContainers", &cri.ListContainersRequest{Filter: filter}, &response); err != nil {
		return nil, err
	}
	return response.GetContainers(), nil
}

// imageStatus returns nil with an error.
func (c *criClient) imageStatus(ctx context.Context, name string, verbose bool) (*cri.ImageStatusResponse, error) {
	request, response := &cri.ImageStatusRequest{Image: &cri.ImageSpec{Image: name}, Verbose: verbose}, &cri.ImageStatusResponse{}
	if err := c.conn.Call(ctx, cri.ImageService+"ImageStatus", nil, request, response); err != nil {
		return nil, err
	}
	return response, nil
}

// hasImage returns nil if the runtime does not answer. A runtime that logs every such
// request is asked only once a minute while it has the image.
func (c *criClient) hasImage(ctx context.Context, name string, logsEach bool) *bool {
	if logsEach && name == c.imageSeen && time.Since(c.imageSeenAt) < time.Minute {
		return new(true)
	}
	response, err := c.imageStatus(ctx, name, false)
	if err != nil {
		return nil
	}
	if response.GetImage() != nil {
		c.imageSeen, c.imageSeenAt = name, time.Now()
	}
	return new(response.GetImage() != nil)
}

// servesOldCRI relies on Version's messages being the same in both versions of the API.
func (c *criClient) servesOldCRI(ctx context.Context) bool {
	return c.conn.Call(ctx, "/runtime.v1alpha2.RuntimeService/Version", nil, &cri.VersionRequest{}, &cri.VersionResponse{}) == nil
}

// peerPID returns the process that listens at the other end, or 0.
func peerPID(conn net.Conn) (pid int) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return 0
	}
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
				pid = int(peer.Pid)
			}
		})
	}
	return pid
}
