package evidence

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// Delivery follows a link's sync consumer. The consumer knows what matches the filter and what it
// has sent. What has arrived must be shown by the copy's own count.
type Delivery struct {
	Name     string
	Created  snapshot.Stamp
	StartSeq uint64
	// Unfiltered tells what the link's config cannot, for a consumer that the user made.
	Unfiltered bool
	// LeftOut counts the sequences that a start time, which the link did not ask for, made it pass.
	LeftOut uint64

	// At its last reading it had sent Sent messages, the last of them by SentBy. They were every
	// match up to Passed, and Drained is true if that left none.
	Sent, Reached, Passed uint64
	SentBy                snapshot.Instant
	Drained               bool
	// Owed counts those that had not arrived, and StoredSince the messages that the link has stored since.
	Owed, StoredSince Bounds
}

// delivered is what one reading of the sync consumer shows.
type delivered struct {
	read bool
	// replaced is true for another consumer than the last, which shows that the link was interrupted.
	replaced bool
	// arrivedUpTo is an origin sequence up to which all that was sent has arrived. drained is true
	// if the consumer had nothing more to send then.
	arrivedUpTo uint64
	drained     bool
	// mayHaveArrived is true if the count allows, but does not prove, that the copy has all of the last reading.
	mayHaveArrived bool
	// lackingSince is when a message that has not arrived was known to be waiting or sent.
	lackingSince snapshot.Instant
	// maybeDuplicate is true if the copy may have had that message, and dropped it.
	maybeDuplicate        bool
	behind, behindAtLeast uint64
	// movement settles one that the copy's other writers left Unclear.
	movement Movement
	// resumedAfter is the position from which the link asked a consumer to start, before the origin was read.
	resumedAfter uint64
	// fromStart is true for a consumer that the server made to begin where the link itself begins.
	fromStart bool
	// startedLate is true for a new consumer that begins at a later time than the link asks for. Without
	// a filter, it left out the sequences up to leftOutUpTo.
	startedLate bool
	leftOutUpTo uint64
}

// next takes in a reading of the copy's leader, and of the link's consumer if there is one.
func (d *Delivery) next(o *Observation, p Position, moved progress, contact Liveness) (*Delivery, delivered) {
	c, twins := o.syncConsumer()
	// The consumer is read after the copy, so one that is behind the copy is not in use.
	abandoned := c.Reached < p.Seq && o.probe().Position < p.Seq
	// One that was reset sends again what the copy may have, so its count says nothing until it is back where it was.
	repeating := d != nil && d.Name == c.Name && d.Created == c.Created && c.Reached < d.Reached && c.Pending > 0
	unread := twins == 0 || abandoned || repeating
	if d == nil && unread {
		return nil, delivered{}
	}
	var was Delivery
	if d != nil {
		was = *d
		was.StoredSince = was.StoredSince.plus(moved.stored)
	}
	if unread {
		return &was, delivered{}
	}
	now, found := was.read(o, &c, twins, p, moved.movement, contact)
	return &now, found
}

func (d Delivery) read(o *Observation, c *snapshot.SyncConsumer, twins int, p Position, movement Movement, contact Liveness) (Delivery, delivered) {
	found := delivered{read: true, movement: movement}
	created := c.Clock.Local(c.Created).Latest
	if created.Known() && created < o.Origin.Clock.Asked {
		found.resumedAfter = minus(c.StartSeq, 1)
	}
	found.fromStart = minus(c.StartSeq, 1) <= o.beforeStart() && c.StartTime <= o.Link.StartTime && !o.hasOwnConsumer()
	var overdueSince snapshot.Instant
	if d.Name != c.Name || d.Created != c.Created || d.StartSeq != c.StartSeq || c.Sent < d.Sent {
		found.replaced = d.Name != ""
		// The server starts a source that has no position at its copy's last timestamp.
		found.startedLate = c.StartTime > o.Link.StartTime && !o.hasOwnConsumer()
		if found.startedLate && len(c.Filters) == 0 {
			found.leftOutUpTo = minus(c.Reached, c.Sent)
			d.LeftOut = found.leftOutUpTo
		}
		d = d.replacedBy(o, c, p)
	} else {
		sent, owed := c.Sent-d.Sent, d.Owed.less(d.StoredSince)
		if movement == Unclear {
			found.movement = movementByCount(sent+d.Owed.Least, d.StoredSince)
		}
		switch {
		case d.hasArrived(o, p, owed, contact), d.keepsPace(o, p, owed, sent, contact):
			found.arrivedUpTo, found.drained = d.Passed, d.Drained
		case owed.Least > 0:
			overdueSince = d.SentBy
		default:
			found.mayHaveArrived = d.Drained
		}
		d = d.afterSending(c, p, sent)
	}
	d = d.at(o, c, p)
	if d.hasArrived(o, p, d.Owed, contact) && !sentSinceLastWrite(o, c, p, d.Owed) {
		d.Owed, found.arrivedUpTo, found.drained = Bounds{}, d.Passed, d.Drained
	}

	found.behind = c.Pending + d.Owed.Least
	if twins == 1 {
		found.behindAtLeast = found.behind
	}
	if p.Exact {
		found.behind = c.Pending + max(d.Owed.Least, d.Owed.Most)
	}
	// With twins, what is owed may be the other's. With other writers and no position, the count says too little.
	counted := p.Exact || o.soleWriter()
	if twins == 1 && counted && d.Owed.Least > 0 {
		found.lackingSince = snapshot.Earlier(overdueSince, d.SentBy)
	}
	mayBeTwins := twins > 1 && found.movement == Moved
	if c.Pending > 0 && !mayBeTwins {
		found.lackingSince = snapshot.Earlier(found.lackingSince, c.Clock.Answered)
	}
	found.maybeDuplicate = d.Owed.Most > 0 && d.Drained && o.dropsDuplicates() && found.movement != Moved && d.heardSinceSending(o, contact)
	return d, found
}

func movementByCount(expected uint64, stored Bounds) Movement {
	if expected > 0 && stored.Most > 0 {
		return Moved
	}
	return Still
}

// replacedBy bounds what a consumer that was not watched is owed, by all that the copy can have had from it.
func (d Delivery) replacedBy(o *Observation, c *snapshot.SyncConsumer, p Position) Delivery {
	state, began := &o.Copy.State, minus(c.StartSeq, 1)
	had := Bounds{Most: p.LastSeq}
	if d.Name != "" && c.Created > d.Created {
		had.Most = min(had.Most, d.StoredSince.Most)
	}
	if p.Exact {
		had.Most = min(had.Most, minus(p.Seq, began))
	}
	if o.IsMirror() && !o.hasOwnConsumer() && c.StartSeq > 0 {
		had.Least = minus(state.Messages, minus(began, state.DroppedUpTo()))
	} else if broughtAll(o, c) {
		had.Least = state.Messages
	}
	sentBy := c.Clock.Answered
	if p.Seq >= o.Timeline.UndatedUpTo {
		// The origin's clock has not been set since it sent what the copy may lack.
		sentBy = snapshot.Earlier(sentBy, c.Clock.Local(c.LastSent).Latest)
	}
	return Delivery{Name: c.Name, Created: c.Created, StartSeq: c.StartSeq, LeftOut: d.LeftOut, SentBy: sentBy, Owed: exactly(c.Sent).less(had)}
}

// broughtAll reports whether all that a source holds came from this consumer: it is the link's first, and
// the copy has no older message and no other writer.
func broughtAll(o *Observation, c *snapshot.SyncConsumer) bool {
	if o.IsMirror() || !o.soleWriter() || o.hasOwnConsumer() || minus(c.StartSeq, 1) > o.beforeStart() || o.Copy.State.LastSeq > c.Sent {
		return false
	}
	oldest, created := o.Copy.Local(o.Copy.State.FirstTime).Earliest, c.Clock.Local(c.Created).Latest
	return oldest.Known() && created.Known() && oldest.Add(time.Second) >= created
}

func (d Delivery) afterSending(c *snapshot.SyncConsumer, p Position, sent uint64) Delivery {
	d.Owed = d.Owed.plus(exactly(sent)).less(d.StoredSince)
	if sent == 0 {
		return d
	}
	d.SentBy = c.Clock.Answered
	if p.Exact && p.Seq <= d.Reached {
		d.Owed.Least = max(d.Owed.Least, sent)
	}
	return d
}

// at makes this reading of the consumer the last one.
func (d Delivery) at(o *Observation, c *snapshot.SyncConsumer, p Position) Delivery {
	// One that is cut off has nothing pending either, once the origin has dropped it all.
	overtaken := !c.Durable && c.First > c.Reached+1
	d.Unfiltered, d.StoredSince = len(c.Filters) == 0, Bounds{}
	d.Sent, d.Reached, d.Passed, d.Drained = c.Sent, c.Reached, c.Reached, c.Pending == 0 && !overtaken
	// `num_pending` can trail the newest message by a moment, so go no further than the earlier reading. If that
	// is still too far, the message's arrival shows it, unless the copy can store none.
	tooSoon := o.refusal() >= Full && c.Clock.Asked.Since(o.Timeline.newest().By) < lateAfter
	if d.Drained && !d.Unfiltered && !tooSoon {
		d.Passed = max(d.Passed, min(c.Head, o.Origin.State.LastSeq))
	}
	// Messages that were sent twice must not stay owed.
	room := minus(c.Reached, p.Seq)
	d.Owed = Bounds{min(d.Owed.Least, room), min(max(d.Owed.Least, d.Owed.Most), room)}
	return d
}

// heardSinceSending reports whether a copy that refuses nothing has had contact since the last message was sent.
func (d Delivery) heardSinceSending(o *Observation, contact Liveness) bool {
	return contact >= Alive && o.refusal() == Accepts && lastContact(o).Earliest > d.SentBy
}

// hasArrived reports whether the copy has all that the consumer had sent at its last reading.
func (d Delivery) hasArrived(o *Observation, p Position, owed Bounds, contact Liveness) bool {
	if owed.Most == 0 || p.Seq >= d.Reached {
		return true
	}
	next := o.probe().Next.Seq
	if p.Exact && p.Seq < next && next <= d.Reached {
		// A probe has named one of them that the link has yet to pass.
		return false
	}
	// Contact that stored nothing was a heartbeat, which queues behind the messages.
	return owed.Least == 0 && d.heardSinceSending(o, contact) && lastContact(o).Earliest > p.WroteBy
}

// keepsPace stands in for hasArrived on a busy source with no position, which never shows a heartbeat.
func (d Delivery) keepsPace(o *Observation, p Position, owed Bounds, sent uint64, contact Liveness) bool {
	storedOlder := o.soleWriter() && d.StoredSince.Least > sent+d.Owed.Least
	draining := o.Lag() > sent || storedOlder
	return !p.Exact && owed.Least == 0 && d.StoredSince.Most > 0 && !draining && d.heardSinceSending(o, contact)
}

// sentSinceLastWrite doubts a heartbeat, which on a slow link may be older than the last message sent.
func sentSinceLastWrite(o *Observation, c *snapshot.SyncConsumer, p Position, owed Bounds) bool {
	if owed.Most == 0 {
		return false
	}
	if o.IsMirror() {
		newest := o.Copy.State.LastTime
		return c.Created < newest && c.LastSent.Sub(newest) > time.Second
	}
	return surelyAfter(c.Clock.Local(c.LastSent).Earliest, p.WroteBy, o.Now)
}
