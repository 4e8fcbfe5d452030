package main

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/verdict"
)

func TestDashboardsAreCurrent(t *testing.T) {
	for _, from := range []source{influxDB, prometheus} {
		want, err := render(from)
		require.NoError(t, err)
		have, err := os.ReadFile(from.file())
		require.NoError(t, err)
		assert.Equal(t, string(want), string(have), "%s is stale: run go generate ./deploy/grafana", from.file())
	}
	for path, want := range objectiveFiles() {
		have, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, want, string(have), path)
	}
}

func TestEveryPanelHasAnIDOfItsOwn(t *testing.T) {
	for _, from := range []source{influxDB, prometheus} {
		content, err := os.ReadFile(from.file())
		require.NoError(t, err)
		var board struct {
			Panels []struct {
				ID    int
				Title string
			}
		}
		require.NoError(t, json.Unmarshal(content, &board))
		require.NotEmpty(t, board.Panels)
		taken := map[int]bool{0: true}
		for _, panel := range board.Panels {
			assert.False(t, taken[panel.ID], panel.Title)
			taken[panel.ID] = true
		}
	}
}

func TestEveryStateHasAColourOfItsOwn(t *testing.T) {
	taken := map[string]bool{"": true}
	for _, state := range verdict.States() {
		assert.False(t, taken[stateColors[state]], state.String())
		taken[stateColors[state]] = true
	}
}
