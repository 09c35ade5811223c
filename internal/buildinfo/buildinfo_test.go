package buildinfo

import (
	"runtime/debug"
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/internal/testkit"
)

func TestABuildWithoutMakeSaysWhatItCan(t *testing.T) {
	commit := []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef0123"}}
	for want, info := range map[string]*debug.BuildInfo{
		"v0.0.0-20260102030405-0123456789ab": {Main: debug.Module{Version: "v0.0.0-20260102030405-0123456789ab"}, Settings: commit},
		release + "-dev+0123456789ab":        {Main: debug.Module{Version: "(devel)"}, Settings: commit},
		release + "-dev":                     {Main: debug.Module{Version: "(devel)"}},
	} {
		if got := recorded(info); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheReleaseIsTheCharts(t *testing.T) {
	chart := testkit.Read(t, "../../deploy/helm/nodewhy/Chart.yaml")
	if !strings.Contains(chart, "\nversion: "+release+"\nappVersion: v"+release+"\n") {
		t.Errorf("the release is %s in buildinfo.go, but Chart.yaml says:\n%s", release, chart)
	}
}
