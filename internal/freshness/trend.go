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
	// Anchor is between one and two windows old, once the gap is. Next takes its place.
	Anchor, Next, Peak, Last mark
	ByLag                    bool
}

type mark struct {
	At   snapshot.Instant
	Size uint64
}

func (t *trend) add(now snapshot.Instant, size uint64, byLag bool, warningAfter time.Duration) {
	here := mark{now, size}
	if !t.Anchor.At.Known() || t.ByLag != byLag {
		*t = trend{here, here, here, here, byLag}
		return
	}
	if now.Since(t.Next.At) >= min(max(warningAfter/4, youngestTrend), longestTrend) {
		t.Anchor, t.Next, t.Peak = t.Next, here, t.Last
	}
	if t.Last = here; size >= t.Peak.Size {
		t.Peak = here
	}
}

// from gives the mark since which the gap has shrunk, if it has. A clear fall from a recent peak counts at once.
func (t *trend) from() (mark, bool) {
	if t.Last.Size < t.Peak.Size-t.Peak.Size/5 {
		return t.Peak, true
	}
	return t.Anchor, t.Last.Size < t.Anchor.Size
}

// lasted reports whether the gap has been seen more than once.
func (t *trend) lasted() bool { return t.Last.At > t.Anchor.At }

func (t *trend) notShrinking() bool {
	_, shrinks := t.from()
	return !shrinks && t.Last.At.Since(t.Anchor.At) >= youngestTrend
}

// catchUp is the time that the gap takes to close at the pace it has had.
func (t *trend) catchUp() snapshot.Maybe[time.Duration] {
	from, shrinks := t.from()
	if !shrinks || t.ByLag {
		return snapshot.Maybe[time.Duration]{}
	}
	const century = 100 * 365 * 24 * time.Hour
	left := float64(t.Last.At.Since(from.At)) * float64(t.Last.Size) / float64(from.Size-t.Last.Size)
	return snapshot.Known(time.Duration(min(left, float64(century))))
}
