package snapshot_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/snapshot"
)

func TestSubjects(t *testing.T) {
	for _, test := range []struct {
		a, b            string
		overlap, covers bool
	}{
		{"a.b", "a.b", true, true},
		{"a.*", "a.b", true, true},
		{"a.b", "a.*", true, false},
		{"a.*", "*.b", true, false},
		{"a.>", "a.b.c", true, true},
		{"a.*", "a.>", true, false},
		{"a.>", "a", false, false},
		{"a.*", "a.b.c", false, false},
		{"a.b", "a.c", false, false},
	} {
		require.Equal(t, test.overlap, snapshot.SubjectsOverlap(test.a, test.b), test)
		require.Equal(t, test.overlap, snapshot.SubjectsOverlap(test.b, test.a), test)
		require.Equal(t, test.covers, snapshot.Covers(test.a, test.b), test)
	}
}

func TestTransforms(t *testing.T) {
	for destination, want := range map[string]string{
		"":                          "o.x.y.z",
		"c.$1.>":                    "c.x.y.z",
		"{{ Wildcard(1) }}.c.>":     "x.c.y.z",
		"c.{{partition(3,1)}}.$1.>": "c.>",
	} {
		require.Equal(t, want, snapshot.Transform{Source: "o.*.>", Destination: destination}.Apply("o.x.y.z"), destination)
	}
}

func TestWhatAStreamHasRemoved(t *testing.T) {
	for name, test := range map[string]struct {
		state            snapshot.State
		deleted, dropped uint64
	}{
		"new":             {snapshot.State{}, 0, 0},
		"whole":           {snapshot.State{Messages: 10, FirstSeq: 1, LastSeq: 10}, 0, 0},
		"the oldest gone": {snapshot.State{Messages: 6, FirstSeq: 5, LastSeq: 10}, 0, 4},
		"with holes":      {snapshot.State{Messages: 4, FirstSeq: 5, LastSeq: 10}, 2, 4},
		"purged":          {snapshot.State{FirstSeq: 11, LastSeq: 10}, 0, 10},
	} {
		require.Equal(t, [2]uint64{test.deleted, test.dropped}, [2]uint64{test.state.Deleted(), test.state.DroppedUpTo()}, name)
	}
}

func TestAServersTimeOnTheCollectorsClock(t *testing.T) {
	// The server showed 5000 at some time from 100 to 110.
	clock := snapshot.Clock{Window: snapshot.Window{Asked: 100, Answered: 110}, Now: 5000}
	for stamp, want := range map[snapshot.Stamp]snapshot.Span{
		5000: {Earliest: 100, Latest: 110},
		4950: {Earliest: 50, Latest: 60},
		// It was stamped while the reply was being made.
		5005: {Earliest: 105, Latest: 110},
		// Another clock made it.
		6000: {},
		0:    {},
	} {
		require.Equal(t, want, clock.Local(stamp), stamp)
	}
	require.Equal(t, snapshot.Span{Earliest: 57, Latest: 67}, clock.Later(7).Local(4950))

	stream := snapshot.Stream{Clock: clock, Replicated: true}
	require.Zero(t, stream.Local(4950), "any replica may have stamped it, and their clocks are not known")
	stream.PeerClocks = []snapshot.Clock{{Window: clock.Window, Now: 5020}}
	require.Equal(t, snapshot.Span{Earliest: 30, Latest: 60}, stream.Local(4950))
}
