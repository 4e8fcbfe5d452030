package readers_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

func TestAViewOfSomeOfAClustersServers(t *testing.T) {
	t.Parallel()
	site := testbed.NewCluster(t, "east", 3, testbed.Spec{})
	client := site.Connect(t)
	client.Create(jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}, Replicas: 3})
	client.Create(jetstream.StreamConfig{Name: "COPY", Mirror: &jetstream.StreamSource{Name: "ORDERS"}})
	holder := site.Named(client.Info("COPY").Cluster.Leader)

	one := watch.New(t, []string{holder.MonitorURL()})
	require.Subset(t, one.Lines().One(t, "target").Fields, map[string]any{"complete": int64(0), "servers_seen": int64(1), "servers_expected": int64(3)})
	require.Contains(t, one.Logged.String(), "no target shows 2 servers of the 3")
	require.Contains(t, one.Check(watch.CheckUnknown, "--stream", "COPY", "--for", "0s").Stdout, "rpo=U")
	whole(t, watch.New(t, []string{holder.MonitorURL()}, func(c *natslag.Collector) { c.AllowUnlistedServers = true }), 1)

	// A server dies that holds nothing of the selection.
	ports, system := watch.New(t, site.MonitorURLs()), watch.New(t, []string{holder.URL("sys")})
	whole(t, system, 1)
	var other *testbed.Server
	for _, server := range site.Servers {
		if server != holder && server.Name != client.Info("ORDERS").Cluster.Leader {
			other = server
		}
	}
	other.Kill()
	ports.Until("COPY", watch.Fresh)
	for _, target := range ports.Last.Targets {
		require.Equal(t, target.Err == nil, target.Complete, "the dead server's own target says it all")
	}
	for _, w := range []*watch.Watch{ports, system} {
		require.Contains(t, w.Check(watch.CheckOK, "--stream", "COPY").Stdout, "rpo=0.000s")
	}
	ports.Check(watch.CheckUnknown, "--stream", "COP*", "--for", "0s")

	// Its peers go on counting its last life.
	other.Start()
	system.UntilAll("all three to answer", func(a *verdict.Assessment) bool { return a.Targets[0].ServersSeen.Value == 3 })
	require.Equal(t, 3, system.Last.Targets[0].ServersExpected.Value)
}

func TestEveryPatternMustMatch(t *testing.T) {
	t.Parallel()
	site, client := solo(t, testbed.Spec{Name: "solo"})
	addMirror(client)
	client.Create(jetstream.StreamConfig{Name: "OTHER", Mirror: &jetstream.StreamSource{Name: "ORDERS"}})
	w := watch.New(t, site.MonitorURLs())
	w.Until("", watch.Fresh)
	require.Contains(t, w.Check(watch.CheckOK, "--for", "0s", "--stream", "COPY,OTHER", "--on-unverified", "UNKNOWN").Stdout, "2 of 2 copies")
	require.Regexp(t, "UNKNOWN - no mirror or source matches the stream GONE.* rpo=U", w.Check(watch.CheckUnknown, "--for", "0s", "--stream", "COPY", "--stream", "GONE").Stdout)
	require.Contains(t, w.Check(watch.CheckUnknown, "--for", "0s", "--account", "APP,GONE").Stdout, "the account GONE")
}

func TestACopyThatItsServerCannotLoad(t *testing.T) {
	t.Parallel()
	site, client := solo(t, testbed.Spec{Name: "solo"})
	addMirror(client)
	server, running := site.Servers[0], watch.New(t, site.MonitorURLs())
	running.Until("COPY", watch.Fresh)
	server.Stop()
	require.NoError(t, os.Truncate(filepath.Join(server.Store(), "APP", "streams", "COPY", "meta.inf"), 40))
	server.Start()

	require.Equal(t, verdict.CopyNotRecovered, running.Until("COPY", watch.Is(verdict.NoLeader, verdict.Critical)).Cause)
	for _, target := range []string{server.MonitorURL(), server.URL("sys")} {
		require.Contains(t, watch.New(t, []string{target}).Check(watch.CheckUnknown, "--for", "0s").Stdout, `could not load the stream "COPY" of account "APP"`)
	}
}

func TestHealthzIsAskedOnceAndIsNotNeeded(t *testing.T) {
	t.Parallel()
	site, client := solo(t, testbed.Spec{Name: "solo"})
	addMirror(client)
	upstream, err := url.Parse(site.MonitorURLs()[0])
	require.NoError(t, err)
	var refused testbed.Output
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/healthz" {
			fmt.Fprintln(&refused, r.URL.Path)
			w.WriteHeader(http.StatusForbidden)
		} else {
			httputil.NewSingleHostReverseProxy(upstream).ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	w := watch.New(t, []string{proxy.URL})
	for range 3 {
		whole(t, w, 1)
	}
	require.Equal(t, "/healthz\n", refused.String())
	require.Empty(t, w.Logged.String())
}

func TestOneContextForEachSite(t *testing.T) {
	t.Parallel()
	estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
	estate.AddOrders(t)
	args := []string{"check", "--stream", "ORDERS-ARCHIVE"}
	for _, site := range []*testbed.Site{estate.Primary, estate.DR} {
		context := fmt.Sprintf(`{"url": %q, "user": "sys", "password": %q}`, site.URL(""), testbed.Password)
		args = append(args, "--context", testbed.WriteFile(t, site.Name+".json", context))
	}
	result := watch.Finish(t, watch.Command(t, args...))
	require.Equal(t, watch.CheckOK, result.Code, result.Stdout)

	twice := watch.Finish(t, watch.Command(t, "once", "--config", "a.conf", "--config", "b.conf"))
	require.Equal(t, 2, twice.Code)
	require.Contains(t, twice.Stderr, "only once")
}
