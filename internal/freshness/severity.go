package freshness

import "time"

// election is how long a routine one can keep a link from its origin.
const election = 10 * time.Second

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
	neverWell := l.wellAt.IsZero() || !l.everFresh && !l.gap.byLag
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
	case neverWell && l.recoveryPoint().Value > l.limits.WarningAfter && (!l.gap.recent || l.proof.dated && l.lag() > 0):
		// It was behind when first seen, and may have been for long enough to be a warning.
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
