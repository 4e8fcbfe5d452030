// Package failover_test runs `ready`, `verify` and `check --wait` on real servers.
package failover_test

import (
	"context"
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
)

func TestMain(m *testing.M) { watch.Main(m) }

type config = jetstream.StreamConfig

type scene struct {
	*testbed.Estate
	t           *testing.T
	primary, dr *testbed.Client
}

func newScene(t *testing.T, estate *testbed.Estate) *scene {
	t.Helper()
	return &scene{estate, t, estate.Primary.Connect(t), estate.DR.Connect(t)}
}

func leafScene(t *testing.T) *scene {
	t.Helper()
	return newScene(t, testbed.NewLeafEstate(t, testbed.LeafSpec{}))
}

// origin makes a stream that takes its name in lower case, with so many messages.
func (s *scene) origin(c config, messages int) {
	s.t.Helper()
	c.Subjects = []string{testbed.Subject(c.Name, ">")}
	s.primary.Create(c)
	s.primary.Publish(testbed.Subject(c.Name, "new"), messages)
}

// defaultWindow is the duplicate window that the server gives an origin, and not a mirror.
const defaultWindow = 2 * time.Minute

// mirror makes M-origin, and waits until it is level.
func (s *scene) mirror(origin string, c config) {
	s.t.Helper()
	if c.Name = "M-" + origin; c.Mirror == nil {
		c.Mirror = s.Source(origin)
	}
	c.Duplicates = defaultWindow
	if c.MaxAge > 0 {
		c.Duplicates = min(c.Duplicates, c.MaxAge)
	}
	s.dr.Create(c)
	s.dr.WaitSequence(c.Name, s.primary.Info(origin).State.LastSeq)
}

// consume makes a durable consumer, and acknowledges so many messages.
func consume(t *testing.T, client *testbed.Client, stream, name string, count int) {
	t.Helper()
	var consumer jetstream.Consumer
	client.Do("a consumer", func(ctx context.Context) (err error) {
		consumer, err = client.JS.CreateOrUpdateConsumer(ctx, stream, jetstream.ConsumerConfig{Durable: name})
		return err
	})
	for range count {
		message, err := consumer.Next()
		require.NoError(t, err)
		require.NoError(t, message.DoubleAck(t.Context()))
	}
}

func (s *scene) ports() []string { return watch.ServerFlags(s.MonitorURLs()) }

func (s *scene) users() []string {
	return watch.ServerFlags([]string{s.Primary.URL(s.Primary.User), s.DR.URL(s.DR.User)})
}

func run(t *testing.T, args ...[]string) watch.Result {
	t.Helper()
	return watch.Finish(t, watch.Command(t, slices.Concat(args...)...))
}

// runJSON requires the exit code, and decodes the output.
func runJSON[T any](t *testing.T, code int, args ...[]string) (doc T) {
	t.Helper()
	result := run(t, append(args, []string{"--json"})...)
	require.Equal(t, code, result.Code, "%s%s", result.Stdout, result.Stderr)
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &doc), result.Stderr)
	return doc
}

func args(all ...string) []string { return all }
