package checks_test

import (
	"errors"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
)

// runtimeConfigBroken damages the config some time after the runtime's start, or before it.
func runtimeConfigBroken(afterStart time.Duration) func(*facts.Snapshot) {
	return func(s *facts.Snapshot) {
		runtime := &s.Runtime.Value
		runtime.ConfigFiles[0].Invalid, runtime.ConfigChanged = "line 3: not valid TOML", runtime.Started.Add(afterStart)
	}
}

func runcIs(runc facts.Helper) func(*facts.Snapshot) {
	runc.HelperCall = facts.HelperCall{Role: facts.RoleOCIRuntime, Program: "runc"}
	return func(s *facts.Snapshot) { s.Helpers = facts.Present([]facts.Helper{runc}) }
}

func pidLimit(limit facts.PIDLimit) func(*facts.Snapshot) {
	return func(s *facts.Snapshot) { s.PIDLimits = facts.Present([]facts.PIDLimit{limit}) }
}

func podsPIDs(used, limit int64) func(*facts.Snapshot) {
	return pidLimit(facts.PIDLimit{Scope: facts.ScopePods, Cgroup: "/sys/fs/cgroup/kubepods.slice", Used: used, Max: limit})
}

func podDir(dir facts.PodDir) func(*facts.Snapshot) {
	dir.Path, dir.Use, dir.Writer, dir.Mount = "/var/lib/containerd", "containers' files", "containerd", "/var"
	return func(s *facts.Snapshot) { s.PodDirs = facts.Present([]facts.PodDir{dir}) }
}

func oomKillIn(cgroup string, ago time.Duration) func(*facts.Snapshot) {
	return func(s *facts.Snapshot) {
		s.Memory = facts.Present(facts.Memory{Bytes: 8 << 30, BytesAvailable: 4 << 30})
		s.KernelLog = facts.Present(facts.KernelLog{OOMKills: []facts.OOMKill{{Cgroup: cgroup, Process: "java", Time: s.Time.Add(-ago)}}})
	}
}

func sandboxJustFailed(reason finding.Code) func(*facts.Snapshot) {
	return func(s *facts.Snapshot) {
		s.Logs.Value.Matches = append(s.Logs.Value.Matches, facts.LogMatch{
			Reason: reason, Kind: facts.LogSandbox, Component: finding.Kubelet, Namespace: "team-a", Pod: "app", Times: []time.Time{s.Time},
		})
	}
}

func runtimeJustRestarted(s *facts.Snapshot) { s.Runtime.Value.Started = s.Time.Add(-time.Millisecond) }

func kubeletTook(driver string) func(*facts.Snapshot) {
	return func(s *facts.Snapshot) { s.KubeletDriver = facts.Present(facts.KubeletDriver{Driver: driver}) }
}

// dockerdIs puts Docker behind the runtime, which still answers from its cache but can't list pods.
func dockerdIs(unit facts.Unit, processes ...facts.Process) func(*facts.Snapshot) {
	return func(s *facts.Snapshot) {
		s.Runtime.Value.Kind, s.Runtime.Value.ConfigFiles = facts.CRIDockerd, []facts.ConfigFile{{Path: "/etc/docker/daemon.json"}}
		s.Pods = facts.Unreadable[facts.Pods](errors.New("cannot connect to the Docker daemon"))
		unit.Name = "docker.service"
		*service(s, unit.Name) = unit
		s.Processes.Value.Daemons = append(s.Processes.Value.Daemons, processes...)
	}
}

func inTurn(edits ...func(*facts.Snapshot)) func(*facts.Snapshot) {
	return func(s *facts.Snapshot) {
		for _, edit := range edits {
			edit(s)
		}
	}
}

var _ = cases(
	testCase{Name: "runtime's config does not parse", From: "runtime-bad-config", Raises: finding.RuntimeConfigInvalid, Mentions: []string{"config.toml", "line 10"}},
	testCase{
		Name: "runtime's config broken under it", Edit: runtimeConfigBroken(time.Second),
		Raises: finding.RuntimeConfigInvalid, Severity: finding.Warning, Mentions: []string{"next starts", "line 3"},
	},
	testCase{
		Name: "an upgrade turned the CRI off under the runtime", Raises: finding.RuntimeConfigInvalid, Severity: finding.Warning, Mentions: []string{"disabled_plugins"},
		Edit: func(s *facts.Snapshot) {
			s.Runtime.Value.CRIDisabledIn, s.Runtime.Value.ConfigChanged = "/etc/containerd/config.toml", s.Time
		},
	},
	testCase{Name: "runtime took a config that we would refuse", Edit: runtimeConfigBroken(-time.Second), Spares: finding.RuntimeConfigInvalid},
	testCase{Name: "k3s will write its runtime's config anew", From: "healthy-k3s", Edit: runtimeConfigBroken(time.Second), Spares: finding.RuntimeConfigInvalid, Status: finding.Skipped},

	testCase{Name: "dockerd stopped", Edit: dockerdIs(facts.Unit{Active: "inactive"}), Raises: finding.RuntimeDown, Mentions: []string{"systemctl start docker"}},
	testCase{
		Name: "dockerd frozen", Raises: finding.RuntimeHung, Mentions: []string{"kill -CONT 77"},
		Edit: dockerdIs(facts.Unit{Active: "active"}, facts.Process{PID: 77, Name: "dockerd", State: facts.ProcessStopped}),
	},
	testCase{
		Name: "dockerd exits over its config", Edit: inTurn(dockerdIs(facts.Unit{Active: "failed"}), runtimeConfigBroken(time.Second)),
		Raises: finding.RuntimeDown, CausedBy: finding.RuntimeConfigInvalid, Mentions: []string{"systemctl restart docker"},
	},

	testCase{Name: "runc is nowhere", Edit: runcIs(facts.Helper{Missing: true, Searched: []string{"/usr/sbin"}}), Raises: finding.OCIRuntimeMissing, Mentions: []string{"not found in /usr/sbin"}},
	testCase{
		Name: "pods have started since runc left the PATH", Raises: finding.OCIRuntimeMissing, Severity: finding.Warning,
		Edit: func(s *facts.Snapshot) {
			runcIs(facts.Helper{Missing: true, Changed: s.Time.Add(-time.Hour)})(s)
			s.Attempts = facts.Present(facts.Attempts{})
			s.Attempts.Value.Succeeded.NewPod = s.Time
		},
	},
	testCase{Name: "runc lost its x", Edit: runcIs(facts.Helper{Path: "/bin/runc", NoExecBit: true}), Raises: finding.OCIRuntimeMissing, Mentions: []string{"chmod +x /bin/runc"}},
	testCase{
		Name: "containerd starts without runc", From: "runtime-state-corrupt", Edit: runcIs(facts.Helper{Missing: true}),
		Raises: finding.RuntimeStateCorrupt, Also: []finding.Code{finding.OCIRuntimeMissing},
	},
	testCase{
		Name: "CRI-O does not start without runc", From: "runtime-stopped", Raises: finding.RuntimeCrashLooping, CausedBy: finding.OCIRuntimeMissing,
		Edit: inTurn(runcIs(facts.Helper{Missing: true}), func(s *facts.Snapshot) {
			s.Runtime.Value.Kind = facts.CRIO
			crashes(s, containerdUnit)
		}),
	},
	testCase{
		Name: "another handler's program is gone", Spares: finding.OCIRuntimeMissing,
		Edit: inTurn(runcIs(facts.Helper{Path: "/bin/runc"}), sandboxJustFailed(finding.OCIRuntimeMissing)),
	},

	testCase{Name: "pods have all their PIDs", Edit: podsPIDs(5000, 5000), Raises: finding.PIDsExhausted, Mentions: []string{"kubepods.slice/pids.max"}},
	testCase{Name: "pods have a few PIDs left", Edit: podsPIDs(4990, 5000), Raises: finding.PIDsExhausted, Severity: finding.Warning},
	testCase{Name: "the few PIDs left are too few", Edit: inTurn(podsPIDs(4990, 5000), sandboxJustFailed("")), Raises: finding.PIDsExhausted},
	testCase{Name: "a pod fails at its own PID limit", Edit: inTurn(podsPIDs(900, 5000), sandboxJustFailed(finding.PIDsExhausted)), Spares: finding.PIDsExhausted},
	testCase{
		Name: "TasksMax keeps the runtime from starting", From: "runtime-stopped", Raises: finding.RuntimeCrashLooping, CausedBy: finding.PIDsExhausted,
		Edit: inTurn(pidLimit(facts.PIDLimit{Scope: facts.ScopeRuntime, Unit: containerdUnit, Max: 10}), func(s *facts.Snapshot) { crashes(s, containerdUnit) }),
	},

	testCase{
		Name: "ext4 gave up", Edit: podDir(facts.PodDir{Refusal: facts.FilesystemFailed, KernelSaid: "EXT4-fs (vdb): Remounting filesystem read-only"}),
		Raises: finding.FilesystemReadOnly, Mentions: []string{"EXT4-fs (vdb)", "reboot"},
	},
	testCase{
		Name: "a read-only disk crashes the runtime", From: "runtime-state-corrupt", Edit: podDir(facts.PodDir{Refusal: facts.FilesystemReadOnly}),
		Raises: finding.RuntimeStateCorrupt, CausedBy: finding.FilesystemReadOnly,
	},
	testCase{
		Name: "only the image store is read-only", Edit: podDir(facts.PodDir{Refusal: facts.MountReadOnly, OnlyPulls: true}),
		Raises: finding.FilesystemReadOnly, Severity: finding.Warning,
	},
	testCase{
		Name: "a pod's error speaks of a read-only file system", Spares: finding.FilesystemReadOnly,
		Edit: inTurn(podDir(facts.PodDir{}), sandboxJustFailed(finding.FilesystemReadOnly)),
	},

	testCase{Name: "the machine ran out of memory", Edit: oomKillIn("", time.Minute), Raises: finding.MemoryExhausted, Mentions: []string{"killed java"}},
	testCase{Name: "all pods together ran out of memory", Edit: oomKillIn("/kubepods.slice", time.Minute), Raises: finding.MemoryExhausted},
	testCase{Name: "another service ran out of memory", Edit: oomKillIn("/system.slice/backup.service", time.Minute), Spares: finding.MemoryExhausted},
	testCase{Name: "the machine ran out of memory long ago", Edit: oomKillIn("", time.Hour), Spares: finding.MemoryExhausted},

	testCase{
		Name: "runtime changed its driver under kubelet", From: "healthy-containerd2", Edit: inTurn(runtimeJustRestarted, kubeletTook("cgroupfs")),
		Raises: finding.CgroupDriverMismatch, Mentions: []string{"systemctl restart kubelet"},
	},
	testCase{
		Name: "only the runtime's refusals show that its driver changed", From: "healthy-containerd2",
		Edit: inTurn(runtimeJustRestarted, sandboxJustFailed(finding.CgroupDriverMismatch)), Raises: finding.CgroupDriverMismatch,
	},
	testCase{
		Name: "runtime restarted with the same driver", From: "healthy-containerd2", Spares: finding.CgroupDriverMismatch,
		Edit: inTurn(runtimeJustRestarted, kubeletTook("systemd"), sandboxJustFailed(finding.CgroupDriverMismatch)),
	},
)
