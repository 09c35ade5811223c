// Command dashboard prints the Grafana dashboard: the fleet first, then the chosen nodes.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

const uid = "nodewhy"

func main() {
	if err := write(os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "dashboard:", err)
		os.Exit(1)
	}
}

func write(w io.Writer) error {
	//nolint:staticcheck // the newer schema does not load in Grafana before 12
	board := dashboard.NewDashboardBuilder("nodewhy").
		Uid(uid).
		Description("Why pods can't start or talk, and on which nodes").
		Tags([]string{"kubernetes", "nodewhy"}).
		Time("now-3h", "now").
		Refresh("1m").
		Tooltip(dashboard.DashboardCursorSyncCrosshair).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(labelVariable("cluster", "Cluster", `up{job="nodewhy"}`)).
		WithVariable(withAll(labelVariable("node", "Node", fleet("up", agentJob)))).
		WithVariable(withAll(labelVariable("reason", "Reason", fleet("nodewhy_finding")))).
		Link(dashboard.NewDashboardLinkBuilder("All nodes").Type(dashboard.DashboardLinkTypeLink).Icon("dashboard").
			Url(link("var-node=$__all&var-reason=$__all")))
	for _, row := range []struct {
		title  string
		panels []panel
	}{
		{"Fleet", fleetPanels()},
		{"Findings: $node, $reason", findingPanels()},
		{"Pods: $node", podPanels()},
		{"Network: $node", networkPanels()},
		{"Node: $node", nodePanels()},
		{"Drift", driftPanels()},
	} {
		board.WithRow(dashboard.NewRowBuilder(row.title))
		for _, p := range row.panels {
			board.WithPanel(p)
		}
	}
	built, err := board.Build()
	if err != nil {
		return err
	}
	numberPanels(&built)
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(built)
}

// numberPanels gives each panel the id that links to it need.
func numberPanels(board *dashboard.Dashboard) { //nolint:staticcheck // the classic schema, as above
	for i, p := range board.Panels {
		id := uint32(i) + 1
		if p.RowPanel != nil {
			p.RowPanel.Id = id
		} else {
			p.Panel.Id = cog.ToPtr(id)
		}
	}
}
