//go:build soak && linux

// Package soak_test runs the exporter, with a state file, through ten minutes of faults. Run it with `make soak`.
package soak_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/influxdata/telegraf/config"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/plugins/prometheus"
)

var span = flag.Duration("span", 10*time.Minute, "how long to soak")

const interval = time.Second

// usage is this process's. The servers are processes of their own, so it is mostly the collector's.
type usage struct{ heapKiB, goroutines, descriptors, stateBytes int }

func readUsage(t *testing.T, stateFile string) usage {
	t.Helper()
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	descriptors, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	state, err := os.Stat(stateFile)
	require.NoError(t, err)
	return usage{int(memory.HeapAlloc >> 10), runtime.NumGoroutine(), len(descriptors), int(state.Size())}
}

// median is steady where single readings rise and fall with the connections that are open.
func median(all []usage) usage {
	middle := func(get func(usage) int) int {
		values := make([]int, len(all))
		for i, one := range all {
			values[i] = get(one)
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	return usage{
		middle(func(u usage) int { return u.heapKiB }), middle(func(u usage) int { return u.goroutines }),
		middle(func(u usage) int { return u.descriptors }), middle(func(u usage) int { return u.stateBytes }),
	}
}

// counted notes each gather that took longer than the interval.
type counted struct {
	natslag.Group
	gathers, late atomic.Int64
}

func (c *counted) Assess(ctx context.Context) (*verdict.Assessment, error) {
	began := time.Now()
	result, err := c.Group.Assess(ctx)
	if c.gathers.Add(1); time.Since(began) > interval {
		c.late.Add(1)
	}
	return result, err
}

var archiveState = regexp.MustCompile(`state_code\{.*ORDERS-ARCHIVE.* (\d)`)

func scrapeState(address string) (string, error) {
	response, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if match := archiveState.FindSubmatch(page); match != nil {
		return string(match[1]), err
	}
	return "", fmt.Errorf("no state in a reply with the status %s and %d bytes", response.Status, len(page))
}

func TestSoak(t *testing.T) {
	require.NotEmpty(t, os.Getenv(testbed.ServerVariable), "embedded servers would hide the collector's heap")
	// The testbed would keep the servers' logs on this heap.
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{ShareSystem: true, Config: `log_file: "/dev/null"`})
	primary, dr := estate.AddOrders(t)
	primary.Update("ORDERS", func(c *jetstream.StreamConfig) { c.MaxMsgs = 5000 })
	primary.Trickle("orders.new", 50, 128)
	dir := t.TempDir()
	w := watch.New(t, append(estate.MonitorURLs(), estate.Primary.URL("sys")), watch.Probing(estate.Primary.URL("app"), estate.DR.URL("app")),
		func(c *natslag.Collector) {
			c.Timeout, c.ConsumerInterval = config.Duration(interval*9/10), config.Duration(5*interval)
			c.StateFile, c.RequireCopy = filepath.Join(dir, "state"), natslag.Strings{"*"}
		})
	// The log is not kept, since that would grow.
	w.Log = nil

	ctx, cancel := context.WithTimeout(t.Context(), *span)
	defer cancel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	source := &counted{Group: natslag.Group{w.Collector}}
	var running sync.WaitGroup
	running.Go(func() {
		options := prometheus.Options{Interval: interval, Timeout: time.Duration(w.Timeout), Log: slog.New(slog.DiscardHandler)}
		assert.ErrorIs(t, prometheus.Run(t.Context(), source, listener, options), context.Canceled)
	})
	t.Cleanup(running.Wait)
	var scrapes, failed, stateChanges int
	scraped := make(chan struct{})
	go func() {
		defer close(scraped)
		var state string
		for ticks := time.Tick(interval); ctx.Err() == nil; scrapes++ {
			<-ticks
			if now, err := scrapeState(listener.Addr().String()); err != nil {
				failed++
				t.Logf("scrape %d: %v", scrapes, err)
			} else if now != state {
				state, stateChanges = now, stateChanges+1
			}
		}
	}()

	random := rand.New(rand.NewPCG(1, 2))
	hold := func() { time.Sleep(time.Duration(500+random.IntN(4000)) * time.Millisecond) }
	restart := func(server *testbed.Server) {
		server.Stop()
		hold()
		server.Start()
	}
	var readings []usage
	const copies = 20
	for round := 0; ctx.Err() == nil; round++ {
		name := func(round, i int) string { return fmt.Sprintf("CHURN-%d-%d", round, i) }
		primary.Origin(name(round, 0))
		primary.Publish(testbed.Subject(name(round, 0), "x"), 3)
		for i := range copies {
			dr.Create(jetstream.StreamConfig{Name: name(round, i), Sources: []*jetstream.StreamSource{estate.Source(name(round, 0))}})
			dr.Delete(name(round-1, i))
		}
		primary.Delete(name(round-1, 0))
		hold()
		readings = append(readings, readUsage(t, w.StateFile))
		switch fault := round % 4; fault {
		case 0:
			restart(estate.Primary.Servers[0])
		case 1:
			restart(estate.DR.Servers[0])
		default:
			estate.Each([]func(*testbed.Proxy){(*testbed.Proxy).Cut, (*testbed.Proxy).Freeze}[fault-2])
			hold()
			estate.Each((*testbed.Proxy).Restore)
		}
		hold()
	}

	<-scraped
	quarter := len(readings) / 4
	early, last := median(readings[quarter:2*quarter]), median(readings[3*quarter:])
	t.Logf("%d faults, %d streams made and deleted, %d changes of one link's state", len(readings), len(readings)*(copies+1), stateChanges)
	t.Logf("%d gathers, %d late; %d scrapes, %d failed; second quarter %+v, last quarter %+v", source.gathers.Load(), source.late.Load(), scrapes, failed, early, last)
	require.Zero(t, failed)
	require.Zero(t, source.late.Load())
	require.LessOrEqual(t, last.stateBytes, early.stateBytes*110/100)
	require.Greater(t, stateChanges, quarter, "the faults must reach the collector")
	require.LessOrEqual(t, last.heapKiB, early.heapKiB*105/100)
	require.LessOrEqual(t, last.goroutines, early.goroutines+4)
	require.LessOrEqual(t, last.descriptors, early.descriptors+4)
}
