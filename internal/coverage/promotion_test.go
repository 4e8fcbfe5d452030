package coverage_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/coverage"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
)

// last is a stream's last sequence, and the second at which that message was stamped. All clocks agree.
type last struct{ seq, second int }

func onOrders(site string, l last, now time.Duration) *snapshot.Stream {
	at := snapshot.Instant(now)
	return &snapshot.Stream{
		Key:  snapshot.StreamKey{Scope: snapshot.Scope{Site: snapshot.Site{Domain: site, Cluster: site}, Account: "APP"}, Name: "ORDERS"},
		Role: snapshot.Leader, Config: &snapshot.Config{Subjects: []string{"orders.>"}},
		State: snapshot.State{FirstSeq: 1, LastSeq: uint64(l.seq), Messages: uint64(l.seq), LastTime: snapshot.Stamp(time.Duration(l.second) * time.Second)},
		Clock: snapshot.Clock{Window: snapshot.Window{Asked: at, Answered: at}, Now: snapshot.Stamp(now)},
	}
}

// In each, the mirror was last seen at second 10, level with its origin at sequence 10. It is seen promoted at second 20.
func TestWhatAPromotionLeftBehind(t *testing.T) {
	for why, test := range map[string]struct {
		promoted, origin last
		// sent is how far the origin's sync consumer came, if that is still there.
		sent uint64
		// originThen is the origin at second 30.
		originThen last
		want       string
	}{
		"it caught up first, as its last timestamp shows":   {promoted: last{17, 12}, origin: last{17, 12}, originThen: last{17, 12}, want: "0 to 0, ok"},
		"a drill: the origin goes on, and the copy is idle": {promoted: last{17, 12}, origin: last{17, 12}, originThen: last{18, 25}, want: "0 to 0, ok"},
		"it was cut, and nothing was written to it":         {promoted: last{10, 5}, origin: last{17, 12}, originThen: last{18, 25}, want: "7 to 7, ok"},
		"the sync consumer shows that 3 are its own":        {promoted: last{13, 15}, origin: last{17, 12}, sent: 10, originThen: last{17, 12}, want: "7 to 7, ok"},
		"so the origin's next message is a split brain":     {promoted: last{13, 15}, origin: last{17, 12}, sent: 10, originThen: last{18, 25}, want: "7 to 7, critical"},
		"a timestamp later than the origin's shows one":     {promoted: last{13, 15}, origin: last{17, 12}, originThen: last{18, 25}, want: "5 to 7, critical"},
		"so do more sequences than the origin has":          {promoted: last{19, 11}, origin: last{17, 12}, originThen: last{18, 25}, want: "0 to 7, critical"},
		"both wrote between the two gathers":                {promoted: last{13, 15}, origin: last{17, 18}, sent: 10, originThen: last{17, 18}, want: "0 to 7, critical"},
		"nothing shows whose its last 3 are":                {promoted: last{13, 11}, origin: last{17, 12}, originThen: last{18, 25}, want: "4 to 7, unknown"},
	} {
		before := onOrders("primary", last{10, 5}, 10*time.Second)
		promoted, origin := onOrders("dr", test.promoted, 20*time.Second), onOrders("primary", test.origin, 20*time.Second)
		if test.sent > 0 {
			origin.Consumers = map[string][]snapshot.SyncConsumer{"ORDERS": {{CopyDomain: "dr", CopyAccount: "APP", Reached: test.sent}}}
		}
		was := coverage.Mirror{CopiedAtLeast: 10, CopiedAtMost: promoted.State.LastSeq, CompleteUpTo: 10, OriginState: before.State}
		all := coverage.Promotions{coverage.NewPromotion(promoted, "ORDERS", new(topology.Remember(before)), was)}

		var got string
		for _, streams := range [][]*snapshot.Stream{{promoted, origin}, {promoted, onOrders("primary", test.originThen, 30*time.Second)}} {
			snap := &snapshot.Snapshot{Began: streams[1].Clock.Asked, Streams: snapshot.Sorted(streams[0], streams[1])}
			kept, verdicts := all.Follow(snap, topology.NewMap(func(string) time.Duration { return 0 }).Learn(snap), &coverage.Policy{})
			require.Len(t, verdicts, 1, why)
			all, got = kept, fmt.Sprintf("%d to %d, %s", verdicts[0].LeftBehind.Value, verdicts[0].LeftBehindAtMost.Value, verdicts[0].Severity)
		}
		assert.Equal(t, test.want, got, why)
	}
}
