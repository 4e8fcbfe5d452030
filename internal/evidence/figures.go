package evidence

import (
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

func syncRate(o *Observation, link *standing) snapshot.Maybe[float64] {
	if link.progress.isFirst() {
		return snapshot.Maybe[float64]{}
	}
	passed := link.progress.passed
	if o.soleWriter() && !link.filtered {
		passed = passed.Or(snapshot.Known(link.progress.stored.Most))
	}
	seconds := o.Copy.Clock.Answered.Since(link.progress.readBefore).Seconds()
	if !passed.Known || seconds == 0 {
		return snapshot.Maybe[float64]{}
	}
	return snapshot.Known(float64(passed.Value) / seconds)
}

// countBehind goes by sequences where they subtract, and else by the sync consumer or a probe.
func countBehind(o *Observation, link *standing, covered cover) snapshot.Maybe[uint64] {
	origin, next := &o.Origin.State, probedLacking(o, covered)
	placed := link.position.Exact || o.IsMirror()
	switch {
	case placed && covered.furthest.Known && !link.filtered:
		return snapshot.Known(min(minus(origin.LastSeq, covered.upTo), origin.Messages))
	case link.sync.read && link.filtered, link.sync.read && next.Seq == 0:
		return snapshot.Known(link.sync.behind)
	case next.Seq > 0:
		return snapshot.Known(min(origin.LastSeq-next.Seq+1, origin.Messages))
	default:
		return snapshot.Maybe[uint64]{}
	}
}

// behindIs says whether a count of lacking messages is only a bound.
func behindIs(o *Observation, link *standing, behind uint64) verdict.Bound {
	switch {
	case behind == 0 || o.Origin == nil:
		return verdict.Exactly
	case link.sync.read && behind == link.sync.behind && !link.position.Exact:
		// What is in transit may be left out.
		return verdict.AtLeast
	case link.sync.read && behind == link.sync.behind:
		return verdict.Exactly
	case link.filtered, o.Origin.State.Deleted() > 0, o.startsAfter(o.Origin.State.FirstTime), !o.LeaderWasRead():
		return verdict.AtMost
	default:
		return verdict.Exactly
	}
}

// droppedCount counts the messages past the position that the origin no longer holds.
func droppedCount(o *Observation, link *standing, covered cover, found Gap) snapshot.Maybe[uint64] {
	switch {
	case found == CaughtUp, o.droppedAfter(covered.upTo) == 0:
		return snapshot.Known[uint64](0)
	case o.originReplaces():
		// Nothing tells a value that retention removed from one that was replaced.
		return snapshot.Maybe[uint64]{Known: !o.mayHaveDroppedAfter(covered.upTo)}
	case link.filtered, !link.position.Exact && !o.IsMirror():
		return snapshot.Maybe[uint64]{}
	default:
		return snapshot.Known(o.droppedAfter(covered.upTo))
	}
}

// historyGap counts what the origin still holds from before the copy's oldest message.
func historyGap(o *Observation, link *standing, covered cover, delivery *Delivery, missing uint64) snapshot.Maybe[uint64] {
	state, origin := &o.Copy.State, &o.Origin.State
	switch {
	case !o.LeaderWasRead():
		return snapshot.Maybe[uint64]{}
	case origin.Messages == 0:
		return snapshot.Known[uint64](0)
	case o.IsMirror():
		// Under a filter, the sequences before the copy's first may not match.
		before := minus(min(state.DroppedUpTo(), origin.LastSeq), origin.DroppedUpTo())
		if before > 0 && link.filtered {
			return snapshot.Maybe[uint64]{}
		}
		return snapshot.Known(before)
	case link.filtered:
		return snapshot.Maybe[uint64]{}
	}
	var leftOut uint64
	if delivery != nil {
		leftOut = min(minus(delivery.LeftOut, origin.DroppedUpTo()), origin.Messages)
	}
	// A source's sequences are its own, so only a count shows it. Other writers can hide some or all of it.
	count := max(leftOut, minus(passedAndNotHeld(o, link, covered), missing))
	countable := o.soleWriter() && link.position.Exact
	return snapshot.Maybe[uint64]{Value: count, Known: count > 0 || countable}
}

// gapMayBeDuplicates is for a source whose count is short, though nothing shows that it started late or has dropped its oldest.
func gapMayBeDuplicates(o *Observation, delivery *Delivery) bool {
	startedLate := delivery != nil && delivery.LeftOut > 0
	hasStart := o.beforeStart() > 0 || o.startsAfter(o.Origin.State.FirstTime)
	return o.dropsDuplicates() && !startedLate && !hasStart && !o.hasOwnConsumer() && o.Copy.State.FirstSeq <= 1
}
