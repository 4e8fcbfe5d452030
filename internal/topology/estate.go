package topology

import (
	"slices"

	"github.com/natslag/natslag/internal/record"
	"github.com/natslag/natslag/internal/snapshot"
)

// Estate tells whether a saved history is about the servers in one snapshot. Names do not say: staging has
// those of production. Nor do addresses, which change.
type Estate struct {
	snap *snapshot.Snapshot
	// streams is by key without the cluster, since a standalone server's name is its cluster's.
	streams map[snapshot.StreamKey][]*snapshot.Stream
}

// EstateOf indexes a snapshot.
func EstateOf(snap *snapshot.Snapshot) *Estate {
	e := &Estate{snap: snap, streams: make(map[snapshot.StreamKey][]*snapshot.Stream, len(snap.Streams))}
	for _, stream := range snap.Streams {
		key := stream.Key
		key.Cluster = ""
		e.streams[key] = append(e.streams[key], stream)
	}
	return e
}

// Owns is true if one of the site's streams is in view, and was created at the same moment. A site may be lost
// when a run begins, so then it is enough that the config has a target which showed it, unless the view says otherwise.
func (e *Estate) Owns(h *record.History, runBegins bool) bool {
	streams := h.Streams()
	atSiteAndInView := func(s *record.Stream) bool { return s.Place == h.Site.Place && e.shows(s) }
	if slices.ContainsFunc(streams, atSiteAndInView) {
		return true
	}
	hasTarget := slices.ContainsFunc(e.snap.Targets, func(t snapshot.Target) bool { return h.ShownBy(t.Name) })
	return runBegins && hasTarget && !slices.ContainsFunc(streams, e.showsANamesake)
}

func (e *Estate) shows(saved *record.Stream) bool {
	key := saved.Live()
	key.Cluster = ""
	return slices.ContainsFunc(e.streams[key], func(s *snapshot.Stream) bool { return s.CreatedAt(saved.Created.Live()) })
}

// showsANamesake reports whether the stream of that name is another, which was already on another server
// when the saved one was last seen.
func (e *Estate) showsANamesake(saved *record.Stream) bool {
	stream, seen := e.snap.Streams.Find(saved.Live()), saved.Seen.Live()
	if stream == nil || stream.Host() == nil || saved.Created == 0 || stream.CreatedAt(saved.Created.Live()) {
		return false
	}
	host := stream.Host()
	// A restart can change `created` too, and it changes the server's ID.
	otherServer := len(saved.Servers) > 0 && !slices.ContainsFunc(saved.Servers, func(s record.Server) bool { return s.ID == host.ID })
	return otherServer && host.Uptime.Value > e.snap.Began.Since(seen) && stream.By(stream.Created) < seen
}
