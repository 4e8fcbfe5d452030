package freshness

import "time"

const (
	// silence is an `active` that means no contact. Heartbeats come each second.
	silence = 3 * time.Second
	// heartbeat is the most that `active` shows on a link that is well.
	heartbeat = 1500 * time.Millisecond
)

// contact follows whether the copy hears from its origin. A retry resets `active` too, so contact
// that was lost is believed again only once messages move or it has held for a while.
type contact struct {
	// heard is what the last reading says by itself, and lost what the readings say together.
	heard, lost bool
	// relapses counts the times that it fell silent again before it was believed.
	relapses int
	// at is the earliest that the last contact can have been.
	at time.Time

	steadySince    time.Time
	steadyReadings int
}

func (l *link) readContact() {
	c, status := &l.contact, l.status
	wasHeard := c.heard
	limit := min(silence, max(l.limits.CriticalAfter, heartbeat))
	active := status != nil && status.Active.Known
	c.heard = active && status.Active.Value < limit && status.ErrorCode != codeStreamNotFound
	if active {
		c.at = l.stream.Clock.Asked.Add(-status.Active.Value)
	}
	if c.heard && status.Active.Value <= heartbeat {
		c.steadySince, c.steadyReadings = earlier(c.steadySince, l.now), c.steadyReadings+1
	} else {
		c.steadySince, c.steadyReadings = time.Time{}, 0
	}

	switch {
	case !c.heard && wasHeard && c.lost:
		c.relapses++
	case !c.heard && wasHeard:
		c.lost = true
		l.contactLosses++
	case !c.heard:
		c.lost = true
	case l.progress.moved || c.steady(l.now):
		c.lost, c.relapses = false, 0
	}
}

// steady asks more readings of a link that has relapsed: gathers can fall in step with its retries.
func (c *contact) steady(now time.Time) bool {
	return age(now, c.steadySince) >= silence && c.steadyReadings >= 2+min(c.relapses, 2)
}

// silentSince is a time since which the copy is proven to have had no contact.
func (l *link) silentSince() time.Time {
	if !l.led() || l.status == nil || l.contact.heard {
		return time.Time{}
	}
	if l.status.Active.Known {
		return l.stream.Clock.Answered.Add(-l.status.Active.Value)
	}
	// -1 is no contact since this leader took over, which is after each of these.
	since, told := later(l.born, l.wellAt), false
	if host := l.stream.Host(); host != nil && host.Uptime.Known {
		since, told = later(since, l.stream.Clock.Answered.Add(-host.Uptime.Value)), !l.stream.Replicated
	}
	if !l.stream.LeaderSince.IsZero() {
		since, told = later(since, onOwnClock(l.stream, l.stream.LeaderSince)), true
	}
	// Untold, the takeover may have been a moment ago. Only a cold start has nothing better to go by.
	if !told && l.watchedSince.Before(l.stream.Clock.Answered) {
		return time.Time{}
	}
	return since
}
