//go:build linux

// Package wiring reads how each running pod is connected to the host. It sends nothing from a pod or to one.
package wiring

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
)

const (
	// minAge leaves out a pod that is newer than the host's routes may be.
	minAge = 5 * time.Second
	// maxAge is how long a pod's wiring is trusted while its link on the host does not change.
	maxAge = 40 * time.Second
	// maxAnnouncedAge replaces maxAge while the kernel would announce any change.
	maxAnnouncedAge = 10 * time.Minute
	// budget bounds one reading. The pods that are left are read at the next.
	budget = time.Second
)

// Source returns the source of pods' wiring.
func Source(env gather.Env) gather.Source {
	r := &reader{root: env.Root, isLive: env.Live}
	return gather.Source{
		Name: gather.Wiring, After: []string{gather.Links, gather.Pods}, Uses: []string{"api-service"}, Close: r.close,
		Read: gather.Into(func(s *facts.Snapshot) *facts.Fact[[]facts.PodWiring] { return &s.Wiring }, r.read),
	}
}

type reader struct {
	root *host.Root
	// last is by sandbox ID.
	last map[string]reading
	// isLive is true in the agent, which alone keeps a log. mu guards both against Close.
	isLive bool
	log    changeLog
	mu     sync.Mutex
}

func (r *reader) takeChanges() changes {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.isLive {
		return changes{}
	}
	return r.log.take()
}

func (r *reader) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isLive = false
	r.log.close()
}

type reading struct {
	facts.PodWiring
	// at is when it was read, and managerAt when its Manager was, of which the kernel knows nothing.
	at, managerAt time.Time
	// service is the API's address, to which a route was looked for.
	service netip.Addr
	// isAnnounced is true if each change would be in the log: under namespaceID, or under one of the host's two links.
	isAnnounced                         bool
	namespaceID, hostIndex, masterIndex int
}

// isCurrent reports whether the pod need not be read again.
func (r reading) isCurrent(sandbox facts.Sandbox, now time.Time) bool {
	age := now.Sub(r.at).Abs()
	switch {
	case r.looksBroken(sandbox):
		return false
	case r.isAnnounced:
		return age < maxAnnouncedAge
	}
	return age < maxAge && !sandbox.Witness // the witness's link decides whether its probes count
}

// after returns the reading as it stands after some changes.
func (r reading) after(c changes) reading {
	if r.isAnnounced && (c.namespaces[r.namespaceID] || c.hostLinks[r.hostIndex]) {
		r.at = time.Time{}
	}
	// A bridge may change with each pod that comes or goes. That is no reason to read all the others at once.
	r.isAnnounced = r.isAnnounced && c.isComplete && !c.hostLinks[r.masterIndex]
	return r
}

func (r *reader) read(_ context.Context, snapshot *facts.Snapshot) facts.Fact[[]facts.PodWiring] {
	switch {
	case !snapshot.Links.IsPresent():
		return gather.Inherit[[]facts.PodWiring](snapshot.Links)
	case !snapshot.Pods.IsPresent():
		return gather.Inherit[[]facts.PodWiring](snapshot.Pods)
	}
	hostLinks := make(map[string]facts.Link, len(snapshot.Links.Value.All))
	for _, link := range snapshot.Links.Value.All {
		hostLinks[link.Name] = link
	}
	var pods []facts.PodWiring
	var failure error
	hostQdiscs := sync.OnceValue(func() []netlink.Qdisc {
		qdiscs, _ := netlink.QdiscList(nil) // what can't be read accuses nothing
		return qdiscs
	})
	fresh, deadline := map[string]reading{}, time.Now().Add(budget)
	changed, service := r.takeChanges(), snapshot.APIService.Value.Address.Addr()
	for _, sandbox := range settled(snapshot.Pods.Value, snapshot.Time) {
		last, found := r.last[sandbox.ID]
		last = last.after(changed)
		isCurrent := found && last.isCurrent(sandbox, snapshot.Time) && last.matches(hostLinks) && last.service == service &&
			slices.Equal(last.Addresses, sandbox.Addresses()) && (!last.NoHairpin || hasHairpinOff(r.root, last.Host.Name))
		if isCurrent && snapshot.Time.Sub(last.managerAt).Abs() >= maxAge {
			last.Manager, last.managerAt = managerOf(r.root, last.hostIndex), snapshot.Time
		}
		if !isCurrent && time.Now().Before(deadline) {
			var err error
			last, found, err = inspect(r.root, sandbox, service, hostQdiscs())
			last.at, last.managerAt, last.service = snapshot.Time, snapshot.Time, service
			if err != nil {
				failure = fmt.Errorf("reading the network of the pod %s/%s: %w", sandbox.Namespace, sandbox.Name, err)
			}
		}
		if found {
			fresh[sandbox.ID], pods = last, append(pods, last.PodWiring)
		}
	}
	r.last = fresh
	switch {
	case failure == nil || len(pods) > 0:
		return facts.Present(pods)
	case errors.Is(failure, fs.ErrPermission):
		return facts.Absent[[]facts.PodWiring]("nodewhy may not enter pods' network namespaces: " + failure.Error())
	}
	return facts.Unreadable[[]facts.PodWiring](failure)
}

// settled returns the pods that are neither starting nor ending. kubelet stops a pod's containers before it removes
// the network, so a pod counts while one of its containers runs or is being restarted.
func settled(pods facts.Pods, now time.Time) []facts.Sandbox {
	isLive := map[string]bool{}
	for _, container := range pods.Containers {
		if container.Running || container.Attempt > 0 && container.ExitCode != 0 {
			isLive[container.SandboxID] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(pods.Sandboxes), func(s facts.Sandbox) bool {
		return !s.Ready || s.NetNS == "" || !isLive[s.ID] || now.Sub(s.Created).Abs() < minAge
	})
}

// matches reports whether the host's end is still as it was read.
func (r reading) matches(hostLinks map[string]facts.Link) bool {
	now := hostLinks[r.Host.Name]
	return now.Up == r.Host.Up && now.Master == r.Host.Master && now.MTU == r.Host.MTU
}

// looksBroken is true of a pod that is read at every sweep, so that its cure shows at once.
func (r reading) looksBroken(sandbox facts.Sandbox) bool {
	isOrdinary := sandbox.Handler == "" && !r.HasOtherLinks
	inside := !r.Link.Up || len(r.Missing)+len(r.NoDefaultRoute) > 0 || r.Link.WrongNeighbor.Address.IsValid()
	isImpaired := r.Filter != nil || r.Link.Impairment.Effect != "" || r.Host.Impairment.Effect != ""
	return isOrdinary && inside || isImpaired || r.Port.NotForwarding || r.Host.WrongNeighbor.Address.IsValid()
}
