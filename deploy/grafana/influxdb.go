package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/verdict"
)

const (
	// Unescaped, $G is a regexp that matches nothing.
	influxAccount = `"account" =~ /^${account:regex}$/`
	influxLinks   = influxAccount + ` AND "stream" =~ /^${stream:regex}$/`

	influxNow      = `time > ${__to}ms - 1m AND time <= ${__to}ms`
	influxLinksNow = `FROM "nats_replication_link" WHERE ` + influxLinks + ` AND ` + influxNow + ` GROUP BY *`

	// This takes the RPO from a link's last point. last("rpo_seconds") would go back to when it was known.
	influxRPOs = `(SELECT last("state_code") AS "state", "rpo_seconds" AS "rpo" ` + influxLinksNow + `)`

	// The same holds for "up".
	influxDomainsNow = `FROM "nats_replication_domain" WHERE ` + influxNow + ` GROUP BY *`
	influxDomains    = `(SELECT last("links") AS "links", "up" ` + influxDomainsNow + `)`
)

func influxWhere(of *metrics.Measurement, time string) string {
	if ofLinks(of) {
		return influxLinks + " AND " + time
	}
	return time
}

// influxTags spells the tags out. With *, one that no series has would stay in the legend as $tag_name.
func influxTags(of *metrics.Measurement) string {
	return `"host", "` + strings.Join(of.Tags, `", "`) + `"`
}

var influxSteps = map[step]string{
	latest: `last(%q)`, highest: `max(%q)`, lowest: `min(%q)`, mean: `mean(%q)`, rise: `non_negative_difference(last(%q))`,
}

var legendTag = regexp.MustCompile(`\{\{(\w+)\}\}`)

var influxDB = source{
	plugin: "influxdb", title: "InfluxDB",

	accounts: `SHOW TAG VALUES FROM "nats_replication_link" WITH KEY = "account"`,
	streams:  `SHOW TAG VALUES FROM "nats_replication_link" WITH KEY = "stream" WHERE ` + influxAccount,

	worstRPO:        `SELECT max("rpo") FROM ` + influxRPOs,
	linksWithoutRPO: `SELECT count("state") - count("rpo") FROM ` + influxRPOs + ` fill(0)`,
	targetsMissed: `SELECT count("last") - sum("last") FROM (SELECT last("complete") FROM "nats_replication_target" WHERE ` +
		influxNow + ` GROUP BY *)`,
	critical: func(of *metrics.Measurement) string {
		return fmt.Sprintf(`SELECT sum("critical") FROM (SELECT floor(last("severity") / %d) AS "critical" FROM %q WHERE %s GROUP BY *)`, verdict.Critical, of.Name, influxNow)
	},
	objective: influxObjective(influxLinks+" AND $timeFilter", "(${__to} - ${__from})", influxTags(metrics.Link)),

	domainsUp:        `SELECT sum("up") FROM ` + influxDomains,
	domainsAway:      `SELECT count("up") - sum("up") FROM ` + influxDomains,
	domainsInTrouble: `SELECT sum("trouble") FROM (SELECT floor(last("severity") / 2) AS "trouble" ` + influxDomainsNow + `)`,
	current: func(of *metrics.Measurement, field string) string {
		return fmt.Sprintf(`SELECT last(%q) FROM %q WHERE %s GROUP BY %s`, field, of.Name, influxWhere(of, influxNow), influxTags(of))
	},

	// InfluxQL has no conditional, and a WHERE that matches nothing gives no 0. This is 1 in the state, or else 0.
	linksIn: func(state verdict.State) string {
		return fmt.Sprintf(`SELECT sum("in_state") FROM (SELECT 1 - ceil(abs(last("state_code") - %d) / %d) AS "in_state" %s)`,
			state, len(verdict.States()), influxLinksNow)
	},

	history: func(s series) string {
		return fmt.Sprintf(`SELECT %s FROM %q WHERE %s GROUP BY time($__interval), %s fill(null)`,
			fmt.Sprintf(influxSteps[s.step], s.field), s.of.Name, influxWhere(s.of, "$timeFilter"), influxTags(s.of))
	},

	target: func(id, query, legend string, _ bool) cog.Builder[variants.Dataquery] {
		return influxTarget{
			"refId": id, "query": query, "rawQuery": true, "resultFormat": "time_series",
			"alias": legendTag.ReplaceAllString(legend, "$$tag_$1"),
		}
	},
}

// influxTarget stands in for the InfluxDB builder that the SDK lacks.
type influxTarget variants.UnknownDataquery

func (t influxTarget) Build() (variants.Dataquery, error) { return variants.UnknownDataquery(t), nil }
