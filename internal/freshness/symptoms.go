package freshness

import (
	"fmt"
	"time"
)

func messages(count uint64) string {
	if count == 1 {
		return "1 message"
	}
	return fmt.Sprintf("%d messages", count)
}

// symptoms says in plain words what was measured, whatever its cause.
func (l *link) symptoms() []string {
	v := l.verdict
	var lines []string
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }

	switch {
	case v.State != Disconnected || l.status == nil:
	case l.contact.relapses > 0:
		say("Contact keeps starting and stopping, as it does when the server only retries.")
	case l.contact.heard:
		say("Contact has just come back, and has not held long enough to be believed.")
	case l.status.Active.Known:
		say("The copy last heard from its origin %s ago.", spell(l.status.Active.Value))
	default:
		say("The copy has not heard from its origin since its leader took over.")
	}
	if l.status != nil && l.status.ErrorCode != 0 {
		say("The server reports error %d: %s.", l.status.ErrorCode, l.status.ErrorText)
	}

	switch {
	case v.State == Diverged:
	case l.gap.byLag:
		say("The server's own lag is %d.", l.lag())
	case l.gap.lacking && v.Behind.Known && v.Lag.Known:
		say("The copy lacks %s, and the server reports lag %d.", messages(v.Behind.Value), v.Lag.Value)
	case l.gap.lacking:
		say("The origin has messages that the copy lacks.")
	case l.gap.level && v.State != Fresh:
		say("The copy lacks nothing so far.")
	}
	if lacking := l.lackingFor(); lacking >= shortestStall && v.State != Diverged {
		say("It has lacked a message for at least %s.", spell(lacking))
	}
	if v.State.behind() && v.OriginRate.Known && v.SyncRate.Known {
		say("The origin takes %.0f messages a second, and the copy %.0f.", v.OriginRate.Value, v.SyncRate.Value)
	}
	if limit := l.limits.LagCritical; v.Severity == Critical && l.overLagLimit(v.State) {
		say("That reaches this copy's limit of %d messages.", limit)
	}
	if v.Severity == Critical && l.overBudget(v.State) {
		say("The recovery point is past the budget of %s.", l.limits.RPOBudget)
	}
	// With the origin gone, this is the best guide to what a failover keeps.
	if state := l.stream; v.State.broken() && !l.origin.current() && state != nil && state.State.Messages > 0 {
		say("Its newest message is sequence %d, stamped %s.", state.State.LastSeq, state.State.LastTime.UTC().Format(time.RFC3339))
	}
	return lines
}
