package network

import (
	"fmt"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/netfilter"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/known"
)

func init() { topics.Add(190, masqueradeTopic) }

func masqueradeTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{{
			Code: finding.MasqueradeMissing, Severity: finding.Warning, Hold: finding.HoldRestart, // outlasts the network agent's restart
			AwaitsStart: true,
			Causes: []finding.Code{
				finding.KernelModuleMissing, finding.CNIAgentDown, finding.FlannelSubnetEnvStale, finding.CNIConfigShadowed,
			},
		}, {
			Code: finding.PodTrafficRewritten, Severity: finding.Warning, Hold: finding.HoldRestart, AwaitsStart: true,
			Causes: []finding.Code{finding.FlannelSubnetEnvStale, finding.PodCIDROutsideNetwork},
		}},
		Checks: []rule.Check{
			{Name: "masquerade", Run: withNetwork(masquerade), Reasons: []finding.Code{finding.MasqueradeMissing}},
			{Name: "nat-between-pods", Run: withNetwork(natBetweenPods), Reasons: []finding.Code{finding.PodTrafficRewritten}},
		},
	}
}

func natBetweenPods(p dataPath) rule.Result {
	nat, ok := p.NAT.Get()
	switch {
	case len(p.network.ClusterCIDRs) == 0:
		return rule.Skip("%s does not say on the node which range the cluster's pods have", p.network.Name)
	case !ok:
		return rule.Without(p.NAT, "the NAT rules")
	case nat.BetweenPods == nil:
		return rule.Pass("no rule would rewrite a packet between pods")
	}
	return rule.Fail(finding.Finding{
		Reason: finding.PodTrafficRewritten,
		Message: fmt.Sprintf("Packets from this node's pods to those on other nodes are rewritten by the NAT in %s. "+
			"With a masquerade, servers and NetworkPolicies see the node's address as the source, and not the pod's.",
			netfilter.Describe(*nat.BetweenPods)),
		Steps: append(netfilter.Delete(*nat.BetweenPods,
			"if no other rule masquerades pods' packets to the outside, add it again without the pods' range"), findOwner),
	})
}

func masquerade(p dataPath) rule.Result {
	trial := p.NAT.Value.Egress
	switch {
	case p.NAT.Value.IgnoresMark && (trial == nil || trial.Result != facts.NotTranslated):
		return rule.Fail(finding.Finding{
			Reason: finding.MasqueradeMissing, Steps: remedy.Steps{proxyOf(p.Snapshot).restart()},
			Message: "kube-proxy marks packets to be masqueraded, but no rule at the postrouting hook does that, as its chain " +
				"KUBE-POSTROUTING should. NodePorts with an endpoint on another node can fail, " +
				"and so does a pod that calls itself through a Service.",
		})
	case p.traits.Masquerade == known.MasqueradeUnknown:
		return rule.Skip("%s does not say on the node whether it masquerades", p.network.Name)
	case !p.NAT.IsPresent():
		return rule.Without(p.NAT, "the NAT rules")
	case trial == nil && p.traits.Masquerade == known.MasqueradeInConfig && p.Pods.IsUnreadable():
		return rule.Without(p.Pods, "the pods")
	case trial == nil:
		return rule.Skip("%s does not masquerade here, or there is no pod or default route", p.network.Name)
	case trial.Result == facts.Translated:
		return rule.Pass("by the rules, pods' packets would be masqueraded on %s", trial.Out)
	case trial.Result == facts.MaybeTranslated:
		return rule.Skip("masquerading depends on a rule that can't be evaluated")
	}
	says, fix := "The CNI config has ipMasq", remedy.Steps{
		remedy.Advise("Recreate the pods that started before the rules were removed.").Destructive(remedy.PodsRestart),
	}
	if p.traits.Masquerade == known.MasqueradeInSubnetEnv {
		says, fix = "subnet.env has FLANNEL_IPMASQ=true", p.restartAgent()
	}
	return rule.Fail(finding.Finding{
		Reason: finding.MasqueradeMissing, Steps: fix,
		Message: fmt.Sprintf("%s, but no rule would masquerade a packet from %s that leaves the cluster by %s. "+
			"Replies could not be routed back.", says, trial.From, trial.Out),
	})
}
