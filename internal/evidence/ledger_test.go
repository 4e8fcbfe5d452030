package evidence

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/snapshot"
)

// Only the count that was running can settle a doubt. A conflict can be lifted, and the link must not then be fresh.
func TestADoubtOutlivesTheCountThatCouldHaveSettledIt(t *testing.T) {
	t.Parallel()
	const doubted = snapshot.Instant(time.Hour)
	for name, endCount := range map[string]func(*Memory){
		"the copy went back":   func(m *Memory) { m.Reset(CopyWentBack) },
		"the origin restarted": func(m *Memory) { m.Reset(OriginRestarted) },
		"the origin changed":   func(m *Memory) { m.Reset(OriginChanged) },
		"the histories diverged": func(m *Memory) {
			m.Totals.add(m.Ledger.update(&comparison{}, &m.Life, &m.Backlog, earlier{}, Diverged), doubted.Add(time.Minute))
		},
	} {
		m := Memory{Ledger: Ledger{Started: true, Open: true, UncountedAt: doubted}}
		endCount(&m)
		assert.False(t, m.Ledger.Open, name)
		assert.Equal(t, doubted, m.Totals.PossiblySkippedAt, name)
	}
}
