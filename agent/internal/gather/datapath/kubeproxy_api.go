//go:build linux

package datapath

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/agent/internal/discover"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/agent/internal/localport"
	"github.com/nodewhy/nodewhy/checks/facts"
)

// kube-proxy's health port says only whether it has applied the changes that it knows of. One that hears of none stays
// healthy for good. So its connection to the API server is looked at.

// maxRetransmits in a row take some seconds, which a working path never needs.
const maxRetransmits = 4

type proxyConnectionReader struct {
	root *host.Root
	// working is the connection that was last found to work. Asking for one socket costs far less than listing them all.
	working *netlink.Socket
}

func (r *proxyConnectionReader) read(_ context.Context, snapshot *facts.Snapshot) facts.Fact[facts.KubeProxyAPI] {
	process, runs := snapshot.Processes.Value.Named("kube-proxy")
	if !runs || !snapshot.Links.IsPresent() {
		return facts.Fact[facts.KubeProxyAPI]{}
	}
	last := snapshot.KubeProxyAPI.Value
	if last.PID == process.PID && last.Connected && r.stillWorks() {
		return snapshot.KubeProxyAPI
	}
	sockets, err := socketsOf(r.root, process.PID)
	if err != nil {
		return facts.Absent[facts.KubeProxyAPI](fmt.Sprintf("kube-proxy's connections can't be read: %v", err))
	}
	result := facts.KubeProxyAPI{PID: process.PID}
	if last.PID == process.PID {
		result.Server = last.Server
	}
	for _, socket := range sockets {
		id := socket.InetDiagMsg.ID
		isIncoming := slices.ContainsFunc(sockets, func(other *netlink.InetDiagTCPInfoResp) bool {
			return other.InetDiagMsg.State == netlink.TCP_LISTEN && other.InetDiagMsg.ID.SourcePort == id.SourcePort
		})
		if isIncoming {
			continue
		}
		result.Server = netip.AddrPortFrom(address(id.Destination), id.DestinationPort)
		// A proxy in between may accept the connection and have nothing behind it.
		if carriesData(socket.InetDiagMsg) && (socket.TCPInfo == nil || socket.TCPInfo.Bytes_received > 0) {
			r.working, result.Connected = socket.InetDiagMsg, true
			break
		}
	}
	return facts.Present(result)
}

func carriesData(socket *netlink.Socket) bool {
	return socket.State == netlink.TCP_ESTABLISHED && socket.Retrans < maxRetransmits
}

func (r *proxyConnectionReader) stillWorks() bool {
	id := r.working.ID
	now, found := localport.FindConnection(
		netip.AddrPortFrom(address(id.Source), id.SourcePort), netip.AddrPortFrom(address(id.Destination), id.DestinationPort))
	return found && now.Inode == r.working.INode && now.IsEstablished && now.Retransmits < maxRetransmits
}

// socketsOf returns the TCP sockets that a process has open.
func socketsOf(root *host.Root, pid int) (sockets []*netlink.InetDiagTCPInfoResp, err error) {
	var all []*netlink.InetDiagTCPInfoResp
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		found, err := netlink.SocketDiagTCPInfo(family)
		if err != nil && family == unix.AF_INET && !errors.Is(err, netlink.ErrDumpInterrupted) {
			return nil, err
		}
		all = append(all, found...)
	}
	files, err := root.ReadDir(discover.ProcessPath(pid, "fd"))
	if err != nil {
		return nil, err
	}
	isOpen := map[string]bool{}
	for _, file := range files {
		target, err := root.Readlink(discover.ProcessPath(pid, "fd/"+file.Name()))
		if err != nil && !host.IsAbsent(err) {
			return nil, err
		}
		isOpen[target] = true
	}
	return slices.DeleteFunc(all, func(socket *netlink.InetDiagTCPInfoResp) bool {
		return !isOpen[fmt.Sprintf("socket:[%d]", socket.InetDiagMsg.INode)]
	}), nil
}
