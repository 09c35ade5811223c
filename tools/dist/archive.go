package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"

	"github.com/nodewhy/nodewhy/tools/internal/oci"
)

const agentProgram = "nodewhy-agent"

// pluginNames are those under which kubectl looks for the plugin, and for its completions.
var pluginNames = []string{"kubectl-nodewhy", "kubectl_complete-nodewhy"}

func (r *release) archive(b binary) error {
	program := b.program()
	sources := map[string]string{program: b.path}
	if b.os == "linux" {
		sources[agentProgram] = oci.AgentBeside(b.path)
		sources["nodewhy.service"] = filepath.Join(r.source, "deploy/systemd/nodewhy.service")
	}
	files := fstest.MapFS{}
	for name, path := range sources {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		files[name] = &fstest.MapFile{Data: content, Mode: 0o644}
		if name == program || name == agentProgram {
			files[name].Mode = 0o755
		}
	}
	for _, name := range pluginNames {
		if b.os == "windows" {
			files[name+".exe"] = files[program] // a link there needs an administrator
		} else {
			files[name] = &fstest.MapFile{Data: []byte(program), Mode: fs.ModeSymlink | 0o777}
		}
	}

	name := r.fileName("nodewhy", b)
	if b.os == "windows" {
		return r.write(name+".zip", func(w io.Writer) error {
			archive := zip.NewWriter(w)
			return errors.Join(archive.AddFS(files), archive.Close())
		})
	}
	return r.writeTarGzip(name+".tar.gz", files)
}

func (r *release) writeTarGzip(name string, files fs.FS) error {
	return r.write(name, func(w io.Writer) error {
		compressed := gzip.NewWriter(w)
		return errors.Join(writeTar(compressed, files), compressed.Close())
	})
}

// image writes an OCI archive, which unlike Docker's can hold several architectures.
func (r *release) image(binaries []string) (err error) {
	index, err := oci.Index(binaries, r.version)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "nodewhy-image")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	store, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	if err := store.AppendIndex(index, layout.WithAnnotations(map[string]string{
		"io.containerd.image.name":          "localhost/nodewhy:" + r.version,
		"org.opencontainers.image.ref.name": r.version,
	})); err != nil {
		return err
	}
	return r.write(fmt.Sprintf("nodewhy_%s_image.tar", r.version), func(w io.Writer) error { return writeTar(w, os.DirFS(dir)) })
}

func writeTar(w io.Writer, files fs.FS) error {
	archive := tar.NewWriter(w)
	return errors.Join(archive.AddFS(files), archive.Close())
}
