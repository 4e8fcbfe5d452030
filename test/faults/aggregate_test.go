package faults_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

// Another writer's messages prove nothing about a link.

const local = "local.new"

// secondWriter lets clients publish to the copy too.
func secondWriter(c *jetstream.StreamConfig) { c.Subjects = []string{local} }

// heldOrders counts the origin's messages in SOURCE, by their subject.
func (s *scene) heldOrders() uint64 {
	s.t.Helper()
	info, err := s.dr.Stream("SOURCE").Info(s.t.Context(), jetstream.WithSubjectFilter(orders))
	require.NoError(s.t, err)
	return info.State.Subjects[orders]
}

func (s *scene) waitOrders(count uint64) {
	s.t.Helper()
	testbed.WaitFor(s.t, "the orders in SOURCE", func() bool { return s.heldOrders() == count })
}

func TestABusyWriterDoesNotPayForALoss(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.Update("ORDERS", func(c *jetstream.StreamConfig) { c.MaxMsgs = 10 })
	s.primary.Publish(orders, 3)
	s.source(secondWriter)
	s.waitOrders(3)
	// Before 2.15 only a probe gives the position.
	w := watch.New(t, s.MonitorURLs(), s.probing())
	w.Until("", watch.Fresh)

	// The origin is out of view for the whole cut, as an edge is.
	s.Each((*testbed.Proxy).Cut)
	s.primary.Publish(orders, 60)
	s.Primary.Stop()
	w.Until("", critical(verdict.Disconnected))
	s.Primary.Servers[0].Start()
	s.Each((*testbed.Proxy).Restore)
	s.waitOrders(13)
	s.dr.Publish(local, 100)

	w.Always(func(v *verdict.Verdict) bool { return v.Severity != verdict.OK })
	w.Until("", func(v *verdict.Verdict) bool { return v.Cause == verdict.MessagesSkipped })
	w.For(time.Second)
	require.EqualValues(t, 50, w.Last.Links[0].Skipped, w.String())
}

func TestABusyWriterDoesNotEndADivergence(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.Publish(orders, 10)
	s.source(secondWriter)
	s.waitOrders(10)

	w := watch.New(t, s.MonitorURLs(), s.probing())
	w.Until("", watch.Fresh)
	// This one has neither a probe nor a sync consumer to go by.
	users := watch.New(t, []string{s.Primary.URL("app"), s.DR.URL("app")})
	users.Assess()

	s.Each((*testbed.Proxy).Cut)
	s.primary.Delete("ORDERS")
	s.primary.Origin("ORDERS")
	s.primary.Publish(orders, 20)
	w.Until("", critical(verdict.Diverged))
	users.Until("", critical(verdict.Diverged))
	s.dr.Publish(local, 100)
	s.Each((*testbed.Proxy).Restore)

	if testbed.AtLeast(t, 15) {
		// The source starts again, and that must end it.
		s.waitOrders(30)
		w.Until("", watch.Fresh)
		users.Until("", watch.Fresh)
		w.Always(watch.Quiet)
		s.primary.Publish(orders, 1)
		s.watchAsUsers().Until("", watch.Fresh)
	} else {
		s.waitOrders(20)
		w.Always(critical(verdict.Diverged))
		users.Always(critical(verdict.Diverged))
		w.Between = func() { users.Assess() }
	}
	w.For(2 * time.Second)
}

// No source starts again for such an origin, since it keeps its `created`.
func TestAnOriginInMemoryThatRestartedEmpty(t *testing.T) {
	t.Parallel()
	s := clusterScene(t)
	s.primary.Delete("ORDERS")
	s.primary.Create(jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}, Storage: jetstream.MemoryStorage})
	s.primary.Publish(orders, 10)
	s.source(secondWriter, threeReplicas)
	s.waitOrders(10)
	w := s.watchAsUsers()
	w.Until("", watch.Fresh)
	// Two servers' clocks order nothing that is less than a second apart.
	w.For(1500 * time.Millisecond)

	host := s.Primary.Named(s.primary.Info("ORDERS").Cluster.Leader)
	host.Stop()
	host.Start()
	s.primary.Publish(orders, 20)
	w.Until("", critical(verdict.Diverged))
	s.dr.Publish(local, 100)
	testbed.WaitFor(t, "the source to resume", func() bool { return s.heldOrders() > 10 })
	s.primary.Publish(orders, 1)
	w.Always(critical(verdict.Diverged))
	w.For(2 * time.Second)
	require.Less(t, s.heldOrders(), 10+s.primary.Info("ORDERS").State.Msgs, "the source went back for what it had passed")

	// Older servers do not say since when a leader has led, so dating the copy's messages needs every replica's clock.
	cold := watch.New(t, s.MonitorURLs(), s.probing())
	cold.Always(notFresh)
	cold.Until("", critical(verdict.Diverged))
}

func TestAColdStartFindsTheOldHistoryOfAFilteredSource(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.Publish(orders, 10)
	s.source(filtered)
	s.waitOrders(10)

	s.Each((*testbed.Proxy).Cut)
	s.primary.Delete("ORDERS")
	s.primary.Origin("ORDERS")
	s.primary.Publish(orders, 20)
	s.Each((*testbed.Proxy).Restore)
	if testbed.AtLeast(t, 15) {
		s.waitOrders(30)
		cold := s.watchAsUsers()
		cold.Always(watch.Quiet)
		cold.Until("", watch.Fresh)
		return
	}
	s.waitOrders(20)
	cold := s.watchAsUsers()
	cold.Always(notFresh)
	cold.Until("", critical(verdict.Diverged))
}

// The server starts such a source at the copy's last timestamp, whatever it asks for.
func TestAStartTimeThatIsNotHonoured(t *testing.T) {
	t.Parallel()
	if !testbed.AtLeast(t, 14) {
		t.Skip("a sync consumer names its copy from 2.14")
	}
	s := leafScene(t)
	start := time.Now()
	s.primary.Publish(orders, 10)
	s.dr.Create(jetstream.StreamConfig{Name: "SOURCE", Subjects: []string{local}})
	s.dr.Publish(local, 50)
	s.dr.Update("SOURCE", func(c *jetstream.StreamConfig) {
		c.Sources = []*jetstream.StreamSource{s.Source("ORDERS")}
		c.Sources[0].OptStartTime = &start
	})
	skippedAll := func(v *verdict.Verdict) bool { return v.Cause == verdict.MessagesSkipped && v.Skipped == 10 }
	w := s.watch()
	w.Always(func(v *verdict.Verdict) bool { return !watch.Fresh(v) })
	w.Until("", skippedAll)
	require.Zero(t, s.heldOrders())

	s.primary.Publish(orders, 1)
	s.waitOrders(1)
	w.Always(skippedAll)
	w.For(time.Second)
	s.watch().Until("", skippedAll)
}
