package gather

import (
	"fmt"
	"sync"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
)

// Snapshot returns what is known now.
func (g *Gatherer) Snapshot() *facts.Snapshot {
	snapshot := g.snapshot
	stamp(&snapshot, g.slots)
	return &snapshot
}

// spareViews saves each reading from allocating a snapshot, which is large.
var spareViews = sync.Pool{New: func() any { return new(facts.Snapshot) }}

// borrowView is called by the reading itself. Most end before the next begins, so a sweep needs only a few views.
func (g *Gatherer) borrowView(s *slot) *facts.Snapshot {
	g.storing.Lock()
	defer g.storing.Unlock()
	return g.viewInto(spareViews.Get().(*facts.Snapshot), s)
}

// viewInto copies only the facts that a source has declared, so that it can't come to depend on others.
func (g *Gatherer) viewInto(view *facts.Snapshot, s *slot) *facts.Snapshot {
	*view = facts.Snapshot{Version: g.snapshot.Version, NodeName: g.snapshot.NodeName}
	for _, visible := range s.visible {
		visible.Read.copy(view, &g.snapshot)
	}
	stamp(view, s.visible)
	return view
}

func stamp(snapshot *facts.Snapshot, slots []*slot) {
	// Wall time only, so that a saved snapshot is judged as the live one was.
	snapshot.Time = time.Now().Round(0)
	snapshot.Sources = make([]facts.Source, 0, len(slots))
	for _, s := range slots {
		if status := s.status; !status.ReadAt.IsZero() {
			status.ReadAt = status.ReadAt.Round(0)
			snapshot.Sources = append(snapshot.Sources, status)
		}
	}
}

// ReadBefore names the sources whose facts come from readings that began before a time.
func (g *Gatherer) ReadBefore(since time.Time) (names []string) {
	for _, s := range g.slots {
		if s.status.ReadAt.Before(since) && s.status.Error == "" {
			names = append(names, s.Name)
		}
	}
	return names
}

// Without returns a copy of a snapshot in which some sources' facts are unreadable. Judging
// the copy shows which findings depend on those sources.
func (g *Gatherer) Without(snapshot *facts.Snapshot, names []string) *facts.Snapshot {
	reduced := *snapshot
	for _, name := range names {
		g.slot(name).Read.failed(fmt.Errorf("the %s source is left out", name)).store(&reduced)
	}
	return &reduced
}

// Watched lists the host's paths whose change brings a source's next reading forward.
func (g *Gatherer) Watched(name string) (paths []string) {
	if s := g.slot(name); s.Watch != nil {
		_ = g.Guard.Run(s.part(), func() { paths = s.Watch(g.viewInto(&g.scratch, s)) }) // the sweep still reads it
	}
	return paths
}
