package readers_test

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/influxdata/telegraf/config"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

func TestASyncConsumerIsReadCheaplyOnceItIsKnown(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Spec{Name: "one"})
	client := testbed.Connect(t, server.URL("app"))
	client.Origin("ORDERS")
	client.Publish("orders.rare", 1)
	filtered := jetstream.StreamConfig{Name: "COPY", Mirror: &jetstream.StreamSource{Name: "ORDERS", FilterSubject: "orders.rare"}}
	client.Create(filtered)

	var lists, withConfigs atomic.Int32
	target, err := url.Parse(server.MonitorURL())
	require.NoError(t, err)
	counting := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		if r.SetURL(target); r.In.URL.Query().Has("consumers") {
			lists.Add(1)
			if r.In.URL.Query().Has("config") {
				withConfigs.Add(1)
			}
		}
	}})
	t.Cleanup(counting.Close)
	// Before 2.14 no consumer names its copy, so none is asked for.
	proven, each := watch.Fresh, int32(1)
	if !testbed.AtLeast(t, 14) {
		proven, each = func(v *verdict.Verdict) bool { return v.State == verdict.Unverified }, 0
	}

	for reader, listsEachGather := range map[string]int32{counting.URL: each, server.URL("app"): 0} {
		w := watch.New(t, []string{counting.URL, reader})
		w.Between = func() { client.Publish("orders.other", 1) }
		// A new copy has a new consumer, which only a list with configs can identify.
		for range 2 {
			client.Delete("COPY")
			client.Create(filtered)
			client.WaitMessages("COPY", 1)
			w.Until("COPY", proven)
			w.Assess()
			lists.Store(0)
			withConfigs.Store(0)
			for range 3 {
				require.True(t, proven(&w.Assess().Links[0]), w.String())
			}
			require.Equal(t, []int32{3 * listsEachGather, 0}, []int32{lists.Load(), withConfigs.Load()})
		}
	}
}

func TestAnAccountIsListedOnlyWhileMonitoringDataDoesNotShowIt(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Spec{Name: "one"})
	client := testbed.Connect(t, server.URL("app"))
	client.Origin("ORDERS")
	client.Publish("orders.new", 3)
	client.Create(jetstream.StreamConfig{Name: "COPY", Mirror: &jetstream.StreamSource{Name: "ORDERS"}})
	port, user := testbed.NewProxy(t, server.MonitorPort), testbed.NewProxy(t, server.ClientPort)
	w := watch.New(t, []string{"http://" + testbed.Loopback(port.Port), "nats://app:" + testbed.Password + "@" + testbed.Loopback(user.Port)},
		func(c *natslag.Collector) { c.Timeout = config.Duration(4 * time.Second) })
	requestsInAGather := func() uint64 {
		var before, after struct{ API struct{ Total uint64 } }
		require.NoError(t, server.Get("/jsz", &before))
		require.True(t, watch.Fresh(&w.Assess().Links[0]), w.String())
		require.NoError(t, server.Get("/jsz", &after))
		return after.API.Total - before.API.Total
	}

	for _, breakPort := range []func(){port.Cut, port.Freeze} {
		w.Until("COPY", watch.Fresh)
		w.Assess()
		// 2.9 does not tell a user's account.
		require.Equal(t, testbed.AtLeast(t, 10), requestsInAGather() == 0)
		if breakPort(); testbed.AtLeast(t, 10) {
			require.NotZero(t, requestsInAGather())
			require.Error(t, w.Last.Targets[0].Err)
		}
		port.Restore()
	}

	w.Assess()
	user.Freeze()
	require.Error(t, w.Assess().Targets[1].Err, "a user that is asked for nothing must still answer")
}
