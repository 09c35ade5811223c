//go:build linux

package wiring

import (
	"encoding/binary"
	"errors"
	"sync"
	"syscall"

	"github.com/vishvananda/netlink"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// changeLog collects rtnetlink's notifications from the host, and from each namespace that has the other end of one
// of its links. Nothing waits on its socket: the notifications queue up in the kernel until the next reading.
type changeLog struct {
	fd     int
	isOpen bool
}

// changes is what was announced since the last reading.
type changes struct {
	// isComplete is false if a change may have been missed.
	isComplete bool
	// namespaces holds the IDs by which the host knows other namespaces, and hostLinks the indexes of its own links.
	namespaces, hostLinks map[int]bool
	// ownID gives the ID that the host has for itself. It usually has none, but some kernels then put it on its own notifications.
	ownID func() int
}

// take subscribes if need be. Where the kernel refuses that, the changes are never complete.
func (l *changeLog) take() changes {
	c := changes{isComplete: l.isOpen, namespaces: map[int]bool{}, hostLinks: map[int]bool{}, ownID: sync.OnceValue(ownNamespaceID)}
	if !l.isOpen {
		var err error
		l.fd, err = subscribe()
		l.isOpen = err == nil
		return c
	}
	// Each notification is a datagram of its own, and only its start matters. The limit keeps a flood from holding up the reading.
	const maxNotifications = 10_000
	message, control := make([]byte, indexOffset+4), make([]byte, unix.CmsgSpace(4))
	for range maxNotifications {
		size, controlSize, _, _, err := unix.Recvmsg(l.fd, message, control, 0)
		switch {
		case errors.Is(err, unix.EAGAIN):
			return c
		case errors.Is(err, unix.ENOBUFS):
			c.isComplete = false
		case err != nil:
			l.close()
			return changes{}
		case size == len(message):
			c.add(message, control[:controlSize])
		}
	}
	c.isComplete = false
	return c
}

// Offsets in a notification. Those of links, addresses, neighbours and tc all have the link's index at the same one.
const (
	typeOffset          = 4
	indexOffset         = unix.NLMSG_HDRLEN + 4
	neighborStateOffset = indexOffset + 4
)

func (c changes) add(message, control []byte) {
	kind := binary.NativeEndian.Uint16(message[typeOffset:])
	// Only a notification from another namespace comes with an ID.
	if given, _ := syscall.ParseSocketControlMessage(control); len(given) > 0 && len(given[0].Data) >= 4 {
		if id := int(int32(binary.NativeEndian.Uint32(given[0].Data))); id != c.ownID() {
			c.namespaces[id] = true
			return
		}
	}
	if kind != unix.RTM_NEWROUTE && kind != unix.RTM_DELROUTE {
		c.hostLinks[int(binary.NativeEndian.Uint32(message[indexOffset:]))] = true
	}
}

func ownNamespaceID() int {
	id, _ := netlink.GetNetNsIdByPid(unix.Getpid()) // -1 on an error
	return id
}

func (l *changeLog) close() {
	if l.isOpen {
		_ = unix.Close(l.fd)
	}
	l.isOpen = false
}

func subscribe() (int, error) {
	filter, err := withoutLearntNeighbors()
	if err != nil {
		return -1, err
	}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_ROUTE)
	if err != nil {
		return -1, err
	}
	const groups = unix.RTMGRP_LINK | unix.RTMGRP_NEIGH | unix.RTMGRP_TC |
		unix.RTMGRP_IPV4_IFADDR | unix.RTMGRP_IPV6_IFADDR | unix.RTMGRP_IPV4_ROUTE | unix.RTMGRP_IPV6_ROUTE
	err = errors.Join(
		unix.SetsockoptInt(fd, unix.SOL_NETLINK, unix.NETLINK_LISTEN_ALL_NSID, 1),
		unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, filter),
		unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: groups}),
	)
	if err != nil {
		return -1, errors.Join(err, unix.Close(fd))
	}
	return fd, nil
}

// withoutLearntNeighbors is a socket filter that drops the notifications of neighbour entries that are not permanent.
// Ordinary traffic makes those all the time.
func withoutLearntNeighbors() (*unix.SockFprog, error) {
	// A filter loads numbers in network byte order, and netlink writes them in the host's.
	loaded := func(value uint16) uint32 {
		return uint32(binary.BigEndian.Uint16(binary.NativeEndian.AppendUint16(nil, value)))
	}
	program, err := bpf.Assemble([]bpf.Instruction{
		bpf.LoadAbsolute{Off: typeOffset, Size: 2},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: loaded(unix.RTM_NEWNEIGH), SkipTrue: 1},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: loaded(unix.RTM_DELNEIGH), SkipFalse: 2},
		bpf.LoadAbsolute{Off: neighborStateOffset, Size: 2},
		bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: loaded(unix.NUD_PERMANENT), SkipFalse: 1},
		bpf.RetConstant{Val: ^uint32(0)},
		bpf.RetConstant{Val: 0},
	})
	if err != nil {
		return nil, err
	}
	filter := make([]unix.SockFilter, len(program))
	for i, instruction := range program {
		filter[i] = unix.SockFilter{Code: instruction.Op, Jt: instruction.Jt, Jf: instruction.Jf, K: instruction.K}
	}
	return &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}, nil
}
