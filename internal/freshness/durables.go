package freshness

import (
	"maps"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
)

// durables remembers where the applications' consumers were, for a failover that comes after their site is lost.
type durables struct {
	of map[snapshot.StreamKey]*durableList
	// askedAt paces the reading of them all.
	askedAt snapshot.Instant
}

type durableList struct {
	list   []snapshot.Durable
	readAt snapshot.Instant
	// history is that of the origin's timeline. A position in another one means nothing.
	history int
	// ofThisRun is false for one from the state file.
	ofThisRun bool
}

// startReading gives the streams whose consumers are due to be read. An inventory reads each once. That is
// before the last reading of its copy, so that a busy consumer does not seem to be past the copy's end.
func (d *durables) startReading(links []*linkReading, policy *Policy, now snapshot.Instant) (streams []*snapshot.Stream) {
	waiting := d.askedAt.Known() && now.Since(d.askedAt) < policy.ConsumerInterval
	due := policy.ConsumerInterval > 0 && !waiting
	if !due && !policy.Inventory {
		return nil
	}
	d.askedAt = now
	wanted := map[*snapshot.Stream]bool{}
	for _, l := range links {
		if l.selected && l.from != nil && l.from.current {
			wanted[l.from.stream] = true
		}
		if policy.Inventory && l.copyStream != nil {
			wanted[l.copyStream] = true
		}
	}
	for stream := range wanted {
		have := d.of[stream.Key]
		readAlready := have != nil && have.ofThisRun
		if !readAlready || !policy.Inventory {
			streams = append(streams, stream)
		}
	}
	return streams
}

// keep takes in those that were asked for, and drops those of an origin's earlier history. It reports whether any has moved.
func (d *durables) keep(asked []*snapshot.Stream, known origins, now snapshot.Instant) (changed bool) {
	for _, stream := range asked {
		if !stream.Durables.Known {
			continue
		}
		is := &durableList{list: stream.Durables.Value, readAt: now, ofThisRun: true}
		if o := known[stream.Key]; o != nil {
			is.history = o.timeline.History
		}
		was := d.of[stream.Key]
		changed = changed || was == nil || !slices.Equal(was.list, is.list)
		d.of[stream.Key] = is
	}
	maps.DeleteFunc(d.of, func(key snapshot.StreamKey, one *durableList) bool {
		return known[key] != nil && one.history != known[key].timeline.History
	})
	return changed
}

// keepThoseOf forgets a stream's consumers with the stream.
func (d *durables) keepThoseOf(known origins, copies copies) {
	maps.DeleteFunc(d.of, func(key snapshot.StreamKey, _ *durableList) bool {
		_, isCopy := copies.find(key)
		return known[key] == nil && !isCopy
	})
}

func (d *durableList) lastRead() snapshot.Instant {
	if d == nil {
		return 0
	}
	return d.readAt
}
