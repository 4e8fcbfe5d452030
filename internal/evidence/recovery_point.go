package evidence

import "github.com/natslag/natslag/internal/snapshot"

// RecoveryPoint is a time by which the origin had accepted nothing that the copy has yet to cover.
// A delete does not move it: it counts from the first such message, held or not.
type RecoveryPoint struct{ At snapshot.Instant }

// update moves the point as late as the origin's samples and timestamps allow.
func (r *RecoveryPoint) update(c *comparison) {
	held, ahead := c.Timeline.split(c.covered)
	if held != nil {
		r.At = max(r.At, held.Until)
	}
	if len(ahead) == 0 {
		return
	}
	next := c.covered + 1
	if ahead[0].Head == next {
		r.At = max(r.At, ahead[0].After)
	}
	if c.Origin == nil {
		return
	}
	acceptedAfter := func(seq uint64, stamp snapshot.Stamp) {
		if earliest := c.acceptedAt(seq, stamp).Earliest; earliest <= ahead[0].By {
			r.At = max(r.At, earliest)
		}
	}
	// A message that may have been copied, or may not match, would give only the origin's age.
	furthest, bounded := c.furthest()
	if origin := &c.Origin.State; bounded && furthest == c.covered {
		if !c.filtered && origin.Messages > 0 && origin.FirstSeq == next {
			acceptedAfter(next, origin.FirstTime)
		}
		if found := c.probe().Next; found.Seq == next {
			acceptedAfter(next, found.Time)
		}
	}
	if held == nil && endsWithAMessage(c.Observation) {
		acceptedAfter(c.Copy.State.LastSeq, c.Copy.State.LastTime)
	}
}

// endsWithAMessage reports whether a mirror's `last_ts` is the origin's own stamp. After skipped
// sequences it can be the copy's time of day.
func endsWithAMessage(o *Observation) bool {
	mirror, origin := &o.Copy.State, &o.Origin.State
	if !o.IsMirror() || mirror.Messages == 0 || mirror.LastTime > origin.LastTime {
		return false
	}
	originHoldsIt := origin.Deleted() == 0 && mirror.LastSeq > origin.DroppedUpTo()
	return mirror.Deleted() == 0 || originHoldsIt && o.Link != nil && !o.Link.Filtered()
}

// caughtUpAt is the recovery point of a copy that lacks nothing. If that is only presumed, what the
// origin sent and dropped since the last contact may not have arrived.
func caughtUpAt(c *comparison) snapshot.Instant {
	heard := lastContact(c.Observation).Earliest
	if head := &c.Timeline.Samples[len(c.Timeline.Samples)-1]; c.reach == presumed && head.By > heard && c.vanishedAfter(c.covered) == dropped {
		return heard
	}
	return c.Now
}

// historyBegan is the recovery point of a copy that holds another history, and so may lack all of this one.
func historyBegan(o *Observation) snapshot.Instant {
	if o.Origin == nil || o.Origin.State.FirstSeq != 1 {
		return 0
	}
	return o.acceptedAt(1, o.Origin.State.FirstTime).Earliest
}
