package read

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/view"
	"github.com/natslag/natslag/internal/wire"
)

// serverReader reads one server's monitoring data. It is used by one goroutine at a time.
type serverReader struct {
	// id is the server's. All that is kept holds only until it restarts.
	id      string
	configs configCache
	health  healthPoll
	// streams is how many it had in its last whole list.
	streams int
}

// read takes the rest of a server's data, given its varz. It fails only without JetStream's data, and gives the server even then.
func (s *serverReader) read(ctx context.Context, monitor *transport.Monitor, reachedAt string, result *reading) (*view.Server, error) {
	if s.id != monitor.Varz.ID {
		*s = serverReader{id: monitor.Varz.ID}
	}
	server := &view.Server{Server: monitor.Varz.Server(reachedAt, &result.warnings)}
	result.addMonitor(server.Server, monitor)
	markIncomplete := func(why any) { result.markIncomplete("server %q: %v", server.Label, why) }

	var errGateways, errLeafs, errHealth error
	steps := []func(){
		func() { server.Gateways, errGateways = readGateways(ctx, monitor) },
		func() { server.Leafs, errLeafs = readLeafs(ctx, monitor) },
	}
	if server.JetStream {
		// /healthz comes before /jsz, so that a stream which is only being made shows there.
		steps = append(steps, func() { server.Health, errHealth = s.health.poll(ctx, monitor.Endpoint) }, func() { monitor.PrepareJsz(ctx) })
	}
	atOnce := 1
	if monitor.BehindLeaf() {
		atOnce = len(steps)
	}
	transport.Each(steps, atOnce, func(step func()) { step() })
	for _, err := range []error{errGateways, errLeafs, errHealth} {
		if err != nil {
			markIncomplete(err)
		}
	}
	if !server.JetStream {
		return server, nil
	}
	skipped, err := s.readStreams(ctx, monitor, server, result)
	if err != nil {
		return server, err
	}
	if len(skipped) == 0 {
		if err := s.checkNotShuttingDown(ctx, monitor, server); err != nil {
			skipped = []string{err.Error()}
		}
	}
	for _, why := range skipped {
		markIncomplete(why)
	}
	server.StreamsListed = len(skipped) == 0
	return server, nil
}

func readGateways(ctx context.Context, monitor *transport.Monitor) (unknown snapshot.Maybe[[]snapshot.Gateway], err error) {
	if monitor.Varz.Gateway.Name == "" {
		return snapshot.Known[[]snapshot.Gateway](nil), nil
	}
	var gatewayz wire.Gatewayz
	if err := transport.Fetch(ctx, monitor.Endpoint, transport.Gatewayz, transport.Query{}, &gatewayz); err != nil {
		return unknown, err
	}
	if err := cmp.Or(gatewayz.Check(), monitor.CheckID(gatewayz.ID)); err != nil {
		return unknown, err
	}
	return snapshot.Known(gatewayz.Gateways()), nil
}

// readLeafs can give the others together with an error about one.
func readLeafs(ctx context.Context, monitor *transport.Monitor) (unknown snapshot.Maybe[[]snapshot.Leaf], err error) {
	if monitor.Varz.LeafCount == 0 {
		return snapshot.Known[[]snapshot.Leaf](nil), nil
	}
	var leafz wire.Leafz
	if err := transport.Fetch(ctx, monitor.Endpoint, transport.Leafz, transport.Query{}, &leafz); err != nil {
		return unknown, err
	}
	if err := monitor.CheckID(leafz.ID); err != nil {
		return unknown, err
	}
	if why := leafz.DropLongNames(); why != nil {
		err = fmt.Errorf("skipped a leaf connection: %w", why)
	}
	return snapshot.Known(leafz.Connections(monitor.Varz)), err
}

// readStreams gives the server its streams, and says why any were left out. It asks again, with
// configs, if the cached ones do not explain the reply.
func (s *serverReader) readStreams(ctx context.Context, monitor *transport.Monitor, server *view.Server, result *reading) (skipped []string, err error) {
	warnings := &result.warnings
	var jsz *wire.Jsz
	var listed wire.Streams
	list := func(withConfig bool) (snapshot.Clock, error) {
		return monitor.ReadJsz(ctx, transport.Query{Streams: true, Config: withConfig}, func(body io.Reader) (_ *wire.Jsz, err error) {
			jsz, listed, err = wire.ReadStreams(body, monitor.ReplyLimit, result.WholeConfigs, server.Server, warnings)
			return jsz, err
		})
	}
	var clock snapshot.Clock
	needConfigs := s.configs.due(monitor.Varz, time.Now())
	if !needConfigs {
		if clock, err = list(false); err != nil {
			return nil, err
		}
		needConfigs = !s.configs.apply(listed.Replicas)
	}
	if needConfigs {
		if clock, err = list(true); err != nil {
			return nil, err
		}
		s.configs = newConfigCache(monitor.Varz, listed.Replicas, time.Now())
	}

	server.Clock, server.Accounts = clock, listed.Accounts
	server.Streams = make([]*snapshot.Stream, len(listed.Replicas))
	for i, replica := range listed.Replicas {
		replica.Clock, server.Streams[i] = clock, &replica.Stream
	}
	if !jsz.Disabled {
		jsz.AddStats(server.Server, monitor.Varz.Version, warnings)
	}
	return listed.Skipped, nil
}

// checkNotShuttingDown counts the accounts again if there are fewer streams than before. An account
// that goes while the reply is made is listed without its streams.
func (s *serverReader) checkNotShuttingDown(ctx context.Context, monitor *transport.Monitor, server *view.Server) error {
	if len(server.Streams) < s.streams {
		var after wire.Jsz
		if err := transport.Fetch(ctx, monitor.Endpoint, transport.Jsz, transport.Query{}, &after); err != nil {
			return err
		}
		if after.ID != server.ID || after.Accounts < len(server.Accounts) {
			return view.ErrAccountGone
		}
	}
	s.streams = len(server.Streams)
	return nil
}
