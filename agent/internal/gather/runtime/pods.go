//go:build linux

package runtime

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/cri"
	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/logtext/podtext"
	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/internal/agentapi"
)

// detailBudget limits the time for status calls about single sandboxes and containers. The rest wait for the next reading.
const detailBudget = time.Second

// podReader asks about each sandbox and each exited container only once: the answers don't change.
type podReader struct {
	runtime  *runtimeReader
	networks map[string]sandboxNetwork
	exits    map[string]containerExit
}

type sandboxNetwork struct {
	host      bool
	ips       []string
	namespace string
}

type containerExit struct {
	code              int
	started, finished time.Time
	startError        string
	oomKilled         bool
}

func (p *podReader) read(ctx context.Context, snapshot *facts.Snapshot) facts.Fact[facts.Pods] {
	runtime, present := snapshot.Runtime.Get()
	if !present {
		return gather.Inherit[facts.Pods](snapshot.Runtime)
	}
	client := p.runtime.client.Load()
	if runtime.Status == nil || client == nil {
		return facts.Unreadable[facts.Pods](fmt.Errorf("%s does not answer at %s", runtime.Kind, runtime.Socket))
	}
	// Containers first, so that the sandbox of each is in the later list.
	containers, err := client.listContainers(ctx)
	if err != nil {
		return facts.Unreadable[facts.Pods](fmt.Errorf("ListContainers at %s: %w", runtime.Socket, err))
	}
	sandboxes, err := client.listSandboxes(ctx)
	if err != nil {
		return facts.Unreadable[facts.Pods](fmt.Errorf("ListPodSandbox at %s: %w", runtime.Socket, err))
	}
	ctx, cancel := context.WithTimeout(ctx, detailBudget)
	defer cancel()
	return facts.Present(facts.Pods{
		Sandboxes:  p.sandboxes(ctx, client, sandboxes),
		Containers: p.containers(ctx, client, containers),
	})
}

func (p *podReader) sandboxes(ctx context.Context, client *criClient, items []*cri.PodSandbox) []facts.Sandbox {
	xslices.Sort(items, func(a, b *cri.PodSandbox) int {
		return cmp.Or(cmp.Compare(a.GetCreatedAt(), b.GetCreatedAt()), cmp.Compare(a.GetId(), b.GetId()))
	})
	sandboxes := make([]facts.Sandbox, 0, len(items))
	networks := make(map[string]sandboxNetwork, len(items))
	for _, item := range items {
		pod := item.GetMetadata()
		sandbox := facts.Sandbox{
			ID: item.GetId(), Namespace: pod.GetNamespace(), Name: pod.GetName(), UID: pod.GetUid(), Attempt: int(pod.GetAttempt()),
			Ready: item.GetState() == cri.PodSandboxState_SANDBOX_READY, Created: time.Unix(0, item.GetCreatedAt()),
			Static: isStatic(item), Witness: item.GetLabels()[nameLabel] == agentapi.WitnessName,
		}
		if sandbox.Ready {
			network, known := p.networks[sandbox.ID]
			if !known {
				network, known = askNetwork(ctx, client, sandbox.ID)
			}
			sandbox.HostNetwork, sandbox.IPs, sandbox.NetworkUnknown = network.host, network.ips, !known
			sandbox.NetNS, sandbox.Handler = network.namespace, item.GetRuntimeHandler()
			if known {
				networks[sandbox.ID] = network
			}
		}
		sandboxes = append(sandboxes, sandbox)
	}
	p.networks = networks
	return sandboxes
}

// isStatic goes by an annotation that kubelet sets itself. Talos and k0s serve their static pods over HTTP.
func isStatic(sandbox *cri.PodSandbox) bool {
	source := sandbox.GetAnnotations()["kubernetes.io/config.source"]
	return source == "file" || source == "http"
}

func askNetwork(ctx context.Context, client *criClient, id string) (sandboxNetwork, bool) {
	var response cri.PodSandboxStatusResponse
	err := client.call(ctx, "PodSandboxStatus", &cri.PodSandboxStatusRequest{PodSandboxId: id, Verbose: true}, &response)
	if err != nil {
		return sandboxNetwork{}, false
	}
	status := response.GetStatus()
	if status.GetLinux().GetNamespaces().GetOptions().GetNetwork() == cri.NamespaceMode_NODE {
		return sandboxNetwork{host: true}, true
	}
	if status.GetNetwork().GetIp() == "" {
		return sandboxNetwork{}, false
	}
	network := sandboxNetwork{ips: []string{status.GetNetwork().GetIp()}, namespace: networkNamespace(response.GetInfo()["info"])}
	for _, more := range status.GetNetwork().GetAdditionalIps() {
		network.ips = append(network.ips, more.GetIp())
	}
	return network, true
}

func (p *podReader) containers(ctx context.Context, client *criClient, items []*cri.Container) []facts.Container {
	const podLabel = "io.kubernetes.pod."
	type key struct{ pod, name string }
	latest := make(map[key]*cri.Container, len(items))
	for _, item := range items {
		k := key{cmp.Or(item.GetLabels()[podLabel+"uid"], item.GetPodSandboxId()), item.GetMetadata().GetName()}
		if other, seen := latest[k]; !seen || item.GetCreatedAt() > other.GetCreatedAt() {
			latest[k] = item
		}
	}
	// Newest first, since those are the failing ones if the budget runs out.
	items = xslices.Sorted(maps.Values(latest), func(a, b *cri.Container) int {
		return cmp.Or(cmp.Compare(b.GetCreatedAt(), a.GetCreatedAt()), cmp.Compare(a.GetId(), b.GetId()))
	})

	containers := make([]facts.Container, 0, len(items))
	exits := map[string]containerExit{}
	for _, item := range items {
		labels := item.GetLabels()
		container := facts.Container{
			Name: item.GetMetadata().GetName(), Attempt: int(item.GetMetadata().GetAttempt()), SandboxID: item.GetPodSandboxId(),
			Namespace: labels[podLabel+"namespace"], Pod: labels[podLabel+"name"], PodUID: labels[podLabel+"uid"],
			Running: item.GetState() == cri.ContainerState_CONTAINER_RUNNING,
			Exited:  item.GetState() == cri.ContainerState_CONTAINER_EXITED,
			Created: time.Unix(0, item.GetCreatedAt()),
		}
		if container.Exited {
			exit, known := p.exits[item.GetId()]
			if !known {
				exit, known = askExit(ctx, client, item.GetId())
			}
			container.ExitCode, container.Finished = exit.code, exit.finished
			container.Started, container.StartError, container.OOMKilled = exit.started, exit.startError, exit.oomKilled
			if known {
				exits[item.GetId()] = exit
			}
		}
		containers = append(containers, container)
	}
	p.exits = exits
	return containers
}

func askExit(ctx context.Context, client *criClient, id string) (containerExit, bool) {
	var response cri.ContainerStatusResponse
	err := client.call(ctx, "ContainerStatus", &cri.ContainerStatusRequest{ContainerId: id}, &response)
	status := response.GetStatus()
	if err != nil || status.GetFinishedAt() == 0 {
		return containerExit{}, false
	}
	exit := containerExit{code: int(status.GetExitCode()), finished: time.Unix(0, status.GetFinishedAt()), oomKilled: status.GetReason() == "OOMKilled"}
	switch {
	case status.GetReason() == "StartError" || status.GetReason() == "ContainerCannotRun":
		exit.startError = gather.Detail(podtext.ReadIn(podtext.Container, status.GetMessage()).Shown())
	case status.GetStartedAt() > 0:
		exit.started = time.Unix(0, status.GetStartedAt())
	}
	return exit, true
}
