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
	// Stored counts the messages that the link has stored since it was first read.
	Stored Bounds
	// Grown is a looser Stored.Most that does not rest on the position, and so can be set against it.
	Grown uint64
	// WroteBy is the latest time at which the link can have stored its last message.
	WroteBy snapshot.Instant

	// The copy at its last reading.
	ReadAt                           snapshot.Instant
	FirstSeq, LastSeq, Messages, Lag uint64
}

// Bounds is a count that is not known exactly.
type Bounds struct{ Least, Most uint64 }

func (b Bounds) plus(more Bounds) Bounds { return Bounds{b.Least + more.Least, b.Most + more.Most} }

// since gives the growth of a running count.
func (b Bounds) since(was Bounds) Bounds {
	return Bounds{minus(b.Least, was.Least), minus(b.Most, was.Most)}
}

// less gives what can be left when taken is taken away.
func (b Bounds) less(taken Bounds) Bounds {
	return Bounds{minus(b.Least, taken.Most), minus(b.Most, taken.Least)}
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

// step is what changed between two readings of the copy.
type step struct {
	movement Movement
	// readBefore is not known at the first reading.
	readBefore snapshot.Instant
	// passed counts the origin's sequences, and stored the messages.
	passed snapshot.Maybe[uint64]
	stored Bounds
	grown  uint64
}

// reported is the position as the copy's status gives it, without reading a message.
func (p *Position) reported(o *Observation) (seq uint64, exact bool) {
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
func (p *Position) storedNothing(o *Observation) bool {
	heard := lastContact(o).Latest
	return p.ReadAt.Known() && (o.Copy.State.LastSeq == p.LastSeq || heard.Known() && heard.Add(time.Second) < p.ReadAt)
}

// read adds what a probe found. The probe comes later, so the copy may have grown since its state was read.
func (p *Position) read(o *Observation) (seq uint64, exact bool, lastSeq uint64) {
	seq, exact = p.reported(o)
	lastSeq = o.Copy.State.LastSeq
	if exact {
		return seq, true, lastSeq
	}
	probe := o.probe()
	return max(seq, probe.Position), probe.Exact, max(lastSeq, probe.Stored.Seq)
}

// wentBack reports whether the copy has lost messages, or a source has started again.
func (p *Position) wentBack(o *Observation) bool {
	seq, exact, lastSeq := p.read(o)
	return exact && seq < p.Seq || lastSeq < p.LastSeq
}

// update takes in a reading from the copy's leader.
func (p *Position) update(o *Observation) step {
	seq, exact, lastSeq := p.read(o)
	s := step{readBefore: p.ReadAt}
	if p.ReadAt.Known() {
		s = p.stepTo(o, seq, exact, lastSeq)
	}
	if s.movement != Still {
		p.WroteBy, p.AtMost = p.wroteBy(o), snapshot.Maybe[uint64]{}
	}
	state := &o.Copy.State
	p.Seq, p.Exact, p.Stored, p.Grown = max(p.Seq, seq), exact, p.Stored.plus(s.stored), p.Grown+s.grown
	p.ReadAt, p.FirstSeq, p.LastSeq, p.Messages, p.Lag = o.Copy.Clock.Answered, state.FirstSeq, lastSeq, state.Messages, o.Lag()
	p.limit(o)
	return s
}

func (p *Position) stepTo(o *Observation, seq uint64, exact bool, lastSeq uint64) step {
	s := step{readBefore: p.ReadAt}
	grown := minus(lastSeq, p.LastSeq)
	bothExact := exact && p.Exact
	switch {
	case bothExact && seq > p.Seq, grown > 0 && o.soleWriter() && !bothExact:
		s.movement = Moved
	case bothExact, grown == 0, p.storedNothing(o):
		s.movement = Still
	case o.Lag() != p.Lag, seq > p.Seq && p.Exact:
		// Other writers move a stream too, but only this link's messages change its lag.
		s.movement = Moved
	}
	if bothExact || s.movement == Still {
		s.passed = snapshot.Known(minus(seq, p.Seq))
	}

	switch s.grown = grown; {
	case o.IsMirror():
		s.stored = p.storedByMirror(o)
		s.grown = s.stored.Most
	case o.soleWriter():
		s.stored = Bounds{grown, grown}
	case s.passed.Known:
		s.stored = Bounds{min(s.passed.Value, 1), max(min(s.passed.Value, grown), min(s.passed.Value, 1))}
	default:
		s.stored = Bounds{0, grown}
	}
	return s
}

// storedByMirror goes by the count of messages, since a mirror also takes the sequences that it skips.
func (p *Position) storedByMirror(o *Observation) Bounds {
	state, config := &o.Copy.State, o.Config
	stored := Bounds{minus(state.Messages, p.Messages), minus(state.LastSeq, p.LastSeq)}
	if config == nil || config.Replaces || config.Consumed() || config.MessageTTLs {
		return stored
	}
	// Such a copy loses messages only from its start, and new ones only to a limit.
	removed := minus(state.FirstSeq, max(p.FirstSeq, 1))
	if !config.HasLimit() && state.Messages > 0 && p.Messages == 0 {
		removed = 0
	}
	stored.Most = min(stored.Most, minus(state.Messages+removed, p.Messages))
	return stored
}

// wroteBy trusts a timestamp only at the first reading, which has nothing better.
func (p *Position) wroteBy(o *Observation) snapshot.Instant {
	probe := o.probe()
	readBy := max(o.Copy.Clock.Answered, probe.Answered)
	// A mirror's timestamps are the origin's.
	if p.ReadAt.Known() || o.IsMirror() {
		return readBy
	}
	stamp := max(o.Copy.State.LastTime, probe.Stored.Time)
	if probe.Exact && probe.Stored.Time.Known() {
		stamp = probe.Stored.Time
	}
	return snapshot.Earlier(readBy, o.Copy.Local(stamp).Latest)
}

// limit bounds a position that is not known: the copy has nothing that the origin accepted after it last wrote.
func (p *Position) limit(o *Observation) {
	lower := func(seq uint64) {
		if !p.AtMost.Known || seq < p.AtMost.Value {
			p.AtMost = snapshot.Known(max(seq, p.Seq))
		}
	}
	switch {
	case p.Exact:
		p.AtMost = snapshot.Known(p.Seq)
	case o.Origin != nil:
		head := &o.Timeline.Samples[len(o.Timeline.Samples)-1]
		if surelyAfter(head.After, p.WroteBy, o.Now) {
			lower(minus(head.Head, 1))
		}
		if previous := &o.Timeline.Previous; previous.Asked > p.WroteBy {
			lower(previous.LastSeq)
		}
		if head.Until > p.WroteBy {
			lower(head.Head)
		}
	}
}
