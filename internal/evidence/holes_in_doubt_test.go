package evidence

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/snapshot"
)

func TestWhichHolesAreInDoubt(t *testing.T) {
	const mirror, source = snapshot.Mirror, snapshot.Source
	ttls, two := snapshot.Config{MessageTTLs: true}, make([]snapshot.LinkConfig, 2)
	for _, row := range []struct {
		why                    string
		kind                   snapshot.Kind
		copied, origin         snapshot.Config
		copyHoles, originHoles uint64
		want                   bool
	}{
		{"an aggregate with a hole", source, snapshot.Config{Links: two}, snapshot.Config{}, 1, 0, true},
		{"one with none", source, snapshot.Config{Links: two}, snapshot.Config{}, 0, 0, false},
		{"one that replaces values", source, snapshot.Config{Links: two, Replaces: true}, snapshot.Config{}, 1, 0, false},
		{"one that is a work queue", source, snapshot.Config{Links: two, Retention: snapshot.WorkQueue}, snapshot.Config{}, 1, 0, false},
		{"a sole source has its holes counted", source, snapshot.Config{Links: two[:1]}, snapshot.Config{}, 1, 1, false},
		{"TTLs that left no such hole in the origin", mirror, ttls, ttls, 2, 1, true},
		{"TTLs that did", mirror, ttls, ttls, 2, 2, false},
		{"TTLs that only the mirror obeys", mirror, ttls, snapshot.Config{}, 2, 0, false},
	} {
		stream := func(config *snapshot.Config, holes uint64) *snapshot.Stream {
			return &snapshot.Stream{Role: snapshot.Leader, Config: config, State: snapshot.State{FirstSeq: 1, LastSeq: 10, Messages: 10 - holes}}
		}
		o := Observation{
			ID: snapshot.LinkID{Kind: row.kind}, Config: &row.copied, Link: &snapshot.LinkConfig{},
			Copy: stream(&row.copied, row.copyHoles), Origin: stream(&row.origin, row.originHoles),
		}
		assert.Equal(t, row.want, o.HasHolesInDoubt(), row.why)
	}
}
