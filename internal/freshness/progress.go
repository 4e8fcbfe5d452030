package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// progress follows how far the copy has come, from the copy's side alone.
type progress struct {
	// readings counts those from the copy's leader, and readAt is the time of the last.
	readings int
	readAt   time.Time

	// position is the last origin sequence that the copy stored, when that is known exactly.
	position, previous snapshot.Maybe[uint64]
	// furthest is the last position that was ever known.
	furthest uint64
	// lastSeq is the copy's own, and stored is how much it rose since the reading before.
	lastSeq, stored uint64
	lag             uint64
	// taken counts the messages that the link has stored. firstSeq and messages are the copy's.
	taken              bounds
	firstSeq, messages uint64

	// moved is true when the link brought something since the reading before.
	moved bool
	// movedAt is when the link was first seen where it is now, and wroteBy the latest time at
	// which the copy can have stored its last message.
	movedAt, wroteBy time.Time
	// movedInTrouble makes a pause a pause, and not yet a stall.
	movedInTrouble bool
	interval       time.Duration
}

// bounds is a count that is not known exactly.
type bounds struct{ least, most uint64 }

// ownPosition is the position as the copy's status gives it, without reading a message.
func (l *link) ownPosition() (position uint64, known bool) {
	state := l.stream.State
	switch {
	case l.isMirror() || state.LastSeq == 0:
		return state.LastSeq, true
	case l.status != nil && l.status.Seq.Known:
		return l.status.Seq.Value, true
	case l.progress.readings > 0 && state.LastSeq == l.progress.lastSeq:
		return l.progress.position.Value, l.progress.position.Known
	default:
		return 0, false
	}
}

// beforeStart is the last sequence that the link's start leaves out.
func (l *link) beforeStart() uint64 {
	if l.entry == nil {
		return 0
	}
	return minus(l.entry.StartSeq, 1)
}

// readProgress takes in a reading from the copy's leader.
func (l *link) readProgress() {
	p, state, now := &l.progress, l.stream.State, l.stream.Clock.Answered
	position, known := l.ownPosition()
	probe := l.stream.Probes[l.key.LinkID]
	probed := !known && probe.Exact
	if probed {
		position, known = probe.Position.Value, true
	}
	first := p.readings == 0
	p.previous, p.position = p.position, snapshot.Maybe[uint64]{Value: position, Known: known}
	p.stored, p.interval = 0, age(now, p.readAt)
	if !first {
		p.stored = minus(state.LastSeq, p.lastSeq)
	}
	l.countTaken()

	if known && p.previous.Known {
		p.moved = position > p.previous.Value
	} else {
		// Other writers move a stream too, but only this link's messages change its lag.
		p.moved = p.stored > 0 && (l.soleWriter() || l.lag() != p.lag)
	}
	if known && position < p.furthest || state.LastSeq < p.lastSeq {
		// The copy lost messages, so what was proven no longer holds.
		l.proof, l.sync = proof{}, nil
	}
	if known {
		p.furthest = position
	}
	if first || p.moved {
		p.movedAt = now
	}
	if first || state.LastSeq != p.lastSeq {
		p.wroteBy = now
		// A mirror's timestamps are the origin's.
		if _, latest, told := l.stream.Local(state.LastTime); told && !l.isMirror() {
			p.wroteBy = earlier(now, latest)
		}
	}
	if probed && (first || p.moved || !p.previous.Known) {
		// A probe comes after the reading, and may have found a newer message.
		storedBy := probe.Answered
		if _, latest, told := l.stream.Local(probe.Stored); told {
			storedBy = earlier(storedBy, latest)
		}
		p.wroteBy, p.movedAt = later(p.wroteBy, storedBy), later(p.movedAt, storedBy)
	}
	p.readings, p.readAt, p.lastSeq, p.lag = p.readings+1, now, state.LastSeq, l.lag()
}

// countTaken adds what the link stored since the reading before. Under a filter, its position does not say.
func (l *link) countTaken() {
	p, state := &l.progress, &l.stream.State
	added := bounds{most: p.stored}
	switch {
	case p.readings == 0:
		added.most = state.LastSeq
	case l.isMirror():
		added.least = minus(state.Messages, p.messages)
		if l.config != nil && !l.config.Replaces && !l.config.Consumed {
			// Such a copy drops messages only from its start.
			added.most = min(added.most, minus(state.Messages+minus(state.FirstSeq, p.firstSeq), p.messages))
		}
	case l.soleWriter():
		added.least = p.stored
	case p.position.Known && p.previous.Known:
		added.most = min(added.most, minus(p.position.Value, p.previous.Value))
	}
	p.taken = bounds{least: p.taken.least + added.least, most: min(p.taken.most+added.most, state.LastSeq)}
	p.firstSeq, p.messages = state.FirstSeq, state.Messages
}

// syncRate is in the origin's sequences, like the origin's rate.
func (l *link) syncRate() snapshot.Maybe[float64] {
	p := &l.progress
	var advance uint64
	switch {
	case !l.led() || p.interval <= 0:
		return snapshot.Maybe[float64]{}
	case p.position.Known && p.previous.Known:
		advance = minus(p.position.Value, p.previous.Value)
	case p.stored == 0 || l.soleWriter() && !l.filtered():
		advance = p.stored
	default:
		return snapshot.Maybe[float64]{}
	}
	return snapshot.Known(float64(advance) / p.interval.Seconds())
}
