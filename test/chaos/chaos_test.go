//go:build chaos

// Package chaos_test breaks two real clusters at random, and sets each verdict of bin/natslag
// against what the streams really held. Run it with `make chaos`.
package chaos_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

var (
	span           = flag.Duration("span", 10*time.Minute, "how long to go on starting faults")
	seed           = flag.Uint64("seed", 1, "chooses the faults, their order and their length")
	join           = flag.String("join", "leafs", "what joins the sites: leafs or gateways")
	primaryVersion = flag.String("primary", "2.15.3", "the primary site's nats-server")
	drVersion      = flag.String("dr", "", "the DR site's nats-server, if it differs; only with leafs")
	binary         = flag.String("natslag", "../../bin/natslag", "the binary under test")
	logs           = flag.String("logs", "", "a folder for each collector's --debug log")
)

// threshold is both warning_after and critical_after. It is short, so that most faults outlast it.
const threshold = 10 * time.Second

// mostUnknown is the share of gathers in which a healthy link may be unknown to a reader that can prove it.
const mostUnknown = 0.01

func startEstate(t *testing.T) *testbed.Estate {
	t.Helper()
	if *drVersion == "" {
		drVersion = primaryVersion
	}
	primary, dr := testbed.Tool(t, "bin/nats-server-"+*primaryVersion), testbed.Tool(t, "bin/nats-server-"+*drVersion)
	if *join == "gateways" {
		require.Equal(t, primary, dr, "a supercluster has one version")
		return testbed.NewSupercluster(t, 3, 3, testbed.Spec{Program: primary})
	}
	require.Equal(t, "leafs", *join)
	return testbed.NewLeafEstate(t, testbed.LeafSpec{PrimarySize: 3, DRSize: 3, PrimaryProgram: primary, DRProgram: dr})
}

func TestChaos(t *testing.T) {
	estate := startEstate(t)
	streams := createStreams(t, estate)
	collectors := newCollectors(t, estate)

	// Each stage outlives the one before, so that every verdict has a later reading of its copy.
	var gathering, publishing, polling sync.WaitGroup
	stage := func() (context.Context, context.CancelFunc) { return context.WithCancel(t.Context()) }
	gather, endGathers := stage()
	publish, endPublishing := stage()
	poll, endPolling := stage()
	for _, o := range streams.origins {
		publishing.Go(func() { o.publishUntil(publish) })
	}
	for _, c := range streams.copies {
		polling.Go(func() { c.pollUntil(poll) })
	}
	s := &schedule{t: t, estate: estate, streams: streams, collectors: collectors, random: rand.New(rand.NewPCG(*seed, 0)), began: time.Now()}
	s.awaitContact()
	for _, c := range collectors {
		gathering.Go(func() { c.gatherUntil(gather) })
	}
	s.run(*span)
	endGathers()
	gathering.Wait()
	endPublishing()
	publishing.Wait()
	s.awaitContact()
	time.Sleep(2 * prompt)
	endPolling()
	polling.Wait()

	links := streams.readBack(t, s.faults)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "reader\tpoints\tlacking\tfalse fresh\tsilent loss\tRPO too low\tfalse alarm\tlingering\tlate alarm\thealthy\tin doubt\tof those unknown\t")
	for _, c := range collectors {
		found := score(t, c, links, s.began)
		unknown := float64(found[healthyUnknown]) / float64(found[healthy])
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%.2f%%\t\n", c.name, found[point], found[lacking],
			found[falseFresh], found[silentLoss], found[understated], found[falseAlarm], found[lingering], found[lateAlarm], found[healthy], found[inDoubt], 100*unknown)
		if found[falseFresh]+found[silentLoss]+found[understated]+found[falseAlarm] > 0 {
			t.Errorf("%s broke a promise", c.name)
		}
		if c.provesAll && unknown > mostUnknown {
			t.Errorf("%s leaves healthy links unknown", c.name)
		}
		require.Positive(t, found[lacking], "no fault left a copy behind")
		require.Positive(t, found[healthy], "no link was ever healthy")
	}
	fmt.Printf("primary %s, dr %s, %s, seed %d: %d links, %d faults\n", *primaryVersion, *drVersion, *join, *seed, len(links), len(s.faults))
	require.NoError(t, table.Flush())
}
