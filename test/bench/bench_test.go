//go:build bench && linux

// Package bench_test measures bin/natslag beside prometheus-nats-exporter. Run it with `make bench`.
package bench_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

const (
	origins = 10
	warmUp  = 4
	rounds  = 20
	// pause lets a collection's garbage be swept before the next, as a real interval does.
	pause = 100 * time.Millisecond
)

// cost is for one collection: mean CPU, median wall time, and the process's peak memory.
type cost struct {
	cpu, wall time.Duration
	peakMiB   float64
}

func (c cost) String() string {
	return fmt.Sprintf("CPU %7.1f ms  wall %7.1f ms  peak %5.0f MiB", milliseconds(c.cpu), milliseconds(c.wall), c.peakMiB)
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// measure has the contenders take turns, so that they meet the same load on the machine.
func measure(t *testing.T, before func(), contenders ...contender) []cost {
	t.Helper()
	costs, walls := make([]cost, len(contenders)), make([][]time.Duration, len(contenders))
	for round := range warmUp + rounds {
		for i, c := range contenders {
			if round == warmUp && c.Process != nil {
				costs[i].cpu = -cpu(t, c.Process.Process.Pid)
			}
			before()
			began := time.Now()
			c.collect()
			walls[i] = append(walls[i], time.Since(began))
			time.Sleep(pause)
		}
	}
	for i, c := range contenders {
		costs[i].wall = slices.Sorted(slices.Values(walls[i][warmUp:]))[rounds/2]
		if c.Process != nil {
			pid := c.Process.Process.Pid
			costs[i].cpu, costs[i].peakMiB = (costs[i].cpu+cpu(t, pid))/rounds, float64(c.PeakMemory(t))/(1<<20)
		}
	}
	return costs
}

func origin(i int) string { return fmt.Sprint("ORIGIN-", i%origins) }

// estate makes one server with so many mirrors of ten origins.
func estate(t *testing.T, links int, filter func(i int) string) (*testbed.Server, *testbed.Client) {
	t.Helper()
	server := testbed.Start(t, testbed.Spec{Name: "bench"})
	client := testbed.Connect(t, server.URL("app"))
	for i := range origins {
		client.Create(jetstream.StreamConfig{
			Name: origin(i), Subjects: []string{testbed.Subject(origin(i), ">")}, Storage: jetstream.MemoryStorage, MaxConsumers: 10_000,
		})
		client.Publish(testbed.Subject(origin(i), "new"), 10)
	}
	client.CreateMany(links, func(i int) jetstream.StreamConfig {
		return jetstream.StreamConfig{
			Name: fmt.Sprintf("COPY-%05d", i), Storage: jetstream.MemoryStorage,
			Mirror: &jetstream.StreamSource{Name: origin(i), FilterSubject: filter(i)},
		}
	})
	testbed.WaitFor(t, "the first sync", func() bool {
		var jsz struct{ Messages int }
		return server.Get("/jsz", &jsz) == nil && jsz.Messages == 10*(links+origins)
	})
	return server, client
}

func TestIdleMirrors(t *testing.T) {
	var ours, theirs, bare [3]cost
	for i, links := range []int{100, 1000, 10_000} {
		t.Run(fmt.Sprint(links), func(t *testing.T) {
			server, _ := estate(t, links, func(int) string { return "" })
			fetch := contender{collect: func() { require.NoError(t, get(server.MonitorURL()+"/jsz?streams=true", io.Discard)) }}
			costs := measure(t, func() {}, startNatslag(t, links, "-s", server.MonitorURL()), startExporter(t, links, server.MonitorURL()), fetch)
			ours[i], theirs[i], bare[i] = costs[0], costs[1], costs[2]
			fmt.Printf("%6d links  monitoring port  %s\n", links, ours[i])
			fmt.Printf("%6d links  exporter         %s\n", links, theirs[i])
			fmt.Printf("%6d links  bare fetch                       wall %7.1f ms\n", links, milliseconds(bare[i].wall))

			costs = measure(t, func() {}, startNatslag(t, links, "-s", server.URL("sys")), startNatslag(t, links, "-s", server.URL("app")))
			fmt.Printf("%6d links  system account   %s\n%6[1]d links  account          %[3]s\n", links, costs[0], costs[1])
		})
	}
	if ours[1].cpu == 0 || ours[2].cpu == 0 {
		return
	}
	for _, row := range []struct {
		name        string
		have, limit float64
	}{
		{"CPU, of the exporter's", float64(ours[2].cpu) / float64(theirs[2].cpu), 1.0 / 15},
		{"peak memory, of the exporter's", ours[2].peakMiB / theirs[2].peakMiB, 1.0 / 3},
		{"wall time, of the bare fetch", float64(ours[2].wall) / float64(bare[2].wall), 2.5},
		{"CPU, of that for 1,000 links", float64(ours[2].cpu) / float64(ours[1].cpu), 12},
	} {
		fmt.Printf("at 10,000 links: %-32s %6.3f (target %.3f)\n", row.name, row.have, row.limit)
		if row.have > row.limit {
			t.Errorf("%s misses its target", row.name)
		}
	}
}

// Each origin moves before each gather, so that every link needs its costly evidence every time.
func TestFilteredLinksAmongOrdinaryConsumers(t *testing.T) {
	const links, consumers = 1000, 5000
	server, client := estate(t, links, func(i int) string { return testbed.Subject(origin(i), "new") })
	for i := range consumers {
		client.Do("a consumer", func(ctx context.Context) error {
			_, err := client.JS.CreateConsumer(ctx, origin(i), jetstream.ConsumerConfig{Durable: fmt.Sprint("worker-", i), MemoryStorage: true})
			return err
		})
	}
	move := func() {
		for i := range origins {
			client.Publish(testbed.Subject(origin(i), "other"), 1)
		}
	}
	costs := measure(t, move, startNatslag(t, links, "-s", server.MonitorURL()), startNatslag(t, links, "-s", server.URL("sys")),
		startNatslag(t, links, "-s", server.URL("app"), "--probe-messages"))
	for i, reader := range []string{"monitoring port", "system account", "account, probes"} {
		fmt.Printf("%6d filtered links, %d consumers  %-16s %s\n", links, consumers, reader, costs[i])
	}
}
