// Package manual_test keeps the docs and the sample config in step with the code.
package manual_test

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/influxdata/telegraf/config"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/configfile"
	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/verdict"
	_ "github.com/natslag/natslag/plugins/inputs/nats_replication"
)

func manual(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + page)
	require.NoError(t, err)
	return string(text)
}

func captures(pattern, text string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, strings.Join(match[1:], " "))
	}
	return found
}

func TestMetricReferenceMatchesTheCatalogue(t *testing.T) {
	want, have := map[string][]string{}, map[string][]string{}
	for _, measurement := range metrics.Catalogue() {
		require.True(t, slices.IsSorted(measurement.Tags), "line protocol is written in this order")
		want[measurement.Name] = slices.Clone(measurement.Tags)
		for _, field := range measurement.Fields {
			want[measurement.Name] = append(want[measurement.Name], field.Name+" "+string(field.Type))
		}
	}
	for _, section := range strings.Split(manual(t, "metrics.md"), "\n## `")[1:] {
		name, _, _ := strings.Cut(section, "`")
		tags := captures("`(\\w+)`", strings.Join(captures(`(?m)^Tags: (.*)$`, section), ""))
		slices.Sort(tags)
		have[name] = append(tags, captures("(?m)^\\| `(\\w+)` \\| (integer|counter|float) \\|", section)...)
	}
	require.Equal(t, want, have)
}

func TestManualCoversEveryStateAndCause(t *testing.T) {
	for _, state := range verdict.States() {
		require.Contains(t, manual(t, "freshness.md"), fmt.Sprintf("| %d | `%s` |", int(state), state))
	}
	for _, cause := range verdict.Causes() {
		require.Contains(t, manual(t, "runbook.md"), fmt.Sprintf("\n## %s\n", cause))
	}
}

func TestAlertsPointToSectionsOfTheRunbook(t *testing.T) {
	var anchors []string
	for _, heading := range captures(`(?m)^## (.*)$`, manual(t, "runbook.md")) {
		anchors = append(anchors, strings.ReplaceAll(strings.ToLower(heading), " ", "-"))
	}
	for _, path := range []string{"deploy/prometheus/alerts.yml", "deploy/netdata/health.d/natslag.conf"} {
		alerts, err := os.ReadFile("../../" + path)
		require.NoError(t, err)
		pointers := captures(`runbook\.md(?:" }})?#([\w-]+)`, string(alerts))
		require.NotEmpty(t, pointers, path)
		require.Subset(t, anchors, pointers, path)
	}
}

// uncommented turns on every option that sample.conf shows.
func uncommented() string {
	return regexp.MustCompile(`(?m)^  # `).ReplaceAllString(natslag.New().SampleConfig(), "  ")
}

func TestSampleConfigShowsEveryOptionAtItsDefault(t *testing.T) {
	defaults, _, _ := strings.Cut(uncommented(), "[[inputs.nats_replication.site]]")
	group, err := configfile.Parse([]byte(defaults), os.LookupEnv)
	require.NoError(t, err)
	require.Equal(t, natslag.Strings{natslag.DefaultServer}, group[0].Servers)

	have, want := reflect.ValueOf(group[0]).Elem(), reflect.ValueOf(natslag.New()).Elem()
	for _, field := range reflect.VisibleFields(have.Type()) {
		key := field.Tag.Get("toml")
		if key == "" || key == "-" || strings.HasPrefix(key, "tls_") {
			continue
		}
		require.Regexp(t, fmt.Sprintf(`(?m)^  (%s =|\[\[inputs\.nats_replication\.%[1]s\]\])`, key), uncommented())
		if kind := field.Type.Kind(); kind != reflect.Slice && kind != reflect.Struct {
			require.Equal(t, want.FieldByIndex(field.Index).Interface(), have.FieldByIndex(field.Index).Interface(), key)
		}
	}
}

func TestTelegrafsOwnLoaderTakesEveryOption(t *testing.T) {
	text := strings.NewReplacer(`credentials = "edge.creds"`, `password = "p"`, `["tls://edge:4222"]`, `"tls://edge:4222"`).Replace(uncommented())
	agent := config.NewConfig()
	require.NoError(t, agent.LoadConfigData([]byte(text), config.EmptySourcePath))
	require.Len(t, agent.Inputs, 1)
	require.NoError(t, agent.Inputs[0].Init())

	collector := agent.Inputs[0].Input.(*natslag.Collector)
	require.Equal(t, natslag.Strings{"tls://edge:4222"}, collector.Sites[0].Servers)
	require.EqualValues(t, 10000, *collector.Overrides[0].LagCritical)
	require.Equal(t, "SHOP", collector.Origins[0].Account)
}
