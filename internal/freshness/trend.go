package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

const (
	// youngestTrend is the least time over which a gap can be said not to shrink.
	youngestTrend = time.Second
	// longestTrend is long enough to smooth over flow control's bursts.
	longestTrend = 15 * time.Second
)

// trend tells whether a gap shrinks, over a span of time that does not depend on the interval.
type trend struct {
	// anchor is between one and two windows old, once the gap is. next takes its place.
	anchor, next, peak, last mark
	byLag                    bool
}

type mark struct {
	at   time.Time
	size uint64
}

func (t *trend) add(now time.Time, size uint64, byLag bool, warningAfter time.Duration) {
	here := mark{now, size}
	if t.anchor.at.IsZero() || t.byLag != byLag {
		*t = trend{here, here, here, here, byLag}
		return
	}
	if now.Sub(t.next.at) >= min(max(warningAfter/4, youngestTrend), longestTrend) {
		t.anchor, t.next, t.peak = t.next, here, t.last
	}
	if t.last = here; size >= t.peak.size {
		t.peak = here
	}
}

// from gives the mark since which the gap has shrunk, if it has. A clear fall from a recent peak counts at once.
func (t *trend) from() (mark, bool) {
	if t.last.size < t.peak.size-t.peak.size/5 {
		return t.peak, true
	}
	return t.anchor, t.last.size < t.anchor.size
}

// lasted reports whether the gap has been seen more than once.
func (t *trend) lasted() bool { return t.last.at.After(t.anchor.at) }

func (t *trend) notShrinking() bool {
	_, shrinks := t.from()
	return !shrinks && t.last.at.Sub(t.anchor.at) >= youngestTrend
}

// catchUp is the time that the gap takes to close at the pace it has had.
func (t *trend) catchUp() snapshot.Maybe[time.Duration] {
	from, shrinks := t.from()
	if !shrinks || t.byLag {
		return snapshot.Maybe[time.Duration]{}
	}
	const century = 100 * 365 * 24 * time.Hour
	left := float64(t.last.at.Sub(from.at)) * float64(t.last.size) / float64(from.size-t.last.size)
	return snapshot.Known(time.Duration(min(left, float64(century))))
}
