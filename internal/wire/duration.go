package wire

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	durationPart = regexp.MustCompile(`([\d.]+)([a-zA-Z]+)`)
	// daysIn has the units that the nats CLI knows beside Go's.
	daysIn = map[string]float64{"d": 1, "D": 1, "w": 7, "W": 7, "M": 30, "y": 365, "Y": 365}
)

// parseDuration reads one as the nats CLI does, and a bare number as seconds.
func parseDuration(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	// Like the CLI, this skips whatever is between the parts.
	var inGo strings.Builder
	if strings.HasPrefix(strings.TrimSpace(text), "-") {
		inGo.WriteByte('-')
	}
	for _, part := range durationPart.FindAllStringSubmatch(text, -1) {
		number, err := strconv.ParseFloat(part[1], 64)
		if days, ok := daysIn[part[2]]; ok && err == nil {
			fmt.Fprintf(&inGo, "%.9fh", number*days*24)
		} else {
			inGo.WriteString(part[0])
		}
	}
	return time.ParseDuration(inGo.String())
}
