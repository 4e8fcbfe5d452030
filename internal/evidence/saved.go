package evidence

import (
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
		WentBackSince: record.Time(t.RegressedSince), UndatedUpTo: t.UndatedUpTo,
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
		RegressedSince: saved.WentBackSince.Live(), UndatedUpTo: saved.UndatedUpTo,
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
		CompleteUpTo: m.Cover.UpTo, RecoveryPoint: record.Time(m.RecoveryPoint.At),
		Waiting: record.Mark{Seq: m.Cover.Waiting, At: record.Time(m.Cover.WaitingSince)},
		Position: record.Position{
			Seq: p.Seq, Exact: p.Exact, AtMost: record.Optional(p.AtMost), Stored: p.Stored.save(), Grown: p.Grown, WroteBy: record.Time(p.WroteBy),
			Read: record.Time(p.ReadAt), FirstSeq: p.FirstSeq, LastSeq: p.LastSeq, Messages: p.Messages, Lag: p.Lag,
		},
		Contact: record.Contact{
			Liveness: livenesses[c.Liveness], Relapses: c.Relapses,
			SteadySince: record.Time(c.SteadySince), SteadyReadings: c.SteadyReadings, PathDown: c.PathWasDown,
		},
		Backlog: record.Backlog{
			Oldest: record.Mark{Seq: b.Seq, At: record.Time(b.Since)}, Found: b.Found,
			StillSince: record.Time(b.StillSince), Growths: b.Growths, Excused: b.Excused, Head: b.Head,
		},
		Shortfall: record.Shortfall{Count: m.Shortfall.Count, Seq: m.Shortfall.Seq, Stored: m.Shortfall.Stored},
		Ledger: record.Ledger{
			Started: l.Started, Open: l.Open, Settled: l.Settled, Stored: l.Stored, Credit: l.Credit, NotOwedUpTo: l.NotOwedUpTo,
			Unconfirmed: l.Short, Unexplained: l.Unexplained, UnexplainedFrom: l.UnexplainedFrom,
			Interrupted: l.Interrupted, UncountedAt: record.Time(l.UncountedAt),
		},
		Identity: record.Identity{
			SameStampOtherSeq: id.Shifted, AheadSince: record.Time(id.AheadSince), Compared: record.Time(id.ComparedAt),
			Recent:  record.Mark{Seq: id.Recent.Seq, At: record.Time(id.Recent.By)},
			Routine: record.Mark{Seq: id.Routine.Seq, At: record.Time(id.Routine.By)},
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
			Owed: d.Owed.save(), Stored: d.Stored.save(),
		}
	}
	if c := id.Conflict; c != nil {
		saved.Identity.Conflict = &record.Conflict{
			Kind: conflictKinds[c.Kind], Seq: c.Seq, OriginLastSeq: c.Head,
			InCopy: record.Stamp(c.InCopy), InOrigin: record.Stamp(c.InOrigin), UpTo: c.UpTo, CopyLastSeq: c.CopyLastSeq,
		}
	}
	return saved
}

// RestoreMemory undoes Save. The memory must then be attached to its origin's Timeline.
func RestoreMemory(saved *record.Evidence) Memory {
	p, c, b, l, id := &saved.Position, &saved.Contact, &saved.Backlog, &saved.Ledger, &saved.Identity
	m := Memory{
		Life:          Life{Born: saved.Born.Live(), WatchedSince: saved.WatchedSince.Live(), Young: saved.Young},
		Cover:         Cover{UpTo: saved.CompleteUpTo, Waiting: saved.Waiting.Seq, WaitingSince: saved.Waiting.At.Live()},
		RecoveryPoint: RecoveryPoint{At: saved.RecoveryPoint.Live()},
		Position: Position{
			Seq: p.Seq, Exact: p.Exact, AtMost: record.Maybe(p.AtMost), Stored: restoreBounds(p.Stored), Grown: p.Grown, WroteBy: p.WroteBy.Live(),
			ReadAt: p.Read.Live(), FirstSeq: p.FirstSeq, LastSeq: p.LastSeq, Messages: p.Messages, Lag: p.Lag,
		},
		Contact: Contact{
			Liveness: livenesses.Value(c.Liveness), Relapses: c.Relapses,
			SteadySince: c.SteadySince.Live(), SteadyReadings: c.SteadyReadings, PathWasDown: c.PathDown,
		},
		Backlog: Backlog{
			Since: b.Oldest.At.Live(), Seq: b.Oldest.Seq, Found: b.Found,
			StillSince: b.StillSince.Live(), Growths: b.Growths, Excused: b.Excused, Head: b.Head,
		},
		Shortfall: Shortfall{Count: saved.Shortfall.Count, Seq: saved.Shortfall.Seq, Stored: saved.Shortfall.Stored},
		Ledger: Ledger{
			Started: l.Started, Open: l.Open, Settled: l.Settled, Stored: l.Stored, Credit: l.Credit, NotOwedUpTo: l.NotOwedUpTo,
			Short: l.Unconfirmed, Unexplained: l.Unexplained, UnexplainedFrom: l.UnexplainedFrom,
			Interrupted: l.Interrupted, UncountedAt: l.UncountedAt.Live(),
		},
		Identity: Identity{
			Shifted: id.SameStampOtherSeq, AheadSince: id.AheadSince.Live(), ComparedAt: id.Compared.Live(),
			Recent: Witness{Seq: id.Recent.Seq, By: id.Recent.At.Live()}, Routine: Witness{Seq: id.Routine.Seq, By: id.Routine.At.Live()},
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
			Owed: restoreBounds(d.Owed), Stored: restoreBounds(d.Stored),
		}
	}
	if c := id.Conflict; c != nil {
		m.Identity.Conflict = &Conflict{
			Kind: conflictKinds.Value(c.Kind), Seq: c.Seq, Head: c.OriginLastSeq,
			InCopy: c.InCopy.Live(), InOrigin: c.InOrigin.Live(), UpTo: c.UpTo, CopyLastSeq: c.CopyLastSeq,
		}
	}
	return m
}

func (b Bounds) save() record.Bounds { return record.Bounds{Least: b.Least, Most: b.Most} }

func restoreBounds(b record.Bounds) Bounds { return Bounds{Least: b.Least, Most: b.Most} }
