package evidence

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// LossShownFor is how long a loss, or the chance of one, bears on a link's verdict.
const LossShownFor = 10 * time.Minute

// Totals outlive every reset, since the link's series does.
type Totals struct {
	Skipped, ContactLosses uint64
	// LastSkipped counts the messages of the latest run of losses, which ended at SkippedAt.
	LastSkipped                  uint64
	SkippedAt, PossiblySkippedAt snapshot.Instant
}

func (t Totals) plus(found losses, now snapshot.Instant) Totals {
	if found.skipped > 0 {
		if !isRecent(t.SkippedAt, now) {
			t.LastSkipped = 0
		}
		t.Skipped, t.LastSkipped, t.SkippedAt = t.Skipped+found.skipped, t.LastSkipped+found.skipped, now
	}
	return t.withDoubt(found.possibleAt)
}

// withDoubt adds a time at which messages may have been lost.
func (t Totals) withDoubt(at snapshot.Instant) Totals {
	t.PossiblySkippedAt = max(t.PossiblySkippedAt, at)
	return t
}

func (t Totals) recentLoss(now snapshot.Instant) Loss {
	switch {
	case isRecent(t.SkippedAt, now):
		return Skipped
	case isRecent(t.PossiblySkippedAt, now):
		return PossiblySkipped
	default:
		return NoLoss
	}
}

func isRecent(loss, now snapshot.Instant) bool { return loss.Known() && now.Since(loss) < LossShownFor }
