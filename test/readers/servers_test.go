package readers_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
)

func TestDroppedGateway(t *testing.T) {
	t.Parallel()
	estate := testbed.NewSupercluster(t, 1, 1, testbed.Spec{})
	ports, system := watch.New(t, estate.MonitorURLs()), watch.New(t, []string{estate.DR.URL("sys")})
	for _, w := range []*watch.Watch{ports, system} {
		points := whole(t, w, 0)
		require.Len(t, points.Named("gateway"), 2, "a server's own cluster is no gateway")
		require.Subset(t, points.One(t, "gateway", "server=dr-1", "gateway=primary", "cluster=dr").Fields,
			map[string]any{"connected": int64(1), "inbound_connections": int64(1), "severity": int64(0), "missing_seconds": 0.0})
	}

	estate.Each((*testbed.Proxy).Cut)
	for _, w := range []*watch.Watch{ports, system, watch.New(t, estate.DR.MonitorURLs())} {
		gateway := until(t, w, "a critical gateway", func(p watch.Points) bool {
			return p.One(t, "gateway", "server=dr-1").Fields["severity"] == int64(3)
		}).One(t, "gateway", "server=dr-1")
		require.Equal(t, int64(0), gateway.Fields["connected"])
		require.GreaterOrEqual(t, gateway.Fields["missing_seconds"], watch.Threshold.Seconds())
		require.NotContains(t, gateway.Fields, "rtt_seconds")
	}
	require.Subset(t, system.Lines().One(t, "target").Fields,
		map[string]any{"up": int64(1), "complete": int64(0), "servers_seen": int64(1), "servers_expected": int64(2)})
}

func TestDroppedLeaf(t *testing.T) {
	t.Parallel()
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	w := watch.New(t, estate.MonitorURLs())
	both := func(connected int64) func(watch.Points) bool {
		return func(p watch.Points) bool {
			return p.One(t, "leaf", "server=primary", "account=APP", "remote=dr").Fields["connected"] == connected &&
				p.One(t, "leaf", "server=dr", "account=BACKUP", "remote="+testbed.Loopback(estate.Proxies[0].Port)).Fields["connected"] == connected
		}
	}
	require.Len(t, until(t, w, "both ends", both(1)).Named("leaf"), 2)
	estate.Each((*testbed.Proxy).Cut)
	until(t, w, "both ends to drop", both(0))
	require.Empty(t, watch.New(t, estate.MonitorURLs(), func(c *natslag.Collector) { c.CollectLeafs = false }).Lines().Named("leaf"))
}

func TestGatewaySlowConsumer(t *testing.T) {
	t.Parallel()
	estate := testbed.NewSupercluster(t, 1, 1, testbed.Spec{Config: `write_deadline: "1s"`})
	publisher, subscriber := estate.Primary.Connect(t).Conn, estate.DR.Connect(t).Conn
	sub, err := subscriber.SubscribeSync("flood")
	require.NoError(t, err)
	testbed.WaitFor(t, "interest to cross the gateway", func() bool {
		waiting, _, _ := sub.Pending()
		return publisher.Publish("flood", nil) == nil && waiting > 0
	})
	// 2.9 does not count slow consumers by kind.
	field := map[bool]string{true: "slow_consumers_gateways", false: "slow_consumers"}[testbed.AtLeast(t, 10)]
	w := watch.New(t, estate.Primary.MonitorURLs())
	before := w.Lines().One(t, "server").Fields
	require.Equal(t, int64(0), before[field])
	require.Equal(t, testbed.AtLeast(t, 10), before["slow_consumers_gateways"] != nil)

	estate.Each((*testbed.Proxy).Freeze)
	for range 256 {
		require.NoError(t, publisher.Publish("flood", make([]byte, 64<<10)))
	}
	until(t, w, "a slow consumer", func(p watch.Points) bool { return p.One(t, "server").Fields[field] != int64(0) })
}

func TestInflightRisesAndReturnsToZero(t *testing.T) {
	t.Parallel()
	site := testbed.NewCluster(t, "east", 2, testbed.Spec{})
	w := watch.New(t, site.MonitorURLs())
	if !testbed.AtLeast(t, 10) {
		require.NotContains(t, w.Lines().One(t, "server", "server=east-1").Fields, "api_inflight", "2.9 does not count it")
		return
	}
	// Only a request that another server passes on is counted.
	leader := testbed.MetaLeader(t, site.Servers...)
	other := site.Servers[map[string]int{"east-1": 1, "east-2": 0}[leader]]
	client := testbed.Connect(t, other.URL("app"))
	client.Origin("FIRST")
	client.CreateMany(100, func(i int) jetstream.StreamConfig {
		return jetstream.StreamConfig{Name: fmt.Sprint("S", i), Storage: jetstream.MemoryStorage}
	})
	inflight := func(p watch.Points) (sum int64) {
		for _, server := range p.Named("server") {
			count, _ := server.Fields["api_inflight"].(int64)
			sum += count
		}
		return sum
	}
	bursts := 0
	testbed.WaitFor(t, "requests in flight", func() bool {
		bursts++
		require.Less(t, bursts, 100)
		for range 500 {
			require.NoError(t, client.Conn.PublishRequest("$JS.API.STREAM.NAMES", nats.NewInbox(), []byte(`{"subject":"none.>"}`)))
		}
		require.NoError(t, client.Conn.Flush())
		return inflight(w.Lines()) > 0
	})
	until(t, w, "no request in flight", func(p watch.Points) bool {
		return p.One(t, "server", "server="+leader).Fields["api_inflight"] == int64(0)
	})
}

func TestServerWithoutJetStream(t *testing.T) {
	t.Parallel()
	site, _ := solo(t, testbed.Spec{Name: "core", NoJetStream: true, Auth: testbed.Accounts(fmt.Sprintf("APP { users: [%s] }", testbed.User("app")))})
	for name, w := range readers(t, site) {
		points := whole(t, w, 0)
		if name != "account" {
			require.NotContains(t, points.One(t, "server", "server=core").Fields, "api_total", name)
		}
	}
}

func TestNATSDownAtTheStartAndLater(t *testing.T) {
	t.Parallel()
	site, client := solo(t, testbed.Spec{Name: "solo"})
	client.Origin("ORDERS")
	server := site.Servers[0]
	server.Stop()
	all := readers(t, site)
	delete(all, "all at once")
	for name, w := range all {
		for range 3 {
			points := w.Lines()
			require.Subset(t, points.One(t, "target").Fields, map[string]any{"up": int64(0), "complete": int64(0)}, name)
			require.Len(t, points, 3, "%s: the target, the build and the gather", name)
		}
		require.Regexp(t, `^E! \S+ is down: .*connection refused.*\n$`, w.Logged.String(), name)
	}
	for range 2 {
		server.Start()
		for _, w := range all {
			whole(t, w, 0)
		}
		server.Stop()
		for _, w := range all {
			until(t, w, "up=0", func(p watch.Points) bool { return p.One(t, "target").Fields["up"] == int64(0) })
		}
	}
	for name, w := range all {
		require.Equal(t, 2, strings.Count(w.Logged.String(), "is up again"), name)
	}
}
