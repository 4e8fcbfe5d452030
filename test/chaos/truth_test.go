package chaos_test

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// prompt is the longest that a message takes on a link that is well.
const prompt = time.Second

// publish is a message that its origin acknowledged.
type publish struct {
	id, subject string
	seq         uint64
	sent, acked time.Time
	// deleted is true once a user has asked to delete it.
	deleted bool
	// droppedAt is the earliest that the origin can have removed it. It is zero for never.
	droppedAt time.Time
	// unanswered has the ids of the publishes just before it that were not acknowledged.
	unanswered []string
}

// poll is an answer from a copy's leader.
type poll struct {
	asked, answered time.Time
	leader          string
	lastSeq         uint64
}

// fault is a span in which something was broken on purpose.
type fault struct {
	from, to time.Time
	// mayBeFrom is earlier than from if messages were slow by then.
	mayBeFrom time.Time
	// stream is empty unless the fault touches only that one.
	stream string
	// edges is nil unless the fault takes only those away.
	edges []string
	// severs is true if nothing at all passes between the sites, and slows if all does, but slowly.
	severs, slows bool
	// hidesOrigin is true if the origins may have no leader, and hidesSources if no probe can read a source's position.
	hidesOrigin, hidesSources bool
}

// period is a stretch of time.
type period struct{ from, to time.Time }

func (p period) overlaps(other period) bool {
	return p.from.Before(other.to) && other.from.Before(p.to)
}

// feed is the truth about one origin's messages in one copy, however many links lie between.
type feed struct {
	messages []owed
	// lost has those of the messages that the copy never held.
	lost  []*owed
	polls []poll
	// faults are those that can touch it.
	faults []fault
	// elections are the times at which a copy on the way had no leader.
	elections []period
	// wipes has, for each history that the origin lost, the last time at which it still had it.
	wipes []time.Time
	// Each of these is true if it is so for any link on the way. A shared copy has other writers.
	source, filtered, shared bool
	// replicated is true if the origin is.
	replicated bool
	// keepsAll is true if the origin never removed a message.
	keepsAll bool
	// allowance is the offline_for of the edge at either end.
	allowance time.Duration
}

// owed is a publish that a copy should come to hold.
type owed struct {
	*publish
	// lost is true if the copy never held it.
	lost bool
	// passedAt is the copy's sequence at which it held the message, or the next one that it did.
	passedAt uint64
	// passedBy is when a poll first showed that. It is zero for never.
	passedBy time.Time
}

func (m *owed) cameAtOnce() bool { return !m.passedBy.IsZero() && m.passedBy.Sub(m.sent) <= prompt }

// truth is all the feeds of one link. A copy of an aggregate has several.
type truth []*feed

func (t truth) any(is func(*feed) bool) bool { return slices.ContainsFunc(t, is) }

// oldestLacking is the first message that was acknowledged before a gather, and not passed after it.
// One that was lost counts until the copy passes it, or is in contact with nothing left to copy.
func (f *feed) oldestLacking(g period, started time.Time) *owed {
	at := sort.Search(len(f.polls), func(i int) bool { return !f.polls[i].asked.Before(g.to) })
	if at == len(f.polls) {
		return nil
	}
	first := sort.Search(len(f.messages), func(i int) bool { return f.messages[i].passedAt > f.polls[at].lastSeq })
	wiped := f.lastWipe(started)
	first = max(first, sort.Search(len(f.messages), func(i int) bool { return f.messages[i].acked.After(wiped) }))
	broken := slices.ContainsFunc(f.faults, func(one fault) bool { return one.from.Before(g.from) && one.to.After(g.to) })
	for i := first; i < len(f.messages) && f.messages[i].acked.Before(g.from); i++ {
		m := &f.messages[i]
		couldStillCome := broken && !m.deleted
		if !m.lost || couldStillCome {
			return &f.messages[first]
		}
	}
	return nil
}

func (t truth) oldestLacking(g period, started time.Time) (oldest *owed) {
	for _, f := range t {
		m := f.oldestLacking(g, started)
		if m == nil {
			continue
		}
		if oldest == nil || m.acked.Before(oldest.acked) {
			oldest = m
		}
	}
	return oldest
}

// trouble is the longest that the feed can have been unwell: since the last message that came at once
// if a slow one followed it, or else since the first fault after it.
func (f *feed) trouble(at time.Time) time.Duration {
	var well, since time.Time
	sent := sort.Search(len(f.messages), func(i int) bool { return f.messages[i].sent.After(at) })
	for _, m := range slices.Backward(f.messages[:sent]) {
		if !m.lost && m.cameAtOnce() {
			// On a throttled wire one message can come at once, between two that each gather finds lacking.
			if f.slowedAt(m.sent) {
				continue
			}
			well = m.sent
			if !since.IsZero() {
				since = well
			}
			break
		}
		since = m.sent
	}
	for _, one := range f.faults {
		touches := one.to.After(well) && one.from.Before(at)
		earlier := since.IsZero() || one.mayBeFrom.Before(since)
		if touches && earlier {
			since = one.mayBeFrom
		}
	}
	switch {
	case since.IsZero():
		return 0
	case since.Before(well):
		return at.Sub(well)
	default:
		return at.Sub(since)
	}
}

// worstTrouble is the most that any of the feeds had in a span.
func (t truth) worstTrouble(from, to time.Time) (worst time.Duration) {
	for _, f := range t {
		for at := to; !at.Before(from); at = at.Add(-100 * time.Millisecond) {
			worst = max(worst, f.trouble(at))
		}
	}
	return worst
}

// lostAny reports whether any of the feeds lost a message for which counts is true.
func (t truth) lostAny(counts func(*feed, *owed) bool) bool {
	return t.any(func(f *feed) bool {
		return slices.ContainsFunc(f.lost, func(m *owed) bool { return counts(f, m) })
	})
}

// lastWipe is the latest wipe before a time. It is zero if there was none.
func (f *feed) lastWipe(before time.Time) (last time.Time) {
	for _, at := range f.wipes {
		if at.Before(before) {
			last = at
		}
	}
	return last
}

func (f *feed) wipedBefore(at time.Time) bool { return !f.lastWipe(at).IsZero() }

// wipedSoonAfter reports whether the origin was wiped within a span of acknowledging a message.
func (f *feed) wipedSoonAfter(m *owed, span time.Duration) bool {
	return !f.lastWipe(m.acked.Add(span)).Before(m.acked)
}

// droppedOnTheWay reports whether a message, which the copy passed within the period, left its origin
// before a gather could see it arrive: it was slow, or a fault hid one end just after it.
func (f *feed) droppedOnTheWay(passed period, interval time.Duration) bool {
	return slices.ContainsFunc(f.messages, func(m owed) bool {
		hiddenUntil := f.hiddenUntil(period{m.passedBy, m.passedBy.Add(interval + prompt)})
		if m.droppedAt.IsZero() || m.cameAtOnce() && hiddenUntil.IsZero() {
			return false
		}
		// The messages beside it, which a filter leaves out, can go a moment sooner.
		dropped := m.droppedAt.Before(cmp.Or(hiddenUntil, m.passedBy).Add(interval + prompt))
		return dropped && m.passedBy.After(passed.from) && m.passedBy.Before(passed.to)
	})
}

// hiddenUntil gives the end of a fault that may hide the origin, or the position, within the period. It is zero if there is none.
func (f *feed) hiddenUntil(p period) time.Time {
	for _, one := range f.faults {
		hides := one.hidesOrigin || one.hidesSources && f.source
		if hides && p.overlaps(period{one.from, one.to}) {
			return one.to
		}
	}
	return time.Time{}
}

// jumpedBefore reports whether a source had, since a message and before a time, gone back to a new history's end.
func (f *feed) jumpedBefore(lost *owed, at time.Time) bool {
	var reached uint64
	for _, m := range f.messages {
		if m.lost {
			continue
		}
		if m.seq < reached && m.sent.After(lost.sent) {
			return f.source && !m.passedBy.IsZero() && m.passedBy.Before(at)
		}
		reached = m.seq
	}
	return false
}

// electedIn reports whether a copy on the way was without a leader at some time in the period.
func (f *feed) electedIn(p period) bool { return slices.ContainsFunc(f.elections, p.overlaps) }

// severedThrough reports whether nothing could pass between the sites for the whole period.
func (f *feed) severedThrough(p period) bool {
	return slices.ContainsFunc(f.faults, func(one fault) bool { return one.severs && one.from.Before(p.from) && one.to.After(p.to) })
}

// slowedAt reports whether the wire was throttled at a time.
func (f *feed) slowedAt(at time.Time) bool {
	return slices.ContainsFunc(f.faults, func(one fault) bool { return one.slows && one.from.Before(at) && one.to.After(at) })
}
