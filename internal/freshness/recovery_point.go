package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// boundRecoveryPoint moves heldAt as late as the origin's samples and timestamps allow.
func (l *link) boundRecoveryPoint() {
	p, o := &l.proof, l.origin
	held, ahead := o.split(p.covered)
	if held != nil {
		p.holds(held.until, true)
		p.inherited, p.heldMessages, p.heldHead = held.staleness, snapshot.Known(held.messages), held.head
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
