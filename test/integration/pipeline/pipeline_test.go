//go:build integration

// Package pipeline runs what deploy/ ships in a real Telegraf, InfluxDB and Prometheus.
package pipeline

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/testbed"
)

// The links of AddOrders, and the servers of the supercluster.
const links, servers = 4, 3

// pipeline is NATS, natslag and Telegraf, feeding both databases.
type pipeline struct {
	estate  *testbed.Estate
	primary *testbed.Client
	// config is natslag's file, and exposition the URL that Prometheus scrapes.
	config, exposition string

	// killCollector leaves Telegraf to start natslag again.
	killCollector func(*testing.T)

	influx     influxDB
	prometheus prometheus
	dashboards []*dashboard
}

func natslagConfig(targets ...string) string {
	return fmt.Sprintf(`
[[inputs.nats_replication]]
  servers = ["%s"]
  critical_after = "5s"
  gateway_missing_after = "3s"
  require_copy = ["ORDERS"]
`, strings.Join(targets, `", "`))
}

func start(t *testing.T) *pipeline {
	t.Helper()
	listen := testbed.Loopback(testbed.FreePort(t))
	p := &pipeline{influx: startInfluxDB(t), prometheus: startPrometheus(t, listen, deployed(t, "prometheus/alerts.yml"), ""), exposition: "http://" + listen + "/metrics"}
	p.dashboards = []*dashboard{influxDashboard(t, p.influx), prometheusDashboard(t, p.prometheus)}

	// With no account but the system's, clients land in $G, whose name every query must escape.
	p.estate = testbed.NewSupercluster(t, servers-1, 1, testbed.Spec{Auth: testbed.Accounts("")})
	p.estate.Primary.User, p.estate.DR.User = "", ""
	primary, dr := p.estate.AddOrders(t)
	p.primary = primary
	p.primary.Update("ORDERS", func(c *jetstream.StreamConfig) { c.MaxAge = time.Hour })

	// The archive would refuse the largest messages that its origin takes, which is a risk.
	dr.Update("ORDERS-ARCHIVE", func(c *jetstream.StreamConfig) { c.MaxMsgSize = 8192 })

	// A second estate has the leaf, and a mirror that is promoted once natslag has seen it.
	leafs := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	leafs.Primary.Connect(t).Create(jetstream.StreamConfig{Name: "MOVED", Subjects: []string{testbed.Subject("MOVED", ">")}, MaxAge: time.Hour})
	moved := leafs.DR.Connect(t)
	moved.Create(jetstream.StreamConfig{Name: "MOVED", Mirror: leafs.Source("MOVED")})
	p.config = testbed.WriteFile(t, "natslag.conf", natslagConfig(append(p.estate.MonitorURLs(), leafs.MonitorURLs()...)...))
	waitForPage(t, p.influx.url+"/ping")
	p.killCollector = startTelegraf(t, p.config, p.influx, listen)
	p.dashboards[1].waitForFigures(t, map[string]string{"fresh": strconv.Itoa(links + 1)})
	moved.Update("MOVED", func(c *jetstream.StreamConfig) { c.Mirror = nil })
	return p
}

// TestPipeline is one story, since the programs are slow to start. Each step needs those before it.
func TestPipeline(t *testing.T) {
	t.Parallel()
	p := start(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"healthy links raise nothing but their risk", p.testAllWell},
		{"a cut link fires", p.testCut},
		{"the server's lag reaches InfluxDB", p.testLag},
		{"the alerts resolve", p.testAllWell},
		{"every measurement reaches InfluxDB", p.testMeasurements},
		{"counters are typed for Prometheus", p.testCounters},
		{"InfluxDB dashboard", p.dashboards[0].testQueries},
		{"Prometheus dashboard", p.dashboards[1].testQueries},
		{"serve gives the same series", p.testSameSeries},
		{"an unknown RPO is not 0", p.testUnknownRPO},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

// waitForConditions waits until each InfluxDB condition returns data, and fires for so many series.
func (p *pipeline) waitForConditions(t *testing.T, want map[string]int) {
	t.Helper()
	for _, c := range conditions(t) {
		testbed.Retry(t, fmt.Sprintf("%s to fire %d times", c, want[c.name]), func() error {
			firing, err := c.firing(p.influx)
			if err == nil && len(firing) != want[c.name] {
				err = fmt.Errorf("it fires for %v", firing)
			}
			return err
		})
	}
}

func (p *pipeline) testAllWell(t *testing.T) {
	for _, d := range p.dashboards {
		d.waitForFigures(t, map[string]string{
			"fresh": strconv.Itoa(links), "disconnected": "0",
			"Worst known RPO": "0", "Links with unknown RPO": "0", "Targets down or incomplete": "0",
			"Streams short of a copy or source": "0", "Split brains": "0", "Domains up": "2", "Domains away": "0", "Domains in trouble": "0",
		})
	}
	p.prometheus.waitForAlerts(t, map[string]int{"NatslagRisk": 1})
	p.waitForConditions(t, map[string]int{"risk": 1})
}

func (p *pipeline) testCut(t *testing.T) {
	p.estate.Each((*testbed.Proxy).Cut)
	cut := time.Now()
	p.primary.PublishSized(testbed.Subject("ORDERS", "new"), 500, 4096)

	firing := p.prometheus.waitForAlerts(t, map[string]int{"NatslagLinkCritical": links, "NatslagGatewayMissing": servers, "NatslagRisk": 1})
	t.Logf("the alerts fired %s after the cut", time.Since(cut).Round(100*time.Millisecond))
	var summaries []string
	for _, alert := range firing["NatslagLinkCritical"] {
		summaries = append(summaries, alert.Annotations["summary"])
		assert.Contains(t, alert.Annotations["description"], "in account $G. State disconnected, cause gateway_down.")
	}
	assert.Contains(t, summaries, "The link from ORDERS to ORDERS-ARCHIVE at dr is critical.")

	p.waitForConditions(t, map[string]int{"link_critical": links, "gateway_missing": servers, "risk": 1})
	for _, d := range p.dashboards {
		d.waitForFigures(t, map[string]string{"fresh": "0", "disconnected": strconv.Itoa(links)})
		shown, err := d.figure("Worst known RPO", everything)
		require.NoError(t, err)
		rpo, err := strconv.ParseFloat(shown, 64)
		require.NoError(t, err)
		assert.Greater(t, rpo, 1.0, d.Title)
	}
}

// The server's own lag is above 0 only while a backlog is being delivered, so the delivery is slowed.
func (p *pipeline) testLag(t *testing.T) {
	p.estate.Each(func(proxy *testbed.Proxy) { proxy.Throttle(200 << 10) })
	defer p.estate.Each((*testbed.Proxy).Restore)
	testbed.Retry(t, "a lag in InfluxDB", func() error {
		all, err := p.influx.influxQL(`SELECT "lag" FROM "nats_replication_link" WHERE "lag" > 0
			AND "stream" = 'ORDERS-ARCHIVE' AND "origin" = 'ORDERS' AND "kind" = 'mirror' AND "account" = '$G'`)
		if err != nil || len(all) == 0 {
			return fmt.Errorf("no rows: %w", err)
		}
		t.Logf("read back a lag of %v", all[0].last())
		assert.LessOrEqual(t, all[0].last(), 500.0)
		return nil
	})
}

func (p *pipeline) testMeasurements(t *testing.T) {
	for _, measurement := range metrics.Catalogue() {
		tables, err := p.influx.tables(`SHOW FIELD KEYS FROM "` + measurement.Name + `"`)
		require.NoError(t, err)
		require.Len(t, tables, 1, measurement.Name)
		var want []any
		for _, field := range measurement.Fields {
			stored := metrics.Integer
			if field.Type == metrics.Float {
				stored = metrics.Float
			}
			want = append(want, []any{field.Name, string(stored)})
		}
		assert.Subset(t, want, tables[0].Values, measurement.Name)

		all, err := p.influx.influxQL(fmt.Sprintf(`SELECT %q FROM %q`, measurement.Fields[0].Name, measurement.Name))
		require.NoError(t, err)
		assert.NotEmpty(t, all, measurement.Name)
	}
}

func (p *pipeline) testCounters(t *testing.T) {
	page, err := call(p.exposition, "", "")
	require.NoError(t, err)
	for _, measurement := range metrics.Catalogue() {
		for _, field := range measurement.Fields {
			line := fmt.Sprintf("# TYPE %s_%s counter\n", measurement.Name, field.Name)
			assert.Equal(t, field.Type == metrics.Counter, strings.Contains(string(page), line), line)
		}
	}
}

// A new collector that cannot see the origins knows no RPO, while both databases still hold the old one's 0.
func (p *pipeline) testUnknownRPO(t *testing.T) {
	require.NoError(t, os.WriteFile(p.config, []byte(natslagConfig(p.estate.DR.MonitorURLs()...)), 0o600))
	p.killCollector(t)
	for _, d := range p.dashboards {
		d.waitForFigures(t, map[string]string{"unverified": strconv.Itoa(links)})
		for legend, want := range map[string]string{"Worst known RPO": "unknown", "Links with unknown RPO": strconv.Itoa(links)} {
			have, err := d.figure(legend, everything)
			require.NoError(t, err)
			assert.Equal(t, want, have, "%s: %s", d.Title, legend)
		}
	}
}

func TestWrittenHistoriesInInfluxDB(t *testing.T) {
	t.Parallel()
	db := startInfluxDB(t)
	waitForPage(t, db.url+"/ping")
	t.Run("conditions", func(t *testing.T) { testHistories(t, db) })
	t.Run("the RPO budget", func(t *testing.T) { testObjective(t, db) })
}

func TestRules(t *testing.T) {
	t.Parallel()
	out, err := exec.Command(testbed.Tool(t, "bin/promtool"), "test", "rules", deployed(t, "prometheus/alerts_test.yml")).CombinedOutput()
	require.NoError(t, err, string(out))
}
