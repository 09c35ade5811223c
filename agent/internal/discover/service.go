package discover

import (
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/agent/internal/parse/nodeconf"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// unitDirs is where systemd looks for units, strongest first. The transient
// directory is left out: it changes with every pod.
var unitDirs = []string{
	"/etc/systemd/system", "/run/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system",
}

// UnitName gives a service's name its suffix.
func UnitName(name string) string {
	if name == "" || strings.HasSuffix(name, ".service") {
		return name
	}
	return name + ".service"
}

// unitFile returns the file that defines a service, or "".
func (f *files) unitFile(unit string) string {
	for _, dir := range unitDirs {
		// Tracking the directory is cheaper than tracking each of the many names that are not in it.
		if name := path.Join(dir, unit); unit != "" && f.exists(dir) {
			if _, err := f.root.Lstat(name); err == nil {
				return name
			}
		}
	}
	return ""
}

// wanted reports whether a service starts at boot, or has been started.
func (f *files) wanted(unit string) bool {
	const wants = "/etc/systemd/system/multi-user.target.wants"
	if slices.Contains(f.list(wants), unit) {
		return true
	}
	// systemd keeps this dangling symlink while the unit is active.
	_, err := f.root.Lstat("/run/systemd/units/invocation:" + unit)
	return err == nil
}

// service is what a unit's files would start.
type service struct {
	args []nodeconf.Sourced
	env  map[string]nodeconf.Sourced
}

// service reads a unit, its drop-ins and its environment files.
func (f *files) service(unit string) service {
	main := f.unitFile(unit)
	if main == "" {
		return service{}
	}
	var (
		command  nodeconf.Sourced
		env      = map[string]nodeconf.Sourced{}
		envFiles []string
	)
	for _, name := range append([]string{main}, f.dropIns(unit)...) {
		data, _ := f.read(name)
		for _, line := range nodeconf.ServiceLines(data) {
			switch {
			case line.Name == "ExecStart":
				command = nodeconf.Sourced{Value: line.Value, File: name}
			case line.Name == "Environment" && line.Value == "":
				clear(env)
			case line.Name == "Environment":
				for _, word := range nodeconf.Words(line.Value) {
					variable, value, _ := strings.Cut(word, "=")
					env[variable] = nodeconf.Sourced{Value: value, File: name}
				}
			case line.Name == "EnvironmentFile" && line.Value == "":
				envFiles = nil
			case line.Name == "EnvironmentFile" && len(envFiles) < maxConfigFiles:
				specifiers := strings.NewReplacer("%N", strings.TrimSuffix(unit, ".service"), "%n", unit)
				envFiles = append(envFiles, f.glob(path.Join("/", specifiers.Replace(strings.TrimPrefix(line.Value, "-"))))...)
			}
		}
	}
	for _, name := range envFiles {
		data, _ := f.read(name)
		for _, line := range nodeconf.ParseEnvFile(data) {
			env[line.Name] = nodeconf.Sourced{Value: line.Value, File: name}
		}
	}
	return service{nodeconf.ExpandCommand(command, env), env}
}

// dropIns returns a unit's drop-ins in the order in which they apply: by name, each from its strongest directory.
func (f *files) dropIns(unit string) []string {
	byName := map[string]string{}
	for _, dir := range slices.Backward(unitDirs) {
		dir = path.Join(dir, unit+".d")
		for _, name := range f.list(dir) {
			if strings.HasSuffix(name, ".conf") && len(byName) < maxConfigFiles {
				byName[name] = path.Join(dir, name)
			}
		}
	}
	return xslices.Map(slices.Sorted(maps.Keys(byName)), func(name string) string { return byName[name] })
}

func (s service) flags() nodeconf.Flags {
	return nodeconf.ParseFlags(xslices.Map(s.args, func(arg nodeconf.Sourced) string { return arg.Value }))
}

// fileOf returns the file that gives the service a flag, or "".
func (s service) fileOf(flag string) string {
	arg, _ := xslices.FindLast(s.args, func(arg nodeconf.Sourced) bool { return nodeconf.ParseFlags([]string{arg.Value}).Text(flag) != nil })
	return arg.File
}

// ProcessWords reads a process's cmdline or environ. It returns nil if the process is gone or the file can't be read.
func ProcessWords(root *host.Root, pid int, file string) []string {
	data, err := root.ReadFile(ProcessPath(pid, file))
	if err != nil || len(data) == 0 {
		return nil
	}
	return strings.Split(strings.TrimRight(string(data), "\x00"), "\x00")
}

// ProcessPath is the path of one of a process's files.
func ProcessPath(pid int, file string) string { return "/proc/" + strconv.Itoa(pid) + "/" + file }

// Getenv finds a variable among NAME=value words.
func Getenv(environ []string, name string) string {
	entry, _ := xslices.FindLast(environ, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return strings.TrimPrefix(entry, name+"=")
}

func (s service) environ() []string {
	var environ []string
	for name, value := range s.env {
		environ = append(environ, name+"="+value.Value)
	}
	return environ
}

// UnitDirs returns the state of the directories of units. What Installed returns holds until one of them changes.
func UnitDirs(root *host.Root) host.Seen {
	seen := host.Seen{}
	for _, dir := range unitDirs {
		seen[dir], _ = root.Stat(dir) // nil stands for any failure
	}
	return seen
}

// Installed returns those of the units that have a file.
func Installed(root *host.Root, units []string) []string {
	var installed []string
	for _, dir := range unitDirs {
		resolved, err := root.Resolve(dir)
		if err != nil {
			continue
		}
		for _, unit := range units {
			if _, err := os.Lstat(path.Join(resolved, unit)); err == nil && !slices.Contains(installed, unit) {
				installed = append(installed, unit)
			}
		}
	}
	return installed
}
