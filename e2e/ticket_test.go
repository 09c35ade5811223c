package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// The groups that hold the chart's roles. The developers have only the namespace shop.
const (
	onCall    = "on-call"
	developer = "shop-team"
)

// ticketValues binds the chart's roles.
const ticketValues = `--set-json=roles={"onCall": [{"kind": "Group", "name": "` + onCall + `"}],
	"developers": [{"namespace": "shop", "subjects": [{"kind": "Group", "name": "` + developer + `"}]}]}`

// openTicket installs the chart with its roles, as a team would. Ask through `as`, and make faults as the administrator.
func openTicket(t *testing.T, helmFlags ...string) laptop {
	c := lab.Start(t)
	c.Apply(shopNamespace)
	return installOn(t, c, append(helmFlags, ticketValues)...)
}

// as gives the same laptop to someone who has no rights but those of a group.
func (l laptop) as(group string) laptop {
	l.identity = []string{"--as=someone", "--as-group=" + group}
	return l
}

// ask runs a command that must end with an exit status and mention some texts. It logs and returns both output streams.
func (l laptop) ask(status int, command string, wants ...string) string {
	l.T.Helper()
	text, err := l.tryAsking(status, command, wants)
	l.Must(err)
	l.logAnswer(command, text)
	return text
}

// awaitAnswer is ask for an answer that takes time to become true.
func (l laptop) awaitAnswer(status int, command string, wants ...string) (text string) {
	l.T.Helper()
	l.Eventually(2*lab.Patience, "the answer of "+command, func() (err error) {
		text, err = l.tryAsking(status, command, wants)
		return err
	})
	l.logAnswer(command, text)
	return text
}

func (l laptop) logAnswer(command, text string) {
	l.T.Helper()
	l.T.Logf("%s\n$ kubectl nodewhy %s\n%s", l.identity, command, text)
}

func (l laptop) tryAsking(status int, command string, wants []string) (string, error) {
	cmd := l.nodewhy(strings.Fields(command)...)
	output, _ := cmd.CombinedOutput()
	return string(output), answerProblem(cmd, status, string(output), wants)
}

func answerProblem(cmd *exec.Cmd, status int, text string, wants []string) error {
	if got := cmd.ProcessState.ExitCode(); got != status {
		return fmt.Errorf("%s exits with %d, want %d:\n%s", cmd.Args[1:], got, status, text)
	}
	for _, want := range wants {
		if !strings.Contains(text, want) {
			return fmt.Errorf("%s does not say %q:\n%s", cmd.Args[1:], want, text)
		}
	}
	return nil
}
