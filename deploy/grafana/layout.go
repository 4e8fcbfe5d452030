package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"

	"github.com/natslag/natslag/internal/metrics"
)

const (
	linkName    = "{{stream}} ← {{origin}} {{origin_api}} {{filter}} ({{account}} at {{cluster}} {{domain}})"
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
	domain := func(field string, step step) series { return series{metrics.Domain, field, step, "{{domain}}"} }
	board := dashboard.NewDashboardBuilder("NATS replication (" + from.title + ")") //nolint:staticcheck // As above.
	return board.Uid("natslag-"+from.plugin).Tags([]string{"nats", "natslag"}).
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
		WithPanel(shortfall(from, "Streams short of a copy or source", from.critical(metrics.Coverage)).Span(6).NoValue("none required").
			Description("By require_copy, and by the streams' min-sources and max-sources.")).
		WithPanel(shortfall(from, "Split brains", from.critical(metrics.Promotion)).Span(6).NoValue("no promotion")).
		WithPanel(linksByState(from)).
		WithPanel(list(from, "Links at risk", from.current(metrics.Risk, "severity"), "{{risk}}: "+linkName).Span(18).NoValue("none").
			Thresholds(plainBelowOne("orange")).Description("Faults that have not struck yet. The runbook has a section for each.")).
		WithPanel(list(from, "Collector versions", from.current(metrics.Build, "info"), "{{version}}").Span(6)).
		WithRow(dashboard.NewRowBuilder("Domains")).
		WithPanel(figure(from, "Domains up", from.domainsUp).Span(8).NoValue("none known")).
		WithPanel(figure(from, "Domains away", from.domainsAway).Span(8).NoValue("none known").
			Description("This includes edges that may sleep.")).
		WithPanel(shortfall(from, "Domains in trouble", from.domainsInTrouble).Span(8).NoValue("none known").
			Description("A link with a warning, or a critical one, counts for the domains at both its ends.")).
		WithPanel(timeline(from, "Up or away", []band{{"away", "gray"}, {"up", "green"}}, domain("up", lowest))).
		WithPanel(timeline(from, "Worst severity of each domain", severityBands(), domain("severity", highest))).
		WithPanel(graph(from, "Worst RPO of each domain", "s", domain("rpo_seconds", highest)).Description("A gap is unknown, not 0.")).
		WithPanel(graph(from, "Least headroom of each domain", "s", domain("headroom_seconds", lowest))).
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
		WithPanel(share(from, "Time within the budget", from.objective.met)).
		WithPanel(share(from, "Time over the budget", from.objective.over)).
		WithPanel(share(from, "Time not known", from.objective.unknown).
			Description("Neither met nor a breach: the collector could not tell, or none ran, or the link was not yet made.")).
		WithPanel(eachLink(from, "Worst RPO", from.objective.worst).Span(12).Unit("s").
			Description("An upper bound, which goes on growing while the collector is blind.")).
		WithPanel(eachLink(from, "RPO budget", from.objective.budget).Span(12).Unit("s").Description("Set it with rpo_budget.")).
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
