//go:build chaos

package chaos_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natslag/natslag/internal/testbed"
)

// origin is a stream at the primary site, with every publish that it acknowledged.
type origin struct {
	jetstream.StreamConfig
	// every is the time between publishes, or 0 for none. They take turns over the subject tokens.
	every  time.Duration
	tokens []string
	client *testbed.Client

	// mu keeps the publishes in the order of their sequences.
	mu       sync.Mutex
	attempts int
	acked    []*publish
}

// copied is a stream at the DR site, with its last sequence over time.
type copied struct {
	jetstream.StreamConfig
	client *testbed.Client
	polls  []poll
}

type streams struct {
	origins map[string]*origin
	copies  map[string]*copied
	// local publishes straight into an aggregate, beside its sources.
	local *origin
}

func createStreams(t *testing.T, estate *testbed.Estate) *streams {
	t.Helper()
	type config = jetstream.StreamConfig
	const busy, sparse = 150 * time.Millisecond, 2300 * time.Millisecond
	mixed, keys := []string{"a", "b", "b"}, strings.Fields("a b a c a d a e a f a g")
	s := &streams{origins: map[string]*origin{}, copies: map[string]*copied{}}
	primary, dr := estate.Primary.Connect(t), estate.DR.Connect(t)
	for _, o := range []*origin{
		{StreamConfig: config{Name: "ONE"}, every: busy, tokens: mixed},
		{StreamConfig: config{Name: "THREE", Replicas: 3}, every: busy, tokens: mixed},
		{StreamConfig: config{Name: "SPARSE", Replicas: 3}, every: sparse, tokens: mixed},
		{StreamConfig: config{Name: "IDLE", Replicas: 3}},
		{StreamConfig: config{Name: "BUCKET", Replicas: 3, MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew}, every: busy, tokens: keys},
		{StreamConfig: config{Name: "HOTKEY", MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew}, every: busy, tokens: keys[:1]},
		{StreamConfig: config{Name: "JOBS", Replicas: 3, Retention: jetstream.WorkQueuePolicy}, every: 2 * busy, tokens: mixed},
		{StreamConfig: config{Name: "TASKS", Retention: jetstream.WorkQueuePolicy}, every: sparse, tokens: mixed},
		{StreamConfig: config{Name: "EVENTS", Replicas: 3, Retention: jetstream.InterestPolicy}, every: 2 * busy, tokens: mixed},
		{StreamConfig: config{Name: "BRIEF", Replicas: 3, MaxAge: 15 * time.Second}, every: busy, tokens: mixed},
		{StreamConfig: config{Name: "CAPPED", MaxMsgs: 150}, every: busy, tokens: mixed},
		{StreamConfig: config{Name: "EDITED", Replicas: 3}, every: 4 * busy, tokens: mixed},
		{StreamConfig: config{Name: "RECREATED", Replicas: 3}, every: 2 * busy, tokens: mixed},
		// It comes back empty, with its old creation time, when its server restarts.
		{StreamConfig: config{Name: "VOLATILE", Storage: jetstream.MemoryStorage}, every: 2 * busy, tokens: mixed},
	} {
		o.Subjects, o.client, s.origins[o.Name] = []string{testbed.Subject(o.Name, ">")}, primary, o
		primary.Create(o.StreamConfig)
	}

	all := estate.Source
	some := func(name string) *jetstream.StreamSource {
		link := all(name)
		link.FilterSubject = testbed.Subject(name, "a")
		return link
	}
	from := func(links ...*jetstream.StreamSource) []*jetstream.StreamSource { return links }
	for _, c := range []config{
		{Name: "M_ONE", Mirror: all("ONE")},
		{Name: "S_ONE", Sources: from(all("ONE")), Replicas: 3},
		{Name: "M_THREE", Mirror: all("THREE"), Replicas: 3},
		{Name: "S_THREE", Sources: from(all("THREE"))},
		{Name: "FM_THREE", Mirror: some("THREE"), Replicas: 3},
		{Name: "FS_THREE", Sources: from(some("THREE")), Replicas: 3},
		{Name: "FM_SPARSE", Mirror: some("SPARSE")},
		{Name: "FS_SPARSE", Sources: from(some("SPARSE"))},
		{Name: "M_IDLE", Mirror: all("IDLE"), Replicas: 3},
		{Name: "M_BUCKET", Mirror: all("BUCKET"), Replicas: 3, MaxMsgsPerSubject: 1},
		{Name: "M_HOTKEY", Mirror: all("HOTKEY"), MaxMsgsPerSubject: 1},
		{Name: "S_JOBS", Sources: from(all("JOBS")), Replicas: 3},
		{Name: "M_TASKS", Mirror: all("TASKS")},
		{Name: "S_EVENTS", Sources: from(all("EVENTS"))},
		{Name: "M_BRIEF", Mirror: all("BRIEF")},
		{Name: "S_BRIEF", Sources: from(all("BRIEF")), Replicas: 3},
		{Name: "FM_BRIEF", Mirror: some("BRIEF")},
		{Name: "M_CAPPED", Mirror: all("CAPPED"), Replicas: 3},
		{Name: "M_EDITED", Mirror: all("EDITED"), Replicas: 3},
		{Name: "S_EDITED", Sources: from(all("EDITED"))},
		{Name: "AGGREGATE", Sources: from(all("ONE"), some("SPARSE"), all("IDLE")), Replicas: 3},
		{Name: "CROWD", Sources: from(all("THREE"), some("ONE"), all("BRIEF"), all("CAPPED")), Subjects: []string{testbed.Subject("CROWD", ">")}},
		{Name: "M_RECREATED", Mirror: all("RECREATED")},
		{Name: "S_RECREATED", Sources: from(all("RECREATED"))},
		{Name: "M_VOLATILE", Mirror: all("VOLATILE")},
		{Name: "S_VOLATILE", Sources: from(all("VOLATILE"))},
		{Name: "EDGES", Sources: from(all("ONE"), all("RECREATED"), all("VOLATILE")), Replicas: 3},
		{Name: "CHAIN_M", Mirror: &jetstream.StreamSource{Name: "M_THREE"}},
		{Name: "CHAIN_S", Mirror: &jetstream.StreamSource{Name: "AGGREGATE"}},
	} {
		s.copies[c.Name] = &copied{StreamConfig: c, client: dr}
		dr.Create(c)
	}
	s.local = &origin{StreamConfig: config{Name: "CROWD"}, every: busy, tokens: mixed, client: dr}
	return s
}

// payloadSize makes the traffic large enough to throttle.
const payloadSize = 400

func (o *origin) publish(token string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.attempts++
	p := &publish{id: fmt.Sprint(o.Name, o.attempts), subject: testbed.Subject(o.Name, token), sent: time.Now()}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	// A publish that was not acknowledged is owed to no copy.
	if ack, err := o.client.JS.Publish(ctx, p.subject, fmt.Appendf(nil, "%-*s", payloadSize, p.id), jetstream.WithRetryAttempts(0)); err == nil {
		p.seq, p.acked = ack.Sequence, time.Now()
		o.acked = append(o.acked, p)
	}
}

func (o *origin) publishUntil(ctx context.Context) {
	// An origin with limits on interest drops what comes before its copy's consumer.
	time.Sleep(3 * time.Second)
	for i := 0; o.every > 0 && ctx.Err() == nil; i++ {
		o.publish(o.tokens[i%len(o.tokens)])
		time.Sleep(o.every)
	}
}

func (c *copied) info() (*jetstream.StreamInfo, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	stream, err := c.client.JS.Stream(ctx, c.Name)
	if err != nil {
		return nil, err
	}
	return stream.CachedInfo(), nil
}

// pollUntil dates the copy's messages, which are read back at the end.
func (c *copied) pollUntil(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(150 * time.Millisecond) {
		asked := time.Now()
		// With no leader, any replica may answer.
		if info, err := c.info(); err == nil && info.Cluster != nil && info.Cluster.Leader != "" {
			c.polls = append(c.polls, poll{asked: asked, answered: time.Now(), leader: info.Cluster.Leader, lastSeq: info.State.LastSeq})
		}
	}
}

// holdings gives the first sequence at which the copy holds each publish.
func (c *copied) holdings(t *testing.T) map[string]uint64 {
	t.Helper()
	stream, held := c.client.Stream(c.Name), map[string]uint64{}
	for seq, left := uint64(1), stream.CachedInfo().State.Msgs; left > 0; left-- {
		c.client.Do("a message of "+c.Name, func(ctx context.Context) error {
			message, err := stream.GetMsg(ctx, seq, jetstream.WithGetMsgSubject(">"))
			if err != nil {
				return err
			}
			if id := strings.TrimSpace(string(message.Data)); held[id] == 0 {
				held[id] = message.Sequence
			}
			seq = message.Sequence + 1
			return nil
		})
	}
	return held
}

func (c *copied) links() []*jetstream.StreamSource {
	if c.Mirror != nil {
		return []*jetstream.StreamSource{c.Mirror}
	}
	return c.Sources
}
