package outcome

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/daemon"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/logtext"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// minRegistries tells this node's trouble from one registry's.
const minRegistries = 2

func init() { topics.Add(20, pullTopic) }

func pullTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{{
			Code: finding.ImagePullFailing, Severity: finding.Critical, Hold: holdForRetry, Breaks: finding.ImagesPull,
			Basis:  finding.Certain,
			Causes: []finding.Code{finding.DefaultRouteMissing, finding.ClockSkew},
		}},
		Checks: []rule.Check{{Name: "images-pull", Reasons: []finding.Code{finding.ImagePullFailing}, Run: imagesPull}},
	}
}

// lastPull is when an image last came from a registry, or from any if none is named.
func lastPull(s *facts.Snapshot, registry string) (last time.Time) {
	for _, pull := range s.Attempts.Value.Succeeded.Pulls {
		if registry == "" || pull.Registry == registry {
			last = xslices.Latest(last, pull.Time)
		}
	}
	return last
}

func (p failingPods) registries() []string {
	return p.distinct(func(pod facts.FailingPod) string { return pod.Registry })
}

func imagesPull(s *facts.Snapshot) rule.Result {
	failing := stillFailing(s, facts.StageImage).repeated().where(func(pod facts.FailingPod) bool {
		// Where the registry serves others, a refusal is about this pod's image or Secret.
		if pod.Step == facts.PullCredentials || pod.Step == facts.PullOther {
			return pod.First.After(lastPull(s, pod.Registry))
		}
		return pod.Last.After(lastPull(s, pod.Registry))
	})
	found := hungPull(s)
	for _, step := range failing.distinct(func(pod facts.FailingPod) string { return string(pod.Step) }) {
		pods := failing.where(func(pod facts.FailingPod) bool { return string(pod.Step) == step })
		if len(pods.namespaces()) >= minNamespaces || slices.ContainsFunc(pods, isNoMistake) {
			found = append(found, pullFinding(s, pods))
		}
	}
	if len(found) > 0 {
		return rule.Fail(found[0], found[1:]...)
	}
	return quiet(s, lastPull(s, ""), "image was pulled")
}

// hungPull finds a pull that makes no progress, if other pods wait for it. kubelet makes one pull at a time by default.
func hungPull(s *facts.Snapshot) []finding.Finding {
	pods := fromLedger(s, func(pod facts.LedgerPod) bool { return pod.Stage == facts.StageImage && !hasFailure(s, pod) })
	if len(pods) == 0 || !runtimeIsIdle(s) || !mayBePulling(s) || s.Time.Sub(pods.since()) <= facts.StageDeadline {
		return nil
	}
	// Without the runtime's log, it is the pull of the pod that has waited longest.
	first := entryOf(s, slices.MinFunc(pods, func(a, b facts.FailingPod) int { return a.First.Compare(b.First) }))
	pull := facts.OpenPull{Image: first.Container.Image, Began: first.Since}
	if open := s.Attempts.Value.Pulling; len(open) > 0 {
		pull = open[0]
	}
	owner, isKnown := xslices.Find(s.Ledger.Value.At(facts.StageImage), func(pod facts.LedgerPod) bool {
		return pod.Container.Image != "" && strings.Contains(pull.Image, pod.Container.Image)
	})
	queued := pods.where(func(pod facts.FailingPod) bool { return pod.UID != cmp.Or(owner.UID, first.UID) })
	if len(queued) == 0 || s.Time.Sub(pull.Began) <= facts.StageDeadline {
		return nil
	}
	f := finding.Finding{
		Reason: finding.ImagePullFailing, Since: pull.Began, Pods: queued.refs(), Hold: finding.HoldDefault,
		Message: fmt.Sprintf("The pull of %s makes no progress, and other pods wait for their images behind it.",
			cmp.Or(pull.Image, "an image for "+first.Ref().String())),
		Evidence:       []string{queued.tally(s.Time), "the runtime has written almost nothing for " + daemon.Elapsed(s.Time.Sub(s.Ledger.Value.RuntimeIdleSince))},
		WarningBecause: "the cause may lie in that registry, and pods whose images are here still start",
	}
	if isKnown {
		f.Steps = remedy.Steps{remedy.Run("kubectl delete pod --namespace %s %s --force", owner.Namespace, owner.Name).
			Destructive("the pod whose pull hangs is deleted")}
	}
	f.Steps = append(f.Steps, remedy.Restart(remedy.Runtime).Note("ends the pull"),
		remedy.Advise("With serializeImagePulls: false in kubelet's config, one pull does not hold up the others."))
	return []finding.Finding{f}
}

// isNoMistake reports whether a pull fails in a way that no name in a pod's spec can bring about.
func isNoMistake(pod facts.FailingPod) bool {
	switch pod.Step {
	case facts.PullResolver, facts.PullProxy, facts.PullRateLimit:
		return true
	case facts.PullConnection, facts.PullTLS:
		return logtext.IsPublicRegistry(pod.Registry)
	default:
		return false
	}
}

func pullFinding(s *facts.Snapshot, pods failingPods) finding.Finding {
	const namedRegistries = 3
	example, registries := pods.mostCommon(), pods.registries()
	problem, fix := pullAdvice(example)
	if image := cmp.Or(remedy.ImageIn(example.Error), entryOf(s, example).Container.Image); image != "" {
		fix = append(fix, remedy.PullImage(image).Note("tries the pull again, without the pod's imagePullSecrets"))
	}
	f := finding.Finding{
		Reason: finding.ImagePullFailing, Since: pods.since(), Steps: fix, Pods: pods.refs(),
		Evidence: []string{pods.tally(s.Time)},
		Message: fmt.Sprintf("Images can't be pulled from %s: %s. The most common error is: %s",
			cmp.Or(strings.Join(registries[:min(len(registries), namedRegistries)], ", "), "a registry"), problem, example.Error),
	}
	uncontradicted := pods.where(func(pod facts.FailingPod) bool { return pod.First.After(lastPull(s, "")) })
	// Two tenants can each lack a pull Secret, and two registries can each have a limit. kubelet's own passes with the burst.
	couldBeChance := example.Step == facts.PullCredentials || example.Step == facts.PullRateLimit ||
		example.Step == facts.PullKubeletLimit
	isWidespread := len(uncontradicted.registries()) >= minRegistries && len(uncontradicted.namespaces()) >= minNamespaces
	if !isWidespread || couldBeChance {
		f.WarningBecause = "the cause may lie in the registry or in these pods"
	} else {
		f.Undecided = true // each tenant chooses its registry
	}
	return f
}

func pullAdvice(pod facts.FailingPod) (problem string, fix remedy.Steps) {
	registry := cmp.Or(pod.Registry, "REGISTRY")
	hostName, _, _ := strings.Cut(registry, ":")
	tryIt := remedy.Run("curl -v %s", "https://"+registry+"/v2/")
	switch pod.Step {
	case facts.PullResolver:
		return "the node's resolver fails", remedy.Steps{
			remedy.Advise("Correct the nameservers in the host's /etc/resolv.conf, or make them reachable."),
			remedy.Run("getent hosts %s", hostName),
		}
	case facts.PullProxy:
		return "the runtime's proxy fails", remedy.Steps{
			remedy.Advise("Fix the proxy, or HTTPS_PROXY and NO_PROXY in the runtime's environment."), remedy.Restart(remedy.Runtime),
		}
	case facts.PullConnection:
		return "the connection fails", remedy.Steps{
			remedy.Advise("Fix the node's route, NAT or firewall to the registry, unless the registry itself is down."), tryIt,
		}
	case facts.PullTLS:
		return "TLS fails", remedy.Steps{
			remedy.Advise("Give the runtime the CA of the registry or of the proxy on the way, and check this node's clock."), tryIt,
		}
	case facts.PullCredentials:
		return "the credentials are refused", remedy.Steps{
			remedy.Advise("Check the node's identity or kubelet's credential provider for %s, and the pods' imagePullSecrets.", registry),
		}
	case facts.PullRateLimit:
		return "its rate limit is reached", remedy.Steps{
			remedy.Advise("Pull with credentials, or through a mirror. All nodes behind one address often share the limit."),
		}
	case facts.PullKubeletLimit:
		return "kubelet's own limit on pulls is reached",
			remedy.Steps{remedy.Advise("Raise registryPullQPS and registryBurst in kubelet's config, or set registryPullQPS to 0.")}
	default:
		return "the pull fails", remedy.Steps{remedy.ReadLog(remedy.Runtime)}
	}
}
