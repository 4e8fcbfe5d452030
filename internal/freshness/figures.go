package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// recoveryPoint is the age of the oldest message that the copy may lack.
func recoveryPoint(s *situation) snapshot.Maybe[time.Duration] {
	return snapshot.Maybe[time.Duration]{Value: s.Now.Since(s.RecoveryPoint), Known: s.RecoveryPoint.Known()}
}

// passedOver reports whether the copy lacks messages behind its position, which the link will not bring.
func (s *situation) passedOver() bool { return s.Loss == evidence.Skipped || s.Missing.Value > 0 }

// lacks needs no contact: a copy that has all that its origin has loses nothing by a cut.
func lacks(s *situation) snapshot.Maybe[bool] {
	switch {
	case s.History == evidence.Diverged, s.passedOver(), s.Gap.Lacks(), s.LastSeen != nil && s.LastSeen.Lacking.Value > 0:
		return snapshot.Known(true)
	case s.Origin == nil, !s.LeaderWasRead(), s.inDoubt(), s.HasHolesInDoubt():
		return snapshot.Maybe[bool]{}
	default:
		return snapshot.Maybe[bool]{Known: s.Gap == evidence.CaughtUp && s.RecoveryPoint == s.Now}
	}
}

// fillVerdict puts in the state, the severity and what was measured.
func fillVerdict(v *verdict.Verdict, s *situation, a *alarm) {
	v.State, v.Severity, v.Since = a.State, a.Severity, s.Now.Since(a.TroubleSince)
	if !a.TroubleSince.Known() {
		v.Since = s.Now.Since(a.UnprovenSince)
	}
	if s.passedOver() {
		v.Severity = max(v.Severity, verdict.Warning)
	}
	v.Lacks = lacks(s)
	v.Skipped, v.ContactLosses = s.Totals.Skipped, s.Totals.ContactLosses
	if s.Status != nil {
		v.Reported, v.Lag, v.Active, v.ErrorCode = true, s.Status.Lag, s.Status.Active, s.Status.ErrorCode
	}
	if s.Copy != nil {
		v.RaftLag = s.Copy.RaftLag
	}
	if s.Origin != nil {
		v.OriginRate, v.OriginByteRate = s.Timeline.Rates()
	}
	if a.State == verdict.Diverged {
		// Sequences of two histories do not subtract, but all of the new one may be lacking.
		v.RPO = recoveryPoint(s)
		return
	}

	v.Missing, v.GapMayBeDuplicates = s.Missing, s.GapMayBeDuplicates
	v.SyncRate, v.HistoryGap, v.Dropped, v.Headroom = s.SyncRate, s.HistoryGap, s.Dropped, s.Headroom
	v.HeadroomForecast = s.Origin == nil || s.Copy == nil
	if s.LastSeen != nil {
		v.BehindAtLeast = s.LastSeen.Lacking
	}
	if a.State == verdict.CatchingUp {
		v.CatchUp = a.Trend.catchUp()
	}
	// For a link that may well be caught up, a bound would only show how long it has been without proof.
	withoutProof := a.State == verdict.Unverified && s.Gap == evidence.Unproven
	if !withoutProof {
		v.Behind, v.BehindIs = s.Behind, s.BehindIs
	}
	boundSaysLittle := withoutProof && s.Origin != nil
	if s.History != evidence.Suspect && !boundSaysLittle {
		v.RPO = recoveryPoint(s)
	}
}
