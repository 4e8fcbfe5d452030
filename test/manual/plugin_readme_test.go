package manual_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/metrics"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the plugin's README")

func metricList() string {
	var list strings.Builder
	for _, measurement := range metrics.Catalogue() {
		fmt.Fprintf(&list, "- %s\n", measurement.Name)
		if len(measurement.Tags) > 0 {
			fmt.Fprintf(&list, "  - tags: %s\n", strings.Join(measurement.Tags, ", "))
		}
		list.WriteString("  - fields:\n")
		for _, field := range measurement.Fields {
			fmt.Fprintf(&list, "    - %s (%s)\n", field.Name, field.Type)
		}
	}
	return list.String()
}

func TestThePluginsReadmeIsInStep(t *testing.T) {
	const path = "../../plugins/inputs/nats_replication/README.md"
	have, err := os.ReadFile(path)
	require.NoError(t, err)
	golden, err := os.ReadFile("../../testdata/2.15.3/cut.golden")
	require.NoError(t, err)
	example := regexp.MustCompile(`(?m)^nats_replication_(gather|\S*(ORDERS-ARCHIVE|server=dr|target=http://dr)\S*) .*\n`).FindAllString(string(golden), -1)
	require.Greater(t, len(example), 3)

	want := string(have)
	for _, part := range [][3]string{
		{"```toml @sample.conf\n", natslag.New().SampleConfig(), "```\n"},
		{"<!-- metrics -->\n", metricList(), "\n## "},
		{"```text\n", strings.Join(example, ""), "```\n"},
	} {
		before, rest, _ := strings.Cut(want, part[0])
		_, after, found := strings.Cut(rest, part[2])
		require.True(t, found, part[0])
		want = before + part[0] + part[1] + part[2] + after
	}
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o600))
		return
	}
	require.Equal(t, want, string(have), "run go test ./test/manual -update")
}
