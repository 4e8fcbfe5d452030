package evidence

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/snapshot"
)

func TestEachDropCountsOnce(t *testing.T) {
	t.Parallel()
	// Each letter is a gather, ten seconds after the last: "." is in contact, and "s" silent. "r" is a leaf that came back
	// at once to a link that is silent, "R" to one that is in contact, and "w" after a sleep.
	for _, test := range []struct {
		why, gathers  string
		losses, brief uint64
	}{
		{"a cut shows as a silence and then a reconnect", "..ssr..", 1, 1},
		{"a blip can show the other way round", "..Rss..", 1, 1},
		{"a leaf that keeps dropping is one silence", "..srsrsrs", 3, 3},
		{"contact may never seem lost", "..R.R.R.", 3, 3},
		{"an edge that sleeps does not flap", "..ssw.ssw.ssw", 3, 0},
		{"a link that settles ends the run", "..sr.sr......sr", 3, 1},
		{"a cut that began before the collector did is not its loss", "sssw.", 0, 0},
	} {
		var drops Drops
		var losses uint64
		was := NotRead
		for i, gather := range test.gathers {
			o, now := &Observation{Now: at(10 * float64(i))}, Silent
			if gather == '.' || gather == 'R' {
				now = Steady
			}
			switch gather {
			case 'r', 'R':
				o.LeafBackAfter = snapshot.Known(time.Second)
			case 'w':
				o.LeafBackAfter = snapshot.Known(BriefDrop)
			}
			var more uint64
			drops, more = drops.next(o, was, now)
			losses, was = losses+more, now
		}
		assert.Equal(t, test.losses, losses, test.why)
		assert.Equal(t, test.brief, drops.Brief, test.why)
	}
}
