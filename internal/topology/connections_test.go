package topology_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
	"github.com/natslag/natslag/internal/verdict"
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

func TestAReconnectShowsBetweenTwoGathers(t *testing.T) {
	leaf := func(id uint64, port int, bytes int64) []snapshot.Leaf {
		return []snapshot.Leaf{{Account: "APP", Label: "edge", Socket: snapshot.Socket{ID: id, Port: port}, Traffic: snapshot.Traffic{InBytes: bytes}}}
	}
	var no snapshot.Maybe[time.Duration]
	atOnce := snapshot.Known[time.Duration](0)
	for why, test := range map[string]struct {
		// The gathers are ten seconds apart.
		gathers [][]snapshot.Leaf
		want    snapshot.Maybe[time.Duration]
	}{
		"the same connection":            {[][]snapshot.Leaf{leaf(7, 1, 10), leaf(7, 1, 20)}, no},
		"the first one":                  {[][]snapshot.Leaf{nil, leaf(7, 1, 10)}, no},
		"another id":                     {[][]snapshot.Leaf{leaf(7, 1, 10), leaf(8, 1, 20)}, atOnce},
		"another port, before 2.11":      {[][]snapshot.Leaf{leaf(0, 1, 10), leaf(0, 2, 20)}, atOnce},
		"fewer bytes, where it dials":    {[][]snapshot.Leaf{leaf(0, 1, 20), leaf(0, 1, 10)}, atOnce},
		"a sleep":                        {[][]snapshot.Leaf{leaf(0, 1, 10), nil, nil, nil, leaf(0, 1, 10)}, snapshot.Known(20 * time.Second)},
		"it shows only once":             {[][]snapshot.Leaf{leaf(7, 1, 10), nil, leaf(8, 1, 10), leaf(8, 1, 10)}, no},
		"a second leaf behind one label": {[][]snapshot.Leaf{leaf(7, 1, 10), append(leaf(7, 1, 10), leaf(8, 2, 0)...)}, no},
	} {
		connections, snap := topology.NewConnections(), &snapshot.Snapshot{Began: 1}
		var leafs []verdict.Leaf
		for _, listed := range test.gathers {
			snap.Began, snap.Servers = snap.Began.Add(10*time.Second), []*snapshot.Server{{Leafs: snapshot.Known(listed)}}
			_, leafs = connections.Observe(snap, time.Minute)
		}
		require.Equal(t, test.want, leafs[0].BackAfter, why)
	}
}
