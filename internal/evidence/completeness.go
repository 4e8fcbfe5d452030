package evidence

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// longestTransit is how long a message that the origin has dropped may still be on its way over a
// link in steady contact.
const longestTransit = 30 * time.Second

// Completeness answers up to which origin sequence the copy lacks nothing.
type Completeness struct {
	// UpTo goes past the position where the origin holds nothing that the copy is owed.
	UpTo uint64
	// The origin has held nothing owed up to Waiting since its time. Some of those sequences have
	// vanished, so only contact after that time shows that no message is on its way.
	Waiting Checkpoint
}

// originProof is what the origin's side shows about the sequences that the copy has not reached.
type originProof int

const (
	// mayBeOwed is no proof at all.
	mayBeOwed originProof = iota
	// nothingHeld is an origin that holds nothing owed, but may have sent what it has dropped.
	nothingHeld
	// nothingComing is the same, over a link in steady contact that brings nothing.
	nothingComing
	nothingOwed
)

// cover is the finding about completeness.
type cover struct {
	// The copy lacks nothing up to upTo. before is the same for the last gather, or the position at a first reading.
	upTo, before uint64
	// furthest is the last sequence that the copy can have, or can do without.
	furthest snapshot.Maybe[uint64]
	proof    originProof
}

// isRefutedBy reports whether the copy has stored a message in a range that was taken to hold none.
func (c Completeness) isRefutedBy(position Position, moved progress) bool {
	return moved.movement == Moved && moved.stored.Least > 0 && position.Exact && position.Seq <= c.UpTo
}

// next takes in a gather in which some replica of the copy was read.
func (c Completeness) next(o *Observation, link *standing) (Completeness, cover) {
	found := cover{before: c.UpTo}
	c.UpTo = max(c.UpTo, link.position.Seq, o.beforeStart())
	if o.IsMirror() {
		// Any replica of a mirror shows that it has come so far.
		c.UpTo = max(c.UpTo, o.Copy.State.LastSeq)
	}
	if link.progress.isFirst() {
		found.before = c.UpTo
	}
	if o.Origin != nil {
		c, found.proof = c.extend(o, link)
	}
	found.upTo, found.furthest = c.UpTo, c.furthest(o, link)
	return c, found
}

func (c Completeness) furthest(o *Observation, link *standing) snapshot.Maybe[uint64] {
	if !o.LeaderWasRead() {
		return snapshot.Maybe[uint64]{Value: c.UpTo, Known: o.IsMirror()}
	}
	return snapshot.Maybe[uint64]{Value: max(link.position.AtMost.Value, c.UpTo), Known: link.position.AtMost.Known}
}

// extend takes in what the origin's side shows.
func (c Completeness) extend(o *Observation, link *standing) (Completeness, originProof) {
	origin := &o.Origin.State
	if o.startsAfter(origin.LastTime) {
		c.UpTo = max(c.UpTo, origin.LastSeq)
	}
	furthest := c.furthest(o, link)
	holdsMoreThanFit := furthest.Known && !link.filtered && origin.Messages > minus(furthest.Value, origin.DroppedUpTo())
	switch {
	case c.UpTo >= origin.LastSeq:
		return c, nothingOwed
	case !o.LeaderWasRead(), holdsMoreThanFit:
		return c, mayBeOwed
	}

	removed, clearUpTo := o.removalAfter(c.UpTo), nothingOwedUpTo(o)
	working := link.contact >= Alive && o.refusal() < Full
	heldAndHeard, sentAll := removed == allHeld && link.contact >= Alive, link.sync.drained && working
	if heldAndHeard || sentAll {
		c.UpTo = max(c.UpTo, link.sync.arrivedUpTo)
	}
	if removed == allHeld {
		c.UpTo = max(c.UpTo, clearUpTo)
	}

	quiet, mayWait := link.contact == Steady, working && !link.sync.lackingSince.Known()
	waited := true
	if removed != deleted {
		// On a link that is behind, a message that arrives says nothing of those that follow it.
		quiet = quiet && link.progress.movement != Moved && !mayBeInTransit(o, link)
		mayWait = mayWait && o.probe().Next.Seq == 0
		waited = o.Now.Since(c.Waiting.At) >= longestTransit
	}
	if !mayWait {
		c.Waiting.Seq = 0
	} else if quiet && waited && lastContact(o).Earliest > c.Waiting.At {
		c.UpTo = max(c.UpTo, c.Waiting.Seq)
	}

	switch {
	case c.UpTo >= origin.LastSeq:
		return c, nothingOwed
	case clearUpTo < origin.LastSeq || !mayWait:
		return c, mayBeOwed
	case c.Waiting.Seq <= c.UpTo:
		c.Waiting = Checkpoint{origin.LastSeq, o.Origin.Clock.Answered}
	}
	if quiet {
		return c, nothingComing
	}
	return c, nothingHeld
}

// mayBeInTransit is for an unfiltered link with no position, or no past, to count from. It is owed every
// message that the origin accepts, so a pause proves nothing until a heartbeat has followed the last of them.
func mayBeInTransit(o *Observation, link *standing) bool {
	uncounted := !link.position.Exact || link.progress.isFirst()
	return !link.filtered && uncounted && lastContact(o).Earliest <= max(o.Timeline.newest().By, link.position.WroteBy)
}

// nothingOwedUpTo is the sequence up to which the origin holds nothing that the copy lacks.
func nothingOwedUpTo(o *Observation) uint64 {
	origin, probe := &o.Origin.State, o.probe()
	switch {
	case origin.Messages == 0, probe.Searched && probe.Next.Seq == 0:
		return origin.LastSeq
	case probe.Searched:
		return probe.Next.Seq - 1
	default:
		return 0
	}
}
