// Package ledger keeps the stage of every pod on the node, and since when. It reads only state: the
// runtime's lists, kubelet's directories and cgroups, and the pods' objects. It also runs the control.
package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/internal/agentapi"
)

const (
	// keepEnded is how long a refused or evicted pod stays in the ledger.
	keepEnded = 5 * time.Minute
	// singleListTimeout keeps a silent API server from using up the time of `check`.
	singleListTimeout = 1500 * time.Millisecond
)

// Keeper remembers when each pod got to its stage. The state gives only an estimate of that, which is used at first sight.
type Keeper struct {
	env              gather.Env
	witnessNamespace string
	watcher          *podWatcher
	control          *control
	entries          map[string]entry
	activity         runtimeActivity
}

// entry is what is remembered of one pod.
type entry struct {
	facts.LedgerPod
	// hadObject and images tell when the pod must be placed anew, and when its past no longer counts.
	hadObject bool
	images    string
}

// NewKeeper takes a nil cluster where the API is not to be asked.
func NewKeeper(env gather.Env, cluster Cluster, restart RestartSandbox) *Keeper {
	return &Keeper{
		env: env, witnessNamespace: env.NamespaceOfWitness(), watcher: newPodWatcher(cluster),
		control: &control{env: env, cluster: cluster, restart: restart},
	}
}

// Source returns the source of the ledger.
func (k *Keeper) Source() gather.Source {
	return gather.Source{
		Name: gather.Ledger, After: []string{gather.Kubelet, gather.Pods}, Uses: []string{gather.Host, gather.Runtime},
		Read:   gather.Into(func(s *facts.Snapshot) *facts.Fact[facts.Ledger] { return &s.Ledger }, k.Read),
		Follow: k.watcher.follow, React: k.control.react,
	}
}

// reading is one look at the node's pods.
type reading struct {
	*Keeper
	now, kubeletStarted time.Time
	dirs                Dirs
	hasObjects          bool
	logDirs             func() map[string]logDir
}

// Read places every pod.
func (k *Keeper) Read(ctx context.Context, known *facts.Snapshot) facts.Fact[facts.Ledger] {
	if !known.Pods.IsPresent() {
		return gather.Inherit[facts.Ledger](known.Pods)
	}
	dirs := Dirs{k.env.Root, known.Kubelet.Value.Settings}
	dirs.Settings.PodLogsDir = cmp.Or(k.env.Paths.PodLogsDir, dirs.Settings.PodLogsDir)
	r := &reading{Keeper: k, now: known.Time, kubeletStarted: known.Kubelet.Value.Started, dirs: dirs, logDirs: sync.OnceValue(dirs.logDirs)}

	var ledger facts.Ledger
	objects, err := k.objects(ctx, known.NodeName)
	if r.hasObjects = err == nil; err != nil {
		ledger.NoSpecs = gather.Detail(gather.Cause(err).Error())
	}
	states, entries := r.states(objects, known.Pods.Value), map[string]entry{}
	for _, uid := range slices.Sorted(maps.Keys(states)) {
		e := r.enter(states[uid], known.Host.Value.BootTime)
		if e.Stage == "" {
			continue
		}
		entries[uid] = e
		if isOver := facts.StageStop.Before(e.Stage) && r.now.Sub(e.Since) > keepEnded; !isOver {
			ledger.Pods = append(ledger.Pods, e.LedgerPod)
		}
	}
	k.entries = entries
	r.noteMissingCgroups(ledger.Pods, states)
	ledger.RuntimeIdleSince = k.activity.idleSince(ctx, k.env, known, ledger)
	ledger.Controls, ledger.LastControl = k.control.history()
	return facts.Present(ledger)
}

func (k *Keeper) objects(ctx context.Context, node string) (map[string]*podObject, error) {
	if k.env.Live || k.watcher.cluster == nil {
		return k.watcher.current(node)
	}
	ctx, cancel := context.WithTimeout(ctx, singleListTimeout)
	defer cancel()
	pods, _, err := listPods(ctx, k.watcher.cluster, node)
	return pods, err
}

// states joins what the API, the runtime and kubelet's directory have, by UID.
func (r *reading) states(objects map[string]*podObject, pods facts.Pods) map[string]podState {
	states := make(map[string]podState, len(objects))
	edit := func(uid string, change func(*podState)) {
		state := states[uid]
		state.uid = uid
		change(&state)
		states[uid] = state
	}
	for uid, object := range objects {
		// A mirror pod only stands for a static pod, which the runtime knows by another UID.
		if !object.Metadata.Annotations.Mirror {
			edit(uid, func(p *podState) { p.object = object })
		}
	}
	for _, uid := range r.dirs.uids() {
		edit(uid, func(p *podState) { p.hasDir = true })
	}
	for _, sandbox := range pods.Sandboxes { // oldest first
		if sandbox.Ready || !states[sandbox.UID].sandbox.Ready {
			edit(sandbox.UID, func(p *podState) { p.sandbox = sandbox })
		}
	}
	for _, container := range pods.Containers {
		if container.SandboxID == states[container.PodUID].sandbox.ID {
			edit(container.PodUID, func(p *podState) { p.containers = append(p.containers, container) })
		}
	}
	return states
}

func (r *reading) isWitness(pod podState) bool {
	if object := pod.object; object != nil {
		return object.Metadata.Namespace == r.witnessNamespace && object.Metadata.Labels.Name == agentapi.WitnessName
	}
	// A witness whose object is gone has been replaced, though its sandbox may not have stopped.
	if r.hasObjects {
		return false
	}
	return r.entries[pod.uid].Witness || pod.sandbox.Witness && pod.sandbox.Namespace == r.witnessNamespace
}

// enter returns no stage for a pod that does not belong in the ledger.
func (r *reading) enter(pod podState, boot time.Time) entry {
	before, isKnown := r.entries[pod.uid]
	at := r.locate(pod, before.Stage)
	if at.stage == "" {
		return entry{}
	}
	e := entry{LedgerPod: r.describe(pod, at), hadObject: pod.object != nil, images: before.images}
	if pod.object != nil {
		e.images = pod.object.images()
	}
	switch {
	case at.stage == facts.StageStop:
		e.Since = at.since
	case at.stage == before.Stage && (at.stage != facts.StageImage || e.Container.Name == before.Container.Name) && !before.Since.After(r.now):
		e.Since = before.Since
	case isKnown && e.hadObject == before.hadObject, at.since.IsZero(), at.since.After(r.now):
		e.Since = r.now
	default:
		e.Since = xslices.Latest(at.since, boot)
	}
	e.Since = xslices.Latest(e.Since, at.notBefore).UTC()
	// A pod that has not been ready yet is at this stage too while its status lags, but never for so long.
	staysUpNow := at.stage == facts.StageWorking && r.now.Sub(e.Since) >= staysUp && r.now.Sub(pod.lastProgress()) >= staysUp
	hasSameImages := before.images == "" || before.images == e.images
	e.Worked = staysUpNow || before.Worked && hasSameImages || at.hasWorked && (!isKnown || e.hadObject != before.hadObject)
	// Only the mounts of a pod that waits for them still change.
	if at.stage == facts.StageVolumes || at.stage != before.Stage || e.hadObject != before.hadObject {
		e.Drivers = bounded(xslices.Map(append(e.Drivers, r.dirs.drivers(pod.uid)...), gather.Detail))
	} else {
		e.Drivers = before.Drivers
	}
	return e
}

func (r *reading) describe(pod podState, at position) facts.LedgerPod {
	p := facts.LedgerPod{
		UID: pod.uid, Stage: at.stage, Witness: r.isWitness(pod),
		Namespace: pod.sandbox.Namespace, Name: pod.sandbox.Name, HostNetwork: pod.sandbox.HostNetwork, RuntimeClass: pod.sandbox.Handler,
	}
	if at.stage != facts.StageWorking {
		p.Container = at.container
		p.Container.Image = gather.Detail(p.Container.Image)
	}
	object := pod.object
	if object == nil {
		if p.Name == "" {
			logs := r.logDirs()[pod.uid]
			p.Namespace, p.Name = logs.namespace, logs.name
		}
		return p
	}
	p.Namespace, p.Name, p.HostNetwork = object.Metadata.Namespace, object.Metadata.Name, object.Spec.HostNetwork
	p.Finite, p.Pinned = object.Spec.RestartPolicy != "Always", bool(object.Metadata.ManagedFields)
	p.RuntimeClass, p.Resources = object.Spec.RuntimeClassName, object.extendedResources()
	p.Drivers, p.HasClaims = object.inlineDrivers(), object.hasClaims()
	if at.stage == facts.StageWorking {
		p.Images = bounded(xslices.Map(object.containers(), func(c containerSpec) string { return gather.Detail(c.Image) }))
	}
	if facts.StageStop.Before(at.stage) {
		p.Reason, p.Message = gather.Detail(object.Status.Reason), gather.Detail(object.Status.Message)
	}
	return p
}

// noteMissingCgroups first finds the witness's cgroup, which shows that the agent looks in the right place.
func (r *reading) noteMissingCgroups(pods []facts.LedgerPod, states map[string]podState) {
	for i, pod := range pods {
		if object := states[pod.UID].object; pod.Stage == facts.StageVolumes && object != nil && object.Status.QOSClass == "BestEffort" {
			pods[i].LacksCgroup = !r.dirs.hasCgroup(pod.UID) &&
				slices.ContainsFunc(pods, func(other facts.LedgerPod) bool { return other.Witness && r.dirs.hasCgroup(other.UID) })
		}
	}
}
