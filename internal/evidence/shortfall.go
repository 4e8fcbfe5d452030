package evidence

import "github.com/natslag/natslag/internal/snapshot"

// LastSeen is what an origin that is out of view had when it was last read.
type LastSeen struct {
	At   snapshot.Instant
	Head uint64
	// Lacking is the least number of those messages that the copy still lacks. They lie past After.
	Lacking snapshot.Maybe[uint64]
	After   uint64
}

// nextShortfall takes in a gather in which both leaders were read. left is what the copy lacked
// before, less all that it can have had since.
func nextShortfall(left uint64, o *Observation, link *standing, covered cover, found Gap) uint64 {
	var count uint64
	if link.sync.lackingSince.Known() {
		count = link.sync.behindAtLeast
	}
	if covered.furthest.Known && o.probe().Next.Seq > covered.furthest.Value {
		count = max(count, 1)
	}
	// A sync consumer goes some seconds into a cut, and what it showed stays true unless messages are deleted.
	if found != CaughtUp && o.removalAfter(covered.upTo) != deleted {
		count = max(count, left)
	}
	return count
}

func lastSeen(o *Observation, link *standing, covered cover, shortfall uint64) *LastSeen {
	last := &o.Timeline.Latest
	seen := &LastSeen{At: last.Answered, Head: last.LastSeq, After: covered.upTo}
	if !o.LeaderWasRead() {
		return seen
	}
	if shortfall > 0 || covered.upTo >= last.LastSeq {
		seen.Lacking = snapshot.Known(min(shortfall, minus(last.LastSeq, covered.upTo)))
	}
	owedAll := link.position.Seq > 0 || !o.startsAfter(last.FirstTime)
	if covered.furthest.Known && !link.filtered && owedAll {
		seen.After = max(covered.upTo, last.DroppedUpTo())
		bySequence := minus(last.LastSeq, max(covered.furthest.Value, seen.After)+last.Deleted())
		seen.Lacking = snapshot.Known(max(seen.Lacking.Value, bySequence))
	}
	return seen
}
