//go:build integration

package pipeline

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

func startServe(t *testing.T, natslag, config string) (listen string) {
	t.Helper()
	listen = testbed.Loopback(testbed.FreePort(t))
	testbed.Run(t, exec.Command(natslag, "serve", "--config", config, "--listen", listen, "--interval", "1s"))
	return listen
}

var hostLabel = regexp.MustCompile(`host="[^"]*",|,?host="[^"]*"`)

// seriesOn lists a page's series without their values, and without the tag that Telegraf adds. It leaves out
// those that only a collector has that saw the earlier steps, and those that Telegraf keeps a while after they end.
func seriesOn(url string) ([]string, error) {
	page, err := call(url, "", "")
	var all []string
	for line := range strings.Lines(string(page)) {
		if !regexp.MustCompile(`^#|^nats_replication_(problem|promotion|link_catchup)|"MOVED"`).MatchString(line) {
			all = append(all, strings.TrimSuffix(hostLabel.ReplaceAllString(line[:strings.LastIndex(line, " ")], ""), "{}"))
		}
	}
	slices.Sort(all)
	return all, err
}

func (p *pipeline) testSameSeries(t *testing.T) {
	served := "http://" + startServe(t, p.natslag, p.config) + "/metrics"
	testbed.Retry(t, "the same series", func() error {
		ours, err := seriesOn(served)
		if err != nil {
			return err
		}
		theirs, err := seriesOn(p.exposition)
		for _, one := range slices.Concat(ours, theirs) {
			if !slices.Contains(ours, one) || !slices.Contains(theirs, one) {
				return fmt.Errorf("only one route has %s", one)
			}
		}
		require.Greater(t, len(ours), 100)
		return err
	})
}

// notification is what Alertmanager posts to a webhook.
type notification struct {
	Status string
	Alerts []alert
}

func TestOneCutIsOneNotification(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var received []notification
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var one notification
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&one))
		mu.Lock()
		defer mu.Unlock()
		received = append(received, one)
	}))
	t.Cleanup(receiver.Close)
	waitFor := func(status string) (all []notification) {
		testbed.WaitFor(t, "a notification that is "+status, func() bool {
			mu.Lock()
			defer mu.Unlock()
			all = slices.Clone(received)
			return slices.ContainsFunc(all, func(n notification) bool { return n.Status == status })
		})
		return all
	}

	alertmanager := testbed.Loopback(testbed.FreePort(t))
	routes := shipped(t, "prometheus/alertmanager.yml", "http://127.0.0.1:9094/", receiver.URL, "group_wait: 30s", "group_wait: 8s", "group_interval: 5m", "group_interval: 10s")
	run(t, "alertmanager", "--config.file", testbed.WriteFile(t, "alertmanager.yml", routes), "--storage.path", t.TempDir(),
		"--web.listen-address", alertmanager, "--cluster.listen-address", "")
	estate := testbed.NewSupercluster(t, 1, 1, testbed.Spec{})
	primary, _ := estate.AddOrders(t)
	listen := startServe(t, testbed.Build(t), testbed.WriteFile(t, "natslag.conf", natslagConfig(estate.MonitorURLs()...)))
	prometheus := startPrometheus(t, listen, fmt.Sprintf("alerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}", alertmanager))
	prometheusDashboard(t, prometheus).waitForFigures(t, map[string]string{"fresh": fmt.Sprint(links)})

	estate.Each((*testbed.Proxy).Cut)
	primary.Publish(testbed.Subject("ORDERS", "new"), 650)
	prometheus.waitForAlerts(t, map[string]int{"NatslagLinkCritical": links, "NatslagGatewayMissing": 2})
	page := waitFor("firing")[0]
	require.Len(t, page.Alerts, links, "the gateways' alerts are inhibited")
	archive := page.Alerts[slices.IndexFunc(page.Alerts, func(a alert) bool { return a.Labels["stream"] == "ORDERS-ARCHIVE" })]
	assert.Regexp(t, `State disconnected, cause gateway_down\. RPO [\d.]+s\. Behind by 650\.`, archive.Annotations["description"])

	estate.Each((*testbed.Proxy).Restore)
	prometheus.waitForAlerts(t, nil)
	all := waitFor("resolved")
	// Links that recover at different times shorten the page, but none is news.
	for _, later := range all[1:] {
		assert.True(t, slices.ContainsFunc(later.Alerts, func(a alert) bool { return a.Status == "resolved" }), "a second page: %v", later)
	}
}
