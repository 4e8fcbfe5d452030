package coverage

import (
	"github.com/natslag/natslag/internal/record"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
)

// Save makes the promotion's record.
func (p *Promotion) Save() *record.Promotion {
	was := &p.Was
	return &record.Promotion{
		At: record.Time(p.At), By: record.Time(p.By), OriginName: p.OriginName, SplitBrain: p.SplitBrain,
		Promoted: *p.Promoted.save(), Origin: p.Origin.save(),
		Was: record.Mirror{
			CopiedAtLeast: was.CopiedAtLeast, CopiedAtMost: was.CopiedAtMost, CompleteUpTo: was.CompleteUpTo,
			Lacked: was.Lacked, Filtered: was.Filtered, OriginState: record.StateOf(was.OriginState),
		},
	}
}

// RestorePromotion undoes Save.
func RestorePromotion(saved *record.Promotion) *Promotion {
	was := &saved.Was
	return &Promotion{
		At: saved.At.Live(), By: saved.By.Live(), OriginName: saved.OriginName, SplitBrain: saved.SplitBrain,
		Promoted: *restoreSide(&saved.Promoted), Origin: restoreSide(saved.Origin),
		Was: Mirror{
			CopiedAtLeast: was.CopiedAtLeast, CopiedAtMost: was.CopiedAtMost, CompleteUpTo: was.CompleteUpTo,
			Lacked: was.Lacked, Filtered: was.Filtered, OriginState: was.OriginState.Live(),
		},
	}
}

func (s *Side) save() *record.Side {
	if s == nil {
		return nil
	}
	saved := &record.Side{Stream: s.Save(), Wrote: s.Wrote}
	if s.Base.Known {
		saved.Base, saved.BaseTime = new(s.Base.Value.Seq), record.Stamp(s.Base.Value.Time)
	}
	return saved
}

func restoreSide(saved *record.Side) *Side {
	if saved == nil {
		return nil
	}
	s := &Side{Remembered: topology.Restore(&saved.Stream), Wrote: saved.Wrote}
	if saved.Base != nil {
		s.Base = snapshot.Known(snapshot.Message{Seq: *saved.Base, Time: saved.BaseTime.Live()})
	}
	return s
}
