package evidence

import (
	"time"

	"github.com/natslag/natslag/internal/record"
	"github.com/natslag/natslag/internal/snapshot"
)

var (
	livenesses = record.Words[Liveness, record.Liveness]{
		Silent: record.Silent, Retrying: record.Retrying, Returning: record.Returning, Alive: record.Alive, Steady: record.Steady,
	}
	conflictKinds = record.Words[ConflictKind, record.ConflictKind]{
		NewHistory: record.NewHistory, TwoTimestamps: record.TwoTimestamps, Ahead: record.Ahead,
		OlderThanOrigin: record.OlderThanOrigin, TooFewMessages: record.TooFewMessages,
	}
)

// Save leaves out what the next reading of the origin replaces.
func (t *Timeline) Save() record.Timeline {
	return record.Timeline{
		State: record.StateOf(t.Latest.State), Read: record.ClockOf(t.Latest.Clock),
		WentBackSince: record.Time(t.RegressedSince), UndatedUpTo: t.UndatedUpTo, TellsIdentity: t.TellsIdentity,
		HeldUp: record.Each(t.HeldUp, Checkpoint.save),
		Samples: record.Each(thinned(t.Samples), func(s Sample) record.Sample {
			return record.Sample{
				LastSeq: s.Head, Messages: s.Messages,
				After: record.Time(s.After), By: record.Time(s.By), Until: record.Time(s.Until), CompleteAt: record.Time(s.CompleteAt),
			}
		}),
	}
}

// thinned keeps the file small while many links stay behind. Fewer samples only loosen the bounds.
func thinned(samples []Sample) (kept []Sample) {
	const maxSaved, ends = 32, 2
	step := len(samples)/maxSaved + 1
	for i, sample := range samples {
		if i < ends || i >= len(samples)-ends || i%step == 0 {
			kept = append(kept, sample)
		}
	}
	return kept
}

// RestoreTimeline undoes Save, for a stream that was created then.
func RestoreTimeline(saved *record.Timeline, created snapshot.Stamp) Timeline {
	t := Timeline{
		Latest: Reading{saved.Read.Live(), saved.State.Live()}, Created: created,
		RegressedSince: saved.WentBackSince.Live(), UndatedUpTo: saved.UndatedUpTo, TellsIdentity: saved.TellsIdentity,
		HeldUp: record.Each(saved.HeldUp, restoreCheckpoint),
		Samples: record.Each(saved.Samples, func(s record.Sample) Sample {
			return Sample{Head: s.LastSeq, Messages: s.Messages, After: s.After.Live(), By: s.By.Live(), Until: s.Until.Live(), CompleteAt: s.CompleteAt.Live()}
		}),
	}
	t.moveAnchors()
	return t
}

// Save leaves out what lasts only a few seconds. Most must stay, since `natslag once` restarts at every gather.
func (m *Memory) Save() record.Evidence {
	p, c, b, l, id := &m.Position, &m.Contact, &m.Backlog, &m.Ledger, &m.Identity
	saved := record.Evidence{
		Born: record.Time(m.Life.Born), WatchedSince: record.Time(m.Life.WatchedSince), Young: m.Life.Young,
		CompleteUpTo: m.Complete.UpTo, RecoveryPoint: record.Time(m.RecoveryPoint),
		Waiting: m.Complete.Waiting.save(), Shortfall: m.Shortfall, Missing: record.Optional(m.Missing),
		Position: record.Position{
			Seq: p.Seq, Exact: p.Exact, Uncounted: p.Uncounted, AtMost: record.Optional(p.AtMost), WroteBy: record.Time(p.WroteBy),
			Read: record.Time(p.ReadAt), FirstSeq: p.FirstSeq, LastSeq: p.LastSeq, Messages: p.Messages, Lag: p.Lag,
		},
		Contact: record.Contact{
			Liveness: livenesses[c.Liveness], Heartbeat: record.Duration(c.Heartbeat), Relapses: c.Relapses,
			SteadySince: record.Time(c.SteadySince), SteadyReadings: c.SteadyReadings, PathDown: c.PathWasDown,
		},
		Backlog: record.Backlog{
			Oldest: b.Oldest.save(), Probed: b.Probed,
			StillSince: record.Time(b.StillSince), Growths: b.Growths, PossiblyDeletedUpTo: b.PossiblyDeletedUpTo, OriginLastSeq: b.OriginLastSeq,
		},
		Ledger: record.Ledger{
			Started: l.Started, Open: l.Open, Settled: l.Settled, Credit: l.Credit, NotOwedUpTo: l.NotOwedUpTo,
			Unconfirmed: record.UnconfirmedLoss(l.Unconfirmed), Unexplained: l.Unexplained, UnexplainedFrom: l.UnexplainedFrom,
			Interrupted: l.Interrupted, Cut: l.Cut.save(), UncountedAt: record.Time(l.UncountedAt),
		},
		Identity: record.Identity{
			SameStampOtherSeq: id.SameStampOtherSeq, AheadSince: record.Time(id.AheadSince), Compared: record.Time(id.ComparedAt),
			Recent: id.Recent.save(), Routine: id.Routine.save(), OldestChecked: id.OldestChecked,
		},
		Totals: record.Totals{
			Skipped: m.Totals.Skipped, ContactLosses: m.Totals.ContactLosses, LastSkipped: m.Totals.LastSkipped,
			SkippedAt: record.Time(m.Totals.SkippedAt), PossiblySkippedAt: record.Time(m.Totals.PossiblySkippedAt),
		},
	}
	if d := m.Delivery; d != nil {
		saved.SyncConsumer = &record.SyncConsumer{
			Name: d.Name, Created: record.Stamp(d.Created), StartSeq: d.StartSeq, Unfiltered: d.Unfiltered, LeftOut: d.LeftOut,
			Sent: d.Sent, SentBy: record.Time(d.SentBy), Reached: d.Reached, Passed: d.Passed, Drained: d.Drained,
			Owed: record.Bounds(d.Owed), StoredSince: record.Bounds(d.StoredSince),
		}
	}
	if c := id.Conflict; c != nil {
		saved.Identity.Conflict = &record.Conflict{
			CompleteAt: record.Time(c.CompleteAt),
			Kind:       conflictKinds[c.Kind], Seq: c.Seq, OriginLastSeq: c.Head,
			InCopy: record.Stamp(c.InCopy), InOrigin: record.Stamp(c.InOrigin), UpTo: c.UpTo, CopyLastSeq: c.CopyLastSeq,
			NewIdentity: c.NewIdentity, OriginID: c.OriginID,
		}
	}
	return saved
}

// RestoreMemory undoes Save. The memory must then be attached to its origin's Timeline.
func RestoreMemory(saved *record.Evidence) Memory {
	p, c, b, l, id := &saved.Position, &saved.Contact, &saved.Backlog, &saved.Ledger, &saved.Identity
	m := Memory{
		Life:          Life{Born: saved.Born.Live(), WatchedSince: saved.WatchedSince.Live(), Young: saved.Young},
		Complete:      Completeness{UpTo: saved.CompleteUpTo, Waiting: restoreCheckpoint(saved.Waiting)},
		RecoveryPoint: saved.RecoveryPoint.Live(),
		Shortfall:     saved.Shortfall,
		Missing:       record.Maybe(saved.Missing),
		Position: Position{
			Seq: p.Seq, Exact: p.Exact, Uncounted: p.Uncounted, AtMost: record.Maybe(p.AtMost), WroteBy: p.WroteBy.Live(),
			ReadAt: p.Read.Live(), FirstSeq: p.FirstSeq, LastSeq: p.LastSeq, Messages: p.Messages, Lag: p.Lag,
		},
		Contact: Contact{
			Liveness: livenesses.Value(c.Liveness), Heartbeat: time.Duration(c.Heartbeat), Relapses: c.Relapses,
			SteadySince: c.SteadySince.Live(), SteadyReadings: c.SteadyReadings, PathWasDown: c.PathDown,
		},
		Backlog: Backlog{
			Oldest: restoreCheckpoint(b.Oldest), Probed: b.Probed,
			StillSince: b.StillSince.Live(), Growths: b.Growths, PossiblyDeletedUpTo: b.PossiblyDeletedUpTo, OriginLastSeq: b.OriginLastSeq,
		},
		Ledger: Ledger{
			Started: l.Started, Open: l.Open, Settled: l.Settled, Credit: l.Credit, NotOwedUpTo: l.NotOwedUpTo,
			Unconfirmed: UnconfirmedLoss(l.Unconfirmed), Unexplained: l.Unexplained, UnexplainedFrom: l.UnexplainedFrom,
			Interrupted: l.Interrupted, Cut: restoreCheckpoint(l.Cut), UncountedAt: l.UncountedAt.Live(),
		},
		Identity: Identity{
			SameStampOtherSeq: id.SameStampOtherSeq, AheadSince: id.AheadSince.Live(), ComparedAt: id.Compared.Live(),
			Recent: restoreCheckpoint(id.Recent), Routine: restoreCheckpoint(id.Routine), OldestChecked: id.OldestChecked,
		},
		Totals: Totals{
			Skipped: saved.Skipped, ContactLosses: saved.ContactLosses, LastSkipped: saved.LastSkipped,
			SkippedAt: saved.SkippedAt.Live(), PossiblySkippedAt: saved.PossiblySkippedAt.Live(),
		},
	}
	if d := saved.SyncConsumer; d != nil {
		m.Delivery = &Delivery{
			Name: d.Name, Created: d.Created.Live(), StartSeq: d.StartSeq, Unfiltered: d.Unfiltered, LeftOut: d.LeftOut,
			Sent: d.Sent, SentBy: d.SentBy.Live(), Reached: d.Reached, Passed: d.Passed, Drained: d.Drained,
			Owed: Bounds(d.Owed), StoredSince: Bounds(d.StoredSince),
		}
	}
	if c := id.Conflict; c != nil {
		m.Identity.Conflict = &Conflict{
			CompleteAt: c.CompleteAt.Live(),
			Kind:       conflictKinds.Value(c.Kind), Seq: c.Seq, Head: c.OriginLastSeq,
			InCopy: c.InCopy.Live(), InOrigin: c.InOrigin.Live(), UpTo: c.UpTo, CopyLastSeq: c.CopyLastSeq,
			NewIdentity: c.NewIdentity, OriginID: c.OriginID,
		}
	}
	return m
}

func (c Checkpoint) save() record.Mark { return record.Mark{Seq: c.Seq, At: record.Time(c.At)} }

func restoreCheckpoint(mark record.Mark) Checkpoint {
	return Checkpoint{Seq: mark.Seq, At: mark.At.Live()}
}
