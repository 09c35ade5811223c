package metrics

import (
	"cmp"
	"runtime"
	"slices"

	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// reportMetrics are the agent's verdict, and how far it can be trusted.
func reportMetrics() []metric {
	return []metric{
		{
			"nodewhy_finding", gauge, []string{"reason", "area", "severity"},
			"1 for each root cause that is past its hold time. Symptoms are left out.",
			func(v view, emit emitFunc) {
				for _, f := range v.Findings {
					if f.IsRoot() {
						emit(1, string(f.Reason), string(f.Area), string(f.Severity))
					}
				}
			},
		},
		{
			"nodewhy_reason_info", gauge, []string{"reason", "summary"},
			"1 for each reason that `nodewhy_finding` has now, with one sentence on what it means.",
			func(v view, emit emitFunc) {
				for _, f := range v.Findings {
					if f.IsRoot() {
						reason, _ := cmp.Or(v.Catalogue, checks.Default()).Reason(f.Reason)
						emit(1, string(f.Reason), reason.Summary)
					}
				}
			},
		},
		{
			"nodewhy_check_status", gauge, []string{"check", "status"},
			"1 for each check's status now, with no hold time: pass, fail, skipped or unknown.",
			func(v view, emit emitFunc) {
				for _, check := range v.Checks {
					emit(1, check.Name, string(check.Status))
				}
			},
		},
		{
			"nodewhy_source_success", gauge, []string{"source"},
			"Whether the last reading of a source of facts succeeded.",
			func(v view, emit emitFunc) {
				for _, source := range v.Snapshot.Sources {
					emit(oneIf(source.Error == ""), source.Name)
				}
			},
		},
		{
			"nodewhy_source_duration_seconds", gauge, []string{"source"},
			"How long the last reading of a source took, for the 10 slowest sources.",
			func(v view, emit emitFunc) {
				// A series for each source would take a node past 300.
				const slowest = 10
				sources := slices.Clone(v.Snapshot.Sources)
				xslices.SortStable(sources, func(a, b facts.Source) int { return cmp.Compare(b.Duration, a.Duration) })
				for _, source := range sources[:min(len(sources), slowest)] {
					emit(source.Duration.Seconds(), source.Name)
				}
			},
		},
		{
			"nodewhy_report_age_seconds", gauge, nil,
			"Time since the report that these metrics show was made, or since the agent started if it has made none.",
			func(v view, emit emitFunc) { emit(v.age.Seconds()) },
		},
		{
			"nodewhy_sweeps_total", counter, nil,
			"Full sweeps of every source.",
			func(v view, emit emitFunc) { emit(float64(v.Sweeps)) },
		},
		{
			"nodewhy_panics_total", counter, []string{"part"},
			"Bugs that the agent survived, by the source, check, metric or task that had them. Its log has the stack.",
			func(v view, emit emitFunc) {
				for part, count := range v.bugs.Counts() {
					emit(float64(count), part)
				}
			},
		},
		{
			"nodewhy_build_info", gauge, []string{"version", "goversion"},
			"1, with the agent's version.",
			func(v view, emit emitFunc) { emit(1, v.version, runtime.Version()) },
		},
	}
}
