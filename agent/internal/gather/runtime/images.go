//go:build linux

package runtime

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/cri"
	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

const (
	overlaySnapshotter = "overlayfs"
	// compareBudget is the time for all comparisons of one reading.
	compareBudget   = 5 * time.Second
	maxCompareBytes = 64 << 10
)

func imagesSource(runtime *runtimeReader) gather.Source {
	reader := &imageReader{runtime: runtime, checked: map[string]imageCheck{}, pace: gather.Pace{Least: 3 * time.Second, Factor: 10}}
	return gather.Source{
		Name: "damaged-images", After: []string{gather.Runtime, gather.Pods, gather.Ledger, gather.Attempts},
		Read: gather.Into(func(s *facts.Snapshot) *facts.Fact[[]facts.DamagedImage] { return &s.DamagedImages }, reader.read),
	}
}

// imageReader compares the images of failing pods with their layers. An image that is whole is compared
// once for each pod that fails, however long that pod goes on failing.
type imageReader struct {
	runtime *runtimeReader
	pace    gather.Pace
	// checked has the last result for each suspect's key.
	checked map[string]imageCheck
}

type imageCheck struct {
	at time.Time
	// damage is nil if none was found.
	damage *facts.DamagedImage
}

// suspect is a failing pod, and the container whose image it may fail for. That is empty for its sandbox.
type suspect struct{ uid, container string }

func (s suspect) key() string { return s.uid + "/" + s.container }

func suspectsOf(snapshot *facts.Snapshot) (suspects []suspect) {
	// A sandbox whose process ends at once counts as started, and it is the pod's containers that then fail.
	for _, pod := range snapshot.FailingInRuntime() {
		if !strings.Contains(pod.Error, "network") {
			suspects = append(suspects, suspect{uid: pod.UID})
		}
	}
	for _, pod := range snapshot.Ledger.Value.At(facts.StageStart, facts.StageCrashing) {
		hasFailed := pod.Stage == facts.StageCrashing || pod.Container.ExitCode != 0 || pod.Container.Restarts > 0
		if hasFailed && !pod.Container.OOMKilled && pod.Container.Name != "" {
			suspects = append(suspects, suspect{pod.UID, pod.Container.Name})
		}
	}
	return suspects
}

func (r *imageReader) read(ctx context.Context, snapshot *facts.Snapshot) facts.Fact[[]facts.DamagedImage] {
	runtime, client := snapshot.Runtime.Value, r.runtime.client.Load()
	if client == nil || runtime.RootDir == "" {
		return facts.Absent[[]facts.DamagedImage]("the runtime does not answer")
	}
	suspects := suspectsOf(snapshot)
	maps.DeleteFunc(r.checked, func(key string, check imageCheck) bool {
		// A pod in a crash loop leaves the list for a moment at each start.
		uid, _, _ := strings.Cut(key, "/")
		_, exists := snapshot.Ledger.Value.Pod(uid)
		return !exists && !slices.ContainsFunc(suspects, func(s suspect) bool { return s.key() == key })
	})
	due := xslices.Filter(suspects, func(s suspect) bool {
		check, isChecked := r.checked[s.key()]
		return !isChecked || check.damage != nil
	})
	if len(due) > 0 && r.pace.IsDue() && runtime.Kind == facts.Containerd {
		r.check(ctx, client, snapshot, due)
	}
	damaged := missingPaths(r.runtime.env.Root, snapshot)
	for _, s := range suspects {
		if damage := r.checked[s.key()].damage; damage != nil {
			damaged = withDamage(damaged, *damage, s.uid)
		}
	}
	return facts.Present(damaged)
}

// withDamage adds a pod to the entry for this damage.
func withDamage(all []facts.DamagedImage, damage facts.DamagedImage, uid string) []facts.DamagedImage {
	i := slices.IndexFunc(all, func(other facts.DamagedImage) bool { return other.Missing == damage.Missing && other.Dir == damage.Dir })
	if i < 0 {
		i, all = len(all), append(all, damage)
	}
	all[i].PodUIDs = append(all[i].PodUIDs, uid)
	return all
}

// storedPath matches a layer's directory or a blob, of containerd, CRI-O or Docker, below the runtime's root.
var storedPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^/(?:io\.containerd\.[\w.]+/(?:snapshots/\d+/fs|blobs/sha256/[0-9a-f]{64})|overlay2?/(?:l/[A-Z0-9]+|[0-9a-f]{64}))`)
})

// missingPaths verifies the paths that errors name. No container exists after such an error, so no snapshot leads to them.
func missingPaths(root *host.Root, snapshot *facts.Snapshot) (damaged []facts.DamagedImage) {
	rootDir := snapshot.Runtime.Value.RootDir
	for _, pod := range snapshot.FailingAt(facts.StageSandbox, facts.StageImage, facts.StageCreate) {
		for _, after := range strings.Split(pod.Error, rootDir)[1:] {
			below := storedPath().FindString(after)
			// A new container's own directories are removed after the failure, and prove nothing.
			isOwn := strings.Contains(pod.Error, "upperdir="+rootDir+below)
			if _, err := root.Stat(rootDir + below); below == "" || isOwn || !host.IsAbsent(err) || !namesAbsence(pod.Error) {
				continue
			}
			damage := facts.DamagedImage{Missing: rootDir + below, Image: snapshot.Runtime.Value.SandboxImage}
			if pod.Stage != facts.StageSandbox {
				inLedger, _ := snapshot.Ledger.Value.Pod(pod.UID)
				damage.Image = inLedger.Container.Image
			}
			damaged = withDamage(damaged, damage, pod.UID)
			break
		}
	}
	return damaged
}

func namesAbsence(text string) bool {
	return strings.Contains(text, "no such file") || strings.Contains(text, "not found")
}

// check takes the suspects that have waited longest first, and leaves for later those that it has no time for.
func (r *imageReader) check(ctx context.Context, client *criClient, snapshot *facts.Snapshot, due []suspect) {
	defer r.pace.Pause(time.Now())
	ctx, cancel := context.WithTimeout(ctx, compareBudget)
	defer cancel()
	xslices.SortStable(due, func(a, b suspect) int { return r.checked[a.key()].at.Compare(r.checked[b.key()].at) })
	store := imageStore{client: client, root: r.runtime.env.Root, runtime: snapshot.Runtime.Value, compared: map[string]*facts.DamagedImage{}}
	for i, s := range due {
		id, image := store.containerOf(ctx, s, snapshot.Pods.Value)
		damage := store.damageOf(ctx, id, image)
		if ctx.Err() != nil && damage == nil && i > 0 {
			return
		}
		r.checked[s.key()] = imageCheck{snapshot.Time, damage}
	}
}

// imageStore reads containerd's images.
type imageStore struct {
	client  *criClient
	root    *host.Root
	runtime facts.Runtime
	// compared has the result for each layer's directory.
	compared map[string]*facts.DamagedImage
}

// containerOf returns a container that has the suspect's image, and that image. Any sandbox has the sandbox image.
func (s imageStore) containerOf(ctx context.Context, of suspect, pods facts.Pods) (id, image string) {
	if of.container == "" {
		sandbox, _ := xslices.FindLast(pods.Sandboxes, func(sandbox facts.Sandbox) bool { return sandbox.Ready })
		return sandbox.ID, s.runtime.SandboxImage
	}
	labels := map[string]string{"io.kubernetes.pod.uid": of.uid, "io.kubernetes.container.name": of.container}
	containers, _ := s.client.findContainers(ctx, &cri.ContainerFilter{LabelSelector: labels})
	if len(containers) == 0 {
		return "", ""
	}
	latest := slices.MaxFunc(containers, func(a, b *cri.Container) int { return cmp.Compare(a.GetCreatedAt(), b.GetCreatedAt()) })
	return latest.GetId(), latest.GetImageRef()
}

// damageOf returns nil where the image is whole, and also where it can't be compared.
func (s imageStore) damageOf(ctx context.Context, container, name string) *facts.DamagedImage {
	if container == "" || name == "" {
		return nil
	}
	response, _ := s.client.imageStatus(ctx, name, true)
	var info struct{ ChainID string }
	if json.Unmarshal([]byte(response.GetInfo()["info"]), &info) != nil || s.client.snapshotParent(ctx, container) != info.ChainID {
		return nil
	}
	image := response.GetImage()
	dirs, blobs := s.client.layerDirs(ctx, container), s.layerBlobs(s.client.imageTarget(ctx, image.GetId()), image.GetId(), 0)
	// The upper layers are small, and hold the application.
	for i, dir := range slices.Backward(dirs) {
		damage, isCompared := s.compared[dir]
		if _, err := s.root.Stat(dir); host.IsAbsent(err) {
			damage = &facts.DamagedImage{Missing: dir}
		} else if !isCompared && len(blobs) == len(dirs) {
			damage = s.compare(ctx, blobs[i], dir)
			s.compared[dir] = damage
		}
		if damage != nil {
			named := *damage
			named.Image = gather.Detail(slices.Concat(image.GetRepoTags(), image.GetRepoDigests(), []string{image.GetId()})[0])
			return &named
		}
	}
	return nil
}

func (s imageStore) blobPath(digest string) string {
	algorithm, sum, _ := strings.Cut(digest, ":")
	return path.Join(s.runtime.RootDir, "io.containerd.content.v1.content/blobs", path.Base(algorithm), path.Base(sum))
}

// layerBlobs finds the manifest with this config, below a manifest or an index, and returns the paths of its layers.
func (s imageStore) layerBlobs(digest, config string, depth int) []string {
	const maxDepth, maxManifests = 2, 64
	type descriptor struct{ Digest string }
	var document struct {
		Config            descriptor
		Layers, Manifests []descriptor
	}
	data, _ := s.root.ReadFile(s.blobPath(digest)) // the manifests of other platforms are not there
	if depth > maxDepth || json.Unmarshal(data, &document) != nil {
		return nil
	}
	if document.Config.Digest == config {
		return xslices.Map(document.Layers, func(layer descriptor) string { return s.blobPath(layer.Digest) })
	}
	for _, manifest := range document.Manifests[:min(len(document.Manifests), maxManifests)] {
		if blobs := s.layerBlobs(manifest.Digest, config, depth+1); blobs != nil {
			return blobs
		}
	}
	return nil
}

// compare runs a child, so that a tenant's archive is never unpacked in the agent.
func (s imageStore) compare(ctx context.Context, blob, dir string) *facts.DamagedImage {
	ourBlob, blobErr := s.root.Resolve(blob)
	ourDir, dirErr := s.root.Resolve(dir)
	if blobErr != nil || dirErr != nil || !s.root.Exists(blob) { // discard_unpacked_layers removes it
		return nil
	}
	child := host.Tree("/").Command(ctx, host.NodewhyProgram(), host.CompareLayerCommand, ourBlob, ourDir)
	output, err := host.Run(child, maxCompareBytes)
	var damage facts.DamagedImage
	if err != nil || json.Unmarshal(output.Stdout, &damage) != nil || damage.Count == 0 {
		return nil
	}
	damage.Blob, damage.Dir = blob, dir
	return &damage
}
