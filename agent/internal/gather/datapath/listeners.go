//go:build linux

package datapath

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/agent/internal/localport"
	"github.com/nodewhy/nodewhy/agent/internal/parse/sockettable"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/known"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

type listenerReader struct {
	root    *host.Root
	holders *localport.Holders
}

func (r *listenerReader) read(ctx context.Context, snapshot *facts.Snapshot) (facts.Listeners, error) {
	sockets, err := r.list()
	if err != nil {
		return nil, err
	}
	xslices.Sort(sockets, func(a, b sockettable.Socket) int {
		return cmp.Or(cmp.Compare(a.Address.Port(), b.Address.Port()), a.Address.Compare(b.Address), cmp.Compare(a.Inode, b.Inode))
	})
	sockets = slices.CompactFunc(sockets, func(a, b sockettable.Socket) bool { return a.Address == b.Address })

	// A kube-proxy with nothing on its usual port has either moved it, or not finished starting.
	var ofProxy []string
	hasHealthPort := slices.ContainsFunc(sockets, func(s sockettable.Socket) bool {
		return s.Address.Port() == kubeProxyHealthPort
	})
	if proxy, runs := snapshot.Processes.Value.Named("kube-proxy"); runs && !hasHealthPort {
		ofProxy = r.holders.SocketsOf(proxy.PID)
	}
	ports, likely := portsOfInterest(snapshot), append([]int{snapshot.Kubelet.Value.PID}, snapshot.Processes.Value.PIDs()...)
	listeners := make(facts.Listeners, 0, len(sockets))
	for _, s := range sockets {
		var holder localport.Holder
		if slices.Contains(ports, int(s.Address.Port())) || slices.Contains(ofProxy, s.Inode) {
			holder = r.holders.Of(ctx, s.Inode, likely)
		}
		listeners = append(listeners, facts.Listener{
			Address: s.Address, PID: holder.PID, Process: holder.Name, PodUID: holder.PodUID,
		})
	}
	return listeners, nil
}

// daemonPorts are the ports on which a listener suggests that kube-proxy or a network agent is running.
func daemonPorts() []int {
	ports := append([]int{kubeProxyMetricsPort}, known.Felix.HealthPorts...)
	for _, agent := range known.NetworkAgents() {
		ports = append(ports, agent.Port)
	}
	return ports
}

// portsOfInterest are the ports for which a check may need to know the listening process.
func portsOfInterest(snapshot *facts.Snapshot) []int {
	ports := daemonPorts()
	if kubelet, ok := snapshot.Kubelet.Get(); ok {
		ports = append(ports, kubelet.Settings.Port, kubelet.Settings.HealthzPort)
		if port := apiProxyPort(kubelet); port != 0 {
			ports = append(ports, port)
		}
	}
	for _, match := range snapshot.Logs.Value.Matches {
		if target, err := netip.ParseAddrPort(match.Detail); err == nil && match.Kind == facts.LogProbe {
			ports = append(ports, int(target.Port()))
		}
	}
	return ports
}

// list uses /proc only without sock_diag, or for a copy of a host's files. For that the kernel walks its whole table of connections.
func (r *listenerReader) list() (sockets []sockettable.Socket, err error) {
	if _, err := r.root.Readlink("/proc/1/ns/net"); err == nil {
		if sockets, err := localport.Listeners(); err == nil {
			return sockets, nil
		}
	}
	for _, path := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		found, err := r.readTable(path)
		lacksIPv6 := path == "/proc/net/tcp6" && host.IsAbsent(err)
		if err != nil && !lacksIPv6 {
			return nil, err
		}
		sockets = append(sockets, found...)
	}
	return sockets, nil
}

func (r *listenerReader) readTable(path string) ([]sockettable.Socket, error) {
	file, err := r.root.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	sockets, err := sockettable.Listeners(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return sockets, nil
}
