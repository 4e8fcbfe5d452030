//go:build bench && linux

// Package bench_test measures bin/natslag. Run it with `make bench`.
package bench_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/natslag/natslag/internal/testbed"
)

const (
	warmUp = 4
	// pause lets a collection's garbage be swept before the next, as a real interval does.
	pause = 100 * time.Millisecond
)

// cost is for one collection: mean CPU, the server's too, median wall time, and the process's peak memory.
type cost struct {
	cpu, serverCPU, wall time.Duration
	peakMiB              float64
}

func (c cost) String() string {
	return fmt.Sprintf("CPU %7.1f ms  wall %7.1f ms  peak %5.0f MiB  server CPU %6.1f ms", milliseconds(c.cpu), milliseconds(c.wall), c.peakMiB, milliseconds(c.serverCPU))
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// trial is how some contenders are measured.
type trial struct {
	rounds int
	// server, if set, has its CPU counted while a contender collects. before, if set, runs ahead of each collection.
	server *testbed.Server
	before func()
}

// measure has the contenders take turns, so that they meet the same load on the machine.
func (tr trial) measure(t *testing.T, contenders ...contender) []cost {
	t.Helper()
	costs, walls := make([]cost, len(contenders)), make([][]time.Duration, len(contenders))
	serverCPU := func() time.Duration {
		if tr.server == nil {
			return 0
		}
		return cpu(t, tr.server.Pid())
	}
	for round := -warmUp; round < tr.rounds; round++ {
		for i, c := range contenders {
			if round == 0 {
				costs[i], walls[i] = cost{cpu: -c.cpu(t)}, nil
			}
			if tr.before != nil {
				tr.before()
			}
			spent, began := serverCPU(), time.Now()
			c.collect()
			walls[i] = append(walls[i], time.Since(began))
			costs[i].serverCPU += (serverCPU() - spent) / time.Duration(tr.rounds)
			time.Sleep(pause)
		}
	}
	for i, c := range contenders {
		costs[i].wall, costs[i].cpu = slices.Sorted(slices.Values(walls[i]))[tr.rounds/2], (costs[i].cpu+c.cpu(t))/time.Duration(tr.rounds)
		if c.Process != nil {
			costs[i].peakMiB = float64(c.PeakMemory(t)) / (1 << 20)
			c.Stop()
		}
	}
	return costs
}

func show(what string, c cost) { fmt.Printf("%-46s %s\n", what, c) }

// showUntimed is for a cost whose wall time is not natslag's.
func showUntimed(what string, c cost) {
	fmt.Printf("%-46s CPU %7.1f ms  peak %5.0f MiB\n", what, milliseconds(c.cpu), c.peakMiB)
}

// atMost prints a ratio, and fails the test if it is above the limit.
func atMost[N ~int64 | ~float64](t *testing.T, what string, have, of N, limit float64) {
	t.Helper()
	spell := func(ratio float64) string {
		if limit < 1 {
			return fmt.Sprintf("1/%.1f", 1/ratio)
		}
		return fmt.Sprintf("%.2f times", ratio)
	}
	ratio := float64(have) / float64(of)
	fmt.Printf("  => %-54s %s (limit %s)\n", what, spell(ratio), spell(limit))
	if ratio > limit {
		t.Errorf("%s is past its limit", what)
	}
}
