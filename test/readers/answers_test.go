package readers_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

// inFrontOf passes requests on to a monitoring port, unless instead has answered them.
func inFrontOf(t *testing.T, server *testbed.Server, instead func(http.ResponseWriter, *http.Request) bool) string {
	t.Helper()
	upstream, err := url.Parse(server.MonitorURL())
	require.NoError(t, err)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !instead(w, r) {
			httputil.NewSingleHostReverseProxy(upstream).ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	return front.URL
}

func TestAFailedHealthzLeavesTheLastAnswerStanding(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]http.HandlerFunc{
		"no reply": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"a proxy's error": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"message": "bad gateway"}`, http.StatusBadGateway)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site, client := solo(t, testbed.Spec{Name: "solo"})
			addMirror(client)
			server := site.Servers[0]
			var failing atomic.Bool
			w := watch.New(t, []string{inFrontOf(t, server, func(w http.ResponseWriter, r *http.Request) bool {
				fails := failing.Load() && r.URL.Path == "/healthz"
				if fails {
					fail(w, r)
				}
				return fails
			})})
			w.Until("COPY", watch.Fresh)
			server.Stop()
			require.NoError(t, os.Truncate(filepath.Join(server.Store(), "APP", "streams", "COPY", "meta.inf"), 40))
			server.Start()
			w.Until("COPY", func(v *verdict.Verdict) bool { return v.Cause == verdict.CopyNotRecovered })

			// A restart has it asked again at once.
			failing.Store(true)
			server.Stop()
			server.Start()
			seen := w.UntilAll("the server to answer", func(a *verdict.Assessment) bool { return a.Targets[0].Err == nil })
			require.False(t, seen.Targets[0].Complete)
			require.Equal(t, verdict.CopyNotRecovered, seen.Links[0].Cause)
		})
	}
}

func TestAViewIsNotCompleteUntilHealthzHasReplied(t *testing.T) {
	t.Parallel()
	site, _ := solo(t, testbed.Spec{Name: "solo"})
	var asked atomic.Int32
	w := watch.New(t, []string{inFrontOf(t, site.Servers[0], func(_ http.ResponseWriter, r *http.Request) bool {
		hangs := r.URL.Path == "/healthz" && asked.Add(1) == 1
		if hangs {
			<-r.Context().Done()
		}
		return hangs
	})})
	require.Contains(t, fmt.Sprint(w.Assess().Targets[0].Missed), "healthz: timed out")
	whole(t, w, 0)
}

func TestConsumersThatCouldNotBeListedAreUnknown(t *testing.T) {
	t.Parallel()
	site, client := solo(t, testbed.Spec{Name: "solo"})
	client.Origin("ORDERS")
	var failing atomic.Bool
	reader := portReader(t, inFrontOf(t, site.Servers[0], func(w http.ResponseWriter, r *http.Request) bool {
		fails := failing.Load() && r.URL.Query().Has("consumers")
		if fails {
			w.WriteHeader(http.StatusBadGateway)
		}
		return fails
	}))
	for _, fails := range []bool{false, true} {
		failing.Store(fails)
		seen := reader.Read(t.Context())
		require.Len(t, seen.Streams, 1)
		for _, origin := range seen.Streams {
			seen.AddEvidence(t.Context(), snapshot.Wants{Consumers: []snapshot.ConsumerRequest{{Origin: origin}}})
			require.Equal(t, fails, origin.Consumers == nil)
		}
	}
}

func TestSystemUsersOnTheTwoSidesOfACutAddUp(t *testing.T) {
	t.Parallel()
	sites := testbed.NewSupercluster(t, 1, 1, testbed.Spec{})
	w := watch.New(t, []string{sites.Primary.URL("sys"), sites.DR.URL("sys")})
	whole(t, w, 0)
	sites.Each((*testbed.Proxy).Cut)
	seen := w.UntilAll("each to hear only its own", func(a *verdict.Assessment) bool {
		return a.Targets[0].ServersSeen.Value == 1 && a.Targets[1].ServersSeen.Value == 1
	})
	for _, one := range seen.Targets {
		require.True(t, one.Complete, one.Missed)
	}
}

func TestAStandaloneServerThatComesBackRenamedIsNotMissed(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Spec{Name: "old"})
	w := watch.New(t, []string{server.URL("sys")})
	whole(t, w, 0)
	server.Stop()
	server.Name = "new"
	server.Start()
	seen := w.UntilAll("the new name", func(a *verdict.Assessment) bool { return len(a.Servers) == 1 && a.Servers[0].Name == "new" })
	require.True(t, seen.Targets[0].Complete, seen.Targets[0].Missed)
}

func TestASystemUserIsToldThatTheReplyLimitIsTooSmall(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Spec{Name: "solo"})
	a := watch.New(t, []string{server.URL("sys")}, func(c *natslag.Collector) { c.MaxReplySize = 512 }).Assess()
	require.ErrorContains(t, a.Targets[0].Err, "larger than max_reply_size")
}
