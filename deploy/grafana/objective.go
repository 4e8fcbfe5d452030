package main

import (
	"fmt"
	"strings"

	"github.com/natslag/natslag/internal/metrics"
)

// shares are the three queries that say whether an RPO was met. Each gives a part of the time, from 0 to 1, for each link.
type shares struct{ met, unknown, unwatched string }

// promShares takes the worst of the collectors that watch a link.
func promShares(links, objective, span, step string) shares {
	worst := func(query string) string { return "max without (job, instance, host) (" + query + ")" }
	watched, rpo := worst("nats_replication_link_state_code"+links), worst(promKnownOf("rpo_seconds", links))
	share := func(steps string) string {
		return fmt.Sprintf("sum_over_time((%s)[%s:%s]) / scalar(count_over_time(vector(1)[%[2]s:%[3]s]))", steps, span, step)
	}
	return shares{
		met:       share(fmt.Sprintf("%s <= bool %s or 0 * %s", rpo, objective, watched)),
		unknown:   share(fmt.Sprintf("0 * %s or 0 * %s + 1", rpo, watched)),
		unwatched: "1 - " + share("0 * "+watched+" + 1"),
	}
}

// influxShares counts a step as met only if every gather in it was. InfluxQL has no conditional, so
// ceil makes 1 of any positive number, and 0 of the others.
func influxShares(where, objective, step string) shares {
	positive := func(number string) string { return "ceil((" + number + ") / 1000000000000.0)" }
	watched, unknown := positive(`count("severity")`), positive(`count("severity") - count("rpo_seconds")`)
	share := func(outer, steps string) string {
		tags := `"` + strings.Join(metrics.Link.Tags, `", "`) + `"`
		return fmt.Sprintf(`SELECT %s FROM (SELECT %s AS "steps" FROM %q WHERE %s GROUP BY time(%s), %s fill(0)) GROUP BY *`,
			outer, steps, metrics.Link.Name, where, step, tags)
	}
	return shares{
		met:       share(`mean("steps") AS "met"`, fmt.Sprintf(`%s * (1 - %s) * (1 - %s)`, watched, unknown, positive(`max("rpo_seconds") - `+objective))),
		unknown:   share(`mean("steps") AS "unknown"`, unknown),
		unwatched: share(`1 - mean("steps") AS "no_collector"`, watched),
	}
}

// objectiveFiles are the same queries for use outside Grafana.
func objectiveFiles() map[string]string {
	text := func(comment, end string, s shares) string {
		return fmt.Sprintf(`%[1]s Was an RPO of 60 seconds met in the last 30 days? Change those two to suit.
%[1]s Each query gives a part of that time, from 0 to 1, for each link. What the three leave is time over the RPO.

%[1]s Within the RPO.
%[3]s%[2]s

%[1]s With an unknown RPO, which is not met.
%[4]s%[2]s

%[1]s With no collector, or before the link was made, which is not met.
%[5]s%[2]s
`, comment, end, s.met, s.unknown, s.unwatched)
	}
	return map[string]string{
		"../prometheus/rpo_met.promql": text("#", "", promShares("", "60", "30d", "1m")),
		"../influxdb/rpo_met.influxql": text("--", ";", influxShares("time > now() - 30d", "60", "1m")),
	}
}
