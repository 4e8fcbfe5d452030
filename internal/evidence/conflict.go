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
	c.Head, c.UpTo, c.CopyLastSeq = o.Origin.State.LastSeq, max(p.Seq, c.Seq), p.LastSeq
	if c.Kind == OlderThanOrigin && !o.IsMirror() {
		c.UpTo = c.Seq
	}
	return &c
}

// isLifted reports whether the conflict was a mistake, or the other history no longer matters.
func (c *Conflict) isLifted(o *Observation, link *standing, same sameMessages) bool {
	state, origin := &o.Copy.State, &o.Origin.State
	originDroppedIt := origin.FirstSeq > c.UpTo
	if !o.IsMirror() {
		movedOn := originDroppedIt && link.progress.movement == Moved
		return movedOn || c.startedAgain(o, link.position)
	}
	if c.Seq == same.first || c.Seq == same.last || c.Seq == same.probed {
		return true
	}
	// A restored origin has the same start, and reuses the sequences after its backup.
	startDecides := state.LastSeq < c.Seq || c.Kind == OlderThanOrigin
	sameStart, bothDroppedIt := startDecides && same.first > 0, originDroppedIt && state.FirstSeq > c.UpTo
	return sameStart || bothDroppedIt
}

// startedAgain reports whether a source has gone back to the new origin's first message, as it does from 2.15.
func (c *Conflict) startedAgain(o *Observation, p Position) bool {
	origin := &o.Origin.State
	switch {
	case !p.Exact || p.Seq == c.UpTo:
		return false
	case p.Seq < c.UpTo:
		return true
	default:
		return p.Seq >= origin.FirstSeq && minus(o.Copy.State.LastSeq, c.CopyLastSeq) >= p.Seq-origin.DroppedUpTo()
	}
}

// aheadOfOrigin gives the time since which the copy has been past its origin's end. It goes by what the
// copy had before the origin was read, since a copy that is read later is ahead with no fault.
func aheadOfOrigin(since snapshot.Instant, o *Observation, link *standing) (snapshot.Instant, Conflict) {
	var had uint64
	if link.progress.passed.Known {
		had = link.position.Seq - link.progress.passed.Value
	}
	if !o.IsMirror() {
		had = max(had, link.sync.resumedAfter)
	}
	if had <= max(o.Origin.State.LastSeq, o.beforeStart()) || o.Origin.IsMirror() {
		return 0, Conflict{}
	}
	since = snapshot.Earlier(since, o.Now)
	if o.Origin.Replicated && o.Now.Since(since) < staleLeader {
		return since, Conflict{}
	}
	return since, Conflict{Kind: Ahead, Seq: had}
}

// sameMessages has the sequences at which a mirror and its origin are seen to hold the same message, or 0.
type sameMessages struct{ first, last, probed uint64 }

// compareMirror goes by timestamps, which a mirror keeps to the nanosecond.
func compareMirror(o *Observation) (same sameMessages, conflict Conflict) {
	mirror, origin, probe := &o.Copy.State, &o.Origin.State, o.probe()
	compare := func(seq uint64, inCopy, inOrigin snapshot.Stamp) uint64 {
		if !inCopy.Known() || !inOrigin.Known() {
			return 0
		}
		if inCopy != inOrigin {
			conflict = Conflict{Kind: TwoTimestamps, Seq: seq, InCopy: inCopy, InOrigin: inOrigin}
			return 0
		}
		return seq
	}
	if mirror.Messages > 0 && origin.Messages > 0 && mirror.FirstSeq == origin.FirstSeq {
		same.first = compare(mirror.FirstSeq, mirror.FirstTime, origin.FirstTime)
	}
	// Where the last sequence may be a hole, only a match means anything.
	bothAreMessages := lastTimeIsAMessages(mirror) && lastTimeIsAMessages(origin)
	meaningful := bothAreMessages || mirror.LastTime == origin.LastTime
	if mirror.LastSeq == origin.LastSeq && meaningful {
		same.last = compare(mirror.LastSeq, mirror.LastTime, origin.LastTime)
	}
	same.probed = compare(probe.Compared, probe.InCopy, probe.InOrigin)
	if same.first == 0 {
		conflict = cmp.Or(conflict, mirrorOlderThanOrigin(o))
	}
	return same, conflict
}

// originIsNewer compares two clocks, so it never proves a conflict. It only keeps one from being
// latched where a clock that is wrong would explain it better.
func originIsNewer(o *Observation) bool { return o.Origin.Created > o.Copy.Created }

// mirrorOlderThanOrigin finds a message that is stamped before one with an earlier sequence, and before the origin was made.
func mirrorOlderThanOrigin(o *Observation) Conflict {
	mirror, origin := &o.Copy.State, &o.Origin.State
	if mirror.Messages == 0 || origin.Messages == 0 || o.Origin.IsMirror() || !originIsNewer(o) {
		return Conflict{}
	}
	for _, message := range [...]snapshot.Message{{Seq: mirror.FirstSeq, Time: mirror.FirstTime}, {Seq: mirror.LastSeq, Time: mirror.LastTime}} {
		if message.Time.Known() && message.Seq >= origin.FirstSeq && message.Time < min(origin.FirstTime, o.Origin.Created) {
			return Conflict{Kind: OlderThanOrigin, Seq: message.Seq}
		}
	}
	return Conflict{}
}

// sourceOlderThanOrigin finds a position that was stored before the origin's first message.
func sourceOlderThanOrigin(o *Observation, link *standing) Conflict {
	origin, had := &o.Origin.State, link.position.Seq
	if !link.position.Exact && !o.hasOwnConsumer() && link.sync.resumedAfter > o.beforeStart() {
		had = max(had, link.sync.resumedAfter)
	}
	if origin.Messages > 0 && origin.FirstSeq <= had && originIsNewer(o) && o.acceptedAt(origin.FirstSeq, origin.FirstTime).Earliest > link.position.WroteBy {
		return Conflict{Kind: OlderThanOrigin, Seq: had}
	}
	return Conflict{}
}

// checkpointReplaced finds a message that the origin accepted after the copy had passed its sequence.
func checkpointReplaced(o *Observation, had Checkpoint) Conflict {
	probe := o.probe()
	if had.Seq > 0 && had.Seq == probe.Compared && o.acceptedAt(had.Seq, probe.InOrigin).Earliest > had.At.Add(smallestStep) {
		return Conflict{Kind: OlderThanOrigin, Seq: had.Seq}
	}
	return Conflict{}
}

// tooFewMessages finds a source that holds a message older than its origin, and so would have
// stored more than the origin has, had it started again.
func tooFewMessages(o *Observation, link *standing, covered cover) Conflict {
	state, origin := &o.Copy.State, &o.Origin.State
	takesAll := !link.filtered && o.soleWriter() && o.Link.StartSeq == 0 && !o.Link.StartTime.Known()
	if !takesAll || link.progress.movement == Moved || covered.upTo < origin.LastSeq || !originIsNewer(o) {
		return Conflict{}
	}
	oldest, created := o.Copy.Local(state.FirstTime).Latest, o.acceptedAt(1, o.Origin.Created).Earliest
	if state.Messages > 0 && oldest.Known() && oldest < created && state.LastSeq <= origin.Messages && origin.FirstSeq == 1 {
		return Conflict{Kind: TooFewMessages, Seq: state.LastSeq}
	}
	return Conflict{}
}
