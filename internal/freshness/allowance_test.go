package freshness

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

func TestAnAllowanceExcusesOnlySilence(t *testing.T) {
	short := snapshot.Known(time.Second)
	for why, test := range map[string]struct {
		change func(*situation)
		want   verdict.Severity
	}{
		"it is only silent":              {func(*situation) {}, verdict.OK},
		"it may have skipped messages":   {func(s *situation) { s.Loss = evidence.PossiblySkipped }, verdict.Unknown},
		"its history is suspect":         {func(s *situation) { s.History = evidence.Suspect }, verdict.Unknown},
		"its origin was never seen":      {func(s *situation) { s.Timeline = nil }, verdict.Unknown},
		"its unread origin nears a loss": {func(s *situation) { s.Headroom = short }, verdict.Critical},
		"messages still flow":            {func(s *situation) { s.Headroom, s.Contact = short, evidence.Steady }, verdict.OK},
	} {
		// The edge is away, or is back and has yet to be read.
		for _, away := range []*verdict.Absence{{For: time.Minute, Allowed: time.Hour}, nil} {
			now := snapshot.Instant(time.Hour)
			s := &situation{
				Observation: &evidence.Observation{Now: now, Timeline: &evidence.Timeline{}},
				Facts:       &evidence.Facts{Contact: evidence.Silent},
				Thresholds:  Thresholds{HeadroomCritical: time.Minute, OnUnverified: verdict.Unknown},
				whereabouts: whereabouts{away: away, upAt: now.Add(-time.Minute)},
			}
			test.change(s)
			assert.Equal(t, test.want, severityAllowing(s, &alarm{State: verdict.Disconnected, Excused: true}, verdict.Critical), why)
		}
	}
}
