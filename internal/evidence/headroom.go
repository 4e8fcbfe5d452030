package evidence

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// headroom is how long the copy can stand still before the origin's limits drop a message that it lacks.
// It errs on the short side.
func headroom(c *comparison, f *Facts) (left snapshot.Maybe[time.Duration]) {
	config, origin := c.Origin.Config, &c.Origin.State
	if config == nil || !config.HasLimit() || f.Gap == Unproven || f.Sameness == Diverged {
		return left
	}
	within := func(seconds float64) {
		const century = 100 * 365 * 24 * 3600
		if d := time.Duration(min(max(seconds, 0), century) * float64(time.Second)); !left.Known || d < left.Value {
			left = snapshot.Known(d)
		}
	}
	from, age := c.covered, c.Now.Since(f.RecoveryPoint)
	if next := c.probe().Next; next.Seq > from && c.position.Exact {
		from = next.Seq - 1
		if accepted := c.acceptedAt(next.Seq, next.Time).Earliest; accepted.Known() {
			age = c.Now.Since(accepted)
		}
	}
	// No message that the origin holds is older than its first.
	if first := c.acceptedAt(origin.FirstSeq, origin.FirstTime).Earliest; first.Known() && (!f.RecoveryPoint.Known() || c.Now.Since(first) < age) {
		age = c.Now.Since(first)
	} else if !f.RecoveryPoint.Known() {
		return left
	}
	held := float64(min(minus(origin.LastSeq, from), origin.Messages))
	if f.Gap == CaughtUp {
		held, age = 0, 0
	}

	if config.MaxAge > 0 {
		within((config.MaxAge - age).Seconds())
	}
	// A stream that refuses at its limit drops nothing there, and one that replaces values may never get there.
	if rate := c.Timeline.recentRate(); rate > 0 && !config.DiscardNew && !config.Replaces {
		if config.MaxMessages > 0 {
			within((float64(config.MaxMessages) - held) / rate)
		}
		if size := float64(origin.Bytes) / float64(origin.Messages); config.MaxBytes > 0 && size > 0 {
			within((float64(config.MaxBytes)/size - held) / rate)
		}
	}
	return left
}
