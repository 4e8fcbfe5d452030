package evidence

import "github.com/natslag/natslag/internal/snapshot"

// nextRecoveryPoint moves the point as late as the origin's samples and timestamps allow. A delete
// does not move it: it counts from the first message that the copy lacks, held or not.
func nextRecoveryPoint(at snapshot.Instant, o *Observation, link *standing, covered cover) snapshot.Instant {
	if o.Timeline == nil {
		return at
	}
	held, ahead := o.Timeline.split(covered.upTo)
	if held != nil {
		at = max(at, held.Until)
	}
	if len(ahead) == 0 {
		return at
	}
	next := covered.upTo + 1
	if ahead[0].Head == next {
		at = max(at, ahead[0].After)
	}
	if o.Origin == nil {
		return at
	}
	acceptedAfter := func(seq uint64, stamp snapshot.Stamp) {
		earliest := o.acceptedAt(seq, stamp).Earliest
		if earliest <= ahead[0].By {
			at = max(at, earliest)
		}
	}
	// A message that may have been copied, or may not match, would give only the origin's age.
	if covered.furthest == snapshot.Known(covered.upTo) {
		origin, probed := &o.Origin.State, o.probe().Next
		if !link.filtered && origin.Messages > 0 && origin.FirstSeq == next {
			acceptedAfter(next, origin.FirstTime)
		}
		if probed.Seq == next {
			acceptedAfter(next, probed.Time)
		}
	}
	if held == nil && endsWithAMessage(o) {
		acceptedAfter(o.Copy.State.LastSeq, o.Copy.State.LastTime)
	}
	return at
}

// reportedRecoveryPoint is the remembered point, unless the link's state calls for another.
func (m *Memory) reportedRecoveryPoint(o *Observation, covered cover, found Gap, history HistoryMatch) snapshot.Instant {
	switch {
	case history == Diverged:
		// What the copy lacked of the old history is lost, and that heals no time.
		return snapshot.Earlier(m.Identity.Conflict.CompleteAt, historyBegan(o))
	case found == CaughtUp:
		return caughtUpAt(o, covered)
	case !m.Position.Exact && m.Delivery == nil && m.Position.WroteBy > m.RecoveryPoint:
		// The link has stored messages that nothing places, so the point would only show how long that has been so.
		return 0
	default:
		return m.RecoveryPoint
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
	copiedIt := originHoldsIt && o.Link != nil && !o.Link.Filtered()
	return mirror.Deleted() == 0 || copiedIt
}

// caughtUpAt is the recovery point of a copy that lacks nothing. If that is only presumed, what the
// origin sent and dropped since the last contact may not have arrived.
func caughtUpAt(o *Observation, covered cover) snapshot.Instant {
	heard := lastContact(o).Earliest
	if covered.proof == nothingComing && o.Timeline.newest().By > heard && o.removalAfter(covered.upTo) == dropped {
		return heard
	}
	return o.Now
}

// historyBegan is the recovery point of a copy that holds another history, and so may lack all of this one.
func historyBegan(o *Observation) snapshot.Instant {
	if o.Origin == nil || o.Origin.State.FirstSeq != 1 {
		return 0
	}
	return o.acceptedAt(1, o.Origin.State.FirstTime).Earliest
}
