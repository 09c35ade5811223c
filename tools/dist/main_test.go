package main

import (
	"archive/zip"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/tools/internal/elftest"
)

// buildRelease makes one for three platforms, from stand-ins for the binaries.
func buildRelease(t *testing.T) *release {
	t.Helper()
	dir := t.TempDir()
	r := &release{version: "v1.2.3", source: "../..", output: filepath.Join(dir, "out")}
	if err := r.build([]string{
		elftest.Write(t, dir+"/linux_amd64/nodewhy", elf.EM_X86_64, elf.PT_LOAD),
		elftest.Write(t, dir+"/linux_arm64/nodewhy", elf.EM_AARCH64, elf.PT_LOAD),
		elftest.Write(t, dir+"/windows_amd64/nodewhy", elf.EM_X86_64, elf.PT_LOAD),
	}); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestReleaseHasEveryFileWithItsChecksum(t *testing.T) {
	r := buildRelease(t)
	var want []string
	for _, name := range []string{
		"nodewhy_v1.2.3_linux_amd64.tar.gz", "nodewhy_v1.2.3_linux_amd64.cdx.json", "nodewhy_1.2.3_amd64.deb", "nodewhy-1.2.3-1.x86_64.rpm",
		"nodewhy_v1.2.3_linux_arm64.tar.gz", "nodewhy_v1.2.3_linux_arm64.cdx.json", "nodewhy_1.2.3_arm64.deb", "nodewhy-1.2.3-1.aarch64.rpm",
		"nodewhy_v1.2.3_windows_amd64.zip", "nodewhy_v1.2.3_windows_amd64.cdx.json", "nodewhy_v1.2.3_image.tar", "nodewhy-1.2.3.tgz",
		"kubectl-nodewhy_v1.2.3_linux_amd64.tar.gz", "kubectl-nodewhy_v1.2.3_linux_arm64.tar.gz",
		"kubectl-nodewhy_v1.2.3_windows_amd64.tar.gz", "krew/nodewhy.yaml",
	} {
		content, err := os.ReadFile(filepath.Join(r.output, name))
		if err != nil {
			t.Fatal(err)
		}
		want = append(want, fmt.Sprintf("%x  %s\n", sha256.Sum256(content), name))
	}
	sums, err := os.ReadFile(filepath.Join(r.output, "SHA256SUMS"))
	if got := slices.Collect(strings.Lines(string(sums))); err != nil || !slices.Equal(got, want) {
		t.Errorf("SHA256SUMS = %q, %v; want %q", got, err, want)
	}

	unpacked := t.TempDir()
	if output, err := exec.Command("tar", "-xf", filepath.Join(r.output, "nodewhy_v1.2.3_linux_amd64.tar.gz"), "-C", unpacked).CombinedOutput(); err != nil {
		t.Fatalf("tar: %v: %s", err, output)
	}
	for _, name := range []string{"nodewhy", "nodewhy-agent"} {
		if _, err := exec.LookPath(filepath.Join(unpacked, name)); err != nil {
			t.Error(err)
		}
	}
	forWindows, err := zip.OpenReader(filepath.Join(r.output, "nodewhy_v1.2.3_windows_amd64.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer forWindows.Close()
	for _, name := range []string{"kubectl-nodewhy", "kubectl_complete-nodewhy"} {
		if target, err := os.Readlink(filepath.Join(unpacked, name)); target != "nodewhy" {
			t.Errorf("%s leads to %q: %v", name, target, err)
		}
		if content, err := fs.ReadFile(forWindows, name+".exe"); len(content) == 0 {
			t.Errorf("no %s.exe: %v", name, err)
		}
	}
}

func TestPackageVersion(t *testing.T) {
	for version, want := range map[string]string{
		"v1.2.3":                 "1.2.3",
		"v1.2.3-dirty":           "1.2.3+dirty",
		"v1.2.3-rc.1":            "1.2.3~rc.1",
		"v1.2.3-4-gabc123-dirty": "1.2.3+4.gabc123.dirty",
		"v1.2.3-rc.1-4-gabc123":  "1.2.3~rc.1+4.gabc123",
		"v1.2.3-dev-gabc123":     "1.2.3~dev+gabc123",
		"abc123-dirty":           "0.0.0+abc123.dirty",
		"dev":                    "0.0.0+dev",
	} {
		if got := packageVersion(version); got != want {
			t.Errorf("packageVersion(%q) = %q, want %q", version, got, want)
		}
	}
}
