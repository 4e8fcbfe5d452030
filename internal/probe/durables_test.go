package probe

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/wire"
)

func TestWhoseWordPlacesAConsumer(t *testing.T) {
	type replica struct {
		reached uint64
		leads   bool
	}
	for why, test := range map[string]struct {
		replicas []replica
		resume   uint64
		idle     bool
	}{
		"the leader, among followers":  {[]replica{{3, false}, {9, true}, {2, false}}, 10, true},
		"the earliest, with no leader": {[]replica{{21, false}, {3, false}, {9, false}}, 4, false},
	} {
		found := durables{}
		for _, r := range test.replicas {
			var consumer wire.Consumer
			row := fmt.Appendf(nil, `{"name":"worker","config":{"durable_name":"worker"},"delivered":{"stream_seq":%d}}`, r.reached)
			require.NoError(t, wire.Decode(row, &consumer))
			found.take(&consumer, &snapshot.Stream{}, r.leads)
		}
		require.Len(t, found.list().Value, 1, why)
		assert.Equal(t, test.resume, found.list().Value[0].Resume, why)
		assert.Equal(t, test.idle, found.list().Value[0].Idle, why)
	}
}
