//go:build linux

package datapath

import (
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/firewall"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/internal/testkit"
)

func TestAUDPFlowToAPodThatIsGoneIsStaleOnlyWhileItIsUsed(t *testing.T) {
	testkit.Program(t, "iptables-nft")
	if !testkit.OwnNetwork(t) {
		return
	}
	script := "iptables-nft -t nat -A OUTPUT -d 10.96.0.10 -j DNAT --to-destination 10.244.0.9"
	s := culpritGatherer(t, wiredNode{layout: bridgedLayout, script: script}.build(t)).Once(t.Context())
	var clients []net.Conn
	for _, server := range []string{"10.96.0.10:53", "10.96.0.10:54"} {
		client, err := net.Dial("udp", server)
		must(t, err)
		defer client.Close()
		_, err = client.Write([]byte("first"))
		must(t, err)
		clients = append(clients, client)
	}
	reader := connectionReader{}
	if first := reader.read(t.Context(), s); len(first.Value.Stale) > 0 {
		t.Fatalf("one look can't tell that a flow is in use: %+v", first)
	}
	deadline := time.Now().Add(time.Minute)
	for len(s.Connections.Value.Stale) == 0 && time.Now().Before(deadline) {
		time.Sleep(250 * time.Millisecond)
		_, _ = clients[0].Write([]byte("again")) // the host may answer that nothing has the address
		s.Connections = reader.read(t.Context(), s)
	}
	found := culprits(t, s)
	if len(s.Connections.Value.Stale) != 1 || len(found) != 1 || !strings.Contains(found[0].Message, "10.96.0.10:53 to 10.244.0.9:53") {
		t.Errorf("got %+v from %+v", found, s.Connections)
	}
}

func TestAFlowThatAShortLivedRuleLeftIsSeenAtTheNextPeriod(t *testing.T) {
	testkit.Program(t, "iptables-nft")
	if !testkit.OwnNetwork(t) {
		return
	}
	// The first rule keeps the NAT hooks in place, as kube-proxy's do.
	script := "iptables-nft -t nat -A OUTPUT -d 10.96.0.9 -j DNAT --to-destination 10.244.0.2"
	s := culpritGatherer(t, wiredNode{layout: bridgedLayout, script: script}.build(t)).Once(t.Context())
	var reader connectionReader
	for range 3 {
		reader.listed = reader.listed.Add(-conntrackPeriod)
		s.Connections = reader.read(t.Context(), s)
	}
	testkit.ThisMachine(t).Sh(`rule='OUTPUT -d 10.96.0.10 -j DNAT --to-destination 10.244.0.9'
iptables-nft -t nat -A $rule; bash -c 'echo >/dev/udp/10.96.0.10/53'; iptables-nft -t nat -D $rule`)
	if reader.read(t.Context(), s); len(reader.expiries) > 0 {
		t.Fatalf("the table was listed before the period ended: %v", reader.expiries)
	}
	reader.listed = reader.listed.Add(-conntrackPeriod)
	if reader.read(t.Context(), s); len(reader.expiries) != 1 {
		t.Errorf("flows to a vacant address: %v", reader.expiries)
	}
}

func TestNATRulesAreListedAgainOnlyAfterAChange(t *testing.T) {
	testkit.Program(t, "iptables-nft")
	if !testkit.OwnNetwork(t) {
		return
	}
	script := `iptables-nft -t nat -N KUBE-SEP-web; iptables-nft -t nat -A PREROUTING -d 10.96.0.9 -j KUBE-SEP-web
iptables-nft -t nat -A KUBE-SEP-web -p tcp -j DNAT --to-destination 10.244.0.2:80`
	node := culpritGatherer(t, wiredNode{layout: bridgedLayout, script: script}.build(t)).Once(t.Context())
	for name, change := range map[string]func(*facts.Snapshot){
		"its pod goes": func(s *facts.Snapshot) { s.Pods.Value.Sandboxes = nil },
		"the rule changes": func(*facts.Snapshot) {
			testkit.ThisMachine(t).Sh("iptables-nft -t nat -I KUBE-SEP-web -p tcp -j DNAT --to-destination 10.244.0.9:80")
		},
	} {
		testkit.ThisMachine(t).Sh("iptables-nft -t nat -D KUBE-SEP-web -p tcp -j DNAT --to-destination 10.244.0.9:80 || true")
		s, reader := *node, natTargetReader{root: host.Tree(t.TempDir()), filter: firewall.NewReader()}
		dead := func() int {
			reader.next = time.Time{}
			targets, err := reader.read(t.Context(), &s)
			must(t, err)
			return len(targets.DeadEndpoints)
		}
		first, listedAt := dead(), reader.cleanAt
		if first+dead() > 0 || listedAt.IsZero() || !reader.cleanAt.Equal(listedAt) {
			t.Fatalf("before %s: listed at %v and at %v", name, listedAt, reader.cleanAt)
		}
		if change(&s); dead() != 1 {
			t.Errorf("no dead endpoint after %s", name)
		}
	}
}

func TestADockerNetworkThatHidesAServerIsNamedOnceAPodCallsIt(t *testing.T) {
	testkit.Program(t, "iptables-nft")
	if !testkit.OwnNetwork(t) {
		return
	}
	script := `ip link add docker0 up type bridge; ip addr add 172.17.0.1/16 dev docker0; iptables-nft -A FORWARD -m conntrack --ctstate NEW
echo 600 >/proc/sys/net/netfilter/nf_conntrack_udp_timeout
inside 3 bash -c 'echo >/dev/udp/172.17.5.5/5432'`
	told := wiredNode{layout: bridgedLayout, script: script}.build(t)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		found := culprits(t, culpritGatherer(t, told).Once(t.Context()))
		if len(found) == 1 && strings.Contains(found[0].Message, "172.17.5.5, go to docker0") && found[0].Pods[0].Name == "3" {
			return
		}
	}
	t.Errorf("got %+v", culpritGatherer(t, told).Once(t.Context()).Connections)
}

func TestOnlyReachableEndpointsOfGonePodsAreDead(t *testing.T) {
	testkit.Program(t, "iptables-nft")
	if !testkit.OwnNetwork(t) {
		return
	}
	script := `for address in 0.2 0.8 0.9 1.9; do
  iptables-nft -t nat -N KUBE-SEP-$address; iptables-nft -t nat -A KUBE-SEP-$address -p tcp -j DNAT --to-destination 10.244.$address:80
  [ $address = 0.8 ] || iptables-nft -t nat -A PREROUTING -d 10.96.$address -j KUBE-SEP-$address
done`
	s := culpritGatherer(t, wiredNode{layout: bridgedLayout, script: script}.build(t)).Once(t.Context())
	if dead := s.NATTargets.Value.DeadEndpoints; len(dead) != 1 || dead[0].Address.String() != "10.244.0.9:80" || len(culprits(t, s)) > 0 {
		t.Errorf("got %+v, want only 10.244.0.9:80, and no finding at the first look", dead)
	}
}

func TestKubeProxyIsConnectedOnlyByAConnectionThatItMadeAndThatWasAnswered(t *testing.T) {
	if !testkit.OwnNetwork(t) {
		return
	}
	s := &facts.Snapshot{
		Links:     facts.Present(facts.Links{}),
		Processes: facts.Present(facts.Processes{Daemons: []facts.Process{{Name: "kube-proxy", PID: os.Getpid()}}}),
	}
	reader := proxyConnectionReader{root: host.Tree("/")}
	expect := func(when string, want bool) {
		t.Helper()
		if s.KubeProxyAPI = reader.read(t.Context(), s); !s.KubeProxyAPI.IsPresent() || s.KubeProxyAPI.Value.Connected != want {
			t.Fatalf("%s: got %+v", when, s.KubeProxyAPI)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:6443")
	must(t, err)
	defer listener.Close()
	client, err := net.Dial("tcp", "127.0.0.1:6443")
	must(t, err)
	server, err := listener.Accept()
	must(t, err)
	defer server.Close()
	pass := func(from, to net.Conn) {
		_, err := from.Write([]byte{1})
		must(t, err)
		_, err = to.Read(make([]byte, 1))
		must(t, err)
	}
	pass(client, server)
	expect("before an answer", false)
	pass(server, client)
	expect("after an answer", true)
	if !reader.stillWorks() {
		t.Error("the socket can't be asked for by itself")
	}
	must(t, client.Close())
	expect("after it is closed", false)
}

func TestARangeOfSourcePortsIsFullOnlyOnceAConnectionIsDropped(t *testing.T) {
	testkit.Program(t, "iptables-nft")
	if !testkit.OwnNetwork(t) {
		return
	}
	script := `ip neigh add 192.168.77.1 lladdr 02:00:00:00:00:01 dev eth0
iptables-nft -t nat -A POSTROUTING -p udp --dport 5432 -j MASQUERADE --to-ports 40000-40015`
	told := wiredNode{layout: bridgedLayout, script: script}.build(t)
	open := func(connections int) []finding.Finding {
		for range connections {
			client, err := net.Dial("udp", "192.168.77.1:5432")
			must(t, err)
			t.Cleanup(func() { _ = client.Close() })
			_, _ = client.Write([]byte{1}) // it fails when there is no port
		}
		return culprits(t, culpritGatherer(t, told).Once(t.Context()))
	}
	if found := open(8); len(found) > 0 {
		t.Errorf("with half of the ports free: %+v", found)
	}
	if found := open(20); len(found) != 1 || !strings.Contains(found[0].Message, " of the 16 source ports") {
		t.Errorf("with no port free: %+v", found)
	}
}
