package main

import (
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/goreleaser/nfpm/v2"
	"github.com/goreleaser/nfpm/v2/deb"
	"github.com/goreleaser/nfpm/v2/files"
	"github.com/goreleaser/nfpm/v2/rpm"

	"github.com/nodewhy/nodewhy/tools/internal/oci"
)

func (r *release) packages(b binary) error {
	systemd := func(name string) string { return filepath.Join(r.source, "deploy/systemd", name) }
	readable := func() *files.ContentFileInfo { return &files.ContentFileInfo{Mode: 0o644} }
	executable := func() *files.ContentFileInfo { return &files.ContentFileInfo{Mode: 0o755} }
	for _, packager := range []nfpm.Packager{deb.Default, rpm.DefaultRPM} {
		var links files.Contents
		for _, name := range pluginNames {
			links = append(links, &files.Content{Source: "nodewhy", Destination: "/usr/bin/" + name, Type: files.TypeSymlink})
		}
		info := nfpm.WithDefaults(&nfpm.Info{
			Name:          "nodewhy",
			Arch:          b.arch,
			Version:       packageVersion(r.version),
			VersionSchema: "none",
			Section:       "admin",
			Maintainer:    "The nodewhy project",
			Description:   description,
			Overridables: nfpm.Overridables{
				Contents: append(files.Contents{
					{Source: b.path, Destination: "/usr/bin/nodewhy", FileInfo: executable()},
					{Source: oci.AgentBeside(b.path), Destination: "/usr/bin/" + agentProgram, FileInfo: executable()},
					{Source: systemd("nodewhy.service"), Destination: "/usr/lib/systemd/system/nodewhy.service", FileInfo: readable()},
					{Source: systemd("nodewhy.default"), Destination: "/etc/default/nodewhy", Type: files.TypeConfigNoReplace, FileInfo: readable()},
				}, links...),
				Scripts: nfpm.Scripts{PostInstall: systemd("postinstall.sh"), PreRemove: systemd("preremove.sh"), PostRemove: systemd("postremove.sh")},
				RPM:     nfpm.RPM{BuildHost: "localhost"},
			},
		})
		if err := r.write(packager.ConventionalFileName(info), func(w io.Writer) error { return packager.Package(info, w) }); err != nil {
			return err
		}
	}
	return nil
}

// packageVersion turns what `git describe` prints into a version that dpkg and rpm accept and sort rightly.
func packageVersion(version string) string {
	parts := regexp.MustCompile(`^v?(\d+\.\d+\.\d+)(-[A-Za-z][A-Za-z0-9.]*)?(-.*)?$`).FindStringSubmatch(version)
	if parts == nil {
		return "0.0.0+" + strings.ReplaceAll(version, "-", ".")
	}
	number, prerelease, commits := parts[1], parts[2], parts[3]
	if prerelease == "-dirty" {
		prerelease, commits = "", prerelease
	}
	return number + strings.Replace(prerelease, "-", "~", 1) + strings.ReplaceAll(strings.Replace(commits, "-", "+", 1), "-", ".")
}

// semanticVersion is the same version as Helm and krew want it.
func semanticVersion(version string) string {
	return strings.Replace(packageVersion(version), "~", "-", 1)
}
