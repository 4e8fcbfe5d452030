package evidence

import (
	"cmp"

	"github.com/natslag/natslag/internal/snapshot"
)

// Conflict is a proof that a copy holds another history than its origin.
type Conflict struct {
	Kind ConflictKind
	// Seq is the origin sequence that shows it, and Head is the origin's last at the time.
	Seq, Head        uint64
	InCopy, InOrigin snapshot.Stamp
	// UpTo is the last sequence that the copy took from the other history, and CopyLastSeq its own by then.
	UpTo, CopyLastSeq uint64
	// CompleteAt is the recovery point that the copy had in the other history, or else when the new one began.
	CompleteAt snapshot.Instant
	// NewIdentity is true if the origin tells a source that it is another stream than the one it was reading.
	NewIdentity bool
	// OriginID is that of a source's last message, when a probe first read it during the conflict.
	OriginID string
}

// ConflictKind is how a Conflict showed.
type ConflictKind int

// The kinds of Conflict.
const (
	// NewHistory is an origin that was seen to start again, or to go back.
	NewHistory ConflictKind = iota + 1
	// TwoTimestamps is one sequence with different messages.
	TwoTimestamps
	// Ahead is a copy past its origin's end.
	Ahead
	// OlderThanOrigin is a message that the copy had before the origin had that sequence.
	OlderThanOrigin
	// TooFewMessages is a source that went on from its old position in a new origin.
	TooFewMessages
)

// latched adds what is needed to lift the conflict later.
func (c Conflict) latched(o *Observation, p Position) *Conflict {
	c.Head, c.UpTo, c.CopyLastSeq = o.Origin.State.LastSeq, cmp.Or(c.UpTo, max(p.Seq, c.Seq)), p.LastSeq
	return &c
}

// after keeps the first origin id that is known, and the earliest recovery point, since the origin may start yet again.
func (c Conflict) after(o *Observation) *Conflict {
	c.OriginID, c.CompleteAt = cmp.Or(c.OriginID, o.probe().OriginID), snapshot.Earlier(c.CompleteAt, historyBegan(o))
	return &c
}

// isLifted reports whether the conflict was a mistake, or the other history no longer matters.
func (c *Conflict) isLifted(o *Observation, link *standing, same sameMessages) bool {
	state, origin := &o.Copy.State, &o.Origin.State
	originDroppedIt := origin.FirstSeq > c.UpTo
	if !o.IsMirror() {
		movedOn := originDroppedIt && link.progress.movement == Moved
		return movedOn || c.startedAgain(o, link)
	}
	if c.Seq == same.first || c.Seq == same.last || c.Seq == same.probed {
		return true
	}
	// A restored origin has the same start, and reuses the sequences after its backup.
	startDecides := state.LastSeq < c.Seq || c.Kind == OlderThanOrigin
	sameStart, bothDroppedIt := startDecides && same.first > 0, originDroppedIt && state.FirstSeq > c.UpTo
	return sameStart || bothDroppedIt
}

// startedAgain reports whether a source has gone back to the new origin's first message. What other
// writers have added to its copy says nothing of that.
func (c *Conflict) startedAgain(o *Observation, link *standing) bool {
	p, origin, seenAt := &link.position, &o.Origin.State, o.Timeline.Previous.Answered
	reached := link.contact == Steady && seenAt.Known() && lastContact(o).Earliest > seenAt
	lastID := o.probe().OriginID
	switch {
	case c.OriginID != "" && lastID != "" && lastID != c.OriginID, link.sync.fromStart && originIsNewer(o):
		return true
	case c.NewIdentity && tellsIdentity(o.Copy) && reached:
		// From 2.15 a source starts again as soon as it reaches such an origin.
		return true
	case !p.Exact || p.Seq == c.UpTo:
		return false
	case p.Seq < c.UpTo:
		return true
	default:
		return o.soleWriter() && p.Seq >= origin.FirstSeq && minus(o.Copy.State.LastSeq, c.CopyLastSeq) >= p.Seq-origin.DroppedUpTo()
	}
}

// lostOnClearing takes the identity of the gather before, and finds what a source has missed of a history
// that is no longer in question. Only from 2.15 is a source sure to start at a new origin's first message.
func (id Identity) lostOnClearing(o *Observation, link *standing, now HistoryMatch) losses {
	switch {
	case now == Diverged, o.IsMirror(), link.sync.fromStart, tellsIdentity(o.Copy) && tellsIdentity(o.Origin):
		return losses{}
	case id.Conflict != nil:
		return id.Conflict.lostOnReturn(o, link)
	case now == NoSignOfOther && o.Now.Since(id.AheadSince) > lateFor:
		// A stale leader seldom lasts so long, and a new origin grows past the source.
		return losses{possibleAt: o.Now}
	default:
		return losses{}
	}
}

// lostOnReturn is for an origin on 2.10, which starts a source that is ahead of it at its own end.
func (c *Conflict) lostOnReturn(o *Observation, link *standing) losses {
	p, origin := &link.position, &o.Origin.State
	if !p.Exact || p.Seq >= c.UpTo {
		return losses{}
	}
	passed := minus(p.Seq, max(origin.DroppedUpTo(), o.beforeStart())+origin.Deleted())
	switch {
	case passed <= 1:
		return losses{}
	case o.soleWriter() && !link.filtered:
		return losses{skipped: minus(passed, minus(p.LastSeq, c.CopyLastSeq))}
	default:
		return losses{possibleAt: o.Now}
	}
}

func tellsIdentity(stream *snapshot.Stream) bool {
	if stream.Host() != nil {
		return stream.Host().TellsIdentity
	}
	return stream.Config != nil && stream.Config.TellsIdentity
}
