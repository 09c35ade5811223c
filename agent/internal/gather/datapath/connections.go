//go:build linux

package datapath

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/nodewhy/nodewhy/agent/internal/firewall"
	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

const (
	// The whole table is read, so the pause between two readings grows with it.
	conntrackPeriod         = time.Minute
	conntrackPeriodPerEntry = 5 * time.Millisecond
	insertWindow            = time.Minute
	maxUnanswered           = 16
	// maxTracked bounds the servers, clients and flows that one reading keeps in memory.
	maxTracked = 1024
	// The kernel tries only so many ports, so it fails before the very last one is taken.
	fullPercent = 90
	// A rule with fewer ports than minPortRange pins a port on purpose.
	minPortRange = 8
)

var (
	protocolNames = map[uint8]string{firewall.TCP: "TCP", firewall.UDP: "UDP"}
	// defaultSourcePorts is what the kernel chooses from where a rule gives no range.
	defaultSourcePorts = facts.SNATPortRange{First: 1024, Last: 65535}
)

type connectionReader struct {
	inserts history
	listed  time.Time
	// expiries is when each flow to a vacant address would have ended, as of the last listing.
	expiries map[tuple]time.Time
}

func (r *connectionReader) read(_ context.Context, snapshot *facts.Snapshot) facts.Fact[facts.Connections] {
	// Asking on a host without conntrack would load its module.
	table, isLoaded := snapshot.Counters.Value.Conntrack.Get()
	if !isLoaded || !snapshot.Links.IsPresent() {
		return gather.Inherit[facts.Connections](snapshot.Links)
	}
	failed, err := failedInserts()
	if err != nil {
		return facts.Absent[facts.Connections](fmt.Sprintf("conntrack can't be read over netlink: %v", err))
	}
	result := snapshot.Connections.Value
	counter := r.inserts.add(snapshot.Time, failed, insertWindow)
	result.FailedInserts = failed
	// A single look has only the count since the boot.
	mayBeFailing := counter.Increase > 0 || failed > 0 && counter.Over < insertWindow

	ranges := slices.DeleteFunc(append(slices.Clone(snapshot.NATTargets.Value.SourcePorts), defaultSourcePorts),
		func(ports facts.SNATPortRange) bool {
			return ports.Size() < minPortRange || !isFull(ports, table.Count)
		})
	if !mayBeFailing {
		ranges, result.FullRanges = nil, nil
	}
	suspectsFault := len(ranges)+len(r.expiries)+len(result.FullRanges) > 0
	if snapshot.Connections.IsPresent() && time.Since(r.listed) < conntrackPause(table.Count, suspectsFault) {
		return facts.Present(result)
	}
	s := connectionSummary{
		pods: newPodAddresses(snapshot), ranges: ranges, before: r.expiries, expiries: map[tuple]time.Time{}, ports: map[tuple]*portUse{},
	}
	r.listed = time.Now()
	if err := eachConnection(s.add); err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) {
		return facts.Unreadable[facts.Connections](fmt.Errorf("listing conntrack's entries: %w", err))
	}
	r.expiries = s.expiries
	result.Unanswered, result.Stale, result.FullRanges = s.unanswered, s.stale, s.fullRanges()
	return facts.Present(result)
}

// conntrackPause does not grow on a quiet node, because a rule that lasts only a moment can leave a stale entry.
func conntrackPause(entries int, suspectsFault bool) time.Duration {
	pause := max(conntrackPeriod, time.Duration(entries)*conntrackPeriodPerEntry)
	if suspectsFault {
		return pause / faultSpeedup
	}
	return pause
}

func isFull(ports facts.SNATPortRange, used int) bool { return used*100 >= ports.Size()*fullPercent }

// connectionSummary is what one listing of the table keeps.
type connectionSummary struct {
	pods              podAddresses
	ranges            []facts.SNATPortRange
	before, expiries  map[tuple]time.Time
	unanswered, stale []facts.Connection
	// ports is by server and translated source address.
	ports map[tuple]*portUse
}

type portUse struct {
	// inRange counts the ports in each of the summary's ranges.
	inRange []int
	total   int
	clients map[netip.Addr]int
}

func (s *connectionSummary) add(e conntrackEntry) {
	connection := facts.Connection{Protocol: protocolNames[e.original.protocol], From: e.original.from.Addr(), To: e.original.to, Server: e.reply.from}
	if connection.Protocol == "" {
		return
	}
	if e.status&statusSeenReply == 0 && s.pods.sandboxOf[connection.From] != "" && len(s.unanswered) < maxUnanswered {
		s.unanswered = appendNew(s.unanswered, connection)
	}
	// A TCP client gives up by itself. A UDP one keeps its entry alive for as long as it sends.
	isTranslatedUDP := e.original.protocol == firewall.UDP && e.status&statusDNAT != 0
	if isTranslatedUDP && len(s.expiries) < maxTracked && s.pods.isVacant(connection.Server.Addr()) {
		const rounding = 2 * time.Second
		s.expiries[e.original] = time.Now().Add(e.timeout)
		before, wasThere := s.before[e.original]
		if wasThere && s.expiries[e.original].Sub(before) > rounding && len(s.stale) < maxExamples {
			s.stale = appendNew(s.stale, connection)
		}
	}
	if e.status&statusSNAT != 0 && len(s.ranges) > 0 {
		s.countPort(e)
	}
}

// countPort may pass over servers that come late in the table. One that has most of the entries comes early.
func (s *connectionSummary) countPort(e conntrackEntry) {
	key := tuple{protocol: e.reply.protocol, from: netip.AddrPortFrom(e.reply.to.Addr(), 0), to: e.reply.from}
	use := s.ports[key]
	if use == nil {
		if len(s.ports) >= maxTracked {
			return
		}
		use = &portUse{inRange: make([]int, len(s.ranges)), clients: map[netip.Addr]int{}}
		s.ports[key] = use
	}
	use.total++
	for i, ports := range s.ranges {
		if port := e.reply.to.Port(); ports.First <= port && port <= ports.Last {
			use.inRange[i]++
		}
	}
	if client := e.original.from.Addr(); s.pods.sandboxOf[client] != "" {
		use.clients[client]++
	}
}

func (s *connectionSummary) fullRanges() (full []facts.FullPortRange) {
	for key, use := range s.ports {
		for i, ports := range s.ranges {
			// If many ports are outside a range, its rule is not the one that translates these connections.
			if used := use.inRange[i]; isFull(ports, used) && used*2 > use.total {
				clients := xslices.Sorted(maps.Keys(use.clients), func(a, b netip.Addr) int {
					return cmp.Or(use.clients[b]-use.clients[a], a.Compare(b))
				})
				full = append(full, facts.FullPortRange{
					Protocol: protocolNames[key.protocol], Source: key.from.Addr(), Server: key.to, Range: ports, Used: used,
					Clients: first(clients, maxExamples),
				})
				break
			}
		}
	}
	xslices.Sort(full, func(a, b facts.FullPortRange) int { return a.Server.Compare(b.Server) })
	return first(full, maxExamples)
}
