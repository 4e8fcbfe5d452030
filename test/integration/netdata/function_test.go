//go:build integration && function && linux

package netdata_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

// A packaged Netdata 1.37.1 gives Functions only to Netdata Cloud. This needs one built with
// -DNETDATA_DEV_MODE, which gives them to the local API too.
func TestNetdataAnswersTheFunction(t *testing.T) {
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	primary, _ := estate.AddOrders(t)
	a := watch(t, estate)
	status := a.waitAlarm("natslag_link", archive, "CLEAR").Chart
	a.waitValues(status, map[string]float64{"ok": 1})
	estate.Each((*testbed.Proxy).Cut)
	primary.Publish(testbed.Subject("ORDERS", "new"), 650)
	a.waitAlarm("natslag_link", archive, "CRITICAL")

	var table struct {
		Type    string
		Columns map[string]struct{ Index int }
		Data    [][]any
	}
	require.NoError(t, a.get("function?function=nats-replication", &table))
	require.Equal(t, "table", table.Type)
	require.Len(t, table.Data, 4)
	cell := func(column string) any { return table.Data[0][table.Columns[column].Index] }
	assert.Equal(t, []any{"ORDERS-ARCHIVE", "disconnected", "leaf_down", 650.0}, []any{cell("Copy"), cell("State"), cell("Cause"), cell("Behind")})
	assert.Greater(t, cell("RPO"), 1.0)
}
