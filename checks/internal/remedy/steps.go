// Package remedy has the steps that fixes are made of, and the one renderer that puts them into a platform's own tools.
package remedy

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// Steps is a fix, in the order in which to follow it.
type Steps = []finding.Step

// The actions, with their arguments. Platform.resolve renders each.
const (
	advise            finding.Action = iota // sentence
	run                                     // command
	restart                                 // daemon
	systemctl                               // daemon, arguments before its unit
	readLog                                 // daemon, optional filter
	readFile                                // path
	setSysctl                               // key, value
	setHostname                             // name
	moveAway                                // path
	editFile                                // path, sed script
	reinstall                               // program
	showProcess                             // PID
	pullImage                               // image
	freeLeaks                               // directory
	reboot                                  // none
	join                                    // none
	rejoin                                  // none
	renewKubelet                            // none
	renewControlPlane                       // none
)

// Daemon is a program that every node has, but that each platform runs in its own way.
type Daemon string

// The daemons, by the names that they have on a kubeadm node and in the runbooks.
const (
	Kubelet Daemon = "kubelet"
	Runtime Daemon = "containerd"
)

// PodsRestart is the harm of a step that makes running pods start again.
const PodsRestart = "the pods are restarted"

// FixTheError is the note for a step that shows the log of a program that fails.
const FixTheError = "fix the last error that it shows"

func step(action finding.Action, args ...string) finding.Step {
	return finding.Step{Action: action, Args: args}
}

// Advise is a sentence, for what no command can do. It is printed as it is, so it must not contain a command.
func Advise(format string, args ...any) finding.Step {
	return step(advise, fmt.Sprintf(format, args...))
}

// Run is a shell command. Each argument is quoted and takes the place of a %s. The first word is the program:
// kubectl, crictl, ctr and dmesg are called in the platform's way, and the step is left out if the platform lacks the program.
func Run(format string, args ...any) finding.Step {
	quoted := xslices.Map(args, func(arg any) any { return finding.Quote(fmt.Sprint(arg)) })
	return step(run, fmt.Sprintf(format, quoted...))
}

// Quoted is Run for a command that is already quoted.
func Quoted(command string) finding.Step { return step(run, command) }

// RunAll is Quoted for several commands.
func RunAll(commands ...string) Steps { return xslices.Map(commands, Quoted) }

// Restart restarts kubelet or the runtime, or the supervisor that runs it.
func Restart(daemon Daemon) finding.Step { return step(restart, string(daemon)) }

// ReadLog shows the end of kubelet's or the runtime's log.
func ReadLog(daemon Daemon) finding.Step { return step(readLog, string(daemon), "") }

// SearchLog passes the whole log through a shell pipeline, such as "grep error".
func SearchLog(daemon Daemon, filter string) finding.Step {
	return step(readLog, string(daemon), filter)
}

// ReadFile shows the end of a log file.
func ReadFile(path string) finding.Step { return step(readFile, path) }

// RestartUnit restarts any other program. unit is empty if it has none.
func RestartUnit(unit, program string) finding.Step {
	if unit == "" {
		return Advise("Restart %s.", program)
	}
	return Run("systemctl restart %s", shortName(unit))
}

// ReadUnitLog shows the end of any other program's log. unit is empty if it has none.
func ReadUnitLog(unit, program string) finding.Step {
	if unit == "" {
		return Advise("Read the log of %s.", program)
	}
	return Run("journalctl -n 50 -u %s", shortName(unit))
}

// StartUnit starts a unit that is not running.
func StartUnit(unit facts.Unit) finding.Step {
	if unit.Masked {
		return Run("systemctl unmask %[1]s && systemctl start %[1]s", shortName(unit.Name))
	}
	return Run("systemctl start %s", shortName(unit.Name))
}

// InspectStartPre is for a unit that is stuck before its main command.
func InspectStartPre(unit facts.Unit) finding.Step {
	return Run("systemctl status %s", shortName(unit.Name)).Note("see what its ExecStartPre waits for")
}

func shortName(unit string) string { return strings.TrimSuffix(unit, ".service") }

// SetSysctl sets a kernel parameter.
func SetSysctl(key string, value int) finding.Step {
	return step(setSysctl, key, strconv.Itoa(value))
}

// SetHostname renames the host.
func SetHostname(name string) finding.Step { return step(setHostname, name) }

// MoveAway moves a file to a directory where nothing reads it.
func MoveAway(path string) finding.Step { return step(moveAway, path) }

// EditFile changes a file with a sed script in the extended syntax, and keeps a backup. Text from the host goes into the
// script through Literal. The step is left out where the host's files can't be edited, so put a sentence before it.
func EditFile(path, script string) finding.Step { return step(editFile, path, script) }

// Literal returns the sed pattern that matches exactly this text.
func Literal(text string) string { return strings.ReplaceAll(regexp.QuoteMeta(text), "/", `\/`) }

// Kill ends processes.
func Kill(pids ...int) finding.Step {
	return step(run, "kill "+strings.Join(xslices.Map(pids, strconv.Itoa), " "))
}

// Reinstall restores a program that comes from the host's packages or image.
func Reinstall(program string) finding.Step { return step(reinstall, program) }

// ShowProcess shows which service a process belongs to.
func ShowProcess(pid int) finding.Step { return step(showProcess, strconv.Itoa(pid)) }

// PullImage pulls an image with the node's runtime.
func PullImage(image string) finding.Step { return step(pullImage, image) }

// FreeLeakedAddresses deletes host-local's reservations for sandboxes that no longer exist.
func FreeLeakedAddresses(dir string) finding.Step { return step(freeLeaks, dir) }

// Reboot drains the node and reboots it.
func Reboot() finding.Step { return step(reboot) }

// Join joins a node that has never been in the cluster.
func Join() finding.Step { return step(join) }

// Rejoin gives the node a new identity in the cluster.
func Rejoin() finding.Step { return step(rejoin) }

// RenewKubeletCertificate gives kubelet a new client certificate.
func RenewKubeletCertificate() finding.Step { return step(renewKubelet) }

// RenewControlPlaneCertificates renews the API server's certificate.
func RenewControlPlaneCertificates() finding.Step { return step(renewControlPlane) }

// RestartPod deletes a pod of the cluster's own, which its DaemonSet then creates again.
func RestartPod(c facts.Container) finding.Step {
	return Run("kubectl delete pod --namespace %s %s", c.Namespace, c.Pod)
}

// ReadPodLog shows a container's log.
func ReadPodLog(c facts.Container) finding.Step {
	return Run("kubectl logs --namespace %s %s --container %s", c.Namespace, c.Pod, c.Name)
}

// DeletePodsIn deletes the running pods that have an address in one of the subnets. It names the first few.
func DeletePodsIn(pods facts.Pods, subnets ...netip.Prefix) Steps {
	const maxNamed = 3
	const harm = "a pod that has no controller does not come back"
	inside := func(text string) bool {
		address, _ := netip.ParseAddr(text)
		return slices.ContainsFunc(subnets, func(subnet netip.Prefix) bool { return subnet.Contains(address) })
	}
	var steps Steps
	for _, pod := range pods.Sandboxes {
		if pod.Ready && !pod.HostNetwork && len(steps) < maxNamed && slices.ContainsFunc(pod.IPs, inside) {
			steps = append(steps, Run("kubectl delete pod --namespace %s %s", pod.Namespace, pod.Name).Destructive(harm))
		}
	}
	return append(steps, Advise("Delete any pod that still has an address in %s.", strings.Trim(fmt.Sprint(subnets), "[]")))
}
