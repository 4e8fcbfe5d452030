package freshness

import (
	"cmp"
	"slices"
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

	// Where the position is not known, owed counts sent messages that the copy has not grown by.
	owed, copyLastSeq uint64
}

func (l *link) isNamedBy(c *snapshot.SyncConsumer) bool {
	key := &l.key.Copy
	return c.CopyName == key.Name && c.CopyAccount == key.Account && c.CopyDomain == key.Domain
}

func sourceFilters(entry *snapshot.LinkConfig) []string {
	var filters []string
	if entry.Filtered() {
		for _, transform := range entry.Transforms {
			filters = append(filters, transform.Source)
		}
	}
	slices.Sort(filters)
	return filters
}

// syncConsumer finds the link's consumer. Sources that differ only in their destination have
// consumers that look alike, so each of those links is held to the worst of them.
func (l *link) syncConsumer() (found snapshot.SyncConsumer, twins int) {
	if l.entry == nil {
		return found, 0
	}
	filters := sourceFilters(l.entry)
	var matching []*snapshot.SyncConsumer
	all := l.origin.stream.Consumers
	for i := range all {
		c := &all[i]
		if l.entry.Consumer != "" && c.Name == l.entry.Consumer || l.entry.Consumer == "" && l.isNamedBy(c) && slices.Equal(c.Filters, filters) {
			matching = append(matching, c)
		}
	}
	for i := range l.config.Links {
		other := &l.config.Links[i]
		if other.ID.Origin == l.key.Origin && other.ID.API == l.key.API && other.Consumer == l.entry.Consumer &&
			slices.Equal(sourceFilters(other), filters) {
			twins++
		}
	}
	// Abandoned consumers linger.
	slices.SortFunc(matching, func(a, b *snapshot.SyncConsumer) int {
		return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.Name, b.Name), cmp.Compare(b.Sent, a.Sent))
	})
	// Each replica lists a durable one.
	matching = slices.CompactFunc(matching, func(a, b *snapshot.SyncConsumer) bool { return a.Name == b.Name })
	if len(matching) < twins {
		return found, 0
	}
	found = *matching[0]
	for _, twin := range matching[1:twins] {
		found.Sent, found.Reached, found.Pending = max(found.Sent, twin.Sent), min(found.Reached, twin.Reached), max(found.Pending, twin.Pending)
		found.StartSeq, found.Head = min(found.StartSeq, twin.StartSeq), min(found.Head, twin.Head)
	}
	return found, twins
}

// readSyncConsumer advances the proof by what the consumer has sent and the copy has taken.
func (l *link) readSyncConsumer() {
	p, position := &l.proof, l.progress.position
	consumer, twins := l.syncConsumer()
	// The consumer is read after the copy, so one that is behind the copy is not in use.
	if twins == 0 || position.Known && consumer.Reached < position.Value {
		return
	}
	reading := consumer.Clock
	readAt := reading.Answered
	if _, created := reading.Local(consumer.Created); created.Before(l.origin.latest.Asked) && !l.isMirror() {
		l.checkResumption(minus(consumer.StartSeq, 1))
	}

	t := l.sync
	same := t != nil && t.last.Name == consumer.Name && t.last.Created.Equal(consumer.Created) &&
		t.last.StartSeq == consumer.StartSeq && consumer.Sent >= t.last.Sent
	if !same {
		t = &syncTrack{last: snapshot.SyncConsumer{Reached: minus(consumer.StartSeq, 1)}, copyLastSeq: l.progress.lastSeq}
		l.sync = t
	}
	sent, grown := consumer.Sent-t.last.Sent, minus(l.progress.lastSeq, t.copyLastSeq)
	if same && (t.arrived == t.last.Sent || l.hasArrived(sent, grown)) {
		t.arrived, p.covered = t.last.Sent, max(p.covered, t.passed)
	}

	if !position.Known && same && grown > 0 && sent+t.owed > 0 {
		// The copy's other writers hide this from its own figures.
		l.progress.moved, l.progress.movedAt = true, l.progress.readAt
		p.acquit()
	}

	upToDate := same && t.arrived == t.last.Sent
	// While the last batch is arriving, one that was sent just now is not late.
	arriving := same && !upToDate && l.progress.moved && position.Value > t.mustPass
	overdue := !position.Known && t.owed > grown && l.soleWriter()
	if same {
		t.owed = minus(t.owed+sent, grown)
	} else {
		t.owed = minus(sent, l.progress.lastSeq)
	}
	if sent > 0 {
		t.sentAt, t.mustPass = readAt, t.last.Reached
		// A message that was sent after the copy last stored anything has not arrived.
		if sentAfter, _ := reading.Local(consumer.LastSent); !consumer.LastSent.IsZero() && sentAfter.After(l.progress.wroteBy) {
			t.mustPass, t.owed = max(t.mustPass, position.Value), max(t.owed, 1)
		}
	}
	t.last, t.passed, t.copyLastSeq = consumer, consumer.Reached, l.progress.lastSeq
	if consumer.Pending == 0 {
		t.passed = max(t.passed, consumer.Head)
	}
	if position.Known && position.Value >= consumer.Reached || !position.Known && upToDate && t.owed == 0 && l.soleWriter() {
		t.arrived = consumer.Sent
	}
	if t.arrived == consumer.Sent {
		p.covered = max(p.covered, t.passed)
	}
	if position.Known {
		overdue = t.arrived < consumer.Sent && position.Value <= t.mustPass && !arriving && twins == 1
	}
	l.countUnsent(twins, readAt, overdue)
}

// hasArrived reports whether all that the consumer had sent at its last reading is now stored.
func (l *link) hasArrived(sentSince, grown uint64) bool {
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
	if grown < t.owed {
		return false
	}
	draining := l.lag() > sentSince || l.soleWriter() && sentSince == 0 && grown > t.owed
	return l.contact.at.After(l.progress.wroteBy) && grown == 0 || !draining
}

// countUnsent sets the gap from the consumer, whose own count leaves out what is in transit.
// overdue is true when a message that it has sent is known not to have arrived.
func (l *link) countUnsent(twins int, readAt time.Time, overdue bool) {
	p, t, position := &l.proof, l.sync, l.progress.position
	if p.covered >= l.origin.latest.LastSeq {
		return
	}
	inTransit := t.owed
	if position.Known {
		inTransit = min(t.last.Sent-t.arrived, minus(t.last.Reached, p.covered))
	}
	l.gap.behind = snapshot.Known(t.last.Pending + inTransit)

	// A stream with several writers drops a message whose id it already has, and stays where it is.
	if !l.soleWriter() && t.last.Pending == 0 && !l.refuses() && !l.contact.lost && l.contact.at.After(t.sentAt.Add(heartbeat)) {
		l.gap.doubt = true
		return
	}
	switch {
	case overdue:
		p.lacks(0, t.sentAt)
	case t.last.Pending > 0 && (twins == 1 || !l.progress.moved):
		p.lacks(0, readAt)
	}
}
