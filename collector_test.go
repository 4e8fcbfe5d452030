package natslag_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/influxdata/telegraf"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/configfile"
	"github.com/natslag/natslag/internal/logging"
	"github.com/natslag/natslag/internal/report"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/plugins/execd"
	"github.com/natslag/natslag/plugins/nagios"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// recording has each server's monitoring pages, by the server's and the page's name.
type recording map[string]map[string]json.RawMessage

// outputs is one case through every host.
type outputs struct {
	lines, table, json, check string
	exit                      int
}

// replay serves a recording, and gives a config that reads it.
func replay(t *testing.T, path string) (config string, stableNames *strings.Replacer) {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	var servers recording
	require.NoError(t, json.Unmarshal(data, &servers))
	var urls, names []string
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = w.Write(servers[name][strings.TrimPrefix(r.URL.Path, "/")])
		}))
		t.Cleanup(server.Close)
		urls, names = append(urls, fmt.Sprintf("%q", server.URL)), append(names, server.URL, "http://"+name+":8222")
	}
	return fmt.Sprintf("[[inputs.nats_replication]]\nservers = [%s]\ncritical_after = \"5s\"\n", strings.Join(urls, ", ")), strings.NewReplacer(names...)
}

// asTelegraf leaves an accumulator only the methods that Telegraf's has.
type asTelegraf struct{ natslag.Group }

func (g asTelegraf) Gather(acc telegraf.Accumulator) error {
	return g.Group.Gather(struct{ telegraf.Accumulator }{acc})
}

func render(t *testing.T, config string) (out outputs) {
	t.Helper()
	// The clock stands still in a bubble, so every age comes from the recording.
	synctest.Test(t, func(t *testing.T) {
		var lines, table, asJSON, check, log strings.Builder
		start := func() natslag.Group {
			group, err := configfile.Parse([]byte(config), os.LookupEnv)
			require.NoError(t, err)
			require.NoError(t, group[0].Init())
			t.Cleanup(group.Stop)
			return group
		}
		require.NoError(t, execd.Once(t.Context(), start(), &lines, logging.New(&log)))
		require.Empty(t, log.String())
		var throughMaps strings.Builder
		require.NoError(t, execd.Once(t.Context(), asTelegraf{start()}, &throughMaps, logging.New(&log)))
		require.Equal(t, lines.String(), throughMaps.String(), "execd's short cut must give what Telegraf's accumulator gets")
		result, err := start().Assess(t.Context())
		require.NoError(t, err)
		require.NoError(t, report.Write(&table, result, report.Style{}))
		require.NoError(t, report.WriteJSON(&asJSON, result, false))
		exit := nagios.Write(&check, result)
		out = outputs{lines.String(), table.String(), asJSON.String(), check.String(), exit}
	})
	return out
}

func TestGoldenCases(t *testing.T) {
	cases, err := filepath.Glob("testdata/*/*.json")
	require.NoError(t, err)
	require.NotEmpty(t, cases)
	for _, path := range cases {
		t.Run(strings.TrimPrefix(path, "testdata/"), func(t *testing.T) {
			config, stableNames := replay(t, path)
			out := render(t, config)
			requireAgreement(t, out)

			have := stableNames.Replace(fmt.Sprintf("-- once --\n%s\n-- report --\n%s\n-- report --json --\n%s\n-- check: exit %d --\n%s",
				out.lines, out.table, out.json, out.exit, out.check))
			golden := strings.TrimSuffix(path, ".json") + ".golden"
			if *update {
				require.NoError(t, os.WriteFile(golden, []byte(have), 0o600))
			}
			want, err := os.ReadFile(golden)
			require.NoError(t, err)
			require.Equal(t, string(want), have)
		})
	}
}

// requireAgreement holds the report, its JSON and the check to what line protocol says.
func requireAgreement(t *testing.T, out outputs) {
	t.Helper()
	points := watch.ParseLines(t, out.lines)
	var document struct {
		Links []map[string]any `json:"links"`
	}
	require.NoError(t, json.Unmarshal([]byte(out.json), &document))
	require.Len(t, document.Links, len(points.Named("link")))
	require.NotEmpty(t, document.Links)

	worst := verdict.OK
	for _, link := range document.Links {
		identity := []string{fmt.Sprint("stream=", link["stream"]), fmt.Sprint("origin=", link["origin"])}
		point := points.One(t, "link", identity...)
		for key, value := range point.Tags {
			require.Equal(t, value, link[key], key)
		}
		for key, value := range point.Fields {
			require.EqualValues(t, value, link[key], key)
		}
		state, severity := verdict.State(point.Fields["state_code"].(int64)), verdict.Severity(point.Fields["severity"].(int64))
		require.Equal(t, state.String(), link["state"])
		behind := "?"
		if count, known := point.Fields["behind"]; known {
			behind = fmt.Sprint(count)
		}
		row := fmt.Sprintf(`\n%s +-> %s +%s +([<>]=)?%s `, link["origin"], link["stream"], state, regexp.QuoteMeta(behind))
		require.Regexp(t, row, out.table)

		if worst = max(worst, severity); severity == verdict.OK {
			require.Empty(t, points.Named("problem", identity...))
			continue
		}
		problem := points.One(t, "problem", identity...)
		require.Equal(t, link["cause"], problem.Tags["cause"])
		require.Regexp(t, fmt.Sprintf(`(?s) %s: .*%s`, link["cause"], row), out.table)
		require.Regexp(t, fmt.Sprintf(`(?m)^%s %s .*(mirroring|from) %s .*: %s \(%s\)`,
			strings.ToUpper(severity.String()), link["stream"], link["origin"], state, link["cause"]), out.check)
	}
	require.Equal(t, map[verdict.Severity]int{verdict.OK: 0, verdict.Warning: 1, verdict.Critical: 2, verdict.Unknown: 3}[worst], out.exit)
}
