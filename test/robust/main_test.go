// Package robust_test gives the collector hostile replies and a hostile host, and checks that it does no harm.
package robust_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
)

func TestMain(m *testing.M) { watch.Main(m) }

// healthy starts a real server on which COPY mirrors ORDERS.
func healthy(t *testing.T) (*testbed.Server, *testbed.Client) {
	t.Helper()
	server := testbed.Start(t, testbed.Spec{Name: "solo"})
	client := testbed.Connect(t, server.URL("app"))
	client.Origin("ORDERS")
	client.Publish("orders.new", 3)
	client.Create(jetstream.StreamConfig{Name: "COPY", Mirror: &jetstream.StreamSource{Name: "ORDERS"}})
	client.WaitMessages("COPY", 3)
	return server, client
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}
