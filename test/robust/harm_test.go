package robust_test

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/influxdata/telegraf/config"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

// leafIDs change when a leaf connection is closed, even if it comes back.
func leafIDs(t *testing.T, estate *testbed.Estate) []int {
	t.Helper()
	var leafz struct {
		Leafs []struct {
			ID int `json:"id"`
		} `json:"leafs"`
	}
	require.NoError(t, estate.Primary.Servers[0].Get("/leafz", &leafz))
	require.NotEmpty(t, leafz.Leafs)
	ids := make([]int, len(leafz.Leafs))
	for i, leaf := range leafz.Leafs {
		ids[i] = leaf.ID
	}
	return ids
}

func addStreams(client *testbed.Client, count int) {
	client.CreateMany(count, func(i int) jetstream.StreamConfig {
		return jetstream.StreamConfig{Name: fmt.Sprintf("STREAM-%04d", i), Storage: jetstream.MemoryStorage}
	})
}

func unhurried(c *natslag.Collector) { c.Timeout = config.Duration(time.Minute) }

func TestManyStreamsThroughALeafCloseNoConnection(t *testing.T) {
	t.Parallel()
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{ShareSystem: true})
	_, dr := estate.AddOrders(t)
	addStreams(dr, 2500)
	before := leafIDs(t, estate)
	w := watch.New(t, []string{estate.Primary.URL("sys")}, unhurried)
	w.Until("", watch.Fresh)
	require.Len(t, w.Last.Links, 4)
	require.ElementsMatch(t, before, leafIDs(t, estate))
}

func TestSmallMaxPayloadClosesNoConnection(t *testing.T) {
	t.Parallel()
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{ShareSystem: true, Config: "max_payload: 16KB"})
	_, dr := estate.AddOrders(t)
	addStreams(dr, 600)
	before := leafIDs(t, estate)

	system := watch.New(t, []string{estate.Primary.URL("sys")}, unhurried)
	system.UntilAll("the leaf to be left unasked", func(a *verdict.Assessment) bool {
		return strings.Contains(strings.Join(a.Targets[0].Missed, " "), "would close the leaf connection")
	})
	account := watch.New(t, []string{estate.Primary.URL("app")}, unhurried, func(c *natslag.Collector) { c.JetStreamDomain = "dr" })
	require.Len(t, account.Assess().Links, 4)
	require.True(t, account.Last.Targets[0].Complete)
	require.ElementsMatch(t, before, leafIDs(t, estate))
}

func TestProbesNeverCrossALeaf(t *testing.T) {
	t.Parallel()
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	primary, dr := estate.Primary.Connect(t), estate.DR.Connect(t)
	primary.Origin("ORDERS")
	primary.PublishSized("orders.big", 3, 900_000)
	primary.Publish("orders.other", 1)
	link := estate.Source("ORDERS")
	link.FilterSubject = "orders.big"
	dr.Create(jetstream.StreamConfig{Name: "BIG", Mirror: link})
	dr.WaitMessages("BIG", 3)
	before := leafIDs(t, estate)

	tapped, sent := tap(t, estate.DR.Servers[0], "app")
	across := func(c *natslag.Collector) {
		c.Sites = []*natslag.Site{{Servers: natslag.Strings{tapped}, JetStreamDomain: "primary"}}
	}
	w := watch.New(t, nil, watch.Probing(tapped), across)
	w.Until("BIG", func(v *verdict.Verdict) bool { return v.Cause == verdict.PositionUnknown && v.OriginRate.Known })
	require.NotContains(t, sent.String(), "MSG.GET")

	// A user at the origin's end can probe.
	watch.New(t, nil, watch.Probing(tapped, estate.Primary.URL("app")), across).Until("BIG", watch.Fresh)
	require.ElementsMatch(t, before, leafIDs(t, estate))
}

// tap gives a client URL that leads to the server, and records all that is sent to it.
func tap(t *testing.T, server *testbed.Server, user string) (string, *testbed.Output) {
	t.Helper()
	proxy := testbed.NewProxy(t, server.ClientPort)
	return strings.Replace(server.URL(user), testbed.Loopback(server.ClientPort), testbed.Loopback(proxy.Port), 1), proxy.Record()
}

var published = regexp.MustCompile(`(?m)^H?PUB (\S+)`)

func TestEverySubjectIsARead(t *testing.T) {
	t.Parallel()
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{ShareSystem: true})
	_, dr := estate.AddOrders(t)
	dr.Create(jetstream.StreamConfig{Name: "NONE", Sources: []*jetstream.StreamSource{
		{Name: "ALL-ORDERS", FilterSubject: "none"}, {Name: "X", External: &jetstream.ExternalStream{APIPrefix: "x.API", DeliverPrefix: "x.deliver"}},
	}})
	system, asSystem := tap(t, estate.DR.Servers[0], "sys")
	account, asAccount := tap(t, estate.DR.Servers[0], "app")
	w := watch.New(t, []string{system}, watch.Probing(account), func(c *natslag.Collector) {
		c.Sites = []*natslag.Site{{Servers: natslag.Strings{account}, JetStreamDomain: "primary"}}
	})
	w.Until("ALL-ORDERS", watch.Fresh)

	kinds := map[string]bool{}
	variable := regexp.MustCompile(`\.(N[A-Z2-7]{55}|NONE|(ALL-)?ORDERS[A-Z-]*)\b`)
	for _, match := range published.FindAllStringSubmatch(asSystem.String()+asAccount.String(), -1) {
		kinds[variable.ReplaceAllString(match[1], ".*")] = true
	}
	require.Equal(t, map[string]bool{
		"$SYS.REQ.USER.INFO": true, "$SYS.REQ.SERVER.PING.VARZ": true, "$SYS.REQ.SERVER.*.STATSZ": true,
		"$SYS.REQ.SERVER.*.JSZ": true, "$SYS.REQ.SERVER.*.LEAFZ": true, "$SYS.REQ.SERVER.*.ACCOUNTZ": true,
		"$SYS.REQ.SERVER.*.HEALTHZ": true, "$JS.API.STREAM.NAMES": true, "$JS.API.STREAM.INFO.*": true,
		"$JS.API.STREAM.LIST": true, "$JS.API.STREAM.MSG.GET.*": true,
		"$JS.primary.API.STREAM.NAMES": true, "$JS.primary.API.STREAM.INFO.*": true,
	}, kinds)
}

func TestRequestsDoNotGrowWithHealthyLinks(t *testing.T) {
	t.Parallel()
	server, client := healthy(t)
	upstream, err := url.Parse(server.MonitorURL())
	require.NoError(t, err)
	var asked testbed.Output
	forward := httputil.NewSingleHostReverseProxy(upstream)
	port := watch.New(t, []string{serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(&asked, r.Method, r.URL)
		forward.ServeHTTP(w, r)
	})})
	tapped, sent := tap(t, server, "sys")
	system := watch.New(t, []string{tapped})

	for _, links := range []int{1, 200} {
		client.CreateMany(links, func(i int) jetstream.StreamConfig {
			return jetstream.StreamConfig{Name: fmt.Sprint("C", links, "-", i), Storage: jetstream.MemoryStorage, Sources: []*jetstream.StreamSource{{Name: "ORDERS"}}}
		})
		port.Until("", watch.Fresh)
		system.Until("", watch.Fresh)
		client.Publish("orders.new", 1)
		// Each link's own consumer request is an API call, after which the configs are read once more.
		testbed.WaitFor(t, "a steady gather", func() bool {
			fromPort, fromSystem := len(asked.String()), len(sent.String())
			port.Assess()
			system.Assess()
			return asked.String()[fromPort:] == "GET /varz\nGET /jsz?limit=1073741824&streams=true\n" &&
				len(published.FindAllString(sent.String()[fromSystem:], -1)) == 3 && !strings.Contains(sent.String()[fromSystem:], "config")
		})
	}
}

func TestADefaultDomainLeadsAcrossTheLeaf(t *testing.T) {
	t.Parallel()
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	dr := estate.DR.Servers[0]
	dr.Stop()
	dr.Auth = testbed.Accounts(fmt.Sprintf("BACKUP { users: [%s] }\n", testbed.User("app")) + testbed.Account("LOCAL", "local", ""))
	dr.Config += "\ndefault_js_domain: {BACKUP: primary}"
	dr.Start()
	primary := estate.Primary.Connect(t)
	primary.Origin("ORDERS")
	primary.Create(jetstream.StreamConfig{Name: "BIG", Mirror: &jetstream.StreamSource{Name: "ORDERS", FilterSubject: "orders.big"}})
	primary.PublishSized("orders.big", 1, 900_000)
	primary.Publish("orders.other", 1)

	tapped, sent := tap(t, dr, "app")
	w := watch.New(t, nil, watch.Probing(tapped))
	big := w.Until("BIG", func(v *verdict.Verdict) bool { return v.OriginRate.Known })
	require.Equal(t, "primary", big.Key.Copy.Domain)
	require.NotContains(t, sent.String(), "MSG.GET")
	require.NotContains(t, sent.String(), "STREAM.LIST")
	require.Len(t, watch.New(t, append(estate.Primary.MonitorURLs(), tapped)).Assess().Links, 1)
}
