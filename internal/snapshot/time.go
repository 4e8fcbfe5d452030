package snapshot

import (
	"math"
	"time"
)

// Instant is a time on the collector's clock, which never runs backwards. Zero is not known.
type Instant int64

// Known reports whether the time is known.
func (i Instant) Known() bool { return i != 0 }

// Add leaves a time that is not known as it is.
func (i Instant) Add(d time.Duration) Instant {
	if !i.Known() {
		return i
	}
	return max(i+Instant(d), 1)
}

// Since is 0 if then is later, or is not known.
func (i Instant) Since(then Instant) time.Duration {
	if !then.Known() {
		return 0
	}
	return time.Duration(max(i-then, 0))
}

// Earlier gives the earlier of the times that are known. The built-in max gives the later.
func Earlier(a, b Instant) Instant {
	if !a.Known() || b.Known() && b < a {
		return b
	}
	return a
}

// Stamp is a time on some server's clock, in Unix nanoseconds. Zero is not known.
type Stamp int64

// StampOf takes the server's ways of saying "no time", such as 1970 or the year 1, as not known.
func StampOf(t time.Time) Stamp {
	if seconds := t.Unix(); seconds <= 0 || seconds >= math.MaxInt64/2/int64(time.Second) {
		return 0
	}
	return Stamp(t.UnixNano())
}

// Known reports whether the time is known.
func (s Stamp) Known() bool { return s != 0 }

// Sub is meaningful only for two stamps of one clock.
func (s Stamp) Sub(other Stamp) time.Duration { return time.Duration(s - other) }

// Time is for showing a stamp to people.
func (s Stamp) Time() time.Time { return time.Unix(0, int64(s)).UTC() }

// Window is the span in which a reading was taken.
type Window struct{ Asked, Answered Instant }

// Span is when something happened, as closely as that is known.
type Span struct{ Earliest, Latest Instant }

// Clock relates a server's clock to the collector's: the server showed Now inside the Window.
type Clock struct {
	Window
	Now Stamp
}

// Later gives the same reading, as a collector's clock that is ahead by so much would have timed it.
func (c Clock) Later(by time.Duration) Clock {
	return Clock{Window: Window{Asked: c.Asked.Add(by), Answered: c.Answered.Add(by)}, Now: c.Now}
}

// Local gives the span in which the server's clock showed stamp. It is not known for a stamp in
// the server's future, which another clock made, or this one before it was set back.
func (c Clock) Local(stamp Stamp) Span {
	age := c.Now.Sub(stamp)
	earliest := c.Asked.Add(-age)
	if !c.Now.Known() || !stamp.Known() || earliest > c.Answered {
		return Span{}
	}
	return Span{earliest, min(c.Answered.Add(-age), c.Answered)}
}

// Timekeeping carries the collector's clock over a restart.
type Timekeeping struct {
	// The clock showed Now at the wall time Wall.
	Wall time.Time
	Now  Instant
	// Servers has their last readings, to check the time between two runs by.
	Servers map[ServerKey]Clock
}

// ServerKey identifies a server over its restarts.
type ServerKey struct {
	Site Site
	Name string
}
