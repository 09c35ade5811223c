package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// banned lists the packages, each with those below it, that would cost memory on every node for no use there.
var banned = []string{
	"k8s.io/client-go", "k8s.io/apimachinery", "k8s.io/api", "k8s.io/klog", "github.com/gorilla/websocket",
	"github.com/nodewhy/nodewhy/cli",
	"archive", "compress", "github.com/klauspost/compress", "github.com/ulikunitz/xz",
	"github.com/cilium/ebpf",                   // only the tracer, a child process, needs it
	"google.golang.org/grpc", "k8s.io/cri-api", // see packages grpcclient and cri
	"golang.org/x/net/http2", // net/http has its own
	"testing",
	"html/template", // it stops the linker from dropping unused methods
}

// allowedForLibraries are banned packages that net/http, Connect and debug/elf need. Our own packages still may not import them.
var allowedForLibraries = []string{"compress/flate", "compress/gzip", "compress/zlib"}

func isUnder(pkg, parent string) bool { return strings.HasPrefix(pkg+"/", parent+"/") }

func TestTheAgentImportsNoBannedPackage(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, ".")
	list.Env, list.Stderr = append(os.Environ(), "GOOS=linux", "CGO_ENABLED=0"), t.Output()
	output, err := list.Output()
	if err != nil || !strings.Contains(string(output), "/agent/internal/apiclient") {
		t.Fatalf("go list did not list the agent's packages: %v", err)
	}
	for line := range strings.Lines(string(output)) {
		packages := strings.Fields(line)
		importer := packages[0]
		for _, imported := range packages[1:] {
			isBanned := slices.ContainsFunc(banned, func(parent string) bool { return isUnder(imported, parent) })
			isAllowed := slices.Contains(allowedForLibraries, imported) && !isUnder(importer, "github.com/nodewhy/nodewhy")
			if isBanned && !isAllowed {
				t.Errorf("%s imports %s", importer, imported)
			}
		}
	}
}
