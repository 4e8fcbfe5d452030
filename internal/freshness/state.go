package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/verdict"
)

const (
	// shortestStall is the least time without a message that is more than the gap between two.
	shortestStall = time.Second
	// coldStall is the age of a lacking message at which one reading can show a stall.
	coldStall = 3 * time.Second
)

// situation is all that one link's state and severity rest on, besides its alarm.
type situation struct {
	*evidence.Observation
	*evidence.Facts
	Thresholds
	absence absence
	whereabouts
}

// absence is what the snapshot lacks of a link.
type absence int

const (
	nothingAbsent absence = iota
	originMissing
	noLeader
	notRecovered
	copyUnseen
)

func (s *situation) lackingFor() time.Duration { return s.LackingFor(s.Now) }

// inDoubt reports whether the copy may lack messages behind its position.
func (s *situation) inDoubt() bool {
	return s.History == evidence.Suspect || s.Loss == evidence.PossiblySkipped
}

// stateOf applies the rules in order: the first that fits decides. a is the alarm as the gather
// before left it, with this gather's gap in its trend.
func stateOf(s *situation, a *alarm) verdict.State {
	moved := s.Movement == evidence.Moved
	keepsUp := moved && s.Recency == evidence.OneGatherOld
	upToDate := s.Gap == evidence.CaughtUp || keepsUp
	switch {
	case s.History == evidence.Diverged && s.Copy != nil:
		return verdict.Diverged
	case s.absence == noLeader, s.absence == notRecovered:
		return verdict.NoLeader
	case s.absence == copyUnseen:
		return verdict.Unobserved
	case s.absence == originMissing:
		return verdict.Disconnected
	case s.Refusal >= evidence.Full && s.Gap.Lacks() && !moved:
		// A copy that refuses messages also drops its consumer, which would pass for a cut.
		return verdict.Stalled
	case s.Contact.Lost():
		return verdict.Disconnected
	case upToDate && s.inDoubt():
		return verdict.Unverified
	case upToDate:
		return verdict.Fresh
	case !s.Gap.Lacks():
		return verdict.Unverified
	case standsStill(s, a):
		return verdict.Stalled
	case a.Trend.notShrinking() && !a.firstSync(s):
		return verdict.FallingBehind
	default:
		return verdict.CatchingUp
	}
}

// standsStill tells a stall from a pause, for a link that lacks something.
func standsStill(s *situation, a *alarm) bool {
	if s.Movement == evidence.Moved {
		return false
	}
	if s.FirstReading {
		// With one reading, a stall shows as an old lacking message that the copy is not working towards.
		quietSource := !s.IsMirror() && s.Now.Since(s.WroteBy) >= coldStall
		idle := s.Lag() == 0 || quietSource
		return idle && s.lackingFor() >= coldStall
	}
	allowance := shortestStall
	if a.MovedInTrouble {
		allowance = max(allowance, s.Thresholds.CriticalAfter)
	}
	// A verdict of one reading stands until the copy is seen to move.
	return s.Now.Since(max(s.StillSince, s.LackingSince)) >= allowance || a.State == verdict.Stalled
}
