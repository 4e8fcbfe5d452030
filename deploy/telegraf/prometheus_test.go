// Package telegraf checks the shipped Telegraf configs against the catalogue.
package telegraf

import (
	"testing"

	"github.com/BurntSushi/toml"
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
	_, err := toml.DecodeFile("prometheus.conf", &config)
	require.NoError(t, err)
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
