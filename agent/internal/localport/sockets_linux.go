package localport

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"strconv"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/agent/internal/netlinkcall"
	"github.com/nodewhy/nodewhy/agent/internal/parse/sockettable"
)

// This file asks the kernel's sock_diag, as `ss` does. /proc/net/tcp would walk every connection of the host.

const stateEstablished, stateListen = 1, 10

// socketID is the kernel's struct inet_diag_sockid. Ports and addresses are in network byte order.
type socketID struct {
	LocalPort, RemotePort [2]byte
	Local, Remote         [16]byte
	Interface             uint32
	Cookie                [2]uint32
}

// diagRequest is struct inet_diag_req_v2.
type diagRequest struct {
	Family, Protocol, _, _ uint8
	States                 uint32
	ID                     socketID
}

// diagReply is struct inet_diag_msg. For a listener, Queued and Backlog describe the connections that wait to be accepted.
type diagReply struct {
	Family, State, _, Retransmits uint8
	ID                            socketID
	_, Queued, Backlog, _, Inode  uint32
}

func (r diagReply) inode() string { return strconv.FormatUint(uint64(r.Inode), 10) }

func (r diagReply) localAddress() netip.Addr {
	if r.Family == unix.AF_INET {
		return netip.AddrFrom4([4]byte(r.ID.Local[:]))
	}
	return netip.AddrFrom16(r.ID.Local).Unmap()
}

func query(flags int, family uint8, states uint32, local, remote netip.AddrPort) ([]diagReply, error) {
	const anyCookie = ^uint32(0)
	id := socketID{Cookie: [2]uint32{anyCookie, anyCookie}}
	binary.BigEndian.PutUint16(id.LocalPort[:], local.Port())
	binary.BigEndian.PutUint16(id.RemotePort[:], remote.Port())
	copy(id.Local[:], local.Addr().AsSlice())
	copy(id.Remote[:], remote.Addr().AsSlice())
	body, err := binary.Append(nil, binary.NativeEndian, diagRequest{
		Family: family, Protocol: unix.IPPROTO_TCP, States: states, ID: id,
	})
	if err != nil {
		return nil, err
	}
	request := nl.NewNetlinkRequest(nl.SOCK_DIAG_BY_FAMILY, flags)
	request.AddRawData(body)
	messages, err := netlinkcall.All(unix.NETLINK_SOCK_DIAG, request)
	replies := make([]diagReply, len(messages))
	for i, message := range messages {
		_, decodeErr := binary.Decode(message, binary.NativeEndian, &replies[i])
		err = errors.Join(err, decodeErr)
	}
	return replies, err
}

// findListener returns the socket that should get a connection to target. As in the kernel, an exact address beats a wildcard.
func findListener(target netip.AddrPort) (best listener, found bool, err error) {
	families := []uint8{unix.AF_INET6}
	if target.Addr().Is4() {
		families = append(families, unix.AF_INET) // an IPv6 wildcard serves IPv4 too, unless there is a better one
	}
	for _, family := range families {
		replies, err := query(unix.NLM_F_DUMP, family, 1<<stateListen, target, netip.AddrPort{})
		if err != nil {
			return listener{}, false, err
		}
		for _, reply := range replies {
			socket := listener{inode: reply.inode(), isFull: reply.Queued > reply.Backlog}
			if bound := reply.localAddress(); bound == target.Addr() {
				return socket, true, nil
			} else if bound.IsUnspecified() {
				best, found = socket, true
			}
		}
	}
	return best, found, nil
}

// hasServerEnd reports whether the other end of our connection is in this network namespace, at the address that we asked for.
func hasServerEnd(server, client netip.AddrPort) bool {
	_, found := FindConnection(server, client)
	return found
}

// Connection is the state of one end of a TCP connection.
type Connection struct {
	Inode         uint32
	IsEstablished bool
	// Retransmits counts those in a row.
	Retransmits uint8
}

// FindConnection looks one connection up. A dump, even with a filter, would walk the kernel's whole table.
func FindConnection(local, remote netip.AddrPort) (c Connection, found bool) {
	family := uint8(unix.AF_INET)
	if local.Addr().Is6() {
		family = unix.AF_INET6
	}
	// With no such connection, the kernel gives the listener.
	replies, err := query(0, family, ^uint32(0), local, remote)
	if err != nil || len(replies) != 1 || replies[0].State == stateListen {
		return c, false
	}
	return Connection{replies[0].Inode, replies[0].State == stateEstablished, replies[0].Retransmits}, true
}

// Listeners lists the listening TCP sockets of this network namespace.
func Listeners() (sockets []sockettable.Socket, err error) {
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		replies, err := query(unix.NLM_F_DUMP, family, 1<<stateListen, netip.AddrPort{}, netip.AddrPort{})
		if err != nil {
			return nil, err
		}
		if len(sockets)+len(replies) > sockettable.MaxListeners {
			return nil, sockettable.ErrTooMany
		}
		for _, reply := range replies {
			address := netip.AddrPortFrom(reply.localAddress(), binary.BigEndian.Uint16(reply.ID.LocalPort[:]))
			sockets = append(sockets, sockettable.Socket{Address: address, Inode: reply.inode()})
		}
	}
	return sockets, nil
}
