package topology

import (
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// recovery is how long a restarted server may take to list the streams on its disk.
const recovery = 2 * time.Minute

// Whereabouts is where a stream was last seen, to tell later whether it is gone or only out of view.
type Whereabouts struct {
	Holders  []Holder
	ListedBy string
}

// Holder is a server that had a replica.
type Holder struct{ ID, Label string }

// Note takes in a reading of the stream.
func (w *Whereabouts) Note(stream *snapshot.Stream) {
	// With no leader in view, a holder that is missing now may come back with the stream.
	if stream.Role == snapshot.Leader {
		w.Holders, w.ListedBy = w.Holders[:0], ""
	}
	for _, server := range stream.Holders {
		w.Holders = slices.DeleteFunc(w.Holders, func(h Holder) bool { return h.Label == server.Label })
		w.Holders = append(w.Holders, Holder{server.ID, server.Label})
	}
	if stream.ListedBy != "" {
		w.ListedBy = stream.ListedBy
	}
}

// Labels names the holders.
func (w *Whereabouts) Labels() []string {
	labels := make([]string, len(w.Holders))
	for i, holder := range w.Holders {
		labels[i] = holder.Label
	}
	return labels
}

func (f *Finder) listing(w *Whereabouts) *snapshot.Listing { return f.listings[w.ListedBy] }

// Left reports whether a stream that is not in the snapshot would be, if it were still where it was.
func (f *Finder) Left(w *Whereabouts, key snapshot.StreamKey) bool {
	if f.snap.Unloaded[key] != nil {
		return false
	}
	if listing := f.listing(w); listing != nil && listing.Complete {
		return !listing.Silent[key.Name] && !listing.Unread[key.Name]
	}
	for _, holder := range w.Holders {
		server := f.labelled[siteLabel{key.Site, holder.Label}]
		if server == nil || !server.StreamsListed {
			return false
		}
		if server.ID != holder.ID && server.Uptime.Value < recovery {
			return false
		}
	}
	return len(w.Holders) > 0
}

// Deleted reports whether such a stream has not moved to a server that is out of view either.
func (f *Finder) Deleted(w *Whereabouts, key snapshot.StreamKey) bool {
	listing := f.listing(w)
	accountListed := listing != nil && listing.Complete
	nowhereElse := accountListed || f.WholeJetStreamListed(key.Site)
	return f.Left(w, key) && nowhereElse
}

// Leaderless reports whether the account's JetStream said that the stream has no leader.
func (f *Finder) Leaderless(w *Whereabouts, name string) bool {
	listing := f.listing(w)
	return listing != nil && listing.Leaderless[name]
}
