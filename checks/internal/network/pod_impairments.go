package network

import (
	"fmt"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
)

// impairment is what somebody has added to a pod's link with tc.
func impairment(pod facts.PodWiring) wiringFault {
	describe := func(end facts.LinkEnd) string {
		return fmt.Sprintf("the qdisc %s %s on %s %s", end.Impairment.Kind, end.Impairment.Handle, end.Name, end.Impairment.Effect)
	}
	switch {
	case pod.Filter != nil:
		return wiringFault{
			problem: "a tc filter on the link loses its packets", isPartial: true,
			detail: describeFilter(*pod.Filter), command: removeFilterCommand(*pod.Filter), harm: mayBeWanted,
		}
	case pod.Host.Impairment.Effect != "":
		return wiringFault{
			problem: "a netem qdisc on the link " + pod.Host.Impairment.Effect, isPartial: true,
			detail: describe(pod.Host), command: removeQdiscCommand(pod.Host.Name, pod.Host.Impairment.Qdisc), harm: mayBeWanted,
		}
	case pod.Link.Impairment.Effect != "":
		return wiringFault{
			problem: "a netem qdisc inside the pod " + pod.Link.Impairment.Effect, isPartial: true, insideOnly: true, detail: describe(pod.Link),
		}
	}
	return wiringFault{}
}

// hairpinFault needs a sign that the network means to have hairpin mode, since some do without it.
func (p dataPath) hairpinFault(pod facts.PodWiring) wiringFault {
	if !pod.NoHairpin || !p.Firewall.Value.HasKubeProxyRules() {
		return wiringFault{}
	}
	if !p.network.Flannel && !p.most(func(other facts.PodWiring) bool { return other.Host.Master == pod.Host.Master && !other.NoHairpin }) {
		return wiringFault{}
	}
	return wiringFault{
		problem: "the link's port on " + pod.Host.Master + " is not in hairpin mode, so a pod can't reach itself through a Service. " +
			"New pods get that mode from hairpinMode in the CNI config",
		detail: pod.Host.Name + " has hairpin off", command: "bridge link set dev " + finding.Quote(pod.Host.Name) + " hairpin on",
		isPartial: true,
	}
}
