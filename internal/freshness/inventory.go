package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// inventory lists the streams in view, and fills in from memory those whose leader is not.
func (g *gather) inventory() verdict.Inventory {
	streams := make(map[snapshot.StreamKey]*verdict.Stream, len(g.snap.Streams))
	for key, stream := range g.snap.Streams {
		streams[key] = &verdict.Stream{
			AccountName: stream.AccountName, Config: stream.Config,
			State: snapshot.Maybe[snapshot.State]{Value: stream.State, Known: stream.Role == snapshot.Leader},
		}
	}
	remember := func(key snapshot.StreamKey, accountName string, config *snapshot.Config, at snapshot.Instant) {
		if have := streams[key]; have == nil || have.Config == nil && !have.State.Known {
			streams[key] = &verdict.Stream{AccountName: accountName, Config: config, Age: g.ageOf(at)}
		}
	}
	for key, o := range g.origins {
		remember(key, o.accountName, o.config, o.timeline.Latest.Answered)
	}
	for key, c := range g.copies {
		remember(key, c.accountName, c.config, c.lastSeen)
	}
	for key, demanded := range g.demands {
		remember(key, demanded.AccountName, demanded.Config, demanded.SeenAt)
	}
	for key, stream := range streams {
		stream.Key, stream.JetStream = key, g.finder.JetStreamOf(key.Site)
		stream.NeedsCopy = stream.Config == nil || g.policy.Coverage.ExpectsCopy(key.Name, stream.Config)
		if known := g.durables.Of[key]; known != nil {
			stream.Durables, stream.DurablesAge = snapshot.Known(known.List), g.ageOf(known.ReadAt)
		}
	}
	return verdict.Inventory{Streams: streams, Listings: g.snap.Listings}
}

func (g *gather) ageOf(then snapshot.Instant) snapshot.Maybe[time.Duration] {
	return snapshot.Maybe[time.Duration]{Value: g.snap.Began.Since(then), Known: then.Known() && then >= g.snap.UnsureBefore}
}
