package evidence

import "github.com/natslag/natslag/internal/snapshot"

// Shortfall remembers how many messages the copy lacked, for a link whose sequences do not tell that.
type Shortfall struct {
	// Count is a least number, from when the link was at Seq and had stored at most Stored.
	Count, Seq, Stored uint64
}

// LastSeen is what an origin that is out of view had when it was last read.
type LastSeen struct {
	At   snapshot.Instant
	Head uint64
	// Lacking is the least number of those messages that the copy still lacks. They lie past After.
	Lacking snapshot.Maybe[uint64]
	After   uint64
}

// Left is the least that the copy lacks still.
func (s *Shortfall) Left(p *Position) uint64 {
	return minus(s.Count, max(minus(p.Stored.Most, s.Stored), minus(p.Seq, s.Seq)))
}

// update takes in a gather in which both leaders were read.
func (s *Shortfall) update(c *comparison, found Gap) {
	var count uint64
	if c.sync.lackingSince.Known() {
		count = c.sync.behindAtLeast
	}
	if furthest, bounded := c.furthest(); bounded && c.probe().Next.Seq > furthest {
		count = max(count, 1)
	}
	// A sync consumer goes some seconds into a cut, and what it showed stays true unless messages are deleted.
	if found != CaughtUp && c.vanishedAfter(c.covered) != deleted {
		count = max(count, s.Left(c.position))
	}
	*s = Shortfall{count, c.position.Seq, c.position.Stored.Most}
}

func lastSeen(c *comparison, shortfall *Shortfall) *LastSeen {
	last := &c.Timeline.Latest
	seen := &LastSeen{At: last.Answered, Head: last.LastSeq, After: c.covered}
	if !c.LeaderWasRead() {
		return seen
	}
	furthest, bounded := c.furthest()
	if count := shortfall.Left(c.position); count > 0 || c.covered >= last.LastSeq {
		seen.Lacking = snapshot.Known(min(count, minus(last.LastSeq, c.covered)))
	}
	if bounded && !c.filtered && (c.position.Seq > 0 || !c.startsAfter(last.FirstTime)) {
		seen.After = max(c.covered, last.DroppedUpTo())
		seen.Lacking = snapshot.Known(max(seen.Lacking.Value, minus(last.LastSeq, max(furthest, seen.After)+last.Deleted())))
	}
	return seen
}
