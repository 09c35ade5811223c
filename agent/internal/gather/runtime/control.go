//go:build linux

package runtime

import (
	"context"
	"fmt"

	"github.com/nodewhy/nodewhy/agent/internal/cri"
	"github.com/nodewhy/nodewhy/agent/internal/grpcclient"
	"github.com/nodewhy/nodewhy/agent/internal/host"
)

// RestartSandbox stops a sandbox, so that kubelet makes its pod a new one. It also removes the sandbox's
// containers: kubelet would take them for crashed, and wait twice as long before each restart.
func RestartSandbox(ctx context.Context, root *host.Root, socket, id string) error {
	client, err := dialCRI(ctx, root, socket)
	if err != nil {
		return err
	}
	defer client.close()
	containers, err := client.findContainers(ctx, &cri.ContainerFilter{PodSandboxId: id})
	if err != nil {
		return fmt.Errorf("ListContainers: %w", err)
	}
	if err := client.call(ctx, "StopPodSandbox", &cri.StopPodSandboxRequest{PodSandboxId: id}, &grpcclient.Raw{}); err != nil {
		return fmt.Errorf("StopPodSandbox: %w", err)
	}
	for _, container := range containers {
		if container.GetPodSandboxId() != id {
			continue
		}
		request := &cri.RemoveContainerRequest{ContainerId: container.GetId()}
		if err := client.call(ctx, "RemoveContainer", request, &grpcclient.Raw{}); err != nil {
			return fmt.Errorf("RemoveContainer: %w", err)
		}
	}
	return nil
}
