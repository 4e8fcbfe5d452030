package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// shortestStall is the least time without a message that is more than the gap between two.
const shortestStall = time.Second

// judge fills in a link's own verdict, without regard to what its origin copies.
func (r *Round) judge(l *link, seen *Assessment) {
	l.limits = r.policy.with(l.config, l.override)
	l.followEpoch()
	if l.led() {
		l.readProgress()
		l.readContact()
		l.checkHistory()
		l.countSkipped()
	}
	if l.stream != nil {
		l.measure()
		l.checkCount()
		l.excuseDoubt()
		if l.inFlightUpTo > 0 && (l.proof.covered >= l.inFlightUpTo || l.gap.nearlyRecent || l.progress.moved && !l.gap.lacking) {
			// The gap was only messages on their way, so the link was well when it was seen.
			l.troubleSince, l.trend, l.inFlightUpTo = time.Time{}, trend{}, 0
		}
	}

	originMissing := r.originGone(l) || l.errorCode() == codeStreamNotFound && (l.origin == nil || l.origin.stream == nil)
	state := r.state(l, originMissing)
	l.runTroubleClock(state)
	l.severity = l.severityOf(state, originMissing)

	v := l.verdict
	l.fillFigures(state)
	v.State, v.Severity = state, l.severity
	if l.skippedRecently() {
		v.Severity = max(v.Severity, Warning)
	}
	if v.State == Fresh && v.Severity == OK {
		l.unprovenSince = time.Time{}
		return
	}
	l.unprovenSince = earlier(l.unprovenSince, l.now)
	v.Since = age(l.now, l.troubleSince)
	if l.troubleSince.IsZero() {
		v.Since = age(l.now, l.unprovenSince)
	}
	r.explain(l, seen, originMissing)
}

// state applies the rules in order: the first that fits decides.
func (r *Round) state(l *link, originMissing bool) State {
	switch {
	case l.divergence != nil && l.stream != nil:
		return Diverged
	case l.stream == nil && l.where.leaderless(r.snap, l.key.Copy.Name), l.stream != nil && l.stream.Role == snapshot.Leaderless:
		return NoLeader
	case !l.led():
		return Unobserved
	case originMissing:
		return Disconnected
	case l.refuses() && l.gap.lacking && !l.progress.moved:
		// A copy that refuses messages also drops its consumer, which would pass for a cut.
		return Stalled
	case l.contact.lost:
		return Disconnected
	case l.gap.level, l.gap.holdsPrevious && l.progress.moved:
		return Fresh
	case !l.gap.lacking:
		return Unverified
	}

	if l.gap.behind.Known || l.lag() > 0 {
		size := l.gap.behind
		l.trend.add(l.now, firstKnown(size, snapshot.Known(l.lag())).Value, !size.Known, l.limits.WarningAfter)
	}
	switch {
	case l.standsStill():
		return Stalled
	case l.trend.notShrinking() && !l.firstSync():
		return FallingBehind
	default:
		return CatchingUp
	}
}

// standsStill tells a stall from a pause, for a link that lacks something.
func (l *link) standsStill() bool {
	p := &l.progress
	if p.moved {
		return false
	}
	if p.readings == 1 {
		// With one reading, a stall shows as an old lacking message that the copy is not working towards.
		idle := l.lag() == 0 || !l.isMirror() && age(l.now, p.wroteBy) >= silence
		return idle && l.lackingFor() >= silence
	}
	allowance := shortestStall
	if p.movedInTrouble {
		allowance = max(allowance, l.limits.CriticalAfter)
	}
	lackingSince := l.proof.lackingSince
	if l.gap.byLag {
		lackingSince = l.trend.anchor.at
	}
	// A verdict of one reading stands until the copy is seen to move.
	return age(l.now, later(p.movedAt, lackingSince)) >= allowance || l.stalled
}

// lackingFor is the proven age of a lacking message, which is no older than the link.
func (l *link) lackingFor() time.Duration {
	return min(age(l.now, earlier(l.proof.lackingSince, l.gap.overdueSince)), age(l.now, l.born))
}

// firstSync reports whether the link is still copying what the origin had when the link was made.
func (l *link) firstSync() bool {
	// An old source's bound is too loose to tell.
	return !l.everFresh && l.proof.heldAt.Before(l.born) && (l.young || l.isMirror() && !l.filtered() && l.stream != nil && l.proof.dated)
}

// runTroubleClock starts, backdates or resets the link's one clock.
func (l *link) runTroubleClock(state State) {
	l.stalled = state == Stalled
	switch state {
	case Fresh, Unverified:
		l.troubleSince, l.wellAt, l.trend = time.Time{}, l.now, trend{}
		l.progress.movedInTrouble, l.inFlightUpTo = false, 0
		if state == Fresh {
			l.everFresh = true
		} else {
			l.unverifiedAt = l.now
		}
	case Unobserved:
	default:
		l.inFlightUpTo = 0
		if !l.trend.lasted() && state == CatchingUp && l.origin.current() && l.lackingFor() < silence {
			l.inFlightUpTo = l.origin.latest.LastSeq
		}
		since := earlier(l.now.Add(-l.lackingFor()), l.silentSince())
		l.troubleSince = earlier(l.troubleSince, later(since, l.born))
		l.progress.movedInTrouble = l.progress.movedInTrouble || state.behind() && l.progress.moved
	}
}
