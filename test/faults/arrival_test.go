package faults_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

// Only the copy proves arrival, and only a leader testifies.

// ownConsumer makes a durable sync consumer of ORDERS, named after the copy, and has the link use it.
func (s *scene) ownConsumer(name string) change {
	s.t.Helper()
	return s.ownConsumerBeating(name, time.Second)
}

func (s *scene) ownConsumerBeating(name string, heartbeat time.Duration) change {
	s.t.Helper()
	if !testbed.AtLeast(s.t, 14) {
		s.t.Skip("a link can have its own consumer from 2.14")
	}
	s.primary.Do("consumer "+name, func(ctx context.Context) error {
		_, err := s.primary.JS.CreatePushConsumer(ctx, "ORDERS", jetstream.ConsumerConfig{
			Durable: name, DeliverSubject: "to." + name, AckPolicy: jetstream.AckFlowControlPolicy, FlowControl: true, IdleHeartbeat: heartbeat,
		})
		return err
	})
	return link(func(l *jetstream.StreamSource) {
		l.Consumer = &jetstream.StreamConsumerSource{Name: name, DeliverSubject: "to." + name}
	})
}

// ask makes a request of the primary's JetStream API.
func (s *scene) ask(subject, body string) {
	s.t.Helper()
	s.primary.Do(subject, func(ctx context.Context) error {
		reply, err := s.primary.Conn.RequestWithContext(ctx, "$JS.API."+subject, []byte(body))
		if err == nil {
			require.NotContains(s.t, string(reply.Data), `"error"`)
		}
		return err
	})
}

func (s *scene) pause(consumer string) {
	s.t.Helper()
	s.ask("CONSUMER.PAUSE.ORDERS."+consumer, `{"pause_until": "2099-01-01T00:00:00Z"}`)
	// The meta leader answers before the consumer's own leader has heard.
	s.primary.Do("the pause of "+consumer, func(ctx context.Context) error {
		c, err := s.primary.JS.PushConsumer(ctx, "ORDERS", consumer)
		if err == nil && !c.CachedInfo().Paused {
			return errors.New("it is not paused yet")
		}
		return err
	})
}

func TestAFollowerOfASyncConsumerProvesNothing(t *testing.T) {
	t.Parallel()
	s := clusterScene(t)
	s.mirror(s.ownConsumer("MIRROR"))
	s.source(s.ownConsumer("SOURCE"))
	s.primary.Publish(orders, 10)
	w := s.watch()
	w.Until("", watch.Fresh)

	s.pause("MIRROR")
	s.pause("SOURCE")
	s.primary.Publish(orders, 50)
	w.Always(notFresh)
	require.EqualValues(t, 50, w.Until("", critical(verdict.Stalled)).Behind.Value)
	w.Check(watch.CheckCritical)
}

func TestAHeartbeatDoesNotProveThatARefusedMessageArrived(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]change{
		"too large": func(c *jetstream.StreamConfig) { c.MaxMsgSize = 500 },
		"subject full": func(c *jetstream.StreamConfig) {
			c.Discard, c.DiscardNewPerSubject, c.MaxMsgsPerSubject = jetstream.DiscardNew, true, 11
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, w := freshLinks(t, filtered, limit)
			s.primary.Publish("orders.other", 1)
			w.Until("", watch.Fresh)

			s.primary.Publish(orders, 1)
			s.primary.PublishSized(orders, 1, 2000)
			s.dr.WaitMessages("MIRROR", 11)
			s.dr.WaitMessages("SOURCE", 11)
			// A copy that has just moved, and holds all of the gather before, is fresh.
			w.Assess()
			w.Always(notFresh)
			w.For(watch.Threshold)
		})
	}
}

func TestDeletingTheNewestMessageDoesNotHideTheOthers(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.mirror(full)
	for range 15 {
		s.primary.Publish(orders, 1)
		s.primary.Publish("orders.other", 1)
	}
	w := watch.New(t, s.MonitorURLs(), s.probing())
	w.Until("", critical(verdict.Stalled))

	require.NoError(t, s.primary.Stream("ORDERS").DeleteMsg(t.Context(), 30))
	w.Always(critical(verdict.Stalled))
	w.For(2 * time.Second)
	w.Check(watch.CheckCritical)
}

// With no meta leader, a replica that restarts names itself the leader, however stale it is.
func TestAStaleReplicaIsNotTheLeader(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.NewLeafEstate(t, testbed.LeafSpec{PrimarySize: 3}))
	// Made anew, since a replica that was only just added may be unable to vote.
	s.primary.Delete("ORDERS")
	s.primary.Create(jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}, Replicas: 3})
	s.primary.Publish(orders, 10)
	s.mirror()
	stale, others := s.Primary.Servers[2], s.Primary.Servers[:2]
	awaitTen := func(server *testbed.Server) {
		testbed.WaitFor(t, "a replica to have ten messages", func() bool {
			var jsz object
			return server.Get("/jsz?accounts=true&streams=true", &jsz) == nil && strings.Contains(fmt.Sprint(row(jsz, "ORDERS")), "last_seq:10 ")
		})
	}
	for _, server := range s.Primary.Servers {
		awaitTen(server)
	}
	s.level("ORDERS", "MIRROR")
	stale.Stop()
	s.Each((*testbed.Proxy).Cut)
	s.primary.Publish(orders, 10)
	published := time.Now()
	running := watch.New(t, s.MonitorURLs())
	running.Until("", func(v *verdict.Verdict) bool { return v.Behind.Value >= 10 })

	for _, server := range others {
		server.Kill()
	}
	stale.Start()
	awaitTen(stale)
	for _, w := range []*watch.Watch{watch.New(t, s.MonitorURLs()), running} {
		w.Always(func(v *verdict.Verdict) bool {
			return v.State != verdict.Diverged && (!v.RPO.Known || v.RPO.Value >= w.Last.Time.Sub(published))
		})
		w.For(2 * time.Second)
	}
}

func TestAFollowersStaleConfigForgetsNoLink(t *testing.T) {
	t.Parallel()
	s := clusterScene(t)
	s.source(threeReplicas)
	var deposed atomic.Bool
	var targets []string
	for _, server := range s.DR.Servers {
		targets = append(targets, rewritten(t, server, func(jsz object) {
			if source := row(jsz, "SOURCE"); deposed.Load() && len(source) > 0 {
				config, _ := source["config"].(object)
				delete(config, "sources")
				delete(source["cluster"].(object), "leader")
				delete(source, "sources")
			}
		}))
	}
	w := watch.New(t, targets)
	w.Until("SOURCE", watch.Fresh)

	deposed.Store(true)
	require.Len(t, w.Assess().Links, 1)
	w.Until("SOURCE", critical(verdict.NoLeader))
}
