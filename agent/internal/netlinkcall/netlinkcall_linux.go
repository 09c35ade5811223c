// Package netlinkcall sends the netlink requests that the agent repeats at every sweep.
//
// The netlink library builds them. Its own Execute allocates 64 KiB for each read, which was a third of all that an idle agent allocated.
package netlinkcall

import (
	"bytes"
	"encoding/binary"
	"os"
	"sync"
	"syscall"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

var buffers = sync.Pool{New: func() any { return new([nl.RECEIVE_BUFFER_SIZE]byte) }}

// Each hands over the replies one by one; each may keep them. It returns nl.ErrDumpInterrupted after a dump that may be inconsistent.
func Each(protocol int, request *nl.NetlinkRequest, each func(reply []byte)) error {
	socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer unix.Close(socket)
	// A socket that is connected to the kernel takes messages from no process.
	if err := unix.Connect(socket, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return os.NewSyscallError("connect", err)
	}
	if _, err := unix.Write(socket, request.Serialize()); err != nil {
		return os.NewSyscallError("write", err)
	}
	var interrupted error
	for {
		messages, err := receive(socket)
		if err != nil {
			return err
		}
		for _, message := range messages {
			if message.Header.Flags&unix.NLM_F_DUMP_INTR != 0 {
				interrupted = nl.ErrDumpInterrupted
			}
			if kind := message.Header.Type; kind == unix.NLMSG_DONE || kind == unix.NLMSG_ERROR {
				return endOf(message, interrupted)
			}
			each(message.Data)
			if message.Header.Flags&unix.NLM_F_MULTI == 0 {
				return interrupted
			}
		}
	}
}

// All is Each for a short answer.
func All(protocol int, request *nl.NetlinkRequest) (replies [][]byte, err error) {
	err = Each(protocol, request, func(reply []byte) { replies = append(replies, reply) })
	return replies, err
}

func receive(socket int) ([]syscall.NetlinkMessage, error) {
	buffer := buffers.Get().(*[nl.RECEIVE_BUFFER_SIZE]byte)
	defer buffers.Put(buffer)
	// The kernel makes each reply within a call of ours, so there is never one to wait for.
	size, _, err := unix.Recvfrom(socket, buffer[:], unix.MSG_DONTWAIT)
	if err != nil {
		return nil, os.NewSyscallError("recvfrom", err)
	}
	return syscall.ParseNetlinkMessage(bytes.Clone(buffer[:(size+unix.NLMSG_ALIGNTO-1)&^(unix.NLMSG_ALIGNTO-1)]))
}

// endOf returns the error that an answer's last message holds, or else otherwise.
func endOf(last syscall.NetlinkMessage, otherwise error) error {
	var negated int32
	if _, err := binary.Decode(last.Data, binary.NativeEndian, &negated); err != nil || negated == 0 {
		return otherwise
	}
	return unix.Errno(-negated) //nolint:gosec // an errno is small
}
