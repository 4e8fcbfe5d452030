package drill_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natslag/natslag/internal/testbed"
)

// site is one that applications connect to.
type site struct {
	*testbed.Site
	*testbed.Client
	// placement is nil where the site is a JetStream of its own, and api leads to it from the other site.
	placement *jetstream.Placement
	api       *jetstream.ExternalStream
}

// world is the servers that many estates share.
type world struct {
	primary, dr *site
	// tiebreaker and otherTeam are only in a supercluster, and proxies only between domains.
	tiebreaker []*testbed.Server
	otherTeam  *testbed.Client
	proxies    []*testbed.Proxy
	replicas   int
}

func (w *world) oneJetStream() bool { return w.tiebreaker != nil }

func (w *world) monitorURLs() []string {
	all := testbed.Site{Servers: slices.Concat(w.primary.Servers, w.dr.Servers, w.tiebreaker)}
	return all.MonitorURLs()
}

func newSite(t *testing.T, s *testbed.Site) *site {
	return &site{Site: s, Client: testbed.Connect(t, s.URL("app"))}
}

func twoDomains(t *testing.T, size int) *world {
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{PrimarySize: size, DRSize: size})
	w := &world{primary: newSite(t, estate.Primary), dr: newSite(t, estate.DR), proxies: estate.Proxies, replicas: size}
	w.primary.api, w.dr.api = &jetstream.ExternalStream{APIPrefix: "$JS.primary.API"}, &jetstream.ExternalStream{APIPrefix: "$JS.dr.API"}
	return w
}

// sharedWithBI lets the account BI copy the streams of APP.
var (
	sharedWithBI = testbed.Accounts(
		testbed.Account("APP", "app", `exports: [{service: "$JS.API.CONSUMER.>", response_type: stream}, {service: "$JS.FC.>"}, {stream: "deliver.bi.>"}]`) +
			testbed.Account("BI", "bi", `imports: [{service: {account: APP, subject: "$JS.API.CONSUMER.>"}, to: "JS.app.API.CONSUMER.>"},
				{service: {account: APP, subject: "$JS.FC.>"}}, {stream: {account: APP, subject: "deliver.bi.>"}}]`))
	fromBI = &jetstream.ExternalStream{APIPrefix: "JS.app.API", DeliverPrefix: "deliver.bi"}
)

// supercluster has two clusters of that size, and one server at a third site.
func supercluster(t *testing.T, size int) *world {
	names, sizes := []string{"primary", "dr", "tiebreaker"}, []int{size, size, 1}
	urls := func(ports []int) string {
		var quoted []string
		for _, port := range ports {
			quoted = append(quoted, fmt.Sprintf("%q", "nats://"+testbed.Loopback(port)))
		}
		return strings.Join(quoted, ", ")
	}
	routes, gateways, remotes := make([][]int, len(names)), make([][]int, len(names)), make([]string, len(names))
	for i, name := range names {
		for range sizes[i] {
			routes[i], gateways[i] = append(routes[i], testbed.FreePort(t)), append(gateways[i], testbed.FreePort(t))
		}
		remotes[i] = fmt.Sprintf("{name: %s, urls: [%s]}", name, urls(gateways[i]))
	}
	sites := make([]*testbed.Site, len(names))
	for i, name := range names {
		sites[i] = &testbed.Site{Name: name}
		for n := range sizes[i] {
			sites[i].Servers = append(sites[i].Servers, testbed.Start(t, testbed.Spec{
				Name: fmt.Sprint(name, "-", n+1), Auth: sharedWithBI,
				Config: fmt.Sprintf("cluster {name: %s, listen: %q, routes: [%s]}\ngateway {name: %[1]s, listen: %[4]q, gateways: [%s]}",
					name, testbed.Loopback(routes[i][n]), urls(routes[i]), testbed.Loopback(gateways[i][n]), strings.Join(remotes, ", ")),
			}))
		}
	}
	testbed.MetaLeader(t, slices.Concat(sites[0].Servers, sites[1].Servers, sites[2].Servers)...)
	w := &world{primary: newSite(t, sites[0]), dr: newSite(t, sites[1]), tiebreaker: sites[2].Servers, replicas: size}
	w.primary.placement, w.dr.placement = &jetstream.Placement{Cluster: "primary"}, &jetstream.Placement{Cluster: "dr"}
	w.otherTeam = testbed.Connect(t, sites[1].URL("bi"))
	return w
}

func (w *world) losePrimary(t *testing.T) {
	for _, server := range w.primary.Servers {
		server.Kill()
	}
	if !w.oneJetStream() {
		return
	}
	testbed.WaitFor(t, "a meta leader among the rest", func() bool {
		leader := testbed.MetaLeader(t, slices.Concat(w.dr.Servers, w.tiebreaker)...)
		return w.primary.Named(leader) == nil
	})
}

func (w *world) restorePrimary(t *testing.T) {
	for _, server := range w.primary.Servers {
		server.Start()
	}
	for _, proxy := range w.proxies {
		proxy.Restore()
	}
	for _, server := range w.primary.Servers {
		testbed.WaitFor(t, "the primary to recover", func() bool {
			var health struct{ Status string }
			return server.Get("/healthz", &health) == nil && health.Status == "ok"
		})
	}
	if w.primary.api != nil {
		testbed.Retry(t, "the leaf connection", func() error { return request(w.primary, "$JS.dr.API.INFO", nil, nil) })
	}
}
