package evidence

import (
	"cmp"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// compareEvery spaces the probes that check the history of a link that shows no sign of trouble.
const compareEvery = time.Minute

// Identity answers whether the copy and its origin hold one history.
type Identity struct {
	// Conflict is kept, because the signs of it fade while the harm stays.
	Conflict *Conflict
	// SameStampOtherSeq is true for a mirror that has had the origin's last timestamp under another
	// sequence, and no match since. A batch can do that too.
	SameStampOtherSeq bool
	// OldestChecked is true once a source's oldest message has been set against its origin.
	OldestChecked bool
	// AheadSince is when the copy was first seen past its origin's end.
	AheadSince snapshot.Instant

	// History and Returns are the Timeline's, as last dealt with.
	History, Returns int
	// These are origin sequences that the copy had reached, and that the origin must still have. Recent
	// is checked after the origin returns. Routine is the position at ComparedAt, and is checked from time to time.
	Recent, Routine Checkpoint
	ComparedAt      snapshot.Instant
}

// HistoryMatch is what is known of the two histories.
type HistoryMatch int

// The matches, from the best to the worst.
const (
	NoSignOfOther HistoryMatch = iota
	// Suspect is a sign of another history that may be innocent.
	Suspect
	Diverged
)

func (id Identity) match() HistoryMatch {
	switch {
	case id.Conflict != nil:
		return Diverged
	case id.SameStampOtherSeq, id.AheadSince.Known():
		return Suspect
	default:
		return NoSignOfOther
	}
}

// inNewHistory is for an origin that has started another history. p is the position in the old one.
func (id Identity) inNewHistory(o *Observation, p Position, recoveryPoint snapshot.Instant) Identity {
	t, upTo := o.Timeline, p.Seq
	if !p.Exact && p.LastSeq > 0 {
		upTo = max(upTo, min(t.EndedAt, p.AtMost.Or(snapshot.Known(t.EndedAt)).Value))
	}
	id.History = t.History
	// An origin that is a mirror can be made again with the same history.
	if upTo <= max(t.KeptUpTo, o.beforeStart()) || o.Origin == nil || o.Origin.IsMirror() {
		return id
	}
	if id.Conflict != nil && o.IsMirror() {
		// It still holds the first history. A source can start again, and that is counted from the latest.
		return id
	}
	if id.Conflict != nil {
		recoveryPoint = id.Conflict.CompleteAt
	}
	id.Conflict = &Conflict{Kind: NewHistory, Seq: upTo, UpTo: upTo, CopyLastSeq: p.LastSeq, CompleteAt: recoveryPoint, NewIdentity: t.NewIdentity}
	return id
}

// next takes in a gather in which both leaders were read.
func (id Identity) next(o *Observation, link *standing, covered cover) (Identity, HistoryMatch) {
	var ahead, found Conflict
	var same sameMessages
	var outOfOrder bool
	id.AheadSince, ahead = aheadOfOrigin(id.AheadSince, o, link)
	if o.IsMirror() {
		same, found = compareMirror(o)
		matchesAtEnd := same.last > 0 || same.probed == link.position.Seq
		outOfOrder = !matchesAtEnd && isOutOfOrder(&o.Copy.State, &o.Origin.State)
		sameStamp := outOfOrder && o.Copy.State.LastTime == o.Origin.State.LastTime
		if sameStamp || matchesAtEnd {
			id.SameStampOtherSeq = sameStamp
		}
	} else {
		found = cmp.Or(
			oldestFromOtherHistory(o), sourceOlderThanOrigin(o, link), checkpointReplaced(o, id.Recent), checkpointReplaced(o, id.Routine),
			tooFewMessages(o, link, covered))
		id.OldestChecked = id.OldestChecked || o.probe().SearchedOldest
	}
	found = cmp.Or(ahead, found)

	switch {
	case found.Kind != 0 && id.Conflict == nil:
		id.Conflict = found.latched(o, link.position)
	case found.Kind == 0 && id.Conflict != nil && id.Conflict.isLifted(o, link, same):
		// These may be about positions in the other history.
		id.Conflict, id.Recent, id.Routine, id.AheadSince = nil, Checkpoint{}, Checkpoint{}, 0
	}
	if id.Conflict != nil {
		id.Conflict = id.Conflict.after(o)
	}
	id = id.withCheckpoints(o, link.position)
	if outOfOrder {
		return id, max(Suspect, id.match())
	}
	return id, id.match()
}

// withoutOrigin takes in a gather in which only the copy's leader was read. The copy may have had a last
// message just before the origin went, but what it takes later may be from the origin's next life.
func (id Identity) withoutOrigin(o *Observation, p Position) Identity {
	if o.Timeline.Latest.Asked >= o.LastGather && id.Returns == o.Timeline.Returns {
		id.Recent = id.Recent.movedTo(o, p)
	}
	return id
}

func (id Identity) withCheckpoints(o *Observation, p Position) Identity {
	compared := o.probe().Compared
	if id.Recent.Seq == 0 || compared == id.Recent.Seq {
		id.Returns = o.Timeline.Returns
	}
	if id.Returns == o.Timeline.Returns {
		id.Recent = id.Recent.movedTo(o, p)
	}
	if compared > 0 || id.Routine.Seq == 0 {
		id.Routine, id.ComparedAt = id.Recent, o.Now
	}
	return id
}

// movedTo keeps the earliest time at which the copy is known to have had its position.
func (c Checkpoint) movedTo(o *Observation, p Position) Checkpoint {
	if p.Seq == c.Seq {
		return c
	}
	return Checkpoint{p.Seq, max(o.Copy.Clock.Answered, o.probe().Answered)}
}

// toCompare is the sequence whose timestamps a probe should read, or 0.
func (id Identity) toCompare(o *Observation, position uint64) uint64 {
	mirror, origin := &o.Copy.State, &o.Origin.State
	due := !id.ComparedAt.Known() || o.Now.Since(id.ComparedAt) >= compareEvery
	switch {
	case id.Conflict != nil:
		if due && o.IsMirror() && id.Conflict.Kind != TwoTimestamps {
			return id.Conflict.Seq
		}
		return 0
	case id.Returns != o.Timeline.Returns && id.Recent.Seq > 0:
		return id.Recent.Seq
	case o.IsMirror() && id.SameStampOtherSeq, o.IsMirror() && isOutOfOrder(mirror, origin):
		return position
	case !id.ComparedAt.Known() && o.IsMirror() && mirror.FirstSeq > origin.FirstSeq && mirror.Messages > 0 && mirror.FirstTime < origin.FirstTime:
		return mirror.FirstSeq
	case due && id.Routine.Seq > 0 && origin.LastSeq > id.Routine.Seq:
		return id.Routine.Seq
	case !id.ComparedAt.Known() && o.IsMirror() && mirror.LastTime != origin.LastTime:
		return position
	default:
		return 0
	}
}

// wantsOldest reports whether a source's oldest message could show a history that ended before natslag looked.
func (id Identity) wantsOldest(o *Observation) bool {
	return !id.OldestChecked && !o.IsMirror() && o.Copy.State.Messages > 0 && o.Origin.State.Messages > 0 && originMayHaveRestarted(o)
}

// isOutOfOrder finds timestamps that do not rise with their sequences. Clocks that differ can do that too.
func isOutOfOrder(mirror, origin *snapshot.State) bool {
	if mirror.LastSeq == origin.LastSeq || !lastTimeIsAMessages(origin) || !lastTimeIsAMessages(mirror) {
		return false
	}
	return mirror.LastTime == origin.LastTime || (mirror.LastSeq < origin.LastSeq) != (mirror.LastTime < origin.LastTime)
}
