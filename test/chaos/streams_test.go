//go:build chaos

package chaos_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natslag/natslag/internal/testbed"
)

// origin is a stream that takes publishes, with every publish that it acknowledged.
type origin struct {
	jetstream.StreamConfig
	// prefix starts each of its subjects.
	prefix string
	// every is the time between publishes, or 0 for none. They take turns over the subject tokens.
	every  time.Duration
	tokens []string
	client *testbed.Client

	// mu keeps the publishes in the order of their sequences.
	mu       sync.Mutex
	attempts int
	acked    []*publish
	// unanswered has the ids of the attempts since the last of those.
	unanswered []string
}

// copied is a stream that has links, with its last sequence over time.
type copied struct {
	jetstream.StreamConfig
	client *testbed.Client
	// edge is empty unless it is on one.
	edge  string
	polls []poll
}

// streams files each under its name, or as "edge/name" if it is on an edge.
type streams struct {
	origins map[string]*origin
	copies  map[string]*copied
	// others publish straight into an aggregate, beside its sources.
	others []*origin
	// busiest, if set, is a link whose messages show when the one wire between two sites stalls.
	busiest linkName
	// allowances has each edge's offline_for.
	allowances map[string]time.Duration
}

// payloadSize makes the traffic large enough to throttle.
const payloadSize = 400

func (o *origin) publish(token string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.attempts++
	p := &publish{id: fmt.Sprint(o.prefix, o.attempts), subject: o.prefix + token, sent: time.Now()}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	// A publish that was not acknowledged is owed to no copy.
	if ack, err := o.client.JS.Publish(ctx, p.subject, fmt.Appendf(nil, "%-*s", payloadSize, p.id), jetstream.WithRetryAttempts(0)); err == nil {
		p.seq, p.acked = ack.Sequence, time.Now()
		p.unanswered, o.unanswered = o.unanswered, nil
		o.acked = append(o.acked, p)
	} else {
		o.unanswered = append(o.unanswered, p.id)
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
		info, err := c.info()
		if err != nil || info.Cluster == nil || info.Cluster.Leader == "" {
			continue
		}
		// A mirror on a new disk is not scored until it is back where it was.
		refilling := c.edge != "" && len(c.polls) > 0 && info.State.LastSeq < c.polls[len(c.polls)-1].lastSeq
		if !refilling {
			c.polls = append(c.polls, poll{asked: asked, answered: time.Now(), leader: info.Cluster.Leader, lastSeq: info.State.LastSeq})
		}
	}
}

// holdings gives the first sequence at which the copy holds each publish.
func (c *copied) holdings(t *testing.T) map[string]uint64 {
	t.Helper()
	if c.MaxMsgsPerSubject > 0 {
		// A bucket has replaced nearly all. Its sequences tell what it has passed.
		return nil
	}
	stream, held, found := c.client.Stream(c.Name), map[string]uint64{}, uint64(0)
	// The count of a mirror on 2.10 can include messages that it does not have.
	for seq, ended := uint64(1), false; !ended; {
		c.client.Do("a message of "+c.Name, func(ctx context.Context) error {
			message, err := stream.GetMsg(ctx, seq, jetstream.WithGetMsgSubject(">"))
			if errors.Is(err, jetstream.ErrMsgNotFound) {
				ended = true
				return nil
			} else if err != nil {
				return err
			}
			if id := strings.TrimSpace(string(message.Data)); held[id] == 0 {
				held[id] = message.Sequence
			}
			seq, found = message.Sequence+1, found+1
			return nil
		})
	}
	if state := stream.CachedInfo().State; state.Msgs != found {
		fmt.Printf("%s counts %d messages from sequence %d to %d, and gives %d\n", c.Name, state.Msgs, state.FirstSeq, state.LastSeq, found)
	}
	return held
}

func (c *copied) links() []*jetstream.StreamSource {
	if c.Mirror != nil {
		return []*jetstream.StreamSource{c.Mirror}
	}
	return c.Sources
}
