// Package manual_test keeps the docs and the sample config in step with the code.
package manual_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/influxdata/telegraf/config"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/configfile"
	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/testbed"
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
	for _, measurement := range metrics.Catalogue() {
		require.True(t, slices.IsSorted(measurement.Tags), "line protocol is written in this order")
		var part strings.Builder
		if len(measurement.Tags) > 0 {
			fmt.Fprintf(&part, "Tags: `%s`\n\n", strings.Join(measurement.Tags, "`, `"))
		}
		for _, field := range measurement.Fields {
			fmt.Fprintf(&part, "- `%s` (%s): %s\n", field.Name, field.Type, field.Help)
		}
		testbed.KeepGenerated(t, "../../docs/metrics.md", strings.TrimPrefix(measurement.Name, "nats_replication_"), part.String(), *update)
	}
}

func TestTheKeyToDebugHasEveryFact(t *testing.T) {
	keys := captures(`(\w+)=`, new(evidence.Facts).Describe(1))
	require.NotEmpty(t, keys)
	_, table, _ := strings.Cut(manual(t, "commands.md"), "### A key to --debug")
	table, _, _ = strings.Cut(table, "\n## ")
	for _, key := range keys {
		require.Contains(t, table, "`"+key+"`")
	}
}

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, link := range captures(`\]\(([^):]+)\)`, string(text)) {
			file, anchor, hasAnchor := strings.Cut(link, "#")
			path := filepath.Join(filepath.Dir(page), cmp.Or(file, filepath.Base(page)))
			_, err := os.Stat(path)
			if assert.NoError(t, err, page) && hasAnchor {
				assert.Contains(t, anchorsOf(t, path), anchor, "%s links to %s", page, link)
			}
		}
	}
}

func anchorsOf(t *testing.T, path string) (anchors []string) {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, heading := range captures(`(?m)^#+ (.*)$`, string(text)) {
		anchors = append(anchors, strings.NewReplacer(" ", "-", "`", "", "?", "", ",", "").Replace(strings.ToLower(heading)))
	}
	return anchors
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
	anchors := anchorsOf(t, "../../docs/runbook.md")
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
