//go:build integration

package pipeline

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

// watchFleet reads four edges through the system account, of which the last may sleep.
func watchFleet(t *testing.T) (*testbed.Fleet, prometheus, *alertmanager) {
	t.Helper()
	alertmanager := startAlertmanager(t)
	fleet := testbed.NewFleet(t, testbed.FleetSpec{Edges: 4, SystemAccount: true})
	listen := startServe(t, testbed.WriteFile(t, "natslag.conf", fmt.Sprintf(`
[[inputs.nats_replication]]
  servers = [%q]
  critical_after = "5s"
  [[inputs.nats_replication.override]]
    domains = ["edge-4"]
    offline_for = "1h"
`, fleet.Hub.URL("sys"))))
	// As in the shipped rules, a page comes before the warnings that it mutes.
	const targetDown = ")\n        for: "
	rules := shipped(t, "prometheus/alerts.yml", targetDown+"1m", targetDown+"2s", "for: 5m", "for: 8s", "for: 15m", "for: 8s")
	p := startPrometheus(t, listen, testbed.WriteFile(t, "alerts.yml", rules), alertmanager.section())
	prometheusDashboard(t, p).waitForFigures(t, map[string]string{"fresh": "8", "Domains up": "5"})
	return fleet, p, alertmanager
}

func (p prometheus) waitForSeries(t *testing.T, query string, want int) {
	t.Helper()
	testbed.Retry(t, fmt.Sprintf("%d of %s", want, query), func() error {
		all, err := p.promQL(query, 0)
		if err == nil && len(all) != want {
			return fmt.Errorf("it gives %v", all)
		}
		return err
	})
}

func (p prometheus) firedSoFar(t *testing.T, matchers string) []series {
	t.Helper()
	all, err := p.promQL(`last_over_time(ALERTS{alertstate="firing",`+matchers+`}[10m])`, 0)
	require.NoError(t, err)
	return all
}

func TestASleepingEdgeRaisesNothingAndALostOneIsNamed(t *testing.T) {
	t.Parallel()
	fleet, p, alertmanager := watchFleet(t)
	fleet.Edges[3].Sleep()
	p.waitForSeries(t, `link:nats_replication_excused:info`, 2)
	prometheusDashboard(t, p).waitForFigures(t, map[string]string{"Domains away": "1", "Domains in trouble": "0", "Targets down or incomplete": "0"})
	assert.Empty(t, p.firedSoFar(t, ""))
	p.waitForSeries(t, `ALERTS`, 0)

	fleet.Edges[0].Sleep()
	for _, alert := range alertmanager.waitFor(t, "firing")[0].Alerts {
		assert.Equal(t, "edge-1", alert.Labels["edge"])
		assert.Contains(t, []string{
			"The link from EVENTS in edge-1 to AGG at hub in hub is critical.",
			"The link from KV_CONFIG in hub to KV_CONFIG at edge-1 in edge-1 is critical.",
		}, alert.Annotations["summary"])
	}
	// The edge's own mirror is out of view, and the hub cannot reach it, so it is critical too.
	p.waitForSeries(t, `ALERTS{alertname="NatslagLinkCritical", alertstate="firing", edge="edge-1"}`, 2)
	assert.Empty(t, p.firedSoFar(t, `edge!~"edge-1|"`))
}

func TestAHubThatLosesItsEdgesIsOneNotification(t *testing.T) {
	t.Parallel()
	fleet, p, alertmanager := watchFleet(t)
	for _, edge := range fleet.Edges {
		edge.Sleep()
	}
	p.waitForSeries(t, `ALERTS{alertname="NatslagLinkCritical"}`, 6)
	p.waitForSeries(t, `ALERTS{alertname="NatslagViewIncomplete", alertstate="firing"}`, 1)
	assertOnlyPage(t, alertmanager, "The hub has no edge left: 3 went away together and are critical.")
}

func TestAHubOutOfReachIsOneNotification(t *testing.T) {
	t.Parallel()
	fleet, p, alertmanager := watchFleet(t)
	fleet.Hub.Stop()
	p.waitForSeries(t, `ALERTS{alertname="NatslagLinkUnknown", alertstate="firing"}`, 8)
	assertOnlyPage(t, alertmanager, "and links are unproven.")
}

// assertOnlyPage also looks at what Alertmanager has yet to send.
func assertOnlyPage(t *testing.T, a *alertmanager, summary string) {
	t.Helper()
	sent := a.waitFor(t, "firing")
	require.Len(t, sent, 1)
	require.Len(t, sent[0].Alerts, 1)
	assert.Contains(t, sent[0].Alerts[0].Annotations["summary"], summary)
	unmuted, err := a.unmuted()
	require.NoError(t, err)
	assert.Equal(t, []map[string]string{sent[0].Alerts[0].Labels}, unmuted)
}
