package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/verdict"
)

// severityOf takes an alarm that has this gather's state and clock, and the severity of the gather before.
func severityOf(s *situation, a *alarm) verdict.Severity {
	switch a.State {
	case verdict.Fresh:
		return verdict.OK
	case verdict.Diverged:
		return verdict.Critical
	case verdict.Unobserved:
		return max(verdict.Unknown, a.Severity)
	case verdict.Unverified:
		return severityUnverified(s, a)
	case verdict.CatchingUp, verdict.FallingBehind:
		return severityBehind(s, a)
	default:
		return severityBroken(s, a)
	}
}

func severityUnverified(s *situation, a *alarm) verdict.Severity {
	if a.overLagLimit(s) {
		return verdict.Critical
	}
	if a.Severity >= verdict.Warning && s.Dropped.Value > 0 {
		// What the origin has dropped is still on its way, or lost. Neither ends an alarm.
		return max(s.OnUnverified, verdict.Warning)
	}
	return s.OnUnverified
}

func severityBroken(s *situation, a *alarm) verdict.Severity {
	overdue := s.Now.Since(a.TroubleSince) >= s.Thresholds.CriticalAfter || a.overBudget(s) || a.overLagLimit(s)
	// Contact that has just come back may be real, so it raises no new alarm.
	returning := a.State == verdict.Disconnected && s.Beating && a.Severity < verdict.Critical
	raised := overdue && !returning
	if s.absence == originMissing || raised {
		return verdict.Critical
	}
	// A link that was a warning does not get better by breaking.
	return max(verdict.Unknown, min(a.Severity, verdict.Warning))
}

func severityBehind(s *situation, a *alarm) verdict.Severity {
	trouble, rpo := s.Now.Since(a.TroubleSince), recoveryPoint(s)
	rpo.Value = a.onTheClock(s, rpo.Value)
	// Otherwise the clock is from earlier trouble, and this may be no more than messages in flight.
	outdated := s.Recency == evidence.Outdated
	// An alarm that is on stays on while the copy is outdated, though one gather shows no trend.
	seenBefore := a.Trend.lasted() || a.Severity >= verdict.Warning
	stayedOutdated := outdated && seenBefore
	stillBehind := stayedOutdated || a.onTheClock(s, s.lackingFor()) >= s.WarningAfter
	// It was behind when first seen, and may have been for long enough to be a warning.
	undated := !rpo.Known && s.Gap == evidence.Lacking
	notJustInFlight := outdated || s.Lag() > 0
	looseBound := rpo.Value > s.WarningAfter && notJustInFlight
	mayBeOld := undated || looseBound
	switch {
	case a.overBudget(s) || a.overLagLimit(s):
		return verdict.Critical
	case trouble >= s.WarningAfter && stillBehind:
		return verdict.Warning
	case a.firstSync(s):
		return verdict.OK
	case s.RPOBudget > 0 && rpo.Value > s.RPOBudget, mayBeOld && !a.EverFresh:
		return verdict.Unknown
	case s.FirstReading && trouble >= s.Thresholds.CriticalAfter:
		// It would be critical if it were not moving, and one reading does not say.
		return verdict.Unknown
	case s.inDoubt(), s.Gap == evidence.LackingByLag:
		return s.OnUnverified
	default:
		return verdict.OK
	}
}

// relaxed reports whether the limits on age and count are off, as they are for a first sync that moves or has yet to start.
func (a *alarm) relaxed(s *situation) bool {
	underWay := a.State.Behind() || s.Now.Since(s.Life.Born) < s.WarningAfter
	return a.firstSync(s) && underWay
}

func (a *alarm) overBudget(s *situation) bool {
	if s.RPOBudget == 0 || a.relaxed(s) {
		return false
	}
	// The recovery point is only a bound, and a loose one must not turn an election into an alarm.
	atRisk := min(recoveryPoint(s).Value, s.Now.Since(a.TroubleSince))
	if a.State == verdict.Stalled && !a.WellAt.Known() {
		atRisk = min(recoveryPoint(s).Value, s.Now.Since(s.Life.Born))
	}
	brokenTooLong := a.State.Broken() && a.onTheClock(s, atRisk) > s.RPOBudget
	return brokenTooLong || a.onTheClock(s, s.lackingFor()) > s.RPOBudget
}

func (a *alarm) overLagLimit(s *situation) bool {
	if s.LagCritical == 0 || a.relaxed(s) {
		return false
	}
	// Within one gather, the two readings alone can be that far apart.
	const readingsApart = time.Second
	lasting := !a.State.Behind() || s.lackingFor() >= readingsApart
	countedOver := s.Gap.Lacks() && lasting && s.Behind.Value >= s.LagCritical
	return s.Lag() >= s.LagCritical || countedOver
}

func (s *situation) shortOfHeadroom() bool {
	return s.Headroom.Known && s.Headroom.Value < s.HeadroomCritical
}
