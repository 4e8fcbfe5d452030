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
	return dashboard.NewDashboardBuilder("NATS replication ("+from.title+")"). //nolint:staticcheck // As above.
											Uid("natslag-"+from.plugin).Tags([]string{"nats", "natslag"}).
											Time("now-1h", "now").Refresh("30s").Tooltip(dashboard.DashboardCursorSyncCrosshair).
											WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type(from.plugin)).
											WithVariable(variable(from, "account", "Account", from.accounts)).
											WithVariable(variable(from, "stream", "Stream", from.streams)).
											WithRow(dashboard.NewRowBuilder("Now")).
											WithPanel(figure(from, "Worst known RPO", from.worstRPO).Unit("s").
												Description("The most data that a failover would lose, among the links whose RPO is known.")).
											WithPanel(shortfall(from, "Links with unknown RPO", from.linksWithoutRPO).
												Description("These may be worse than the worst known RPO.")).
											WithPanel(shortfall(from, "Targets down or incomplete", from.targetsMissed).
												Description("Links that only these targets have may be missing here.")).
											WithPanel(linksByState(from)).
											WithRow(dashboard.NewRowBuilder("Links")).
											WithPanel(timeline(from, "State", stateBands(), link("state_code", latest, ""))).
											WithPanel(graph(from, "RPO", "s", link("rpo_seconds", highest, "")).
												Description("An upper bound on the age of the oldest message that the copy lacks. A gap is unknown, not 0.")).
											WithPanel(graph(from, "Behind, beside the server's lag", "short",
			link("behind", highest, "behind: "), link("lag", highest, "server's lag: ")).
			Description("Behind is counted against the origin. The server's lag stands still while a link is cut.")).
		WithPanel(graph(from, "Publish rate against sync rate", "mps",
			link("origin_rate", mean, "published: "), link("sync_rate", mean, "copied: "))).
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
