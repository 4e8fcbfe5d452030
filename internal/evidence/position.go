package evidence

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// Position answers how far the copy has come. Only the copy's own leader moves it.
type Position struct {
	// Seq is an origin sequence that the copy has reached. It is the last one when Exact.
	Seq   uint64
	Exact bool
	// AtMost is one that it has not gone past.
	AtMost snapshot.Maybe[uint64]
	// WroteBy is the latest time at which the link can have stored its last message.
	WroteBy snapshot.Instant
	// Uncounted is for a copy with several writers. It counts sequences that the link has just passed,
	// and that the copy's state did not show yet.
	Uncounted uint64

	// These describe the copy at its last reading.
	ReadAt                           snapshot.Instant
	FirstSeq, LastSeq, Messages, Lag uint64
}

// Movement says whether the link brought anything between two readings of the copy.
type Movement int

// The movements.
const (
	// Unclear is for a first reading, or a copy whose other writers hide the link's own messages.
	Unclear Movement = iota
	Still
	Moved
)

// progress is what the link did between two readings of the copy.
type progress struct {
	movement Movement
	// readBefore is not known at the first reading.
	readBefore snapshot.Instant
	// passed counts the origin's sequences, and stored the link's own messages.
	passed snapshot.Maybe[uint64]
	stored Bounds
}

func (p progress) isFirst() bool { return !p.readBefore.Known() }

// next takes in a reading from the copy's leader.
func (p Position) next(o *Observation) (Position, progress) {
	now := p.read(o)
	var moved progress
	if p.ReadAt.Known() {
		moved = p.progressTo(o, now)
	} else if p.LastSeq > 0 {
		// A replica was read while the copy had no leader.
		moved.stored = storedBetween(o, p, now, moved.passed)
	}
	now.Seq, now.Uncounted = max(now.Seq, p.Seq), uncounted(o, p, now, moved)
	// A source that has started again can have a newer message at its old position.
	if moved.movement == Still && o.probe().Stored.Seq <= p.LastSeq {
		now.WroteBy, now.AtMost = p.WroteBy, p.AtMost
	} else {
		now.WroteBy = wroteBy(o, moved)
	}
	now.AtMost = now.upperBound(o)
	return now, moved
}

// positionFromReplica has only the copy's state, from which the next reading counts what was stored.
func positionFromReplica(o *Observation) Position {
	state := &o.Copy.State
	return Position{FirstSeq: state.FirstSeq, LastSeq: state.LastSeq, Messages: state.Messages}
}

// reported is the position as the copy's status gives it, without reading a message.
func (p Position) reported(o *Observation) (seq uint64, exact bool) {
	state := &o.Copy.State
	switch {
	case o.IsMirror() || state.LastSeq == 0:
		return state.LastSeq, true
	case o.Status != nil && o.Status.Seq.Known:
		// An interest copy passes a message that no consumer wants, and `seq` stands still.
		return o.Status.Seq.Value, o.Config != nil && o.Config.Retention != snapshot.Interest
	case p.storedNothing(o):
		return p.Seq, p.Exact
	default:
		return 0, false
	}
}

// storedNothing needs no position: the copy is as it was, or the link has been silent.
func (p Position) storedNothing(o *Observation) bool {
	if !p.ReadAt.Known() {
		return false
	}
	heard := lastContact(o).Latest
	silent := heard.Known() && heard.Add(time.Second) < p.ReadAt
	return silent || o.Copy.State.LastSeq == p.LastSeq
}

// read gives what this gather shows. A probe comes later than the state, so it can find that the copy has grown.
func (p Position) read(o *Observation) Position {
	state := &o.Copy.State
	now := Position{ReadAt: o.Copy.Clock.Answered, FirstSeq: state.FirstSeq, LastSeq: state.LastSeq, Messages: state.Messages, Lag: o.Lag()}
	now.Seq, now.Exact = p.reported(o)
	if !now.Exact {
		probe := o.probe()
		now.Seq, now.Exact, now.LastSeq = max(now.Seq, probe.Position), probe.Exact, max(now.LastSeq, probe.Stored.Seq)
	}
	return now
}

// wentBack reports whether the copy has lost messages, or a source has started again.
func (p Position) wentBack(o *Observation) bool {
	now := p.read(o)
	startedAgain := now.Exact && now.Seq < p.Seq
	return startedAgain || now.LastSeq < p.LastSeq
}

func (p Position) progressTo(o *Observation, now Position) progress {
	moved := progress{readBefore: p.ReadAt}
	grown := minus(now.LastSeq, p.LastSeq)
	bothExact := now.Exact && p.Exact
	switch {
	case bothExact && now.Seq > p.Seq, grown > 0 && o.soleWriter() && !bothExact:
		moved.movement = Moved
	case bothExact, grown == 0, p.storedNothing(o):
		moved.movement = Still
	case now.Lag != p.Lag, now.Seq > p.Seq && p.Exact:
		// Other writers move a stream too, but only this link's messages change its lag.
		moved.movement = Moved
	}
	if bothExact || moved.movement == Still {
		moved.passed = snapshot.Known(minus(now.Seq, p.Seq))
	}
	moved.stored = storedBetween(o, p, now, moved.passed)
	return moved
}

// wroteBy trusts a timestamp only at the first reading, which has nothing better.
func wroteBy(o *Observation, moved progress) snapshot.Instant {
	probe := o.probe()
	readBy := max(o.Copy.Clock.Answered, probe.Answered)
	// A mirror's timestamps are the origin's.
	if !moved.isFirst() || o.IsMirror() {
		return readBy
	}
	stamp := max(o.Copy.State.LastTime, probe.Stored.Time)
	if probe.Exact && probe.Stored.Time.Known() {
		stamp = probe.Stored.Time
	}
	return snapshot.Earlier(readBy, o.Copy.Local(stamp).Latest)
}

// upperBound limits a position that is not known: the copy has nothing that the origin accepted after it last wrote.
func (p Position) upperBound(o *Observation) snapshot.Maybe[uint64] {
	if p.Exact {
		return snapshot.Known(p.Seq)
	}
	bound := p.AtMost
	if o.Origin == nil {
		return bound
	}
	lower := func(seq uint64) {
		if !bound.Known || seq < bound.Value {
			bound = snapshot.Known(max(seq, p.Seq))
		}
	}
	newest, previous := o.Timeline.newest(), &o.Timeline.Previous
	if surelyAfter(newest.After, p.WroteBy, o.Now) {
		lower(minus(newest.Head, 1))
	}
	if previous.Asked > p.WroteBy {
		lower(previous.LastSeq)
	}
	if newest.Until > p.WroteBy {
		lower(newest.Head)
	}
	return bound
}
