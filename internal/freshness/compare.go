package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// compare sets the copy against this round's reading of the origin.
func (l *link) compare() {
	p, o := &l.proof, l.origin
	head := o.latest.State
	p.covered = max(p.covered, minus(head.FirstSeq, 1))
	if head.Messages == 0 || l.startsAfter(head.LastTime) {
		p.covered = max(p.covered, head.LastSeq)
	}
	if l.gapGrew() {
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

// gapGrew allows for a copy that was read after its origin, and so had the new head already.
func (l *link) gapGrew() bool {
	o, progress := l.origin, &l.progress
	if !l.led() || progress.moved || o.previous.round == 0 || o.latest.LastSeq <= max(o.previous.LastSeq, l.proof.covered) {
		return false
	}
	return progress.position.Known || o.previous.Asked.After(progress.wroteBy)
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
		// The head itself may be a hole, which the copy never reaches.
		p.lacks(ahead[0].head-deleted, ahead[0].storedBy)
	}
	// The origin can only hold more than the copy can have had of it if something is lacking. And a
	// link that is well copies a message before it can be deleted, so a gap that keeps growing is real.
	holdsMore := p.heldMessages.Known && head.Messages > p.heldMessages.Value+minus(p.covered, p.heldHead)
	if holdsMore && p.growths > 0 || p.growths > 1 {
		p.lacks(0, o.latest.Answered)
	}
	l.gap.late = l.runsLate()
	l.gap.nearlyRecent = l.progress.moved && !l.gap.late && p.covered+deleted >= o.previous.LastSeq
	l.gap.doubt = !l.gap.late && (p.lackingSince.IsZero() || p.passedLacking())
}

// runsLate dates the message that has just arrived. Those after it may all be deleted, so it
// proves nothing once the copy stands still.
func (l *link) runsLate() bool {
	p, progress := &l.proof, &l.progress
	if _, from := l.origin.split(minus(progress.position.Value, 1)); l.led() && progress.moved && len(from) > 0 {
		p.lateAt = time.Time{}
		if readBefore := progress.readAt.Add(-progress.interval); age(readBefore, from[0].storedBy) >= shortestStall {
			p.lateAt = l.now
		}
	}
	return !p.lateAt.IsZero() && age(l.now, p.lateAt) < silence && p.covered < l.origin.previous.LastSeq
}

// compareMovement is for an unfiltered source whose position is not known. It lacks any message
// that the origin stored after the copy last stored anything.
func (l *link) compareMovement() {
	p, o := &l.proof, l.origin
	if !l.led() || l.progress.stored > 0 {
		return
	}
	if o.latest.Deleted() > 0 {
		// Any one sample's head may be a hole, so none dates the gap.
		if p.growths > 1 {
			p.lacks(0, o.latest.Answered)
		}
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
