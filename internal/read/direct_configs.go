package read

import (
	"maps"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// directConfigs keeps the configs of origins' direct consumers. A server gives a config only together
// with those of every consumer in the account.
type directConfigs map[replicaKey]*directList

type replicaKey struct {
	stream snapshot.StreamKey
	server string
}

type directList struct {
	byName map[string]directConfig
	read   time.Time
}

type directConfig struct {
	created time.Time
	config  wireConsumerConfig
	bound   bool
}

// follow gives a row without configs the ones that are kept, and reports whether it had them all.
func (d directConfigs) follow(origin *snapshot.Stream, row *consumerRow, hasConfigs bool) bool {
	key, now := replicaKey{origin.Key, row.server}, &directList{make(map[string]directConfig, len(row.Direct)), time.Now()}
	var was map[string]directConfig
	if d[key] != nil {
		was = d[key].byName
	}
	for i := range row.Direct {
		c := &row.Direct[i]
		if kept, found := was[c.Name]; !hasConfigs && (!found || !kept.created.Equal(c.Created)) {
			return false
		} else if !hasConfigs {
			c.Config = kept.config
		}
		now.byName[c.Name] = directConfig{c.Created, c.Config, c.Bound}
	}
	d[key] = now
	return true
}

func (d directConfigs) listed(origin *snapshot.Stream) bool {
	return d[replicaKey{origin.Key, origin.Host().Name}] != nil
}

// inUse names those that had a subscriber. The others were abandoned.
func (d directConfigs) inUse(origin *snapshot.Stream) (names []string) {
	if list := d[replicaKey{origin.Key, origin.Host().Name}]; list != nil {
		for name, c := range list.byName {
			if c.bound {
				names = append(names, name)
			}
		}
	}
	return names
}

func (d directConfigs) expire(now time.Time) {
	maps.DeleteFunc(d, func(_ replicaKey, list *directList) bool { return now.Sub(list.read) > configLife })
}
