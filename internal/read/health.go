package read

import (
	"context"
	"fmt"
	"time"

	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/view"
	"github.com/natslag/natslag/internal/wire"
)

// How long to wait before /healthz is asked again: after it could not tell, and after it named a stream.
const (
	healthRetry   = 10 * time.Second
	healthRecheck = time.Minute
)

// healthPoll says when to ask /healthz, the only page that names a stream which failed to load.
// It is costly, so it is asked once in a server's life, and again only while all is not well.
type healthPoll struct {
	// replied is true once any reply has come, even a refusal. done is true when there is no reason to ask again.
	replied, done bool
	// namedStreams is true if the last answer did.
	namedStreams bool
	askAt        time.Time
}

// poll says nothing unless the server has just answered. It fails only while no reply has ever come.
func (h *healthPoll) poll(ctx context.Context, from transport.Endpoint) (view.Health, error) {
	if h.done || time.Now().Before(h.askAt) {
		return view.Health{}, nil
	}
	// The rest of the gather needs most of the time.
	ctx, cancel := transport.PartOfTheTime(ctx, 1, 3)
	defer cancel()
	var healthz wire.Healthz
	err := transport.Fetch(ctx, from, transport.Healthz, transport.Query{Details: true}, &healthz)
	if err != nil && ctx.Err() != nil && !h.replied {
		return view.Health{}, fmt.Errorf("%w, so a stream that failed to load would go unseen", err)
	}
	h.replied, h.askAt = true, time.Now().Add(healthRecheck)
	if err != nil || healthz.Status == "" {
		// The page is optional: a proxy or a permission may withhold it.
		h.done = transport.Refused(err) && !h.namedStreams
		return view.Health{}, nil
	}

	unhealthy, all := healthz.UnhealthyStreams()
	h.namedStreams = len(unhealthy) > 0
	h.done = all && !h.namedStreams
	if !h.namedStreams {
		h.askAt = time.Now().Add(healthRetry)
	}
	return view.Health{Unhealthy: unhealthy, All: all}, nil
}
