package freshness

import (
	"slices"
	"time"

	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// This file is offline_for: what a link's alarm makes of a domain that is away, or has just come back.

// withAllowance holds the link's clocks back until a domain that may be away has returned, and the server has had time to retry.
func (a alarm) withAllowance(s *situation) alarm {
	switch {
	case s.away != nil:
		a.Excused = s.away.Allowed > 0
	case a.Excused && s.LeaderWasRead():
		a.ClockFrom, a.TroubleSince = s.Now, 0
		a.Excused = s.Contact.Lost() && s.Now < s.retriedBy
	}
	return a
}

// onTheClock is the part of a span that counts against the link.
func (a *alarm) onTheClock(s *situation, span time.Duration) time.Duration {
	if !a.ClockFrom.Known() {
		return span
	}
	return min(span, s.Now.Since(a.ClockFrom))
}

// severityAllowing takes the severity that the link would have if no domain ever slept.
func severityAllowing(s *situation, a *alarm, usual verdict.Severity) verdict.Severity {
	switch {
	case a.State == verdict.Diverged, s.absence == originMissing:
		return usual
	case s.away != nil:
		return severityAway(s, usual)
	case !a.Excused || a.State != verdict.Disconnected:
		return usual
	default:
		return severityExcused(s)
	}
}

// severityExcused is for a link whose silence is allowed. That excuses no loss, and no doubt that the link had anyway.
func severityExcused(s *situation) verdict.Severity {
	originNeverSeen := s.Timeline == nil
	switch {
	case s.nearALoss():
		return verdict.Critical
	case originNeverSeen, s.inDoubt():
		return s.OnUnverified
	default:
		return verdict.OK
	}
}

// nearALoss reports whether the origin may soon drop a message that the link is not bringing.
func (s *situation) nearALoss() bool {
	// An origin that is out of view may take a message at any time.
	mayLack := s.Origin == nil || s.Behind.Value > 0
	return mayLack && s.Contact < evidence.Alive && s.shortOfHeadroom()
}

func severityAway(s *situation, usual verdict.Severity) verdict.Severity {
	away := s.away
	if away.Allowed == 0 {
		// A copy that is merely out of view may be well, but not one that the hub cannot reach.
		overdue := s.cutOff && s.Copy == nil && away.For >= s.Thresholds.CriticalAfter
		urgent := s.nearALoss() && away.For >= s.WarningAfter && s.Contact.Lost()
		if overdue || urgent {
			return verdict.Critical
		}
		return usual
	}
	switch {
	case away.For >= away.Allowed:
		return verdict.Critical
	case !s.upAt.Known(), s.Now.Since(s.upAt) >= away.Allowed:
		// Nothing shows that it has not overstayed.
		return max(verdict.Unknown, severityExcused(s))
	default:
		return severityExcused(s)
	}
}

// withExcuses calls a target complete if it lacks only the servers of domains that may be away. Their links tell when they overstay.
func withExcuses(targets []snapshot.Target, links []verdict.Verdict, policy *Policy) []snapshot.Target {
	// A plan for a failover must still see the gap.
	if policy.Inventory {
		return targets
	}
	mayBeAway := map[string]bool{}
	for i := range links {
		if away := links[i].Away; away != nil && away.Allowed > 0 {
			mayBeAway[away.Domain] = true
		}
	}
	targets = slices.Clone(targets)
	for i, t := range targets {
		if len(t.LacksOnly) > 0 && !slices.ContainsFunc(t.LacksOnly, func(name string) bool { return !mayBeAway[name] }) {
			targets[i].Complete, targets[i].Missed = true, nil
		}
	}
	return targets
}
