package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"

	"github.com/natslag/natslag/internal/metrics"
)

const (
	linkName    = "{{stream}} ← {{origin}} {{filter}} ({{account}} at {{cluster}})"
	gatewayName = "{{server}} → {{gateway}}"
)

// layout is what both dashboards show.
func layout(from source) *dashboard.DashboardBuilder { //nolint:staticcheck // Only the newest Grafana reads the v2 schema.
	link := func(field string, step step, prefix string) series {
		return series{metrics.Link, field, step, prefix + linkName}
	}
	server := func(field string, step step, suffix string) series {
		return series{metrics.Server, field, step, "{{server}}" + suffix}
	}
	board := dashboard.NewDashboardBuilder("NATS replication (" + from.title + ")") //nolint:staticcheck // As above.
	return board.Uid("natslag-"+from.plugin).Tags([]string{"nats", "natslag"}).
		Time("now-1h", "now").Refresh("30s").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type(from.plugin)).
		WithVariable(variable(from, "account", "Account", from.accounts)).
		WithVariable(variable(from, "stream", "Stream", from.streams)).
		WithVariable(dashboard.NewTextBoxVariableBuilder("rpo").Label("RPO to meet, in seconds").DefaultValue(dashboard.StringOrMap{String: new("60")})).
		WithRow(dashboard.NewRowBuilder("Now")).
		WithPanel(figure(from, "Worst known RPO", from.worstRPO).Unit("s").
			Description("The most data that a failover would lose, among the links whose RPO is known.")).
		WithPanel(shortfall(from, "Links with unknown RPO", from.linksWithoutRPO).
			Description("These may be worse than the worst known RPO.")).
		WithPanel(shortfall(from, "Targets down or incomplete", from.targetsMissed).
			Description("Links that only these targets have may be missing here.")).
		WithPanel(shortfall(from, "Streams short of a copy or source", from.critical(metrics.Coverage)).Span(6).NoValue("none required").
			Description("By require_copy, and by the streams' min-sources and max-sources.")).
		WithPanel(shortfall(from, "Split brains", from.critical(metrics.Promotion)).Span(6).NoValue("no promotion")).
		WithPanel(linksByState(from)).
		WithRow(dashboard.NewRowBuilder("Links")).
		WithPanel(timeline(from, "State", stateBands(), link("state_code", latest, ""))).
		WithPanel(graph(from, "RPO", "s", link("rpo_seconds", highest, "")).
			Description("An upper bound on the age of the oldest message that the copy lacks. A gap is unknown, not 0.")).
		WithPanel(graph(from, "Behind, beside the server's lag", "short",
			link("behind", highest, "behind: "), link("behind_at_least", highest, "at least: "), link("lag", highest, "server's lag: ")).
			Description("Behind is counted against the origin, or against what it last had. The server's lag stands still while a link is cut.")).
		WithPanel(graph(from, "Headroom", "s", link("headroom_seconds", lowest, "")).
			Description("How long the copy can stand still before the origin's limits drop a message that it lacks.")).
		WithPanel(graph(from, "Publish rate against sync rate", "mps",
			link("origin_rate", mean, "published: "), link("sync_rate", mean, "copied: "))).
		WithPanel(graph(from, "Left behind by a promotion", "short", series{metrics.Promotion, "left_behind", latest, "{{origin}} ({{account}}), now at {{cluster}}"})).
		WithRow(dashboard.NewRowBuilder("Was the RPO met?")).
		WithPanel(share(from, "Time within the RPO", from.objective.met)).
		WithPanel(share(from, "Time with an unknown RPO", from.objective.unknown).Description("This does not count as met.")).
		WithPanel(share(from, "Time with no collector", from.objective.unwatched).Description("This does not count as met. It includes the time before a link was made.")).
		WithRow(dashboard.NewRowBuilder("Servers")).
		WithPanel(timeline(from, "Gateways", []band{{"missing", "red"}, {"connected", "green"}},
			series{metrics.Gateway, "connected", lowest, gatewayName})).
		WithPanel(graph(from, "Gateway pending bytes", "bytes", series{metrics.Gateway, "pending_bytes", highest, gatewayName})).
		WithPanel(graph(from, "New slow consumers", "short",
			server("slow_consumers_gateways", rise, " gateways"), server("slow_consumers_leafs", rise, " leafs"),
			server("slow_consumers_routes", rise, " routes"), server("slow_consumers", rise, " all"))).
		WithPanel(graph(from, "JetStream API requests in flight", "short", server("api_inflight", highest, "")))
}

func variable(from source, name, label, query string) *dashboard.QueryVariableBuilder {
	return dashboard.NewQueryVariableBuilder(name).Label(label).Datasource(from.ref()).
		Query(dashboard.StringOrMap{String: &query}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc).
		Multi(true).IncludeAll(true).AllValue(".*").
		Current(dashboard.VariableOption{
			Text:  dashboard.StringOrArrayOfString{String: new("All")},
			Value: dashboard.StringOrArrayOfString{String: new("$__all")},
		})
}
