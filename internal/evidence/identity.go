package evidence

import (
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// compareEvery spaces the probes that check the history of a link that shows no sign of trouble.
const compareEvery = time.Minute

// Identity answers whether the copy and its origin hold one history.
type Identity struct {
	// Conflict is kept, because the signs of it fade while the harm stays.
	Conflict *Conflict
	// Shifted is true for a mirror that has had the origin's last timestamp under another sequence,
	// and no match since. A batch can do that too.
	Shifted    bool
	AheadSince snapshot.Instant

	// History and Returns are the Timeline's, as last dealt with.
	History, Returns int
	// The origin must still have the messages that the copy took: Recent after the origin returns,
	// and Routine, which is the position at ComparedAt, from time to time.
	Recent, Routine Witness
	ComparedAt      snapshot.Instant
}

// Witness is an origin sequence that the copy had reached by some time.
type Witness struct {
	Seq uint64
	By  snapshot.Instant
}

// Sameness is what is known of the two histories.
type Sameness int

// The degrees of sameness.
const (
	NoSignOfOther Sameness = iota
	// Suspect is a sign of another history that may be innocent.
	Suspect
	Diverged
)

// followHistory reports whether the origin has started another. It runs before the copy is read, so
// that the position is still one in the old history.
func (id *Identity) followHistory(o *Observation, p *Position) bool {
	t := o.Timeline
	if t == nil || id.History == t.History {
		return false
	}
	upTo := p.Seq
	if !p.Exact && p.LastSeq > 0 {
		upTo = max(upTo, min(t.EndedAt, p.AtMost.Or(snapshot.Known(t.EndedAt)).Value))
	}
	id.History, id.Recent, id.Routine = t.History, Witness{}, Witness{}
	// An origin that is a mirror can be made again with the same history.
	if upTo > max(t.KeptUpTo, o.beforeStart()) && o.Origin != nil && !o.Origin.IsMirror() && id.Conflict == nil {
		id.Conflict = &Conflict{Kind: NewHistory, Seq: upTo, UpTo: upTo, CopyLastSeq: p.LastSeq}
	}
	return true
}

// toCompare is the sequence whose timestamps a probe should read, or 0.
func (id *Identity) toCompare(o *Observation, position uint64) uint64 {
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
	case o.IsMirror() && (id.Shifted || isOutOfOrder(mirror, origin)):
		return position
	case due && id.Routine.Seq > 0 && origin.LastSeq > id.Routine.Seq:
		return id.Routine.Seq
	case !id.ComparedAt.Known() && o.IsMirror() && mirror.LastTime != origin.LastTime:
		return position
	default:
		return 0
	}
}

// isOutOfOrder finds timestamps that do not rise with their sequences. Clocks that differ can do that too.
func isOutOfOrder(mirror, origin *snapshot.State) bool {
	if mirror.LastSeq == origin.LastSeq || !lastTimeIsAMessages(origin) || !lastTimeIsAMessages(mirror) {
		return false
	}
	return mirror.LastTime == origin.LastTime || (mirror.LastSeq < origin.LastSeq) != (mirror.LastTime < origin.LastTime)
}

// update takes in a gather in which both leaders were read.
func (id *Identity) update(c *comparison) Sameness {
	o, p := c.Observation, c.position
	found, outOfOrder := id.ahead(c), false
	var same [3]uint64
	if o.IsMirror() {
		var conflict Conflict
		same, conflict = timestamps(o)
		found = firstConflict(found, conflict)
		if same[0] == 0 {
			found = firstConflict(found, mirrorOlderThanOrigin(o))
		}
		matchesAtEnd := same[1] > 0 || same[2] == p.Seq
		outOfOrder = !matchesAtEnd && isOutOfOrder(&o.Copy.State, &o.Origin.State)
		id.Shifted = id.Shifted && !matchesAtEnd || outOfOrder && o.Copy.State.LastTime == o.Origin.State.LastTime
	} else {
		found = firstConflict(found, sourceOlderThanOrigin(c), id.witnessReplaced(o), tooFewMessages(c))
	}
	id.keepWitnesses(o, p)

	switch {
	case found.Kind != 0 && id.Conflict == nil:
		kept := found
		kept.Head, kept.UpTo, kept.CopyLastSeq = o.Origin.State.LastSeq, max(p.Seq, found.Seq), p.LastSeq
		if found.Kind == OlderThanOrigin && !o.IsMirror() {
			kept.UpTo = found.Seq
		}
		id.Conflict = &kept
	case found.Kind == 0 && id.Conflict != nil && id.Conflict.isLifted(c, same):
		id.Conflict = nil
	}
	if id.Conflict == nil && (outOfOrder || id.AheadSince.Known()) {
		return Suspect
	}
	return id.sameness()
}

func (id *Identity) sameness() Sameness {
	switch {
	case id.Conflict != nil:
		return Diverged
	case id.Shifted:
		return Suspect
	default:
		return NoSignOfOther
	}
}

func firstConflict(all ...Conflict) Conflict {
	for _, conflict := range all {
		if conflict.Kind != 0 {
			return conflict
		}
	}
	return Conflict{}
}

// ahead goes by what the copy had before the origin was read: a copy that is read later is ahead with no fault.
func (id *Identity) ahead(c *comparison) Conflict {
	var had uint64
	if c.step.passed.Known {
		had = c.position.Seq - c.step.passed.Value
	}
	if !c.IsMirror() {
		had = max(had, c.sync.resumedAfter)
	}
	if had <= max(c.Origin.State.LastSeq, c.beforeStart()) || c.Origin.IsMirror() {
		id.AheadSince = 0
		return Conflict{}
	}
	id.AheadSince = snapshot.Earlier(id.AheadSince, c.Now)
	if c.Origin.Replicated && c.Now.Since(id.AheadSince) < staleLeader {
		return Conflict{}
	}
	return Conflict{Kind: Ahead, Seq: had}
}

// witnessReplaced finds a message that the origin accepted after the copy had passed its sequence.
func (id *Identity) witnessReplaced(o *Observation) Conflict {
	probe := o.probe()
	for _, witness := range [...]Witness{id.Recent, id.Routine} {
		if witness.Seq > 0 && witness.Seq == probe.Compared && o.acceptedAt(witness.Seq, probe.InOrigin).Earliest > witness.By.Add(smallestStep) {
			return Conflict{Kind: OlderThanOrigin, Seq: witness.Seq}
		}
	}
	return Conflict{}
}

func (id *Identity) keepWitnesses(o *Observation, p *Position) {
	compared := o.probe().Compared
	if id.Recent.Seq == 0 || compared == id.Recent.Seq {
		id.Returns = o.Timeline.Returns
	}
	if id.Returns == o.Timeline.Returns {
		id.follow(o, p)
	}
	if compared > 0 || id.Routine.Seq == 0 {
		id.Routine, id.ComparedAt = id.Recent, o.Now
	}
}

// follow moves the recent witness to the copy's position.
func (id *Identity) follow(o *Observation, p *Position) {
	if p.Seq != id.Recent.Seq {
		id.Recent = Witness{p.Seq, max(o.Copy.Clock.Answered, o.probe().Answered)}
	}
}

// isLifted reports whether the conflict was a mistake, or the other history no longer matters.
func (d *Conflict) isLifted(c *comparison, same [3]uint64) bool {
	p, state, origin := c.position, &c.Copy.State, &c.Origin.State
	if c.IsMirror() {
		// A restored origin has the same start, and reuses the sequences after its backup.
		sameStart := same[0] > 0 && (state.LastSeq < d.Seq || d.Kind == OlderThanOrigin)
		return slices.Contains(same[:], d.Seq) || sameStart || state.FirstSeq > d.UpTo && origin.FirstSeq > d.UpTo
	}
	// From 2.15 a source starts again from the new origin's first message.
	startedAgain := p.Exact && p.Seq != d.UpTo && p.Seq >= origin.FirstSeq && minus(state.LastSeq, d.CopyLastSeq) >= p.Seq-origin.DroppedUpTo()
	return startedAgain || p.Exact && p.Seq < d.UpTo || origin.FirstSeq > d.UpTo && c.step.movement == Moved
}

// followUnseen takes in a gather without the origin. The copy may have had a last message just before
// the origin went, but what it takes later may be from the origin's next life.
func (id *Identity) followUnseen(o *Observation, p *Position) {
	if o.Timeline.Latest.Asked >= o.LastGather && id.Returns == o.Timeline.Returns {
		id.follow(o, p)
	}
}
