// Command dist turns built binaries into a release: archives, .deb and .rpm packages, one image for all
// Linux architectures, the packaged chart, a krew manifest, SBOMs, and their checksums.
//
//	dist -version V -source CHECKOUT -output DIR [-url URL] .../OS_ARCH/nodewhy...
//
// For Linux, nodewhy-agent and nodewhy-witness must be in the same directory.
package main

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const (
	homepage    = "https://github.com/nodewhy/nodewhy"
	description = "Says why pods can't start or talk on a Kubernetes node"
)

// release writes files into a directory and remembers their checksums.
type release struct {
	version, source, output string
	// url is the directory from which the files will be downloaded.
	url       string
	checksums []checksum
}

type checksum struct{ file, sha256 string }

// binary is a build of nodewhy.
type binary struct{ path, os, arch string }

// program is the binary's name once it is installed.
func (b binary) program() string {
	if b.os == "windows" {
		return "nodewhy.exe"
	}
	return "nodewhy"
}

// fileName names a file of one platform, without its extension.
func (r *release) fileName(prefix string, b binary) string {
	return strings.Join([]string{prefix, r.version, b.os, b.arch}, "_")
}

func main() {
	var r release
	flag.StringVar(&r.version, "version", "dev", "the version in file names and package metadata")
	flag.StringVar(&r.source, "source", ".", "the root of the checkout")
	flag.StringVar(&r.output, "output", "dist", "the directory to write to")
	flag.StringVar(&r.url, "url", "", "where the files will be published (default: the GitHub release of the version)")
	flag.Parse()
	if err := r.build(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func (r *release) build(paths []string) error {
	var linux []string
	var binaries []binary
	for _, path := range paths {
		goos, arch, ok := strings.Cut(filepath.Base(filepath.Dir(path)), "_")
		if !ok {
			return fmt.Errorf("%s is not in a directory named OS_ARCH", path)
		}
		b := binary{path, goos, arch}
		binaries = append(binaries, b)
		if err := errors.Join(r.archive(b), r.sbom(b)); err != nil {
			return err
		}
		if goos == "linux" {
			linux = append(linux, path)
			if err := r.packages(b); err != nil {
				return err
			}
		}
	}
	if len(linux) > 0 {
		if err := r.image(linux); err != nil {
			return err
		}
	}
	if err := errors.Join(r.chart(), r.krew(binaries)); err != nil {
		return err
	}
	var sums []byte
	for _, sum := range r.checksums {
		sums = fmt.Appendf(sums, "%s  %s\n", sum.sha256, sum.file)
	}
	return os.WriteFile(filepath.Join(r.output, "SHA256SUMS"), sums, 0o644)
}

func (r *release) write(name string, content func(io.Writer) error) error {
	path := filepath.Join(r.output, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	sum := sha256.New()
	if err := errors.Join(content(io.MultiWriter(file, sum)), file.Close()); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	r.checksums = append(r.checksums, checksum{name, hex.EncodeToString(sum.Sum(nil))})
	return nil
}
