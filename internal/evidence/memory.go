package evidence

import "github.com/natslag/natslag/internal/snapshot"

// Memory is what outlives a gather, for one link. It is plain data, and does not grow with time.
type Memory struct {
	Life     Life
	Position Position
	Contact  Contact
	Drops    Drops
	// Delivery is nil until the link's sync consumer has been read.
	Delivery *Delivery
	Complete Completeness
	Backlog  Backlog
	// RecoveryPoint is a time by which the origin had accepted nothing past Complete.UpTo.
	RecoveryPoint snapshot.Instant
	// Shortfall is the least number of messages that the copy lacks, where sequences do not tell that.
	Shortfall uint64
	// Missing counts the holes in the copy, as of the last gather that could compare it with its origin.
	Missing  snapshot.Maybe[uint64]
	Ledger   Ledger
	Identity Identity
	Totals   Totals
}

// Checkpoint is an origin sequence, and a time at which something was known about it.
type Checkpoint struct {
	Seq uint64
	At  snapshot.Instant
}

// Life is when the link began.
type Life struct {
	// Born is the latest time at which the link can have been made.
	Born, WatchedSince snapshot.Instant
	// Young is true if it was made shortly before, or after, it was first watched.
	Young bool
}

// Reason is an event after which some of a Memory no longer holds.
type Reason int

// The reasons, from the one that forgets least to the one that forgets most.
const (
	// ArrivedLate is a message in a range that was taken to hold none.
	ArrivedLate Reason = iota
	// CopyWentBack is a copy that lost messages, or a source that started again.
	CopyWentBack
	// OriginRestarted is another history under the same name.
	OriginRestarted
	// OriginChanged is another stream.
	OriginChanged
	CopyRecreated
)

// Reset forgets what the event has made untrue.
func (m *Memory) Reset(reason Reason) {
	m.Complete, m.RecoveryPoint, m.Delivery = Completeness{}, 0, nil
	if reason >= CopyWentBack {
		m.Totals = m.Totals.withDoubt(m.Ledger.UncountedAt)
		m.Position, m.Backlog, m.Shortfall, m.Ledger = Position{}, Backlog{}, 0, Ledger{}
		m.Identity.Recent, m.Identity.Routine = Checkpoint{}, Checkpoint{}
		m.Missing, m.Life.Young = snapshot.Maybe[uint64]{}, false
	}
	if reason >= OriginChanged {
		m.Identity = Identity{Conflict: m.Identity.Conflict}
	}
	if reason >= CopyRecreated {
		*m = Memory{Totals: Totals{Skipped: m.Totals.Skipped, ContactLosses: m.Totals.ContactLosses}}
	}
}

// Attach ties the memory to an origin's Timeline, as it stands.
func (m *Memory) Attach(t *Timeline) { m.Identity.History, m.Identity.Returns = t.History, t.Returns }

// filtered errs towards true, which proves less.
func (m *Memory) filtered(o *Observation) bool {
	if o.hasOwnConsumer() {
		return m.Delivery == nil || !m.Delivery.Unfiltered
	}
	return o.Link == nil || o.Link.Filtered()
}
