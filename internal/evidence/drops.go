package evidence

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

const (
	// BriefDrop is the longest that a leaf connection stays down if it only has to dial again.
	BriefDrop = 15 * time.Second
	// DropsRememberedFor is long, since unanswered pings can take minutes to close a connection.
	DropsRememberedFor = 10 * time.Minute
	// settledAfter ends a run of drops sooner, if contact is steady.
	settledAfter = 30 * time.Second
)

// Drops is a run of interruptions, with no time between them in which the link settled.
type Drops struct {
	// Silences counts the times that contact was seen to be lost, and Reconnects those that a leaf on the link's way came back.
	Silences, Reconnects uint64
	// Brief counts the last reconnects in a row that came at once. An edge that sleeps has none.
	Brief  uint64
	LastAt snapshot.Instant
}

// next also gives the number of new losses of contact. One drop can show as both a silence and a reconnect, and counts once.
func (d Drops) next(o *Observation, was, now Liveness) (Drops, uint64) {
	quietFor := o.Now.Since(d.LastAt)
	settled := was == Steady && quietFor > settledAfter
	if settled || quietFor > DropsRememberedFor {
		d = Drops{}
	}
	before := max(d.Silences, d.Reconnects)
	if was >= Alive && now.Lost() {
		d.Silences, d.LastAt = d.Silences+1, o.Now
	}
	if !o.LeafBackAfter.Known {
		return d, max(d.Silences, d.Reconnects) - before
	}
	// The silence of this drop may have been counted before the run began.
	if was.Lost() && before == 0 {
		d.Silences, before = 1, 1
	}
	d.Reconnects, d.Brief, d.LastAt = d.Reconnects+1, d.Brief+1, o.Now
	if o.LeafBackAfter.Value >= BriefDrop {
		d.Brief = 0
	}
	return d, max(d.Silences, d.Reconnects) - before
}
