package freshness

import (
	"maps"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
)

// durables remembers where the applications' consumers were, for a failover that comes after their site is lost.
type durables struct {
	Of map[snapshot.StreamKey]*durableList
	// askedAt paces the reading of them all.
	askedAt snapshot.Instant
}

type durableList struct {
	List   []snapshot.Durable
	ReadAt snapshot.Instant
	// History is that of the origin's timeline. A position in another one means nothing.
	History int
	// ofThisRun is false for one from the state file.
	ofThisRun bool
}

// durablesWanted reads each stream once for an inventory. That is before the last reading of its copy,
// so that a busy consumer does not seem to be past the copy's end.
func (g *gather) durablesWanted() (streams []*snapshot.Stream) {
	interval := g.policy.ConsumerInterval
	due := interval > 0 && (!g.durables.askedAt.Known() || g.snap.Began.Since(g.durables.askedAt) >= interval)
	if !due && !g.policy.Inventory {
		return nil
	}
	g.durables.askedAt = g.snap.Began
	wanted := map[*snapshot.Stream]bool{}
	for _, l := range g.links {
		if l.reported && l.origin != nil && l.origin.testified {
			wanted[l.origin.stream] = true
		}
		if g.policy.Inventory && l.copy.stream != nil {
			wanted[l.copy.stream] = true
		}
	}
	for stream := range wanted {
		if have := g.durables.Of[stream.Key]; !g.policy.Inventory || have == nil || !have.ofThisRun {
			streams = append(streams, stream)
		}
	}
	return streams
}

// keepDurables takes in those that were asked for, and drops those that nothing needs.
func (g *gather) keepDurables(asked []*snapshot.Stream) {
	for _, stream := range asked {
		if !stream.Durables.Known {
			continue
		}
		list := &durableList{List: stream.Durables.Value, ReadAt: g.snap.Began, ofThisRun: true}
		if o := g.origins[stream.Key]; o != nil {
			list.History = o.timeline.History
		}
		was := g.durables.Of[stream.Key]
		g.changed = g.changed || was == nil || !slices.Equal(was.List, list.List)
		g.durables.Of[stream.Key] = list
	}
	maps.DeleteFunc(g.durables.Of, func(key snapshot.StreamKey, list *durableList) bool {
		if o := g.origins[key]; o != nil {
			return list.History != o.timeline.History
		}
		return g.copies[key] == nil
	})
}
