package diagnose

import (
	"fmt"
	"time"

	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/verdict"
)

func messages(count uint64) string {
	if count == 1 {
		return "1 message"
	}
	return fmt.Sprintf("%d messages", count)
}

// spell rounds a duration for people.
func spell(d time.Duration) string {
	if d < 10*time.Second {
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// symptoms says in plain words what was measured, whatever its cause.
func (d *diagnoser) symptoms() []string {
	v := d.v
	var lines []string
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }

	switch {
	case v.State != verdict.Disconnected || d.Status == nil:
	case d.Contact == evidence.Retrying:
		say("Contact keeps starting and stopping, as it does when the server only retries.")
	case d.Contact == evidence.Returning:
		say("Contact has just come back, and has not held long enough to be believed.")
	case d.Status.Active.Known:
		say("The copy last heard from its origin %s ago.", spell(d.Status.Active.Value))
	default:
		say("The copy has not heard from its origin since its leader took over.")
	}
	if d.Status != nil && d.Status.ErrorCode != 0 {
		say("The server reports error %d: %s.", d.Status.ErrorCode, d.Status.ErrorText)
	}

	switch {
	case v.State == verdict.Diverged:
	case d.Gap == evidence.LackingByLag:
		say("The server's own lag is %d.", d.Lag())
	case d.Gap.Lacks() && v.Behind.Known && v.Lag.Known:
		say("The copy lacks %s, and the server reports lag %d.", messages(v.Behind.Value), v.Lag.Value)
	case d.Gap.Lacks():
		say("The origin has messages that the copy lacks.")
	case d.Gap == evidence.CaughtUp && v.State != verdict.Fresh:
		say("The copy lacks nothing so far.")
	}
	if lacking := d.LackingFor(d.Now); lacking >= time.Second && v.State != verdict.Diverged {
		say("It has lacked a message for at least %s.", spell(lacking))
	}
	if v.State.Behind() && v.OriginRate.Known && v.SyncRate.Known {
		say("The origin takes %.0f messages a second, and the copy %.0f.", v.OriginRate.Value, v.SyncRate.Value)
	}
	if v.Severity == verdict.Critical && d.LagLimit > 0 {
		say("That reaches this copy's limit of %d messages.", d.LagLimit)
	}
	if v.Severity == verdict.Critical && d.Budget > 0 {
		say("The recovery point is past the budget of %s.", d.Budget)
	}
	// With the origin gone, this is the best guide to what a failover keeps.
	if state := d.Copy; v.State.Broken() && d.Origin == nil && state != nil && state.State.Messages > 0 {
		say("Its newest message is sequence %d, stamped %s.", state.State.LastSeq, state.State.LastTime.Time().Format(time.RFC3339))
	}
	return lines
}
