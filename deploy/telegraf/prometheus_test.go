// Package telegraf checks the shipped Telegraf configs against the catalogue.
package telegraf

import (
	"os"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/metrics"
)

func TestCountersMatchTheCatalogue(t *testing.T) {
	var config struct {
		Outputs map[string][]struct {
			Types map[string][]string `toml:"metric_types"`
		}
	}
	data, err := os.ReadFile("prometheus.conf")
	require.NoError(t, err)
	require.NoError(t, toml.Unmarshal(data, &config))
	require.Len(t, config.Outputs["prometheus_client"], 1)
	types := config.Outputs["prometheus_client"][0].Types

	var counters []string
	for _, measurement := range metrics.Catalogue() {
		for _, field := range measurement.Fields {
			if field.Type == metrics.Counter {
				counters = append(counters, measurement.Name+"_"+field.Name)
			}
		}
	}
	assert.ElementsMatch(t, counters, types["counter"])
	assert.Empty(t, types["gauge"], "a gauge glob overrides the counters that it matches")
}
