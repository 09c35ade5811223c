package kubelet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/daemon"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

func init() { topics.Add(160, pluginsTopic) }

// pluginsTopic covers CSI drivers and device plugins. A name that only a pod gives is never enough for a
// finding: the node's own state must show that the plugin belongs here.
func pluginsTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{{
			Code: finding.KubeletPluginUnavailable, Severity: finding.Warning, Hold: finding.HoldRestart, AwaitsStart: true,
			Explains: []finding.Code{finding.PodStartFailing, finding.PodStopFailing, finding.PodsRefused},
		}},
		Checks: []rule.Check{check("kubelet-plugins", plugins, finding.KubeletPluginUnavailable)},
	}
}

func plugins(s *facts.Snapshot, k daemon.Kubelet) rule.Result {
	state, read := s.KubeletPlugins.Get()
	switch {
	case !read:
		return rule.Without(s.KubeletPlugins, "kubelet's plugins")
	case !k.Serving:
		return rule.Skip("kubelet does not run")
	}
	found := slices.Concat(unavailableDrivers(s, state), unavailableDevices(s, state))
	for i := range found {
		found[i].Reason = finding.KubeletPluginUnavailable
	}
	return rule.Conclude(found, "no pod waits for a CSI driver or a device plugin that is down")
}

func unavailableDrivers(s *facts.Snapshot, state facts.KubeletPlugins) (found []finding.Finding) {
	drivers := state.Drivers
	for _, name := range s.Node.Value.CSIDrivers {
		if len(drivers) > 0 && !slices.ContainsFunc(drivers, func(driver facts.CSIDriver) bool { return driver.Name == name }) {
			drivers = append(slices.Clip(drivers), facts.CSIDriver{Name: name})
		}
	}
	for _, driver := range drivers {
		waiting := podsWaitingFor(s, driver.Name)
		if problem, fix := driverProblem(s, driver); problem != "" && len(waiting) > 0 {
			found = append(found, hurting(finding.Finding{
				Message: fmt.Sprintf("The CSI driver %s does not work on this node: %s.", driver.Name, problem), Steps: fix,
			}, waiting, "wait for its volumes"))
		}
	}
	return found
}

// podsWaitingFor also goes by kubelet's error, which is the only place on the node that names the driver of an unmounted claim.
func podsWaitingFor(s *facts.Snapshot, driver string) []facts.LedgerPod {
	return xslices.Filter(s.Ledger.Value.At(facts.StageVolumes, facts.StageStop), func(pod facts.LedgerPod) bool {
		text := failureOf(s, pod.UID).Error
		isNamed := strings.Contains(text, "driver name "+driver+" ") || strings.Contains(text, "/plugins/"+driver+"/")
		return pod.Since.Before(s.Time) && (slices.Contains(pod.Drivers, driver) || pod.HasClaims && isNamed)
	})
}

// failureOf returns a pod's latest failed attempt, whoever is to blame for it.
func failureOf(s *facts.Snapshot, uid string) facts.FailingPod {
	attempts := s.Attempts.Value
	return xslices.FindOrZero(slices.Concat(attempts.Failing, attempts.Mistaken), func(pod facts.FailingPod) bool { return pod.UID == uid })
}

func driverProblem(s *facts.Snapshot, driver facts.CSIDriver) (problem string, fix remedy.Steps) {
	const registrationDelay = 10 * time.Second
	registration, endpoint, node := driver.Registration, driver.Endpoint, s.Node.Value
	isRegistered := slices.Contains(node.CSIDrivers, driver.Name)
	fix = remedy.Steps{listPods(s), remedy.Advise("Read the log of the driver's pod on this node, and then delete that pod to restart it.")}
	switch {
	case endpoint.Path != "" && endpoint.Outcome != facts.Answered:
		return describeSocket("its socket", endpoint), fix
	case registration.Path == "":
		return "it was registered earlier, but now has no socket in kubelet's plugins_registry", fix
	case registration.Outcome != facts.Answered:
		// kubelet goes on using a driver whose registrar has died, until kubelet restarts.
		if endpoint.Path == "" || !isRegistered || registration.Created.Before(s.Kubelet.Value.Started) {
			return describeSocket("its registration socket", registration), fix
		}
	case !isRegistered && s.NodeIsOfThisKubelet() && node.Fetched.Sub(registration.Created) > registrationDelay:
		return "it answers, but kubelet has not registered it", remedy.Steps{
			remedy.SearchLog(remedy.Kubelet, "grep -i RegisterPlugin | tail").Note(remedy.FixTheError), remedy.Restart(remedy.Kubelet),
		}
	}
	return "", nil
}

func describeSocket(what string, socket facts.PluginSocket) string {
	how := map[facts.Outcome]string{
		facts.NoSocket: "does not exist", facts.Refused: "has no process listening", facts.TimedOut: "does not answer",
	}[socket.Outcome]
	return fmt.Sprintf("%s %s %s", what, socket.Path, cmp.Or(how, "gives an error: "+socket.Detail))
}

func unavailableDevices(s *facts.Snapshot, state facts.KubeletPlugins) (found []finding.Finding) {
	node := s.Node.Value
	resources := slices.AppendSeq(slices.Collect(maps.Keys(state.Devices)), maps.Keys(node.Capacity))
	slices.Sort(resources)
	dead := xslices.Filter(state.DeviceSockets, func(socket facts.PluginSocket) bool { return socket.Outcome != facts.Answered })
	nodeTells := s.Node.IsPresent() && s.NodeIsOfThisKubelet()
	for _, resource := range slices.Compact(resources) {
		total, healthy := node.Capacity[resource], node.Allocatable[resource]
		if !strings.Contains(resource, "/") || !nodeTells {
			continue
		}
		asking := xslices.Filter(s.Ledger.Value.Pods, func(pod facts.LedgerPod) bool { return slices.Contains(pod.Resources, resource) })
		refused := xslices.Filter(asking, func(pod facts.LedgerPod) bool { return pod.Stage == facts.StageRefused })
		f := finding.Finding{Steps: remedy.Steps{
			listPods(s), remedy.Advise("Start the device plugin's pod on this node, or read its log and check the devices' driver."),
		}}
		switch {
		// A Node keeps a resource at zero for ever, and some plugins list devices that the machine lacks.
		case healthy == 0 && state.Devices[resource] == 0 && len(asking) == 0:
			continue
		case healthy == 0 && len(dead) == len(state.DeviceSockets):
			f.Message = fmt.Sprintf("The device plugin of %s is not running: kubelet knows the resource, but no plugin listens in "+
				"its device-plugins directory. The Node offers none, and kubelet refuses pods that ask for it.", resource)
		case healthy == 0:
			f.Message = fmt.Sprintf("The Node offers no %s: its device plugin has not registered with this kubelet, "+
				"or reports every device as unhealthy. kubelet refuses pods that ask for it.", resource)
		case healthy < total:
			f.Message = fmt.Sprintf("The device plugin of %s reports %.0f of its %.0f devices as unhealthy.",
				resource, total-healthy, total)
			refused = nil
		default:
			continue
		}
		f.Evidence = xslices.Map(dead, func(socket facts.PluginSocket) string { return describeSocket("the socket", socket) })
		if len(refused) > 0 {
			f.Steps = append(f.Steps, remedy.Advise("Then delete the pods that were refused, since kubelet does not try them again."))
		}
		found = append(found, hurting(f, refused, "were refused"))
	}
	return found
}
