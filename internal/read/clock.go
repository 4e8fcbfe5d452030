package read

import (
	"sync"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// clock is the collector's own. The monotonic clock stands still while the host is suspended, and
// the wall clock can be set back, so it advances by whichever of the two ran further.
type clock struct {
	mu        sync.Mutex
	started   time.Time
	wall      int64
	monotonic time.Duration
	reading   snapshot.Instant
}

func (c *clock) now() snapshot.Instant {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.started.IsZero() {
		c.started = now
	}
	return c.advance(now.UnixNano(), now.Sub(c.started))
}

// startAt makes the clock go on from an earlier run's.
func (c *clock) startAt(reading snapshot.Instant) {
	c.now()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reading = reading
}

// skip adds time that no clock of this host has counted.
func (c *clock) skip(lost time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reading = c.reading.Add(lost)
}

func (c *clock) advance(wall int64, monotonic time.Duration) snapshot.Instant {
	c.reading += snapshot.Instant(max(wall-c.wall, int64(monotonic-c.monotonic)))
	c.wall, c.monotonic = wall, monotonic
	return c.reading
}
