package evidence

import "github.com/natslag/natslag/internal/snapshot"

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

// timestamps compares a mirror with its origin, whose timestamps it keeps to the nanosecond. It
// gives the sequences at which both hold the same message, and a conflict if one differs.
func timestamps(o *Observation) (same [3]uint64, conflict Conflict) {
	mirror, origin, probe := &o.Copy.State, &o.Origin.State, o.probe()
	compare := func(i int, seq uint64, inCopy, inOrigin snapshot.Stamp) {
		switch {
		case !inCopy.Known() || !inOrigin.Known():
		case inCopy == inOrigin:
			same[i] = seq
		default:
			conflict = Conflict{Kind: TwoTimestamps, Seq: seq, InCopy: inCopy, InOrigin: inOrigin}
		}
	}
	if mirror.Messages > 0 && origin.Messages > 0 && mirror.FirstSeq == origin.FirstSeq {
		compare(0, mirror.FirstSeq, mirror.FirstTime, origin.FirstTime)
	}
	if mirror.LastSeq == origin.LastSeq {
		// Where the last sequence may be a hole, only a match means anything.
		if lastTimeIsAMessages(mirror) && lastTimeIsAMessages(origin) || mirror.LastTime == origin.LastTime {
			compare(1, mirror.LastSeq, mirror.LastTime, origin.LastTime)
		}
	}
	compare(2, probe.Compared, probe.InCopy, probe.InOrigin)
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
func sourceOlderThanOrigin(c *comparison) Conflict {
	o, p, origin := c.Observation, c.position, &c.Origin.State
	had := p.Seq
	if !p.Exact && !o.hasOwnConsumer() && c.sync.resumedAfter > o.beforeStart() {
		had = max(had, c.sync.resumedAfter)
	}
	if origin.Messages > 0 && origin.FirstSeq <= had && originIsNewer(o) && o.acceptedAt(origin.FirstSeq, origin.FirstTime).Earliest > p.WroteBy {
		return Conflict{Kind: OlderThanOrigin, Seq: had}
	}
	return Conflict{}
}

// tooFewMessages finds a source that holds a message older than its origin, and so would have
// stored more than the origin has, had it started again.
func tooFewMessages(c *comparison) Conflict {
	state, origin := &c.Copy.State, &c.Origin.State
	if c.IsMirror() || c.filtered || !c.soleWriter() || c.Link.StartSeq > 0 || c.Link.StartTime.Known() ||
		c.step.movement == Moved || c.covered < origin.LastSeq || !originIsNewer(c.Observation) {
		return Conflict{}
	}
	oldest, created := c.Copy.Local(state.FirstTime).Latest, c.acceptedAt(1, c.Origin.Created).Earliest
	if state.Messages > 0 && oldest.Known() && oldest < created && state.LastSeq <= origin.Messages && origin.FirstSeq == 1 {
		return Conflict{Kind: TooFewMessages, Seq: state.LastSeq}
	}
	return Conflict{}
}
