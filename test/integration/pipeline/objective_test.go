//go:build integration

package pipeline

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

// An hour has a gather every ten seconds, with one at each end.
const hour, gatherEvery = 3600, 10

// hourOf is one link's hour, in seconds from its start.
type hourOf struct {
	name   string
	budget int
	// at gives the fields of the gather at that time, or nil if there is none.
	at func(second int) *budgetFields
	// These are what happened. The rest of the hour met the budget.
	over, unknown, worst int
}

type budgetFields struct{ rpo, over, unknown int }

// rising is how much of the time from one second to another has passed.
func rising(second, from, to int) int { return min(max(second, from), to) - from }

// stall has its peak of 105 s between two whole minutes, at which the RPO is 55 s and 0.
func stall(budget int) func(int) *budgetFields {
	return func(second int) *budgetFields {
		fields := &budgetFields{over: 500 + rising(second, min(605+budget, 710), 710)}
		if second <= 710 {
			fields.rpo = rising(second, 605, 710)
		}
		return fields
	}
}

// outage has no gather from the tenth minute to the twentieth.
func outage(before, after budgetFields) func(int) *budgetFields {
	return func(second int) *budgetFields {
		switch {
		case second <= 600:
			return &before
		case second >= 1200:
			return &after
		default:
			return nil
		}
	}
}

var hours = []hourOf{
	{name: "STALL", budget: 60, at: stall(60), over: 45, worst: 105},
	{name: "SAME_STALL_LARGER_BUDGET", budget: 300, at: stall(300), worst: 105},
	{name: "BLIND", budget: 60, unknown: 540, worst: 600, at: func(second int) *budgetFields {
		return &budgetFields{rpo: rising(second, 600, 1210) % 610, unknown: rising(second, 660, 1200)}
	}},
	{name: "OUTAGE_WITH_STATE", budget: 60, at: outage(budgetFields{over: 70, unknown: 30}, budgetFields{over: 70, unknown: 630}), unknown: 600},
	{name: "OUTAGE_WITHOUT_STATE", budget: 60, at: outage(budgetFields{over: 70, unknown: 30}, budgetFields{}), unknown: 600},
	{name: "OUTAGE_AT_ZERO", budget: 60, at: outage(budgetFields{}, budgetFields{}), unknown: 600},
	{name: "CRASH_BACK_TO_A_SAVE", budget: 60, at: outage(budgetFields{over: 900}, budgetFields{over: 890, unknown: 610}), unknown: 600},
	{name: "DEAD_SINCE", budget: 60, unknown: 1800, at: func(second int) *budgetFields {
		if second > 1800 {
			return nil
		}
		return &budgetFields{}
	}},
}

// want is in seconds, in the order of the queries.
func (h hourOf) want() []int {
	return []int{hour - h.over - h.unknown, h.over, h.unknown, h.worst, h.budget}
}

// toSeconds has the factor for each query.
var toSeconds = []float64{hour, hour, hour, 1, 1}

// queries gives a shipped file's, without its comments.
func queries(t *testing.T, name string, replace ...string) []string {
	t.Helper()
	all := regexp.MustCompile(`(?m)^[^#\n-].*[^;\n]`).FindAllString(shipped(t, name, replace...), -1)
	require.Len(t, all, len(toSeconds))
	return all
}

func testObjective(t *testing.T, server influxDB) {
	var lines strings.Builder
	start := time.Now().Add(-2 * time.Hour).Unix()
	for _, h := range hours {
		for second := 0; second <= hour; second += gatherEvery {
			if f := h.at(second); f != nil {
				fmt.Fprintf(&lines, "nats_replication_link,stream=%s rpo_seconds=%d,rpo_budget_seconds=%d,over_budget_seconds=%di,unknown_seconds=%di %d000000000\n",
					h.name, f.rpo, h.budget, f.over, f.unknown, start+int64(second))
			}
		}
	}
	db := createDatabase(t, server, "objective", lines.String())
	span := fmt.Sprintf("time >= %ds AND time <= %ds", start, start+hour)
	for i, query := range queries(t, "influxdb/rpo_met.influxql", "time > now() - 1d", span, "86400000", "3600000") {
		all, err := db.influxQL(query)
		require.NoError(t, err)
		want, have := map[string]float64{}, map[string]float64{}
		for _, h := range hours {
			want[h.name] = float64(h.want()[i])
		}
		for _, one := range all {
			have[one.tags["stream"]] = one.last() * toSeconds[i]
		}
		assert.InDeltaMapValues(t, want, have, 1e-6, query)
	}
}

func TestTheRPOBudgetInPrometheus(t *testing.T) {
	t.Parallel()
	var file strings.Builder
	fmt.Fprintf(&file, "tests:\n  - interval: %ds\n    input_series:\n", gatherEvery)
	for _, h := range hours {
		values := map[string]string{}
		for second := 0; second <= hour; second += gatherEvery {
			f := h.at(second)
			known := budgetFields{}
			if f != nil {
				known = *f
			}
			for field, value := range map[string]int{"rpo": known.rpo, "over_budget": known.over, "unknown": known.unknown, "rpo_budget": h.budget} {
				if f == nil {
					values[field] += " stale"
				} else {
					values[field] += fmt.Sprint(" ", value)
				}
			}
		}
		for field, all := range values {
			fmt.Fprintf(&file, "      - {series: 'nats_replication_link_%s_seconds{stream=%q,instance=\"a\"}', values: %s}\n", field, h.name, all)
		}
	}
	file.WriteString("    promql_expr_test:\n")
	// Before version 3, a range of 1h took in the minutes at both its ends.
	for i, query := range queries(t, "prometheus/rpo_met.promql", "[7d", "[3599s") {
		fmt.Fprintf(&file, "      - expr: %q\n        eval_time: 1h\n        exp_samples:\n", fmt.Sprintf("round((%s) * %v)", query, toSeconds[i]))
		for _, h := range hours {
			fmt.Fprintf(&file, "          - {labels: '{stream=%q}', value: %d}\n", h.name, h.want()[i])
		}
	}
	out, err := exec.Command(testbed.Tool(t, "bin/promtool"), "test", "rules", testbed.WriteFile(t, "shares.yml", file.String())).CombinedOutput()
	require.NoError(t, err, string(out))
}
