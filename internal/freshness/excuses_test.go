package freshness_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/freshness"
	"github.com/natslag/natslag/internal/snapshot"
)

func TestOnlyTheServersOfAnEdgeThatMaySleepAreNotMissed(t *testing.T) {
	for why, test := range map[string]struct {
		offlineFor          time.Duration
		lacksOnly           []string
		inventory, complete bool
	}{
		"it may sleep":               {offlineFor: time.Hour, lacksOnly: []string{"shop"}, complete: true},
		"it may not":                 {lacksOnly: []string{"shop"}},
		"another domain is gone too": {offlineFor: time.Hour, lacksOnly: []string{"depot", "shop"}},
		"something else was missed":  {offlineFor: time.Hour},
		"a failover is planned":      {offlineFor: time.Hour, lacksOnly: []string{"shop"}, inventory: true},
	} {
		s := newShop(t, test.offlineFor, snapshot.Config{})
		s.policy.Inventory = test.inventory
		s.judge = freshness.NewJudge(s.policy)
		s.after(time.Minute)
		s.asleep = true
		s.after(time.Minute)

		snap := s.snapshot()
		snap.Targets[0] = snapshot.Target{Name: "hub", Missed: []string{"a server did not answer"}, LacksOnly: test.lacksOnly}
		target := s.judge.Assess(t.Context(), snap, nothingMore{}).Targets[0]
		assert.Equal(t, test.complete, target.Complete, why)
		assert.Equal(t, test.complete, len(target.Missed) == 0, why)
	}
}
