package transport

import (
	"context"
	"testing"

	"github.com/nats-io/jsm.go/api"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/singleflight"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/target"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/wire"
)

func TestAListThatRunsOutOfTimeBetweenPagesFails(t *testing.T) {
	server := testbed.Start(t, testbed.Spec{Name: "solo"})
	addresses, err := target.ParseAddresses(server.URL("app"))
	require.NoError(t, err)
	login, err := target.Target{Address: addresses[0]}.NATSOptions(t.Context(), &singleflight.Group{})
	require.NoError(t, err)
	conn, err := Dial(t.Context(), addresses[0], login)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	// This spares making over a thousand streams, to fill a real page.
	_, err = conn.Subscribe("PAGED.STREAM.NAMES", func(request *nats.Msg) {
		_ = request.Respond([]byte(`{"type":"names","total":2,"limit":1,"streams":["S"]}`))
	})
	require.NoError(t, err)

	ctx, timeIsUp := context.WithCancel(t.Context())
	defer timeIsUp()
	js := &JetStream{Conn: conn, Clock: &Clock{}, Prefix: "PAGED"}
	_, err = eachPage(ctx, js, api.JSApiStreamNames, func(*wire.Page[string], snapshot.Window) { timeIsUp() })
	require.ErrorIs(t, err, ErrNoReply)
}
