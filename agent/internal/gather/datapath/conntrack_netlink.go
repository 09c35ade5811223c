//go:build linux

package datapath

import (
	"encoding/binary"
	"net/netip"
	"time"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/agent/internal/netlinkcall"
)

// The netlink library holds the whole table in memory, and does not report an entry's status. So entries are read here, one by one.

// Numbers of uapi/linux/netfilter/nfnetlink_conntrack.h and nf_conntrack_common.h.
const (
	conntrackGetStats     = 4
	conntrackInsertFailed = 9

	statusSeenReply = 1 << 1
	statusSNAT      = 1 << 4
	statusDNAT      = 1 << 5
)

// tuple is one direction of a connection.
type tuple struct {
	protocol uint8
	from, to netip.AddrPort
}

type conntrackEntry struct {
	original, reply tuple
	status          uint32
	timeout         time.Duration
}

func dumpConntrack(command int, each func(attributes []byte)) error {
	request := nl.NewNetlinkRequest(unix.NFNL_SUBSYS_CTNETLINK<<8|command, unix.NLM_F_DUMP)
	request.AddData(&nl.Nfgenmsg{NfgenFamily: unix.AF_UNSPEC})
	return netlinkcall.Each(unix.NETLINK_NETFILTER, request, func(message []byte) {
		each(message[min(nl.SizeofNfgenmsg, len(message)):])
	})
}

// failedInserts adds up the count of each CPU.
func failedInserts() (total uint64, err error) {
	err = dumpConntrack(conntrackGetStats, func(m []byte) { total += uint64(bigEndian(attribute(m, 0, conntrackInsertFailed))) })
	return total, err
}

func eachConnection(each func(conntrackEntry)) error {
	return dumpConntrack(nl.IPCTNL_MSG_CT_GET, func(m []byte) {
		each(conntrackEntry{
			original: parseTuple(attribute(m, 0, nl.CTA_TUPLE_ORIG)), reply: parseTuple(attribute(m, 0, nl.CTA_TUPLE_REPLY)),
			status:  bigEndian(attribute(m, 0, nl.CTA_STATUS)),
			timeout: time.Duration(bigEndian(attribute(m, 0, nl.CTA_TIMEOUT))) * time.Second,
		})
	})
}

func parseTuple(attributes []byte) tuple {
	addresses, ports := attribute(attributes, 0, nl.CTA_TUPLE_IP), attribute(attributes, 0, nl.CTA_TUPLE_PROTO)
	end := func(ipv4, ipv6, port uint16) netip.AddrPort {
		ip := attribute(addresses, 0, ipv4)
		if ip == nil {
			ip = attribute(addresses, 0, ipv6)
		}
		return netip.AddrPortFrom(address(ip), uint16(bigEndian(attribute(ports, 0, port))))
	}
	return tuple{
		protocol: uint8(bigEndian(attribute(ports, 0, nl.CTA_PROTO_NUM))),
		from:     end(nl.CTA_IP_V4_SRC, nl.CTA_IP_V6_SRC, nl.CTA_PROTO_SRC_PORT),
		to:       end(nl.CTA_IP_V4_DST, nl.CTA_IP_V6_DST, nl.CTA_PROTO_DST_PORT),
	}
}

// bigEndian reads a number of up to four bytes.
func bigEndian(value []byte) uint32 {
	var padded [4]byte
	copy(padded[max(0, len(padded)-len(value)):], value)
	return binary.BigEndian.Uint32(padded[:])
}
