//go:build bench && linux

package bench_test

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/natslag/natslag/internal/verdict"
)

// Each of these makes an estate with n links.

func manyLinks(n int) []*replayed {
	r := newReplayed("one")
	for i := range origins {
		r.add("APP", server.StreamConfig{Name: origin(i)})
	}
	for i := range n {
		r.add("APP", server.StreamConfig{Name: fmt.Sprint("COPY-", i), Mirror: &server.StreamSource{Name: origin(i)}})
	}
	return []*replayed{r}
}

func manySources(n int) []*replayed {
	r, all := newReplayed("one"), server.StreamConfig{Name: "ALL"}
	for i := range n {
		all.Sources = append(all.Sources, &server.StreamSource{Name: r.add("APP", server.StreamConfig{Name: fmt.Sprint("ORIGIN-", i)}).Name})
	}
	r.add("APP", all)
	return []*replayed{r}
}

// manyFilters has an origin that moves on where no filter matches, so that each link needs its sync consumer.
func manyFilters(n int) []*replayed {
	r := newReplayed("one")
	r.add("APP", server.StreamConfig{Name: "ORIGIN"})
	r.moves = true
	for i := range n {
		name := r.add("APP", server.StreamConfig{Name: fmt.Sprint("COPY-", i), Mirror: &server.StreamSource{Name: "ORIGIN", FilterSubject: "o.rare"}}).Name
		r.accounts["APP"][0].DirectConsumer = append(r.accounts["APP"][0].DirectConsumer, &server.ConsumerInfo{
			Name: "JS_MIRROR_" + name, Stream: "ORIGIN", Created: born, PushBound: true, Delivered: server.SequenceInfo{Consumer: 10, Stream: 10},
			Config: &server.ConsumerConfig{FilterSubject: "o.rare", Direct: true, Metadata: map[string]string{
				"_nats.mirror.stream": name, "_nats.mirror.acc": "APP", "_nats.mirror.domain": "one",
			}},
		})
	}
	return []*replayed{r}
}

// manyTenants gives each an account, an ORDERS and a leaf connection of its own.
func manyTenants(connected bool) func(int) []*replayed {
	return func(n int) []*replayed {
		hub, edge := newReplayed("hub"), newReplayed("edge")
		for i := range n {
			account := fmt.Sprint("TENANT-", i)
			hub.add(account, server.StreamConfig{Name: "ORDERS"})
			edge.add(account, server.StreamConfig{Name: "COPY", Mirror: &server.StreamSource{Name: "ORDERS", External: edge.join(hub, account, connected)}})
		}
		return []*replayed{hub, edge}
	}
}

func manyTargets(n int) []*replayed {
	all := []*replayed{newReplayed("hub")}
	all[0].add("APP", server.StreamConfig{Name: "ORDERS"})
	for i := range n {
		edge := newReplayed(fmt.Sprint("edge-", i))
		edge.add("APP", server.StreamConfig{Name: "COPY", Mirror: &server.StreamSource{Name: "ORDERS", External: edge.join(all[0], "APP", true)}})
		all = append(all, edge)
	}
	return all
}

func TestGrowth(t *testing.T) {
	for _, row := range []struct {
		name   string
		size   int
		estate func(int) []*replayed
		state  verdict.State
	}{
		{"links", 10_000, manyLinks, verdict.Fresh},
		{"sources of one stream", 1000, manySources, verdict.Fresh},
		{"filtered mirrors of one origin", 1000, manyFilters, verdict.Fresh},
		{"leaf connections", 1000, manyTenants(true), verdict.Fresh},
		{"broken links and leafs", 1000, manyTenants(false), verdict.Disconnected},
		{"targets", 100, manyTargets, verdict.Fresh},
	} {
		t.Run(row.name, func(t *testing.T) {
			start := func(n int) contender {
				return startExecd(t, n, row.state, append(serve(t, row.estate(n)), "--timeout", "1m")...)
			}
			costs := trial{rounds: 10}.measure(t, start(row.size), start(10*row.size))
			for i, n := range []int{row.size, 10 * row.size} {
				showUntimed(fmt.Sprint(n, " ", row.name), costs[i])
			}
			atMost(t, "CPU, for ten times the "+row.name, costs[1].cpu, costs[0].cpu, 12)
			atMost(t, "memory, for ten times the "+row.name, costs[1].peakMiB, costs[0].peakMiB, 12)
		})
	}
}
