package read

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/wire"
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
	// streams is sorted by key.
	streams []cachedConfig
	read    time.Time
	// apiTotal is the server's count of API requests just before, or nil if it did not tell.
	apiTotal *float64
}

type cachedConfig struct {
	key     snapshot.StreamKey
	created snapshot.Stamp
	// role is the server's when it was read. Only a leader's API count shows a change of config.
	role   snapshot.Role
	config *snapshot.Config
}

// newConfigCache configures replicas that came with their configs, and keeps those.
func newConfigCache(varz *wire.Varz, replicas []*wire.Replica, now time.Time) configCache {
	c := configCache{make([]cachedConfig, len(replicas)), now, varz.JetStream.Stats.API.Total}
	for i, replica := range replicas {
		replica.Configure(replica.Config)
		c.streams[i] = cachedConfig{replica.Key, replica.Created, replica.Role, replica.Config}
	}
	return c
}

// due reports whether a config may have changed. Every change is an API request that the stream's
// leader answers, so none has while that count stands still.
func (c *configCache) due(varz *wire.Varz, now time.Time) bool {
	age, total := now.Sub(c.read), varz.JetStream.Stats.API.Total
	if age > configLife {
		return true
	}
	unchanged := total != nil && c.apiTotal != nil && *total == *c.apiTotal
	return !unchanged && age >= time.Duration(len(c.streams))*configPace
}

// apply configures the replicas, and reports whether the cached configs explain them all.
func (c *configCache) apply(replicas []*wire.Replica) bool {
	left := c.streams
	for _, replica := range replicas {
		for len(left) > 0 && left[0].key.Compare(&replica.Key) < 0 {
			left = left[1:]
		}
		cached := cachedConfig{role: snapshot.Leader}
		if len(left) > 0 && left[0].key == replica.Key && left[0].created == replica.Created {
			cached, left = left[0], left[1:]
		}
		if !replica.Configure(cached.config) || replica.Role != cached.role {
			return false
		}
	}
	return true
}

// wholeConfigCache keeps those of an account's listing, which has every config each time, at the same pace.
type wholeConfigCache struct {
	byStream map[string]snapshot.WholeConfig
	read     time.Time
}

func newWholeConfigCache(found *transport.StreamList, now time.Time) wholeConfigCache {
	cache := wholeConfigCache{make(map[string]snapshot.WholeConfig, len(found.Infos)), now}
	for name, info := range found.Infos {
		cache.byStream[name] = info.WholeConfig()
	}
	return cache
}

func (c *wholeConfigCache) due(now time.Time) bool {
	return now.Sub(c.read) >= time.Duration(len(c.byStream))*configPace
}
