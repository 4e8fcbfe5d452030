package diagnose

import (
	"fmt"
	"time"

	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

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
		say("Contact has just come back, and it is too soon to tell whether it will hold.")
	case d.Status.Active.Known:
		say("The copy last heard from its origin %s ago.", words.Duration(d.Status.Active.Value))
	default:
		say("The copy has not heard from its origin since its leader took over.")
	}

	switch {
	case v.State == verdict.Diverged:
		return lines
	case d.Gap == evidence.LackingByLag:
		say("The server's own lag is %d.", d.Lag())
	case d.Gap.Lacks() && v.Behind.Value > 0 && v.Lag.Known:
		say("The copy lacks %s%s, and the server reports lag %d.", v.BehindIs.Prefix(), words.Messages(v.Behind.Value), v.Lag.Value)
	case d.Gap.Lacks():
		say("The origin has had messages that the copy lacks.")
	case d.Gap == evidence.CaughtUp && v.State != verdict.Fresh:
		say("The copy lacks nothing so far.")
	}
	// A message that was lacking at the first look would only show how long natslag has run.
	sinceFirstLook := max(d.LackingSince.Since(d.Life.WatchedSince), d.Life.WatchedSince.Since(d.LackingSince)) < time.Second/2
	lacking := d.LackingFor(d.Now)
	if lacking >= time.Second && !sinceFirstLook {
		say("It has lacked a message for at least %s.", words.DurationDown(lacking))
	}
	if v.State.Behind() && v.OriginRate.Known && v.SyncRate.Known {
		say("The origin takes %.0f messages a second, and the copy %.0f.", v.OriginRate.Value, v.SyncRate.Value)
	}
	return lines
}

func (d *diagnoser) serverError() string {
	if d.ErrorCode() == 0 {
		return ""
	}
	return fmt.Sprintf("The server reports error %d: %s.", d.Status.ErrorCode, d.Status.ErrorText)
}

func (d *diagnoser) limitPassed() string {
	switch {
	case d.v.Severity != verdict.Critical:
		return ""
	case d.LagLimit > 0:
		return fmt.Sprintf("The gap has reached this copy's lag_critical of %s.", words.Messages(d.LagLimit))
	case d.ShortOfHeadroom:
		return fmt.Sprintf("If it stopped, the origin would drop a message that it lacks in %s.", words.DurationDown(d.Headroom.Value))
	case d.Budget > 0:
		return fmt.Sprintf("The recovery point is past the budget of %s.", words.Duration(d.Budget))
	default:
		return ""
	}
}

// answersReads warns that the trouble reaches clients now, and not only after a failover.
func (d *diagnoser) answersReads() string {
	stale := d.v.State.Broken() || d.v.Severity >= verdict.Warning
	if !stale || !d.LeaderWasRead() || !d.IsMirror() || d.Config == nil || !d.Config.MirrorDirect {
		return ""
	}
	return fmt.Sprintf("It has mirror_direct, so it goes on answering direct gets for %s, however old its messages are.", d.ID.Origin)
}

// lastCopied is the best guide to what a failover keeps, once the origin is gone.
func (d *diagnoser) lastCopied() string {
	switch {
	case !d.v.State.Broken() || d.Origin != nil || d.Copy == nil || d.LastSeen != nil:
		return ""
	case d.IsMirror() && d.Copy.State.Messages > 0:
		state := &d.Copy.State
		return fmt.Sprintf("Its newest message is sequence %d, stamped %s.", state.LastSeq, state.LastTime.Time().Format(time.RFC3339))
	case d.Position.Known && d.Position.Value > 0:
		return fmt.Sprintf("It has copied its origin up to sequence %d.", d.Position.Value)
	default:
		return ""
	}
}

// lost says what a failover loses, from what the origin was last seen to have.
func (d *diagnoser) lost() string {
	seen := d.LastSeen
	if seen == nil {
		return ""
	}
	when := func(at snapshot.Instant) string { return d.Snapshot.WallTime(at).Format(time.RFC3339) }
	text := fmt.Sprintf("The origin was last seen at %s, %s ago, at sequence %d.", when(seen.At), words.Duration(d.Now.Since(seen.At)), seen.Head)
	if seen.Lacking.Value > 0 {
		text = fmt.Sprintf("The copy lacks at least %s, from sequence %d to %d. %s", words.Messages(seen.Lacking.Value), seen.After+1, seen.Head, text)
	} else if seen.Lacking.Known && seen.After >= seen.Head {
		text += " The copy has all that it had then."
	}
	if d.v.RPO.Known {
		text += fmt.Sprintf(" The copy is complete up to %s.", when(d.RecoveryPoint))
	}
	return text
}
