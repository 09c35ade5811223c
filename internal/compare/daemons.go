package compare

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
)

const notRunning = "not running"

func daemonTopics() []topic {
	kubelet := func(s *facts.Snapshot) *facts.Fact[facts.Kubelet] { return &s.Kubelet }
	runtime := func(s *facts.Snapshot) *facts.Fact[facts.Runtime] { return &s.Runtime }
	settingsKnown := func(s *facts.Snapshot) bool { return s.Kubelet.Value.SettingsKnown && !s.Kubelet.Value.Assumed }
	// The settings of a runtime that is down are only guessed from its files.
	runtimeAnswered := func(s *facts.Snapshot) bool { return s.Runtime.Value.Status != nil }
	return []topic{
		{name: "runtime files", areas: ofRuntime, source: from(runtime, func(r facts.Runtime, _ *facts.Snapshot) []item {
			return configItems(facts.FileRuntimeConfig, r.ConfigFiles)
		})},
		{name: "runtime settings", areas: ofRuntime, source: from(runtime, runtimeItems).when(runtimeAnswered)},
		{
			name: "runtime helpers", areas: ofRuntime, partial: true,
			source: from(func(s *facts.Snapshot) *facts.Fact[[]facts.Helper] { return &s.Helpers }, helperItems),
		},
		{name: "kubelet files", areas: ofKubelet, source: from(kubelet, kubeletFileItems)},
		{
			name: "kubelet settings", areas: ofKubelet, absent: "not set",
			source: from(kubelet, kubeletSettingItems).when(settingsKnown),
		},
		{
			name: "services", absent: notRunning,
			source: from(func(s *facts.Snapshot) *facts.Fact[facts.Units] { return &s.Units }, unitItems),
		},
		{
			name: "processes", absent: notRunning,
			source: from(func(s *facts.Snapshot) *facts.Fact[facts.Processes] { return &s.Processes }, processItems),
		},
	}
}

func configItems(role facts.FileRole, files []facts.ConfigFile) (items []item) {
	for _, file := range files {
		state := "valid"
		switch {
		case file.Path == "", file.Missing:
			continue
		case file.Unreadable != "":
			state = ""
		case file.Invalid != "":
			state = "invalid"
		}
		i := common(string(role)+" "+file.Path, state).about(file.Path)
		i.at = file.Modified
		items = append(items, i)
	}
	return items
}

func runtimeItems(r facts.Runtime, _ *facts.Snapshot) []item {
	return []item{
		common("the runtime", string(r.Kind)),
		common("the runtime's version", r.Version),
		common("the runtime's cgroup driver", r.CgroupDriver),
		common("the runtime's snapshotter", r.Snapshotter),
		common("the runtime's handlers", list(r.Handlers)),
		common("the runtime's default handler", r.DefaultHandler),
		common("the runtime's sandbox image", r.SandboxImage).about(r.SandboxImage),
		common("the runtime's root", r.RootDir),
		common("the runtime's CNI config directory", r.CNI.ConfDir),
		common("the runtime's CNI plugin directories", list(r.CNI.BinDirs)),
	}
}

func helperItems(helpers []facts.Helper, _ *facts.Snapshot) (items []item) {
	for _, helper := range helpers {
		state := helper.Path
		if helper.Missing {
			state = "missing"
		} else if !helper.Runs() {
			state += ", not runnable"
		}
		i := common(fmt.Sprintf("%s %s", helper.Role, helper.Program), state).about(helper.Program)
		i.at = helper.Changed
		items = append(items, i)
	}
	return items
}

func kubeletFileItems(k facts.Kubelet, _ *facts.Snapshot) []item {
	var expiry, nameservers string
	if certificate := k.Kubeconfig.Certificate; certificate != nil {
		expiry = "valid until " + certificate.NotAfter.UTC().Format(time.RFC3339)
	}
	if k.Nameservers.IsPresent() {
		nameservers = list(k.Nameservers.Value)
	}
	return append(configItems(facts.FileKubeletConfig, append(slices.Clip(k.ConfigFiles), k.Kubeconfig.ConfigFile)),
		common("kubelet's API server", k.Kubeconfig.Server),
		common("kubelet's kind of credential", string(k.Kubeconfig.Credential)),
		own("kubelet's certificate", expiry),
		common("the nameservers for pods", nameservers),
	)
}

func kubeletSettingItems(k facts.Kubelet, _ *facts.Snapshot) (items []item) {
	for field, value := range reflect.ValueOf(k.Settings).Fields() {
		isUnset := value.IsZero() && value.Kind() != reflect.Bool
		if isUnset {
			continue
		}
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		i := common("kubelet's "+key, fmt.Sprint(reflect.Indirect(value)))
		if key == "nodeIPs" || key == "address" || key == "healthzAddress" {
			i.shared = "set"
		}
		items = append(items, i)
	}
	for _, flag := range k.Flags {
		items = append(items, common("kubelet's flag --"+flag.Name, "set").about("--"+flag.Name))
	}
	return items
}

func unitItems(units facts.Units, s *facts.Snapshot) (items []item) {
	for _, unit := range units.Services {
		if unit.Active != "inactive" {
			items = append(items, unitItem(unit, s))
		}
	}
	return items
}

func unitItem(unit facts.Unit, s *facts.Snapshot) item {
	i := common(unit.Name, "") // on its way up or down
	switch {
	case unit.Failing():
		i = common(unit.Name, "failing")
		i.at = unit.Changed
	case unit.Active == "active":
		i = common(unit.Name, "running").runAs(unit.MainPID, unit.Started)
	}
	i.subject, i.areas = unit.Name, daemonAreas(unit.Name, unit.MainPID, s)
	return i
}

// runAs identifies a run by its PID, because a clock step changes the start time.
func (i item) runAs(pid int, started time.Time) item {
	if pid != 0 {
		i.instance, i.renewed, i.endsWithBoot = strconv.Itoa(pid), "restarted", true
	}
	i.at = started
	return i
}

// processItems lists the oldest process of each daemon that has no unit of the same
// name, such as one in a pod or under a supervisor.
func processItems(processes facts.Processes, s *facts.Snapshot) (items []item) {
	seen := map[string]bool{}
	for _, process := range processes.Daemons {
		unit := strings.TrimSuffix(process.Unit, ".service")
		if !seen[process.Name] && facts.ProcessName(unit) != process.Name {
			i := common("process "+process.Name, "running").runAs(process.PID, process.Started)
			i.subject, i.areas = process.Name, daemonAreas(process.Unit, process.PID, s)
			items = append(items, i)
		}
		seen[process.Name] = true
	}
	return items
}

func daemonAreas(unit string, pid int, s *facts.Snapshot) []finding.Area {
	is := func(itsUnit string, itsPID int) bool {
		sameUnit, sameProcess := unit != "" && unit == itsUnit, pid != 0 && pid == itsPID
		return sameUnit || sameProcess
	}
	switch {
	case is(s.Kubelet.Value.Unit, s.Kubelet.Value.PID):
		return ofKubelet
	case is(s.Runtime.Value.Unit, s.Runtime.Value.PID):
		return ofRuntime
	default:
		return []finding.Area{finding.AreaCNI, finding.AreaNetwork, finding.AreaControlPlane}
	}
}
