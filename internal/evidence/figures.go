package evidence

import (
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

func syncRate(c *comparison) snapshot.Maybe[float64] {
	if !c.step.readBefore.Known() {
		return snapshot.Maybe[float64]{}
	}
	passed := c.step.passed
	if c.soleWriter() && !c.filtered {
		passed = passed.Or(snapshot.Known(c.step.stored.Most))
	}
	seconds := c.Copy.Clock.Answered.Since(c.step.readBefore).Seconds()
	if !passed.Known || seconds == 0 {
		return snapshot.Maybe[float64]{}
	}
	return snapshot.Known(float64(passed.Value) / seconds)
}

// behindIs says whether a count of lacking messages is only a bound.
func behindIs(c *comparison, behind uint64) verdict.Bound {
	switch {
	case behind == 0 || c.Origin == nil:
		return verdict.Exactly
	case c.sync.read && behind == c.sync.behind && !c.position.Exact:
		// What is in transit may be left out.
		return verdict.AtLeast
	case c.sync.read && behind == c.sync.behind:
		return verdict.Exactly
	case c.filtered, c.Origin.State.Deleted() > 0, c.startsAfter(c.Origin.State.FirstTime), !c.LeaderWasRead():
		return verdict.AtMost
	default:
		return verdict.Exactly
	}
}

// droppedCount counts the messages past the position that the origin no longer holds.
func droppedCount(c *comparison, found Gap) snapshot.Maybe[uint64] {
	config := c.Origin.Config
	switch {
	case found == CaughtUp, c.droppedAfter(c.covered) == 0:
		return snapshot.Known[uint64](0)
	case c.originReplaces():
		// Only an age limit removes a value that was not replaced, and nothing tells the two apart.
		return snapshot.Maybe[uint64]{Known: config != nil && config.MaxAge == 0 && !config.MessageTTLs}
	case c.filtered, !c.position.Exact && !c.IsMirror():
		return snapshot.Maybe[uint64]{}
	default:
		return snapshot.Known(c.droppedAfter(c.covered))
	}
}

// historyGap counts what the origin still holds from before the copy's oldest message.
func historyGap(c *comparison, delivery *Delivery) snapshot.Maybe[uint64] {
	state, origin := &c.Copy.State, &c.Origin.State
	switch {
	case !c.LeaderWasRead():
		return snapshot.Maybe[uint64]{}
	case origin.Messages == 0:
		return snapshot.Known[uint64](0)
	case c.IsMirror():
		// Under a filter, the sequences before the copy's first may not match.
		if gap := minus(min(state.DroppedUpTo(), origin.LastSeq), origin.DroppedUpTo()); gap == 0 || !c.filtered {
			return snapshot.Known(gap)
		}
		return snapshot.Maybe[uint64]{}
	case c.filtered:
		return snapshot.Maybe[uint64]{}
	}
	var leftOut uint64
	if delivery != nil {
		leftOut = min(minus(delivery.LeftOut, origin.DroppedUpTo()), origin.Messages)
	}
	// A source's sequences are its own, so only a count shows it. Other writers can hide some or all of it.
	passed := minus(min(c.covered, origin.LastSeq), origin.DroppedUpTo()+origin.Deleted())
	held := state.Messages + c.position.LastSeq - state.LastSeq
	missing := max(leftOut, minus(passed, held))
	return snapshot.Maybe[uint64]{Value: missing, Known: missing > 0 || c.soleWriter() && c.position.Exact}
}
