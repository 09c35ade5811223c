package e2e

import (
	"testing"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// "Is this new node image fit for work?" Its runtime has a proxy that is dead, and every image that the canary needs.
func TestTicketIsTheNewPoolFit(t *testing.T) {
	lab.Long(t)
	l := openTicket(t)
	l.Kubectl("label", "nodes", lab.Node1, lab.Node2, "pool=new")
	localRegistry(l.Cluster)
	l.AwaitClear(lab.Node1)
	l.AwaitClear(lab.Node2)
	l.as(onCall).awaitAnswer(0, "canary node1", "Starting nodewhy-canary/", "no pull was seen")
	l.as(onCall).ask(0, "canary -l pool=new", "2 nodes with pool=new: 2 passed, 0 failed.")
	l.as(onCall).ask(0, "canary node1 --pull-image localhost:5000/app:1", "pulled localhost:5000/app:1")
	l.as(onCall).ask(2, "canary -l pool=old", "no Node that can run the agent matches")

	// The proxy is a closed port on the loopback, so the registry's name is never looked up.
	const deadProxy = `mkdir -p /etc/systemd/system/containerd.service.d
printf '[Service]\nEnvironment=HTTPS_PROXY=http://127.0.0.1:9\n' >/etc/systemd/system/containerd.service.d/proxy.conf
systemctl daemon-reload; systemctl restart containerd
ctr -n k8s.io images tag localhost/nodewhy:dev registry.lab.test/nodewhy:dev`
	l.Sh(lab.Node1, deadProxy)
	l.Sh(lab.Node2, deadProxy)
	l.as(onCall).awaitAnswer(lab.ExitCritical, "canary -l pool=new --pull --image registry.lab.test/nodewhy:dev",
		"node1, node2", "failed at image", "proxyconnect", "0 passed, 2 failed")
	l.as(onCall).ask(lab.ExitCritical, "canary node1 --pull-image registry.lab.test/app:1", "failed at pull", "proxyconnect")
	noCanaryIsLeft(l.Cluster)
}
