package freshness

import (
	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// alarm is a link's trouble clock, with the verdict that it last gave.
type alarm struct {
	// State and Severity are the link's own, without what a loss adds. A chain adds to them only through joinedTo.
	State    verdict.State
	Severity verdict.Severity
	// TroubleSince runs through every state but fresh and unverified. WellAt is when one of those last stopped it.
	TroubleSince, WellAt snapshot.Instant
	// UnprovenSince is when the link last stopped being fresh and ok.
	UnprovenSince snapshot.Instant
	// EverFresh and Synced are true once the link has been proven, or has ended its first sync.
	EverFresh, Synced bool
	// MovedInTrouble makes a pause a pause, and not yet a stall.
	MovedInTrouble bool
	// Excused is true while a domain at one end is away with an allowance, and until the link has had time to
	// reconnect. No trouble before ClockFrom counts.
	Excused   bool
	ClockFrom snapshot.Instant
	Trend     trend
}

// next gives the alarm after one more gather.
func (a alarm) next(s *situation) alarm {
	a = a.withAllowance(s)
	if a.State.Behind() && s.Copy != nil && wasOnlyInFlight(s) {
		a.TroubleSince, a.Trend, a.MovedInTrouble = 0, trend{}, false
	}
	measured := s.Behind.Known || s.Lag() > 0
	if s.Gap.Lacks() && s.Contact >= evidence.Alive && measured {
		a.Trend.add(s.Now, s.Behind.Or(snapshot.Known(s.Lag())).Value, !s.Behind.Known, s.WarningAfter)
	}
	a.State = stateOf(s, &a)

	switch a.State {
	case verdict.Fresh, verdict.Unverified:
		a.TroubleSince, a.WellAt, a.Trend, a.MovedInTrouble = 0, s.Now, trend{}, false
		a.EverFresh = a.EverFresh || a.State == verdict.Fresh
		settled := s.Lag() == 0 && s.Now.Since(s.Life.Born) > s.WarningAfter
		a.Synced = a.Synced || a.EverFresh || settled
	case verdict.Unobserved:
	default:
		since := s.Now.Add(-s.lackingFor())
		if s.SilentSince.Known() {
			since = min(since, s.silenceBegan(a.WellAt))
		}
		a.TroubleSince = snapshot.Earlier(a.TroubleSince, max(since, s.Life.Born, a.ClockFrom))
		if a.State.Behind() && s.Movement == evidence.Moved {
			a.MovedInTrouble = true
		}
	}
	a.Severity = severityOf(s, &a)
	if a.Severity == verdict.Warning && s.shortOfHeadroom() {
		a.Severity = verdict.Critical
	}
	a.Severity = severityAllowing(s, &a, a.Severity)

	a.UnprovenSince = snapshot.Earlier(a.UnprovenSince, s.Now)
	if a.State == verdict.Fresh && !s.passedOver() {
		a.UnprovenSince = 0
	}
	return a
}

// joinedTo lets a link that is not running share an alarm upstream, which must not lapse when only that link recovers.
func (a alarm) joinedTo(upstream *alarm) alarm {
	running := a.State != verdict.Unobserved && !a.State.Broken()
	if running || upstream.Severity < verdict.Warning {
		return a
	}
	a.TroubleSince, a.Severity = snapshot.Earlier(a.TroubleSince, upstream.TroubleSince), max(a.Severity, upstream.Severity)
	return a
}

// wasOnlyInFlight reports whether the copy has closed the gap that it had at the gather before.
func wasOnlyInFlight(s *situation) bool {
	closed := s.Movement != evidence.Still && s.LeaderWasRead() && !s.Gap.Lacks()
	return s.Recency >= evidence.NearlyRecent || closed
}

// silenceBegan does not go back past a time at which the link was well, unless `active` itself says so.
func (s *situation) silenceBegan(wellAt snapshot.Instant) snapshot.Instant {
	if s.Status.Active.Known {
		return s.SilentSince
	}
	return max(s.SilentSince, wellAt)
}

// firstSync reports whether the link is still copying what the origin had when the link was made.
func (a *alarm) firstSync(s *situation) bool {
	// Only a mirror's timestamps can show that of a link that is not new.
	datedBeforeBirth := s.IsMirror() && s.Link != nil && !s.Link.Filtered() && s.RecoveryPoint.Known()
	shown := s.Life.Young || datedBeforeBirth
	return !a.Synced && s.RecoveryPoint < s.Life.Born && shown
}
