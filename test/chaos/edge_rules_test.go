package chaos_test

import (
	"slices"
	"time"
)

// These rules are the table of severities in docs/fleet.md.

// After a return the server waits to retry: about as long as the edge was away, within these bounds.
const firstRetry, longestRetry = 20 * time.Second, 150 * time.Second

// lastAbsence is the latest fault before a time that took away an edge with an allowance.
func (f *feed) lastAbsence(before time.Time) (last fault, found bool) {
	for _, one := range f.faults {
		if f.allowance > 0 && one.edges != nil && one.from.Before(before) {
			last, found = one, true
		}
	}
	return last, found
}

// mustBeQuiet reports whether the edge is surely within its allowance, or has surely just returned from such an absence.
func (m *moment) mustBeQuiet(f *feed) bool {
	absence, found := f.lastAbsence(m.gather.to)
	// A gather that began earlier may have read the edge before it went.
	if !found || !absence.severs || absence.from.After(m.gather.from) {
		return false
	}
	away := min(m.gather.to.Sub(absence.from), absence.to.Sub(absence.from))
	// The collector counts from the last gather or heartbeat that it had from the edge.
	if away >= f.allowance-m.interval-heartbeat {
		return false
	}
	back := m.gather.to.Sub(absence.to)
	if back <= 0 {
		return true
	}
	// Trouble that began after the link had recovered is timed as any other is.
	stillWaiting := f.trouble(m.gather.to) > back
	knowsOfIt := m.hasState || m.firstSeen.Before(absence.to)
	return stillWaiting && knowsOfIt && back < min(away, longestRetry)+m.threshold-heartbeat
}

// mayBeQuiet reports whether the edge may seem to be within its allowance, or to have just returned.
func (m *moment) mayBeQuiet(f *feed) bool {
	absence, found := f.lastAbsence(m.gather.to)
	if !found {
		return false
	}
	if absence.to.Before(m.gather.to) {
		retriedBy := absence.to.Add(min(firstRetry+absence.to.Sub(absence.from), longestRetry))
		return m.twoAgo.Sub(retriedBy) < m.threshold
	}
	since := absence.from
	if !m.hasState && m.firstSeen.After(since) {
		since = m.firstSeen
	}
	return m.twoAgo.Sub(since) < f.allowance
}

// shortOfHeadroom reports whether the edge's limits may seem about to drop a message that has not come.
func (m *moment) shortOfHeadroom(f *feed) bool {
	if m.headroom == 0 {
		return false
	}
	// The collector takes the first lacking message to be from just after it last saw the edge.
	soon := m.gather.to.Add(m.headroom + 2*m.interval + prompt)
	return slices.ContainsFunc(f.messages, func(one owed) bool {
		stillOwed := one.passedBy.IsZero() || one.passedBy.After(m.twoAgo)
		return stillOwed && !one.cameAtOnce() && !one.droppedAt.IsZero() && one.droppedAt.Before(soon)
	})
}

// checkForesight asks for an alarm in the last half of the headroom, from a collector that saw the edge's rate.
func (m *moment) checkForesight() []finding {
	aboutToGo := m.truth.lostAny(func(f *feed, lost *owed) bool {
		left, inViewUntil := lost.droppedAt.Sub(m.gather.from), lost.sent
		if absence, found := f.lastAbsence(lost.sent); found && absence.to.After(lost.sent) && !m.hasState {
			inViewUntil = absence.from
		}
		return left > 0 && left < m.headroom/2 && inViewUntil.Sub(m.firstSeen) > settled
	})
	switch {
	case !aboutToGo:
		return nil
	case m.severity < warning:
		return []finding{nearLoss, unforeseen}
	default:
		return []finding{nearLoss}
	}
}
