package prometheus

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// scripted gives each result when the test sends it, as no real gather can be made to hang.
type scripted chan *verdict.Assessment

func (s scripted) Assess(ctx context.Context) (*verdict.Assessment, error) {
	select {
	case result := <-s:
		return result, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestOnlyTheLastGatherIsServedAndOnlyWhileItIsCurrent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, gathers := newExporter(Options{Interval: 10 * time.Second, Timeout: 8 * time.Second}), make(scripted)
		go func() { _ = e.gatherEach(t.Context(), gathers, 10*time.Second) }()
		get := func(path string, code int) string {
			synctest.Wait()
			reply := httptest.NewRecorder()
			e.handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
			require.Equal(t, code, reply.Code, path)
			return reply.Body.String()
		}
		get("/healthz", http.StatusOK)
		get("/metrics", http.StatusServiceUnavailable)

		link := verdict.Verdict{RPO: snapshot.Known(1500 * time.Millisecond), Skipped: 3}
		link.Key.Copy.Name = `a"b`
		gathers <- &verdict.Assessment{Links: []verdict.Verdict{link}}
		page := get("/metrics", http.StatusOK)
		require.Regexp(t, `# HELP nats_replication_link_rpo_seconds \w.*\n# TYPE \w+ gauge\n\w+\{stream="a\\"b"\} 1.5\n`, page)
		require.Contains(t, page, "# TYPE nats_replication_link_skipped counter\n")

		link.RPO = snapshot.Maybe[time.Duration]{}
		gathers <- &verdict.Assessment{Links: []verdict.Verdict{link}}
		require.NotContains(t, get("/metrics", http.StatusOK), "rpo_seconds")

		time.Sleep(29 * time.Second)
		require.NotContains(t, get("/metrics", http.StatusServiceUnavailable), "nats_replication")
		get("/healthz", http.StatusServiceUnavailable)
	})
}

func TestTheTextIsWhatTheClientLibraryWrites(t *testing.T) {
	a := &verdict.Assessment{Targets: []snapshot.Target{{Name: "http://a"}}, Duration: time.Millisecond}
	for i, name := range []string{"plain", `q"uo\te`, "new\nline", "注文,a=b"} {
		link := verdict.Verdict{Severity: verdict.Severity(i), RPO: snapshot.Maybe[time.Duration]{Value: time.Duration(i) * 1234567, Known: i != 1}, Skipped: 1 << (20 * i)}
		link.Key.Copy.Name, link.Key.Filter = name, name[:i]
		a.Links = append(a.Links, link)
	}
	e := newExporter(Options{Interval: time.Hour})
	e.last.Store(&gathered{a, time.Now()})
	server := httptest.NewServer(e.handler())
	defer server.Close()
	scrape := func(accept string) (body []byte, format expfmt.Format) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+"/metrics", nil)
		require.NoError(t, err)
		request.Header.Set("Accept", accept)
		response, err := server.Client().Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		require.True(t, response.Uncompressed, "it came without gzip")
		body, err = io.ReadAll(response.Body)
		require.NoError(t, err)
		return body, expfmt.ResponseFormat(response.Header)
	}

	protobuf, format := scrape(string(expfmt.NewFormat(expfmt.TypeProtoDelim)))
	require.Equal(t, expfmt.TypeProtoDelim, format.FormatType())
	var want strings.Builder
	var family dto.MetricFamily
	for decoder := expfmt.NewDecoder(bytes.NewReader(protobuf), format); decoder.Decode(&family) == nil; {
		_, err := expfmt.MetricFamilyToText(&want, &family)
		require.NoError(t, err)
	}
	text, _ := scrape("")
	require.Equal(t, want.String(), string(text))
}

func TestAWebConfigGuardsTheMetrics(t *testing.T) {
	hash, err := bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "web.yml")
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, "basic_auth_users: {scraper: %q}", hash), 0o600))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	options := Options{Interval: time.Hour, WebConfig: path, Log: slog.New(slog.DiscardHandler)}
	go func() { _ = Run(t.Context(), make(scripted), listener, options) }()
	for password, code := range map[string]int{"wrong": http.StatusUnauthorized, "right": http.StatusOK} {
		response, err := http.Get(fmt.Sprintf("http://scraper:%s@%s/healthz", password, listener.Addr()))
		require.NoError(t, err)
		response.Body.Close()
		require.Equal(t, code, response.StatusCode)
	}
}
