package prometheus

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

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
