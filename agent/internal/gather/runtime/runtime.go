//go:build linux

package runtime

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/cri"
	"github.com/nodewhy/nodewhy/agent/internal/discover"
	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/gather/kubelet"
	"github.com/nodewhy/nodewhy/agent/internal/grpcclient"
	"github.com/nodewhy/nodewhy/agent/internal/parse/cniconf"
	"github.com/nodewhy/nodewhy/agent/internal/parse/nodeconf"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/known"
)

const (
	// criTimeout is a thousand times what the calls take on a healthy node.
	criTimeout = 3 * time.Second
	// otherSocketTimeout bounds the search for a runtime that kubelet does not use.
	otherSocketTimeout = 700 * time.Millisecond
	// reloadDelay is how long a runtime takes to notice that its CNI directory changed.
	reloadDelay = time.Second
)

type runtimeReader struct {
	env        gather.Env
	kubelet    *kubelet.Discovery
	finder     discover.RuntimeFinder
	client     atomic.Pointer[criClient]
	selfReport selfReport
	// configText is the "config" entry of the last Status, for the sources that run beside this one. It can hold secrets.
	configText atomic.Pointer[string]
	// unsettled is set when the runtime was asked during a start or a reload.
	unsettled bool
}

// selfReport is what the runtime at a socket last reported about itself. It is kept while the runtime is down.
type selfReport struct {
	socket  string
	kind    facts.RuntimeKind
	version string
	// driver is its answer to RuntimeConfig, if it has one.
	driver string

	// The texts are kept only to tell when they must be parsed again.
	configText, networksText string
	config                   nodeconf.LiveConfig
	networks                 []facts.CNIConfig
}

// answer is how one round of calls went.
type answer struct {
	call   string
	err    error
	status *cri.StatusResponse
	peer   int
	oldCRI bool
}

func (a answer) timedOut() bool {
	return grpcclient.CodeOf(a.err) == grpcclient.DeadlineExceeded || gather.EndOf(a.err) == facts.TimedOut
}

func newRuntimeReader(env gather.Env, kubelet *kubelet.Discovery) *runtimeReader {
	return &runtimeReader{env: env, kubelet: kubelet, finder: discover.RuntimeFinder{Root: env.Root, Paths: env.Paths}}
}

// due asks again soon, so that a reload or a start that was under way is not missed for a whole sweep.
func (r *runtimeReader) due(_ *facts.Snapshot, last time.Time) time.Time {
	if r.unsettled {
		return last.Add(reloadDelay)
	}
	return time.Time{}
}

// files includes the CNI directory, whose change makes the runtime reload.
func (r *runtimeReader) files(snapshot *facts.Snapshot) []string {
	return []string{snapshot.Runtime.Value.Socket, snapshot.Runtime.Value.CNI.ConfDir}
}

func (r *runtimeReader) close() {
	if client := r.client.Swap(nil); client != nil {
		client.close()
	}
}

func (r *runtimeReader) read(ctx context.Context, snapshot *facts.Snapshot) facts.Fact[facts.Runtime] {
	r.unsettled = false
	kubelet := r.kubelet.Last()
	if !snapshot.Kubelet.IsPresent() || kubelet == nil {
		r.close()
		return gather.Inherit[facts.Runtime](snapshot.Kubelet)
	}
	socket, _ := nodeconf.SocketPath(kubelet.Facts.Settings.RuntimeEndpoint)
	if socket != r.selfReport.socket {
		r.close()
		r.selfReport = selfReport{socket: socket}
	}

	calls, cancel := gather.Within(ctx, criTimeout)
	defer cancel()
	got := r.ask(calls, socket, snapshot)
	if got.timedOut() && gather.Starved(calls) {
		return gather.TooSlowToAsk[facts.Runtime]("the container runtime")
	}
	clues := discover.RuntimeClues{
		Kubelet: kubelet, Socket: socket, Kind: r.selfReport.kind, Version: r.selfReport.version, PeerPID: got.peer,
	}
	found := r.finder.Find(clues, snapshot.Processes.Value)
	runtime := found.Facts
	// EINVAL: with our root in front of it, the path is too long for a socket.
	if errors.Is(got.err, fs.ErrPermission) || errors.Is(got.err, syscall.EINVAL) {
		return facts.Unreadable[facts.Runtime](got.err)
	}

	cniFrom := found.CNIFrom
	live := r.selfReport.config
	// What the runtime reported is valid while it is the same process. Afterwards it is still better than a guess.
	reportIsValid := got.err == nil || runtime.CNI.Guessed || runtime.PID == snapshot.Runtime.Value.PID
	if live.CNI != nil && reportIsValid {
		runtime.CNI, cniFrom = *live.CNI, "the runtime's Status"
	}
	runtime.RootDir = cmp.Or(live.RootDir, runtime.RootDir)
	runtime.Snapshotter = cmp.Or(live.Snapshotter, runtime.Snapshotter)
	r.overrideCNI(&runtime, cniFrom)
	if got.err == nil {
		r.describe(calls, &runtime, got.status, kubelet.Facts.Settings)
	} else {
		runtime.SilentSince = cmp.Or(snapshot.Runtime.Value.SilentSince, snapshot.Time)
		r.explain(ctx, &runtime, got, found.ListensAt)
		// The default paths of a runtime that is not installed say nothing about the one that is.
		if found.ListensAt == "" && r.selfReport.kind == "" && r.env.Paths.CNIConfDir == "" {
			runtime.CNI.Guessed = true
		}
	}
	r.unsettled = r.justChanged(runtime, snapshot.Time)
	return facts.Present(runtime)
}

func (r *runtimeReader) justChanged(runtime facts.Runtime, now time.Time) bool {
	if runtime.Status == nil {
		return now.Sub(runtime.Started) < 10*reloadDelay
	}
	dir, err := r.env.Root.Stat(runtime.CNI.ConfDir)
	return err == nil && now.Sub(dir.ModTime()).Abs() < reloadDelay
}

// within keeps the deadline of ctx, unless a signal has stopped the runtime.
func (c *criClient) within(ctx context.Context, snapshot *facts.Snapshot) (context.Context, context.CancelFunc) {
	if process, _ := snapshot.Processes.Value.WithPID(c.peerPID); process.State == facts.ProcessStopped {
		return context.WithTimeout(ctx, gather.StoppedTimeout)
	}
	return context.WithCancel(ctx)
}

func (r *runtimeReader) ask(ctx context.Context, socket string, snapshot *facts.Snapshot) answer {
	if socket == "" {
		return answer{err: fs.ErrNotExist}
	}
	// kubelet needs the socket file to reconnect, so our open connection counts only while the file exists.
	if client := r.client.Load(); client != nil && r.env.Root.Exists(socket) {
		ctx, cancel := client.within(ctx, snapshot)
		defer cancel()
		response, err := client.status(ctx)
		if err == nil {
			return r.note(answer{status: response, peer: client.peerPID})
		}
		if grpcclient.CodeOf(err) == grpcclient.DeadlineExceeded {
			r.close()
			return answer{call: "Status", err: err, peer: client.peerPID}
		}
	}
	r.close()

	client, err := dialCRI(ctx, r.env.Root, socket)
	if err != nil {
		return answer{err: err}
	}
	ctx, cancel := client.within(ctx, snapshot)
	defer cancel()
	got := r.handshake(ctx, client)
	if got.err != nil {
		client.close()
		return got
	}
	r.client.Store(client)
	return r.note(got)
}

// handshake asks for what can't change during a connection, and then for the status.
func (r *runtimeReader) handshake(ctx context.Context, client *criClient) answer {
	got := answer{peer: client.peerPID, call: "Version"}
	version, err := client.version(ctx)
	if err != nil {
		got.err = err
		got.oldCRI = grpcclient.CodeOf(err) == grpcclient.Unimplemented && client.servesOldCRI(ctx)
		return got
	}
	r.selfReport.kind = known.RuntimeCalled(gather.Detail(version.GetRuntimeName()))
	r.selfReport.version = gather.Detail(strings.TrimPrefix(version.GetRuntimeVersion(), "v"))

	var config cri.RuntimeConfigResponse
	err = client.call(ctx, "RuntimeConfig", &cri.RuntimeConfigRequest{}, &config)
	if code := grpcclient.CodeOf(err); code == grpcclient.DeadlineExceeded || code == grpcclient.Unavailable {
		got.call, got.err = "RuntimeConfig", err
		return got
	}
	// SYSTEMD is the enum's zero value, so the field must be present to count.
	r.selfReport.driver = ""
	if config.GetLinux() != nil {
		r.selfReport.driver = strings.ToLower(config.GetLinux().GetCgroupDriver().String())
	}
	got.call = "Status"
	got.status, got.err = client.status(ctx)
	return got
}

func (r *runtimeReader) note(got answer) answer {
	info := got.status.GetInfo()
	r.configText.Store(new(info["config"]))
	if text := info["config"]; text != r.selfReport.configText {
		r.selfReport.configText, r.selfReport.config = text, nodeconf.ParseStatusConfig(text)
	}
	if text := info["cniconfig"]; text != r.selfReport.networksText {
		r.selfReport.networksText, r.selfReport.networks = text, nil
		for _, source := range nodeconf.LoadedNetworks(text) {
			r.selfReport.networks = append(r.selfReport.networks, cniconf.Loaded(source))
		}
	}
	return got
}

func (r *runtimeReader) overrideCNI(runtime *facts.Runtime, from string) {
	confFrom, binFrom := from, from
	if dir := r.env.Paths.CNIConfDir; dir != "" {
		runtime.CNI.ConfDir, runtime.CNI.Guessed, confFrom = dir, false, discover.ByOverride
	}
	if dirs := r.env.Paths.CNIBinDirs; len(dirs) > 0 {
		runtime.CNI.BinDirs, binFrom = dirs, discover.ByOverride
	}
	runtime.Found = slices.Concat(runtime.Found, []facts.Discovery{
		{What: "CNI config directory", Value: runtime.CNI.ConfDir, How: confFrom},
		{What: "CNI plugin directories", Value: strings.Join(runtime.CNI.BinDirs, ", "), How: binFrom},
	})
}

// describe adds what the runtime reported.
func (r *runtimeReader) describe(
	ctx context.Context, runtime *facts.Runtime, response *cri.StatusResponse, kubelet facts.KubeletSettings,
) {
	live := r.selfReport.config
	runtime.Outcome, runtime.Status = facts.Answered, &facts.RuntimeStatus{LoadedCNI: r.selfReport.networks}
	for _, condition := range response.GetStatus().GetConditions() {
		switch condition.GetType() {
		case cri.RuntimeReady:
			runtime.Status.RuntimeReady, runtime.Status.RuntimeMessage = condition.GetStatus(), gather.Detail(condition.GetMessage())
		case cri.NetworkReady:
			runtime.Status.NetworkReady, runtime.Status.NetworkMessage = condition.GetStatus(), gather.Detail(condition.GetMessage())
		}
	}
	if load, isReported := response.GetInfo()["lastCNILoadStatus"]; isReported {
		runtime.Status.CNILoadOK = new(load == "OK")
	}
	runtime.CgroupDriver, runtime.OffersDriver = cmp.Or(r.selfReport.driver, live.CgroupDriver), r.selfReport.driver != ""
	if len(live.Handlers) > 0 {
		runtime.Handlers, runtime.DefaultHandler = live.Handlers, live.DefaultHandler
	}
	if len(live.Helpers) > 0 {
		runtime.Helpers.Calls, runtime.Helpers.Told = live.Helpers, true
	}

	runtime.SandboxImage = cmp.Or(live.SandboxImage, runtime.SandboxImage)
	ownImages := kubelet.ImageEndpoint == "" || discover.SameSocket(kubelet.ImageEndpoint, runtime.Socket)
	if client := r.client.Load(); client != nil && runtime.SandboxImage != "" && ownImages {
		traits, _ := known.RuntimeOf(runtime.Kind)
		runtime.SandboxImagePresent = client.hasImage(ctx, runtime.SandboxImage, traits.LogsImageStatus)
	}
	runtime.SandboxImage = gather.Detail(runtime.SandboxImage)
}

// explain adds why a runtime does not answer, and whether kubelet may be looking in the wrong place.
func (r *runtimeReader) explain(ctx context.Context, runtime *facts.Runtime, got answer, listensAt string) {
	runtime.Call, runtime.Outcome, runtime.Detail = got.call, gather.EndOf(got.err), gather.Detail(grpcclient.Message(got.err))
	switch grpcclient.CodeOf(got.err) {
	case grpcclient.DeadlineExceeded:
		runtime.Outcome, runtime.Detail = facts.TimedOut, ""
	case grpcclient.Unimplemented:
		runtime.NoCRI, runtime.OldCRI = true, got.oldCRI
	}
	// If the runtime is configured to listen at this socket, other runtimes' sockets are irrelevant.
	rightSocket := listensAt != "" && discover.SameSocket(listensAt, runtime.Socket) && !runtime.NoCRI
	if runtime.Outcome == facts.TimedOut || rightSocket {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, otherSocketTimeout)
	defer cancel()
	for _, socket := range append([]string{listensAt}, known.RuntimeSockets()...) {
		if socket == "" || discover.SameSocket(socket, runtime.Socket) {
			continue
		}
		if client, err := dialCRI(ctx, r.env.Root, socket); err == nil {
			_, err = client.version(ctx)
			client.close()
			if err == nil {
				runtime.OtherSocket = socket
				return
			}
		}
	}
}
