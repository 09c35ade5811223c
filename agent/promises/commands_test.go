//go:build linux

package promises_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/report/web"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/cli"
)

func nodewhy(t *testing.T, stdin string, args ...string) (stdout string, status int) {
	var out, errs strings.Builder
	status = cli.Main(t.Context(), args, strings.NewReader(stdin), &out, &errs)
	if errs.Len() > 0 {
		t.Logf("nodewhy %s: %s", strings.Join(args, " "), &errs)
	}
	return out.String(), status
}

var (
	commandInHelp = regexp.MustCompile(`(?m)^  ([a-z]+)  `)
	flagInHelp    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w.-]+)`)
)

func commandNames(t *testing.T) (names []string) {
	flagsOf := func(command, help string) {
		for _, flag := range flagInHelp.FindAllStringSubmatch(help, -1) {
			names = append(names, "flag "+command+" "+flag[2])
			if flag[1] != "" {
				names = append(names, "flag "+command+" "+flag[2]+" "+flag[1])
			}
		}
	}
	help, _ := nodewhy(t, "", "--help")
	flagsOf("nodewhy", help)
	for _, command := range commandInHelp.FindAllStringSubmatch(help, -1) {
		names = append(names, "command "+command[1])
		own, _ := nodewhy(t, "", "help", command[1])
		flagsOf(command[1], own)
	}
	return names
}

func TestExitStatuses(t *testing.T) {
	const blind = `{"version":1,"nodeName":"n","time":"2026-01-02T03:04:05Z","sources":[],"kubelet":{"state":"unreadable","error":"denied"}}`
	for _, c := range []struct {
		args, stdin string
		want        int
	}{
		{args: "check --from testdata/snapshots/healthy.json", want: 0},
		{args: "check --from testdata/snapshots/subnet-env-missing.json", want: 1},
		{args: "check --example", want: 1},
		{args: "check --from -", stdin: "not a snapshot", want: 2},
		{args: "check --from - --no-such-flag", want: 2},
		{args: "check --from -", stdin: blind, want: 3},
		{args: "explain", stdin: "all is well", want: 0},
		{args: "explain", stdin: "failed to run Kubelet: running with swap on is not supported", want: 1},
		{args: "explain", stdin: "", want: 2},
		{args: "reasons RuntimeDown", want: 0},
		{args: "reasons NoSuchReason", want: 2},
		{args: "diff testdata/snapshots/healthy.json testdata/snapshots/healthy.json", want: 0},
		{args: "diff testdata/snapshots/healthy.json testdata/snapshots/subnet-env-missing.json", want: 1},
		{args: "fleet " + emptyCluster(t), want: 3},
	} {
		if _, got := nodewhy(t, c.stdin, strings.Fields(c.args)...); got != c.want {
			t.Errorf("nodewhy %s with %q exits %d, want %d", c.args, c.stdin, got, c.want)
		}
	}
}

func TestRoutes(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	server, err := web.Listen(ctx, "127.0.0.1:0", "")
	if err != nil {
		t.Fatal(err)
	}
	content := web.Content{
		Metrics:  http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "metrics") }),
		Health:   func() error { return nil },
		Report:   func(time.Duration) any { return "report" },
		Snapshot: func() *facts.Snapshot { return frozenSnapshot(t, "testdata/snapshots/healthy.json") },
	}
	ended := make(chan error)
	go func() { ended <- server.Serve(ctx, content, slog.New(slog.DiscardHandler)) }()
	for _, route := range []string{"/metrics", "/healthz", "/report", "/report/snapshot"} {
		response, err := http.Get("http://" + server.Addr().String() + route)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if response.StatusCode != http.StatusOK {
			t.Errorf("%s gives %s", route, response.Status)
		}
	}
	stop()
	if err := <-ended; err != nil {
		t.Error(err)
	}
}
