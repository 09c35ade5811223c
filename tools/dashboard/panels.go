package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/statetimeline"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

type panel = cog.Builder[dashboard.Panel]

func datasource() common.DataSourceRef {
	return common.DataSourceRef{Type: cog.ToPtr("prometheus"), Uid: cog.ToPtr("${datasource}")}
}

func labelVariable(label, title, metric string) *dashboard.QueryVariableBuilder {
	return dashboard.NewQueryVariableBuilder(label).Label(title).Datasource(datasource()).
		Query(dashboard.StringOrMap{String: cog.ToPtr(fmt.Sprintf("label_values(%s, %s)", metric, label))}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc)
}

// withAll lets a variable take several values, and starts it at all of them.
func withAll(variable *dashboard.QueryVariableBuilder) *dashboard.QueryVariableBuilder {
	return variable.Multi(true).IncludeAll(true).AllValue(".*").
		Current(dashboard.VariableOption{
			Text:  dashboard.StringOrArrayOfString{String: cog.ToPtr("All")},
			Value: dashboard.StringOrArrayOfString{String: cog.ToPtr("$__all")},
		})
}

func query(expr string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().RefId("A").Datasource(datasource()).Expr(expr)
}

func colours(below string, from float64, above string) *dashboard.ThresholdsConfigBuilder {
	return dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).
		Steps([]dashboard.Threshold{{Color: below}, {Value: &from, Color: above}})
}

// count is one number, which takes its colour when it isn't zero.
func count(title, colour, expr string) *stat.PanelBuilder {
	return stat.NewPanelBuilder().Title(title).Datasource(datasource()).Span(4).Height(4).
		WithTarget(query(expr).Instant()).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})).
		GraphMode(common.BigValueGraphModeNone).
		Thresholds(colours("green", 1, colour))
}

func graph(title, unit, legend, expr string) *timeseries.PanelBuilder {
	return timeseries.NewPanelBuilder().Title(title).Datasource(datasource()).Span(8).Height(8).
		WithTarget(query(expr).Range().LegendFormat(legend)).
		Unit(unit).Min(0).FillOpacity(10).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).
			DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom))
}

// state is what a timeline draws for one value.
type state struct{ value, text, colour string }

func timeline(title, legend, expr string, states ...state) *statetimeline.PanelBuilder {
	options := map[string]dashboard.ValueMappingResult{}
	for _, s := range states {
		options[s.value] = dashboard.ValueMappingResult{Text: &s.text, Color: &s.colour}
	}
	return statetimeline.NewPanelBuilder().Title(title).Datasource(datasource()).Span(12).Height(8).
		WithTarget(query(expr).Range().LegendFormat(legend)).FillOpacity(80).
		Mappings([]dashboard.ValueMapping{{ValueMap: &dashboard.ValueMap{Type: dashboard.MappingTypeValueToText, Options: options}}})
}

// list is a table, largest value first, in which a click on a reason or a node selects it.
func list(title, value, expr string) *table.PanelBuilder {
	return table.NewPanelBuilder().Title(title).Datasource(datasource()).Span(12).Height(8).
		WithTarget(query(expr).Instant().Format(prometheus.PromQueryFormatTable)).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: map[string]any{
			"excludeByName": map[string]bool{"Time": true},
			"renameByName":  map[string]string{"Value": value},
		}}).
		SortBy(sortBy(value, true)).
		OverrideByName("reason", selects("reason", "node")).
		OverrideByName("node", selects("node", "reason"))
}

func drift(title, expr string) *table.PanelBuilder {
	const share = "Nodes like it"
	return list(title, share, expr).SortBy(sortBy(share, false)).
		Thresholds(colours("orange", 0.51, "green")).
		OverrideByName(share, []dashboard.DynamicConfigValue{
			{Id: "unit", Value: units.PercentUnit},
			{Id: "custom.cellOptions", Value: map[string]string{"type": "color-text"}},
		})
}

func sortBy(column string, descending bool) []cog.Builder[common.TableSortByFieldState] {
	return []cog.Builder[common.TableSortByFieldState]{common.NewTableSortByFieldStateBuilder().DisplayName(column).Desc(descending)}
}

// link leads to this dashboard with other variables, and keeps the data source, the cluster and the time.
func link(variables string) string {
	return "/d/" + uid + "?" + variables + "&${datasource:queryparam}&${cluster:queryparam}&${__url_time_range}"
}

func selects(variable, kept string) []dashboard.DynamicConfigValue {
	url := link(fmt.Sprintf("var-%s=${__value.raw}&${%s:queryparam}", variable, kept))
	return []dashboard.DynamicConfigValue{{Id: "links", Value: []map[string]string{{"title": "Select this " + variable, "url": url}}}}
}

// hidden is for the value column of a table in which every value is 1.
func hidden() []dashboard.DynamicConfigValue {
	return []dashboard.DynamicConfigValue{{Id: "custom.hidden", Value: true}}
}
