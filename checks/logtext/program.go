package logtext

import (
	"slices"
	"strings"
	"sync"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/logtext/phrase"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// This file tells which program wrote a line that has no journal tag. Anybody can write such a line,
// so it is for saved text only.

// Program is one of the programs that a node needs.
type Program struct {
	Name      string
	Component finding.Component
}

type programSigns struct {
	Program
	// sources are the files that its logger names. Files that several programs have, such as server.go, are left out.
	sources string
	// shapes are its logger's keys, and the import paths in its stack traces.
	shapes []string
	// banners are logged once at each start.
	banners []string
}

// programs is searched in order. The distributions and agents come first, since they link the code of the others.
var programs = []programSigns{
	{
		Program: Program{"cilium-agent", finding.NetworkAgent},
		shapes:  []string{"level= * subsys=", "level= * module=agent.", "github.com/cilium/cilium/"},
		banners: []string{"msg=cilium 1. * go version"},
	},
	{
		Program: Program{"calico-node", finding.NetworkAgent},
		shapes:  []string{"[info][*.go", "[warning][*.go", "[error][*.go", "[fatal][*.go", "[panic][*.go", "github.com/projectcalico/"},
		banners: []string{"early log level set to"},
	},
	{
		Program: Program{"flanneld", finding.NetworkAgent},
		sources: "kube.go vxlan.go vxlan_network.go match.go",
		shapes:  []string{"github.com/flannel-io/flannel/", "github.com/coreos/flannel/"},
		banners: []string{"cli flags config: {etcdendpoints"},
	},
	{
		Program: Program{"aws-node", finding.NetworkAgent},
		shapes:  []string{"caller:ipamd/", "caller:awsutils/", "caller:aws-k8s-agent/", "for ipam connectivity", "amazon-vpc-cni-k8s/"},
		banners: []string{"starting ipam daemon", "starting l-ipamd"},
	},
	{
		Program: Program{"ovnkube", finding.NetworkAgent},
		sources: "ovnkube.go default_node_network_controller.go gateway_init.go",
		shapes:  []string{"/ovn-kubernetes/go-controller/"},
	},
	{Program: Program{"kube-ovn", finding.NetworkAgent}, sources: "cniserver.go", shapes: []string{"github.com/kubeovn/"}},
	{
		Program: Program{"antrea-agent", finding.NetworkAgent},
		shapes:  []string{"antrea.io/antrea/", "] error running agent:"},
		banners: []string{"starting antrea agent"},
	},
	{
		Program: Program{"kube-router", finding.NetworkAgent},
		sources: "kube-router.go network_routes_controller.go network_services_controller.go",
		shapes:  []string{"cloudnativelabs/kube-router/", "failed to run kube-router"},
	},
	{Program: Program{"weave", finding.NetworkAgent}, shapes: []string{"github.com/weaveworks/weave/", "[kube-peers]"}},
	{Program: Program{"multus", finding.NetworkAgent}, shapes: []string{"/multus-cni"}, banners: []string{"multus-daemon started"}},
	{Program: Program{"kindnet", finding.NetworkAgent}, shapes: []string{"/cmd/kindnetd/"}},
	{
		Program: Program{"k3s", finding.Kubelet},
		shapes:  []string{"/k3s-io/k3s/", "/v1-k3s/", "/rancher/k3s/", "starting kubernetes: "},
		banners: []string{"starting k3s v", "starting k3s agent v"},
	},
	{
		Program: Program{"rke2", finding.Kubelet},
		shapes:  []string{"github.com/rancher/rke2/", "/v1-rke2/", "/var/lib/rancher/rke2/"},
		banners: []string{"starting rke2 v", "starting rke2 agent v"},
	},
	{
		Program: Program{"kubelet", finding.Kubelet},
		sources: "container_manager_linux.go cpu_manager.go memory_manager.go topology_manager.go policy_static.go " +
			"remote_runtime.go remote_image.go image_gc_manager.go volume_manager.go status_manager.go nestedpendingoperations.go " +
			"cgroup_manager_linux.go qos_container_manager_linux.go node_container_manager_linux.go cri_stats_provider.go " +
			"eviction_manager.go docker_service.go docker_sandbox.go oom_watcher_linux.go",
		shapes:  []string{"kubernetes/pkg/kubelet", "kubernetes/cmd/kubelet"},
		banners: []string{"] kubelet version", "] started kubelet", "starting kubelet."},
	},
	{
		Program: Program{"kube-proxy", finding.KubeProxy},
		sources: "proxier.go server_others.go conntrack.go",
		shapes:  []string{"kubernetes/pkg/proxy", "kubernetes/cmd/kube-proxy"},
		banners: []string{"using iptables proxier", "using ipvs proxier", "using nftables proxier"},
	},
	{
		Program: Program{"kube-apiserver", finding.APIServer},
		sources: "instance.go storage_decorator.go",
		shapes:  []string{"kubernetes/cmd/kube-apiserver"},
		banners: []string{"external host was not specified, using"},
	},
	{Program: Program{"kube-controller-manager", finding.ControllerManager}, shapes: []string{"/cmd/kube-controller-manager"}},
	{Program: Program{"kube-scheduler", finding.Scheduler}, shapes: []string{"kubernetes/cmd/kube-scheduler"}},
	{
		Program: Program{"etcd", finding.Etcd},
		shapes: []string{
			"caller:etcdmain/", "caller:etcdserver/", "caller:embed/", "caller:rafthttp/", "caller:backend/", "caller:mvcc/",
			"| etcdmain:", "| etcdserver:", "go.etcd.io/etcd/server/", "/etcd/etcdserver",
		},
		banners: []string{"msg:starting an etcd server", "etcdmain: etcd version"},
	},
	{
		Program: Program{"dockerd", finding.Runtime},
		shapes:  []string{"github.com/docker/docker/daemon", "failed to start daemon:", "error starting daemon:", "libcontainerd:"},
	},
	{
		Program: Program{"CRI-O", finding.Runtime},
		shapes:  []string{"github.com/cri-o/cri-o/", "level= * name=/runtime.v1"},
		banners: []string{"starting cri-o"},
	},
	{
		Program: Program{"containerd", finding.Runtime},
		shapes:  []string{"github.com/containerd/containerd/", "loading plugin * io.containerd.", "failed to run cri service"},
		banners: []string{"msg=starting containerd", "] starting containerd"},
	},
}

// allSigns and allBanners join one list for each of the programs.
var (
	allSigns   = joinPrograms(func(p programSigns) []string { return slices.Concat(p.shapes, p.banners) })
	allBanners = joinPrograms(func(p programSigns) []string { return p.banners })
)

func joinPrograms(phrases func(programSigns) []string) func() phrase.List {
	return sync.OnceValue(func() phrase.List {
		return phrase.Join(xslices.Map(programs, func(p programSigns) phrase.List { return phrase.Compile(phrases(p)...) })...)
	})
}

var programsBySource = sync.OnceValue(func() map[string]Program {
	bySource := map[string]Program{}
	for _, p := range slices.Backward(programs) {
		for source := range strings.FieldsSeq(p.sources) {
			bySource[source] = p.Program
		}
	}
	return bySource
})

// BannerPhrases are those by which a line is known to announce a start.
func BannerPhrases() []string {
	return xslices.FlatMap(programs, func(p programSigns) []string { return p.banners })
}

// ProgramOf returns the program that wrote a line, if the line shows it. source is the file that its klog header names.
func ProgramOf(text phrase.Text, source string) Program {
	if program, found := programsBySource()[source]; found {
		return program
	}
	if signs := allSigns().Found(nil, text); len(signs) > 0 {
		return programs[signs[0].List].Program
	}
	return Program{}
}

// Starts returns the program whose start a line announces, and which of its banners that is.
func Starts(line phrase.Text) (program Program, banner int) {
	if banners := allBanners().Found(nil, line); len(banners) > 0 {
		return programs[banners[0].List].Program, int(banners[0].Place)
	}
	return Program{}, 0
}
