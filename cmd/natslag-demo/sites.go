package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/plugins/execd"
)

// playSites shows a cut that the server's own lag hides.
func playSites(interrupted context.Context, t *stage, out io.Writer, keep bool) {
	ctx, cancel := context.WithTimeout(interrupted, limit)
	defer cancel()
	show := &presenter{t: t, out: out}

	show.say("Starting two real NATS servers on loopback: primary, and dr as its leaf")
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	primary, _ := estate.AddOrders(t)
	collector := natslag.New()
	collector.Servers = estate.MonitorURLs()
	show.start(collector)
	show.reportWhen(ctx, all(verdict.Fresh, verdict.OK))

	show.say("Cutting the link, and publishing on. Compare the server's LAG with BEHIND")
	estate.Each((*testbed.Proxy).Cut)
	primary.Publish(testbed.Subject("ORDERS", "new"), 650)
	primary.Publish(testbed.Subject("ORDERS-EU", "new"), 40)
	show.reportWhen(ctx, all(verdict.Disconnected, verdict.Critical))

	show.say("The same, as Telegraf gets it from `natslag execd`")
	var lines bytes.Buffer
	testbed.Must(t, execd.Once(ctx, show.group, &lines, collector.Log))
	fmt.Fprint(out, &lines)

	show.say("Restoring the link. The server takes a few seconds to notice")
	estate.Each((*testbed.Proxy).Restore)
	show.reportWhen(ctx, all(verdict.Fresh, verdict.OK))

	if keep {
		primary.Trickle(testbed.Subject("ORDERS", "new"), 20, 256)
		show.say("The servers stay up until Ctrl-C")
		for _, site := range []*testbed.Site{estate.Primary, estate.DR} {
			fmt.Fprintf(out, "%-8s %s  %s\n", site.Name, site.MonitorURLs()[0], site.URL(site.User))
		}
		fmt.Fprintf(out, "\nTry: go run ./cmd/natslag report --watch -s %s\n", strings.Join(estate.MonitorURLs(), " -s "))
		<-interrupted.Done()
	}
}
