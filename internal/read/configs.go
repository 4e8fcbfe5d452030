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

// configCache keeps a server's stream configs, which triple the cost of /jsz.
type configCache struct {
	byStream map[accountStream]cachedConfig
	serverID string
	apiTotal number
	read     time.Time
}

type accountStream struct{ account, stream string }

type cachedConfig struct {
	created snapshot.Stamp
	// role is the server's when it was read. Only a leader's API count shows a change of config.
	role   snapshot.Role
	config *snapshot.Config
}

// due reports whether a config may have changed. Every change is an API request that the stream's
// leader answers, so none has while that count stands still.
func (c *configCache) due(varz *wireVarz, now time.Time) bool {
	age := now.Sub(c.read)
	if c.serverID != varz.ID || age > configLife {
		return true
	}
	total := varz.JetStream.Stats.API.Total
	return (total == nil || *total != c.apiTotal) && age >= time.Duration(len(c.byStream))*configPace
}

func (c *configCache) replace(varz *wireVarz, rows []*streamRow, whole bool, now time.Time) {
	if whole || c.serverID != varz.ID {
		c.byStream = make(map[accountStream]cachedConfig, len(rows))
	}
	c.serverID, c.read = varz.ID, now
	if total := varz.JetStream.Stats.API.Total; total != nil {
		c.apiTotal = *total
	}
	for _, row := range rows {
		c.byStream[accountStream{row.Key.Account, row.Key.Name}] = cachedConfig{row.Created, row.Role, row.Config}
	}
}

// apply gives the rows their configs, and reports whether those explain every row.
func (c *configCache) apply(rows []*streamRow) bool {
	current := true
	for _, row := range rows {
		if cached, found := c.byStream[accountStream{row.Key.Account, row.Key.Name}]; found && cached.created == row.Created {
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
