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

// Of 20 minutes, the link meets its RPO in 10, has an unknown one in 3, has no collector in 5, and is over it in 2.
var wantShares = []float64{0.5, 0.15, 0.25}

// queries gives a shipped file's, without its comments.
func queries(t *testing.T, name string, replace ...string) []string {
	t.Helper()
	all := regexp.MustCompile(`(?m)^[^#\n-].*[^;\n]`).FindAllString(shipped(t, name, replace...), -1)
	require.Len(t, all, len(wantShares))
	return all
}

func testObjective(t *testing.T, server influxDB) {
	var lines strings.Builder
	start := time.Now().Add(-time.Hour).Truncate(time.Minute)
	for at := time.Duration(0); at < 15*time.Minute; at += 10 * time.Second {
		// One bad gather spoils its minute.
		fields := "rpo_seconds=60,severity=0i"
		if minute, bad := at/time.Minute, at%time.Minute == 0; bad && minute >= 12 {
			fields = "severity=1i"
		} else if bad && minute >= 10 {
			fields = "rpo_seconds=60.5,severity=0i"
		}
		fmt.Fprintf(&lines, "nats_replication_link,stream=A %s %d\n", fields, start.Add(at).UnixNano())
		fmt.Fprintf(&lines, "nats_replication_link,stream=NEVER severity=1i %d\n", start.Add(at).UnixNano())
	}
	db := createDatabase(t, server, "objective", lines.String())
	span := fmt.Sprintf("time >= %d AND time < %d", start.UnixNano(), start.Add(20*time.Minute).UnixNano())
	for i, query := range queries(t, "influxdb/rpo_met.influxql", "time > now() - 30d", span) {
		all, err := db.influxQL(query)
		require.NoError(t, err)
		require.Len(t, all, 2, query)
		assert.InDelta(t, wantShares[i], all[0].last(), 1e-9, query)
		assert.InDelta(t, []float64{0, 0.75, 0.25}[i], all[1].last(), 1e-9, query)
	}
}

func TestTheShareOfTimeWithinAnRPOInPrometheus(t *testing.T) {
	t.Parallel()
	// In the unknown minutes the RPO is a 0 that Telegraf has yet to expire.
	file := `
tests:
  - interval: 1m
    input_series:
      - {series: 'nats_replication_link_state_code{stream="A",instance="a"}', values: 0x9 4 4 7 7 7 stale}
      - {series: 'nats_replication_link_rpo_seconds{stream="A",instance="a"}', values: 0x4 60x4 61 90 0 0 0 stale}
    promql_expr_test:
`
	for i, query := range queries(t, "prometheus/rpo_met.promql", "[30d:1m]", "[1199s:1m]") {
		file += fmt.Sprintf("      - {expr: %q, eval_time: 19m, exp_samples: [{labels: '{stream=\"A\"}', value: %v}]}\n", query, wantShares[i])
	}
	out, err := exec.Command(testbed.Tool(t, "bin/promtool"), "test", "rules", testbed.WriteFile(t, "shares.yml", file)).CombinedOutput()
	require.NoError(t, err, string(out))
}
