package main

import (
	"strconv"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/statetimeline"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"

	"github.com/natslag/natslag/internal/verdict"
)

const (
	// axisWidth fits a link's name. All panels share it, so that their time axes line up.
	axisWidth = 260
	// shortestStep holds two gathers, so that jitter leaves no step empty.
	shortestStep = "20s"
)

// band is how a timeline shows the value that is its index.
type band struct{ text, color string }

var stateColors = map[verdict.State]string{
	verdict.Fresh: "green", verdict.CatchingUp: "yellow", verdict.FallingBehind: "orange",
	verdict.Stalled: "light-red", verdict.Disconnected: "red", verdict.Diverged: "dark-red",
	verdict.NoLeader: "purple", verdict.Unverified: "blue", verdict.Unobserved: "gray",
}

func stateBands() (bands []band) {
	for _, state := range verdict.States() {
		bands = append(bands, band{state.String(), stateColors[state]})
	}
	return bands
}

func severityBands() (bands []band) {
	for severity, color := range []string{"green", "blue", "orange", "red"} {
		bands = append(bands, band{verdict.Severity(severity).String(), color})
	}
	return bands
}

func refID(i int) string { return string(rune('A' + i%26)) }

// plainBelowOne has no green: Grafana gives a missing value the first step's colour.
func plainBelowOne(color string) *dashboard.ThresholdsConfigBuilder {
	return dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).
		Steps([]dashboard.Threshold{{Color: "text"}, {Value: new(1.0), Color: color}})
}

func numbers(from source, title string) *stat.PanelBuilder {
	return stat.NewPanelBuilder().Title(title).Datasource(from.ref()).Height(4).NoValue("unknown").Orientation(common.VizOrientationAuto).
		GraphMode(common.BigValueGraphModeNone).ColorMode(common.BigValueColorModeValue).Thresholds(plainBelowOne("text")).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"last"}))
}

func figure(from source, title, query string) *stat.PanelBuilder {
	return numbers(from, title).Span(4).WithTarget(from.target(refID(0), query, title, true))
}

// shortfall is a count that should be 0.
func shortfall(from source, title, query string) *stat.PanelBuilder {
	return figure(from, title, query).Thresholds(plainBelowOne("orange"))
}

func linksByState(from source) *stat.PanelBuilder {
	panel := numbers(from, "Links by state").Span(24).TextMode(common.BigValueTextModeValueAndName)
	for i, state := range verdict.States() {
		colors, _ := plainBelowOne(stateColors[state]).Build() // Its mode and steps are set, so it is valid.
		panel.WithTarget(from.target(refID(i), from.linksIn(state), state.String(), true)).
			OverrideByQuery(refID(i), []dashboard.DynamicConfigValue{{Id: "thresholds", Value: colors}})
	}
	return panel
}

// list shows the names of a query's series.
func list(from source, title, query, legend string) *stat.PanelBuilder {
	return numbers(from, title).TextMode(common.BigValueTextModeName).WithTarget(from.target(refID(0), query, legend, true))
}

// eachLink shows a number for each link.
func eachLink(from source, title, query string) *stat.PanelBuilder {
	return numbers(from, title).Height(8).TextMode(common.BigValueTextModeValueAndName).Orientation(common.VizOrientationHorizontal).
		WithTarget(from.target(refID(0), query, linkName, true))
}

// share shows a part of the time range for each link.
func share(from source, title, query string) *stat.PanelBuilder {
	return eachLink(from, title, query).Span(8).Unit("percentunit").Decimals(2)
}

func targets(from source, all ...series) (built []cog.Builder[variants.Dataquery]) {
	for i, s := range all {
		built = append(built, from.target(refID(i), from.history(s), s.legend, false))
	}
	return built
}

func graph(from source, title, unit string, all ...series) *timeseries.PanelBuilder {
	return timeseries.NewPanelBuilder().Title(title).Datasource(from.ref()).Targets(targets(from, all...)).
		Span(24).Height(7).Interval(shortestStep).AxisWidth(axisWidth).Unit(unit).Min(0).NoValue("unknown").
		SpanNulls(common.BoolOrFloat64{Bool: new(false)}).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).
			DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending))
}

func timeline(from source, title string, bands []band, s series) *statetimeline.PanelBuilder {
	names := map[string]dashboard.ValueMappingResult{}
	for value, band := range bands {
		names[strconv.Itoa(value)] = dashboard.ValueMappingResult{Text: &band.text, Color: &band.color}
	}
	return statetimeline.NewPanelBuilder().Title(title).Datasource(from.ref()).Targets(targets(from, s)).
		Span(24).Height(7).Interval(shortestStep).AxisWidth(axisWidth).MergeValues(true).NeverSpanNulls().
		// The default scheme would merge the values by threshold.
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdFixed).FixedColor("gray")).
		Mappings([]dashboard.ValueMapping{{ValueMap: &dashboard.ValueMap{Type: dashboard.MappingTypeValueToText, Options: names}}})
}
