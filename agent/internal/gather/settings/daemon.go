//go:build linux

package settings

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewhy/nodewhy/agent/internal/discover"
	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/parse/nodeconf"
	"github.com/nodewhy/nodewhy/checks/facts"
)

// ofDaemon reads all of a daemon's settings except its config files.
func (r *reader) ofDaemon(daemon facts.Process, flags nodeconf.Flags) facts.DaemonSettings {
	settings := facts.DaemonSettings{Name: daemon.Name}
	if daemon.Unit != "" {
		settings.Unit = unitDirectives(discover.ServiceDirectives(r.root, daemon.Unit)).fact()
	}
	if daemon.PID != 0 {
		settings.Flags, settings.Process = flagValues(flags).fact(), r.ofProcess(daemon.PID)
	}
	return settings
}

func flagValues(flags nodeconf.Flags) values {
	given := map[string][]string{}
	for _, flag := range flags {
		// One letter does not say what the flag is. k3s takes its token with -t.
		if len(flag.Name) == 1 && flag.Name != "v" {
			flag.Value = isSet
		}
		given[flag.Name] = append(given[flag.Name], flag.Value)
	}
	return joined(given)
}

func unitDirectives(lines []nodeconf.Assignment) values {
	v := values{}
	for _, line := range lines {
		// The process shows what these come to, and a command can hold any secret.
		isShownByProcess := slices.ContainsFunc([]string{"Exec", "Environment", "Limit", "StandardInput"}, func(prefix string) bool {
			return strings.HasPrefix(line.Name, prefix)
		})
		if !isShownByProcess {
			v.add([]string{line.Name}, line.Value)
		}
	}
	return v
}

// limitNames maps the rows of /proc/PID/limits to systemd's names for them.
var limitNames = map[string]string{
	"cpu time": "CPU", "file size": "FSIZE", "data size": "DATA", "stack size": "STACK", "core file size": "CORE",
	"resident set": "RSS", "processes": "NPROC", "open files": "NOFILE", "locked memory": "MEMLOCK", "address space": "AS",
	"file locks": "LOCKS", "pending signals": "SIGPENDING", "msgqueue size": "MSGQUEUE", "nice priority": "NICE",
	"realtime priority": "RTPRIO", "realtime timeout": "RTTIME",
}

var (
	limitRow     = regexp.MustCompile(`(?m)^Max ([a-z ]+?) +(\d+|unlimited) +(\d+|unlimited)`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

func (r *reader) ofProcess(pid int) facts.Fact[facts.SettingValues] {
	limits, err := r.root.ReadFile(discover.ProcessPath(pid, "limits"))
	if err != nil {
		return gather.FromError[facts.SettingValues](err)
	}
	v := values{}
	for _, row := range limitRow.FindAllStringSubmatch(string(limits), -1) {
		// Go's runtime raises its own soft limit on files to one below the hard one, and a daemon may later raise it further.
		if soft, err := strconv.Atoi(row[2]); err == nil && strconv.Itoa(soft+1) == row[3] {
			row[2] = row[3]
		}
		v["Limit"+limitNames[row[1]]] = strings.Join(slices.Compact(row[2:]), ":") // soft:hard, as in systemd
	}
	for _, kind := range []string{"cgroup", "ipc", "mnt", "net", "pid", "user", "uts"} {
		own, ownErr := r.root.Readlink(discover.ProcessPath(pid, "ns/"+kind))
		hosts, hostsErr := r.root.Readlink(discover.ProcessPath(1, "ns/"+kind))
		if ownErr == nil && hostsErr == nil {
			v[kind+" namespace"] = map[bool]string{true: "the host's", false: "its own"}[own == hosts]
		}
	}
	for _, entry := range discover.ProcessWords(r.root, pid, "environ") {
		name, value, isVariable := strings.Cut(entry, "=")
		if !isVariable || !variableName.MatchString(name) {
			continue
		}
		if !slices.Contains([]string{"http_proxy", "https_proxy", "all_proxy", "no_proxy"}, strings.ToLower(name)) {
			value = isSet
		}
		v.add([]string{"variable " + name}, value)
	}
	return v.fact()
}
