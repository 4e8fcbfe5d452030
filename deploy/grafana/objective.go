package main

import (
	"fmt"
	"strings"

	"github.com/natslag/natslag/internal/metrics"
)

// objective is the queries that say whether each link kept to its rpo_budget.
type objective struct {
	// These are parts of the time, and add up to 1.
	met, over, unknown string
	// These are seconds.
	worst, budget string
}

// longestGap is the most seconds between two samples that still show a collector at work.
// Time counts as met only between two such samples, since without a state file no counter has the gaps.
const longestGap = 90

// promObjective goes through the span by minutes, and takes the worst of the collectors that watch a link.
// It does not use increase(), which makes a breach of a counter that a crash has set back to its last save.
func promObjective(links, span string) objective {
	field := func(name string) string { return "nats_replication_link_" + name + links }
	over, unknown := field("over_budget_seconds"), field("unknown_seconds")
	worst := func(function, query string) string {
		return function + " without (job, instance, host) (" + query + ")"
	}
	share := func(seconds string) string {
		return fmt.Sprintf("sum_over_time((%s)[%s:1m]) / scalar(60 * count_over_time(vector(1)[%[2]s:1m]))", seconds, span)
	}
	budget := worst("min", fmt.Sprintf("last_over_time(%s[%s])", field("rpo_budget_seconds"), span))
	// A link with no such minute still has a share.
	part := func(query string) string { return fmt.Sprintf("clamp(%s or 0 * %s, 0, 1)", query, budget) }

	// One minute's rise can be over 60, and the next one's under. Only their sum is exact, so none is clamped.
	rise := func(counter string) string { return fmt.Sprintf("(%s - %[1]s offset 1m >= 0)", counter) }
	met := part(share(worst("min", fmt.Sprintf("60 - %s - %s and count_over_time(%s[%ds])", rise(over), rise(unknown), unknown, longestGap))))
	// A breach counts across a few failed scrapes.
	breached := part(share(worst("max", fmt.Sprintf("%s - last_over_time(%[1]s[10m] offset 1m) >= 0", over))))
	return objective{
		met: met, over: breached, unknown: fmt.Sprintf("clamp_min(1 - %s - %s, 0)", met, breached),
		worst: worst("max", fmt.Sprintf("max_over_time(%s[%s])", field("rpo_seconds"), span)), budget: budget,
	}
}

// influxObjective goes from each gather to the next. The span is its length in milliseconds.
func influxObjective(where, span, tags string) objective {
	from := fmt.Sprintf("FROM %q WHERE %s GROUP BY %s", metrics.Link.Name, where, tags)
	steps := `FROM (SELECT elapsed("unknown_seconds", 1ms) AS "ms", difference("over_budget_seconds") AS "over", difference("unknown_seconds") AS "unknown" ` +
		fmt.Sprintf(`%s) WHERE "ms" <= %d AND "over" >= 0 AND "unknown" >= 0 GROUP BY %s`, from, longestGap*1000, tags)
	return objective{
		met:     fmt.Sprintf(`SELECT (sum("ms") - 1000 * (sum("over") + sum("unknown"))) / %s AS "met" %s`, span, steps),
		over:    fmt.Sprintf(`SELECT 1000 * sum("over") / %s AS "over_budget" %s`, span, steps),
		unknown: fmt.Sprintf(`SELECT 1 - (sum("ms") - 1000 * sum("unknown")) / %s AS "not_known" %s`, span, steps),
		worst:   `SELECT max("rpo_seconds") AS "worst_rpo" ` + from,
		budget:  `SELECT last("rpo_budget_seconds") AS "budget" ` + from,
	}
}

// objectiveFiles are the same queries for use outside Grafana.
func objectiveFiles() map[string]string {
	const text = `# Did each link keep to its own rpo_budget? The first three queries give parts of the time, which add up to 1.
# SPAN

# Within the budget.
%s

# Over it.
%s

# Not known, which is neither: the collector could not tell, or none ran, or the link was not yet made.
%s

# The worst RPO, in seconds. It is an upper bound, which goes on growing while the collector is blind.
%s

# The budget, in seconds.
%s
`
	fill := func(comment, end, span string, o objective) string {
		layout := strings.NewReplacer("#", comment, "SPAN", span, "%s", "%s"+end).Replace(text)
		return fmt.Sprintf(layout, o.met, o.over, o.unknown, o.worst, o.budget)
	}
	return map[string]string{
		"../prometheus/rpo_met.promql": fill("#", "", "They cover the last 7d. Prometheus keeps 15 days by default, and what it lacks is not known.",
			promObjective("", "7d")),
		"../influxdb/rpo_met.influxql": fill("--", ";", "They cover the last 1d, or 86400000 ms: change both. InfluxDB 3 Core scans about three days by default.",
			influxObjective("time > now() - 1d", "86400000", "*")),
	}
}
