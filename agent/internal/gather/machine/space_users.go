//go:build linux

package machine

import (
	"cmp"
	"context"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/agent/internal/discover"
	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

func init() { registry.Add(spaceUsersSource) }

func spaceUsersSource(env gather.Env) gather.Source {
	reader := &spaceReader{root: env.Root, budget: spaceBudget, pace: gather.Pace{Least: 20 * time.Second, Factor: 100}}
	return gather.Source{
		Name: "space-users", After: []string{disksName}, Uses: []string{gather.Node},
		Read: gather.Into(func(s *facts.Snapshot) *facts.Fact[[]facts.SpaceUser] { return &s.SpaceUsers }, reader.read),
	}
}

const (
	// spaceBudget is the time for one search of all the disks that are nearly full.
	spaceBudget   = 3 * time.Second
	maxSpaceUsers = 3
	// maxDepth bounds the directories that are open at once.
	maxDepth  = 32
	dirBatch  = 256
	blockSize = 512
)

// usualSuspects are searched first, since a large disk can't be searched whole.
var usualSuspects = []string{"/var/log", "/tmp", "/var/tmp", "/var/crash", "/var/lib/systemd/coredump", "/var/cache", "/root", "/home"}

// spaceReader finds what fills a disk, while one is nearly full.
type spaceReader struct {
	root   *host.Root
	budget time.Duration
	pace   gather.Pace
}

func (r *spaceReader) read(_ context.Context, snapshot *facts.Snapshot) facts.Fact[[]facts.SpaceUser] {
	var short []facts.Disk
	for _, disk := range snapshot.Disks.Value {
		space := disk.Space.Value
		isUnderPressure := snapshot.Node.Value.DiskPressure && space.BytesAvailable < space.Bytes/5
		isListed := slices.ContainsFunc(short, func(other facts.Disk) bool { return other.Space.Value.Device == space.Device })
		if (space.FewBytes() || space.FewInodes() || isUnderPressure) && !isListed {
			short = append(short, disk)
		}
	}
	if len(short) == 0 {
		r.pace.Reset()
		return facts.Present[[]facts.SpaceUser](nil)
	}
	if !r.pace.IsDue() {
		return facts.Present(snapshot.SpaceUsers.Value)
	}
	defer r.pace.Pause(time.Now())
	files, err := r.root.SeenBy(1)
	if err != nil {
		return facts.Absent[[]facts.SpaceUser]("can't read the host's mounts: " + err.Error())
	}
	mounts := readMounts(r.root, 1)
	first := append(slices.Clone(usualSuspects), xslices.Map(snapshot.Disks.Value, func(d facts.Disk) string { return d.Path })...)
	var users []facts.SpaceUser
	for _, disk := range short {
		space := disk.Space.Value
		search := spaceSearch{
			files: files, device: space.Device, byInodes: space.FewInodes() && !space.FewBytes(), skipped: map[string]bool{},
		}
		for _, m := range mounts {
			search.skipped[m.point] = true
		}
		top := cmp.Or(widestMount(mounts, mountOf(mounts, realPath(files, disk.Path), 0)).point, disk.Path)
		starts := search.starts(top, first, mounts)
		users = append(users, search.largest(starts, r.deletedFiles(space.Device), r.budget/time.Duration(len(short)))...)
	}
	return facts.Present(users)
}

// deletedFiles finds the files that have no name left, and keep their space because a process has them open.
func (r *spaceReader) deletedFiles(device uint64) (found []facts.SpaceUser) {
	seen := map[uint64]bool{}
	for _, pid := range numbersIn(r.root, "/proc") {
		for fd, target := range openFiles(r.root, pid) {
			name, isDeleted := strings.CutSuffix(target, " (deleted)")
			var file unix.Statx_t
			// AT_STATX_DONT_SYNC keeps a dead network mount from being asked.
			if !isDeleted || unix.Statx(unix.AT_FDCWD, r.root.Join(discover.ProcessPath(pid, "fd/"+strconv.Itoa(fd))),
				unix.AT_STATX_DONT_SYNC, unix.STATX_BLOCKS|unix.STATX_INO, &file) != nil {
				continue
			}
			if unix.Mkdev(file.Dev_major, file.Dev_minor) == device && !seen[file.Ino] {
				seen[file.Ino] = true
				found = append(found, facts.SpaceUser{
					Path: name, Bytes: file.Blocks * blockSize, Inodes: 1, Holder: describeProcess(r.root, pid), FD: fd,
				})
			}
		}
	}
	return found
}

// spaceSearch searches one file system.
type spaceSearch struct {
	files    *host.Root
	device   uint64
	byInodes bool
	// skipped has the mount points, which may be dead, and the directories that have a search of their own.
	skipped  map[string]bool
	deadline time.Time
}

// starts divides the file system at top into the directories that are searched in turn: the likely ones, and then the rest.
func (s *spaceSearch) starts(top string, likely []string, mounts []mount) (starts []string) {
	for _, dir := range likely {
		if mountOf(mounts, dir, 0).point == top && !s.skipped[dir] {
			starts, s.skipped[dir] = append(starts, dir), true
		}
	}
	return append(starts, top)
}

func (s *spaceSearch) weight(user facts.SpaceUser) uint64 {
	if s.byInodes {
		return user.Inodes
	}
	return user.Bytes
}

// largest gives each start a share of the time that is left, so that one huge directory does not hide the others.
func (s *spaceSearch) largest(starts []string, found []facts.SpaceUser, budget time.Duration) []facts.SpaceUser {
	end := time.Now().Add(budget)
	for i, start := range starts {
		s.deadline = time.Now().Add(time.Until(end) / time.Duration(min(len(starts)-i, 3)))
		if _, heaviest := s.measure(start, 0); s.weight(heaviest) > 0 {
			found = append(found, heaviest)
		}
	}
	xslices.SortStable(found, func(a, b facts.SpaceUser) int { return cmp.Compare(s.weight(b), s.weight(a)) })
	return xslices.Map(found[:min(len(found), maxSpaceUsers)], func(user facts.SpaceUser) facts.SpaceUser {
		user.Device, user.Path = s.device, gather.Detail(user.Path)
		return user
	})
}

// measure returns the total of a file or directory, and the deepest entry that has at least a third of its parent at each level.
func (s *spaceSearch) measure(name string, depth int) (total, heaviest facts.SpaceUser) {
	ours := s.files.Dir() + name // a trailing slash makes the kernel follow /proc/PID/root, which is a link
	var file unix.Stat_t
	if unix.Lstat(ours, &file) != nil || file.Dev != s.device {
		return total, total
	}
	total = facts.SpaceUser{Path: name, Bytes: uint64(file.Blocks) * blockSize, Inodes: 1}
	total.IsDir = file.Mode&unix.S_IFMT == unix.S_IFDIR
	if !total.IsDir || depth == maxDepth {
		return total, total
	}
	dir, err := os.OpenFile(ours, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return total, total
	}
	defer dir.Close()
	var largestChild facts.SpaceUser
	for !total.Partial {
		names, err := dir.Readdirnames(dirBatch)
		if err != nil {
			break
		}
		for _, child := range names {
			if child = path.Join(name, child); s.skipped[child] {
				continue
			}
			if total.Partial = total.Partial || time.Now().After(s.deadline); total.Partial {
				break
			}
			sum, within := s.measure(child, depth+1)
			total.Bytes, total.Inodes, total.Partial = total.Bytes+sum.Bytes, total.Inodes+sum.Inodes, sum.Partial
			if s.weight(sum) > s.weight(largestChild) {
				largestChild, heaviest = sum, within
			}
		}
	}
	// "/" names no culprit.
	if s.weight(largestChild)*3 < s.weight(total) && name != "/" {
		heaviest = total
	}
	return total, heaviest
}
