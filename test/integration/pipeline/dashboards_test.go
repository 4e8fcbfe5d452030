//go:build integration

package pipeline

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

// dashboard is a shipped dashboard, and the part of Grafana that runs its queries.
type dashboard struct {
	Title  string
	Panels []struct {
		Title   string
		Targets []target
	}
	Templating struct {
		List []struct{ Name, Type, Query, AllValue string }
	}

	run      func(target target, account, stream string) ([]series, error)
	variable func(query, account string) ([]string, error)
}

// target has the fields of both data sources.
type target struct {
	Expr, LegendFormat string
	Instant            bool
	Query, Alias       string
}

// everything is the variables' value for "All".
const everything = ".*"

// pattern is a variable's value in a regexp. Grafana leaves a custom "All" value as it is.
func pattern(value string) string {
	if value == everything {
		return value
	}
	return regexp.QuoteMeta(value)
}

func load(t *testing.T, plugin string) *dashboard {
	t.Helper()
	d := &dashboard{}
	require.NoError(t, json.Unmarshal([]byte(shipped(t, "grafana/natslag-"+plugin+".json")), d))
	require.NotEmpty(t, d.Panels)
	return d
}

func influxDashboard(t *testing.T, db influxDB) *dashboard {
	t.Helper()
	fill := func(query, account, stream string) string {
		return strings.NewReplacer(
			"${account:regex}", pattern(account), "${stream:regex}", pattern(stream), "$__interval", "2s",
			"${__from}", strconv.FormatInt(time.Now().Add(-5*time.Minute).UnixMilli(), 10),
			"$timeFilter", "time >= now() - 5m and time <= now()", "${__to}", strconv.FormatInt(time.Now().UnixMilli(), 10),
		).Replace(query)
	}
	d := load(t, "influxdb")
	d.run = func(target target, account, stream string) ([]series, error) {
		return db.influxQL(fill(target.Query, account, stream))
	}
	d.variable = func(query, account string) ([]string, error) { return db.variable(fill(query, account, "")) }
	return d
}

func prometheusDashboard(t *testing.T, p prometheus) *dashboard {
	t.Helper()
	fill := func(query, account, stream string) string {
		quoted := func(value string) string { return strings.ReplaceAll(pattern(value), `\`, `\\`) }
		return strings.NewReplacer("$account", quoted(account), "$stream", quoted(stream), "$__rate_interval", "1m", "$__range", "5m").Replace(query)
	}
	d := load(t, "prometheus")
	d.run = func(target target, account, stream string) ([]series, error) {
		span := 5 * time.Minute
		if target.Instant {
			span = 0
		}
		return p.promQL(fill(target.Expr, account, stream), span)
	}
	d.variable = func(query, account string) ([]string, error) { return p.variable(fill(query, account, "")) }
	return d
}

// figure gives what a number on the dashboard shows, by its legend: "unknown" for no data.
func (d *dashboard) figure(legend, stream string) (string, error) {
	for _, panel := range d.Panels {
		for _, target := range panel.Targets {
			if target.Alias+target.LegendFormat != legend {
				continue
			}
			all, err := d.run(target, everything, stream)
			if err != nil || len(all) == 0 {
				return "unknown", err
			}
			return fmt.Sprint(all[0].last()), nil
		}
	}
	return "", fmt.Errorf("no query is called %q", legend)
}

func (d *dashboard) waitForFigures(t *testing.T, want map[string]string) {
	t.Helper()
	for legend, value := range want {
		testbed.Retry(t, fmt.Sprintf("%s: %s = %s", d.Title, legend, value), func() error {
			have, err := d.figure(legend, everything)
			if err == nil && have != value {
				err = fmt.Errorf("it is %s", have)
			}
			return err
		})
	}
}

func (d *dashboard) testQueries(t *testing.T) {
	queries := 0
	for _, panel := range d.Panels {
		for _, target := range panel.Targets {
			queries++
			for _, choice := range [][2]string{{everything, everything}, {"$G", "ORDERS-ARCHIVE"}} {
				all, err := d.run(target, choice[0], choice[1])
				require.NoError(t, err, panel.Title)
				// No origin has been out of view yet.
				if !strings.Contains(target.Expr+target.Query, "behind_at_least") {
					assert.NotEmpty(t, all, "%s: %v: %+v", panel.Title, choice, target)
				}
				for _, s := range all {
					if stream := s.tags["stream"]; stream != "" && !strings.Contains(panel.Title, "promotion") {
						assert.Regexp(t, choice[1], stream, panel.Title)
					}
				}
			}
		}
	}
	require.NotZero(t, queries)

	offered := map[string][]string{}
	for _, variable := range d.Templating.List {
		if variable.Type == "query" {
			assert.Equal(t, everything, variable.AllValue)
			values, err := d.variable(variable.Query, "$G")
			require.NoError(t, err)
			offered[variable.Name] = values
		}
	}
	assert.Equal(t, []string{"$G", "BACKUP"}, offered["account"])
	assert.Subset(t, offered["stream"], []string{"ALL-ORDERS", "ORDERS-ARCHIVE"})
	t.Logf("%d panel queries and %d variable queries returned data", queries, len(offered))
}
