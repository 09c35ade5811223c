package e2e

import (
	"testing"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// "A can't reach B"
func TestTicketACannotReachB(t *testing.T) {
	lab.Long(t)
	l := openTicket(t)
	l.AddDNS()
	l.Apply(shopPod("web", "web", lab.Node1, "exec sleep 86400") + shopPod("api", "api", lab.Node2, "exec httpd -f -p 8080") +
		shopService("api", "appi", 8080))
	l.AwaitPod("shop/web")
	l.AwaitPod("shop/api")

	const command = "reach web svc/api:80 -n shop"
	for _, group := range []string{onCall, developer} {
		l.as(group).ask(2, "pod svc/api -n shop", "reach")
		l.as(group).awaitAnswer(lab.ExitCritical, command, "app=appi", "pod api has app=api")
	}
	l.reach("svc/api:80", "endpoints", nil).runFix(l)
	l.as(developer).awaitAnswer(0, command, "api.shop.svc resolves to")

	l.Sh(lab.Node2, "iptables -I FORWARD -j DROP")
	for _, group := range []string{onCall, developer} {
		l.as(group).awaitAnswer(lab.ExitCritical, command, "node2 has the fault ForwardingBlocked")
	}
}

// "DNS is flaky; packets are lost"
func TestTicketDNSIsFlaky(t *testing.T) {
	lab.Long(t)
	l := openTicket(t)
	l.AddDNS()
	l.Kubectl("-n", "kube-system", "scale", "deployment/coredns", "--replicas=2")
	l.Kubectl("-n", "kube-system", "rollout", "status", "deployment/coredns")
	l.AwaitWitness()
	l.as(onCall).awaitAnswer(0, "fleet", "2 healthy")

	newest := func(field string) string {
		return l.Kubectl("-n", "kube-system", "get", "pod", "-l", "k8s-app=kube-dns", "--sort-by=.metadata.creationTimestamp",
			"-o", "jsonpath={.items[-1]."+field+"}")
	}
	rule := "FORWARD -j DROP -d " + newest("status.podIP")
	l.Sh(lab.Node2, "iptables -I "+rule)
	l.as(onCall).awaitAnswer(lab.ExitCritical, "node node1", "ClusterDNSFailing", newest("metadata.name"))
	l.as(onCall).awaitAnswer(lab.ExitCritical, "fleet", newest("status.podIP"))
	l.Sh(lab.Node2, "iptables -D "+rule)
	l.AwaitClear(lab.Node1)

	underlayDrops("ip saddr { 192.168.77.11, 192.168.77.12 } numgen random mod 100 < 20")(l.Cluster)
	l.AwaitCondition(lab.Node1, "PodsFailing", "True", "PacketLoss", 2*lab.Patience)
	l.as(onCall).awaitAnswer(lab.ExitCritical, "fleet", "PacketLoss", "those on node2")
	l.as(onCall).awaitAnswer(lab.ExitCritical, "node node1", "of round trips between pods on this node and those on node2")
}
