package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// proof is what has been shown about a copy against its origin. It holds until the copy loses
// messages or the origin starts another history.
type proof struct {
	// covered is the origin sequence up to which the copy lacks nothing.
	covered uint64
	// heldAt is a time after which every lacking message was stored. It bounds the recovery point.
	heldAt time.Time
	// inherited is how stale the origin itself was at heldAt.
	inherited time.Duration
	// tight is true when heldAt comes from watching, or from the lacking message itself.
	tight bool
	// dated is true when it has come from a mirror's last timestamp, or from its lacking the first message.
	dated bool
	// heldMessages is the origin's count when its head was heldHead, the last that the copy holds whole.
	heldMessages snapshot.Maybe[uint64]
	heldHead     uint64

	// lackingSince is a time by which a message that is still lacking had been stored.
	// lackingSeq is a sequence that the copy must pass before that stops being true, or 0 where
	// it is any move of the copy.
	lackingSince time.Time
	lackingSeq   uint64
	// lastLacking is the last single message that a probe found lacking.
	lastLacking uint64
	// growths counts the gathers at which the origin moved further ahead and the copy had not moved.
	growths int
	// lateAt is when the copy last stored a message that had been waiting at the origin.
	lateAt time.Time
}

// gap is what one round shows of the distance between a copy and its origin.
type gap struct {
	// level is true when the copy lacks nothing, and lacking when it is proven to lack something.
	level, lacking bool
	// holdsPrevious is true when the copy has all that the origin had one gather ago.
	holdsPrevious bool
	// recent is true when it has all that the origin had when last read, however long ago.
	recent bool
	// doubt is true for a gap that deletes or dropped duplicates could explain.
	doubt bool
	// late is true when the copy is still working through old messages, which no delete explains.
	late bool
	// nearlyRecent is true when a moving copy is not late, and deletes could be all that keeps it from recent.
	nearlyRecent bool
	// byLag is true when lacking rests on the server's own lag alone.
	byLag bool
	// overdueSince dates a message that has only just arrived, at a copy that is still behind.
	// It lets a cold start see how long a moving link has been behind.
	overdueSince time.Time
	behind       snapshot.Maybe[uint64]
}

// lacks notes that the message at seq, stored by since, is lacking.
func (p *proof) lacks(seq uint64, since time.Time) {
	if p.lackingSince.IsZero() || p.passedLacking() || since.Before(p.lackingSince) {
		p.lackingSince, p.lackingSeq = since, seq
	}
}

func (p *proof) passedLacking() bool { return p.lackingSeq > 0 && p.covered >= p.lackingSeq }

func (p *proof) acquit() { p.lackingSince, p.lackingSeq = time.Time{}, 0 }

// holds notes that every lacking message was stored after at.
func (p *proof) holds(at time.Time, tight bool) {
	if !at.IsZero() && !at.Before(p.heldAt) {
		p.heldAt, p.tight = at, tight || p.tight
	}
}

// measure brings the proof up to date, and sets the round's gap.
func (l *link) measure() {
	p, o := &l.proof, l.origin
	p.covered = max(p.covered, l.progress.position.Value, l.beforeStart(), l.stream.Probes[l.key.LinkID].Position.Value)
	if l.isMirror() {
		// A follower's last sequence is safe too.
		p.covered = max(p.covered, l.stream.State.LastSeq)
	}
	if l.led() && l.progress.moved {
		p.growths = 0
		if p.lackingSeq == 0 {
			p.acquit()
		}
	}
	// With no position and no consumer to go by, whatever the copy stored may be what it lacked.
	if l.led() && !l.progress.position.Known && l.progress.stored > 0 && (p.lackingSeq > 0 || l.sync == nil || !o.current()) {
		p.acquit()
	}
	if o.current() {
		l.compare()
	}
	if p.passedLacking() || l.gap.level || l.gap.doubt {
		p.acquit()
	}
	if o != nil {
		l.boundRecoveryPoint()
	}

	l.gap.lacking = !p.lackingSince.IsZero() || l.gap.late
	if lag := l.lag(); !l.gap.level && !l.gap.doubt && !l.gap.holdsPrevious && !l.gap.lacking && lag > l.progress.stored {
		// A lag below what arrived since the last gather is only traffic in flight.
		l.gap.lacking, l.gap.byLag = true, true
	}
}
