package v1

import "github.com/natslag/natslag/internal/record"

func (c *converter) timeline(old *timeline) record.Timeline {
	return record.Timeline{
		State: old.Latest.State.convert(), Read: c.clock(old.Latest.Clock),
		WentBackSince: c.time(old.RegressedSince), UndatedUpTo: old.UndatedUpTo,
		Samples: record.Each(old.Samples, func(s sample) record.Sample {
			return record.Sample{
				LastSeq: s.Head, Messages: s.Messages,
				After: c.time(s.After), By: c.time(s.By), Until: c.time(s.Until), CompleteAt: c.time(s.CompleteAt),
			}
		}),
	}
}

// evidence turns the running totals of stored messages that version 1 kept into what was stored since each part last looked.
func (c *converter) evidence(m *memory) record.Evidence {
	p, b, l, id := &m.Position, &m.Backlog, &m.Ledger, &m.Identity
	is := record.Evidence{
		Born: c.time(m.Life.Born), WatchedSince: c.time(m.Life.WatchedSince), Young: m.Life.Young,
		CompleteUpTo: m.Cover.UpTo, RecoveryPoint: c.time(m.RecoveryPoint.At),
		Waiting: record.Mark{Seq: m.Cover.Waiting, At: c.time(m.Cover.WaitingSince)},
		Position: record.Position{
			Seq: p.Seq, Exact: p.Exact, AtMost: p.AtMost.optional(), WroteBy: c.time(p.WroteBy),
			Read: c.time(p.ReadAt), FirstSeq: p.FirstSeq, LastSeq: p.LastSeq, Messages: p.Messages, Lag: p.Lag,
		},
		Contact: record.Contact{
			Liveness: livenesses[m.Contact.Liveness], Relapses: m.Contact.Relapses,
			SteadySince: c.time(m.Contact.SteadySince), SteadyReadings: m.Contact.SteadyReadings, PathDown: m.Contact.PathWasDown,
		},
		Backlog: record.Backlog{
			Oldest: record.Mark{Seq: b.Seq, At: c.time(b.Since)}, Probed: b.Found,
			StillSince: c.time(b.StillSince), Growths: b.Growths, PossiblyDeletedUpTo: b.Excused, OriginLastSeq: b.Head,
		},
		Shortfall: minus(m.Shortfall.Count, max(minus(p.Stored.Most, m.Shortfall.Stored), minus(p.Seq, m.Shortfall.Seq))),
		Ledger: record.Ledger{
			Started: l.Started, Open: l.Open, Settled: l.Settled, Credit: l.Credit + minus(p.Grown, l.Stored), NotOwedUpTo: l.NotOwedUpTo,
			Unconfirmed: record.UnconfirmedLoss{Last: l.Short[1], BeforeLast: l.Short[2]},
			Unexplained: l.Unexplained, UnexplainedFrom: l.UnexplainedFrom,
			Interrupted: l.Interrupted, UncountedAt: c.time(l.UncountedAt),
		},
		Identity: record.Identity{
			SameStampOtherSeq: id.Shifted, AheadSince: c.time(id.AheadSince), Compared: c.time(id.ComparedAt),
			Recent:  record.Mark{Seq: id.Recent.Seq, At: c.time(id.Recent.By)},
			Routine: record.Mark{Seq: id.Routine.Seq, At: c.time(id.Routine.By)},
		},
		Totals: record.Totals{
			Skipped: m.Totals.Skipped, ContactLosses: m.Totals.ContactLosses, LastSkipped: m.Totals.LastSkipped,
			SkippedAt: c.time(m.Totals.SkippedAt), PossiblySkippedAt: c.time(m.Totals.PossiblySkippedAt),
		},
	}
	if d := m.Delivery; d != nil {
		is.SyncConsumer = &record.SyncConsumer{
			Name: d.Name, Created: record.Stamp(d.Created), StartSeq: d.StartSeq, Unfiltered: d.Unfiltered, LeftOut: d.LeftOut,
			Sent: d.Sent, SentBy: c.time(d.SentBy), Reached: d.Reached, Passed: d.Passed, Drained: d.Drained,
			Owed:        record.Bounds(d.Owed),
			StoredSince: record.Bounds{Least: minus(p.Stored.Least, d.Stored.Least), Most: minus(p.Stored.Most, d.Stored.Most)},
		}
	}
	if old := id.Conflict; old != nil {
		is.Identity.Conflict = &record.Conflict{
			Kind: conflicts[old.Kind], Seq: old.Seq, OriginLastSeq: old.Head,
			InCopy: record.Stamp(old.InCopy), InOrigin: record.Stamp(old.InOrigin), UpTo: old.UpTo, CopyLastSeq: old.CopyLastSeq,
		}
	}
	return is
}

func minus(a, b uint64) uint64 { return a - min(a, b) }
