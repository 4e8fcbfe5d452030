package freshness

import "time"

// In this package a zero time is one that is not known.

func later(a, b time.Time) time.Time {
	if a.IsZero() || b.After(a) {
		return b
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// age is 0 for a time that is not known.
func age(now, then time.Time) time.Duration {
	if then.IsZero() {
		return 0
	}
	return max(now.Sub(then), 0)
}

// minus is a-b, or 0 where b is greater.
func minus(a, b uint64) uint64 { return a - min(a, b) }

// spell rounds a duration for people.
func spell(d time.Duration) string {
	if d < 10*time.Second {
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}
