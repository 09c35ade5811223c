package e2e

import (
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// plantDifferences changes twelve settings of Node1, and leaves it working.
const plantDifferences = `
cat >>/var/lib/kubelet/config.yaml <<END
serializeImagePulls: false
podPidsLimit: 4096
kubeReserved: {cpu: 10m}
cpuCFSQuota: false
END
mkdir -p /etc/containerd/certs.d/docker.io /etc/systemd/system/containerd.service.d
printf '[host."https://user:` + plantedSecret + `@mirror.lab.test"]\ncapabilities = ["pull"]\n' >/etc/containerd/certs.d/docker.io/hosts.toml
cat >/etc/systemd/system/containerd.service.d/site.conf <<END
[Service]
Environment=HTTPS_PROXY=http://user:` + plantedSecret + `@127.0.0.1:9
LimitNOFILE=1024
TasksMax=5000
END
sysctl -qw net.core.somaxconn=77 net.ipv4.tcp_keepalive_time=99 net.ipv4.ip_local_port_range='40000 50000'
echo IMAGE_VERSION=7 >>/etc/os-release
systemctl daemon-reload; systemctl restart containerd kubelet`

var plantedDifferences = []string{
	"kubelet's serializeImagePulls", "kubelet's podPidsLimit", "kubelet's kubeReserved.cpu", "kubelet's cpuCFSQuota",
	"mirror.lab.test", "containerd's variable HTTPS_PROXY", "containerd's LimitNOFILE", "containerd's TasksMax",
	"sysctl net.core.somaxconn", "sysctl net.ipv4.tcp_keepalive_time", "sysctl net.ipv4.ip_local_port_range", "the OS's IMAGE_VERSION",
}

// "Which nodes differ from the rest?"
func TestTicketWhichNodesDiffer(t *testing.T) {
	lab.Long(t)
	l := openTicket(t)
	l.AwaitClear(lab.Node1)
	l.AwaitClear(lab.Node2)
	const diff, drift = "diff " + lab.Node1 + " " + lab.Node2, "drift"
	l.as(onCall).awaitAnswer(0, diff, "0 differences")
	l.as(onCall).awaitAnswer(0, drift, "0 differences among 2 nodes")

	l.Sh(lab.Node1, plantDifferences)
	for _, command := range []string{diff, drift} {
		if text := l.as(onCall).awaitAnswer(lab.ExitCritical, command, plantedDifferences...); strings.Contains(text, plantedSecret) {
			t.Errorf("%s shows a secret", command)
		} else if strings.Count(text, "kubeReserved") != 1 || strings.Contains(text, "kubelet's LimitNOFILE") {
			t.Errorf("%s shows more than was planted", command)
		}
	}

	// A container inherits the runtime's limit.
	l.createWorkload("default", "daemonsets", "needs-files", "",
		podSpec(runs("[ $(ulimit -Hn) -gt 1024 ] || { echo the limit is too low; exit 1; }; exec sleep 9999"), ""))
	l.as(onCall).awaitVerdict("ds/needs-files", "node", "siblings work on other nodes")
	l.as(onCall).awaitAnswer(lab.ExitCritical, "pod ds/needs-files",
		"It is probably the node.", "the limit is too low", "containerd's LimitNOFILE: 1024 on node1")
}
