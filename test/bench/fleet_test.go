//go:build bench && linux

package bench_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/verdict"
)

const (
	fleetRTT             = 300 * time.Millisecond
	edgesInAnUpdate      = 20
	unrelatedStreams     = 8
	fleetRounds          = 7
	fleetMaxMiB          = 64.0
	fleetMaxRoundTrips   = 5
	gathersBetweenLists  = 6
	gathersBetweenRounds = 60
)

var manyEdges = flag.Int("edges", 200, "the size of the larger fleet, a multiple of 10")

// TestFleet has real leaf servers, each behind a relay that delays and counts what passes.
func TestFleet(t *testing.T) {
	fewEdges := *manyEdges / 10
	t.Run("ordinary user", func(t *testing.T) {
		fleet := testbed.NewFleet(t, testbed.FleetSpec{Edges: fewEdges, RTT: fleetRTT, Isolate: true})
		follow := func() contender {
			return startExecd(t, 2*len(fleet.Edges), verdict.Fresh, "-s", fleet.Hub.URL("app"), "--follow-domains", "*")
		}
		first := func() float64 {
			return bytesAcross(fleet, func() {
				cold := follow()
				cold.collect()
				cold.Stop()
			})
		}
		addUnrelated(fleet.Edges)
		firstOfFew := first()
		addUnrelated(grow(fleet))
		firstOfMany, edges := first(), float64(*manyEdges)
		fmt.Printf("fleet: the first gather takes %.0f bytes across each of %d leafs, and %.0f across each of %d\n",
			firstOfFew/float64(fewEdges), fewEdges, firstOfMany/edges, *manyEdges)
		atMost(t, "bytes of the first gather, for ten times the edges", firstOfMany, firstOfFew, 12)

		bare, collector := askEach(t, fleet, "STREAM.INFO."+testbed.Events, "STREAM.INFO."+testbed.Bucket), follow()
		collector.collect()
		bareBytes, gatherBytes := bytesAcross(fleet, bare.collect), bytesAcross(fleet, collector.collect)
		// At an interval of 10 s the names are listed at every sixth gather, and every sixtieth is at most a first one.
		names := bytesAcross(fleet, askEach(t, fleet, "STREAM.NAMES").collect)
		mean := gatherBytes + names/gathersBetweenLists + (firstOfMany-gatherBytes)/gathersBetweenRounds
		fmt.Printf("fleet: bytes across each leaf: bare %.0f, a gather %.0f, a list of names %.0f, the mean gather %.0f\n",
			bareBytes/edges, gatherBytes/edges, names/edges, mean/edges)
		atMost(t, "bytes of the mean gather, to the bare requests", mean, bareBytes, 1.3)

		costs := trial{rounds: fleetRounds}.measure(t, bare, collector)
		show("fleet: bare STREAM.INFO", costs[0])
		show("fleet: follow_domains", costs[1])
		atMost(t, "wall time, to the bare requests", costs[1].wall, costs[0].wall, 1.5)
		assert.LessOrEqual(t, costs[1].peakMiB, fleetMaxMiB)
	})

	t.Run("system account", func(t *testing.T) {
		// All the servers share this machine, so their work would pass for round trips.
		fleet := testbed.NewFleet(t, testbed.FleetSpec{Edges: fewEdges, RTT: fleetRTT, SystemAccount: true, Isolate: true, Uncompressed: true})
		measure := func() {
			spent := trial{rounds: fleetRounds}.measure(t, startExecd(t, 2*len(fleet.Edges), verdict.Fresh, "-s", fleet.Hub.URL("sys")))[0]
			show(fmt.Sprintf("fleet of %d: system account", len(fleet.Edges)), spent)
			atMost(t, "wall time, to one round trip", spent.wall, fleetRTT, fleetMaxRoundTrips)
			assert.LessOrEqual(t, spent.peakMiB, fleetMaxMiB)
		}
		measure()
		grow(fleet)
		measure()
	})
}

// grow gives the edges that it adds.
func grow(fleet *testbed.Fleet) []*testbed.Edge {
	had := len(fleet.Edges)
	for i := had; i < *manyEdges; i++ {
		fleet.StartEdge(fmt.Sprint("edge-", i+1))
	}
	added := fleet.Edges[had:]
	for batch := range slices.Chunk(added, edgesInAnUpdate) {
		fleet.Link(batch...)
	}
	return added
}

func addUnrelated(edges []*testbed.Edge) {
	for _, edge := range edges {
		for i := range unrelatedStreams {
			edge.Client.Origin(fmt.Sprintf("LOCAL-%s-%d", edge.Name, i))
		}
	}
}

// askEach sends the requests to every edge at once.
func askEach(t *testing.T, fleet *testbed.Fleet, requests ...string) contender {
	t.Helper()
	return contender{collect: func() {
		var asks errgroup.Group
		for _, edge := range fleet.Edges {
			for _, request := range requests {
				asks.Go(func() error {
					_, err := fleet.Client.Conn.Request(edge.API()+"."+request, nil, 10*time.Second)
					return err
				})
			}
		}
		require.NoError(t, asks.Wait())
	}}
}

// bytesAcross is the median of what do adds to all leaf connections, both ways. The links' own heartbeats are
// counted over as many whole seconds, and taken off.
func bytesAcross(fleet *testbed.Fleet, do func()) float64 {
	passed := func() (total int64) {
		for _, edge := range fleet.Edges {
			total += edge.Proxy.Bytes()
		}
		return total
	}
	const tries = 3
	added := make([]int64, tries)
	for i := range added {
		before, began := passed(), time.Now()
		do()
		span := (time.Since(began) + fleetRTT).Truncate(time.Second) + time.Second
		time.Sleep(time.Until(began.Add(span)))
		after := passed()
		time.Sleep(span)
		added[i] = after - before - (passed() - after)
	}
	slices.Sort(added)
	return float64(added[tries/2])
}
