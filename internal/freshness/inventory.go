package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
	"github.com/natslag/natslag/internal/verdict"
)

// inventory lists the streams in view, and fills in from memory those whose leader is not.
func (j *Judge) inventory(snap *snapshot.Snapshot, finder *topology.Finder, links []*linkReading) verdict.Inventory {
	ageOf := func(then snapshot.Instant) snapshot.Maybe[time.Duration] {
		return snapshot.Maybe[time.Duration]{Value: snap.Began.Since(then), Known: then.Known() && then >= j.unsureBefore(snap)}
	}
	streams := make(map[snapshot.StreamKey]*verdict.Stream, len(snap.Streams))
	for _, stream := range snap.Streams {
		key := stream.Key
		streams[key] = &verdict.Stream{
			AccountName: stream.AccountName, Config: stream.Config,
			State: snapshot.Maybe[snapshot.State]{Value: stream.State, Known: stream.Role == snapshot.Leader},
		}
	}
	fillIn := func(r *topology.Remembered, readAt snapshot.Instant) {
		if have := streams[r.Key]; have == nil || isBlank(have) {
			streams[r.Key] = &verdict.Stream{AccountName: r.AccountName, Config: r.Config, Age: ageOf(readAt)}
		}
	}
	for _, l := range links {
		if l.origin != nil {
			fillIn(&l.origin.Remembered, l.origin.timeline.Latest.Answered)
		}
	}
	for _, l := range links {
		fillIn(&l.copy.Remembered, l.copy.SeenAt)
	}
	for _, stream := range j.demands {
		fillIn(stream, stream.SeenAt)
	}
	for key, stream := range streams {
		stream.Key, stream.JetStream = key, finder.JetStreamOf(key.Site)
		stream.NeedsCopy = stream.Config == nil || j.policy.Coverage.NeedsCopy(key.Name, stream.Config)
		if known := j.durables.of[key]; known != nil {
			stream.Durables, stream.DurablesAge = snapshot.Known(known.list), ageOf(known.readAt)
		}
	}
	return verdict.Inventory{Streams: streams, Listings: snap.Listings}
}

func isBlank(stream *verdict.Stream) bool { return stream.Config == nil && !stream.State.Known }
