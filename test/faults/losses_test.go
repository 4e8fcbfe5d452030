package faults_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

// Passing a sequence is not holding it, and a message that arrives was not lost.

func maxAge(age time.Duration) change {
	return func(c *jetstream.StreamConfig) { c.MaxAge, c.Duplicates = age, 0 }
}

// The server starts such a source at the copy's last timestamp.
func TestASourceThatIsAddedLateLeavesOutHistory(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.Origin("US")
	s.primary.Publish("us.new", 200)
	s.primary.Publish(orders, 20)
	s.source()
	s.dr.WaitMessages("SOURCE", 20)
	require.NoError(t, s.dr.Stream("SOURCE").DeleteMsg(t.Context(), 1))
	w := s.watch()
	w.Until("", watch.Fresh)

	s.dr.Update("SOURCE", func(c *jetstream.StreamConfig) { c.Sources = append(c.Sources, s.Source("US")) })
	w.For(2 * time.Second)
	s.primary.Publish("us.new", 1)
	s.dr.WaitMessages("SOURCE", 20)
	w.For(2 * time.Second)
	late := w.Links("SOURCE")[1]
	require.Equal(t, verdict.MessagesSkipped, late.Cause, w.String())
	require.GreaterOrEqual(t, late.HistoryGap.Value, uint64(201-20), "the copy's other messages may hide some")
	require.LessOrEqual(t, max(late.HistoryGap.Value, late.Skipped), uint64(200))
}

func TestASourceWithAStartTimeHasAHistoryGap(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.Publish(orders, 20)
	s.source(link(func(l *jetstream.StreamSource) { l.OptStartTime = new(time.Now()) }))
	s.primary.Publish(orders, 3)
	s.dr.WaitMessages("SOURCE", 3)
	require.EqualValues(t, 20, s.watch().Until("", watch.Fresh).HistoryGap.Value)
}

func TestASyncConsumerThatIsMovedForward(t *testing.T) {
	t.Parallel()
	s := clusterScene(t)
	s.mirror(s.ownConsumer("MIRROR"))
	s.primary.Publish(orders, 10)
	w := s.watch()
	w.Until("", watch.Fresh)

	s.pause("MIRROR")
	s.primary.Publish(orders, 40)
	s.ask("CONSUMER.RESET.ORDERS.MIRROR", `{"seq": 41}`)
	s.ask("CONSUMER.PAUSE.ORDERS.MIRROR", "")
	s.level("ORDERS", "MIRROR")
	require.EqualValues(t, 20, s.dr.Info("MIRROR").State.Msgs)
	w.For(time.Second)
	require.EqualValues(t, 30, w.Until("", func(v *verdict.Verdict) bool { return v.State == verdict.Fresh }).Skipped)
}

// Before 2.14 a work queue drops a message when it sends it.
func TestAWorkQueueThatSendsIntoADeadLink(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.Delete("ORDERS")
	s.primary.Create(jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}, Retention: jetstream.WorkQueuePolicy})
	s.source()
	s.primary.Publish(orders, 5)
	s.dr.WaitMessages("SOURCE", 5)
	w, unprobed := s.watch(), watch.New(t, s.MonitorURLs())
	w.Between = func() { unprobed.Assess() }
	lossy := hasRisk(w.Until("", watch.Fresh), verdict.LossyOrigin)
	require.Equal(t, lossy, hasRisk(s.watchAsUsers().Until("", watch.Fresh), verdict.LossyOrigin))

	s.Each((*testbed.Proxy).Freeze)
	s.primary.Publish(orders, 10)
	w.Until("", critical(verdict.Disconnected))
	s.Each((*testbed.Proxy).Cut)
	s.Each((*testbed.Proxy).Restore)
	w.Until("", func(v *verdict.Verdict) bool { return v.State == verdict.Fresh || v.State == verdict.Unverified })
	s.primary.WaitMessages("ORDERS", 0)
	w.For(3 * time.Second)
	lost := 15 - s.dr.Info("SOURCE").State.Msgs
	require.Equal(t, testbed.AtLeast(t, 14), lost == 0)
	require.Equal(t, lost > 0, lossy, "the risk foretold it")
	for _, one := range []*watch.Watch{w, unprobed} {
		require.Equal(t, lost == 0, one.Last.Links[0].Severity == verdict.OK, one.String())
	}

	s.primary.Publish(orders, 1)
	w.Until("", func(v *verdict.Verdict) bool { return v.State == verdict.Fresh && v.Skipped == lost })
	require.Equal(t, lossy, struck(verdict.LossyOrigin)(&w.Last.Links[0]), w.String())
}

func TestALossIsCountedByACollectorThatStartsInTheOutage(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.Publish(orders, 10)
	s.mirror()
	s.level("ORDERS", "MIRROR")
	s.Each((*testbed.Proxy).Cut)
	s.primary.Publish(orders, 100)
	require.NoError(t, s.primary.Stream("ORDERS").Purge(t.Context(), jetstream.WithPurgeKeep(5)))
	testbed.WaitFor(t, "the link to be silent", func() bool { return s.dr.Info("MIRROR").Mirror.Active > 3*time.Second })

	w := s.watch()
	require.EqualValues(t, 95, w.Lines().One(t, "link").Fields["dropped"])
	s.Each((*testbed.Proxy).Restore)
	s.dr.WaitMessages("MIRROR", 15)
	require.EqualValues(t, 95, w.Until("", func(v *verdict.Verdict) bool { return v.State == verdict.Fresh }).Skipped)
	require.EqualValues(t, 0, w.Lines().One(t, "link").Fields["dropped"])
}

func TestAFilterHidesWhetherALossWasItsOwn(t *testing.T) {
	t.Parallel()
	s, w := freshLinks(t, filtered)
	s.Each((*testbed.Proxy).Cut)
	w.Until("", func(v *verdict.Verdict) bool { return v.State == verdict.Disconnected })
	s.primary.Publish(orders, 10)
	require.NoError(t, s.primary.Stream("ORDERS").Purge(t.Context()))

	w.Always(notFresh)
	s.Each((*testbed.Proxy).Restore)
	s.primary.Publish(orders, 1)
	s.dr.WaitMessages("MIRROR", 11)
	s.dr.WaitMessages("SOURCE", 11)
	require.EqualValues(t, "possibly_skipped", w.Until("", watch.Is(verdict.Unverified, verdict.Unknown)).Cause)
}

func TestMessagesOnTheWireAreNotSkipped(t *testing.T) {
	t.Parallel()
	s, w := freshLinks(t)
	s.primary.Update("ORDERS", maxAge(time.Second))

	s.Each((*testbed.Proxy).Freeze)
	s.primary.Publish(orders, 20)
	s.primary.WaitMessages("ORDERS", 0)
	w.Always(func(v *verdict.Verdict) bool { return v.Skipped == 0 })
	w.For(2 * time.Second)
	for _, link := range w.Last.Links {
		require.Greater(t, link.RPO.Value, 2*time.Second)
	}
	s.Each((*testbed.Proxy).Restore)
	s.dr.WaitMessages("MIRROR", 30)
	s.dr.WaitMessages("SOURCE", 30)
	w.Until("", watch.Fresh)
}

// Such a copy passes a message that no consumer wants, and the source's `seq` stands still.
func TestASourceIntoAnInterestStream(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.source(func(c *jetstream.StreamConfig) { c.Retention = jetstream.InterestPolicy })
	_, err := s.dr.Stream("SOURCE").CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "worker", FilterSubject: orders})
	require.NoError(t, err)
	s.primary.Publish(orders, 10)
	s.level("ORDERS", "SOURCE")
	w := s.watch()
	w.Always(watch.Quiet)
	w.For(time.Second)

	s.primary.Publish("orders.unwanted", 5)
	s.level("ORDERS", "SOURCE")
	w.For(watch.Threshold + 2*time.Second)
}

// The copy is new, so all that it stores can be counted, once anything says how far it has come.
func TestAnUnknownPositionHidesALossUntilItIsKnown(t *testing.T) {
	t.Parallel()
	for name, lost := range map[string]uint64{"lost": 10, "arrived": 0} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := leafScene(t)
			s.source()
			var shown atomic.Bool
			asBefore214 := func(jsz object) {
				if !shown.Load() {
					delete(row(jsz, "ORDERS"), "direct_consumer_detail")
					for _, source := range objects(row(jsz, "SOURCE")["sources"]) {
						delete(source, "seq")
					}
				}
			}
			w := watch.New(t, []string{rewritten(t, s.Primary.Servers[0], asBefore214), rewritten(t, s.DR.Servers[0], asBefore214)})
			w.Until("", watch.Fresh)
			s.primary.Publish(orders, 10)
			s.level("ORDERS", "SOURCE")
			s.Each((*testbed.Proxy).Cut)
			w.Until("", func(v *verdict.Verdict) bool { return v.State == verdict.Disconnected })
			s.primary.Publish(orders, 10)
			if lost == 0 {
				s.Each((*testbed.Proxy).Restore)
				s.level("ORDERS", "SOURCE")
			}
			require.NoError(t, s.primary.Stream("ORDERS").Purge(t.Context()))
			w.Assess()

			s.Each((*testbed.Proxy).Restore)
			s.primary.Publish(orders, 1)
			s.dr.WaitMessages("SOURCE", 21-lost)
			require.Equal(t, verdict.PossiblySkipped, w.Until("", watch.Is(verdict.Unverified, verdict.Unknown)).Cause)

			// Older servers have no position to show.
			if shown.Store(true); testbed.AtLeast(t, 15) {
				w.Always(func(v *verdict.Verdict) bool { return lost == 0 || v.Severity != verdict.OK })
				require.Equal(t, lost, w.Until("", func(v *verdict.Verdict) bool { return v.Severity != verdict.Unknown }).Skipped)
			}
		})
	}
}
