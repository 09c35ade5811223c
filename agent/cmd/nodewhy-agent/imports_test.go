package main

import (
	"os"
	"os/exec"
	"regexp"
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
	"google.golang.org/protobuf/proto", "google.golang.org/protobuf/reflect", "github.com/prometheus/client_golang",
	"golang.org/x/net/http2", // net/http has its own
	"testing",
	"html/template", // it stops the linker from dropping unused methods
}

// allowedForLibraries are banned packages that net/http and debug/elf need. Our own packages still may not import them.
var allowedForLibraries = []string{"compress/flate", "compress/gzip", "compress/zlib"}

func isUnder(pkg, parent string) bool { return strings.HasPrefix(pkg+"/", parent+"/") }

// listPackages applies a template of `go list` to each package that the agent links.
func listPackages(t *testing.T, template string) string {
	t.Helper()
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", template, ".")
	list.Env, list.Stderr = append(os.Environ(), "GOOS=linux", "CGO_ENABLED=0"), t.Output()
	output, err := list.Output()
	if err != nil || !strings.Contains(string(output), "/agent/internal/apiclient") {
		t.Fatalf("go list did not list the agent's packages: %v", err)
	}
	return string(output)
}

func TestTheAgentImportsNoBannedPackage(t *testing.T) {
	for line := range strings.Lines(listPackages(t, `{{.ImportPath}} {{join .Imports " "}}`)) {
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

func TestTheAgentSortsWithoutGenericCopiesOfTheAlgorithm(t *testing.T) {
	genericSort := regexp.MustCompile(`\bslices\.Sort\w*Func\(`)
	for path := range strings.Lines(listPackages(t, `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{println .}}{{end}}{{end}}`)) {
		source, err := os.ReadFile(strings.TrimSpace(path))
		if err != nil {
			t.Fatal(err)
		}
		if call := genericSort.Find(source); call != nil {
			t.Errorf("%s calls %s); xslices.Sort, SortStable and Sorted take less memory", strings.TrimSpace(path), call)
		}
	}
}
