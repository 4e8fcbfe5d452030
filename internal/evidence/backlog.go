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
	// Since is a time by which the origin had accepted it. That holds until the copy covers Seq, or
	// moves at all if Seq is 0.
	Since snapshot.Instant
	Seq   uint64
	// Found is the last lacking message that a probe named.
	Found uint64
	// StillSince is when the link was first seen where it is now, and Growths counts the gathers
	// since then at which the origin had moved further ahead.
	StillSince snapshot.Instant
	Growths    int
	// At LateAt the copy had just stored a message that had waited for Delay.
	LateAt snapshot.Instant
	Delay  time.Duration
	// Excused is the last sequence that a link in contact passed over, and that may have been a hole.
	Excused uint64
	// Head is the origin's last sequence when the two were last compared.
	Head uint64
}

// gap is what one gather shows of the backlog.
type gap struct {
	kind   Gap
	since  snapshot.Instant
	behind snapshot.Maybe[uint64]
}

// comparison is what the earlier steps found, for setting a copy against its origin.
type comparison struct {
	*Observation
	position *Position
	step     step
	live     Liveness
	sync     delivered
	filtered bool
	covered  uint64
	reach    reach
}

// furthest is the last sequence that the copy can have, or can do without.
func (c *comparison) furthest() (seq uint64, known bool) {
	if !c.LeaderWasRead() {
		return c.covered, c.IsMirror()
	}
	return max(c.position.AtMost.Value, c.covered), c.position.AtMost.Known
}

// holdsLacking is true if the origin holds more messages than fit before the copy's position.
func (c *comparison) holdsLacking() bool {
	origin := &c.Origin.State
	furthest, known := c.furthest()
	return known && !c.filtered && origin.Messages > minus(furthest, origin.DroppedUpTo())
}

// hasDropped reports whether the origin's retention has removed a sequence past seq.
func (c *comparison) hasDropped(seq uint64) bool {
	holdsNone := c.reach == nothingHeld || c.reach == presumed
	return c.droppedAfter(seq) > 0 || holdsNone && seq < c.Origin.State.LastSeq && c.vanishedAfter(seq) == dropped
}

func (b *Backlog) note(seq uint64, since snapshot.Instant) {
	if !b.Since.Known() || since < b.Since {
		b.Since, b.Seq = since, seq
	}
}

func (b *Backlog) clear() { b.Since, b.Seq = 0, 0 }

// update takes in a gather in which some replica of the copy was read.
func (b *Backlog) update(c *comparison) gap {
	if c.LeaderWasRead() {
		b.followCopy(c)
	}
	if b.Seq > 0 && c.covered >= b.Seq {
		b.clear()
	}
	var found gap
	if c.Origin != nil {
		found = b.compare(c)
		b.Head = c.Origin.State.LastSeq
	}
	if found.kind == CaughtUp || found.kind == Explainable {
		b.clear()
		return found
	}

	found.since = b.Since
	if b.isLate(c) {
		found.since = snapshot.Earlier(found.since, b.LateAt.Add(-b.Delay))
	}
	switch {
	case found.since.Known():
		found.kind = Lacking
	case c.Lag() > c.step.stored.Most:
		// A lag below what arrived since the last gather is only traffic in flight.
		found.kind = LackingByLag
	}
	return found
}

func (b *Backlog) followCopy(c *comparison) {
	if c.step.movement == Moved || !b.StillSince.Known() {
		b.StillSince, b.Growths, b.LateAt = c.Copy.Clock.Answered, 0, 0
	}
	// With no position, whatever the copy stored may be what it lacked.
	if c.step.movement != Still && (b.Seq == 0 || !c.position.Exact) {
		b.clear()
		b.Growths = 0
	}
	if c.step.movement == Moved && c.position.Exact && c.Timeline != nil {
		if b.Delay = c.step.readBefore.Since(lastArrivalAcceptedBy(c)); b.Delay >= lateAfter {
			b.LateAt = c.Now
		}
	}
}

// lastArrivalAcceptedBy dates the message at the copy's position.
func lastArrivalAcceptedBy(c *comparison) snapshot.Instant {
	var by snapshot.Instant
	if _, from := c.Timeline.split(minus(c.position.Seq, 1)); len(from) > 0 {
		by = from[0].By
	}
	if c.Origin != nil && endsWithAMessage(c.Observation) {
		by = snapshot.Earlier(by, c.acceptedAt(c.position.Seq, c.Copy.State.LastTime).Latest)
	}
	return by
}

// isLate is true while the copy works through old messages. Those that follow may all be deleted, so
// it proves nothing once the copy stands still. Nor does it under a filter, which may match no more.
func (b *Backlog) isLate(c *comparison) bool {
	mayBeLast := c.filtered && !b.Since.Known()
	return b.LateAt.Known() && c.Now.Since(b.LateAt) < lateFor && !mayBeLast && c.covered < c.Timeline.Previous.LastSeq
}

func (b *Backlog) compare(c *comparison) gap {
	origin := &c.Origin.State
	furthest, bounded := c.furthest()
	bySequence := bounded && !c.filtered
	owedAndDropped := bySequence && !c.originReplaces() && c.hasDropped(max(furthest, b.Excused))
	if b.Head == 0 && c.live >= Alive && c.reach >= nothingHeld {
		// What a working link had gone without before it was first compared is no new loss.
		b.Excused, owedAndDropped = origin.LastSeq, false
	}
	switch {
	case c.reach == complete, c.reach == presumed && !owedAndDropped:
		return gap{kind: CaughtUp, behind: snapshot.Known[uint64](0)}
	case c.sync.maybeDuplicate:
		return gap{kind: Explainable, behind: snapshot.Known(c.sync.behind)}
	}

	var found gap
	if bySequence {
		b.compareSequences(c, furthest)
		if c.position.Exact || c.IsMirror() {
			found.behind = snapshot.Known(min(minus(origin.LastSeq, c.covered), origin.Messages))
		}
	}
	if next := c.probe().Next; bounded && next.Seq > furthest && next.Seq <= origin.LastSeq && !c.startsAfter(next.Time) {
		b.note(next.Seq, snapshot.Earlier(c.acceptedAt(next.Seq, next.Time).Latest, c.Origin.Clock.Answered))
		b.Found, found.behind = next.Seq, found.behind.Or(snapshot.Known(min(origin.LastSeq-next.Seq+1, origin.Messages)))
	}
	if c.sync.read {
		if c.filtered || !found.behind.Known {
			found.behind = snapshot.Known(c.sync.behind)
		}
		if c.sync.lackingSince.Known() {
			b.note(0, c.sync.lackingSince)
		}
	}

	switch {
	case c.reach == presumed:
		// The link looks well, and what the origin dropped is either on its way or lost.
		found.kind = Explainable
	case bySequence && furthest < origin.LastSeq && !b.Since.Known() && !b.isLate(c):
		found.kind = Explainable
		if c.live >= Alive && !owedAndDropped {
			b.Excused = origin.LastSeq
		}
	}
	return found
}

// compareSequences is for an unfiltered link, whose position subtracts from the origin's head.
func (b *Backlog) compareSequences(c *comparison, furthest uint64) {
	origin, now := &c.Origin.State, c.Origin.Clock.Answered
	holes := origin.Deleted()
	if c.originDropsAnywhere() {
		holes = 0
	}
	if origin.Messages > 0 && furthest < origin.FirstSeq && !c.startsAfter(origin.FirstTime) {
		b.note(origin.FirstSeq, snapshot.Earlier(c.acceptedAt(origin.FirstSeq, origin.FirstTime).Latest, now))
	}
	// Even if every hole lies in the gap, the origin had accepted a message by this sample.
	from := furthest + holes
	if b.Excused > furthest {
		from = max(from, min(b.Excused, origin.DroppedUpTo())+holes)
	}
	if _, ahead := c.Timeline.split(from); len(ahead) > 0 {
		if c.startsAfter(origin.FirstTime) && c.position.Seq == 0 {
			// Only the newest message is known to be past the start time.
			ahead = ahead[len(ahead)-1:]
		}
		// The head itself may be a hole, which the copy never reaches.
		b.note(ahead[0].Head-holes, ahead[0].By)
	}

	if c.step.movement == Still && origin.LastSeq > max(b.Head, furthest) && b.Head > 0 {
		b.Growths++
	}
	// The origin can hold more than the copy can have had of it only if something is lacking. And a
	// link that is well copies a message before it can be deleted, so a gap that keeps growing is real.
	held, _ := c.Timeline.split(furthest)
	holdsMore := held != nil && origin.Messages > held.Messages+furthest-held.Head
	if holdsMore && b.Growths > 0 || b.Growths > 1 {
		b.note(0, now)
	}
}
