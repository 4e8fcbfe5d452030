package freshness

import (
	"slices"
	"time"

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
	case s.Gap.Lacks() && s.shortOfHeadroom():
		return verdict.Critical
	default:
		return verdict.OK
	}
}

func severityAway(s *situation, usual verdict.Severity) verdict.Severity {
	away := s.away
	// An origin that is out of view may take a message at any time.
	mayLack := s.Origin == nil || s.Behind.Value > 0
	nearALoss := mayLack && s.shortOfHeadroom()
	if away.Allowed == 0 {
		// A copy that is merely out of view may be well, but not one that the hub cannot reach.
		overdue := s.cutOff && s.Copy == nil && away.For >= s.Thresholds.CriticalAfter
		urgent := nearALoss && away.For >= s.WarningAfter && s.Contact.Lost()
		if overdue || urgent {
			return verdict.Critical
		}
		return usual
	}
	switch {
	case nearALoss, away.For >= away.Allowed:
		return verdict.Critical
	case !s.upAt.Known(), s.Now.Since(s.upAt) >= away.Allowed:
		// Nothing shows that it has not overstayed.
		return verdict.Unknown
	default:
		return verdict.OK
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
