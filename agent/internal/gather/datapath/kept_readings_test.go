//go:build linux

package datapath

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/gather/wiring"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/internal/testkit"
)

func TestKeptLinksFollowTheKernel(t *testing.T) {
	if !testkit.OwnNetwork(t) {
		return
	}
	reader, dumps := &linkReader{root: ownRoot(t), kernel: realKernel()}, 0
	reader.kernel.links = func() ([]netlink.Link, error) { dumps++; return netlink.LinkList() }
	go reader.follow(t.Context(), func() {})
	read := func() facts.Link {
		links, err := reader.read(t.Context(), &facts.Snapshot{})
		must(t, err)
		link, _ := links.Named("veth1")
		return link
	}
	for _, change := range []struct {
		script string
		shows  func(facts.Link) bool
	}{
		{"ip link add veth1 type veth peer name pod1", func(l facts.Link) bool { return l.Kind == "veth" }},
		{"ip link set veth1 mtu 1300", func(l facts.Link) bool { return l.MTU == 1300 }},
		{"ip addr add 10.9.0.1/24 dev veth1", func(l facts.Link) bool { return len(l.Addresses) == 1 }},
		{"echo 1 >/proc/sys/net/ipv4/conf/veth1/forwarding", func(l facts.Link) bool { return !l.NoForwarding }},
		{"echo 0 >/proc/sys/net/ipv4/conf/veth1/forwarding", func(l facts.Link) bool { return l.NoForwarding }},
		{"echo 1 >/proc/sys/net/ipv4/conf/veth1/rp_filter", func(l facts.Link) bool { return l.RPFilter == 1 }},
		{"ip link del veth1", func(l facts.Link) bool { return l.Name == "" }},
	} {
		eventually(t, "a reading to be kept", func() bool { before := dumps; read(); return dumps == before })
		testkit.ThisMachine(t).Sh(change.script)
		eventually(t, change.script+" to show", func() bool { return change.shows(read()) })
	}
}

func TestKeptWiringShowsAChangeAtTheNextReading(t *testing.T) {
	for name, script := range map[string]string{
		"link-down":     "$inside ip link set eth0 down",
		"mtu":           "$inside ip link set eth0 mtu 1300",
		"address":       "$inside ip addr flush dev eth0",
		"default-route": "$inside ip route del default",
		"port-isolated": "bridge link set dev veth2 isolated on; echo 1 >$port/isolated",
		"port-disabled": "bridge link set dev veth2 state 0; echo 0 >$port/state",
		"hairpin":       "bridge link set dev veth2 hairpin off; echo 0 >$port/hairpin_mode",
		// Not every kernel has netem, so the file is what shows that the pod was read again.
		"pod-qdisc":           "$inside tc qdisc add dev eth0 root pfifo; echo 1 >$port/isolated",
		"permanent-neighbour": "ip neigh replace 10.244.0.2 lladdr 02:00:00:00:00:99 dev cni0",
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Program(t, "bridge")
			testkit.Program(t, "tc")
			if testkit.OwnNetwork(t) {
				testKeptWiring(t, script)
			}
		})
	}
}

func testKeptWiring(t *testing.T, script string) {
	told := wiredNode{layout: bridgedLayout, script: "bridge link set dev veth2 hairpin on"}.build(t)
	told.Pods.Value.Sandboxes = told.Pods.Value.Sandboxes[:1]
	told.Pods.Value.Sandboxes[0].Witness = true
	env, namespace := gather.Env{Root: ownRoot(t), Live: true}, told.Pods.Value.Sandboxes[0].NetNS
	sources := gather.Only(gather.Wiring, slices.Concat(Sources(env), toldSources(told), []gather.Source{wiring.Source(env)}))
	for i := range sources {
		sources[i].Timeout = time.Minute
	}
	g, err := gather.New(sources, "node1")
	must(t, err)
	defer g.Close()
	read := func() []facts.PodWiring { return g.Once(t.Context()).Wiring.Value }

	// Without the way to its namespace, only a kept reading has the pod.
	process := strings.TrimSuffix(namespace, "/ns/net")
	var before []facts.PodWiring
	eventually(t, "a reading to be kept", func() bool {
		must(t, os.Symlink(process, env.Root.Join(process)))
		read()
		must(t, os.Remove(env.Root.Join(process)))
		before = read()
		return len(before) == 1
	})
	must(t, os.Symlink(process, env.Root.Join(process)))
	// The test's root has no sysfs, so the scripts write what it would show.
	port := env.Root.Join("/sys/class/net/veth2/brport")
	testkit.ThisMachine(t).Sh(fmt.Sprintf("inside='nsenter --net=%s' port=%s; mkdir -p $port; %s", namespace, port, script))
	if after := read(); len(after) != 1 || reflect.DeepEqual(before, after) {
		t.Errorf("the wiring is %+v, and was %+v", after, before)
	}
}
