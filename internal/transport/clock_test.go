package transport

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheClockCountsASuspendAndIgnoresAStepBack(t *testing.T) {
	var c Clock
	wall := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	start := c.advance(wall.UnixNano(), 0)
	for _, step := range []struct {
		what                  string
		wall, monotonic, want time.Duration
	}{
		{"ten ordinary seconds", 10 * time.Second, 10 * time.Second, 10 * time.Second},
		{"an hour suspended", time.Hour + 20*time.Second, 20 * time.Second, time.Hour + 20*time.Second},
		{"the wall clock set back a day", -23 * time.Hour, 30 * time.Second, time.Hour + 30*time.Second},
		{"ten more seconds", -23*time.Hour + 10*time.Second, 40 * time.Second, time.Hour + 40*time.Second},
	} {
		require.Equal(t, step.want, c.advance(wall.Add(step.wall).UnixNano(), step.monotonic).Since(start), step.what)
	}
}
