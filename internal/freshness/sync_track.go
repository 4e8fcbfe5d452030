package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// syncTrack follows a link's consumer on the origin. The consumer knows what matches the filter
// and what it has sent, but not what has arrived: that must be shown from the copy's side.
type syncTrack struct {
	last snapshot.SyncConsumer
	// passed is the origin sequence up to which last had sent every match.
	passed uint64
	// sentAt is when last.Sent was first seen. One of those messages lies past mustPass.
	sentAt   time.Time
	mustPass uint64
	// arrived counts the sent messages that are proven stored.
	arrived uint64
	// owed counts the sent messages that the copy has not stored, and taken is its own count by then.
	owed, taken bounds
}

// syncStep is what changed between two readings of a link's consumer.
type syncStep struct {
	// first is true when there was no earlier reading of this consumer.
	first bool
	sent  uint64
	taken bounds
}

// readSyncConsumer advances the proof by what the consumer has sent and the copy has taken.
func (l *link) readSyncConsumer() {
	position := l.progress.position
	consumer, twins := l.syncConsumer()
	// The consumer is read after the copy, so one that is behind the copy is not in use.
	if twins == 0 || position.Known && consumer.Reached < position.Value {
		return
	}
	if _, created := consumer.Clock.Local(consumer.Created); created.Before(l.origin.latest.Asked) && !l.isMirror() {
		l.checkResumption(minus(consumer.StartSeq, 1))
	}

	step := l.stepTo(&consumer)
	t := l.sync
	upToDate := !step.first && (t.arrived == t.last.Sent || l.hasArrived(step))
	if upToDate {
		l.confirmArrival()
	}
	if !position.Known && step.taken.most > 0 && step.sent+t.owed.least > 0 {
		// The copy's other writers hide this from its own figures.
		l.progress.moved, l.progress.movedAt = true, l.progress.readAt
		l.proof.acquit()
	}
	// While the last batch is arriving, one that was sent just now is not late.
	arriving := !step.first && !upToDate && l.progress.moved && position.Value > t.mustPass
	shortOfCount := t.owed.least > step.taken.most

	l.recordSent(&consumer, step)
	if t.arrived == consumer.Sent || position.Known && position.Value >= consumer.Reached ||
		!position.Known && upToDate && t.owed.least == 0 && l.soleWriter() {
		l.confirmArrival()
	}

	overdue := shortOfCount && l.soleWriter()
	if position.Known {
		overdue = twins == 1 && t.arrived < consumer.Sent && (position.Value <= t.mustPass && !arriving || shortOfCount && !upToDate)
		// Messages that were sent twice, or removed from the copy unseen, must not stay owed.
		limit := min(consumer.Sent-t.arrived, consumer.Reached-position.Value)
		t.owed = bounds{min(t.owed.least, limit), min(t.owed.most, limit)}
	}
	l.countUnsent(twins, overdue)
}

// stepTo compares the consumer with its last reading, and starts a new track for another consumer.
func (l *link) stepTo(consumer *snapshot.SyncConsumer) syncStep {
	taken := l.progress.taken
	if t := l.sync; t != nil && t.last.Name == consumer.Name && t.last.Created.Equal(consumer.Created) &&
		t.last.StartSeq == consumer.StartSeq && consumer.Sent >= t.last.Sent {
		return syncStep{sent: consumer.Sent - t.last.Sent, taken: bounds{minus(taken.least, t.taken.least), minus(taken.most, t.taken.most)}}
	}
	l.sync = &syncTrack{last: snapshot.SyncConsumer{Reached: minus(consumer.StartSeq, 1)}}
	return syncStep{first: true, sent: consumer.Sent}
}

// confirmArrival notes that the copy has all that the consumer had sent at its last reading.
func (l *link) confirmArrival() {
	l.sync.arrived, l.proof.covered = l.sync.last.Sent, max(l.proof.covered, l.sync.passed)
}

// recordSent makes this reading the consumer's last.
func (l *link) recordSent(consumer *snapshot.SyncConsumer, step syncStep) {
	t, p, taken := l.sync, &l.progress, step.taken
	if step.first {
		// Anything that the link ever stored may have come from this consumer.
		taken.most = p.taken.most
		if p.position.Known {
			taken.most = min(taken.most, minus(p.position.Value, t.last.Reached))
		}
	}
	t.owed = bounds{least: minus(t.owed.least+step.sent, taken.most), most: minus(t.owed.most+step.sent, taken.least)}
	if step.sent > 0 {
		t.sentAt, t.mustPass = consumer.Clock.Answered, t.last.Reached
		// A message that was sent after the copy last stored anything has not arrived.
		if sentAfter, _ := consumer.Clock.Local(consumer.LastSent); !consumer.LastSent.IsZero() && sentAfter.After(p.wroteBy) {
			t.mustPass, t.owed.least = max(t.mustPass, p.position.Value), max(t.owed.least, 1)
		}
	}
	t.last, t.passed, t.taken = *consumer, consumer.Reached, p.taken
	if consumer.Pending == 0 {
		t.passed = max(t.passed, consumer.Head)
	}
}

// hasArrived reports whether all that the consumer had sent at its last reading is now stored.
func (l *link) hasArrived(step syncStep) bool {
	t, position := l.sync, l.progress.position
	if position.Known && position.Value >= t.last.Reached {
		return true
	}
	// A copy that refuses a message keeps its heartbeats, and only a count shows the loss.
	counted := !position.Known && l.soleWriter()
	if l.refuses() && !counted || l.contact.lost || !l.contact.at.After(t.sentAt) {
		return false
	}
	// Contact that stored nothing was a heartbeat, and a heartbeat queues behind the messages.
	if position.Known {
		return position.Value > t.mustPass && l.contact.at.After(l.progress.movedAt)
	}
	grown, owed := step.taken.most, t.owed.least
	if grown < owed {
		return false
	}
	draining := l.lag() > step.sent || l.soleWriter() && step.sent == 0 && grown > owed
	return l.contact.at.After(l.progress.wroteBy) && grown == 0 || !draining
}

// countUnsent sets the gap from the consumer, whose own count leaves out what is in transit.
// overdue is true when a message that it has sent is known not to have arrived.
func (l *link) countUnsent(twins int, overdue bool) {
	p, t := &l.proof, l.sync
	if p.covered >= l.origin.latest.LastSeq {
		return
	}
	inTransit := t.owed.least
	if l.progress.position.Known {
		inTransit = min(max(t.owed.least, t.owed.most), minus(t.last.Reached, p.covered))
	}
	l.gap.behind = snapshot.Known(t.last.Pending + inTransit)

	// A stream with several writers drops a message whose id it already has, and stays where it is.
	if !l.soleWriter() && t.last.Pending == 0 && !l.refuses() && !l.contact.lost && l.contact.at.After(t.sentAt.Add(heartbeat)) && !l.progress.moved {
		l.gap.doubt = true
		return
	}
	switch {
	case overdue:
		p.lacks(0, t.sentAt)
	case t.last.Pending > 0 && (twins == 1 || !l.progress.moved):
		p.lacks(0, t.last.Clock.Answered)
	}
}
