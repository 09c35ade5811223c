//go:build linux

package datapath

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/checks/facts"
)

const (
	resubscribePause = 5 * time.Second
	eventBufferBytes = 32 << 10
	// fullDumpInterval is how long a reading is kept while no notification says that it is out of date.
	fullDumpInterval = 2 * time.Minute
)

// event is a netlink notification. The zero event stands for any that were lost.
type event struct {
	kind uint16
	// link is the link's index, or 0 if the event is not about a single link.
	link int
	// podSide is true where it announces a link of the kind that pods have.
	podSide bool
}

// subscription receives rtnetlink notifications, and tracks which links are the host's own.
type subscription struct {
	// complete is true while the socket is subscribed, so that no notification can be missed.
	complete atomic.Bool
	// changed is set by a notification that matters, and readAt is when the kernel was last asked.
	changed atomic.Bool
	readAt  time.Time
	// kinds holds the kind of each link that is not a pod's.
	kinds atomic.Pointer[map[int]string]
}

// isUnchanged reports whether the last reading still holds. If not, the caller must ask the kernel, and call noteRead if that works.
func (s *subscription) isUnchanged() bool {
	if s.changed.Swap(false) || !s.complete.Load() || time.Since(s.readAt) >= fullDumpInterval {
		s.readAt = time.Time{}
	}
	return !s.readAt.IsZero()
}

func (s *subscription) noteRead() { s.readAt = time.Now() }

func (s *subscription) track(links facts.Links) {
	kinds := map[int]string{}
	for _, link := range links.All {
		if !link.IsPodSide() {
			kinds[link.Index] = link.Kind
		}
	}
	s.kinds.Store(&kinds)
}

// kindOf is empty for a pod's link, or one that is new.
func (s *subscription) kindOf(link int) string {
	if kinds := s.kinds.Load(); kinds != nil {
		return (*kinds)[link]
	}
	return ""
}

// carriesTraffic is true for the kind of a link that is neither a pod's nor IPVS's dummy.
func carriesTraffic(kind string) bool { return kind != "" && kind != "dummy" }

// run subscribes again after any failure, until ctx ends.
func (s *subscription) run(ctx context.Context, groups []int, handle func(event)) {
	for {
		if socket, err := subscribe(groups); err == nil {
			stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
			handle(event{})
			s.complete.Store(true)
			receive(socket, handle)
			s.complete.Store(false)
			stop()
			_ = socket.Close()
		}
		if !pause(ctx, resubscribePause) {
			return
		}
	}
}

func subscribe(groups []int) (*os.File, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_ROUTE)
	if err != nil {
		return nil, err
	}
	local := unix.SockaddrNetlink{Family: unix.AF_NETLINK}
	for _, group := range groups {
		local.Groups |= 1 << (group - 1)
	}
	if err := unix.Bind(fd, &local); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), "rtnetlink"), nil
}

// receive returns when the socket fails. A buffer overflow loses events, but the socket stays usable.
func receive(socket *os.File, handle func(event)) {
	buffer := make([]byte, eventBufferBytes)
	for {
		size, err := socket.Read(buffer)
		if err != nil && !errors.Is(err, unix.ENOBUFS) {
			return
		}
		for _, e := range parseEvents(buffer[:size]) {
			handle(e)
		}
	}
}

// parseEvents gives the zero event for what is empty, cut short or malformed.
func parseEvents(data []byte) (events []event) {
	for len(data) >= unix.NLMSG_HDRLEN {
		size, kind := int(binary.NativeEndian.Uint32(data)), binary.NativeEndian.Uint16(data[4:])
		if size < unix.NLMSG_HDRLEN || size > len(data) {
			return append(events, event{})
		}
		events = append(events, parseEvent(kind, data[unix.NLMSG_HDRLEN:size]))
		data = data[min((size+3)&^3, len(data)):]
	}
	if len(events) == 0 {
		return []event{{}}
	}
	return events
}

const (
	netconfHeaderSize = 4
	netconfLink       = 1
	netconfForwarding = 2
	netconfRPFilter   = 3
)

func parseEvent(kind uint16, body []byte) event {
	e := event{kind: kind}
	switch kind {
	case unix.RTM_NEWLINK, unix.RTM_DELLINK:
		driver := string(attribute(attribute(body, unix.SizeofIfInfomsg, unix.IFLA_LINKINFO), 0, nl.IFLA_INFO_KIND))
		isBridgePort := len(body) > 0 && body[0] == unix.AF_BRIDGE
		e.podSide = driver == "veth\x00" || driver == "netkit\x00" || isBridgePort
		fallthrough
	case unix.RTM_NEWADDR, unix.RTM_DELADDR, unix.RTM_NEWNEIGH, unix.RTM_DELNEIGH:
		e.link = integer(body[min(4, len(body)):])
	case unix.RTM_NEWROUTE, unix.RTM_DELROUTE:
		e.link = integer(attribute(body, unix.SizeofRtMsg, unix.RTA_OIF))
	case unix.RTM_NEWNETCONF, unix.RTM_DELNETCONF:
		e.link = max(0, integer(attribute(body, netconfHeaderSize, netconfLink)))
	}
	return e
}

// attribute returns the value of a netlink attribute that follows the message's header, or nil.
func attribute(message []byte, headerSize int, want uint16) []byte {
	for rest := message[min(headerSize, len(message)):]; len(rest) >= syscall.SizeofRtAttr; {
		size := int(binary.NativeEndian.Uint16(rest))
		if size < syscall.SizeofRtAttr || size > len(rest) {
			break
		}
		if binary.NativeEndian.Uint16(rest[2:])&nl.NLA_TYPE_MASK == want {
			return rest[syscall.SizeofRtAttr:size]
		}
		rest = rest[min((size+3)&^3, len(rest)):]
	}
	return nil
}

func integer(value []byte) int {
	if len(value) < 4 {
		return 0
	}
	return int(int32(binary.NativeEndian.Uint32(value)))
}
