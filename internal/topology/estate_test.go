package topology_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/record"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
)

// upFor makes the view's server another process, which has run for so long and has had its stream for two hours.
func (v view) upFor(uptime time.Duration) view {
	v.Servers[0].ID, v.Servers[0].Uptime = "another", snapshot.Known(uptime)
	for _, stream := range v.Streams {
		stream.Clock.Now = stream.Created + snapshot.Stamp(2*time.Hour)
	}
	return v
}

func TestWhoseAHistoryIs(t *testing.T) {
	known, stream := seenOnce(t, port)
	history := &record.History{
		Site:  record.Site{Place: record.PlaceOf(stream.Key.Site), Targets: known.SaveTargets()[stream.Key.Site]},
		Lines: []record.Line{{Copy: new(stream.Save())}},
	}
	for why, test := range map[string]struct {
		view           view
		atStart, later bool
	}{
		"the same stream is in view":                    {after(time.Hour).target(port).server("dr-1", 7), true, true},
		"at another address, under another name":        {after(time.Hour).target(other).server("dr-2", 7), true, true},
		"its site is lost, and still in the config":     {after(time.Hour).target(portDown), true, false},
		"the stream was deleted meanwhile":              {after(time.Hour).target(port).server("dr-1", 0), true, false},
		"a restart gave it another time of creation":    {after(time.Hour).target(port).server("dr-1", 8).upFor(time.Minute), true, false},
		"another estate has the same names":             {after(time.Hour).target(other).server("dr-1", 8), false, false},
		"and the same address, and ran beside this one": {after(time.Hour).target(port).server("dr-1", 8).upFor(3 * time.Hour), false, false},
	} {
		estate := topology.EstateOf(test.view.Snapshot)
		assert.Equal(t, test.atStart, estate.Owns(history, true), why)
		assert.Equal(t, test.later, estate.Owns(history, false), why)
	}
}
