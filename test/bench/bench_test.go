//go:build bench && linux

package bench_test

import (
	"context"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

const (
	origins = 10
	links   = 10_000
	// rounds with the exporter last over a minute, so they include a save of the state file.
	rounds = 24
	// usualLinks is an estate so small that the program itself is most of the memory.
	usualLinks = 150
)

// The floors, as a part of what the exporter takes in the same run. They leave room for a noisy
// machine, so a run that misses one has found a regression.
const (
	maxCPU, maxCutCPU, maxServeCPU = 1.0 / 15, 1.0 / 11, 1.0 / 9
	maxMemory                      = 1.0 / 3
	maxUsualCPU, maxUsualMemory    = 1.0 / 5, 1.25
	// maxWall is a multiple of a bare fetch.
	maxWall = 2.3
)

func origin(i int) string { return fmt.Sprint("ORIGIN-", i%origins) }

// mirrors is so many mirrors of ten origins.
type mirrors struct {
	t      testing.TB
	client *testbed.Client
	server *testbed.Server
	count  int
}

func newMirrors(tb testing.TB, estate *testbed.Estate, count int, filter string) *mirrors {
	tb.Helper()
	m := &mirrors{tb, estate.Primary.Connect(tb), estate.DR.Servers[0], count}
	for i := range origins {
		m.client.Create(jetstream.StreamConfig{
			Name: origin(i), Subjects: []string{testbed.Subject(origin(i), ">")}, Storage: jetstream.MemoryStorage, MaxConsumers: 10_000,
		})
	}
	estate.DR.Connect(tb).CreateMany(count, func(i int) jetstream.StreamConfig {
		link := estate.Source(origin(i))
		if filter != "" {
			link.FilterSubject = testbed.Subject(origin(i), filter)
		}
		return jetstream.StreamConfig{Name: fmt.Sprintf("COPY-%05d", i), Storage: jetstream.MemoryStorage, Mirror: link}
	})
	m.moveAndWait()
	return m
}

func oneServer(t *testing.T) *testbed.Estate {
	t.Helper()
	site := &testbed.Site{User: "app", Servers: []*testbed.Server{testbed.Start(t, testbed.Spec{Name: "bench"})}}
	return &testbed.Estate{Primary: site, DR: site}
}

func (m *mirrors) move(token string) {
	for i := range origins {
		m.client.Publish(testbed.Subject(origin(i), token), 1)
	}
}

// moveAndWait keeps the server's work of copying out of what is measured.
func (m *mirrors) moveAndWait() {
	stored := func() int {
		var jsz struct{ Messages int }
		require.NoError(m.t, m.server.Get("/jsz", &jsz))
		return jsz.Messages
	}
	want := stored() + m.count
	m.move("new")
	testbed.WaitFor(m.t, "the copies", func() bool { return stored() >= want })
}

func TestMirrorsOnOneServer(t *testing.T) {
	m := newMirrors(t, oneServer(t), links, "")
	url, idle := m.server.MonitorURL(), trial{rounds: rounds, server: m.server}
	fetch := contender{collect: func() { require.NoError(t, get(url+"/jsz?streams=true", io.Discard)) }}
	costs := idle.measure(t, startExecd(t, links, verdict.Fresh, "-s", url), startExporter(t, links, url), fetch)
	execd, exporter := costs[0], costs[1]
	show("idle: execd", execd)
	show("idle: exporter", exporter)
	show("idle: bare fetch", costs[2])
	atMost(t, "CPU, of the exporter's", execd.cpu, exporter.cpu, maxCPU)
	atMost(t, "peak memory, of the exporter's", execd.peakMiB, exporter.peakMiB, maxMemory)
	atMost(t, "wall time, of the bare fetch", execd.wall, costs[2].wall, maxWall)

	serve := trial{rounds: rounds}.measure(t, startServe(t, links, 3*time.Second, "-s", url))[0]
	showUntimed("idle: serve, a gather and a scrape", serve)
	atMost(t, "CPU, of the exporter's", serve.cpu, exporter.cpu, maxServeCPU)

	costs = idle.measure(t, startExecd(t, links, verdict.Fresh, "-s", m.server.URL("sys")), startExecd(t, links, verdict.Fresh, "-s", m.server.URL("app")))
	show("idle: execd, system account", costs[0])
	show("idle: execd, account", costs[1])

	costs = trial{rounds, m.server, m.moveAndWait}.measure(t, startExecd(t, links, verdict.Fresh, "-s", url), startExporter(t, links, url))
	show("busy: execd", costs[0])
	show("busy: exporter", costs[1])
	atMost(t, "CPU, of the exporter's", costs[0].cpu, costs[1].cpu, maxCPU)
	measureStateFile(t, url, links)
}

func TestTheUsualEstate(t *testing.T) {
	m := newMirrors(t, oneServer(t), usualLinks, "")
	url := m.server.MonitorURL()
	costs := trial{rounds: rounds, server: m.server}.measure(t, startExecd(t, usualLinks, verdict.Fresh, "-s", url), startExporter(t, usualLinks, url))
	execd, exporter := costs[0], costs[1]
	show("usual: execd", execd)
	show("usual: exporter", exporter)
	atMost(t, "CPU, of the exporter's", execd.cpu, exporter.cpu, maxUsualCPU)
	atMost(t, "peak memory, of the exporter's", execd.peakMiB, exporter.peakMiB, maxUsualMemory)
	showUntimed("usual: serve, a gather and a scrape", trial{rounds: rounds}.measure(t, startServe(t, usualLinks, 500*time.Millisecond, "-s", url))[0])
	measureStateFile(t, url, usualLinks)
}

func TestEveryLinkCut(t *testing.T) {
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	m := newMirrors(t, estate, links, "")
	flags := append(watch.ServerFlags(estate.MonitorURLs()), "--critical-after", "5s")
	execd := startExecd(t, links, verdict.Disconnected, flags...)
	execd.collect()
	estate.Each((*testbed.Proxy).Cut)
	costs := trial{rounds, m.server, func() { m.move("new") }}.measure(t, execd, startExporter(t, links, m.server.MonitorURL()))
	show("cut: execd", costs[0])
	show("cut: exporter, on the copies' server alone", costs[1])
	atMost(t, "CPU, of the exporter's", costs[0].cpu, costs[1].cpu, maxCutCPU)
}

// Each origin moves before each gather, so that every link needs its costly evidence every time.
func TestFilteredLinksAmongOrdinaryConsumers(t *testing.T) {
	const consumers = 5000
	for _, count := range []int{1, 1000} {
		t.Run(fmt.Sprint(count), func(t *testing.T) {
			m := newMirrors(t, oneServer(t), count, "new")
			for i := range consumers {
				m.client.Do("a consumer", func(ctx context.Context) error {
					_, err := m.client.JS.CreateConsumer(ctx, origin(i), jetstream.ConsumerConfig{Durable: fmt.Sprint("worker-", i), MemoryStorage: true})
					return err
				})
			}
			start := func(args ...string) contender { return startExecd(t, count, verdict.Fresh, args...) }
			costs := trial{rounds, m.server, func() { m.move("other") }}.measure(t,
				start("-s", m.server.MonitorURL()), start("-s", m.server.MonitorURL(), "-s", m.server.URL("app")), start("-s", m.server.URL("app"), "--probe-messages"))
			for i, reader := range []string{"port", "port and account", "account, probes"} {
				show(fmt.Sprintf("%d filtered, %d consumers: %s", count, consumers, reader), costs[i])
			}
		})
	}
}
