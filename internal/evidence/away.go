package evidence

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// This file carries a link's figures on while one of its ends is out of view.

// headroomWithoutOrigin goes by the limits and the rate last seen. The copy is taken to lack all that
// came after its recovery point.
func headroomWithoutOrigin(o *Observation, covered cover, recoveryPoint snapshot.Instant) snapshot.Maybe[time.Duration] {
	if o.OriginConfig == nil || !recoveryPoint.Known() {
		return snapshot.Maybe[time.Duration]{}
	}
	last := &o.Timeline.Latest
	rate := max(o.Timeline.recentRate(), meanRate(last))
	lackedThen := float64(min(minus(last.LastSeq, covered.upTo), last.Messages))
	lacking := lackedThen + rate*o.Now.Since(last.Asked).Seconds()
	return timeToFirstDrop(o.OriginConfig, &last.State, backlogSize{messages: lacking, age: o.Now.Since(recoveryPoint)}, rate)
}

// meanRate is that of the messages that the origin held. It shows a publisher that is slower than the gathers.
func meanRate(last *Reading) float64 {
	seconds := last.Now.Sub(last.FirstTime).Seconds()
	if last.Messages < 2 || !last.Now.Known() || !last.FirstTime.Known() || seconds <= 0 {
		return 0
	}
	return float64(last.Messages-1) / seconds
}

// withoutCopy gives the most that a copy which is out of view can lack, and how long its origin keeps that.
func withoutCopy(o *Observation, m *Memory) (behind snapshot.Maybe[uint64], headroom snapshot.Maybe[time.Duration]) {
	if !m.RecoveryPoint.Known() {
		return behind, headroom
	}
	origin := &o.Origin.State
	behind = snapshot.Known(min(minus(origin.LastSeq, m.Complete.UpTo), origin.Messages))
	if o.Origin.Config == nil {
		return behind, headroom
	}
	var lacking backlogSize
	if origin.LastSeq > m.Complete.UpTo {
		oldest := m.RecoveryPoint
		if held, _ := o.Timeline.split(m.Complete.UpTo); held != nil {
			oldest = max(oldest, held.Until)
		}
		lacking = backlogSize{messages: float64(behind.Value), age: o.Now.Since(oldest)}
	}
	return behind, timeToFirstDrop(o.Origin.Config, origin, lacking, o.Timeline.recentRate())
}
