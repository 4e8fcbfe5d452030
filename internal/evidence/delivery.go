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
	// Owed counts those that had not arrived, and Stored is the link's own count by then.
	Owed, Stored Bounds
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
}

// follow takes in a reading of the link's consumer.
func (d *Delivery) follow(o *Observation, c *snapshot.SyncConsumer, twins int, p *Position, s step, live Liveness) delivered {
	found := delivered{read: true, movement: s.movement}
	if created := c.Clock.Local(c.Created).Latest; created.Known() && created < o.Origin.Clock.Asked {
		found.resumedAfter = minus(c.StartSeq, 1)
	}
	var overdueSince snapshot.Instant
	if d.Name != c.Name || d.Created != c.Created || d.StartSeq != c.StartSeq || c.Sent < d.Sent {
		found.replaced = d.Name != ""
		d.start(o, c, p)
	} else {
		sent, stored := c.Sent-d.Sent, p.Stored.since(d.Stored)
		if s.movement == Unclear {
			found.movement = movementByCount(sent+d.Owed.Least, stored)
		}
		if owed := d.Owed.less(stored); d.hasArrived(o, p, owed, live) || d.keepsPace(o, p, owed, sent, stored, live) {
			found.arrivedUpTo, found.drained = d.Passed, d.Drained
		} else if owed.Least > 0 {
			overdueSince = d.SentBy
		} else {
			found.mayHaveArrived = d.Drained
		}
		d.advance(c, p, sent, stored)
	}
	d.record(o, c, p)
	if d.hasArrived(o, p, d.Owed, live) && !sentSinceLastWrite(o, c, p, d.Owed) {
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
	if counted := twins == 1 && (p.Exact || o.soleWriter()); counted && d.Owed.Least > 0 {
		found.lackingSince = snapshot.Earlier(overdueSince, d.SentBy)
	}
	if c.Pending > 0 && (twins == 1 || found.movement != Moved) {
		found.lackingSince = snapshot.Earlier(found.lackingSince, c.Clock.Answered)
	}
	found.maybeDuplicate = d.Owed.Most > 0 && d.Drained && o.dropsDuplicates() && found.movement != Moved &&
		o.refusal() == Accepts && live >= Alive && lastContact(o).Earliest > d.SentBy
	return found
}

func movementByCount(expected uint64, stored Bounds) Movement {
	if expected > 0 && stored.Most > 0 {
		return Moved
	}
	return Still
}

// start bounds what a consumer that was not watched is owed, by all that the copy can have had from it.
func (d *Delivery) start(o *Observation, c *snapshot.SyncConsumer, p *Position) {
	state, began := &o.Copy.State, minus(c.StartSeq, 1)
	had := Bounds{Most: p.LastSeq}
	if d.Name != "" && c.Created > d.Created {
		had.Most = min(had.Most, p.Stored.since(d.Stored).Most)
	}
	if p.Exact {
		had.Most = min(had.Most, minus(p.Seq, began))
	}
	if o.IsMirror() && !o.hasOwnConsumer() && c.StartSeq > 0 {
		had.Least = minus(state.Messages, minus(began, state.DroppedUpTo()))
	} else if broughtAll(o, c) {
		had.Least = state.Messages
	}
	*d = Delivery{
		Name: c.Name, Created: c.Created, StartSeq: c.StartSeq, LeftOut: d.LeftOut,
		SentBy: snapshot.Earlier(c.Clock.Answered, c.Clock.Local(c.LastSent).Latest), Owed: Bounds{c.Sent, c.Sent}.less(had),
	}
	// The server starts a source that is added to an old stream at that stream's last timestamp.
	if c.StartTime > o.Link.StartTime && len(c.Filters) == 0 && !o.hasOwnConsumer() && p.Seq == 0 {
		d.LeftOut = minus(c.Reached, c.Sent)
	}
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

func (d *Delivery) advance(c *snapshot.SyncConsumer, p *Position, sent uint64, stored Bounds) {
	d.Owed = d.Owed.plus(Bounds{sent, sent}).less(stored)
	if sent == 0 {
		return
	}
	d.SentBy = c.Clock.Answered
	if p.Exact && p.Seq <= d.Reached {
		d.Owed.Least = max(d.Owed.Least, sent)
	}
}

func (d *Delivery) record(o *Observation, c *snapshot.SyncConsumer, p *Position) {
	d.Unfiltered, d.Stored = len(c.Filters) == 0, p.Stored
	d.Sent, d.Reached, d.Passed, d.Drained = c.Sent, c.Reached, c.Reached, c.Pending == 0
	// One that is cut off has nothing pending either, once the origin has dropped it all.
	if overtaken := !c.Durable && c.First > c.Reached+1; overtaken {
		d.Drained = false
	}
	if d.Drained && !d.Unfiltered {
		// `num_pending` can trail the newest message by a moment, so go no further than the earlier reading.
		d.Passed = max(d.Passed, min(c.Head, o.Origin.State.LastSeq))
	}
	// Messages that were sent twice must not stay owed.
	room := minus(c.Reached, p.Seq)
	d.Owed = Bounds{min(d.Owed.Least, room), min(max(d.Owed.Least, d.Owed.Most), room)}
}

// hasArrived reports whether the copy has all that the consumer had sent at its last reading.
func (d *Delivery) hasArrived(o *Observation, p *Position, owed Bounds, live Liveness) bool {
	if owed.Most == 0 || p.Seq >= d.Reached {
		return true
	}
	// The count allows it, and contact that stored nothing was a heartbeat, which queues behind the messages.
	heard := lastContact(o).Earliest
	return owed.Least == 0 && live >= Alive && o.refusal() == Accepts && heard > d.SentBy && heard > p.WroteBy
}

// keepsPace stands in for hasArrived on a busy source with no position, which never shows a heartbeat.
func (d *Delivery) keepsPace(o *Observation, p *Position, owed Bounds, sent uint64, stored Bounds, live Liveness) bool {
	draining := o.Lag() > sent || o.soleWriter() && stored.Least > sent+d.Owed.Least
	return !p.Exact && owed.Least == 0 && stored.Most > 0 && !draining &&
		live >= Alive && o.refusal() == Accepts && lastContact(o).Earliest > d.SentBy
}

// sentSinceLastWrite doubts a heartbeat, which on a slow link may be older than the last message sent.
func sentSinceLastWrite(o *Observation, c *snapshot.SyncConsumer, p *Position, owed Bounds) bool {
	if owed.Most == 0 {
		return false
	}
	if newest := o.Copy.State.LastTime; o.IsMirror() {
		return c.Created < newest && c.LastSent.Sub(newest) > time.Second
	}
	return surelyAfter(c.Clock.Local(c.LastSent).Earliest, p.WroteBy, o.Now)
}
