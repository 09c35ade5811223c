//go:build linux

package leads

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/nodewhy/nodewhy/agent/internal/gather/probe/packet"
	"github.com/nodewhy/nodewhy/agent/internal/gather/tc"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

const (
	lossWindow = time.Minute
	// minLost leaves out the few frames of other protocols, such as LLDP, that a card counts as dropped.
	minLost   = 5
	maxLosses = 8
)

// counters are totals, by what each says of the packets that it counts.
type counters map[string]uint64

// lossMeter has the readings of the last window, the oldest first.
type lossMeter []counterReading

type counterReading struct {
	at     time.Time
	totals counters
}

// add returns the counters that have risen within the window.
func (m *lossMeter) add(at time.Time, now counters) (losses []facts.CountedLoss) {
	*m = slices.DeleteFunc(*m, func(r counterReading) bool { return at.Sub(r.at).Abs() > lossWindow })
	if len(*m) == 0 || at.Sub((*m)[len(*m)-1].at) >= shortestInterval {
		*m = append(*m, counterReading{at, now})
	}
	for what, total := range now {
		oldest, found := xslices.Find(*m, func(r counterReading) bool { _, has := r.totals[what]; return has })
		if found && total >= oldest.totals[what]+minLost {
			losses = append(losses, facts.CountedLoss{What: what, Count: total - oldest.totals[what], Over: at.Sub(oldest.at)})
		}
	}
	xslices.Sort(losses, func(a, b facts.CountedLoss) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.What, b.What))
	})
	return losses[:min(len(losses), maxLosses)]
}

// readCounters reads the host, the witness, and the pods on this node that a bad probe goes to. It leaves out what it can't read.
func readCounters(root *host.Root, known *facts.Snapshot, bad []facts.Probe) counters {
	c, links := counters{}, hostLinks(known)
	c.addProtocols("on the host")
	c.addBacklog(root)
	for _, sandbox := range known.Pods.Value.Sandboxes {
		isTarget := slices.ContainsFunc(bad, func(probe facts.Probe) bool { return slices.Contains(sandbox.Addresses(), probe.To.Addr()) })
		if sandbox.Ready && sandbox.NetNS != "" && !sandbox.HostNetwork && (isTarget || sandbox.ID == known.Witness.Value.SandboxID) {
			c.addPod(root, sandbox)
			wiring := xslices.FindOrZero(known.Wiring.Value, func(w facts.PodWiring) bool { return w.SandboxID == sandbox.ID })
			if link, found := known.Links.Value.Named(wiring.Host.Name); found {
				links = append(links, link)
			}
		}
	}
	qdiscs, _ := netlink.QdiscList(nil)
	for _, link := range links {
		c.addLink(link, qdiscs)
	}
	return c
}

func (c counters) addLink(known facts.Link, qdiscs []netlink.Qdisc) {
	for _, qdisc := range qdiscs {
		attrs, q := qdisc.Attrs(), tc.Describe(qdisc)
		if attrs.LinkIndex == known.Index && attrs.Statistics != nil && attrs.Statistics.Queue != nil {
			c[fmt.Sprintf("were dropped by the qdisc %s %s on %s", q.Kind, q.Handle, known.Name)] += uint64(attrs.Statistics.Queue.Drops)
		}
	}
	link, err := netlink.LinkByIndex(known.Index)
	if err != nil || link.Attrs().Statistics == nil {
		return
	}
	stats := link.Attrs().Statistics
	c["were dropped as "+known.Name+" received them (rx_dropped)"] = stats.RxDropped
	c["arrived damaged on "+known.Name+" (rx_errors)"] = stats.RxErrors
	c["found the receive ring of "+known.Name+" full (rx_missed_errors, rx_fifo_errors)"] = stats.RxMissedErrors + stats.RxFifoErrors
	c["were dropped as "+known.Name+" sent them (tx_dropped)"] = stats.TxDropped
	c["could not be sent by "+known.Name+" (tx_errors)"] = stats.TxErrors
}

// addBacklog adds up the second column, of which each CPU has a hexadecimal row.
func (c counters) addBacklog(root *host.Root) {
	text, _ := root.ReadFile("/proc/net/softnet_stat")
	for line := range strings.Lines(string(text)) {
		var processed, dropped uint64
		if _, err := fmt.Sscanf(line, "%x %x", &processed, &dropped); err == nil {
			c["found a CPU's backlog full (net.core.netdev_max_backlog)"] += dropped
		}
	}
}

func (c counters) addPod(root *host.Root, sandbox facts.Sandbox) {
	path, err := root.Resolve(sandbox.NetNS)
	if err != nil {
		return
	}
	namespace, err := packet.OpenNamespace(path)
	if err != nil {
		return
	}
	defer namespace.Close()
	namespace.Do(func() { c.addProtocols("in the pod " + sandbox.Namespace + "/" + sandbox.Name) })
}

// protocolCounters are named as nstat names them.
var protocolCounters = map[string]string{
	"TcpExtListenOverflows":     "found a server's listen queue full",
	"TcpExtTCPBacklogDrop":      "found a TCP socket's backlog full",
	"TcpExtTCPReqQFullDrop":     "found a server's SYN queue full",
	"TcpExtIPReversePathFilter": "were dropped by rp_filter",
	"TcpInCsumErrors":           "had a bad TCP checksum",
	"UdpRcvbufErrors":           "found a UDP socket's receive buffer full",
	"UdpInCsumErrors":           "had a bad UDP checksum",
	"IpInHdrErrors":             "had a bad IP header, or no TTL left",
	"IpReasmFails":              "could not be put together from their fragments",
	"IpFragFails":               "were too large, and could not be fragmented",
}

// addProtocols reads the namespace of the calling thread. Each row of names is followed by a row of values.
func (c counters) addProtocols(where string) {
	for _, file := range []string{"snmp", "netstat"} {
		text, _ := os.ReadFile("/proc/thread-self/net/" + file)
		for rows := range slices.Chunk(strings.Split(string(text), "\n"), 2) {
			names, values := strings.Fields(rows[0]), strings.Fields(rows[len(rows)-1])
			for i := 1; i < min(len(names), len(values)); i++ {
				name := strings.TrimSuffix(names[0], ":") + names[i]
				if total, err := strconv.ParseUint(values[i], 10, 64); err == nil && protocolCounters[name] != "" {
					c[fmt.Sprintf("%s %s (%s)", protocolCounters[name], where, name)] = total
				}
			}
		}
	}
}
