package failover_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
)

// featureHeaders are for the nth of six messages in a turn.
func featureHeaders(origin string, turn, n int) nats.Header {
	header := nats.Header{"Plain": {"b"}}
	set := func(when bool, name string, value any) {
		if when {
			header.Set(name, fmt.Sprint(value))
		}
	}
	set(origin == "COUNTER", "Nats-Incr", "+1")
	set(origin == "TTL" && n%2 == 0, "Nats-TTL", "1s")
	set(origin == "DUPLICATES" && n < 6, "Nats-Msg-Id", n)
	set(origin == "ROLLUP" && n == 6, "Nats-Rollup", map[bool]string{true: "all", false: "sub"}[turn == 2])
	set(origin == "ATOMIC", "Nats-Batch-Id", turn)
	set(origin == "ATOMIC", "Nats-Batch-Sequence", n)
	set(origin == "ATOMIC" && n == 6, "Nats-Batch-Commit", 1)
	set(origin == "SCHEDULE", "Nats-Schedule", "@at "+time.Now().Add(time.Second).UTC().Format(time.RFC3339))
	set(origin == "SCHEDULE", "Nats-Schedule-Target", "schedule.out")
	return header
}

func TestVerifyFindsNothingInHealthyLinksOverEveryFeature(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	origins := []config{
		{Name: "QUEUE-M", Retention: jetstream.WorkQueuePolicy}, {Name: "QUEUE-S", Retention: jetstream.WorkQueuePolicy},
		{Name: "INTEREST", Retention: jetstream.InterestPolicy}, {Name: "FIRST", FirstSeq: 5000}, {Name: "PURGED"},
		{Name: "THINNED", Storage: jetstream.MemoryStorage}, {Name: "ROLLUP", AllowRollup: true},
		{Name: "DUPLICATES", Duplicates: 100 * time.Millisecond}, {Name: "SEALED"},
		{Name: "MOVED", SubjectTransform: &jetstream.SubjectTransformConfig{Source: "moved.>", Destination: "there.>"}},
		{Name: "VALUES", MaxMsgsPerSubject: 1, AllowRollup: true, Discard: jetstream.DiscardNew},
		{Name: "TTL", AllowMsgTTL: true}, {Name: "COUNTER", AllowMsgCounter: true}, {Name: "ATOMIC", AllowAtomicPublish: true},
		{Name: "MARKERS", AllowMsgTTL: true, SubjectDeleteMarkerTTL: 2 * time.Second, MaxAge: 2 * time.Second, AllowRollup: true},
		{Name: "SCHEDULE", AllowMsgSchedules: true, AllowRollup: true},
	}
	for _, origin := range origins {
		s.origin(origin, 0)
		if origin.Name != "QUEUE-S" {
			s.dr.Create(config{Name: "M-" + origin.Name, Mirror: s.Source(origin.Name)})
		}
		if origin.Name != "QUEUE-M" {
			s.source(origin.Name, config{AllowMsgCounter: origin.AllowMsgCounter, Duplicates: time.Minute})
		}
	}
	sealed := []*jetstream.StreamSource{s.Source("SEALED")}
	s.dr.Create(config{Name: "AS-QUEUE", Mirror: sealed[0], Retention: jetstream.WorkQueuePolicy})
	s.dr.Create(config{Name: "AS-INTEREST", Mirror: sealed[0], Retention: jetstream.InterestPolicy})
	s.dr.Create(config{Name: "INTO-INTEREST", Sources: sealed, Retention: jetstream.InterestPolicy})
	// Without a consumer, these would store nothing.
	consume(t, s.dr, "AS-INTEREST", "reader", 0)
	consume(t, s.dr, "INTO-INTEREST", "reader", 0)
	s.dr.Create(config{Name: "INTO-FIRST", Sources: sealed, FirstSeq: 700})
	s.dr.Create(config{Name: "INTO-MOVED", Sources: sealed, SubjectTransform: &jetstream.SubjectTransformConfig{Source: "sealed.*", Destination: "x.$1"}})
	s.dr.Create(config{Name: "WITH-TTL", Mirror: s.Source("TTL"), AllowMsgTTL: true})
	s.dr.Create(config{Name: "FILTERED", Mirror: &jetstream.StreamSource{Name: "MOVED", External: s.External, FilterSubject: "there.k0"}})
	w := watch.New(t, s.MonitorURLs())
	w.Until("", watch.Fresh)

	for turn := range 4 {
		for _, origin := range origins {
			for n := 1; n <= 6; n++ {
				message := &nats.Msg{Subject: testbed.Subject(origin.Name, fmt.Sprint("k", n%3)), Header: featureHeaders(origin.Name, turn, n)}
				if origin.Name == "DUPLICATES" {
					// A message that is sent again under its id is the same message.
					message.Data = fmt.Append(nil, n)
				} else if !origin.AllowMsgCounter {
					message.Data = fmt.Append(nil, turn, n)
				}
				require.NoError(t, s.primary.Conn.PublishMsg(message))
			}
		}
		s.primary.WaitSequence("SCHEDULE", uint64(6*turn+6))
		s.verify(0)
		w.For(200 * time.Millisecond)
		w.Until("", watch.Fresh)
		require.NoError(t, s.primary.Stream("PURGED").Purge(t.Context(), jetstream.WithPurgeKeep(2)))
		require.NoError(t, s.primary.Stream("THINNED").Purge(t.Context(), jetstream.WithPurgeSubject(fmt.Sprint("thinned.k", turn%3))))
	}
	s.primary.Update("SEALED", func(c *config) { c.Sealed = true })
	assert.Zero(t, w.Links("FILTERED")[0].HistoryGap, "what the filter leaves out is no gap")
	found := s.verify(0)
	assert.Len(t, found.Links, 37)
	assert.Positive(t, found.of("S-DUPLICATES").RemovedBy["duplicate_window"].Count)
	for _, stream := range []string{"M-ATOMIC", "S-ATOMIC", "M-COUNTER", "S-COUNTER", "M-FIRST", "INTO-FIRST", "INTO-MOVED"} {
		assert.Equal(t, 24, found.of(stream).Compared, stream)
	}
}
