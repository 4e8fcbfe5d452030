//go:build chaos

// Package chaos_test breaks two real clusters, or a fleet of edges, at random, and sets each verdict of bin/natslag
// against what the streams really held. Run it with `make chaos`.
package chaos_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	span           = flag.Duration("span", 10*time.Minute, "how long to go on starting faults, once each kind has been dealt")
	seed           = flag.Uint64("seed", 1, "chooses the faults, their order and their length")
	only           = flag.String("faults", "", "the kinds of fault to deal, with commas; all by default")
	fleet          = flag.Bool("fleet", false, "a clustered hub with edges, in place of two clusters")
	edgeVersions   = flag.String("edges", "2.10.27,2.15.3", "the edges' nats-servers, with commas; they take turns")
	join           = flag.String("join", "leafs", "what joins the sites: leafs or gateways")
	primaryVersion = flag.String("primary", "2.15.3", "the nats-server of the primary site, or of the hub")
	drVersion      = flag.String("dr", "", "the DR site's nats-server, if it differs; only with leafs")
	binary         = flag.String("natslag", "../../bin/natslag", "the binary under test")
	logs           = flag.String("logs", "", "a folder for each collector's --debug log")
)

// maxUnknown is the share of gathers in which a healthy link may be unknown to a reader that can prove it.
const maxUnknown = 0.01

func TestChaos(t *testing.T) {
	s := &schedule{t: t, random: rand.New(rand.NewPCG(*seed, 0))}
	if *fleet {
		startFleet(t, s)
	} else {
		startSites(t, s)
	}
	streams, collectors := s.streams, s.collectors

	// Each stage outlives the one before, so that every verdict has a later reading of its copy.
	var gathering, publishing, polling sync.WaitGroup
	stage := func() (context.Context, context.CancelFunc) { return context.WithCancel(t.Context()) }
	gather, endGathers := stage()
	publish, endPublishing := stage()
	poll, endPolling := stage()
	for _, o := range slices.AppendSeq(streams.others, maps.Values(streams.origins)) {
		publishing.Go(func() { o.publishUntil(publish) })
	}
	for _, c := range streams.copies {
		polling.Go(func() { c.pollUntil(poll) })
	}
	s.began = time.Now()
	s.awaitContact()
	for _, c := range collectors {
		gathering.Go(func() { c.gatherUntil(gather) })
	}
	s.run(*span, strings.FieldsFunc(*only, func(r rune) bool { return r == ',' }))
	endGathers()
	gathering.Wait()
	endPublishing()
	publishing.Wait()
	s.awaitContact()
	time.Sleep(2 * prompt)
	endPolling()
	polling.Wait()

	links := streams.readBack(t, s.faults)
	counts := make([]map[finding]int, len(collectors))
	for i, c := range collectors {
		var episodes []*episode
		counts[i], episodes = score(t, c.reader, c.runs, links)
		for _, e := range episodes {
			fmt.Printf("%s: %s\n", c.name, e)
		}
		judge(t, c, counts[i])
	}
	fmt.Printf("%s, seed %d: %d links, %d faults\n", s.about, *seed, len(links), len(s.faults))
	printCounts(t, collectors, counts)
}

func judge(t *testing.T, c *collector, counts map[finding]int) {
	t.Helper()
	for _, failure := range failures {
		assert.Zero(t, counts[failure], "%s: %s", c.name, failure)
	}
	if c.provesAll {
		assert.LessOrEqual(t, float64(counts[healthyUnknown]), maxUnknown*float64(counts[healthy]), "%s leaves healthy links unknown", c.name)
	}
	assert.Positive(t, counts[lacking], "%s: no fault left a copy behind", c.name)
	assert.Positive(t, counts[healthy], "%s: no link was ever healthy", c.name)
}

func printCounts(t *testing.T, collectors []*collector, counts []map[finding]int) {
	t.Helper()
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, c := range collectors {
		fmt.Fprintf(table, "\t%s", c.name)
	}
	fmt.Fprintln(table, "\t")
	for _, f := range slices.Concat([]finding{point, lacking, overdue, overBudget, nearLoss, healthy, healthyUnknown}, excuses, failures) {
		fmt.Fprint(table, f)
		for _, found := range counts {
			fmt.Fprintf(table, "\t%d", found[f])
		}
		fmt.Fprintln(table, "\t")
	}
	require.NoError(t, table.Flush())
}
