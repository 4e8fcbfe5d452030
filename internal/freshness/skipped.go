package freshness

import "time"

// skipWarning is how long a rise of `skipped` stays a warning.
const skipWarning = 10 * time.Minute

// losses counts messages that left the origin before they were copied.
type losses struct {
	started bool
	// settled is the sequence up to which each message was copied, counted, or never owed.
	settled uint64
	// counted is how many of those the copy has yet to pass.
	counted uint64
	holes   uint64

	lastAt     time.Time
	lastAmount uint64
}

// countSkipped runs before the proof is brought up to date, so it sees what was lacking last time.
func (l *link) countSkipped() {
	s, o, p := &l.losses, l.origin, &l.progress
	if !l.led() || !o.current() || !p.position.Known {
		return
	}
	position, holes := p.position.Value, l.stream.State.Deleted()
	// A replaced value is no loss, nor what was gone before the link had a chance at it.
	replaces := o.stream.Config == nil || o.stream.Config.Replaces
	if !s.started || replaces || l.firstSync() || l.divergence != nil {
		*s = losses{started: true, settled: max(position, minus(o.latest.FirstSeq, 1)), holes: holes, lastAt: s.lastAt, lastAmount: s.lastAmount}
		return
	}
	from := max(s.settled, l.beforeStart())

	// Only a reading from an earlier gather shows that a message was gone before the copy was read.
	goneUpTo := minus(o.previous.FirstSeq, 1)
	var lost uint64
	switch {
	case l.filtered():
		if seq := l.proof.lastLacking; seq > max(from, position) && seq <= goneUpTo {
			lost, from = 1, seq
		}
	case goneUpTo > max(from, position):
		lost, from = goneUpTo-max(from, position), goneUpTo
	}
	s.counted += lost

	// A mirror that jumps over messages which the origin has dropped is left with a hole.
	if l.isMirror() && !l.filtered() && !l.config.Replaces && !l.config.Consumed && o.latest.Deleted() == 0 {
		jumped := minus(min(position, minus(o.latest.FirstSeq, 1)), from)
		lost += min(minus(minus(holes, s.holes), s.counted), jumped)
	}
	if position >= from {
		s.counted = 0
	}
	s.settled, s.holes = max(from, position), holes
	if lost > 0 {
		l.skipped += lost
		if age(l.now, s.lastAt) > skipWarning {
			s.lastAmount = 0
		}
		s.lastAt, s.lastAmount = l.now, s.lastAmount+lost
	}
}

// excuseDoubt keeps sequences that may never have held a message from being counted later.
func (l *link) excuseDoubt() {
	if l.gap.doubt || l.origin.current() && l.startsAfter(l.origin.latest.FirstTime) {
		l.losses.settled = max(l.losses.settled, l.origin.latest.LastSeq)
	}
}

func (l *link) skippedRecently() bool {
	return !l.losses.lastAt.IsZero() && age(l.now, l.losses.lastAt) < skipWarning
}
