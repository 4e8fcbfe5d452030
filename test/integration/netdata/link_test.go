//go:build integration && linux

package netdata_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

const archive = "link_ORDERS-ARCHIVE_ORDERS_"

// watch starts an agent with the real plugin and the shipped alarms, set up as the docs say.
func watch(t *testing.T, estate *testbed.Estate) *agent {
	t.Helper()
	a := newAgent(t, shippedAlarms(t))
	require.NoError(t, os.Symlink(os.Getenv(binaryVariable), a.path("plugins/natslag.plugin")))
	a.write("etc/natslag.conf", fmt.Sprintf("[[inputs.nats_replication]]\nservers = [\"%s\"]\ncritical_after = \"5s\"\nnetdata_min_interval = \"1s\"\n",
		strings.Join(estate.MonitorURLs(), `", "`)))
	a.start()
	return a
}

func TestACutLinkIsCriticalAndThenClears(t *testing.T) {
	t.Parallel()
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	primary, _ := estate.AddOrders(t)
	a := watch(t, estate)

	status := a.waitAlarm("natslag_link", archive, "CLEAR").Chart
	behind := strings.TrimSuffix(status, "status") + "behind"
	a.waitValues(status, map[string]float64{"ok": 1, "critical": 0})
	a.waitValues(behind, map[string]float64{"behind": 0, "server_lag": 0})

	estate.Each((*testbed.Proxy).Cut)
	primary.Publish(testbed.Subject("ORDERS", "new"), 650)
	raised := a.waitAlarm("natslag_link", archive, "CRITICAL")
	assert.Contains(t, raised.Info, "from ORDERS to ORDERS-ARCHIVE in account BACKUP between primary and dr ")
	assert.Contains(t, raised.Info, "/usr/share/doc/natslag/runbook.md#link-alerts")
	a.waitValues(behind, map[string]float64{"behind": 650, "server_lag": 0})
	a.waitValues("natslag.links_state", map[string]float64{"disconnected": 4, "fresh": 0})

	var info struct {
		Functions map[string]struct{ Help string }
	}
	require.NoError(t, a.get("info", &info))
	assert.NotEmpty(t, info.Functions["nats-replication"].Help)

	estate.Each((*testbed.Proxy).Restore)
	a.waitAlarm("natslag_link", archive, "CLEAR")
	a.waitValues(behind, map[string]float64{"behind": 0})
	a.assertNoComplaint()
}

func TestAnAlarmOutlastsARestartWhileNATSIsDown(t *testing.T) {
	t.Parallel()
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	// A copy whose origin is missing is critical at once.
	long := `it's"` + strings.Repeat("N", 224)
	for _, name := range []string{long + "1", long + "2"} {
		estate.DR.Connect(t).Create(jetstream.StreamConfig{Name: name, Mirror: estate.Source("LOST")})
	}
	a := watch(t, estate)
	bothCritical := func() error {
		all, err := a.alarms()
		critical := 0
		for _, one := range all {
			if one.Name == "natslag_link" && one.Status == "CRITICAL" {
				critical++
			}
		}
		if err == nil && critical != 2 {
			err = fmt.Errorf("%d are", critical)
		}
		return err
	}
	testbed.Retry(t, "two critical links", bothCritical)
	a.assertNoComplaint()

	estate.DR.Stop()
	estate.Primary.Stop()
	a.process.Stop()
	a.start()
	a.waitValues("natslag.links_state", map[string]float64{"unobserved": 2})
	testbed.Retry(t, "two critical links after the restart", bothCritical)
}
