package failover_test

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

func TestAMirrorPastItsAccountsQuotaRefusesOncePromoted(t *testing.T) {
	t.Parallel()
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{DRSize: 3})
	for _, server := range estate.DR.Servers {
		server.Auth = testbed.Accounts(fmt.Sprintf("BACKUP { jetstream: {max_file: 100KB, max_mem: 1MB}, users: [%s] }", testbed.User("app")))
		server.Reload()
	}
	s := newScene(t, estate)
	s.origin(config{Name: "ORDERS"}, 0)
	s.primary.PublishSized("orders.new", 200, 1000)
	s.mirror("ORDERS", config{Replicas: 3})

	a := runJSON[answer](t, 1, toDR, s.ports())
	require.Contains(t, a.found(), "ORDERS storage_low warning")
	require.Contains(t, a.details("ORDERS"), "Account BACKUP at dr has used")

	s.Primary.Stop()
	s.dr.Update("M-ORDERS", func(c *config) { c.Mirror = nil })
	s.dr.Update("M-ORDERS", func(c *config) { c.Subjects = []string{"orders.>"} })
	var refusal *jetstream.APIError
	_, err := s.dr.JS.Publish(t.Context(), "orders.new", nil)
	require.ErrorAs(t, err, &refusal)
	require.EqualValues(t, 10002, refusal.ErrorCode)
}
