//go:build linux

package datapath

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/internal/testkit"
)

func TestOverlayIsHeldAgainstItself(t *testing.T) {
	if !testkit.OwnNetwork(t) {
		return
	}
	n := newFlannelNode(t)
	n.addPeers(1, 6)
	route, _, _ := n.peer(1)
	_, neighbor, _ := n.peer(2)
	_, _, entry := n.peer(3)
	_, _, stale := n.peer(9)
	must(t, errors.Join(netlink.RouteDel(route), netlink.NeighDel(neighbor), netlink.NeighDel(entry), netlink.NeighSet(stale)))
	// DirectRouting moves a peer to the uplink, and may leave its neighbour entry behind.
	direct, _, _ := n.peer(4)
	must(t, netlink.RouteReplace(&netlink.Route{Dst: direct.Dst, Gw: net.IPv4(192, 168, 77, 14)}))
	must(t, netlink.RouteAdd(&netlink.Route{Dst: ipNet("172.30.0.0/24"), Gw: net.IPv4(192, 168, 77, 1)}))

	routes := gatherOnce(t, ownRoot(t)).Routes
	var got []string
	for _, p := range routes.Value.Peers {
		got = append(got, fmt.Sprintf("%s: %d routes, %d sampled, %d incomplete", p.Link, p.Routes, len(p.Sample), p.Incomplete))
		for _, e := range p.Examples {
			got = append(got, fmt.Sprintf("%s route=%t neighbour=%t", e.Via, e.Subnet.IsValid(), e.MAC != ""))
		}
	}
	want := []string{
		"eth0: 1 routes, 1 sampled, 0 incomplete", "flannel.1: 4 routes, 2 sampled, 3 incomplete",
		"10.224.2.0 route=true neighbour=false", "10.224.3.0 route=true neighbour=true", "10.224.1.0 route=false neighbour=true",
	}
	if diff := cmp.Diff(want, got); diff != "" || !slices.Equal(routes.Value.DefaultLinks, []string{"eth0"}) || routes.Value.NoLocalRule {
		t.Errorf("%s\n%+v", diff, routes)
	}
}

func TestBridgeIsHeldAgainstItsRoutes(t *testing.T) {
	if !testkit.OwnNetwork(t) {
		return
	}
	route := netlink.Route{LinkIndex: newFlannelNode(t).bridge.Attrs().Index, Dst: ipNet("10.224.0.0/24"), Scope: netlink.SCOPE_LINK}
	expect := func(want string) {
		t.Helper()
		if got := fmt.Sprint(gatherOnce(t, ownRoot(t)).Routes.Value.BridgeUnrouted); got != want {
			t.Errorf("unrouted: %s, want %s", got, want)
		}
	}
	expect("[]")
	must(t, netlink.RouteDel(&route))
	expect("[10.224.0.0/24]")
	route.Table = 100 // as in a VRF
	must(t, netlink.RouteAdd(&route))
	expect("[]")
}

func TestRoutedPodsAndTheirRules(t *testing.T) {
	if !testkit.OwnNetwork(t) {
		return
	}
	for i, pod := range []string{"10.0.0.9/32", "10.0.0.5/32"} {
		link := addLink(t, &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: fmt.Sprint("eni", i)}, PeerName: fmt.Sprint("pod", i)}, "")
		must(t, netlink.RouteAdd(&netlink.Route{LinkIndex: link.Attrs().Index, Dst: ipNet(pod), Scope: netlink.SCOPE_LINK}))
	}
	toPod, local := netlink.NewRule(), netlink.NewRule()
	toPod.Dst, toPod.Table, local.Table = ipNet("10.0.0.9/32"), unix.RT_TABLE_MAIN, unix.RT_TABLE_LOCAL
	must(t, errors.Join(netlink.RuleAdd(toPod), netlink.RuleDel(local)))
	must(t, os.WriteFile("/proc/sys/net/ipv4/conf/eni0/forwarding", []byte("1"), 0))
	must(t, os.WriteFile("/proc/sys/net/ipv4/conf/eni1/forwarding", []byte("0"), 0))
	must(t, os.WriteFile("/proc/sys/net/ipv4/conf/eni1/rp_filter", []byte("2"), 0))

	s := gatherOnce(t, ownRoot(t))
	if got, want := fmt.Sprint(s.Routes.Value.Pods), "[{10.0.0.9 eni0 true} {10.0.0.5 eni1 false}]"; got != want || !s.Routes.Value.NoLocalRule {
		t.Errorf("got %+v, want %s and no local rule", s.Routes, want)
	}
	on, _ := s.Links.Value.Named("eni0")
	off, _ := s.Links.Value.Named("eni1")
	if on.NoForwarding || !off.NoForwarding || off.RPFilter != 2 {
		t.Errorf("got %+v and %+v", on, off)
	}
}

const manyRoutes = 500

// followed is a routeReader that gets notifications.
type followed struct {
	*routeReader
	flannelNode
	snapshot *facts.Snapshot
	dumps    int
}

func follow(t *testing.T, wake func()) *followed {
	f := &followed{routeReader: &routeReader{kernel: realKernel(), seed: maphash.MakeSeed()}, flannelNode: newFlannelNode(t)}
	f.addPeers(1, manyRoutes)
	f.snapshot = gatherOnce(t, ownRoot(t))
	dump := f.kernel.routes
	f.kernel.routes = func(family int, each func(netlink.Route) bool) error { f.dumps++; return dump(family, each) }
	go f.follow(t.Context(), wake)
	eventually(t, "a reading to be kept", func() bool { before := f.dumps; return f.routes() == manyRoutes && f.dumps == before })
	return f
}

func (f *followed) routes() int {
	routes, err := f.read(f.Context(), f.snapshot)
	must(f, err)
	return routes.Peers[0].Routes
}

func TestKeptRoutesFollowTheKernel(t *testing.T) {
	if !testkit.OwnNetwork(t) {
		return
	}
	f := follow(t, func() {})
	route, _, _ := f.peer(7)
	must(t, netlink.RouteDel(route))
	eventually(t, "the deleted route to show", func() bool { return f.routes() == manyRoutes-1 })
	// The kernel does not announce these routes' end.
	must(t, errors.Join(netlink.LinkSetDown(f.overlay), netlink.LinkSetUp(f.overlay)))
	eventually(t, "the bounce to show", func() bool { return f.routes() == 0 })
}

func TestOverflowIsSurvived(t *testing.T) {
	if !testkit.OwnNetwork(t) {
		return
	}
	var stall sync.Mutex
	f := follow(t, func() { stall.Lock(); defer stall.Unlock() })
	stall.Lock()
	route, _, _ := f.peer(7)
	for !overflowed(t) {
		for range 100 {
			must(t, errors.Join(netlink.RouteDel(route), netlink.RouteAdd(route)))
		}
	}
	must(t, netlink.RouteDel(route)) // its notification is lost
	stall.Unlock()
	eventually(t, "the truth", func() bool { return f.routes() == manyRoutes-1 })
	must(t, netlink.RouteAdd(route))
	eventually(t, "notifications to work again", func() bool { return f.routes() == manyRoutes && f.complete.Load() })
}

// overflowed reports whether the kernel has dropped a notification in this namespace.
func overflowed(t *testing.T) bool {
	text, err := os.ReadFile("/proc/net/netlink")
	must(t, err)
	rows := strings.Split(strings.TrimSpace(string(text)), "\n")
	return slices.ContainsFunc(rows[1:], func(row string) bool {
		drops, err := column(strings.Fields(rows[0]), strings.Fields(row), "Drops", 10)
		must(t, err)
		return drops > 0
	})
}

func TestPodChurnWakesNothing(t *testing.T) {
	if !testkit.OwnNetwork(t) {
		return
	}
	must(t, os.WriteFile("/proc/sys/net/ipv4/conf/all/forwarding", []byte("1"), 0))
	_ = os.WriteFile("/proc/sys/net/ipv6/conf/default/disable_ipv6", []byte("1"), 0) // link-local addresses arrive in their own time
	n := newFlannelNode(t)
	reader := &linkReader{root: ownRoot(t), kernel: realKernel()}
	_, err := reader.read(t.Context(), &facts.Snapshot{})
	must(t, err)
	var wakes atomic.Int64
	go reader.follow(t.Context(), func() { wakes.Add(1) })
	eventually(t, "the subscription", reader.complete.Load)

	const pods = 50
	before := wakes.Load()
	for i := range pods {
		veth := addLink(t, &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: fmt.Sprint("veth", i)}, PeerName: fmt.Sprint("pod", i)}, "")
		must(t, netlink.LinkDel(veth))
	}
	churned := wakes.Load()
	must(t, netlink.LinkSetDown(n.overlay))
	eventually(t, "the overlay's change to wake the source", func() bool { return wakes.Load() > churned })
	if got := wakes.Load() - before; got > pods/5 {
		t.Errorf("%d wakes for %d pods", got, pods)
	}
}

func TestInterruptedDumps(t *testing.T) {
	interruptions := 0
	k := kernel{
		links: func() ([]netlink.Link, error) {
			if interruptions--; interruptions >= 0 {
				return nil, netlink.ErrDumpInterrupted
			}
			return []netlink.Link{&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "eth0"}}}, nil
		},
		addresses: func() ([]netlink.Addr, error) { return nil, nil },
		netconf:   func() ([][]byte, error) { return nil, nil },
	}
	interruptions = 3
	if links, err := (&linkReader{kernel: k}).read(t.Context(), &facts.Snapshot{}); err != nil || len(links.All) != 1 {
		t.Errorf("after a few interruptions: %+v, %v", links, err)
	}
	interruptions = 1 << 30
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if links, err := (&linkReader{kernel: k}).read(ctx, &facts.Snapshot{}); !errors.Is(err, netlink.ErrDumpInterrupted) {
		t.Errorf("a dump that never completes gave %+v, %v", links, err)
	}
}

// BenchmarkSweep grows a node tenfold, and reads all of this package's sources:
// once from nothing, and then again and again with nothing changed.
func BenchmarkSweep(b *testing.B) {
	if _, err := exec.LookPath("iptables-nft-restore"); err != nil {
		b.Skip(err)
	}
	if !testkit.OwnNetwork(b) {
		return
	}
	n, root, had := newFlannelNode(b), ownRoot(b), 0
	for _, pods := range []int{25, 250} {
		peers, rules := 20*pods, 200*pods
		for i := had; i < pods; i++ {
			n.addPod(i)
		}
		n.addPeers(1+20*had, peers)
		loadRules(b, rules)
		had = pods
		measure := func(name string, sweep func(*testing.B) *facts.Snapshot) {
			b.Run(fmt.Sprintf("pods=%d,peers=%d,rules=%d/%s", pods, peers, rules, name), func(b *testing.B) {
				user, system := cpuMilliseconds(b)
				for b.Loop() {
					if s := sweep(b); len(s.Firewall.Value.Flows) == 0 || s.Routes.Value.Peers[0].Routes != peers {
						b.Fatalf("the sweep gave up: %+v", s.Sources)
					}
				}
				userAfter, systemAfter := cpuMilliseconds(b)
				b.ReportMetric((userAfter-user)/float64(b.N), "user-ms/op")
				b.ReportMetric((systemAfter-system)/float64(b.N), "kernel-ms/op")
			})
		}
		measure("first", func(b *testing.B) *facts.Snapshot { return gatherOnce(b, root) })
		g := newGatherer(b, root)
		for range 3 { // until the subscriptions have started
			g.Once(b.Context())
		}
		measure("unchanged", func(b *testing.B) *facts.Snapshot { return g.Once(b.Context()) })
	}
}

func cpuMilliseconds(b *testing.B) (user, system float64) {
	var usage unix.Rusage
	must(b, unix.Getrusage(unix.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano()) / 1e6, float64(usage.Stime.Nano()) / 1e6
}

// loadRules puts every rule on the forward path, which is the worst case.
func loadRules(b *testing.B, count int) {
	var rules strings.Builder
	rules.WriteString("*filter\n")
	for i := range count {
		fmt.Fprintf(&rules, "-A FORWARD -d 10.96.%d.%d/32 -p tcp --dport 80 -j REJECT\n", i/256, i%256)
	}
	load := exec.Command("iptables-nft-restore")
	load.Stdin = strings.NewReader(rules.String() + "COMMIT\n")
	if output, err := load.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
}
