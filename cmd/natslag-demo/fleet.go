package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/influxdata/telegraf/config"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/verdict"
)

const (
	edges = 12
	// forgetful keeps its events for less time than headroom_critical, so it cannot safely sleep.
	forgetful = "edge-9"
)

// playFleet shows which of a fleet's edges need someone, and which are only asleep.
func playFleet(interrupted context.Context, t *stage, out io.Writer, keep bool) {
	ctx, cancel := context.WithTimeout(interrupted, limit)
	defer cancel()
	show := &presenter{t: t, out: out}

	show.say("Starting a hub and a dozen edges on loopback. The hub sources each edge's events, and each edge mirrors its config")
	fleet := testbed.NewFleet(t, testbed.FleetSpec{Edges: edges, RTT: 50 * time.Millisecond, Events: func(edge string, c *jetstream.StreamConfig) {
		if edge == forgetful {
			c.MaxAge = 3 * time.Minute
		}
	}})
	collector := natslag.New()
	collector.Servers = natslag.Strings{fleet.Hub.URL("app")}
	collector.FollowDomains = natslag.Strings{"*"}
	collector.Overrides = []*natslag.Override{{Domains: natslag.Strings{"edge-*"}, OfflineFor: new(config.Duration(14 * time.Hour))}}
	show.start(collector)

	show.say("One login at the hub reads them all")
	show.reportWhen(ctx, func(a *verdict.Assessment) bool { return count(a, verdict.Fresh, verdict.OK) == 2*edges })

	show.say("Four edges go to sleep, as they may for 14 hours, but " + forgetful + " keeps events for only 3 minutes. " +
		"edge-2 stays connected, and cannot store the next config")
	sleepers, wedged := fleet.Edges[5:9], fleet.Edges[1]
	for _, edge := range sleepers {
		edge.Sleep()
		edge.Publish(20)
	}
	wedged.Client.Update(testbed.Bucket, func(c *jetstream.StreamConfig) { c.MaxMsgSize = 256 })
	fleet.Client.PublishSized(testbed.Key("prices"), 1, 1024)
	show.reportWhen(ctx, func(a *verdict.Assessment) bool {
		awakeAndWell := 2*(edges-len(sleepers)) - 1
		return a.Count(verdict.Critical) == 2 && a.Count(verdict.Unknown) == 0 && count(a, verdict.Fresh, verdict.OK) == awakeAndWell
	})

	if keep {
		show.say("The servers stay up until Ctrl-C")
		fmt.Fprintf(out, "Try: go run ./cmd/natslag report --watch --follow-domains '*' -s %s\n", collector.Servers[0])
		<-interrupted.Done()
	}
}
