package natslag_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/freshness"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
)

var record = flag.String("record", "", "record this golden case from real servers: healthy, cut, full or recreated")

// TestRecord is a tool: go test -run TestRecord -record cut, and then go test -update.
// NATSLAG_TEST_SERVER chooses the version.
func TestRecord(t *testing.T) {
	if *record == "" {
		t.Skip("it runs only with -record")
	}
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	primary, dr := estate.AddOrders(t)
	w := watch.New(t, estate.MonitorURLs())
	w.Until("ORDERS-ARCHIVE", watch.Fresh)
	state := freshness.Fresh
	switch *record {
	case "healthy":
	case "cut":
		estate.Each((*testbed.Proxy).Cut)
		primary.Publish("orders.new", 650)
		state = freshness.Disconnected
	case "full":
		dr.Update("ORDERS-ARCHIVE", func(c *jetstream.StreamConfig) { c.MaxMsgs, c.Discard = 10, jetstream.DiscardNew })
		primary.Publish("orders.new", 1)
		state = freshness.Stalled
	case "recreated":
		primary.Delete("ORDERS")
		primary.Origin("ORDERS")
		primary.Publish("orders.new", 10)
		state = freshness.Diverged
	default:
		t.Fatalf("unknown case %q", *record)
	}
	w.Until("ORDERS-ARCHIVE", func(v *freshness.Verdict) bool {
		return v.State == state && (state == freshness.Fresh || v.Severity == freshness.Critical)
	})

	pages := recording{}
	for _, server := range slices.Concat(estate.Primary.Servers, estate.DR.Servers) {
		pages[server.Name] = map[string]json.RawMessage{}
		for page, query := range map[string]string{"varz": "", "leafz": "", "jsz": "?accounts=true&streams=true&config=true"} {
			var reply json.RawMessage
			require.NoError(t, server.Get("/"+page+query, &reply))
			pages[server.Name][page] = reply
		}
	}
	data, err := json.Marshal(pages)
	require.NoError(t, err)
	data = regexp.MustCompile(`"store_dir":"[^"]*"`).ReplaceAll(data, []byte(`"store_dir":"/data"`))
	folder := filepath.Join("testdata", testbed.Version(t))
	require.NoError(t, os.MkdirAll(folder, 0o750))
	require.NoError(t, os.WriteFile(filepath.Join(folder, *record+".json"), append(data, '\n'), 0o600))
}
