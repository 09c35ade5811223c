// Package agentapi names what the agent serves on loopback, for its server and for the commands that ask it.
package agentapi

import "time"

const (
	// ReportPath serves a finding.AgentReport, and SnapshotPath the snapshot that it was made from.
	ReportPath   = "/report"
	SnapshotPath = ReportPath + "/snapshot"
	// SinceParameter is the query parameter of ReportPath that asks for the story of a period.
	SinceParameter = "since"
	// MaxReportBytes is far above a report with every reason raised.
	MaxReportBytes = 16 << 20
)

// ReportSince is the path of the report with the story of a period, which may be zero.
func ReportSince(period time.Duration) string {
	if period == 0 {
		return ReportPath
	}
	return ReportPath + "?" + SinceParameter + "=" + period.Round(time.Second).String()
}

// AgentContainer is the name of the agent's container, which tells it from any sidecar.
const AgentContainer = "nodewhy"

// WitnessName is the witness's app.kubernetes.io/name.
const WitnessName = "nodewhy-witness"
