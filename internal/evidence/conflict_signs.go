package evidence

import (
	"cmp"

	"github.com/natslag/natslag/internal/snapshot"
)

// aheadOfOrigin gives the time since which the copy has been past its origin's end. It goes by what the
// copy had before the origin was read, since a copy that is read later is ahead with no fault.
func aheadOfOrigin(since snapshot.Instant, o *Observation, link *standing) (snapshot.Instant, Conflict) {
	var had uint64
	if link.progress.passed.Known {
		had = link.position.Seq - link.progress.passed.Value
	}
	// A link that has heard nothing since the origin was read took nothing since, unless a probe found that it had.
	quietSince := link.contact == Silent || lastContact(o).Latest < o.Origin.Clock.Asked
	if link.progress.isFirst() && quietSince && link.position.LastSeq == o.Copy.State.LastSeq {
		had = link.position.Seq
	}
	if !o.IsMirror() {
		had = max(had, link.sync.resumedAfter)
	}
	isAhead := had > max(o.Origin.State.LastSeq, o.beforeStart()) && !o.Origin.IsMirror()
	if !isAhead && link.contact.Lost() {
		// Another history grows past the copy too.
		return since, Conflict{}
	} else if !isAhead {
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

// originMayHaveRestarted adds an origin in memory, which can come back empty with its old `created`.
func originMayHaveRestarted(o *Observation) bool {
	inMemory := o.Origin.Config != nil && o.Origin.Config.InMemory
	return inMemory || originIsNewer(o)
}

func createdAfter(o *Observation, at snapshot.Instant) bool {
	return at.Known() && originIsNewer(o) && o.acceptedAt(o.Origin.State.FirstSeq, o.Origin.Created).Earliest > at
}

// historyBeganAfter reports whether the origin accepted its oldest message after a time at which the
// copy had stored one. A new `created` stands in for the margin that two clocks need.
func historyBeganAfter(o *Observation, stored snapshot.Instant) bool {
	origin := &o.Origin.State
	if origin.Messages == 0 || !originMayHaveRestarted(o) {
		return false
	}
	began := o.acceptedAt(origin.FirstSeq, origin.FirstTime).Earliest
	if createdAfter(o, stored) {
		return began > stored
	}
	return surelyAfter(began, stored, o.Now)
}

// mirrorOlderThanOrigin finds a message that is stamped before one with an earlier sequence, and before the origin was made.
func mirrorOlderThanOrigin(o *Observation) Conflict {
	mirror, origin := &o.Copy.State, &o.Origin.State
	if mirror.Messages == 0 || origin.Messages == 0 || o.Origin.IsMirror() || !originIsNewer(o) {
		return Conflict{}
	}
	for _, message := range ends(mirror) {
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
	if origin.FirstSeq <= had && historyBeganAfter(o, link.position.WroteBy) {
		return Conflict{Kind: OlderThanOrigin, Seq: had, UpTo: had}
	}
	return Conflict{}
}

// oldestFromOtherHistory finds a source whose first message was stored before the origin had that
// sequence, and that has not started again since.
func oldestFromOtherHistory(o *Observation) Conflict {
	probe := o.probe()
	oldest, stored := probe.Oldest, o.Copy.Local(probe.Oldest.Time).Latest
	if oldest.Seq == 0 || oldest.OriginSeq < o.Origin.State.FirstSeq || probe.Position == 0 || !historyBeganAfter(o, stored) {
		return Conflict{}
	}
	storedSomeTwice := o.soleWriter() && probe.Stored.Seq+oldest.OriginSeq > oldest.Seq+probe.Position
	if oldest.OriginID != probe.OriginID || storedSomeTwice {
		return Conflict{}
	}
	return Conflict{Kind: OlderThanOrigin, Seq: oldest.OriginSeq, UpTo: probe.Position}
}

// checkpointReplaced finds a message that the origin accepted after the copy had passed its sequence.
func checkpointReplaced(o *Observation, had Checkpoint) Conflict {
	probe := o.probe()
	if had.Seq > 0 && had.Seq == probe.Compared && o.acceptedAt(had.Seq, probe.InOrigin).Earliest > had.At.Add(smallestStep) {
		return Conflict{Kind: OlderThanOrigin, Seq: had.Seq, UpTo: had.Seq}
	}
	return Conflict{}
}

// tooFewMessages finds a source that holds a message older than its origin, and so would have
// stored more than the origin has, had it started again.
func tooFewMessages(o *Observation, link *standing, covered cover) Conflict {
	state, origin := &o.Copy.State, &o.Origin.State
	takesAll := !link.filtered && o.soleWriter() && o.Link.StartSeq == 0 && !o.Link.StartTime.Known()
	if !takesAll || state.Messages == 0 || origin.FirstSeq != 1 {
		return Conflict{}
	}
	// A busy link is never level with its origin, so it is held to its own position.
	atRest := link.progress.movement != Moved && covered.upTo >= origin.LastSeq
	fewerThanOrigin := atRest && state.LastSeq <= origin.Messages
	fewerThanPassed := o.Status != nil && state.LastSeq <= o.Status.Seq.Value && origin.Deleted() == 0
	tooFew := fewerThanOrigin || fewerThanPassed
	if tooFew && historyBeganAfter(o, o.Copy.Local(state.FirstTime).Latest) {
		return Conflict{Kind: TooFewMessages, Seq: state.LastSeq}
	}
	return Conflict{}
}
