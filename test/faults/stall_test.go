package faults_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/influxdata/telegraf/config"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

func full(c *jetstream.StreamConfig) { c.MaxMsgs, c.Discard = 10, jetstream.DiscardNew }

func TestCopyFull(t *testing.T) {
	t.Parallel()
	for name, changes := range map[string][]change{"unfiltered": {full}, "filtered": {full, filtered}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, w := freshLinks(t, changes...)

			s.primary.Publish(orders, 7)
			w.Always(notFresh)
			require.Equal(t, verdict.CopyFull, w.Until("", critical(verdict.Stalled)).Cause)
			if name == "unfiltered" {
				require.Equal(t, snapshot.Known[uint64](7), w.Links("MIRROR")[0].Behind)
				w.Check(watch.CheckCritical)
			}
		})
	}
}

func TestCopySealed(t *testing.T) {
	t.Parallel()
	s, w := freshLinks(t)

	for _, name := range []string{"MIRROR", "SOURCE"} {
		s.dr.Update(name, func(c *jetstream.StreamConfig) { c.Sealed = true })
	}
	s.primary.Publish(orders, 3)
	w.Always(notFresh)
	require.Equal(t, verdict.CopySealed, w.Until("", critical(verdict.Stalled)).Cause)
	w.Check(watch.CheckCritical)
}

// On 2.10 a mirror that meets a refused message twice never moves again. Each retry resets `active`.
func TestAMirrorThatRefusesOneMessageForEver(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.Publish(orders, 3)
	s.mirror()
	w := watch.New(t, s.MonitorURLs())
	w.Until("", watch.Fresh)

	refused := s.PublishExpecting(t, "ORDERS", "MIRROR")
	// A restart ends the sync consumer, and the next one starts after the copy's last message.
	s.Primary.Stop()
	s.Primary.Servers[0].Start()
	s.primary.Publish(orders, 6)
	s.primary.Trickle(orders, 5, 16)
	if !refused {
		s.dr.WaitSequence("MIRROR", 10)
		w.Until("", watch.Fresh)
		return
	}
	// `active` swings between 0 and about two seconds, so the state depends on when it is read.
	broken := critical(verdict.Stalled, verdict.Disconnected)
	w.Always(notFresh)
	w.Until("", func(v *verdict.Verdict) bool { return broken(v) && s.dr.Info("MIRROR").Mirror.Lag > 0 })
	w.Always(broken)
	w.For(watch.Threshold)
	// A cold start needs a probe to date the first message that is lacking.
	s.watchAsUsers().Check(watch.CheckCritical)
	require.EqualValues(t, 3, s.dr.Info("MIRROR").State.LastSeq)
}

// Before 2.14, monitoring data cannot prove a source fresh, but it can prove one broken.
func TestSourceStalledWithoutProbes(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.Publish(orders, 10)
	s.source(full)
	s.dr.WaitMessages("SOURCE", 10)
	w := watch.New(t, s.MonitorURLs())
	w.Assess()

	s.primary.Trickle(orders, 5, 16)
	w.Until("", critical(verdict.Stalled))
}

func TestLinkSlowerThanThePublisher(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.mirror()
	w := s.watch()
	w.Until("", watch.Fresh)
	origin := s.primary.Stream("ORDERS")

	// The test knows the truth: the age of the first message past the copy's position.
	truth := func(position uint64, at time.Time) time.Duration {
		oldest, err := origin.GetMsg(t.Context(), position+1)
		if err != nil {
			return 0
		}
		return max(at.Sub(oldest.Time), 0)
	}
	compared := 0
	untilCompared := func(wanted func(*verdict.Verdict) bool) {
		before := s.dr.Info("MIRROR").State.LastSeq
		w.Until("", func(v *verdict.Verdict) bool {
			after := s.dr.Info("MIRROR").State.LastSeq
			require.True(t, v.RPO.Known)
			require.GreaterOrEqual(t, v.RPO.Value, truth(after, w.Last.Time), "the recovery point understates")
			require.LessOrEqual(t, v.RPO.Value, truth(before, w.Last.Time.Add(w.Last.Duration))+2*time.Second+w.Last.Duration)
			if before = after; v.RPO.Value > time.Second {
				compared++
			}
			return wanted(v)
		})
	}

	s.Each(func(p *testbed.Proxy) { p.Throttle(100 << 10) })
	stop := s.primary.Trickle(orders, 100, 4<<10)
	untilCompared(watch.Is(verdict.FallingBehind, verdict.Warning))
	behind := w.Links("")[0]
	require.Contains(t, []verdict.Cause{verdict.SlowLink, verdict.OriginOverloaded}, behind.Cause)
	require.True(t, behind.OriginRate.Known && behind.SyncRate.Known && behind.OriginByteRate.Known)
	require.False(t, behind.CatchUp.Known)
	w.Check(watch.CheckWarning, "--warning-after", "2s", "--critical-after", "1m")

	stop()
	s.Each(func(p *testbed.Proxy) { p.Throttle(200 << 10) })
	untilCompared(func(v *verdict.Verdict) bool {
		return watch.Is(verdict.CatchingUp, verdict.Warning)(v) && v.CatchUp.Known
	})
	s.Each((*testbed.Proxy).Restore)
	untilCompared(watch.Fresh)
	require.Positive(t, compared)
}

// Replaced values leave more holes than any gap, as in a KV bucket.
func TestSlowLinksOfAnOriginFullOfHoles(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.Update("ORDERS", func(c *jetstream.StreamConfig) { c.MaxMsgsPerSubject = 1 })
	s.primary.Publish("orders.first", 1)
	s.primary.Publish(orders, 400)
	s.both()
	w := s.watch()
	w.Until("", watch.Fresh)

	s.Each(func(p *testbed.Proxy) { p.Throttle(48 << 10) })
	for key := range 150 {
		s.primary.PublishSized(fmt.Sprint("orders.", key), 1, 6<<10)
	}
	w.Until("", func(v *verdict.Verdict) bool {
		// In a pause the sync consumer is read, which would prove it in another way.
		return watch.Is(verdict.CatchingUp, verdict.Warning)(v) && v.SyncRate.Value > 0
	})
	s.Each((*testbed.Proxy).Restore)
	require.Zero(t, w.Until("", watch.Fresh).Skipped)
}

func TestFilteredLinksWithMessagesInTransit(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.both(filtered)
	s.primary.Publish(orders, 3)
	s.primary.Publish("orders.other", 3)
	w := s.watch()
	w.Until("", watch.Fresh)

	// The origin's consumer has sent these, and counts none as pending.
	s.Each((*testbed.Proxy).Freeze)
	s.primary.Publish(orders, 4)
	s.primary.Publish("orders.other", 100)
	broken := w.Always(notFresh)
	w.Until("", critical(verdict.Stalled, verdict.Disconnected))

	broken()
	s.Each((*testbed.Proxy).Restore)
	w.Until("", watch.Fresh)
}

// The consumer has sent the whole burst, and the server's lag is 0. Only a count shows what is missing.
func TestFilteredLinksDrainingABurst(t *testing.T) {
	t.Parallel()
	s, w := freshLinks(t, filtered)
	if testbed.AtLeast(t, 15) {
		s.source(filtered, func(c *jetstream.StreamConfig) { c.Name, c.Subjects = "SHARED", []string{"local.>"} })
		w.Until("", watch.Fresh)
	}

	s.Each(func(p *testbed.Proxy) { p.Throttle(len(w.Last.Links) * 24 << 10) })
	for range 150 {
		s.primary.PublishSized(orders, 1, 6<<10)
		s.primary.Publish("orders.other", 2)
	}
	w.Until("", watch.Is(verdict.CatchingUp, verdict.Warning))
	for _, link := range w.Last.Links {
		require.GreaterOrEqual(t, link.Behind.Value, 160-s.dr.Info(link.Key.Copy.Name).State.Msgs, link.Key.Copy.Name)
	}
	s.Each((*testbed.Proxy).Restore)
	w.Until("", watch.Fresh)
}

func TestThresholdsOfOneStream(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	for name, metadata := range map[string]map[string]string{
		"DEFAULT":    nil,
		"SEEN":       {"io.nats.monitor.seen-critical": "2s"},
		"LAG":        {"io.nats.monitor.lag-critical": "5"},
		"OVERRIDDEN": {"io.nats.monitor.seen-critical": "2s"},
		"BUDGET":     {"io.nats.monitor.lag-critical": "many"},
	} {
		s.mirror(func(c *jetstream.StreamConfig) { c.Name, c.Metadata = name, metadata })
	}
	hour, budget := config.Duration(time.Hour), config.Duration(2*time.Second)
	w := watch.New(t, s.MonitorURLs(), func(c *natslag.Collector) {
		c.WarningAfter, c.CriticalAfter = hour, hour
		c.Overrides = []*natslag.Override{
			{Copies: natslag.Copies{Streams: natslag.Strings{"OVER*"}}, CriticalAfter: &hour},
			{Copies: natslag.Copies{Streams: natslag.Strings{"BUDGET"}}, RPOBudget: &budget},
		}
	})
	w.Until("", watch.Fresh)
	require.Contains(t, w.Logged.String(), `W! stream "BUDGET": ignoring metadata io.nats.monitor.lag-critical="many"`)

	s.Each((*testbed.Proxy).Cut)
	s.primary.Publish(orders, 5)
	w.Always(func(v *verdict.Verdict) bool {
		return watch.Quiet(v) || v.Key.Copy.Name != "DEFAULT" && v.Key.Copy.Name != "OVERRIDDEN"
	})
	for _, name := range []string{"SEEN", "LAG", "BUDGET"} {
		w.Until(name, critical(verdict.Disconnected))
	}
}

func TestAFirstSyncThatStopsIsAStall(t *testing.T) {
	t.Parallel()
	noFlowControl := `permissions: {publish: {deny: ["$JS.FC.>"]}, subscribe: {deny: ["$JS.FC.>"]}}`
	s := newScene(t, testbed.NewLeafEstate(t, testbed.LeafSpec{PrimaryAuth: testbed.PrimaryAuth(noFlowControl)}))
	s.primary.PublishSized(orders, 250, 20<<10)
	// With the origin out of view, only the server's lag shows that anything is lacking.
	w := watch.New(t, s.DR.MonitorURLs())
	w.Assess()
	s.Each(func(p *testbed.Proxy) { p.Throttle(1 << 20) })
	s.source()
	w.Until("", func(v *verdict.Verdict) bool { return v.Cause == verdict.InitialSync && v.SyncRate.Value > 0 })
	w.Until("", func(v *verdict.Verdict) bool { return v.SyncRate.Known && v.SyncRate.Value == 0 })
	w.For(2 * watch.Threshold)
	require.True(t, critical(verdict.Stalled, verdict.Disconnected)(&w.Last.Links[0]), w.String())
	require.Less(t, s.dr.Info("SOURCE").State.Msgs, uint64(250))
}
