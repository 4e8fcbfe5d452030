package freshness

import (
	"github.com/natslag/natslag/internal/coverage"
	"github.com/natslag/natslag/internal/verdict"
)

// This file tells coverage, which judges whole streams, what the links know.

func promotionsOf(mirrors []promotedMirror) (promotions coverage.Promotions) {
	for _, l := range mirrors {
		m := &l.memory
		was := coverage.Mirror{
			CopiedAtLeast: m.Position.Seq, CopiedAtMost: max(m.Position.Seq, l.stream.State.LastSeq),
			CompleteUpTo: m.Complete.UpTo, Lacked: m.Shortfall, Filtered: l.config == nil || l.config.Filtered(),
		}
		if l.alarm.State == verdict.Disconnected {
			was.CopiedAtMost = was.CopiedAtLeast
		}
		if l.origin == nil {
			promotions = append(promotions, coverage.NewPromotion(l.stream, l.id.Origin, nil, was))
			continue
		}
		was.OriginState = l.origin.timeline.Latest.State
		promotions = append(promotions, coverage.NewPromotion(l.stream, l.id.Origin, &l.origin.Remembered, was))
	}
	return promotions
}

func countSplitBrains(promotions coverage.Promotions) (count int) {
	for _, p := range promotions {
		if p.SplitBrain {
			count++
		}
	}
	return count
}
