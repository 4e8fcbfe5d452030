package evidence

import (
	"cmp"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// headroom is how long the copy can stand still before the origin's limits drop a message that it lacks.
// It errs on the short side.
func headroom(o *Observation, link *standing, covered cover, found Gap, recoveryPoint snapshot.Instant) (left snapshot.Maybe[time.Duration]) {
	config, origin := o.Origin.Config, &o.Origin.State
	if config == nil || !config.HasLimit() || found == Unproven {
		return left
	}
	from, oldest := covered.upTo, recoveryPoint
	next := o.probe().Next
	if next.Seq > from && link.position.Exact {
		from = next.Seq - 1
		oldest = cmp.Or(o.acceptedAt(next.Seq, next.Time).Earliest, oldest)
	}
	// No message that the origin holds is older than its first.
	first := o.acceptedAt(origin.FirstSeq, origin.FirstTime).Earliest
	if !recoveryPoint.Known() {
		oldest = 0
	}
	oldest = max(oldest, first)
	if !oldest.Known() {
		return left
	}
	var lacking backlogSize
	if found != CaughtUp {
		lacking = backlogSize{messages: float64(min(minus(origin.LastSeq, from), origin.Messages)), age: o.Now.Since(oldest)}
	}
	return timeToFirstDrop(config, origin, lacking, o.Timeline.recentRate())
}

// backlogSize is how many of the origin's messages a copy lacks, and the age of the oldest.
type backlogSize struct {
	messages float64
	age      time.Duration
}

// timeToFirstDrop takes the origin's rate in messages a second. It is not known where no limit would drop anything.
func timeToFirstDrop(config *snapshot.Config, origin *snapshot.State, lacking backlogSize, rate float64) (left snapshot.Maybe[time.Duration]) {
	within := func(seconds float64) {
		const century = 100 * 365 * 24 * 3600
		span := time.Duration(min(max(seconds, 0), century) * float64(time.Second))
		if !left.Known || span < left.Value {
			left = snapshot.Known(span)
		}
	}
	if config.MaxAge > 0 {
		within((config.MaxAge - lacking.age).Seconds())
	}
	// A stream that refuses at its limit drops nothing there, and one that replaces values may never get there.
	if rate > 0 && !config.DiscardNew && !config.Replaces {
		if config.MaxMessages > 0 {
			within((float64(config.MaxMessages) - lacking.messages) / rate)
		}
		size := float64(origin.Bytes) / float64(origin.Messages)
		if config.MaxBytes > 0 && size > 0 {
			within((float64(config.MaxBytes)/size - lacking.messages) / rate)
		}
	}
	return left
}
