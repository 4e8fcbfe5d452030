package probe

import (
	"cmp"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/wire"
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
	config  wire.ConsumerConfig
	bound   bool
}

// update gives a row without configs the ones that are kept, and reports whether it had them all.
func (d directConfigs) update(origin *snapshot.Stream, row *consumerRow, hasConfigs bool) bool {
	key := replicaKey{origin.Key, row.server}
	kept := cmp.Or(d[key], &directList{}).byName
	list := &directList{make(map[string]directConfig, len(row.Direct)), time.Now()}
	for i := range row.Direct {
		c := &row.Direct[i]
		if !hasConfigs {
			was, found := kept[c.Name]
			if !found || !was.created.Equal(c.Created) {
				return false
			}
			c.Config = was.config
		}
		list.byName[c.Name] = directConfig{c.Created, c.Config, c.Bound}
	}
	d[key] = list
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

// directLife is how long the configs of an origin that is no longer asked about are kept.
const directLife = 10 * time.Minute

func (d directConfigs) withoutOld(now time.Time) directConfigs {
	kept := directConfigs{}
	for key, list := range d {
		if now.Sub(list.read) <= directLife {
			kept[key] = list
		}
	}
	return kept
}
