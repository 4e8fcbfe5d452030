package evidence

import (
	"fmt"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// Facts are what an Observation and a Memory prove together.
type Facts struct {
	Life Life
	// FirstReading is true when the copy's leader had not been read before.
	FirstReading bool
	// Position is known where it is exact, and the copy lacks nothing up to the sequence CompleteUpTo.
	Position     snapshot.Maybe[uint64]
	CompleteUpTo uint64
	Movement     Movement
	StillSince   snapshot.Instant
	// WroteBy is the latest time at which the link can have stored its last message.
	WroteBy snapshot.Instant

	Contact Liveness
	// Beating is true while no heartbeat is missed, whether or not the contact is believed yet.
	Beating     bool
	SilentSince snapshot.Instant
	Drops       Drops
	Refusal     Refusal

	Gap     Gap
	Recency Recency
	// LackingSince is a time by which the origin had accepted a message that is lacking, and
	// RecoveryPoint is one by which it had accepted none.
	LackingSince, RecoveryPoint snapshot.Instant
	// HasSyncConsumer is true once the link's sync consumer has been read, and SyncConsumerRead if that was in this gather.
	HasSyncConsumer, SyncConsumerRead bool

	History  HistoryMatch
	Conflict *Conflict
	Loss     Loss
	Totals   Totals
	// Missing is a least number of messages that the origin holds, and that have left holes in the copy.
	Missing snapshot.Maybe[uint64]

	Behind, Dropped, HistoryGap snapshot.Maybe[uint64]
	BehindIs                    verdict.Bound
	Headroom                    snapshot.Maybe[time.Duration]
	// GapMayBeDuplicates is true if HistoryGap may count messages that reused an id, and not the oldest.
	GapMayBeDuplicates bool
	// LastSeen is set while an origin that was read before is out of view.
	LastSeen *LastSeen
	// SyncRate is in the origin's sequences a second.
	SyncRate snapshot.Maybe[float64]
}

// Recency sets the copy against earlier readings of its origin.
type Recency int

// Recency, from the worst to the best.
const (
	Outdated Recency = iota
	// NearlyRecent is a moving copy that may be Recent, where holes or a filter keep that from being proven.
	NearlyRecent
	// Recent is a copy that has all that the origin had when the two were last compared, however long ago.
	Recent
	// OneGatherOld is a copy that has all that the origin had in the gather before.
	OneGatherOld
)

// Loss says whether the link has lately passed messages that it was owed.
type Loss int

// The kinds of Loss.
const (
	NoLoss Loss = iota
	PossiblySkipped
	Skipped
)

// LackingFor is the proven age of a lacking message, which is no older than the link.
func (f *Facts) LackingFor(now snapshot.Instant) time.Duration {
	return min(now.Since(f.LackingSince), now.Since(f.Life.Born))
}

// Describe gives the facts on one line, for --debug.
func (f *Facts) Describe(now snapshot.Instant) string {
	count := func(value snapshot.Maybe[uint64]) string {
		if !value.Known {
			return "?"
		}
		return fmt.Sprint(value.Value)
	}
	age := func(then snapshot.Instant) string {
		if !then.Known() {
			return "?"
		}
		return now.Since(then).Round(time.Millisecond).String()
	}
	return fmt.Sprintf("position=%s covered=%d movement=%s contact=%s gap=%s recency=%s behind=%s dropped=%s missing=%s lacking_for=%s recovery_point=%s history=%s loss=%s refusal=%s",
		count(f.Position), f.CompleteUpTo,
		[...]string{"unclear", "still", "moved"}[f.Movement],
		[...]string{"not_read", "silent", "retrying", "returning", "alive", "steady"}[f.Contact],
		[...]string{"unproven", "caught_up", "explainable", "lacking_by_lag", "lacking"}[f.Gap],
		[...]string{"outdated", "nearly_recent", "recent", "one_gather_old"}[f.Recency],
		count(f.Behind), count(f.Dropped), count(f.Missing), age(f.LackingSince), age(f.RecoveryPoint),
		[...]string{"same", "suspect", "diverged"}[f.History],
		[...]string{"none", "possible", "skipped"}[f.Loss],
		[...]string{"none", "possible", "full", "sealed"}[f.Refusal])
}
