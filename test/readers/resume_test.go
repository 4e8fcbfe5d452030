package readers_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/estate"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/target"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/wire"
)

func portReader(t *testing.T, urls ...string) *estate.Reader {
	t.Helper()
	var targets []target.Target
	for _, url := range urls {
		addresses, err := target.ParseAddresses(url)
		require.NoError(t, err)
		targets = append(targets, target.Target{Address: addresses[0]})
	}
	reader := estate.NewReader(targets, estate.Options{ReplyLimit: wire.DefaultReplyLimit})
	t.Cleanup(reader.Close)
	return reader
}

func TestAHungPrimaryAndAClockThatIsBehindCostDRNothing(t *testing.T) {
	t.Parallel()
	dr, client := solo(t, testbed.Spec{Name: "dr"})
	addMirror(client)
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	t.Cleanup(hung.Close)

	first := portReader(t, dr.MonitorURLs()...)
	first.Read(t.Context())
	saved := first.Timekeeping()
	// An hour has passed by the server's clock, and none by this host's.
	for server, clock := range saved.Servers {
		clock.Now -= snapshot.Stamp(time.Hour)
		saved.Servers[server] = clock
	}

	second := portReader(t, hung.URL, dr.MonitorURLs()[0])
	second.Resume(saved, nil)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	seen := second.Read(ctx)
	require.Error(t, seen.Targets[0].Err)
	require.NoError(t, seen.Targets[1].Err)
	require.Len(t, seen.Streams, 2)
	require.Greater(t, seen.Began.Since(saved.Now), 59*time.Minute)
	for _, stream := range seen.Streams {
		require.GreaterOrEqual(t, stream.Clock.Asked, seen.Began)
		require.LessOrEqual(t, stream.Clock.Answered, second.Timekeeping().Now)
	}
}
