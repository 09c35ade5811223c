package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/tools/internal/oci"
)

// bom is the part of CycloneDX 1.5 that a release fills in. It has no time or serial number, so the same binaries give the same file.
type bom struct {
	Format      string `json:"bomFormat"`
	SpecVersion string `json:"specVersion"`
	Version     int    `json:"version"`
	Metadata    struct {
		Component component `json:"component"`
	} `json:"metadata"`
	Components   []component  `json:"components"`
	Dependencies []dependency `json:"dependencies"`
}

type component struct {
	Ref        string     `json:"bom-ref"`
	Type       string     `json:"type"`
	Name       string     `json:"name"`
	Version    string     `json:"version"`
	PackageURL string     `json:"purl,omitempty"`
	Hashes     []hash     `json:"hashes,omitempty"`
	Properties []property `json:"properties,omitempty"`
}

type hash struct {
	Algorithm string `json:"alg"`
	Content   string `json:"content"`
}

type property struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type dependency struct {
	Ref       string   `json:"ref"`
	DependsOn []string `json:"dependsOn"`
}

// sbom lists a platform's programs, and the modules that the Go linker recorded in each.
func (r *release) sbom(b binary) error {
	paths := []string{b.path}
	if b.os == "linux" {
		paths = append(paths, oci.AgentBeside(b.path), b.path+"-witness")
	}
	name := r.fileName("nodewhy", b)
	document := bom{Format: "CycloneDX", SpecVersion: "1.5", Version: 1}
	document.Metadata.Component = component{Ref: name, Type: "application", Name: "nodewhy", Version: r.version}
	whole, libraries := dependency{Ref: name}, map[string]component{}
	for _, path := range paths {
		program, modules, err := r.readProgram(path)
		if err != nil {
			return err
		}
		uses := dependency{Ref: program.Ref}
		for _, module := range modules {
			libraries[module.Ref] = module
			uses.DependsOn = append(uses.DependsOn, module.Ref)
		}
		whole.DependsOn = append(whole.DependsOn, program.Ref)
		document.Components, document.Dependencies = append(document.Components, program), append(document.Dependencies, uses)
	}
	document.Dependencies = append(document.Dependencies, whole)
	for _, ref := range slices.Sorted(maps.Keys(libraries)) {
		document.Components = append(document.Components, libraries[ref])
	}
	return r.write(name+".cdx.json", func(w io.Writer) error {
		out := json.NewEncoder(w)
		out.SetIndent("", "  ")
		return out.Encode(document)
	})
}

func (r *release) readProgram(path string) (program component, modules []component, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return program, nil, err
	}
	info, err := buildinfo.Read(bytes.NewReader(content))
	if err != nil {
		return program, nil, fmt.Errorf("reading the build info of %s: %w", path, err)
	}
	name := filepath.Base(path)
	program = component{
		Ref: name, Type: "application", Name: name, Version: r.version, Hashes: []hash{{"SHA-256", fmt.Sprintf("%x", sha256.Sum256(content))}},
	}
	// Scanners know the standard library under this name. Experiments may follow the version, after a space.
	goVersion, _, _ := strings.Cut(info.GoVersion, " ")
	modules = []component{library(&debug.Module{Path: "stdlib", Version: strings.TrimPrefix(goVersion, "go")})}
	for _, module := range info.Deps {
		modules = append(modules, library(cmp.Or(module.Replace, module)))
	}
	return program, modules, nil
}

func library(module *debug.Module) component {
	purl := "pkg:golang/" + module.Path + "@" + url.QueryEscape(module.Version)
	c := component{Ref: purl, Type: "library", Name: module.Path, Version: module.Version, PackageURL: purl}
	// go.sum's hash is of a list of files, so it is not one of the component's hashes.
	if module.Sum != "" {
		c.Properties = []property{{"go.sum", module.Sum}}
	}
	return c
}
