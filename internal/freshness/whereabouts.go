package freshness

import (
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// recovery is how long a restarted server may take to list the streams on its disk.
const recovery = 2 * time.Minute

// whereabouts is where a stream was last seen, to tell later whether it is gone or only out of view.
type whereabouts struct {
	holders  []holder
	listedBy string
}

type holder struct{ id, label string }

func (w *whereabouts) note(stream *snapshot.Stream) {
	// With no leader in view, a holder that is missing now may come back with the stream.
	if stream.Role == snapshot.Leader {
		w.holders, w.listedBy = w.holders[:0], ""
	}
	for _, server := range stream.Holders {
		w.holders = slices.DeleteFunc(w.holders, func(h holder) bool { return h.label == server.Label })
		w.holders = append(w.holders, holder{server.ID, server.Label})
	}
	if stream.ListedBy != "" {
		w.listedBy = stream.ListedBy
	}
}

func (w *whereabouts) listing(snap *snapshot.Snapshot) *snapshot.Listing {
	for i := range snap.Listings {
		if snap.Listings[i].Target == w.listedBy {
			return &snap.Listings[i]
		}
	}
	return nil
}

// unlisted reports whether the account's own complete list lacks the stream.
func (w *whereabouts) unlisted(snap *snapshot.Snapshot, name string) bool {
	listing := w.listing(snap)
	return listing != nil && listing.Complete && !listing.Silent[name]
}

// gone reports whether a stream that is not in the snapshot would be, if it were still there.
func (w *whereabouts) gone(r *Round, key snapshot.StreamKey) bool {
	if listing := w.listing(r.snap); listing != nil && listing.Complete {
		return !listing.Silent[key.Name]
	}
	for _, holder := range w.holders {
		server := r.servers[siteLabel{key.Site, holder.label}]
		if server == nil || !server.StreamsListed || server.ID != holder.id && server.Uptime.Value < recovery {
			return false
		}
	}
	return len(w.holders) > 0
}

// leaderless reports whether the account's JetStream said that the stream has no leader.
func (w *whereabouts) leaderless(snap *snapshot.Snapshot, name string) bool {
	listing := w.listing(snap)
	return listing != nil && listing.Leaderless[name]
}

func (w *whereabouts) labels() []string {
	labels := make([]string, len(w.holders))
	for i, holder := range w.holders {
		labels[i] = holder.label
	}
	return labels
}
