package evidence

import (
	"cmp"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

const (
	// usualHeartbeat is that of the server's own sync consumers. From 2.15.4, one that a user made may have slowestHeartbeat.
	usualHeartbeat, slowestHeartbeat = time.Second, time.Minute
	// On a link that is well, `active` passes the heartbeat by at most heartbeatJitter. silenceMargin more is no contact.
	heartbeatJitter, silenceMargin = 500 * time.Millisecond, 2 * time.Second
	// Two contacts less than closestHeartbeats apart may be one retry, and less than closestRetries apart cannot be two.
	closestHeartbeats = 800 * time.Millisecond
	closestRetries    = 4 * time.Second
)

// Liveness says whether the copy hears from its origin.
type Liveness int

// Liveness, from the worst to the best.
const (
	// NotRead is for a link whose leader was not read.
	NotRead Liveness = iota
	Silent
	// Retrying is a fresh `active` that is only the server trying again.
	Retrying
	// Returning is contact after a silence, which has not held long enough to be believed.
	Returning
	Alive
	// Steady is Alive, with no heartbeat missed.
	Steady
)

// Lost reports whether the link is known to be without contact.
func (l Liveness) Lost() bool { return l >= Silent && l <= Returning }

// Contact answers whether the link is alive. A retry resets `active` too, so contact that was lost
// is believed again only once messages move or it has held for a while.
type Contact struct {
	Liveness Liveness
	// Relapses counts the times that it fell silent again before it was believed.
	Relapses       int
	SteadySince    snapshot.Instant
	SteadyReadings int
	PathWasDown    bool
	// Heartbeat is that of a sync consumer that the user made, once it has been read.
	Heartbeat time.Duration
}

// lastContact is not known if there has been none since the copy's leader took over.
func lastContact(o *Observation) snapshot.Span {
	if o.Status == nil || !o.Status.Active.Known {
		return snapshot.Span{}
	}
	active, read := o.Status.Active.Value, o.Copy.Clock.Window
	return snapshot.Span{Earliest: read.Asked.Add(-active), Latest: read.Answered.Add(-active)}
}

// next takes in a reading from the copy's leader.
func (c Contact) next(o *Observation, movement Movement) Contact {
	if o.hasOwnConsumer() {
		consumer, twins := o.syncConsumer()
		if twins > 0 {
			c.Heartbeat = cmp.Or(consumer.Heartbeat, usualHeartbeat)
		}
	}
	heartbeat := c.awaitedHeartbeat(o)
	longestPause := heartbeat + heartbeatJitter
	heard := o.Status != nil && o.Status.Active.Known && o.ErrorCode() != snapshot.CodeStreamNotFound &&
		o.Status.Active.Value < min(heartbeat+silenceMargin, max(o.CriticalAfter, longestPause))
	// A 2.10 source retries on a tick that gathers can fall in step with, so `active` may never show the cut.
	// Messages that keep coming overrule that: they have another way.
	hasOtherWay := movement == Moved && c.PathWasDown
	onlyRetries := o.PathDown && !o.IsMirror() && !hasOtherWay
	// While its way was down, that it fell silent again is no news.
	wasOnTrial := c.Liveness > Silent && c.Liveness.Lost() && !c.PathWasDown
	c.PathWasDown = o.PathDown
	steady := heard && !onlyRetries && o.Status.Active.Value <= longestPause
	if steady {
		c.SteadySince, c.SteadyReadings = snapshot.Earlier(c.SteadySince, lastContact(o).Latest), c.SteadyReadings+1
	} else {
		c.SteadySince, c.SteadyReadings = 0, 0
	}
	believed := !c.Liveness.Lost() || movement == Moved || c.hasHeld(o)

	switch {
	case !heard:
		if wasOnTrial {
			c.Relapses++
		}
		c.Liveness = Silent
	case onlyRetries, !believed && c.Relapses > 0, !believed && !steady:
		c.Liveness = Retrying
	case !believed:
		c.Liveness = Returning
	case steady:
		c.Liveness, c.Relapses = Steady, 0
	default:
		c.Liveness, c.Relapses = Alive, 0
	}
	return c
}

// awaitedHeartbeat allows for a slow one only while nothing else shows that the link is broken.
func (c Contact) awaitedHeartbeat(o *Observation) time.Duration {
	if !o.hasOwnConsumer() || o.PathDown || o.ErrorCode() != 0 {
		return usualHeartbeat
	}
	return cmp.Or(c.Heartbeat, slowestHeartbeat)
}

// hasHeld tells heartbeats from retries: by two that came too close together, or else by the number of
// readings, since gathers can fall in step with retries.
func (c Contact) hasHeld(o *Observation) bool {
	held := lastContact(o).Earliest.Since(c.SteadySince)
	if held < closestHeartbeats {
		return false
	}
	return held < closestRetries || c.SteadyReadings >= 2+min(c.Relapses, 2)
}

// silentSince is a time since which a Silent link is proven to have had no contact.
func silentSince(o *Observation, life Life) snapshot.Instant {
	if o.Status == nil {
		return 0
	}
	if o.Status.Active.Known {
		return lastContact(o).Latest
	}
	// An `active` of -1 means no contact since this leader took over. That was after each of these times.
	stream := o.Copy
	since, told := life.Born, false
	if host := stream.Host(); host != nil && host.Uptime.Known {
		since, told = max(since, stream.Clock.Answered.Add(-host.Uptime.Value)), !stream.Replicated
	}
	if stream.LeaderSince.Known() {
		since, told = max(since, stream.By(stream.LeaderSince)), true
	}
	// The silence cannot be older than the link's newest message, which in a mirror has the origin's stamp.
	switch probe := o.probe(); {
	case !o.IsMirror() && o.soleWriter():
		since = max(since, stream.Clock.Local(stream.State.LastTime).Latest)
	case !o.IsMirror() && probe.Exact:
		since = max(since, stream.Clock.Local(probe.Stored.Time).Latest)
	case o.Origin != nil && endsWithAMessage(o):
		since = max(since, o.Origin.Clock.Local(stream.State.LastTime).Latest)
	}
	// If the server does not say when this leader took over, assume that it just did. Only a cold start
	// has nothing better to go by than the times above.
	if !told && life.WatchedSince < stream.Clock.Answered {
		return 0
	}
	return since
}
