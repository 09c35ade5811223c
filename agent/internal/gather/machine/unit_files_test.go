//go:build linux

package machine

import (
	"slices"
	"testing"

	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
)

func TestANewUnitFileIsAskedAboutAtTheNextReading(t *testing.T) {
	root := host.Tree(t.TempDir())
	reader := newUnitReader(gather.Env{Root: root, Live: true})
	if names := reader.names(&facts.Snapshot{}).all; len(names) > 0 {
		t.Fatalf("with no file, it asks about %v", names)
	}
	write(t, root, "/etc/systemd/system/kube-proxy.service", "")
	if names := reader.names(&facts.Snapshot{}).all; !slices.Equal(names, []string{"kube-proxy.service"}) {
		t.Errorf("it asks about %v", names)
	}
}
