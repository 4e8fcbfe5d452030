package evidence

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

const (
	// lateAfter is the least wait at the origin that is more than a message's way to the copy.
	lateAfter = time.Second
	// lateFor is how long a message that came late shows that the link is behind.
	lateFor = 3 * time.Second
)

// Gap is what is known of the distance between a copy and its origin.
type Gap int

// The gaps.
const (
	// Unproven may be any distance.
	Unproven Gap = iota
	CaughtUp
	// Explainable is one that deletes, or duplicates that the copy dropped, could explain.
	Explainable
	// LackingByLag rests on the server's own lag alone.
	LackingByLag
	Lacking
)

// Lacks reports whether the copy is known to lack a message.
func (g Gap) Lacks() bool { return g >= LackingByLag }

// Backlog remembers the oldest message that the copy is known to lack.
type Backlog struct {
	// The origin had accepted it by Oldest's time. That holds until the copy is complete up to
	// Oldest's sequence or, if that is 0, until it moves at all.
	Oldest Checkpoint
	// Probed is the last lacking message that a probe named.
	Probed uint64
	// StillSince is when the link was first seen where it is now, and Growths counts the gathers
	// since then at which the origin had moved further ahead.
	StillSince snapshot.Instant
	Growths    int
	// At LateAt the copy had just stored a message that had waited for Delay.
	LateAt snapshot.Instant
	Delay  time.Duration
	// PossiblyDeletedUpTo is the last sequence that a link in contact passed over, and that may have been a hole.
	PossiblyDeletedUpTo uint64
	// OriginLastSeq is from when the two were last compared.
	OriginLastSeq uint64
}

// gap is the finding about the backlog.
type gap struct {
	kind    Gap
	recency Recency
	behind  snapshot.Maybe[uint64]
	// The origin had accepted a lacking message by since. waitingSince leaves out messages that came late, but came.
	since, waitingSince snapshot.Instant
	// probedBefore is the last lacking message that an earlier gather's probe named.
	probedBefore, possiblyDeletedUpTo uint64
}

// next takes in a gather in which some replica of the copy was read.
func (b Backlog) next(o *Observation, link *standing, covered cover) (Backlog, gap) {
	before := b
	if o.LeaderWasRead() {
		b = b.afterProgress(o, link)
	}
	if b.Oldest.Seq > 0 && covered.upTo >= b.Oldest.Seq {
		b.Oldest = Checkpoint{}
	}
	var found gap
	if o.Origin != nil {
		b, found.kind, found.behind = b.compare(o, link, covered)
		b.OriginLastSeq = o.Origin.State.LastSeq
	}
	switch {
	case found.kind == Unproven:
		found.kind, found.since = b.lackingSince(o, link, covered)
	case found.kind == Explainable && covered.proof == nothingComing:
		// A message that was dropped on its way is no younger for that.
	default:
		b.Oldest = Checkpoint{}
	}
	if o.Timeline != nil {
		found.recency = b.recency(o, link, covered, before.OriginLastSeq)
	}
	if o.Timeline != nil && found.kind.Lacks() && covered.furthest.Known && !link.filtered {
		// A message that was held up on its way to the origin is older than the origin shows.
		found.since = snapshot.Earlier(found.since, o.Timeline.HeldUp.oldestAfter(covered.furthest.Value))
	}
	found.waitingSince, found.probedBefore, found.possiblyDeletedUpTo = b.Oldest.At, before.Probed, b.PossiblyDeletedUpTo
	return b, found
}

// lacking notes a message that the origin had accepted by some time, if it is the oldest so far.
func (b Backlog) lacking(seq uint64, acceptedBy snapshot.Instant) Backlog {
	if !b.Oldest.At.Known() || acceptedBy < b.Oldest.At {
		b.Oldest = Checkpoint{seq, acceptedBy}
	}
	return b
}

func (b Backlog) afterProgress(o *Observation, link *standing) Backlog {
	movement, position := link.progress.movement, &link.position
	if movement == Moved || !b.StillSince.Known() {
		b.StillSince, b.Growths, b.LateAt = o.Copy.Clock.Answered, 0, 0
	}
	// With no position, whatever the copy stored may be what it lacked.
	placed := b.Oldest.Seq > 0 && position.Exact
	if movement != Still && !placed {
		b.Oldest, b.Growths = Checkpoint{}, 0
	}
	if movement == Moved && position.Exact && o.Timeline != nil {
		b.Delay = link.progress.readBefore.Since(lastArrivalAcceptedBy(o, position.Seq))
		if b.Delay >= lateAfter {
			b.LateAt = o.Now
		}
	}
	return b
}

// lastArrivalAcceptedBy dates the message at the copy's position.
func lastArrivalAcceptedBy(o *Observation, position uint64) snapshot.Instant {
	var by snapshot.Instant
	_, from := o.Timeline.split(minus(position, 1))
	if len(from) > 0 {
		by = from[0].By
	}
	if o.Origin != nil && endsWithAMessage(o) {
		by = snapshot.Earlier(by, o.acceptedAt(position, o.Copy.State.LastTime).Latest)
	}
	return by
}

// isLate is true while the copy works through old messages. Those that follow may all be deleted, so
// it proves nothing once the copy stands still. Nor does it under a filter, which may match no more.
func (b Backlog) isLate(o *Observation, link *standing, covered cover) bool {
	mayBeLast := link.filtered && !b.Oldest.At.Known()
	return b.LateAt.Known() && o.Now.Since(b.LateAt) < lateFor && !mayBeLast && covered.upTo < o.Timeline.Previous.LastSeq
}

func (b Backlog) lackingSince(o *Observation, link *standing, covered cover) (Gap, snapshot.Instant) {
	since := b.Oldest.At
	if b.isLate(o, link, covered) {
		since = snapshot.Earlier(since, b.LateAt.Add(-b.Delay))
	}
	switch {
	case since.Known():
		return Lacking, since
	case o.Lag() > link.progress.stored.Most:
		// A lag below what arrived since the last gather is only traffic in flight.
		return LackingByLag, 0
	default:
		return Unproven, 0
	}
}

// compare sets the copy against this gather's reading of the origin. A gap that it cannot explain is Unproven.
func (b Backlog) compare(o *Observation, link *standing, covered cover) (Backlog, Gap, snapshot.Maybe[uint64]) {
	origin, furthest := &o.Origin.State, covered.furthest.Value
	bySequence := covered.furthest.Known && !link.filtered
	owedAndDropped := bySequence && !o.originReplaces() && hasDropped(o, covered.proof, max(furthest, b.PossiblyDeletedUpTo))
	if b.OriginLastSeq == 0 && link.contact >= Alive && covered.proof >= nothingHeld && !lastMayBeOnItsWay(o, link) {
		// What a working link had gone without before it was first compared is no new loss.
		b.PossiblyDeletedUpTo, owedAndDropped = origin.LastSeq, false
	}
	switch {
	case covered.proof == nothingOwed, covered.proof == nothingComing && !owedAndDropped:
		return b, CaughtUp, snapshot.Known[uint64](0)
	case link.sync.maybeDuplicate:
		return b, Explainable, snapshot.Known(link.sync.behind)
	}

	if bySequence {
		b = b.compareSequences(o, link, furthest)
	}
	next := probedLacking(o, covered)
	if next.Seq > 0 {
		b = b.lacking(next.Seq, snapshot.Earlier(o.acceptedAt(next.Seq, next.Time).Latest, o.Origin.Clock.Answered))
		b.Probed = next.Seq
	}
	if link.sync.lackingSince.Known() {
		b = b.lacking(0, link.sync.lackingSince)
	}

	behind, late := countBehind(o, link, covered), b.isLate(o, link, covered)
	justSent := b.OriginLastSeq > 0 && covered.upTo >= b.OriginLastSeq && b.Oldest.At.Known()
	switch {
	case covered.proof == nothingComing && !justSent && !late:
		// The link looks well, and what the origin dropped is either on its way or lost.
		return b, Explainable, behind
	case bySequence && furthest < origin.LastSeq && !b.Oldest.At.Known() && !late:
		// Only contact since then shows that they are not on their way.
		if link.contact >= Alive && !owedAndDropped && lastContact(o).Earliest > o.Timeline.newest().By {
			b.PossiblyDeletedUpTo = origin.LastSeq
		}
		return b, Explainable, behind
	default:
		return b, Unproven, behind
	}
}

// lastMayBeOnItsWay reports whether a link that has been copying may still be bringing the origin's last message.
func lastMayBeOnItsWay(o *Observation, link *standing) bool {
	accepted := o.acceptedAt(o.Origin.State.LastSeq, o.Origin.State.LastTime).Latest
	return link.position.Messages > 0 && accepted.Known() && o.Now.Since(accepted) < longestTransit
}

// hasDropped reports whether the origin's retention has removed a sequence past seq.
func hasDropped(o *Observation, proof originProof, seq uint64) bool {
	if o.droppedAfter(seq) > 0 {
		return true
	}
	holdsNone := proof == nothingHeld || proof == nothingComing
	return holdsNone && seq < o.Origin.State.LastSeq && o.removalAfter(seq) == dropped
}

// probedLacking is the origin's next message, if a probe found one that the copy is owed and cannot have.
func probedLacking(o *Observation, covered cover) snapshot.Message {
	next := o.probe().Next
	if covered.furthest.Known && next.Seq > covered.furthest.Value && next.Seq <= o.Origin.State.LastSeq && !o.startsAfter(next.Time) {
		return next
	}
	return snapshot.Message{}
}

// compareSequences is for an unfiltered link, whose position subtracts from the origin's last sequence.
func (b Backlog) compareSequences(o *Observation, link *standing, furthest uint64) Backlog {
	origin, now := &o.Origin.State, o.Origin.Clock.Answered
	holes := origin.Deleted()
	if o.originDropsAnywhere() {
		holes = 0
	}
	if origin.Messages > 0 && furthest < origin.FirstSeq && !o.startsAfter(origin.FirstTime) {
		b = b.lacking(origin.FirstSeq, snapshot.Earlier(o.acceptedAt(origin.FirstSeq, origin.FirstTime).Latest, now))
	}
	// Even if every hole lies in the gap, the origin had accepted a message by the next sample.
	_, ahead := o.Timeline.split(max(furthest, min(b.PossiblyDeletedUpTo, origin.DroppedUpTo())) + holes)
	if len(ahead) > 0 {
		if o.startsAfter(origin.FirstTime) && link.position.Seq == 0 {
			// Only the newest message is known to be past the start time.
			ahead = ahead[len(ahead)-1:]
		}
		// The last sequence may itself be a hole, which the copy never reaches.
		b = b.lacking(ahead[0].Head-holes, ahead[0].By)
	}

	if link.progress.movement == Still && origin.LastSeq > max(b.OriginLastSeq, furthest) && b.OriginLastSeq > 0 {
		b.Growths++
	}
	// The origin can hold more than the copy can have had of it only if something is lacking. And a
	// link that is well copies a message before it can be deleted, so a gap that keeps growing is real.
	held, _ := o.Timeline.split(furthest)
	holdsMore := b.Growths > 0 && held != nil && origin.Messages > held.Messages+furthest-held.Head
	if holdsMore || b.Growths > 1 {
		b = b.lacking(0, now)
	}
	return b
}

func (b Backlog) recency(o *Observation, link *standing, covered cover, lastCompared uint64) Recency {
	previous, latest := &o.Timeline.Previous, &o.Timeline.Latest
	switch {
	case o.Origin != nil && previous.Asked.Known() && previous.Asked >= o.LastGather && covered.upTo >= previous.LastSeq:
		return OneGatherOld
	case covered.upTo >= lastCompared:
		return Recent
	case link.progress.movement != Moved || b.isLate(o, link, covered):
		return Outdated
	case link.sync.mayHaveArrived, o.probe().Next.Seq > max(lastCompared, latest.FirstSeq):
		return NearlyRecent
	case link.filtered && link.sync.replaced && link.position.Exact:
		// A new consumer does not say what the old one had left to send.
		return NearlyRecent
	case !link.filtered && covered.upTo+latest.Deleted() >= lastCompared:
		return NearlyRecent
	default:
		return Outdated
	}
}
