package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing/fstest"
)

// chart writes what `helm package` would, so that a release needs no Helm. Its appVersion is the tag of the release's image.
func (r *release) chart() error {
	source, files := os.DirFS(filepath.Join(r.source, "deploy/helm")), fstest.MapFS{}
	version := semanticVersion(r.version)
	err := fs.WalkDir(source, "nodewhy", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(source, path)
		if path == "nodewhy/Chart.yaml" {
			content = setField(setField(content, "version", version), "appVersion", r.version)
		}
		files[path] = &fstest.MapFile{Data: content, Mode: 0o644}
		return err
	})
	if err != nil {
		return fmt.Errorf("reading the chart: %w", err)
	}
	return r.writeTarGzip("nodewhy-"+version+".tgz", files)
}

// setField replaces the value of a top-level YAML key.
func setField(yaml []byte, key, value string) []byte {
	return regexp.MustCompile(`(?m)^`+key+`: .*$`).ReplaceAllLiteral(yaml, fmt.Appendf(nil, "%s: %q", key, value))
}
