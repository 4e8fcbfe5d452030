//go:build record

// Package record_test records the golden cases in testdata from real servers.
package record_test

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

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

var record = flag.String("record", "", "record this golden case from real servers: healthy, cut, full or recreated")

// TestRecord is a tool: go test -tags record ./test/record -record cut, and then go test . -update.
// NATSLAG_TEST_SERVER chooses the version.
func TestRecord(t *testing.T) {
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	primary, dr := estate.AddOrders(t)
	w := watch.New(t, estate.MonitorURLs())
	w.Until("ORDERS-ARCHIVE", watch.Fresh)
	state := verdict.Fresh
	switch *record {
	case "healthy":
	case "cut":
		estate.Each((*testbed.Proxy).Cut)
		primary.Publish("orders.new", 650)
		state = verdict.Disconnected
	case "full":
		dr.Update("ORDERS-ARCHIVE", func(c *jetstream.StreamConfig) { c.MaxMsgs, c.Discard = 10, jetstream.DiscardNew })
		primary.Publish("orders.new", 1)
		state = verdict.Stalled
	case "recreated":
		primary.Delete("ORDERS")
		primary.Origin("ORDERS")
		primary.Publish("orders.new", 10)
		state = verdict.Diverged
	default:
		t.Fatalf("unknown case %q", *record)
	}
	w.Until("ORDERS-ARCHIVE", func(v *verdict.Verdict) bool {
		return v.State == state && (state == verdict.Fresh || v.Severity == verdict.Critical)
	})

	pages := map[string]map[string]json.RawMessage{}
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
	folder := filepath.Join("../../testdata", testbed.Version(t))
	require.NoError(t, os.MkdirAll(folder, 0o750))
	require.NoError(t, os.WriteFile(filepath.Join(folder, *record+".json"), append(data, '\n'), 0o600))
}
