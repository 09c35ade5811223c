// Package sockettable parses the kernel's tables of TCP sockets, /proc/net/tcp and tcp6.
package sockettable

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"strconv"
	"strings"
)

const (
	// MaxListeners bounds a list of them.
	MaxListeners = 50_000
	// rowBytes is a little over one row of /proc/net/tcp6.
	rowBytes = 256
)

// Socket is a listening socket. A process that holds it has a descriptor that links to "socket:[Inode]".
type Socket struct {
	Address netip.AddrPort
	Inode   string
}

// ErrTooMany is the error past MaxListeners.
var ErrTooMany = fmt.Errorf("more than %d listeners", MaxListeners)

var errRow = errors.New("a row is not in the kernel's format")

// Listeners stops at the first connection. The kernel lists listeners
// first, and small reads spare it from walking the rest.
func Listeners(table io.Reader) ([]Socket, error) {
	const addressColumn, stateColumn, inodeColumn, listening = 1, 3, 9, "0A"
	var sockets []Socket
	rows := bufio.NewScanner(table)
	rows.Buffer(make([]byte, rowBytes), bufio.MaxScanTokenSize)
	rows.Scan()
	for rows.Scan() {
		row := strings.Fields(rows.Text())
		if len(row) <= inodeColumn {
			return nil, errRow
		}
		if row[stateColumn] != listening {
			break
		}
		address, ok := parseAddress(row[addressColumn])
		if !ok {
			return nil, errRow
		}
		sockets = append(sockets, Socket{address, row[inodeColumn]})
		if len(sockets) > MaxListeners {
			return nil, ErrTooMany
		}
	}
	return sockets, rows.Err()
}

// parseAddress reads an address printed as 32-bit words in the host's byte order.
func parseAddress(text string) (netip.AddrPort, bool) {
	addressText, portText, _ := strings.Cut(text, ":")
	words, wordsErr := hex.DecodeString(addressText)
	port, portErr := strconv.ParseUint(portText, 16, 16)
	for i := 0; i+4 <= len(words); i += 4 {
		binary.NativeEndian.PutUint32(words[i:], binary.BigEndian.Uint32(words[i:]))
	}
	address, ok := netip.AddrFromSlice(words)
	return netip.AddrPortFrom(address.Unmap(), uint16(port)), ok && wordsErr == nil && portErr == nil
}
