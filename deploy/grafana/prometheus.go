package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	promquery "github.com/grafana/grafana-foundation-sdk/go/prometheus"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/verdict"
)

const (
	// The data source escapes a multi-value variable for a quoted regexp, so $G is safe here.
	promLinks = `{account=~"$account",stream=~"$stream"}`
	promState = "nats_replication_link_state_code" + promLinks
)

// promKnown guards a field whose 0 means "all is well". Telegraf serves a field that has become
// unknown until it expires, so only a fresh link's 0 is believed.
func promKnown(field string) string {
	return fmt.Sprintf("%s > 0 or (%[1]s and %s == %d)", promSeries(metrics.Link, field), promState, verdict.Fresh)
}

func promSeries(of *metrics.Measurement, field string) string {
	if ofLinks(of) {
		return of.Name + "_" + field + promLinks
	}
	return of.Name + "_" + field
}

var prometheus = source{
	plugin: "prometheus", title: "Prometheus",

	accounts: "label_values(nats_replication_link_severity, account)",
	streams:  `label_values(nats_replication_link_severity{account=~"$account"}, stream)`,

	worstRPO:        fmt.Sprintf("max(%s)", promKnown("rpo_seconds")),
	linksWithoutRPO: fmt.Sprintf("count(%s unless (%s)) or 0 * count(%[1]s)", promState, promKnown("rpo_seconds")),
	targetsMissed:   "sum(1 - nats_replication_target_complete)",
	critical: func(of *metrics.Measurement) string {
		return fmt.Sprintf("sum(%s_severity == bool %d)", of.Name, verdict.Critical)
	},
	objective: promObjective(promLinks, "$__range"),

	domainsUp:        "sum(nats_replication_domain_up)",
	domainsAway:      "sum(1 - nats_replication_domain_up)",
	domainsInTrouble: fmt.Sprintf("sum(nats_replication_domain_severity >= bool %d)", verdict.Warning),
	current:          promSeries,

	linksIn: func(state verdict.State) string { return fmt.Sprintf("sum(%s == bool %d)", promState, state) },

	history: func(s series) string {
		name := promSeries(s.of, s.field)
		switch {
		case s.of == metrics.Domain && s.field == "rpo_seconds":
			return fmt.Sprintf("%s > 0 or (%[1]s and nats_replication_domain_links_fresh == nats_replication_domain_links)", name)
		case s.field == "rpo_seconds" || s.field == "behind":
			return promKnown(s.field)
		case s.step == rise:
			return "increase(" + name + "[$__rate_interval])"
		default:
			return name
		}
	},

	target: func(id, query, legend string, instant bool) cog.Builder[variants.Dataquery] {
		target := promquery.NewDataqueryBuilder().RefId(id).Expr(query).LegendFormat(legend)
		if instant {
			return target.Instant()
		}
		return target.Range()
	},
}
