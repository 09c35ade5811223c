package compare

import (
	"path"
	"slices"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// Recall returns what one snapshot can tell of the past, oldest first: the boot, the last start
// of each daemon, and the last change of each file.
func Recall(s *facts.Snapshot) (changes []Change) {
	add := func(at time.Time, i item, verb string) {
		if !at.IsZero() {
			changes = append(changes, Change{
				Change: finding.Change{Time: at, What: printable(i.name + " " + verb)},
				Item:   i.name, Subject: i.subject, Areas: i.areas, IsStart: verb == "started",
			})
		}
	}
	add(s.Host.Value.BootTime, item{name: "the host", areas: finding.Areas()}, "booted")
	for _, unit := range s.Units.Value.Services {
		if unit.Running() {
			add(unit.Started, unitItem(unit, s), "started")
		} else if !unit.Started.IsZero() {
			add(unit.Changed, unitItem(unit, s), "stopped")
		}
	}
	for _, daemon := range processItems(s.Processes.Value, s) {
		add(daemon.at, daemon, "started")
	}
	for _, file := range s.Files.Value {
		if !file.IsDir {
			add(file.Changed, fileItem(file), "last changed")
		} else if !explained(file, s.Files.Value) {
			directory := fileItem(file)
			directory.name = string(file.Role) + " directory " + file.Path
			add(file.Modified, directory, "gained or lost a file")
		}
	}
	xslices.SortStable(changes, func(a, b Change) int { return a.Time.Compare(b.Time) })
	return changes
}

// explained reports whether a file that is still in a directory changed when the directory did.
func explained(directory facts.File, files []facts.File) bool {
	const together = 100 * time.Millisecond
	return slices.ContainsFunc(files, func(file facts.File) bool {
		return path.Dir(file.Path) == directory.Path && file.Changed.Sub(directory.Modified).Abs() < together
	})
}
