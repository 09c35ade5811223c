package e2e

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

const (
	historyDir = "/var/lib/nodewhy"
	askStory   = "node node1 --since 12h"
)

type storyEntry struct {
	Kind, What, Reason, Scope, Shutdown string
	Time, Until                         time.Time
	Ongoing                             bool
	Causes, PossibleCauses              []string
}

type storyAnswer struct {
	Findings, History []struct {
		Reason  string
		Since   time.Time
		Changes []struct{ What string }
	}
	Story struct {
		Problem string
		Entries []storyEntry
	}
}

// awaitStory returns the first story of Node1 that has an entry of a kind that satisfies fits.
func (l laptop) awaitStory(kind string, fits func(storyEntry) bool) (answer storyAnswer, found storyEntry) {
	l.T.Helper()
	l.Eventually(2*lab.Patience, "an entry of the kind "+kind, func() (err error) {
		if answer, err = askJSON[storyAnswer](l, strings.Fields(askStory)...); err != nil {
			return err
		}
		for _, found = range answer.Story.Entries {
			if found.Kind == kind && fits(found) {
				return nil
			}
		}
		return fmt.Errorf("the story is %+v", answer.Story)
	})
	return answer, found
}

func saying(text string) func(storyEntry) bool {
	return func(e storyEntry) bool { return strings.Contains(e.What, text) }
}

func mustBeInOrder(t *testing.T, text string, wants ...string) {
	t.Helper()
	rest := text
	for _, want := range wants {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing, or out of order, in:\n%s", want, text)
		}
	}
}

func TestTicketItWentNotReadyAndCameBack(t *testing.T) {
	lab.Long(t)
	l := openTicket(t)
	user := l.as(onCall)
	l.AwaitClear(lab.Node1)

	// An unrelated fault comes first, and must not get the blame.
	l.Sh(lab.Node1, removeSubnetEnv)
	l.AwaitCondition(lab.Node1, "CNIFault", "True", subnetEnvMissing, lab.Patience)
	l.Sh(lab.Node1, restoreSubnetEnv)
	l.AwaitClear(lab.Node1)

	// So does a stall of the agent alone, which must not pass for one of the node.
	agent := l.AgentPID()
	l.Sh(lab.Node1, "kill -STOP "+agent+"; sleep 25; kill -CONT "+agent)
	if _, own := user.awaitStory("stall", saying("")); own.Scope == "node" {
		t.Errorf("only the agent was stopped, but: %+v", own)
	}

	frozenAt := time.Now()
	thaw := l.Freeze(lab.Node1)
	l.AwaitCondition(lab.Node1, "Ready", "Unknown", "", lab.Patience)
	user.ask(lab.ExitUnknown, askStory, "NOT READY", "and still", subnetEnvMissing, "no report from its agent")
	time.Sleep(time.Until(frozenAt.Add(80 * time.Second)))
	thaw()
	frozenFor := time.Since(frozenAt)
	l.AwaitCondition(lab.Node1, "Ready", "True", "", lab.Patience)

	_, stall := user.awaitStory("stall", func(e storyEntry) bool { return e.Until.After(frozenAt.Add(time.Minute)) })
	if stall.Scope == "agent" || stall.Until.Sub(stall.Time) < frozenFor-10*time.Second {
		t.Errorf("the node was frozen for %s, but: %+v", frozenFor, stall)
	}
	// By morning, the Events have expired.
	l.AwaitClear(lab.Node1)
	user.awaitAnswer(0, askStory, "stood still")
	l.Delete("/api/v1/namespaces/default/events")
	_, spell := user.awaitStory("notReady", func(e storyEntry) bool { return !e.Ongoing && e.Until.After(frozenAt) })
	if blamed := slices.Concat(spell.Causes, spell.PossibleCauses); len(blamed) != 1 || !strings.Contains(blamed[0], "whole node stood still") {
		t.Errorf("the spell is %+v", spell)
	}
	mustBeInOrder(t, user.awaitAnswer(0, askStory, "stood still"), subnetEnvMissing, "STALL", "NOT READY", "stood still")
	user.awaitAnswer(0, "node node1", "In the last day", "The Node was NotReady", "--since")
	if other := user.awaitAnswer(0, "node node2 --since 12h", "The agent started"); strings.Contains(other, "NOT READY") {
		t.Errorf("node2 was never NotReady:\n%s", other)
	}
}

func TestTicketWhatHappenedLastNight(t *testing.T) {
	lab.Long(t)
	l := openTicket(t)
	user := l.as(onCall)
	l.AwaitClear(lab.Node1)

	// A fault has one age everywhere, and the node's installation is no lead to it.
	l.Sh(lab.Node1, removeSubnetEnv)
	l.AwaitCondition(lab.Node1, "CNIFault", "True", subnetEnvMissing, lab.Patience)
	user.awaitAnswer(1, "node node1", subnetEnvMissing, "was removed")
	answer, fault := user.awaitStory("finding", func(e storyEntry) bool { return e.Reason == subnetEnvMissing })
	for _, change := range answer.Findings[0].Changes {
		if strings.Contains(change.What, "last changed") || strings.HasSuffix(change.What, " started") {
			t.Errorf("the installation is shown as a lead: %s", change.What)
		}
	}
	hasOneAge := func() error {
		fleet, err := askJSON[struct {
			Faults []struct{ Nodes []struct{ Since time.Time } }
		}](user, "fleet")
		node, nodeErr := askJSON[storyAnswer](user, "node", "node1")
		if err != nil || nodeErr != nil || len(fleet.Faults) == 0 || len(node.Findings) == 0 || len(node.Story.Problem) > 0 {
			return errors.Join(err, nodeErr, fmt.Errorf("fleet says %+v, and node %+v", fleet, node))
		}
		inFleet, inNode := fleet.Faults[0].Nodes[0].Since, node.Findings[0].Since
		if inFleet.Sub(fault.Time).Abs() >= time.Second || inNode.Sub(fault.Time).Abs() >= time.Second {
			return fmt.Errorf("it began at %s, but at %s in fleet and at %s in node", fault.Time, inFleet, inNode)
		}
		return nil
	}
	l.Must(hasOneAge())

	// The agent is killed during the fault.
	l.Sh(lab.Node1, "kill -KILL "+l.AgentPID())
	user.awaitStory("agent", saying("crashed or was killed"))
	user.awaitStory("finding", func(e storyEntry) bool { return e.Reason == subnetEnvMissing && e.Ongoing })
	l.Eventually(lab.Patience, "the fault to keep its age", hasOneAge)
	l.Sh(lab.Node1, restoreSubnetEnv)
	l.AwaitClear(lab.Node1)

	// An upgrade takes the agent off the node, the node is changed, and the next upgrade brings the agent back.
	upgrade := func(value string) {
		outputOf(t, 0, l.Command("helm", "upgrade", "nodewhy", lab.Path("deploy/helm/nodewhy"), "--namespace=kube-system",
			"--reuse-values", "--set-string="+value))
	}
	upgrade("nodeSelector.history=kept")
	l.Eventually(lab.Patience, "the agent to stop", func() error {
		return lab.Not(l.Exec(lab.Node1, "pgrep", "--exact", "nodewhy-agent").Err(), "it runs")
	})
	l.Sh(lab.Node1, `sysctl -qw net.ipv4.conf.all.rp_filter=2; sed -i 's/"name": *"cbr0",/&"comment": "edited", "password": "`+plantedSecret+`",/' `+labConflist)
	l.Kubectl("label", "nodes", "--all", "history=kept")
	answer, _ = user.awaitStory("change", saying("rp_filter changed: now 2; was 0 (while the agent was not running)"))
	user.awaitStory("change", saying(labConflist+" changed"))
	l.Delete("/api/v1/namespaces/default/events")
	told := user.awaitAnswer(0, askStory, "reaches back only to")
	mustBeInOrder(t, told, "The agent started", "was removed", subnetEnvMissing, "crashed or was killed", "ended",
		"The agent was restarted", "rp_filter")
	if count := strings.Count(told, "CRITICAL  "+subnetEnvMissing); count != 1 {
		t.Errorf("one fault is told %d times", count)
	}
	if len(answer.History) == 0 || answer.History[0].Reason != subnetEnvMissing {
		t.Errorf("the ended findings are %+v", answer.History)
	}
	mustMention(t, l.Exec(lab.Node1, lab.Binary, "status", "--since=1d").Stdout, subnetEnvMissing, "rp_filter")

	if stored := l.Sh(lab.Node1, "cat "+historyDir+"/*"); strings.Contains(stored, plantedSecret) || !strings.Contains(stored, labConflist) {
		t.Errorf("the stored history has the secret, or lacks its file:\n%s", stored)
	} else {
		t.Logf("%s holds:\n%s", historyDir, stored)
	}
	mustMention(t, l.Sh(lab.Node1, "cd "+historyDir+"; echo $(stat -c '%n %a %U' . *)."), ". 700 root heartbeat 600 root history 600 root.")
}

func TestABrokenHistoryDirectoryCostsOnlyTheHistory(t *testing.T) {
	lab.Long(t)
	c := lab.Start(t)
	unit, err := os.ReadFile(lab.Path("deploy/systemd/nodewhy.service"))
	c.Must(err)
	c.WriteFile(lab.Node1, "/etc/systemd/system/nodewhy.service", unit, 0o644)
	c.Sh(lab.Node1, "ln -s "+lab.AgentBinary+" /usr/bin; echo NODEWHY_ARGS=--web.listen-address=:20270 >/etc/default/nodewhy")
	unitSays := func(text string) {
		c.Eventually(lab.Patience, "the unit's agent to say "+text, func() error {
			if status := c.Exec(lab.Node1, lab.Binary, "status", "--address=127.0.0.1:20270", "--since=1h"); !strings.Contains(status.Stdout, text) {
				return fmt.Errorf("%+v", status)
			}
			return nil
		})
	}
	// The unit's view of the file system is read-only, and must not keep it from storing its history.
	c.Sh(lab.Node1, "systemctl daemon-reload; systemctl start nodewhy")
	unitSays("The agent started")
	c.Sh(lab.Node1, "systemctl restart nodewhy")
	unitSays("The agent was restarted")
	c.Sh(lab.Node1, "systemctl stop nodewhy; rm -r "+historyDir+"; echo mine >"+historyDir+"; systemctl start nodewhy")
	unitSays("it is a file")
	c.Sh(lab.Node1, "systemctl stop nodewhy")

	l := installOn(t, c)
	l.awaitAnswer(0, "node node1", "The history is not being stored", "it is a file")
	mustMention(t, c.Kubectl("--namespace=kube-system", "logs", strings.TrimPrefix(c.AgentPod(lab.Node1), "kube-system/")),
		"could not store the history")

	c.Sh(lab.Node1, "grep -qx mine "+historyDir+"; rm "+historyDir+"; mkdir "+historyDir+"; mount -t tmpfs -o size=4k tmpfs "+historyDir+
		"; head -c 4096 /dev/zero >"+historyDir+"/filler || true")
	l.awaitAnswer(0, "node node1", "no space left on device")
	c.Sh(lab.Node1, removeSubnetEnv)
	c.AwaitCondition(lab.Node1, "CNIFault", "True", subnetEnvMissing, lab.Patience)

	c.Sh(lab.Node1, "mount -o remount,ro,size=1m "+historyDir)
	l.awaitAnswer(1, askStory, subnetEnvMissing, "read-only file system")

	// Once it can, the agent stores what it has kept in memory.
	c.Sh(lab.Node1, "mount -o remount,rw "+historyDir)
	c.Eventually(lab.Patience, "the history to be stored", func() error {
		return c.Exec(lab.Node1, "grep", "-q", subnetEnvMissing, historyDir+"/history").Err()
	})
	c.Sh(lab.Node1, "systemctl start nodewhy")
	unitSays("another agent on this node is writing there")
}

func vmHistory(t *testing.T) {
	const setting = "/etc/sysctl.d/zz-history.conf"
	c := lab.StartVM(t)
	l := laptop{Cluster: c}
	isReboot := func(shutdown string, after time.Time) func(storyEntry) bool {
		return func(e storyEntry) bool { return e.Shutdown == shutdown && e.Until.After(after) }
	}
	t.Cleanup(func() { c.Exec(lab.Node1, "sh", "-c", "rm -f "+setting+"; sysctl -qw net.ipv4.conf.all.rp_filter=0") })
	c.Sh(lab.Node1, "echo 'net.ipv4.conf.all.rp_filter = 2' >"+setting)

	began := time.Now()
	c.Reboot()
	l.awaitStory("reboot", isReboot("clean", began))
	l.awaitStory("change", saying("rp_filter changed: now 2; was 0 (across the reboot)"))

	began = time.Now()
	cutPowerOfSettledNode(c)
	answer, _ := l.awaitStory("reboot", isReboot("unclean", began))
	if !slices.ContainsFunc(answer.Story.Entries, saying("(across the reboot)")) || answer.Story.Problem != "" {
		t.Errorf("the power cut cost a part of the history: %+v", answer.Story)
	}
	c.AwaitClear(lab.Node1)
	told, _ := l.tryAsking(0, askStory, nil) // an emulated guest may be too slow for some checks
	l.logAnswer(askStory, told)
	mustBeInOrder(t, told, "REBOOT", "clean", "REBOOT", "saw no shutdown")
}
