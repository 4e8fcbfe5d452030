package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/influxdata/telegraf/config"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/logging"
	"github.com/natslag/natslag/internal/report"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/plugins/execd"
)

// criticalAfter is far below the default, to keep the demo short.
const criticalAfter = 5 * time.Second

func play(interrupted context.Context, t *stage, out io.Writer, keep bool) {
	ctx, cancel := context.WithTimeout(interrupted, limit)
	defer cancel()
	say := func(text string) {
		_, err := fmt.Fprintf(out, "\n== %s\n\n", text)
		testbed.Must(t, err)
	}

	say("Starting two real NATS servers on loopback: primary, and dr as its leaf")
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	primary, _ := estate.AddOrders(t)
	collector := natslag.New()
	collector.Servers, collector.CriticalAfter = estate.MonitorURLs(), config.Duration(criticalAfter)
	collector.Log = logging.New(out)
	testbed.Must(t, collector.Init())
	t.Cleanup(collector.Stop)
	group := natslag.Group{collector}

	// show gathers until all links have that severity, and prints the report.
	show := func(severity verdict.Severity, state verdict.State) {
		for ; ; time.Sleep(500 * time.Millisecond) {
			result, err := group.Assess(ctx)
			testbed.Must(t, err)
			done := len(result.Links) > 0
			for i := range result.Links {
				done = done && result.Links[i].Severity == severity && result.Links[i].State == state
			}
			if done {
				testbed.Must(t, report.Write(out, result, report.Style{}))
				return
			}
		}
	}
	show(verdict.OK, verdict.Fresh)

	say("Cutting the link, and publishing on. Compare the server's LAG with BEHIND")
	estate.Each((*testbed.Proxy).Cut)
	primary.Publish(testbed.Subject("ORDERS", "new"), 650)
	primary.Publish(testbed.Subject("ORDERS-EU", "new"), 40)
	show(verdict.Critical, verdict.Disconnected)

	say("The same, as Telegraf gets it from `natslag execd`")
	var lines bytes.Buffer
	testbed.Must(t, execd.Once(ctx, group, &lines, collector.Log))
	fmt.Fprint(out, &lines)

	say("Restoring the link. The server takes a few seconds to notice")
	estate.Each((*testbed.Proxy).Restore)
	show(verdict.OK, verdict.Fresh)

	if keep {
		primary.Trickle(testbed.Subject("ORDERS", "new"), 20, 256)
		say("The servers stay up until Ctrl-C")
		for _, site := range []*testbed.Site{estate.Primary, estate.DR} {
			fmt.Fprintf(out, "%-8s %s  %s\n", site.Name, site.MonitorURLs()[0], site.URL(site.User))
		}
		fmt.Fprintf(out, "\nTry: go run ./cmd/natslag report --watch -s %s\n", strings.Join(estate.MonitorURLs(), " -s "))
		<-interrupted.Done()
	}
}
