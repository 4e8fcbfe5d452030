package faults_test

import (
	"context"
	"slices"
	"strings"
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

// quick keeps a gather short while an account user's list goes unanswered.
func quick(c *natslag.Collector) { c.Timeout = config.Duration(3 * time.Second) }

func TestCutWithAnElection(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		estate func(t *testing.T) *testbed.Estate
		cause  verdict.Cause
	}{
		"gateway": {func(t *testing.T) *testbed.Estate { return testbed.NewSupercluster(t, 1, 3, testbed.Spec{}) }, verdict.GatewayDown},
		"leaf":    {func(t *testing.T) *testbed.Estate { return testbed.NewLeafEstate(t, testbed.LeafSpec{DRSize: 3}) }, verdict.LeafDown},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, test.estate(t))
			s.primary.Publish(orders, 10)
			s.both(threeReplicas)
			s.dr.WaitMessages("SOURCE", 10)
			w := watch.New(t, s.MonitorURLs())
			w.Until("MIRROR", watch.Fresh)
			w.Until("SOURCE", func(v *verdict.Verdict) bool { return v.State == verdict.Fresh || v.State == verdict.Unverified })

			s.Each((*testbed.Proxy).Cut)
			cut := time.Now()
			s.primary.Publish(orders, 650)
			w.Until("", critical(verdict.Disconnected))
			mirror := w.Links("MIRROR")[0]
			require.Equal(t, snapshot.Known[uint64](650), mirror.Behind)
			require.Equal(t, snapshot.Known[uint64](0), mirror.Lag, "the server's own lag hides the gap")
			require.Equal(t, test.cause, mirror.Cause)
			require.Equal(t, test.cause, w.Links("SOURCE")[0].Cause)
			require.EqualValues(t, 1, mirror.ContactLosses)

			w.Always(notFresh)
			w.Check(watch.CheckCritical)
			s.dr.Elect("MIRROR")
			s.dr.Elect("SOURCE")
			w.Until("MIRROR", func(v *verdict.Verdict) bool { return v.Reported && !v.Active.Known })
			w.Until("", critical(verdict.Disconnected))
			for _, link := range w.Links("") {
				require.Greater(t, link.Since, w.Last.Time.Sub(cut)-3*time.Second, "the outage's age is kept")
			}
		})
	}
}

func TestCutAndRecovery(t *testing.T) {
	t.Parallel()
	s, w := freshLinks(t)

	s.Each((*testbed.Proxy).Cut)
	s.primary.Publish(orders, 5)
	w.Until("", critical(verdict.Disconnected))

	// A restart loses `active` too.
	before := w.Links("MIRROR")[0].Since
	s.DR.Stop()
	w.Until("", watch.Is(verdict.Unobserved, verdict.Critical))
	s.DR.Servers[0].Start()
	require.Greater(t, w.Until("MIRROR", critical(verdict.Disconnected)).Since, before)

	s.Each((*testbed.Proxy).Restore)
	recovered := w.Until("", watch.Fresh)
	require.Equal(t, snapshot.Known(time.Duration(0)), recovered.RPO)
	require.Zero(t, recovered.Skipped)
	w.Check(watch.CheckOK)
}

func TestRetentionOvertakesACut(t *testing.T) {
	t.Parallel()
	for name, seesOrigin := range map[string]bool{"with the origin in view": true, "with the origin out of view": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := leafScene(t)
			s.primary.Update("ORDERS", func(c *jetstream.StreamConfig) { c.MaxMsgs = 50 })
			s.primary.Publish(orders, 10)
			s.mirror()
			view := testbed.NewProxy(t, s.Primary.Servers[0].MonitorPort)
			w := watch.New(t, append(s.DR.MonitorURLs(), "http://"+testbed.Loopback(view.Port)))
			w.Until("", watch.Fresh)
			w.Assess()

			s.Each((*testbed.Proxy).Cut)
			if !seesOrigin {
				view.Cut()
			}
			s.primary.Publish(orders, 500)
			if seesOrigin {
				w.Until("", func(v *verdict.Verdict) bool { return v.Skipped == 450 })
			}
			s.Each((*testbed.Proxy).Restore)
			s.dr.WaitMessages("MIRROR", 60)
			view.Restore()

			after := w.Until("", watch.Is(verdict.Fresh, verdict.Warning))
			require.EqualValues(t, 450, after.Skipped)
			require.Equal(t, verdict.MessagesSkipped, after.Cause)
		})
	}
}

func TestPrimarySiteDiesWithTheMetaLeader(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.NewSupercluster(t, 2, 1, testbed.Spec{}))
	s.primary.Publish(orders, 10)
	s.mirror()
	system := testbed.Connect(t, s.Primary.URL("sys"))
	system.Do("a meta leader at the primary site", func(ctx context.Context) error {
		for s.DR.Named(testbed.MetaLeader(t, slices.Concat(s.Primary.Servers, s.DR.Servers)...)) != nil {
			if _, err := system.Conn.RequestWithContext(ctx, "$JS.API.META.LEADER.STEPDOWN", nil); err != nil {
				return err
			}
		}
		return nil
	})
	watches := map[string]*watch.Watch{
		"monitoring ports": watch.New(t, s.MonitorURLs()),
		"system account":   watch.New(t, []string{s.DR.URL("sys")}, quick),
		"account":          watch.New(t, []string{s.DR.URL("app")}, quick),
	}
	for _, w := range watches {
		w.Until("", watch.Fresh)
	}

	// Servers stop one by one, and the last would hand the meta group to the DR site.
	s.Each((*testbed.Proxy).Cut)
	s.Primary.Stop()
	for name, w := range watches {
		first := *w.Until("MIRROR", critical(verdict.Disconnected))
		require.True(t, first.RPO.Known, name)
		require.False(t, first.Behind.Known, name)
		require.False(t, w.Last.Targets[0].Complete, name)
		w.Until("MIRROR", func(v *verdict.Verdict) bool { return v.RPO.Value > first.RPO.Value })
	}
	watches["monitoring ports"].Check(watch.CheckCritical)
	watches["system account"].Check(watch.CheckCritical)
	// With no meta leader nothing lists the streams, but one that is named can be asked.
	watches["account"].Check(watch.CheckCritical, "--stream", "MIRROR")
}

func TestCopyLosesQuorum(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.NewLeafEstate(t, testbed.LeafSpec{DRSize: 3}))
	s.primary.Publish(orders, 10)
	s.both(threeReplicas)
	w := watch.New(t, s.MonitorURLs())
	w.Until("MIRROR", watch.Fresh)
	account := watch.New(t, []string{s.DR.Servers[0].URL("app")})
	account.Until("MIRROR", func(v *verdict.Verdict) bool { return v.Reported })

	s.DR.Servers[1].Stop()
	s.DR.Servers[2].Stop()
	s.primary.Publish(orders, 5)
	w.Until("", critical(verdict.NoLeader))
	require.Len(t, w.Last.Links, 2)
	mirror := w.Links("MIRROR")[0]
	require.Equal(t, snapshot.Known[uint64](5), mirror.Behind)
	require.False(t, mirror.Lag.Known, "no leader gives a lag")
	account.Until("", critical(verdict.NoLeader))
	w.Check(watch.CheckCritical)
}

func TestOnlyLinkOnADeadServerIsUnobserved(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.Publish(orders, 1)
	s.mirror()
	w := watch.New(t, s.MonitorURLs())
	w.Until("", watch.Fresh)

	s.DR.Stop()
	w.Always(watch.Is(verdict.Unobserved, verdict.Unknown))
	w.For(watch.Threshold)
	require.Len(t, w.Last.Links, 1)
	require.GreaterOrEqual(t, w.Last.Links[0].RPO.Value, watch.Threshold)
	w.Check(watch.CheckUnknown)
}

// The meta leader lists such a copy with a made-up empty state.
func TestCopyOnADeadServerOfALiveCluster(t *testing.T) {
	t.Parallel()
	s := clusterScene(t)
	s.primary.Publish(orders, 10)
	s.mirror()
	holder := s.DR.Named(s.dr.Info("MIRROR").Cluster.Leader)
	survivors := slices.DeleteFunc(slices.Clone(s.DR.Servers), func(server *testbed.Server) bool { return server == holder })
	w := watch.New(t, []string{survivors[0].URL("app")})
	w.Until("", watch.Fresh)

	holder.Stop()
	testbed.WaitFor(t, "the copy to be offline", func() bool {
		reply, err := s.dr.Conn.Request("$JS.API.STREAM.INFO.MIRROR", nil, 2*time.Second)
		return err == nil && strings.Contains(string(reply.Data), "stream is offline")
	})
	w.Always(watch.Is(verdict.Unobserved, verdict.Unknown))
	w.UntilAll("a list that names the copy as missing", func(a *verdict.Assessment) bool {
		return slices.Equal(a.Targets[0].Missed, []string{`1 of the streams did not answer, such as "MIRROR"`})
	})
	require.False(t, w.Last.Targets[0].Complete)
	require.Len(t, w.Last.Links, 1)
}

func TestMirrorOfAStaleMirror(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.Publish(orders, 10)
	s.mirror()
	s.dr.Create(jetstream.StreamConfig{Name: "SECOND", Mirror: &jetstream.StreamSource{Name: "MIRROR"}})
	// The upstream link counts even when it is not reported.
	w := watch.New(t, s.MonitorURLs(), func(c *natslag.Collector) { c.StreamExclude = natslag.Strings{"MIRROR"} })
	w.Until("SECOND", watch.Fresh)

	s.Each((*testbed.Proxy).Cut)
	s.primary.Publish(orders, 5)
	published := time.Now()
	second := w.Until("SECOND", critical(verdict.Disconnected))
	require.Len(t, w.Last.Links, 1)
	require.Equal(t, verdict.UpstreamStale, second.Cause)
	require.GreaterOrEqual(t, second.RPO.Value, w.Last.Time.Sub(published))
	w.Check(watch.CheckCritical, "--stream", "SECOND")
}

// A 2.10 source retries on a 10 s tick, which resets `active`. Here every gather comes just after one.
func TestGathersInStepWithASourcesRetries(t *testing.T) {
	t.Parallel()
	s, _ := freshLinks(t, filtered)
	copies := rewritten(t, s.DR.Servers[0], func(jsz object) {
		for _, source := range objects(row(jsz, "SOURCE")["sources"]) {
			source["active"] = 200 * time.Millisecond
		}
	})
	w := watch.New(t, append(s.Primary.MonitorURLs(), copies))
	w.Assess()

	s.Each((*testbed.Proxy).Cut)
	w.Until("MIRROR", critical(verdict.Disconnected))
	w.For(2 * time.Second)
	require.True(t, critical(verdict.Disconnected)(w.Links("SOURCE")[0]), w.String())
}
