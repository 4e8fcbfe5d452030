//go:build soak && linux

// Package soak_test runs the collector through ten minutes of faults. Run it with `make soak`.
package soak_test

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/influxdata/telegraf/config"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/logging"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/plugins/execd"
)

var span = flag.Duration("span", 10*time.Minute, "how long to soak")

const interval = time.Second

// usage is this process's. The servers are processes of their own, so it is mostly the collector's.
type usage struct{ heapKiB, goroutines, descriptors int }

func readUsage(t *testing.T) usage {
	t.Helper()
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	descriptors, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	return usage{int(memory.HeapAlloc >> 10), runtime.NumGoroutine(), len(descriptors)}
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
	return usage{middle(func(u usage) int { return u.heapKiB }), middle(func(u usage) int { return u.goroutines }), middle(func(u usage) int { return u.descriptors })}
}

func TestSoak(t *testing.T) {
	require.NotEmpty(t, os.Getenv(testbed.ServerVariable), "embedded servers would hide the collector's heap")
	// The testbed would keep the servers' logs on this heap.
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{ShareSystem: true, Config: `log_file: "/dev/null"`})
	primary, dr := estate.AddOrders(t)
	primary.Update("ORDERS", func(c *jetstream.StreamConfig) { c.MaxMsgs = 5000 })
	primary.Trickle("orders.new", 50, 128)
	w := watch.New(t, append(estate.MonitorURLs(), estate.Primary.URL("sys")), watch.Probing(estate.Primary.URL("app"), estate.DR.URL("app")),
		func(c *natslag.Collector) { c.Timeout = config.Duration(interval * 9 / 10) })
	// The log is not kept, since that would grow.
	w.Log = nil

	promptsIn, prompts := io.Pipe()
	lines, linesOut := io.Pipe()
	go func() {
		linesOut.CloseWithError(execd.Run(t.Context(), w.Collector, promptsIn, linesOut, logging.New(io.Discard)))
	}()
	var gathers, late, stateChanges atomic.Int64
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		var state string
		for scanner := bufio.NewScanner(lines); scanner.Scan(); {
			if line := scanner.Text(); strings.HasPrefix(line, "nats_replication_gather") {
				gathers.Add(1)
			} else if _, rest, found := strings.Cut(line, "state_code="); found && strings.Contains(line, "ORDERS-ARCHIVE") && rest[:1] != state {
				state = rest[:1]
				stateChanges.Add(1)
			}
		}
	}()
	ctx, cancel := context.WithTimeout(t.Context(), *span)
	defer cancel()
	asked := make(chan int64)
	go func() {
		var count int64
		for ticks := time.Tick(interval); ctx.Err() == nil; <-ticks {
			if gathers.Load() < count {
				late.Add(1)
			}
			_, _ = io.WriteString(prompts, "\n") // A failure shows as a missed gather.
			count++
		}
		prompts.Close()
		asked <- count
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
		readings = append(readings, readUsage(t))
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

	total := <-asked
	<-drained
	quarter := len(readings) / 4
	early, last := median(readings[quarter:2*quarter]), median(readings[3*quarter:])
	t.Logf("%d faults, %d streams made and deleted, %d changes of one link's state", len(readings), len(readings)*(copies+1), stateChanges.Load())
	t.Logf("%d of %d gathers, %d late; second quarter %+v, last quarter %+v", gathers.Load(), total, late.Load(), early, last)
	require.Equal(t, total, gathers.Load())
	require.Zero(t, late.Load())
	require.Greater(t, stateChanges.Load(), int64(quarter), "the faults must reach the collector")
	require.LessOrEqual(t, last.heapKiB, early.heapKiB*105/100)
	require.LessOrEqual(t, last.goroutines, early.goroutines+4)
	require.LessOrEqual(t, last.descriptors, early.descriptors+4)
}
