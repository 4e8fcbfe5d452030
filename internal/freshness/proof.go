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
	// heldMessages is the origin's count when the copy last held all of it.
	heldMessages snapshot.Maybe[uint64]

	// lackingSince is a time by which a message that is still lacking had been stored.
	// lackingSeq is a sequence that the copy must pass before that stops being true, or 0 where
	// it is any move of the copy.
	lackingSince time.Time
	lackingSeq   uint64
	// lastLacking is the last single message that a probe found lacking.
	lastLacking uint64
	// growths counts the gathers at which the origin moved and the copy had not.
	growths int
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

	l.gap.lacking = !p.lackingSince.IsZero()
	if lag := l.lag(); !l.gap.level && !l.gap.doubt && !l.gap.holdsPrevious && !l.gap.lacking && lag > l.progress.stored {
		// A lag below what arrived since the last gather is only traffic in flight.
		l.gap.lacking, l.gap.byLag = true, true
	}
}

// compare sets the copy against this round's reading of the origin.
func (l *link) compare() {
	p, o := &l.proof, l.origin
	head := o.latest.State
	p.covered = max(p.covered, minus(head.FirstSeq, 1))
	if head.Messages == 0 || l.startsAfter(head.LastTime) {
		p.covered = max(p.covered, head.LastSeq)
	}
	if o.previous.round > 0 && head.LastSeq > o.previous.LastSeq && !l.progress.moved && l.led() {
		p.growths++
	}

	if p.covered < head.LastSeq && l.led() {
		l.readProbe()
		l.readSyncConsumer()
	}
	switch {
	case p.covered >= head.LastSeq:
		l.gap = gap{level: true, behind: snapshot.Known[uint64](0)}
	case l.gap.doubt || l.filtered():
	case l.progress.position.Known || l.isMirror():
		l.compareSequences()
	default:
		l.compareMovement()
	}
	l.gap.recent = p.covered >= o.previous.LastSeq
	l.gap.holdsPrevious = l.gap.recent && o.previous.round > 0 && o.previous.round == o.round-1
}

// startsAfter reports whether the link's start time leaves out a message with that timestamp.
func (l *link) startsAfter(stamp time.Time) bool {
	return l.entry != nil && stamp.Unix() > 0 && stamp.Before(l.entry.StartTime)
}

// compareSequences is for an unfiltered link, whose position subtracts from the origin's head.
func (l *link) compareSequences() {
	p, o := &l.proof, l.origin
	head := o.latest.State
	deleted := head.Deleted()
	l.gap.behind = snapshot.Known(min(head.LastSeq-p.covered, head.Messages))

	if p.covered+1 == head.FirstSeq && !l.startsAfter(head.FirstTime) {
		_, stored := o.local(head.FirstTime)
		p.lacks(head.FirstSeq, earlier(stored, o.latest.Answered))
	}
	// Even if every delete lies in the gap, a message is left by this sample.
	if _, ahead := o.split(p.covered + deleted); len(ahead) > 0 {
		if l.startsAfter(head.FirstTime) && l.progress.furthest == 0 {
			// Only the newest message is known to be past the start time.
			ahead = ahead[len(ahead)-1:]
		}
		p.lacks(ahead[0].head, ahead[0].storedBy)
	}
	// The origin can only hold more than the copy once held of it if something is lacking. And a
	// link that is well copies a message before it can be deleted, so a gap that keeps growing is real.
	if p.heldMessages.Known && head.Messages > p.heldMessages.Value && p.growths > 0 || p.growths > 1 {
		p.lacks(0, o.latest.Answered)
	}
	l.gap.doubt = p.lackingSince.IsZero() || p.passedLacking()
}

// compareMovement is for an unfiltered source whose position is not known. It lacks any message
// that the origin stored after the copy last stored anything.
func (l *link) compareMovement() {
	p, o := &l.proof, l.origin
	if !l.led() || l.progress.stored > 0 || o.latest.Deleted() > 0 && p.growths < 2 {
		return
	}
	_, ahead := o.split(p.covered)
	for i := range ahead {
		if sample := &ahead[i]; sample.storedAfter.After(l.progress.wroteBy) {
			p.lacks(0, sample.storedBy)
			return
		}
	}
}

// readProbe takes in the search for the first message past the copy's position.
func (l *link) readProbe() {
	p, o := &l.proof, l.origin
	probe := l.stream.Probes[l.key.LinkID]
	switch {
	case !probe.Searched:
	case probe.NextSeq == 0:
		p.covered = max(p.covered, o.latest.LastSeq)
	case probe.NextSeq > p.covered:
		p.covered = probe.NextSeq - 1
		earliest, latest := o.local(probe.NextTime)
		exact := l.progress.position.Known && !l.startsAfter(probe.NextTime)
		p.holds(earliest, exact)
		if exact && probe.NextSeq <= o.latest.LastSeq {
			p.lacks(probe.NextSeq, earlier(latest, o.latest.Answered))
			p.lastLacking = probe.NextSeq
			l.gap.behind = snapshot.Known(min(o.latest.LastSeq-p.covered, o.latest.Messages))
		}
	}
}

// boundRecoveryPoint moves heldAt as late as the origin's samples and timestamps allow.
func (l *link) boundRecoveryPoint() {
	p, o := &l.proof, l.origin
	held, ahead := o.split(p.covered)
	if held != nil {
		p.holds(held.until, true)
		p.inherited, p.heldMessages = held.staleness, snapshot.Known(held.messages)
	}
	if len(ahead) == 0 {
		return
	}
	if ahead[0].head == p.covered+1 {
		p.holds(ahead[0].storedAfter, true)
	}
	if !o.current() {
		return
	}
	head, state := o.latest.State, l.stream.State
	firstIsLacking := p.lackingSeq == head.FirstSeq
	earliest, _ := o.local(head.FirstTime)
	p.holds(earliest, firstIsLacking)
	p.dated = p.dated || firstIsLacking && !earliest.IsZero()
	// A mirror's last timestamp is the origin's own, unless it has just skipped sequences.
	if l.isMirror() && !l.filtered() && head.Deleted() == 0 && state.Messages > 0 &&
		state.LastSeq >= head.FirstSeq && !state.LastTime.After(head.LastTime) {
		earliest, latest := o.local(state.LastTime)
		p.holds(earliest, false)
		p.dated = !earliest.IsZero()
		if l.led() && l.progress.moved && !l.gap.recent {
			l.gap.overdueSince = latest
		}
	}
}

// recoveryPoint is unknown for a link that was never compared with its origin.
func (l *link) recoveryPoint() snapshot.Maybe[time.Duration] {
	if l.gap.level {
		return snapshot.Known(time.Duration(0))
	}
	return snapshot.Maybe[time.Duration]{Value: age(l.now, l.proof.heldAt), Known: !l.proof.heldAt.IsZero()}
}
