package config

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/checks/finding"
)

const (
	maxScripts = 20
	// These two defaults are the same as node-problem-detector's.
	defaultScriptInterval = 30 * time.Second
	defaultScriptTimeout  = 5 * time.Second
	maxScriptTimeout      = 10 * time.Minute

	variableName = `^[A-Za-z_]\w*$`
)

// Script is a user-defined check. Path is a host path if it is absolute, and otherwise is relative to Dir.
type Script struct {
	checks.Script
	// Dir is the config file's directory, as we see it.
	Dir  string
	Args []string
	// Env has NAME=VALUE entries.
	Env               []string
	Interval, Timeout time.Duration
}

// script is a Script as it is written.
type script struct {
	Reason   finding.Code      `yaml:"reason"`
	Area     finding.Area      `yaml:"area"`
	Severity finding.Severity  `yaml:"severity"`
	Summary  string            `yaml:"summary"`
	Fix      string            `yaml:"fix"`
	Path     string            `yaml:"path"`
	Args     []string          `yaml:"args"`
	Env      map[string]string `yaml:"env"`
	Interval *time.Duration    `yaml:"interval"`
	Timeout  *time.Duration    `yaml:"timeout"`
}

// scripts checks one scripts section. signatures are all of the file's.
func scripts(doc *document, at key, written []script, signatures []checks.Rule) (result []Script) {
	if len(written) > maxScripts {
		doc.refuse(at, "has %d entries; the limit is %d", len(written), maxScripts)
		return nil
	}
	for i, s := range written {
		refuse := doc.refusalAt(at.with(strconv.Itoa(i)))
		_, isBuiltIn := checks.Default().Reason(s.Reason)
		switch {
		case isBuiltIn:
			refuse("reason", "%s is a built-in reason; a script needs a new name", s.Reason)
		case slices.ContainsFunc(signatures, func(r checks.Rule) bool { return r.Reason == s.Reason }):
			refuse("reason", "%s is already used by a signature; a script needs a name of its own", s.Reason)
		case slices.ContainsFunc(result, func(other Script) bool { return other.Reason == s.Reason }):
			refuse("reason", "%s is already used by an earlier script; each needs a name of its own", s.Reason)
		}
		result = append(result, s.checked(refuse))
	}
	return result
}

func (s script) checked(refuse refusal) Script {
	checked := Script{
		Script: checks.Script{
			Reason: s.Reason, Area: s.Area, Severity: cmp.Or(s.Severity, finding.Warning),
			Summary: s.Summary, Fix: s.Fix, Path: s.Path,
		},
		Args: s.Args, Interval: *cmp.Or(s.Interval, new(defaultScriptInterval)),
		Timeout: *cmp.Or(s.Timeout, new(defaultScriptTimeout)),
	}
	checkDeclaration(checked.Reason, checked.Area, checked.Severity, refuse)
	switch {
	case s.Path == "":
		refuse("path", "is required: a program on the host, or the name of one beside this file")
	case strings.ContainsAny(s.Path, " \t\n\x00"):
		refuse("path", "must be one word, since no shell reads it; put the program's arguments under args")
	case !filepath.IsLocal(s.Path) && !strings.HasPrefix(s.Path, "/"):
		refuse("path", "must be an absolute path on the host, or a path inside this file's directory, not %q", s.Path)
	}
	if checked.Interval < time.Second {
		refuse("interval", "must be 1s or more")
	}
	if checked.Timeout <= 0 || checked.Timeout > maxScriptTimeout {
		refuse("timeout", "must be above 0s, and 10m at most")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if !matches(variableName, name) {
			refuse("env", "%q is not the name of a variable", name)
		}
		checked.Env = append(checked.Env, name+"="+s.Env[name])
	}
	return checked
}
