package firewall

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/agent/internal/netlinkcall"
)

// The nftables libraries leave out expressions that they don't know, which
// would turn "drop if X" into "drop". So rules are decoded here.

// attrs is a run of netlink attributes. What is missing or malformed reads as empty.
type attrs []byte

const attrTypeMask = 0x3fff

func (a attrs) all() iter.Seq2[uint16, attrs] {
	return func(yield func(uint16, attrs) bool) {
		for rest := a; len(rest) >= 4; {
			size := int(binary.NativeEndian.Uint16(rest))
			if size < 4 || size > len(rest) || !yield(binary.NativeEndian.Uint16(rest[2:])&attrTypeMask, rest[4:size]) {
				return
			}
			rest = rest[min((size+3)&^3, len(rest)):]
		}
	}
}

func (a attrs) get(want uint16) attrs {
	for kind, value := range a.all() {
		if kind == want {
			return value
		}
	}
	return nil
}

func (a attrs) has(kind uint16) bool { return a.get(kind) != nil }

func (a attrs) text(kind uint16) string { return cString(a.get(kind)) }

func (a attrs) number(kind uint16) uint32 {
	if value := a.get(kind); len(value) == 4 {
		return binary.BigEndian.Uint32(value)
	}
	return 0
}

// value is the constant in an nft_data attribute.
func (a attrs) value(kind uint16) []byte { return a.get(kind).get(unix.NFTA_DATA_VALUE) }

func cString(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}

// request is one nfnetlink query.
type request struct {
	subsystem, command int
	family             uint8
	dump               bool
	attrs              []*nl.RtAttr
}

// transport sends a request, and passes each message of the answer on.
type transport func(r request, each func(family uint8, message attrs)) error

func textAttr(kind int, text string) *nl.RtAttr { return nl.NewRtAttr(kind, nl.ZeroTerminated(text)) }

func askKernel(r request, each func(uint8, attrs)) error {
	flags := unix.NLM_F_ACK
	if r.dump {
		flags = unix.NLM_F_DUMP
	}
	message := nl.NewNetlinkRequest(r.subsystem<<8|r.command, flags)
	message.AddData(&nl.Nfgenmsg{NfgenFamily: r.family})
	for _, attr := range r.attrs {
		message.AddData(attr)
	}
	return netlinkcall.Each(unix.NETLINK_NETFILTER, message, func(reply []byte) {
		if len(reply) >= nl.SizeofNfgenmsg {
			each(reply[0], slices.Clip(reply[nl.SizeofNfgenmsg:]))
		}
	})
}
