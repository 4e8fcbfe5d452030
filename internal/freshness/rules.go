package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

const (
	// shortestStall is the least time without a message that is more than the gap between two.
	shortestStall = time.Second
	// election is how long a routine one can keep a link from its origin.
	election = 10 * time.Second
)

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
		l.excuseDoubt()
		if l.inFlightUpTo > 0 && (l.proof.covered >= l.inFlightUpTo || l.progress.moved && !l.gap.lacking) {
			// What started the clock has arrived, so it was never trouble.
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
	return min(age(l.now, l.proof.lackingSince), age(l.now, l.born))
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
		if l.troubleSince.IsZero() && state == CatchingUp && l.origin.current() && l.lackingFor() < silence {
			l.inFlightUpTo = l.origin.latest.LastSeq
		}
		since := earlier(l.now.Add(-l.lackingFor()), l.silentSince())
		l.troubleSince = earlier(l.troubleSince, later(since, l.born))
		l.progress.movedInTrouble = l.progress.movedInTrouble || state.behind() && l.progress.moved
	}
}

func (l *link) severityOf(state State, originMissing bool) Severity {
	trouble := age(l.now, l.troubleSince)
	switch state {
	case Fresh:
		return OK
	case Diverged:
		return Critical
	case Unobserved:
		return max(Unknown, l.severity)
	case Unverified:
		if l.overLagLimit(state) {
			return Critical
		}
		return l.limits.OnUnverified
	case CatchingUp, FallingBehind:
		return l.severityBehind(state, trouble)
	default:
	}
	// Contact that has just come back may be real, so it raises no new alarm.
	returning := state == Disconnected && l.contact.heard && l.contact.relapses == 0 && l.severity < Critical
	if originMissing || !returning && (trouble >= l.limits.CriticalAfter || l.overBudget(state) || l.overLagLimit(state)) {
		return Critical
	}
	// A link that was a warning does not get better by breaking.
	return max(Unknown, min(l.severity, Warning))
}

func (l *link) severityBehind(state State, trouble time.Duration) Severity {
	budget := l.limits.RPOBudget
	switch {
	case l.overBudget(state) || l.overLagLimit(state):
		return Critical
	case trouble >= l.limits.WarningAfter && (!l.gap.recent && l.trend.lasted() || l.lackingFor() >= l.limits.WarningAfter):
		// Otherwise the clock is from earlier trouble, and this may be no more than messages in flight.
		return Warning
	case l.firstSync():
		return OK
	case budget > 0 && l.recoveryPoint().Value > budget:
		return Unknown
	case l.progress.readings == 1 && trouble >= l.limits.CriticalAfter:
		// It would be critical if it were not moving, and one reading does not say.
		return Unknown
	case l.gap.byLag:
		return l.limits.OnUnverified
	default:
		return OK
	}
}

func (l *link) overBudget(state State) bool {
	budget := l.limits.RPOBudget
	if budget == 0 || l.firstSync() && (state.behind() || age(l.now, l.born) < l.limits.WarningAfter) {
		return false
	}
	if l.lackingFor() > budget {
		return true
	}
	// A bound that is loose, from a cold start or from time without proof, must not turn an election into an alarm.
	settled := l.proof.tight || state == Stalled || age(l.now, l.troubleSince) >= election
	return state.broken() && settled && min(l.recoveryPoint().Value, age(l.now, later(l.born, l.unverifiedAt))) > budget
}

func (l *link) overLagLimit(state State) bool {
	limit := l.limits.LagCritical
	// Within one gather, the two readings alone can be that far apart.
	counted := l.gap.lacking && (!state.behind() || l.lackingFor() >= shortestStall)
	return limit > 0 && !l.firstSync() && (l.lag() >= limit || counted && l.gap.behind.Value >= limit)
}

func (l *link) fillFigures(state State) {
	v := l.verdict
	v.Key, v.AccountName, v.Skipped, v.ContactLosses = l.key, l.accountName, l.skipped, l.contactLosses
	if l.status != nil {
		v.Reported, v.Lag, v.Active, v.ErrorCode = true, l.status.Lag, l.status.Active, l.status.ErrorCode
	}
	if l.stream != nil {
		v.RaftLag = l.stream.RaftLag
	}
	v.OriginRate, v.OriginByteRate = l.origin.rates()
	if state == Diverged {
		// Sequences of two histories do not subtract, but all of the new one may be lacking.
		if l.origin.current() {
			first, _ := l.origin.local(l.origin.latest.FirstTime)
			v.RPO = snapshot.Maybe[time.Duration]{Value: age(l.now, first), Known: !first.IsZero()}
		}
		return
	}
	v.Behind, v.RPO, v.SyncRate, v.HistoryGap = l.gap.behind, l.recoveryPoint(), l.syncRate(), l.historyGap()
	if state == Unverified && !l.gap.doubt {
		v.Behind = snapshot.Maybe[uint64]{}
	}
	if state == CatchingUp {
		v.CatchUp = l.trend.catchUp()
	}
	// At a cold start, a few messages in flight would otherwise show the age of the whole stream.
	if !l.gap.level && l.progress.readings == 1 && l.contact.heard && !state.broken() && !l.proof.tight && !l.proof.dated {
		v.RPO = snapshot.Maybe[time.Duration]{}
	}
}
