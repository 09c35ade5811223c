package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestHelmTakesThePackagedChart(t *testing.T) {
	if _, err := exec.LookPath("helm"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("helm is not on PATH")
	}
	for version, chartVersion := range map[string]string{"v1.2.3": "1.2.3", "v1.2.3-dev-gabc123": "1.2.3-dev+gabc123"} {
		r := release{version: version, source: "../..", output: t.TempDir()}
		if err := r.chart(); err != nil {
			t.Fatal(err)
		}
		packaged := filepath.Join(r.output, "nodewhy-"+chartVersion+".tgz")
		for command, want := range map[string]string{
			"lint --strict --kube-version=1.34.0": "0 chart(s) failed",
			"show chart":                          "version: " + chartVersion + "\n",
			"show readme":                         "fullnameOverride",
			"template":                            `image: "localhost/nodewhy:` + version + `"`,
		} {
			output, err := exec.CommandContext(t.Context(), "helm", append(strings.Fields(command), packaged)...).CombinedOutput()
			if err != nil || !strings.Contains(string(output), want) {
				t.Errorf("helm %s: %v; want %q in:\n%s", command, err, want, output)
			}
		}
	}
}

func TestKrewManifestMatchesItsArchives(t *testing.T) {
	r := buildRelease(t)
	var manifest struct {
		Spec struct {
			Version   string
			Platforms []struct {
				Selector struct {
					MatchLabels struct{ OS, Arch string } `yaml:"matchLabels"`
				}
				URI, SHA256, Bin string
			}
		}
	}
	if err := yaml.Unmarshal(read(t, r.output, krewManifest), &manifest); err != nil || manifest.Spec.Version != "v1.2.3" {
		t.Fatalf("%+v, %v", manifest, err)
	}
	var platforms []string
	for _, p := range manifest.Spec.Platforms {
		archive := read(t, r.output, strings.TrimPrefix(p.URI, homepage+"/releases/download/v1.2.3/"))
		if sum := fmt.Sprintf("%x", sha256.Sum256(archive)); sum != p.SHA256 {
			t.Errorf("%s has the checksum %s, not %s", p.URI, sum, p.SHA256)
		}
		// krew unpacks only regular files and directories.
		if entries := tarEntries(t, archive); !slices.Equal(entries, []string{"-rwxr-xr-x " + p.Bin}) {
			t.Errorf("%s holds %q", p.URI, entries)
		}
		platforms = append(platforms, fmt.Sprint(p.Selector.MatchLabels, " ", p.Bin))
	}
	if want := []string{"{linux amd64} nodewhy", "{linux arm64} nodewhy", "{windows amd64} nodewhy.exe"}; !slices.Equal(platforms, want) {
		t.Errorf("the platforms are %q", platforms)
	}
}

func tarEntries(t *testing.T, compressed []byte) (entries []string) {
	t.Helper()
	content, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		t.Fatal(err)
	}
	for archive := tar.NewReader(content); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		if err != nil {
			t.Fatal(err)
		}
		entries = append(entries, header.FileInfo().Mode().String()+" "+header.Name)
	}
}

// This test's own binary stands in for nodewhy.
func TestSBOMListsWhatTheBinaryWasBuiltFrom(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	r := release{version: "v1.2.3", output: t.TempDir()}
	if err := r.sbom(binary{self, "darwin", "arm64"}); err != nil {
		t.Fatal(err)
	}
	var document bom
	if err := json.Unmarshal(read(t, r.output, "nodewhy_v1.2.3_darwin_arm64.cdx.json"), &document); err != nil {
		t.Fatal(err)
	}
	program := document.Components[0]
	if sum := fmt.Sprintf("%x", sha256.Sum256(read(t, self))); program.Version != "v1.2.3" || program.Hashes[0].Content != sum {
		t.Errorf("the program is %+v, and has the checksum %s", program, sum)
	}

	info, _ := debug.ReadBuildInfo()
	want := []string{"stdlib " + strings.TrimPrefix(strings.Fields(runtime.Version())[0], "go")}
	for _, module := range info.Deps {
		want = append(want, module.Path+" "+module.Version)
	}
	var got []string
	for _, c := range document.Components[1:] {
		if slices.Contains(document.Dependencies[0].DependsOn, c.Ref) {
			got = append(got, c.Name+" "+c.Version)
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if len(want) < 2 || !slices.Equal(got, want) {
		t.Errorf("it lists %q\nwant %q", got, want)
	}
}

func TestAFileThatIsNoGoProgramGetsNoSBOM(t *testing.T) {
	r := release{version: "v1.2.3", output: t.TempDir()}
	if err := r.sbom(binary{"sbom.go", "darwin", "arm64"}); err == nil || !strings.Contains(err.Error(), "build info of sbom.go") {
		t.Errorf("got %v", err)
	}
}
