package transport

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/singleflight"

	"github.com/natslag/natslag/internal/target"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/wire"
)

// The estimate decides whether a reply may cross a leaf, so real replies must stay under it.
func TestLeafEstimateIsAboveRealReplies(t *testing.T) {
	const links = 40
	for name, site := range map[string]*testbed.Site{
		"standalone": {User: "app", Servers: []*testbed.Server{testbed.Start(t, testbed.Spec{Name: "solo"})}},
		"clustered":  testbed.NewCluster(t, "east", 3, testbed.Spec{}),
	} {
		client := site.Connect(t)
		origin := func(i int) string { return fmt.Sprint("ORDERS-", i*7919) }
		client.CreateMany(2*links, func(i int) jetstream.StreamConfig {
			config := jetstream.StreamConfig{Name: origin(i), Storage: jetstream.MemoryStorage, Replicas: len(site.Servers)}
			if i >= links {
				config.Mirror = &jetstream.StreamSource{Name: origin(i - links)}
			}
			return config
		})
		for i := range links {
			client.Publish(origin(i), 2)
		}
		client.WaitMessages(origin(2*links-1), 2)

		addresses, err := target.ParseAddresses(site.Servers[0].URL("sys"))
		require.NoError(t, err)
		login, err := target.Target{Address: addresses[0]}.NATSOptions(t.Context(), &singleflight.Group{})
		require.NoError(t, err)
		conn, err := Dial(t.Context(), addresses[0], login)
		require.NoError(t, err)
		t.Cleanup(conn.Close)
		endpoint := &System{conn: conn, varz: &wire.Varz{ID: conn.ConnectedServerId()}, replyLimit: wire.DefaultReplyLimit, leafLimit: 1 << 20}
		for _, q := range []Query{{Streams: true, Config: true}, {Streams: true, Config: true, Consumers: true, DirectConsumers: true}} {
			reply, err := endpoint.ask(t.Context(), Jsz, q)
			require.NoError(t, err)
			var counts wire.Jsz
			require.NoError(t, Fetch(t.Context(), endpoint, Jsz, Query{}, &counts))
			estimate := estimateJsz(&counts, q)
			t.Logf("%s, consumers %t: %d bytes, estimated %d", name, q.Consumers, len(reply.Data), estimate)
			require.Less(t, len(reply.Data), estimate, name)
		}
	}
}
