package read

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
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

		addresses, err := ParseAddresses(site.Servers[0].URL("sys"))
		require.NoError(t, err)
		target := Target{Address: addresses[0]}
		login, err := loginOptions(target)
		require.NoError(t, err)
		conn, err := dial(t.Context(), target, login)
		require.NoError(t, err)
		t.Cleanup(conn.Close)
		endpoint := &systemEndpoint{conn: conn, id: conn.ConnectedServerId(), replyLimit: DefaultReplyLimit, leafLimit: 1 << 20}
		for _, q := range []query{{Streams: true, Config: true}, {Streams: true, Config: true, Consumers: true, DirectConsumers: true}} {
			reply, err := endpoint.ask(t.Context(), jszPage, q)
			require.NoError(t, err)
			var counts wireJsz
			require.NoError(t, fetchInto(t.Context(), endpoint, jszPage, query{}, &counts))
			estimate := counts.estimate(q)
			t.Logf("%s, consumers %t: %d bytes, estimated %d", name, q.Consumers, len(reply.Data), estimate)
			require.Less(t, len(reply.Data), estimate, name)
		}
	}
}
