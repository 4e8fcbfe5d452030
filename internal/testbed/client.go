package testbed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Client makes streams and messages. Its methods retry while a cluster settles, and fail the test.
type Client struct {
	Conn *nats.Conn
	JS   jetstream.JetStream

	t       T
	cluster string
}

// Connect connects until the test ends.
func Connect(t T, url string, options ...nats.Option) *Client {
	t.Helper()
	quiet := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	conn, err := nats.Connect(url, append(options, quiet, nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond), nats.Timeout(time.Minute))...)
	Must(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	Must(t, err)
	return &Client{Conn: conn, JS: js, t: t}
}

// Do retries a JetStream call until it works, unless the server finds fault with the call itself.
func (c *Client) Do(what string, call func(ctx context.Context) error) {
	c.t.Helper()
	Retry(c.t, what, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		err := call(ctx)
		const invalidJSON, invalidConfig = 10025, 10052
		if refusal, is := errors.AsType[*jetstream.APIError](err); is && (refusal.ErrorCode == invalidJSON || refusal.ErrorCode == invalidConfig) {
			c.t.Fatalf("%s: %v", what, err)
		}
		return err
	})
}

// Subject is what Origin's stream takes: its name in lower case, and then the token.
func Subject(stream, token string) string { return strings.ToLower(stream) + "." + token }

// Origin makes a plain stream.
func (c *Client) Origin(name string) {
	c.t.Helper()
	c.Create(jetstream.StreamConfig{Name: name, Subjects: []string{Subject(name, ">")}})
}

// Create makes a stream.
func (c *Client) Create(config jetstream.StreamConfig) {
	c.t.Helper()
	if c.cluster != "" {
		config.Placement = &jetstream.Placement{Cluster: c.cluster}
	}
	c.Do("stream "+config.Name, func(ctx context.Context) error {
		_, err := c.JS.CreateStream(ctx, config)
		return err
	})
}

// CreateMany makes streams a few at a time.
func (c *Client) CreateMany(count int, config func(i int) jetstream.StreamConfig) {
	const workers = 8
	errs := make([]error, workers)
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() {
			for i := worker; i < count && errs[worker] == nil; i += workers {
				ctx, cancel := context.WithTimeout(context.Background(), Patience)
				_, errs[worker] = c.JS.CreateStream(ctx, config(i))
				cancel()
			}
		})
	}
	group.Wait()
	Must(c.t, errors.Join(errs...))
}

// Stream gives a stream's handle, with its current info.
func (c *Client) Stream(name string) (stream jetstream.Stream) {
	c.t.Helper()
	c.Do("stream "+name, func(ctx context.Context) (err error) {
		stream, err = c.JS.Stream(ctx, name)
		return err
	})
	return stream
}

// Info gives a stream's current info.
func (c *Client) Info(name string) *jetstream.StreamInfo {
	c.t.Helper()
	return c.Stream(name).CachedInfo()
}

// Update changes a stream's config.
func (c *Client) Update(name string, change func(*jetstream.StreamConfig)) {
	c.t.Helper()
	config := c.Info(name).Config
	change(&config)
	c.Do("update of "+name, func(ctx context.Context) error {
		_, err := c.JS.UpdateStream(ctx, config)
		return err
	})
}

// Delete removes a stream.
func (c *Client) Delete(name string) {
	c.t.Helper()
	c.Do("deletion of "+name, func(ctx context.Context) error {
		if err := c.JS.DeleteStream(ctx, name); !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
		return nil
	})
}

// Publish stores small messages, one after another.
func (c *Client) Publish(subject string, count int) {
	c.t.Helper()
	c.PublishSized(subject, count, 16)
}

// PublishSized stores messages of random bytes.
func (c *Client) PublishSized(subject string, count, size int) {
	c.t.Helper()
	payload := make([]byte, size)
	for range count {
		_, _ = rand.Read(payload) // It never fails.
		c.Do("a publish to "+subject, func(ctx context.Context) error {
			_, err := c.JS.Publish(ctx, subject, payload)
			return err
		})
	}
}

// Trickle publishes at a steady rate until stop is called, the test ends, or ten minutes pass.
func (c *Client) Trickle(subject string, perSecond, size int) (stop func()) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	var publisher sync.WaitGroup
	publisher.Go(func() {
		payload, began := make([]byte, size), time.Now()
		for sent := 0; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			for ; float64(sent) < time.Since(began).Seconds()*float64(perSecond) && ctx.Err() == nil; sent++ {
				// A fault under test may lose it.
				_ = c.Conn.Publish(subject, payload)
			}
		}
		_ = c.Conn.FlushTimeout(time.Second)
	})
	stop = func() {
		cancel()
		publisher.Wait()
	}
	c.t.Cleanup(stop)
	return stop
}

// WaitMessages waits until a stream holds so many messages.
func (c *Client) WaitMessages(name string, count uint64) {
	c.t.Helper()
	Retry(c.t, "messages in "+name, func() error {
		if have := c.Info(name).State.Msgs; have != count {
			return fmt.Errorf("it has %d, not %d", have, count)
		}
		return nil
	})
}

// WaitSequence waits until a stream has reached a sequence.
func (c *Client) WaitSequence(name string, sequence uint64) {
	c.t.Helper()
	Retry(c.t, "messages in "+name, func() error {
		if last := c.Info(name).State.LastSeq; last < sequence {
			return fmt.Errorf("it is at %d, not %d", last, sequence)
		}
		return nil
	})
}

// Elect makes a replicated stream choose another leader, and names it.
func (c *Client) Elect(name string) (leader string) {
	c.t.Helper()
	var old string
	WaitFor(c.t, "a leader of "+name, func() bool {
		old = c.Info(name).Cluster.Leader
		return old != ""
	})
	c.Do("a new leader of "+name, func(ctx context.Context) error {
		if leader = c.Info(name).Cluster.Leader; leader != "" && leader != old {
			return nil
		} else if leader == old {
			_, err := c.Conn.RequestWithContext(ctx, "$JS.API.STREAM.LEADER.STEPDOWN."+name, nil)
			return errors.Join(err, errors.New("it has only just been asked to step down"))
		}
		return errors.New("it has none")
	})
	return leader
}
