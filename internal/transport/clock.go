package transport

import (
	"sync"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// Clock is the collector's own. The monotonic clock stands still while the host is suspended, and
// the wall clock can be set back, so it advances by whichever of the two ran further.
type Clock struct {
	mu        sync.Mutex
	started   time.Time
	wall      int64
	monotonic time.Duration
	reading   snapshot.Instant
}

// Now never runs backwards.
func (c *Clock) Now() snapshot.Instant {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.started.IsZero() {
		c.started = now
	}
	return c.advance(now.UnixNano(), now.Sub(c.started))
}

// StartAt makes the clock go on from an earlier run's.
func (c *Clock) StartAt(reading snapshot.Instant) {
	c.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reading = reading
}

// Skip adds time that no clock of this host has counted.
func (c *Clock) Skip(lost time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reading = c.reading.Add(lost)
}

func (c *Clock) advance(wall int64, monotonic time.Duration) snapshot.Instant {
	c.reading += snapshot.Instant(max(wall-c.wall, int64(monotonic-c.monotonic)))
	c.wall, c.monotonic = wall, monotonic
	return c.reading
}
