package main

import (
	"cmp"
	"io"
	"os"
	"strings"
	"testing/fstest"
	"text/template"
)

// A krew index wants the manifest under the plugin's name.
const krewManifest = "krew/nodewhy.yaml"

var krewTemplate = template.Must(template.New("").Parse(`apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: nodewhy
spec:
  version: {{ .Version }}
  homepage: ` + homepage + `
  shortDescription: Say why pods can't start or talk on a node
  description: |
    Finds out whether a stuck pod, a failed connection or a NotReady node is
    the node's fault, names the cause, and says how to fix it.
  caveats: |
    Most commands ask nodewhy's agents, which its Helm chart installs.
  platforms:
{{- range .Platforms }}
    - selector:
        matchLabels: {os: {{ .OS }}, arch: {{ .Arch }}}
      uri: {{ printf "%q" .URI }}
      sha256: "{{ .SHA256 }}"
      bin: {{ .Bin }}
{{- end }}
`))

type krewPlatform struct{ OS, Arch, URI, SHA256, Bin string }

// krew writes the plugin's manifest, and an archive for each platform. It can't use the release's
// other archives, because krew refuses one that holds a symbolic link.
func (r *release) krew(binaries []binary) error {
	url := strings.TrimSuffix(cmp.Or(r.url, homepage+"/releases/download/"+r.version), "/")
	manifest := struct {
		Version   string
		Platforms []krewPlatform
	}{Version: "v" + semanticVersion(r.version)}
	for _, b := range binaries {
		content, err := os.ReadFile(b.path)
		if err != nil {
			return err
		}
		name := r.fileName("kubectl-nodewhy", b) + ".tar.gz"
		if err := r.writeTarGzip(name, fstest.MapFS{b.program(): {Data: content, Mode: 0o755}}); err != nil {
			return err
		}
		written := r.checksums[len(r.checksums)-1]
		manifest.Platforms = append(manifest.Platforms, krewPlatform{b.os, b.arch, url + "/" + name, written.sha256, b.program()})
	}
	return r.write(krewManifest, func(w io.Writer) error { return krewTemplate.Execute(w, manifest) })
}
