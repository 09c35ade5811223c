package remedy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// line is one line of a rendered fix.
type line struct {
	text, comment, harm string
	// onHost is true for a command that needs a shell on the node.
	onHost bool
}

func (l line) String() string {
	notes := l.comment
	if l.harm != "" {
		notes = strings.TrimSuffix("destructive: "+l.harm+"; "+notes, "; ")
	}
	if notes != "" {
		notes = "  # " + notes
	}
	// A newline in a name from the host must not start another command.
	return strings.ReplaceAll(l.text+notes, "\n", " ")
}

// lines resolves the steps for this platform.
func (p Platform) lines(steps Steps) (all []line) {
	for _, step := range steps {
		resolved := p.resolve(step)
		if last := len(resolved) - 1; last >= 0 {
			resolved[last].comment = cmp.Or(step.Comment, resolved[last].comment)
			resolved[last].harm = cmp.Or(resolved[last].harm, step.Harm)
		}
		all = append(all, resolved...)
	}
	return all
}

func (p Platform) print(lines []line) string {
	texts := xslices.Map(lines, line.String)
	if shell := p.tools().Shell; shell != "" && slices.ContainsFunc(lines, func(l line) bool { return l.onHost }) {
		texts = append(texts, p.expand(shell))
	}
	return strings.Join(texts, "\n")
}

// resolve returns no line for a command that the platform lacks.
func (p Platform) resolve(step finding.Step) []line {
	tools, advice, args := p.tools(), p.kubelet.Distribution.Advice, step.Args
	switch step.Action {
	case run:
		return p.command(args[0])
	case restart:
		return p.restart(Daemon(args[0]))
	case systemctl:
		if _, unit, _ := p.service(Daemon(args[0])); unit != "" {
			return p.command("systemctl " + args[1] + " " + finding.Quote(shortName(unit)))
		}
		return nil
	case readLog:
		return p.readLog(Daemon(args[0]), args[1])
	case readFile:
		return p.either(tools.ReadFile, "tail -n 50 ", finding.Quote(args[0]))
	case setSysctl:
		if tools.SetSysctl != "" {
			patch := fmt.Sprintf(tools.SysctlPatch, args[0], args[1])
			return []line{{text: p.expand(tools.SetSysctl) + finding.Quote(patch)}}
		}
		return p.lines(Steps{Run("sysctl -w %s", args[0]+"="+args[1]).Note("also set it in /etc/sysctl.d")})
	case setHostname:
		if p.noSystemd {
			return p.either(tools.SetHostname, "hostname ", finding.Quote(args[0]))
		}
		return p.either(tools.SetHostname, "hostnamectl set-hostname ", finding.Quote(args[0]))
	case moveAway:
		return p.resolve(Run("mv %s %s", args[0], cmp.Or(tools.SpareDir, "/root/")))
	case editFile:
		if tools.ImmutableHost {
			return nil
		}
		return p.resolve(Run("sed -i.bak -E --follow-symlinks %s %s", args[1], args[0]))
	case reinstall:
		if tools.ImmutableHost {
			return p.resolve(Advise("%s is part of the OS image. To restore it, reboot, upgrade or replace the node.", args[0]))
		}
		return p.resolve(Advise("Reinstall the package that provides %s.", args[0]))
	case showProcess:
		if p.noSystemd {
			return p.either(tools.ShowProcess, "ps -f -p ", args[0])
		}
		return p.command("systemctl status " + args[0])
	case pullImage:
		return p.pullImage(args[0])
	case freeLeaks:
		return p.freeLeaks(args[0])
	case reboot:
		drain := p.command(p.expand("kubectl drain $NODE --ignore-daemonsets"))
		drain[0].harm = "it evicts the node's pods"
		return append(drain, p.lines(Steps{p.rebootOnly()})...)
	case join:
		return p.procedure(advice.Join, "Join the node to the cluster.", "")
	case rejoin:
		return p.procedure(advice.Rejoin, "Join the node to the cluster again.", "the node's pods may be restarted")
	case renewKubelet:
		return p.procedure(advice.RenewKubelet, "Give kubelet a new client certificate.\n$RESTART", "")
	case renewControlPlane:
		return p.procedure(advice.RenewControlPlane, "Renew the API server's certificate.", "")
	default:
		return []line{{text: args[0]}}
	}
}

// command calls a program in the way that this platform does.
func (p Platform) command(command string) []line {
	program, args, _ := strings.Cut(command, " ")
	switch tools := p.tools(); {
	case p.lacks(program):
		return nil
	case program == "kubectl":
		verb, _, _ := strings.Cut(args, " ")
		if tools.KubectlAdmin != "" && slices.Contains([]string{"cordon", "drain", "certificate"}, verb) {
			return []line{{text: tools.KubectlAdmin + " " + args}}
		}
		kubectl := cmp.Or(tools.Kubectl, program) + " "
		return []line{{text: kubectl + strings.Replace(args, "| kubectl nodewhy explain", "| "+kubectl+"nodewhy explain", 1)}}
	case program == "dmesg" && tools.Dmesg != "":
		return []line{{text: p.expand(tools.Dmesg) + args}}
	case program == "crictl":
		command = p.client(tools.Crictl, program, "-r", "unix://") + " " + args
	case program == "ctr":
		command = p.client(tools.Ctr, program, "-a", "") + " " + args
	}
	return []line{{text: command, onHost: true}}
}

// client returns the platform's own client of the runtime, which knows its socket, or else program with a flag for it.
func (p Platform) client(own, program, flag, scheme string) string {
	if own != "" || p.runtime.Socket == "" {
		return p.expand(cmp.Or(own, program))
	}
	return program + " " + flag + " " + finding.Quote(scheme+p.runtime.Socket)
}

// either puts args after the platform's own command, or after the usual one if it has none.
func (p Platform) either(own, usual, args string) []line {
	if own != "" {
		return []line{{text: p.expand(own) + args}}
	}
	return p.command(usual + args)
}

func (p Platform) rebootOnly() finding.Step {
	if own := p.tools().Reboot; own != "" {
		return Advise("%s", p.expand(own)).Destructive(PodsRestart)
	}
	return Run("reboot").Destructive(PodsRestart + "; run it on the node")
}

func (p Platform) restart(d Daemon) []line {
	name, unit, _ := p.service(d)
	switch own := p.kubelet.Distribution; {
	case d == Runtime && own.Tools.RuntimeNeedsReboot:
		return p.resolve(Reboot())
	case unit == "" && own.Advice.Restart != "" && (d == Kubelet || own.Runtime.RunsInSupervisor):
		return []line{{text: p.expand(own.Advice.Restart)}}
	case p.noSystemd:
		unit = ""
	}
	return p.resolve(RestartUnit(unit, name))
}

func (p Platform) readLog(d Daemon, filter string) []line {
	name, unit, file := p.service(d)
	pipe := " | " + filter
	switch tools := p.tools(); {
	case tools.ReadLog != "":
		if d == Runtime {
			name = tools.RuntimeService
		}
		if filter == "" {
			return []line{{text: p.expand(tools.ReadLog) + "--tail 50 " + name}}
		}
		return []line{{text: p.expand(tools.ReadLog) + name + pipe}}
	case file != "" && filter != "":
		return p.command("cat " + finding.Quote(file) + pipe)
	case file != "":
		return p.resolve(ReadFile(file))
	case p.noSystemd:
		unit = ""
	case unit != "" && filter != "":
		return p.command("journalctl -u " + finding.Quote(shortName(unit)) + pipe)
	}
	return p.resolve(ReadUnitLog(unit, name))
}

func (p Platform) pullImage(image string) []line {
	if p.lacks("crictl") {
		return p.either(p.tools().PullImage, "ctr images pull ", finding.Quote(image))
	}
	return p.resolve(Run("crictl pull %s", image))
}

// freeLeaks deletes nothing if the sandboxes can't be listed, and keeps the reservations of those that are being created.
// ctr is no substitute for crictl here, because it does not list every kind of sandbox.
func (p Platform) freeLeaks(dir string) []line {
	list := p.command("crictl pods --quiet")
	if list == nil {
		return p.lines(Steps{
			step(run, p.expand("kubectl get pods -A -o wide --field-selector spec.nodeName=$NODE")),
			Advise("In %s, delete the files that are over 5 minutes old and are named after an address that is not in that list.", dir),
		})
	}
	return p.command(fmt.Sprintf(`ids=$(%s) && find %s -type f -name '[0-9a-f]*[.:]*' -mmin +4 | `+
		`while read -r f; do grep -qF "${ids:-none}" "$f" || rm -v "$f"; done`, list[0].text, finding.Quote(dir)))
}

// procedure renders one of the distribution's procedures, or the general one. Its harm is shown on the first line.
func (p Platform) procedure(own, general, harm string) (lines []line) {
	for text := range strings.SplitSeq(cmp.Or(own, general), "\n") {
		if text == "$RESTART" {
			lines = append(lines, p.restart(Kubelet)...)
		} else {
			lines = append(lines, line{text: p.expand(text)})
		}
	}
	lines[0].harm = harm
	return lines
}
