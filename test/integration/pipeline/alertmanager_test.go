//go:build integration

package pipeline

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

// notification is what Alertmanager posts to a webhook.
type notification struct {
	Status string
	Alerts []alert
}

// alertmanager runs the shipped config at a faster pace, and keeps what it sends.
type alertmanager struct {
	address string

	mu       sync.Mutex
	received []notification
}

func startAlertmanager(t *testing.T) *alertmanager {
	t.Helper()
	a := &alertmanager{address: testbed.Loopback(testbed.FreePort(t))}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var one notification
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&one))
		a.mu.Lock()
		defer a.mu.Unlock()
		a.received = append(a.received, one)
	}))
	t.Cleanup(receiver.Close)
	routes := shipped(t, "prometheus/alertmanager.yml", "http://127.0.0.1:9094/", receiver.URL, "group_wait: 30s", "group_wait: 8s", "group_interval: 5m", "group_interval: 10s")
	run(t, "alertmanager", "--config.file", testbed.WriteFile(t, "alertmanager.yml", routes), "--storage.path", t.TempDir(),
		"--web.listen-address", a.address, "--cluster.listen-address", "")
	return a
}

// section is what Prometheus's config needs to send alerts here.
func (a *alertmanager) section() string {
	return fmt.Sprintf("alerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}", a.address)
}

// waitFor gives all notifications, once one has the status.
func (a *alertmanager) waitFor(t *testing.T, status string) (all []notification) {
	t.Helper()
	testbed.WaitFor(t, "a notification that is "+status, func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		all = slices.Clone(a.received)
		return slices.ContainsFunc(all, func(n notification) bool { return n.Status == status })
	})
	return all
}

// unmuted gives the labels of the alerts that no other inhibits.
func (a *alertmanager) unmuted() (labels []map[string]string, err error) {
	body, err := call("http://"+a.address+"/api/v2/alerts?inhibited=false", "", "")
	if err != nil {
		return nil, err
	}
	var all []struct{ Labels map[string]string }
	err = json.Unmarshal(body, &all)
	for _, one := range all {
		labels = append(labels, one.Labels)
	}
	return labels, err
}

func TestOneCutIsOneNotification(t *testing.T) {
	t.Parallel()
	alertmanager := startAlertmanager(t)
	estate := testbed.NewSupercluster(t, 1, 1, testbed.Spec{})
	primary, _ := estate.AddOrders(t)
	listen := startServe(t, testbed.WriteFile(t, "natslag.conf", natslagConfig(estate.MonitorURLs()...)))
	prometheus := startPrometheus(t, listen, deployed(t, "prometheus/alerts.yml"), alertmanager.section())
	prometheusDashboard(t, prometheus).waitForFigures(t, map[string]string{"fresh": fmt.Sprint(links)})

	estate.Each((*testbed.Proxy).Cut)
	primary.Publish(testbed.Subject("ORDERS", "new"), 650)
	prometheus.waitForAlerts(t, map[string]int{"NatslagLinkCritical": links, "NatslagGatewayMissing": 2})
	page := alertmanager.waitFor(t, "firing")[0]
	require.Len(t, page.Alerts, links, "the gateways' alerts are inhibited")
	archive := page.Alerts[slices.IndexFunc(page.Alerts, func(a alert) bool { return a.Labels["stream"] == "ORDERS-ARCHIVE" })]
	assert.Regexp(t, `State disconnected, cause gateway_down\. RPO [\d.]+s\. Behind by 650\.`, archive.Annotations["description"])

	estate.Each((*testbed.Proxy).Restore)
	prometheus.waitForAlerts(t, nil)
	all := alertmanager.waitFor(t, "resolved")
	// Links that recover at different times shorten the page, but none is news.
	for _, later := range all[1:] {
		assert.True(t, slices.ContainsFunc(later.Alerts, func(a alert) bool { return a.Status == "resolved" }), "a second page: %v", later)
	}
}

// Each fault has a collector of its own, so this also shows that one collector's alerts mute no other's.
func TestAnAlertMutesOnlyWhatFollowsFromIt(t *testing.T) {
	t.Parallel()
	faults := map[string]struct{ heard, muted []string }{
		"one edge": {
			heard: []string{
				"LinkCritical edge=a", "LinkWarning edge=b", "LinkUnknown edge=b", "LinkWarning domain=hub", "Risk edge=a", "MessagesSkipped edge=a",
				"TargetDown severity=warning", "ViewIncomplete", "GatewaySlowConsumers", "NoMetaLeader",
			},
			muted: []string{"LinkUnknown edge=a", "LinkWarning edge=a", "LinkFlapping edge=a"},
		},
		"one edge, and a cut inside the hub": {heard: []string{"LinkCritical edge=a", "GatewayMissing"}},
		"a link through an import": {
			heard: []string{"LinkCritical cluster=dr origin_api=JS.x", "LinkWarning cluster=dr", "LinkWarning cluster=west origin_api=JS.x", "GatewayMissing"},
			muted: []string{"LinkWarning cluster=dr origin_api=JS.x"},
		},
		"a cut between clusters": {
			heard: []string{"LinkCritical cluster=dr", "LinkWarning cluster=dr edge=a", "NoMetaLeader cluster=shop"},
			muted: []string{"GatewayMissing cluster=dr", "TargetDown severity=critical", "ViewIncomplete", "NoMetaLeader cluster=dr", "LinkUnknown cluster=dr"},
		},
		"a hub out of reach, while an edge is critical": {
			heard: []string{"TargetDown severity=critical", "LinkCritical edge=a", "LinkWarning edge=c"},
			muted: []string{"TargetDown severity=warning", "LinkUnknown edge=b severity=warning", "CoverageUnknown severity=warning"},
		},
		"a hub with no edge left": {
			heard: []string{"FleetDown", "LinkCritical domain=hub", "MessagesSkipped edge=a", "SplitBrain"},
			muted: []string{"LinkCritical edge=a", "LinkUnknown edge=b", "DomainUnseen edge=c", "ViewIncomplete"},
		},
	}
	labelsOf := func(fault, words string) map[string]string {
		name, rest, _ := strings.Cut(words, " ")
		labels := map[string]string{"alertname": "Natslag" + name, "job": "natslag", "instance": fault}
		for pair := range strings.FieldsSeq(rest) {
			label, value, _ := strings.Cut(pair, "=")
			labels[label] = value
		}
		return labels
	}
	var want []map[string]string
	var posted []map[string]map[string]string
	for fault, alerts := range faults {
		for _, words := range alerts.heard {
			want = append(want, labelsOf(fault, words))
		}
		for _, words := range slices.Concat(alerts.heard, alerts.muted) {
			posted = append(posted, map[string]map[string]string{"labels": labelsOf(fault, words)})
		}
	}
	body, err := json.Marshal(posted)
	require.NoError(t, err)

	a := startAlertmanager(t)
	waitForPage(t, "http://"+a.address+"/-/ready")
	_, err = call("http://"+a.address+"/api/v2/alerts", "application/json", string(body))
	require.NoError(t, err)
	var have []map[string]string
	testbed.Retry(t, "the inhibit rules to apply", func() error {
		if have, err = a.unmuted(); err == nil && len(have) > len(want) {
			return fmt.Errorf("too few are muted: %v", have)
		}
		return err
	})
	assert.ElementsMatch(t, want, have)
}
