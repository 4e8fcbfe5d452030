// Package words spells figures for people, in one way everywhere.
package words

import (
	"fmt"
	"strings"
	"time"
)

// Duration spells a time briefly. It rounds up, so that an upper bound stays one.
func Duration(d time.Duration) string {
	unit := unitOf(d)
	return DurationDown((d + unit - 1).Truncate(unit))
}

// DurationDown is Duration for a lower bound.
func DurationDown(d time.Duration) string {
	switch d = d.Truncate(unitOf(d)); {
	case d <= 0:
		return "0s"
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	case d < 2*day:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%dd", d/day)
	}
}

const day = 24 * time.Hour

func unitOf(d time.Duration) time.Duration {
	switch {
	case d < 10*time.Second:
		return 100 * time.Millisecond
	case d < time.Hour:
		return time.Second
	case d < 2*day:
		return time.Minute
	default:
		return day
	}
}

// Count gives a number with its noun.
func Count[N int | uint64](count N, one, many string) string {
	if count == 1 {
		many = one
	}
	return fmt.Sprintf("%d %s", count, many)
}

// Messages counts messages.
func Messages(count uint64) string { return Count(count, "message", "messages") }

// List joins the first few names, and counts the rest.
func List(names []string) string {
	const most = 3
	switch last := len(names) - 1; {
	case last >= most:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	case last > 0:
		return strings.Join(names[:last], ", ") + " and " + names[last]
	default:
		return strings.Join(names, "")
	}
}

// Clip cuts text that is longer than so many bytes.
func Clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}
