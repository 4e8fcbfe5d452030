package verdict

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// Inventory is every stream in view, and those that are remembered at sites out of view.
type Inventory struct {
	Streams  map[snapshot.StreamKey]*Stream
	Listings []snapshot.Listing
}

// Stream is the latest that is known of one.
type Stream struct {
	Key         snapshot.StreamKey
	AccountName string
	// JetStream is the same for all sites under one meta group.
	JetStream snapshot.Site
	// Config is nil if it was never read.
	Config *snapshot.Config
	// State is known if its leader is in view. Otherwise Age says how old Config is, where that is known.
	State     snapshot.Maybe[snapshot.State]
	Age       snapshot.Maybe[time.Duration]
	NeedsCopy bool

	Durables    snapshot.Maybe[[]snapshot.Durable]
	DurablesAge snapshot.Maybe[time.Duration]
}

// add keeps the better of two readings of a stream.
func (i *Inventory) add(other *Inventory) {
	i.Listings = append(i.Listings, other.Listings...)
	for key, stream := range other.Streams {
		if i.Streams == nil {
			i.Streams = map[snapshot.StreamKey]*Stream{}
		}
		if have := i.Streams[key]; have == nil || !have.State.Known || stream.State.Known && !have.Durables.Known {
			i.Streams[key] = stream
		}
	}
}
