package remedy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/runbook"
	"github.com/nodewhy/nodewhy/checks/known"
)

// Fix renders a finding's steps, or the general fix of its reason if the platform can run none of them.
// A fix that is already text, such as one from the config file, stays as its author wrote it.
func (p Platform) Fix(f finding.Finding, reason finding.Reason) string {
	lines := p.lines(f.Steps)
	if len(lines) == 0 {
		if _, isBuiltIn := runbook.BriefOf(reason.Code); f.Fix != "" || !isBuiltIn {
			return cmp.Or(f.Fix, reason.Fix)
		}
		lines = p.lines(p.general(reason))
	}
	destructive := slices.IndexFunc(lines, func(l line) bool { return l.harm != "" })
	if destructive >= 0 && cmp.Or(f.Basis, reason.Basis) == finding.Inferred {
		caution := "This fault is inferred. Before you go on, rule out what looks like it: see `nodewhy reasons " + string(reason.Code) + "`."
		lines = slices.Insert(lines, destructive, line{text: caution})
	}
	return p.print(lines)
}

// Confirmation takes the place of the fix for an uncertain finding. Its commands are safe to run on a healthy node.
func (p Platform) Confirmation(reason finding.Reason) string {
	steps := Steps{Advise("Change nothing until this is confirmed.")}
	page, _ := runbook.Read(reason.Code)
	for command := range strings.Lines(page.Confirm) {
		steps = append(steps, p.parseCommand(command))
	}
	// Saved text often comes from a cluster in which nodewhy is not installed.
	steps = append(steps, Advise("If the node has no nodewhy agent, copy the nodewhy binary there, and run `nodewhy check` as root."))
	return p.print(p.lines(steps))
}

// general is the runbook's fix, except where platforms differ in more than their commands.
func (p Platform) general(reason finding.Reason) (steps Steps) {
	runtime, _ := known.RuntimeOf(p.runtime.Kind)
	agent, hasAgent := p.network.NodeConnector()
	switch code := reason.Code; {
	case code == finding.KubeletCertExpired:
		return Steps{RenewKubeletCertificate()}
	case code == finding.KubeletUnauthorized, code == finding.KubeletAnonymous:
		steps = Steps{Rejoin()}
	case code == finding.NodeJoinRejected && p.kubelet.Distribution.Supervisor.NodePassword == "" &&
		p.kubelet.Distribution.Supervised():
		return Steps{Join()}
	case code == finding.KubeletConfigInvalid && p.kubelet.Distribution.Supervised():
		return Steps{
			Advise("Correct the setting that the error names, in the kubelet arguments of %s.", p.kubelet.Distribution.Name),
			Restart(Kubelet),
		}
	case code == finding.CgroupDriverMismatch && runtime.SystemdDriverSetting != "":
		return Steps{Advise("Use systemd in both: set %s to systemd, and %s. Restart what you changed.",
			p.kubelet.Setting("cgroup-driver", "cgroupDriver"), runtime.SystemdDriverSetting).Destructive(PodsRestart)}
	case code == finding.RuntimeStateCorrupt && p.runtime.RootDir != "":
		wipe := Run("mv %s %s", p.runtime.RootDir, p.runtime.RootDir+".bad")
		if runtime.Wipe != "" {
			wipe = step(run, runtime.Wipe)
		}
		return Steps{
			Advise("Drain the node, then stop kubelet and the runtime."),
			wipe.Destructive("every container and image on the node is lost"), p.rebootOnly(),
		}
	case code == finding.CNIAgentDown && len(p.network.Agents) > 0 && p.network.Agents[0].Selector != "":
		agent = p.network.Agents[0]
		return Steps{
			Run("kubectl get pods -A -o wide -l %s", agent.Selector),
			Advise("Read the log of %s on this node, and fix the error. If it was uninstalled, remove its CNI config.", agent.Name),
		}
	case (code == finding.OverlayRoutesMissing || code == finding.MasqueradeMissing) && hasAgent && !p.network.Needs.Flannel:
		return Steps{Advise("Restart %s on this node, and read its log if that does not help.", agent.Name)}
	}
	return append(p.parse(reason.Fix), steps...)
}

// parse turns a runbook's fix into steps: its paragraphs into advice, and its indented lines into commands.
func (p Platform) parse(fix string) (steps Steps) {
	for text := range strings.SplitSeq(fix, "\n") {
		if strings.HasPrefix(text, " ") {
			steps = append(steps, p.parseCommand(text))
		} else {
			steps = append(steps, Advise("%s", text))
		}
	}
	return steps
}

// parseCommand reads a runbook's command. A comment that starts with "destructive: " marks the step so.
func (p Platform) parseCommand(text string) finding.Step {
	command, comment, _ := strings.Cut(strings.TrimSpace(text), "  # ")
	parsed := stepFor(p.expand(command))
	if harm, isDestructive := strings.CutPrefix(comment, "destructive: "); isDestructive {
		return parsed.Destructive(harm)
	}
	return parsed.Note("%s", comment)
}

// stepFor returns the step that a command of a kubeadm node stands for.
func stepFor(command string) finding.Step {
	head, filter, _ := strings.Cut(command, " | ")
	words := strings.Fields(head)
	verb, last := strings.Join(words[:len(words)-1], " "), words[len(words)-1]
	daemon := Daemon(last)
	isDaemon := daemon == Kubelet || daemon == Runtime
	switch key, value, _ := strings.Cut(last, "="); {
	case isDaemon && verb == "systemctl restart":
		return Restart(daemon)
	case isDaemon && words[0] == "systemctl":
		return step(systemctl, last, strings.TrimPrefix(verb, "systemctl "))
	case isDaemon && words[0] == "journalctl":
		return SearchLog(daemon, filter)
	case verb == "sysctl -w":
		return step(setSysctl, key, value)
	case verb == "crictl pull":
		return PullImage(last)
	}
	return step(run, command)
}
