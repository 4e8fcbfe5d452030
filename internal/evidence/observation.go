// Package evidence works out what can be proven about one link. Examine takes an Observation, which
// is one gather's readings, and the link's Memory, and gives Facts.
//
// docs/development.md has the rules of evidence that it follows.
package evidence

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// Observation is one link's readings in one gather.
type Observation struct {
	ID snapshot.LinkID
	// Now is when the last of the readings ended. LastGather is when the gather before began.
	Now, LastGather snapshot.Instant

	// Copy is nil when it is out of view, and Status is nil unless its leader gave one.
	Copy   *snapshot.Stream
	Status *snapshot.LinkStatus
	// Config is the copy's, and Link is this link's part of it. Both are nil until they are first read.
	Config *snapshot.Config
	Link   *snapshot.LinkConfig

	// Timeline is nil until the origin is found. Origin is nil unless its leader was read in this gather.
	Timeline *Timeline
	Origin   *snapshot.Stream
	// OriginConfig is the last that was read, or nil.
	OriginConfig *snapshot.Config

	// PathDown is true when the leaf or gateway that the link needs is known to be down.
	// OwnLeafDown is true when a leaf on its way went down as it stopped working, though others are up.
	PathDown, OwnLeafDown bool
	// LeafBackAfter is known if a leaf on its way has reconnected since the gather before, and is how long that was seen down.
	LeafBackAfter snapshot.Maybe[time.Duration]
	// CriticalAfter shortens the silence that counts as lost contact.
	CriticalAfter time.Duration
}

// LeaderWasRead reports whether the copy's leader answered in this gather.
func (o *Observation) LeaderWasRead() bool { return o.Copy != nil && o.Copy.Role == snapshot.Leader }

func (o *Observation) bothWereRead() bool { return o.LeaderWasRead() && o.Origin != nil }

func (o *Observation) originWentOutOfView() bool {
	return o.Origin == nil && o.Timeline != nil && o.Timeline.Latest.Answered.Known()
}

// IsMirror reports whether the link is a mirror.
func (o *Observation) IsMirror() bool { return o.ID.Kind == snapshot.Mirror }

// Lag is the server's own figure, or 0 if it gave none.
func (o *Observation) Lag() uint64 {
	if o.Status == nil {
		return 0
	}
	return o.Status.Lag.Value
}

// ErrorCode is the server's, or 0.
func (o *Observation) ErrorCode() int {
	if o.Status == nil {
		return 0
	}
	return o.Status.ErrorCode
}

func (o *Observation) probe() snapshot.Probe {
	if o.Copy.Probes == nil {
		return snapshot.Probe{}
	}
	return o.Copy.Probes[o.ID]
}

// soleWriter reports whether all that the copy stores comes through this link.
func (o *Observation) soleWriter() bool {
	if o.IsMirror() {
		return true
	}
	return o.Config != nil && len(o.Config.Links) == 1 && len(o.Config.Subjects) == 0
}

func (o *Observation) hasOwnConsumer() bool { return o.Link != nil && o.Link.Consumer != "" }

// dropsDuplicates reports whether the copy may pass over a message because it has seen its id.
func (o *Observation) dropsDuplicates() bool {
	mayHaveWindow := o.Config == nil || o.Config.DuplicateWindow > 0
	return !o.IsMirror() && mayHaveWindow
}

// beforeStart is the last sequence that the link's start sequence leaves out.
func (o *Observation) beforeStart() uint64 {
	if o.Link == nil {
		return 0
	}
	return minus(o.Link.StartSeq, 1)
}

// startsAfter reports whether the link's start time leaves out a message with that timestamp.
func (o *Observation) startsAfter(stamp snapshot.Stamp) bool {
	return o.Link != nil && stamp.Known() && stamp < o.Link.StartTime
}

// acceptedAt dates one of the origin's messages by its timestamp, where that can be trusted.
func (o *Observation) acceptedAt(seq uint64, stamp snapshot.Stamp) snapshot.Span {
	return o.Timeline.date(o.Origin, seq, stamp)
}

// minus is a-b, or 0 where b is greater.
func minus(a, b uint64) uint64 { return a - min(a, b) }

// surelyAfter orders two times that were worked out from the timestamps of different servers. Their
// clocks may have drifted since.
func surelyAfter(later, earlier, now snapshot.Instant) bool {
	return earlier.Known() && later.Since(earlier) > time.Second+now.Since(earlier)/1000
}
