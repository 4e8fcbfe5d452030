package freshness_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/snapshot"
)

// The shop's edge takes an event at each gather, and the budget is five minutes.
func TestEverySecondIsWithinTheBudgetOverItOrUnknown(t *testing.T) {
	for why, test := range map[string]struct {
		history       func(*shop)
		over, unknown time.Duration
	}{
		"a healthy hour":                  {history: func(s *shop) { s.after(time.Hour) }},
		"a stall that the budget covers":  {history: func(s *shop) { s.stuck = true; s.after(4 * time.Minute) }},
		"and one that lasts for 3 more":   {history: func(s *shop) { s.stuck = true; s.after(8 * time.Minute) }, over: 3 * time.Minute},
		"an origin out of view":           {history: func(s *shop) { s.asleep = true; s.after(8 * time.Minute) }, unknown: 3 * time.Minute},
		"a collector that sees nothing":   {history: func(s *shop) { s.hubDown = true; s.after(8 * time.Minute) }, unknown: 3 * time.Minute},
		"two minutes with no collector":   {history: func(s *shop) { s.restart(true); s.idle(2 * time.Minute) }, unknown: 2 * time.Minute},
		"a stall outlives the collector":  {history: func(s *shop) { s.stuck = true; s.after(8 * time.Minute); s.restart(true); s.after(time.Minute) }, over: 4 * time.Minute},
		"a collector that runs only once": {history: func(s *shop) { s.runOnceEachTime(time.Hour) }},
	} {
		s := newShop(t, 0, snapshot.Config{})
		test.history(s)
		s.asleep, s.stuck, s.hubDown = false, false, false
		s.after(time.Minute)
		budget := s.gather().Links[0].Budget
		assert.Equal(t, 5*time.Minute, budget.Limit, why)
		// A fault's two ends each fall between two gathers.
		assert.InDelta(t, test.over, budget.Over, float64(min(test.over, 2*shopGather)), why)
		assert.InDelta(t, test.unknown, budget.Unknown, float64(min(test.over+test.unknown, 2*shopGather)), why)
	}
}

// idle lets time pass with no gather.
func (s *shop) idle(span time.Duration) {
	s.now, s.events = s.now.Add(span), s.events+uint64(span/shopGather)
}

func (s *shop) runOnceEachTime(span time.Duration) {
	for range span / shopGather {
		s.restart(true)
		s.gather()
	}
}
