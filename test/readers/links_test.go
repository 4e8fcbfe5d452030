package readers_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/influxdata/telegraf/config"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

func mirrorOf(name, origin string) jetstream.StreamConfig {
	return jetstream.StreamConfig{Name: name, Mirror: &jetstream.StreamSource{Name: origin}, Storage: jetstream.MemoryStorage}
}

func TestAllReadersGiveTheSameLinks(t *testing.T) {
	t.Parallel()
	estate := testbed.NewSupercluster(t, 1, 2, testbed.Spec{})
	estate.AddOrders(t)
	link := func(stream, kind, origin string) map[string]string {
		return map[string]string{"account": "APP", "cluster": "dr", "stream": stream, "kind": kind, "origin": origin}
	}
	everywhere := &testbed.Site{Servers: append(estate.DR.Servers[:2:2], estate.Primary.Servers...)}
	for name, w := range readers(t, everywhere) {
		w.Until("ORDERS-ARCHIVE", watch.Fresh)
		points := whole(t, w, 4)
		require.Equal(t, []map[string]string{
			link("ALL-ORDERS", "source", "ORDERS-APAC"), link("ALL-ORDERS", "source", "ORDERS-EU"),
			link("ALL-ORDERS", "source", "ORDERS-US"), link("ORDERS-ARCHIVE", "mirror", "ORDERS"),
		}, points.Named("link").Tags(), name)
		for _, point := range points.Named("link") {
			require.Subset(t, point.Fields, map[string]any{"lag": int64(0), "error_code": int64(0), "active_unknown": int64(0), "raft_lag": int64(0)}, name)
			require.IsType(t, 0.0, point.Fields["active_seconds"], name)
		}
		require.Equal(t, "gather", points[len(points)-1].Name, name)
		require.Len(t, points.Named("server"), map[bool]int{true: 0, false: 3}[name == "account"], name)
	}
}

func TestReplicatedCopyBeforeAndAfterAnElection(t *testing.T) {
	t.Parallel()
	site := testbed.NewCluster(t, "east", 3, testbed.Spec{})
	client := site.Connect(t)
	client.Origin("ORDERS")
	client.Create(jetstream.StreamConfig{Name: "ALL", Sources: []*jetstream.StreamSource{{Name: "ORDERS"}}, Replicas: 3})
	all := readers(t, site)
	want := []map[string]string{{"account": "APP", "cluster": "east", "stream": "ALL", "kind": "source", "origin": "ORDERS"}}
	for name, w := range all {
		require.Equal(t, want, whole(t, w, 1).Named("link").Tags(), name)
	}

	// On older servers the ex-leader keeps a row, whose `active` only grows.
	exLeader := site.Named(client.Info("ALL").Cluster.Leader)
	leader := client.Elect("ALL")
	for name, w := range all {
		w.Until("ALL", watch.Fresh)
		require.Equal(t, want, whole(t, w, 1).Named("link").Tags(), name)
	}

	follower := watch.New(t, []string{exLeader.MonitorURL()})
	for range 2 {
		points := follower.Lines()
		require.Empty(t, points.Named("link"))
		require.Subset(t, points.One(t, "target").Fields, map[string]any{"up": int64(1), "complete": int64(0)})
	}
	require.Equal(t, 1, strings.Count(follower.Logged.String(), "leads copies"))
	require.Contains(t, follower.Logged.String(), fmt.Sprintf("server %q leads copies", leader))
}

func TestOneOriginSourcedTwice(t *testing.T) {
	t.Parallel()
	site, client := solo(t, testbed.Spec{Name: "solo"})
	client.Origin("ORDERS")
	sources := []*jetstream.StreamSource{{Name: "ORDERS", FilterSubject: "orders.eu"}, {Name: "ORDERS", FilterSubject: "orders.us"}}
	filters := []string{"orders.eu", "orders.us"}
	// 2.9 has no transforms.
	if testbed.AtLeast(t, 10) {
		for _, destination := range []string{"a", "b"} {
			sources = append(sources, &jetstream.StreamSource{
				Name: "ORDERS", SubjectTransforms: []jetstream.SubjectTransformConfig{{Source: "orders.x", Destination: destination}},
			})
			filters = append(filters, "orders.x=>"+destination)
		}
	}
	client.Create(jetstream.StreamConfig{Name: "SPLIT", Sources: sources})

	for name, w := range readers(t, site) {
		var have []string
		for _, link := range whole(t, w, len(filters)).Named("link") {
			have = append(have, link.Tags["filter"])
		}
		require.Equal(t, filters, have, name)
	}

	if testbed.AtLeast(t, 10) {
		for _, token := range []string{"eu", "x", "us", "other"} {
			client.Publish("orders."+token, 2)
		}
		watch.New(t, nil, watch.Probing(site.URL("app"))).Until("", watch.Fresh)
	}
	if testbed.AtLeast(t, 14) {
		watch.New(t, site.MonitorURLs()).Until("", watch.Fresh)
		watch.New(t, []string{site.URL("sys")}).Until("", watch.Fresh)
	}
}

func TestTwoAccountsWithTheSameStreams(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Spec{Name: "solo", Auth: testbed.Accounts(testbed.Account("A", "a", "") + testbed.Account("B", "b", ""))})
	for user, messages := range map[string]int{"a": 3, "b": 30} {
		client := testbed.Connect(t, server.URL(user))
		client.Origin("ORDERS")
		client.Publish("orders.new", messages)
		client.Create(mirrorOf("COPY", "ORDERS"))
	}
	users := watch.New(t, nil, func(c *natslag.Collector) {
		c.Sites = []*natslag.Site{{Servers: natslag.Strings{server.URL("a")}, Account: "A"}, {Servers: natslag.Strings{server.URL("b")}, Account: "B"}}
	})
	for _, w := range []*watch.Watch{watch.New(t, []string{server.MonitorURL()}), watch.New(t, []string{server.URL("sys")}), users} {
		w.Until("COPY", watch.Fresh)
		points := whole(t, w, 2)
		points.One(t, "link", "account=A")
		points.One(t, "link", "account=B")
	}
	users.Lines().One(t, "target", "target="+server.URL("")+"#2")

	onlyB := watch.New(t, []string{server.MonitorURL()}, func(c *natslag.Collector) {
		c.AccountExclude, c.StreamInclude = natslag.Strings{"A"}, natslag.Strings{"CO*"}
	})
	require.Equal(t, "B", onlyB.Until("", watch.Fresh).Key.Copy.Account, "a glob does not hide the origin")
	require.Len(t, onlyB.Last.Links, 1)
}

func TestEveryPageOfStreams(t *testing.T) {
	t.Parallel()
	site, client := solo(t, testbed.Spec{Name: "solo"})
	client.Origin("ORDERS")
	client.CreateMany(600, func(i int) jetstream.StreamConfig { return mirrorOf(fmt.Sprintf("COPY-%03d", i), "ORDERS") })
	for _, w := range readers(t, site) {
		whole(t, w, 600).One(t, "link", "stream=COPY-599")
	}
}

func TestEveryPageOfAccounts(t *testing.T) {
	t.Parallel()
	var accounts strings.Builder
	for i := range 1100 {
		accounts.WriteString(testbed.Account(fmt.Sprintf("A%04d", i), fmt.Sprint("user", i), ""))
	}
	server := testbed.Start(t, testbed.Spec{Name: "solo", Auth: testbed.Accounts(accounts.String())})
	for _, i := range []int{0, 1023, 1024, 1099} {
		client := testbed.Connect(t, server.URL(fmt.Sprint("user", i)))
		client.Origin("ORDERS")
		client.Create(mirrorOf("COPY", "ORDERS"))
	}
	for _, url := range []string{server.MonitorURL(), server.URL("sys")} {
		whole(t, watch.New(t, []string{url}), 4).One(t, "link", "account=A1099")
	}
}

func TestActiveOfMinusOne(t *testing.T) {
	t.Parallel()
	site, client := solo(t, testbed.Spec{Name: "solo"})
	client.Create(jetstream.StreamConfig{Name: "COPY", Mirror: &jetstream.StreamSource{
		Name: "ORDERS", External: &jetstream.ExternalStream{APIPrefix: "$JS.nowhere.API"},
	}})
	for name, w := range readers(t, site) {
		link := whole(t, w, 1).One(t, "link", "origin_api=$JS.nowhere.API")
		require.Subset(t, link.Fields, map[string]any{"active_unknown": int64(1), "state_code": int64(verdict.Disconnected)}, name)
		require.NotContains(t, link.Fields, "active_seconds", name)
		require.NotContains(t, link.Fields, "behind", name)
		require.NotContains(t, link.Fields, "rpo_seconds", name)
	}
}

func TestOddStreamNames(t *testing.T) {
	t.Parallel()
	site, client := solo(t, testbed.Spec{Name: "solo"})
	client.Create(jetstream.StreamConfig{Name: "Ürsprung=1", Subjects: []string{"o"}})
	names := []string{"a,b", "a=b", `say"hi"`, "it's", "注文-é", "50%"}
	for _, name := range names {
		client.Create(mirrorOf(name, "Ürsprung=1"))
	}
	for _, w := range readers(t, site) {
		points := whole(t, w, len(names))
		for _, name := range names {
			points.One(t, "link", "stream="+name, "origin=Ürsprung=1")
		}
	}
}

func TestUnnamedServerKeepsItsTagsOverARestart(t *testing.T) {
	t.Parallel()
	site, client := solo(t, testbed.Spec{})
	client.Origin("ORDERS")
	client.Create(jetstream.StreamConfig{Name: "COPY", Mirror: &jetstream.StreamSource{Name: "ORDERS"}})
	server, all := site.Servers[0], readers(t, site)
	for range 2 {
		for _, w := range all {
			whole(t, w, 1).One(t, "link", "cluster="+testbed.Loopback(server.ClientPort))
		}
		all["system account"].Lines().One(t, "server", "server="+testbed.Loopback(server.ClientPort))
		server.Stop()
		server.Start()
	}
}

func TestChangesAreNoticed(t *testing.T) {
	t.Parallel()
	site, client := solo(t, testbed.Spec{Name: "solo"})
	client.Origin("A")
	client.Origin("B")
	client.Create(jetstream.StreamConfig{Name: "ALL", Sources: []*jetstream.StreamSource{{Name: "A"}}})
	all := readers(t, site)
	expect := func(links int, tags ...string) {
		for _, w := range all {
			until(t, w, "the change", func(p watch.Points) bool {
				return len(p.Named("link")) == links && len(p.Named("link", tags...)) == links
			})
		}
	}
	expect(1, "origin=A")
	client.Update("ALL", func(c *jetstream.StreamConfig) { c.Sources = append(c.Sources, &jetstream.StreamSource{Name: "B"}) })
	expect(2)
	client.Update("ALL", func(c *jetstream.StreamConfig) { c.Sources = []*jetstream.StreamSource{{Name: "B"}} })
	expect(1, "origin=B")
	client.Delete("ALL")
	expect(0)
}

func TestThroughADomain(t *testing.T) {
	t.Parallel()
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	estate.AddOrders(t)
	through := func(c *natslag.Collector) { c.JetStreamDomain, c.Account = "dr", "BACKUP" }
	want := whole(t, watch.New(t, estate.DR.MonitorURLs()), 4).Named("link").Tags()
	require.Equal(t, want, whole(t, watch.New(t, []string{estate.Primary.URL("app")}, through), 4).Named("link").Tags())

	// The user's own account has another name, and the links are still reported once.
	both := watch.New(t, append(estate.DR.MonitorURLs(), estate.Primary.URL("app")), func(c *natslag.Collector) { c.JetStreamDomain = "dr" })
	require.Equal(t, want, whole(t, both, 4).Named("link").Tags())

	wrong := watch.New(t, []string{estate.Primary.URL("app")}, func(c *natslag.Collector) { c.JetStreamDomain = "elsewhere" })
	require.ErrorContains(t, wrong.Assess().Targets[0].Err, "check jetstream_domain")
}

func TestProbesFindWhatIsLackingAndNothingElse(t *testing.T) {
	t.Parallel()
	site, client := solo(t, testbed.Spec{Name: "solo"})
	for name, storage := range map[string]jetstream.StorageType{"FILE": jetstream.FileStorage, "MEMORY": jetstream.MemoryStorage} {
		client.Create(jetstream.StreamConfig{Name: name, Subjects: []string{testbed.Subject(name, ">")}, Storage: storage})
		client.Publish(testbed.Subject(name, "a.1"), 2)
		client.Create(jetstream.StreamConfig{Name: "SOURCE-" + name, Sources: []*jetstream.StreamSource{{Name: name}}})
		for copied, filter := range map[string]string{"ALL-" + name: "", "SOME-" + name: testbed.Subject(name, "a.*")} {
			client.Create(jetstream.StreamConfig{
				Name: copied, Mirror: &jetstream.StreamSource{Name: name, FilterSubject: filter}, MaxMsgs: 2, Discard: jetstream.DiscardNew,
			})
			client.WaitMessages(copied, 2)
		}
		client.Publish(testbed.Subject(name, "a.2"), 1)
		client.Publish(testbed.Subject(name, "b"), 1)
		client.WaitMessages("SOURCE-"+name, 4)
	}

	w := watch.New(t, nil, watch.Probing(site.URL("app")))
	provenSource := map[bool]verdict.State{true: verdict.Fresh, false: verdict.Unverified}[testbed.AtLeast(t, 10)]
	w.Always(func(v *verdict.Verdict) bool {
		return v.Key.Kind == "source" && v.State == provenSource || v.Key.Kind == "mirror" && v.State != verdict.Fresh
	})
	for _, copied := range []string{"ALL-FILE", "ALL-MEMORY", "SOME-FILE", "SOME-MEMORY"} {
		w.Until(copied, watch.Is(verdict.Stalled, verdict.Critical))
	}
}

func TestUserOnALeafIsInItsOwnAccount(t *testing.T) {
	t.Parallel()
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	estate.AddOrders(t)
	// The hub answers $SYS.REQ.USER.INFO as well, and is sometimes the first to.
	for range 50 {
		w := watch.New(t, []string{estate.DR.URL("app")}, inAccount(t, "BACKUP"))
		require.Len(t, w.Lines().Named("link", "account=BACKUP"), 4)
		w.Stop()
	}
}

func TestUserInAClusterLearnsItsAccount(t *testing.T) {
	t.Parallel()
	site := testbed.NewCluster(t, "east", 3, testbed.Spec{})
	addMirror(site.Connect(t))
	// On 2.10 each server answers $SYS.REQ.USER.INFO, and only the first answer gets through.
	for range 100 {
		w := watch.New(t, []string{site.URL("app")}, inAccount(t, "APP"))
		require.Len(t, whole(t, w, 1).Named("link", "account=APP"), 1)
		w.Stop()
	}
}

func TestThroughAnAPIPrefix(t *testing.T) {
	t.Parallel()
	site, client := solo(t, testbed.Spec{Name: "solo", Auth: testbed.Accounts(
		testbed.Account("APP", "app", `exports: [{service: "$JS.API.STREAM.>"}]`) +
			testbed.Account("OPS", "ops", `imports: [{service: {account: APP, subject: "$JS.API.STREAM.>"}, to: "app.API.STREAM.>"}]`))})
	client.Origin("ORDERS")
	client.Create(mirrorOf("COPY", "ORDERS"))
	w := watch.New(t, []string{site.URL("ops")}, func(c *natslag.Collector) { c.APIPrefix, c.Account = "app.API", "APP" })
	w.Until("COPY", watch.Fresh)
	whole(t, w, 1).One(t, "link", "account=APP", "cluster=solo")
}

func TestAConnectionThatDropsDuringAGatherRenamesNoLink(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Spec{})
	client := testbed.Connect(t, server.URL("app"))
	client.Origin("ORDERS")
	client.Create(mirrorOf("COPY", "ORDERS"))
	user := testbed.NewProxy(t, server.ClientPort)
	requests := func() uint64 {
		var jsz struct{ API struct{ Total uint64 } }
		assert.NoError(t, server.Get("/jsz", &jsz))
		return jsz.API.Total
	}
	// A second target keeps the gather open until the user has had its list, and has lost its connection.
	var cutAfter atomic.Uint64
	slow := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		for cutAfter.Load() > 0 && r.Context().Err() == nil {
			if requests() >= cutAfter.Load() {
				user.Cut()
			}
		}
	}))
	t.Cleanup(slow.Close)
	w := watch.New(t, []string{"nats://app:" + testbed.Password + "@" + testbed.Loopback(user.Port), slow.URL},
		func(c *natslag.Collector) { c.Timeout = config.Duration(2 * time.Second) })
	key := w.Until("COPY", watch.Fresh).Key

	cutAfter.Store(requests() + 1)
	require.Len(t, w.Assess().Links, 1)
	require.Equal(t, key, w.Last.Links[0].Key)
}
