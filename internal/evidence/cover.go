package evidence

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// longestTransit is how long a message that the origin has dropped may still be on its way over a
// link in steady contact.
const longestTransit = 30 * time.Second

// Cover is the origin sequence up to which the copy lacks nothing. It goes past the position where
// the origin holds nothing that the copy is owed.
type Cover struct {
	UpTo uint64
	// Since WaitingSince the origin has held nothing owed up to Waiting. Some of those sequences
	// have vanished, so only contact after that time shows that no message is on its way.
	Waiting      uint64
	WaitingSince snapshot.Instant
}

// reach is how far the origin's side says that nothing is owed, in one gather.
type reach int

const (
	// short leaves sequences that may be owed.
	short reach = iota
	// nothingHeld is an origin that holds nothing owed, but may have sent what it has dropped.
	nothingHeld
	// presumed is that, over a link in steady contact that brings nothing.
	presumed
	complete
)

// vanishing is what can have become of the origin's sequences past some point.
type vanishing int

const (
	allHeld vanishing = iota
	// deleted is by a user, or by a newer value.
	deleted
	dropped
)

func (o *Observation) vanishedAfter(seq uint64) vanishing {
	state := &o.Origin.State
	fromFront, holes := state.DroppedUpTo() > seq || o.probe().Overtaken, state.Deleted() > 0 && state.LastSeq > seq
	switch {
	case !fromFront && !holes:
		return allHeld
	case o.Origin.Config != nil && o.Origin.Config.Replaces, !fromFront && !o.originDropsAnywhere():
		return deleted
	default:
		return dropped
	}
}

// arrivedLate reports whether the copy has stored a message in a range that was taken to hold none.
func (v *Cover) arrivedLate(p *Position, s step) bool {
	return s.movement == Moved && s.stored.Least > 0 && p.Exact && p.Seq <= v.UpTo
}

// follow takes in what the copy itself shows. Any replica of a mirror shows that it has come so far.
func (v *Cover) follow(o *Observation, p *Position) uint64 {
	v.UpTo = max(v.UpTo, p.Seq, o.beforeStart())
	if o.IsMirror() {
		v.UpTo = max(v.UpTo, o.Copy.State.LastSeq)
	}
	return v.UpTo
}

// extend takes in what the origin's side shows.
func (v *Cover) extend(c *comparison) reach {
	origin := &c.Origin.State
	if c.startsAfter(origin.LastTime) {
		v.UpTo = max(v.UpTo, origin.LastSeq)
	}
	switch {
	case v.UpTo >= origin.LastSeq:
		return complete
	case !c.LeaderWasRead(), c.holdsLacking():
		return short
	}

	vanished, clearUpTo := c.vanishedAfter(v.UpTo), nothingOwedUpTo(c.Observation)
	working := c.live >= Alive && c.refusal() < Full
	if vanished == allHeld && c.live >= Alive || c.sync.drained && working {
		v.UpTo = max(v.UpTo, c.sync.arrivedUpTo)
	}
	if vanished == allHeld {
		v.UpTo = max(v.UpTo, clearUpTo)
	}

	// On a link that is behind, a message that arrives says nothing of those that follow it.
	quiet := c.live == Steady && (vanished == deleted || c.step.movement != Moved && !c.mayBeInTransit())
	waited := vanished == deleted || c.Now.Since(v.WaitingSince) >= longestTransit
	mayWait := working && !c.sync.lackingSince.Known() && (vanished == deleted || c.probe().Next.Seq == 0)
	if !mayWait {
		v.Waiting = 0
	} else if quiet && waited && lastContact(c.Observation).Earliest > v.WaitingSince {
		v.UpTo = max(v.UpTo, v.Waiting)
	}

	switch {
	case v.UpTo >= origin.LastSeq:
		return complete
	case clearUpTo < origin.LastSeq || !mayWait:
		return short
	case v.Waiting <= v.UpTo:
		v.Waiting, v.WaitingSince = origin.LastSeq, c.Origin.Clock.Answered
	}
	if quiet {
		return presumed
	}
	return nothingHeld
}

// mayBeInTransit is for an unfiltered link with no position, or no past, to count from. It is owed every
// message that the origin accepts, so a pause proves nothing until a heartbeat has followed the last of them.
func (c *comparison) mayBeInTransit() bool {
	head := &c.Timeline.Samples[len(c.Timeline.Samples)-1]
	uncounted := !c.position.Exact || !c.step.readBefore.Known()
	return !c.filtered && uncounted && lastContact(c.Observation).Earliest <= max(head.By, c.position.WroteBy)
}

// nothingOwedUpTo is the sequence up to which the origin holds nothing that the copy lacks.
func nothingOwedUpTo(o *Observation) uint64 {
	origin, probe := &o.Origin.State, o.probe()
	switch {
	case origin.Messages == 0, probe.Searched && probe.Next.Seq == 0:
		return origin.LastSeq
	case probe.Searched:
		return probe.Next.Seq - 1
	default:
		return 0
	}
}
