package topology_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
)

// A real server's count sticks only after its queue overflows, and then mostly at a value that is left out.
func TestAnInflightCountThatIsStuckIsNoLoad(t *testing.T) {
	for name, test := range map[string]struct {
		served, inflight int64
		moves            bool
	}{
		"stuck": {12, 501, false}, "working": {4000, 480, true}, "piling up": {0, 900, true},
	} {
		connections := topology.NewConnections()
		server := &snapshot.Server{Stats: snapshot.ServerStats{APITotal: snapshot.Known[int64](0), APIInflight: snapshot.Known[int64](500)}}
		snap := &snapshot.Snapshot{Began: 1, Servers: []*snapshot.Server{server}}
		connections.Observe(snap, time.Minute)
		require.False(t, connections.APIMoves(server), "one reading does not say")

		snap.Began, server.Stats.APITotal.Value, server.Stats.APIInflight.Value = snap.Began.Add(10*time.Second), test.served, test.inflight
		connections.Observe(snap, time.Minute)
		require.Equal(t, test.moves, connections.APIMoves(server), name)
	}
}
