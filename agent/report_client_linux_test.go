package agent

import (
	"errors"
	"testing"

	"github.com/nodewhy/nodewhy/agent/internal/localport"
	"github.com/nodewhy/nodewhy/internal/testkit"
)

func TestAPodsAnswerIsNoReport(t *testing.T) {
	if !testkit.OwnNetwork(t) {
		return
	}
	node := testkit.ThisMachine(t)
	node.Listen(20260)
	testkit.NewPod(t).Listen(80)
	node.HostPort(20260, testkit.PodAddress+":80")
	if _, err := FetchReport(t.Context(), "127.0.0.1:20260", 0); !errors.Is(err, localport.ErrDiverted) {
		t.Errorf("got %v", err)
	}
}
