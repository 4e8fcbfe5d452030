package read

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

const (
	// configPace is the least wait between reads of the configs, for each stream. It bounds their
	// cost on a busy server: a minute for 10,000 streams.
	configPace = 6 * time.Millisecond
	// configLife ends a cache that nothing seems to have outdated.
	configLife = 10 * time.Minute
)

// configCache says when to read a server's stream configs, which triple the cost of /jsz. Its rows keep them.
type configCache struct {
	serverID string
	apiTotal number
	read     time.Time
}

type cachedConfig struct {
	read    bool
	created snapshot.Stamp
	// role is the server's when it was read. Only a leader's API count shows a change of config.
	role   snapshot.Role
	config *snapshot.Config
}

// due reports whether a config may have changed. Every change is an API request that the stream's
// leader answers, so none has while that count stands still.
func (c *configCache) due(varz *wireVarz, streams int, now time.Time) bool {
	age := now.Sub(c.read)
	if c.serverID != varz.ID || age > configLife {
		return true
	}
	total := varz.JetStream.Stats.API.Total
	return (total == nil || *total != c.apiTotal) && age >= time.Duration(streams)*configPace
}

func (c *configCache) replace(varz *wireVarz, rows []*streamRow, now time.Time) {
	c.serverID, c.read = varz.ID, now
	if total := varz.JetStream.Stats.API.Total; total != nil {
		c.apiTotal = *total
	}
	for _, row := range rows {
		row.cached = cachedConfig{true, row.Created, row.Role, row.Config}
	}
}

// applyConfigs gives the rows their configs, and reports whether those explain every row.
func applyConfigs(rows []*streamRow) bool {
	current := true
	for _, row := range rows {
		if cached := &row.cached; cached.read && cached.created == row.Created {
			row.Config, current = cached.config, current && cached.role == row.Role
		} else if row.Role != snapshot.Leader || !row.Host().Standalone {
			// Only its config shows whether it is a copy, and how many replicas it should have.
			current = false
		}
		if row.Role == snapshot.Leader && !row.Host().Standalone && lacksItsPeers(row.Config, len(row.peers)) {
			// The stream may have been scaled down since its config was read.
			row.Role, row.Links, row.RaftLag, row.Replicated, current = snapshot.Leaderless, nil, snapshot.Maybe[uint64]{}, true, false
		}
		current = alignLinks(&row.Stream) && current
	}
	return current
}
