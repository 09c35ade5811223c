//go:build linux

package logs

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/gather/attempts"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/known"
)

const journalStream = "journal"

type source struct {
	env    gather.Env
	record *attempts.Record
	// window is made in the background: compiling the signatures can overlap the other sources.
	window func() *Window

	files    map[Origin]*File
	tails    *PodTails
	follower follower
}

// Sources returns the logs source, and that of the attempts which it feeds.
func Sources(env gather.Env) []gather.Source {
	record := attempts.NewRecord(env.Root)
	s := &source{env: env, record: record, window: sync.OnceValue(func() *Window {
		window := NewWindow(env.Catalogue)
		window.Attempts = record
		return window
	})}
	s.follower.adopted = make(chan *Journal, 1)
	go func() {
		defer func() { _ = recover() }() // Read meets the same panic, and reports it
		s.window()
	}()
	return []gather.Source{{
		Name:  gather.Logs,
		After: []string{gather.Host, gather.Units, gather.Kubelet, gather.Runtime, gather.Pods},
		Uses:  []string{gather.Processes},
		// A busy node's journal is large, and seldom in memory.
		Timeout: 4 * time.Second,
		Read:    gather.Into(func(s *facts.Snapshot) *facts.Fact[facts.Logs] { return &s.Logs }, s.read),
		Follow: func(ctx context.Context, wake func()) {
			s.window().Notify(wake)
			s.follower.run(ctx, wake)
		},
	}, attempts.Source(record)}
}

func (s *source) read(ctx context.Context, snapshot *facts.Snapshot) facts.Fact[facts.Logs] {
	if !snapshot.IsKubernetes() {
		return facts.Fact[facts.Logs]{}
	}
	s.record.UseSettings(snapshot.Kubelet.Value.Settings)
	from := time.Now().Add(-facts.LogWindow)
	if boot := snapshot.Host.Value.BootTime; boot.After(from) && boot.Before(time.Now()) {
		from = boot
	}
	var streams []facts.LogStream
	note := func(name string, err error) {
		stream := facts.LogStream{Name: name}
		if err != nil {
			stream.Error = facts.Redact(err.Error())
		}
		streams = append(streams, stream)
	}
	if applies, err := s.readJournal(ctx, snapshot, from); applies {
		note(journalStream, err)
	}
	for _, file := range s.logFiles(snapshot) {
		if err := file.Poll(from); !host.IsAbsent(err) {
			note(file.Origin.File, err)
		}
	}

	result := s.window().Read(time.Now())
	if result.Gap == "" && snapshot.Kubelet.Value.PID != 0 && s.record.KubeletIsOverdue(time.Now()) {
		result.Gap = "kubelet's log is silent although pods keep failing; journald may be rate-limiting it"
	}
	if s.tails == nil {
		s.tails = &PodTails{Root: s.env.Root, Window: s.window()}
	}
	podLogs := cmp.Or(s.env.Paths.PodLogsDir, snapshot.Kubelet.Value.Settings.PodLogsDir, "/var/log/pods")
	tails, unread := s.tails.Read(podLogs, snapshot.Pods.Value, time.Now())
	result.Matches, result.Streams = append(result.Matches, tails...), append(streams, unread...)

	fact := facts.Present(result)
	if i := slices.IndexFunc(streams, func(s facts.LogStream) bool { return s.Error != "" }); i >= 0 {
		// The value stays: the counters must not fall back, and another stream may explain a fault.
		fact.State, fact.Error = facts.StateUnreadable, streams[i].Error
	} else if len(streams) == 0 {
		fact.State, fact.Error = facts.StateAbsent, "this host has no journal, and no log file of the kubelet's is known"
	}
	return fact
}

func (s *source) readJournal(ctx context.Context, snapshot *facts.Snapshot, from time.Time) (applies bool, err error) {
	units := s.units(snapshot)
	if following, err := s.follower.status(units); following {
		return true, err
	}
	program, applies, err := s.journalctl(snapshot)
	if !applies || err != nil {
		return applies, err
	}
	journal := &Journal{Root: s.env.Root, Program: program, Window: s.window(), Units: units}
	err = journal.ReadBack(ctx, from)
	if s.env.Live {
		s.follower.adopt(journal, err)
	}
	return true, err
}

// journalctl finds the program. applies is false on a host that has no journal.
func (s *source) journalctl(snapshot *facts.Snapshot) (program string, applies bool, err error) {
	if s.env.Paths.Journalctl != "" {
		return s.env.Paths.Journalctl, true, nil
	}
	program, err = s.env.Root.LookPath("journalctl")
	host, found := snapshot.Host.Get()
	return program, host.Systemd || !found && err == nil, err
}

func (s *source) units(snapshot *facts.Snapshot) map[string]finding.Component {
	units := map[string]finding.Component{}
	for _, rule := range s.env.Catalogue.Rules() {
		for _, unit := range rule.Units {
			units[unit] = known.ComponentNamed(unit)
		}
	}
	for _, unit := range snapshot.ControlPlaneUnits() {
		units[unit.Name] = known.ComponentNamed(unit.Name)
	}
	for _, unit := range snapshot.Units.Value.Services {
		// What usually runs in a system pod may be a unit instead.
		if kind := known.ComponentNamed(unit.Name); known.ComponentOf(kind).SystemPod {
			units[unit.Name] = kind
		}
	}
	units[snapshot.Runtime.Value.Unit] = finding.Runtime
	units[snapshot.Kubelet.Value.Unit] = finding.Kubelet
	maps.DeleteFunc(units, func(unit string, _ finding.Component) bool {
		return unit == "" || unit == checks.KernelUnit || strings.ContainsAny(unit, "\n\x00")
	})
	return units
}

func (s *source) logFiles(snapshot *facts.Snapshot) []*File {
	kubelet, runtime := snapshot.Kubelet.Value, snapshot.Runtime.Value
	kept := map[Origin]*File{}
	var files []*File
	for _, origin := range []Origin{
		{Component: finding.Kubelet, Unit: kubelet.Unit, File: cmp.Or(s.env.Paths.KubeletLog, kubelet.LogFile)},
		{Component: finding.Runtime, Unit: runtime.Unit, File: cmp.Or(s.env.Paths.RuntimeLog, runtime.LogFile)},
	} {
		if path.IsAbs(origin.File) {
			kept[origin] = cmp.Or(s.files[origin], &File{Root: s.env.Root, Window: s.window(), Origin: origin})
			files = append(files, kept[origin])
		}
	}
	s.files = kept
	return files
}
