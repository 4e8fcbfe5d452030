package faults_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

// Each test here sees a risk on a link that is well, and then provokes the fault that it foretold.

func hasRisk(v *verdict.Verdict, cause verdict.Cause) bool {
	return slices.ContainsFunc(v.Risks, func(r verdict.Risk) bool { return r.Cause == cause })
}

// foretold wants a link that is well, and has only that risk.
func foretold(cause verdict.Cause) func(*verdict.Verdict) bool {
	return func(v *verdict.Verdict) bool { return watch.Fresh(v) && len(v.Risks) == 1 && hasRisk(v, cause) }
}

// struck wants an alarm with that cause, which is then no longer a risk.
func struck(cause verdict.Cause) func(*verdict.Verdict) bool {
	return func(v *verdict.Verdict) bool {
		return v.Severity >= verdict.Warning && v.Cause == cause && !hasRisk(v, cause)
	}
}

func freshAndSafe(v *verdict.Verdict) bool { return watch.Fresh(v) && watch.Healthy(v) }

func reconfigure(site *testbed.Site, config string) {
	for _, server := range site.Servers {
		server.Stop()
		server.Config += "\n" + config
		server.Start()
	}
}

func TestALeafWithASmallerMaxPayload(t *testing.T) {
	t.Parallel()
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	reconfigure(estate.DR, "max_payload: 64KB")
	s := newScene(t, estate)
	s.primary.Create(jetstream.StreamConfig{Name: "SMALL", Subjects: []string{"small"}, MaxMsgSize: 1000})
	s.dr.Create(jetstream.StreamConfig{Name: "SAFE", Mirror: s.Source("SMALL")})
	s.primary.Publish(orders, 5)
	s.mirror()
	w := s.watch()
	w.Until("SAFE", freshAndSafe)
	require.Contains(t, w.Until("MIRROR", foretold(verdict.MaxPayloadDiffers)).Risks[0].Reason, "up to 1048576 bytes, and the copy's server has a max_payload of 65536")
	require.EqualValues(t, 2, w.Lines().One(t, "risk", "stream=MIRROR", "risk=max_payload_differs").Fields["severity"])

	s.primary.PublishSized(orders, 1, 100<<10)
	if !testbed.AtLeast(t, 11) {
		s.dr.WaitMessages("MIRROR", 6)
		require.Contains(t, w.Until("MIRROR", foretold(verdict.MaxPayloadDiffers)).Risks[0].Reason, "is upgraded")
		return
	}
	w.Until("MIRROR", struck(verdict.MaxPayloadDiffers))
	w.Always(func(v *verdict.Verdict) bool {
		return v.Key.Copy.Name == "SAFE" || v.Cause == verdict.MaxPayloadDiffers
	})
	w.Until("MIRROR", func(v *verdict.Verdict) bool { return v.ContactLosses >= 2 })
	require.EqualValues(t, 5, s.dr.Info("MIRROR").State.Msgs)
}

func TestAnAccountThatNearsItsQuota(t *testing.T) {
	t.Parallel()
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	dr := estate.DR.Servers[0]
	dr.Stop()
	dr.Auth = testbed.Accounts(fmt.Sprintf("BACKUP { jetstream: {max_file: 100000, max_mem: 10MB}, users: [%s] }", testbed.User("app")))
	dr.Start()
	s := newScene(t, estate)
	s.mirror()
	s.mirror(func(c *jetstream.StreamConfig) { c.Name, c.Storage = "IN-MEMORY", jetstream.MemoryStorage })
	s.primary.PublishSized(orders, 80, 1000)
	w := s.watch()
	w.Until("", freshAndSafe)

	s.primary.PublishSized(orders, 10, 1000)
	s.dr.WaitMessages("MIRROR", 90)
	low := w.Until("MIRROR", foretold(verdict.StorageLow))
	require.Equal(t, "Account BACKUP at dr has used 93% of its file storage, which is limited to 100000 bytes.", low.Risks[0].Reason)

	s.primary.PublishSized(orders, 20, 1000)
	w.Until("MIRROR", struck(verdict.StorageLow))
	require.Less(t, s.dr.Info("MIRROR").State.Msgs, uint64(100))
	w.Until("IN-MEMORY", freshAndSafe)
}

func TestAReplicaThatHasLostMessages(t *testing.T) {
	t.Parallel()
	s := clusterScene(t)
	// A small limit gives small blocks.
	s.mirror(threeReplicas, func(c *jetstream.StreamConfig) { c.MaxBytes = 100_000 })
	s.primary.PublishSized(orders, 80, 1000)
	w := s.watch()
	w.Until("", freshAndSafe)

	damaged := s.DR.Named(s.dr.Info("MIRROR").Cluster.Replicas[0].Name)
	testbed.WaitFor(t, "the follower to store them", func() bool { return stateAt(damaged, "MIRROR").Msgs == 80 })
	damaged.Stop()
	offline := w.Until("", foretold(verdict.ReplicaUnhealthy))
	require.Contains(t, offline.Risks[0].Reason, "replica on "+damaged.Name+" is offline")

	blocks := filepath.Join(damaged.Store(), "APP", "streams", "MIRROR", "msgs")
	require.NoError(t, os.Truncate(filepath.Join(blocks, "2.blk"), 10_000))
	require.NoError(t, os.RemoveAll(filepath.Join(blocks, "index.db")))
	damaged.Start()
	s.primary.Publish(orders, 3)
	s.dr.WaitSequence("MIRROR", 83)
	restartUntilAt(t, damaged, "MIRROR", 83)
	short := w.Until("", func(v *verdict.Verdict) bool { return foretold(verdict.ReplicaUnhealthy)(v) && v.Risks[0].Detail != "" })
	held := stateAt(damaged, "MIRROR").Msgs
	require.Contains(t, short.Risks[0].Reason, "replica on "+damaged.Name+" holds fewer")
	require.Equal(t, fmt.Sprintf("They hold %d and 83.", held), short.Risks[0].Detail)

	t.Run("once it leads", func(t *testing.T) {
		if !testbed.AtLeast(t, 11) {
			t.Skip("2.10 cannot be told whom to elect, and may never choose this replica")
		}
		testbed.WaitFor(t, "the damaged replica to lead", func() bool {
			if s.dr.Info("MIRROR").Cluster.Leader == damaged.Name {
				return true
			}
			// It is refused while there is no leader.
			_, _ = s.dr.Conn.Request("$JS.API.STREAM.LEADER.STEPDOWN.MIRROR", fmt.Appendf(nil, `{"placement":{"preferred":%q}}`, damaged.Name), time.Second)
			return false
		})
		require.Equal(t, 83-held, w.Until("", struck(verdict.ReplicaUnhealthy)).Missing.Value)
	})
}

// restartUntilAt waits for a replica to reach a sequence. On 2.10, about one restart in forty never catches up.
func restartUntilAt(t *testing.T, server *testbed.Server, stream string, seq uint64) {
	t.Helper()
	started := time.Now()
	testbed.WaitFor(t, "the replica to catch up", func() bool {
		if time.Since(started) > 20*time.Second {
			server.Stop()
			server.Start()
			started = time.Now()
		}
		return stateAt(server, stream).LastSeq >= seq
	})
}

// stateAt is one replica's own word, or empty.
func stateAt(server *testbed.Server, stream string) (state jetstream.StreamState) {
	var jsz struct {
		Accounts []struct {
			Streams []struct {
				Name  string                `json:"name"`
				State jetstream.StreamState `json:"state"`
			} `json:"stream_detail"`
		} `json:"account_details"`
	}
	if server.Get("/jsz?streams=true&acc=APP", &jsz) != nil || len(jsz.Accounts) == 0 {
		return state
	}
	for _, one := range jsz.Accounts[0].Streams {
		if one.Name == stream {
			return one.State
		}
	}
	return state
}

func TestALeafOnAThinLinkKeepsDropping(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.NewLeafEstate(t, testbed.LeafSpec{Config: "ping_interval: \"1s\"\nping_max: 1"}))
	s.primary.Publish(orders, 5)
	s.mirror()
	w := s.watch()
	w.Until("", watch.Fresh)

	s.Each(func(p *testbed.Proxy) { p.Throttle(4000) })
	s.primary.PublishSized(orders, 20, 50_000)
	flapping := w.Until("", struck(verdict.LeafFlapping))
	require.GreaterOrEqual(t, flapping.ContactLosses, uint64(3))
	if testbed.AtLeast(t, 12) {
		require.Contains(t, flapping.Reason, "unanswered pings")
	}
	steady := w.Always(struck(verdict.LeafFlapping))
	w.Until("", func(v *verdict.Verdict) bool { return v.ContactLosses > flapping.ContactLosses })
	require.EqualValues(t, 5, s.dr.Info("MIRROR").State.Msgs)

	steady()
	s.Each((*testbed.Proxy).Cut)
	w.Until("", struck(verdict.LeafDown))
}

func TestTwoLeafsOfOneName(t *testing.T) {
	t.Parallel()
	center := startHub(t, testbed.Spec{Name: "hub"})
	origin := testbed.Connect(t, center.URL("app"))
	origin.Origin("ORDERS")
	edge := func(domain string) *testbed.Server {
		return testbed.Start(t, testbed.Spec{Name: "edge", Domain: domain, Config: fmt.Sprintf("leafnodes { remotes: [%s] }", center.remote("app", "APP"))})
	}
	first := edge("one")
	testbed.Connect(t, first.URL("app")).Create(jetstream.StreamConfig{Name: "MIRROR", Mirror: inDomain("hub", "ORDERS")})
	watch.New(t, []string{center.MonitorURL(), first.MonitorURL()}).Until("", watch.Fresh)

	w := watch.New(t, []string{center.MonitorURL(), first.MonitorURL(), edge("two").MonitorURL()})
	origin.Trickle(orders, 20, 16)
	require.Contains(t, w.Until("", func(v *verdict.Verdict) bool { return v.Cause == verdict.LeafFlapping }).Reason, "Two servers are called edge")
}

func TestThePauseAfterAnOriginMoves(t *testing.T) {
	t.Parallel()
	site := testbed.NewCluster(t, "east", 3, testbed.Spec{})
	s := newScene(t, &testbed.Estate{Primary: site, DR: site})
	s.primary.Publish(orders, 5)
	s.mirror()
	w := s.watch()
	w.Until("", watch.Fresh)

	from := s.primary.Info("ORDERS").Cluster.Leader
	system := testbed.Connect(t, site.URL("sys"))
	reply, err := system.Conn.Request("$JS.API.ACCOUNT.STREAM.MOVE.APP.ORDERS", fmt.Appendf(nil, `{"server": %q}`, from), testbed.Patience)
	require.NoError(t, err)
	require.NotContains(t, string(reply.Data), `"error"`)
	w.Always(func(v *verdict.Verdict) bool {
		return v.State != verdict.Disconnected || v.Cause != verdict.CauseUnknown
	})
	w.Until("", func(v *verdict.Verdict) bool { return v.Cause == verdict.OriginMoved })
	w.Until("", watch.Fresh)
	require.NotEqual(t, from, s.primary.Info("ORDERS").Cluster.Leader)
}

func TestAStaleMirrorGoesOnAnsweringForItsOrigin(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.Update("ORDERS", func(c *jetstream.StreamConfig) { c.AllowDirect = true })
	s.primary.Publish(orders, 5)
	s.mirror(func(c *jetstream.StreamConfig) { c.AllowDirect, c.MirrorDirect = true, true })
	w := s.watch()
	w.Until("", watch.Fresh)

	s.Each((*testbed.Proxy).Cut)
	s.primary.Publish(orders, 5)
	require.Contains(t, w.Until("", critical(verdict.Disconnected)).Evidence,
		"It has mirror_direct, so it goes on answering direct gets for ORDERS, however old its messages are.")
	reply, err := s.dr.Conn.Request("$JS.API.DIRECT.GET.ORDERS."+orders, nil, testbed.Patience)
	require.NoError(t, err)
	require.Equal(t, "5", reply.Header.Get("Nats-Sequence"), "the origin is at 10")
}

func TestASourceThatDropsReusedIDsDoesNotLackTheOldest(t *testing.T) {
	t.Parallel()
	if !testbed.AtLeast(t, 11) {
		t.Skip("on 2.10 the source stops at the first duplicate")
	}
	s := leafScene(t)
	s.primary.Update("ORDERS", func(c *jetstream.StreamConfig) { c.Duplicates = 100 * time.Millisecond })
	s.source(func(c *jetstream.StreamConfig) { c.Duplicates = 2 * time.Minute })
	testbed.WaitFor(t, "the origin to store one id three times", func() bool {
		_, err := s.primary.JS.Publish(t.Context(), orders, nil, jetstream.WithMsgID("same"))
		return err == nil && s.primary.Info("ORDERS").State.Msgs == 3
	})
	s.primary.Publish(orders, 1)
	s.dr.WaitMessages("SOURCE", 2)

	// Before 2.15, only a probe shows for certain that the source went past the duplicates.
	var options []watch.Option
	if !testbed.AtLeast(t, 15) {
		options = append(options, s.probing())
	}
	w := watch.New(t, s.MonitorURLs(), options...)
	w.Until("", func(v *verdict.Verdict) bool { return v.HistoryGap.Value == 2 })
	require.Contains(t, w.String(), "Nats-Msg-Id")
	require.NotContains(t, w.String(), "oldest")
	require.NotContains(t, w.String(), "opt_start_seq")
}
