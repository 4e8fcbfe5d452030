package read

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/view"
	"github.com/natslag/natslag/internal/wire"
)

// concurrentServers bounds the load that one gather puts on a large estate. A server behind a leaf has a slow link
// of its own and a small reply, so it does not wait its turn.
const concurrentServers = 8

// systemReader reads every server that the system account reaches.
type systemReader struct {
	options Options
	// servers has those that answered last time, by id.
	servers map[string]*serverReader
}

func (s *systemReader) read(ctx context.Context, conn *transport.Conn, result *reading) (err error) {
	result.Kind = view.System
	if result.ActiveServers, err = conn.ActiveServers(ctx); err != nil {
		return err
	}

	var mu sync.Mutex
	var denied error
	var group sync.WaitGroup
	slots := make(chan struct{}, concurrentServers)
	answered := map[string]*serverReader{}
	expected := max(result.ActiveServers-result.StaleServerIDs(result.Target), len(s.servers))
	// Each server is read as soon as it answers, so that waiting for an absent one costs the others no time.
	err = conn.Discover(ctx, expected, s.options.ReplyLimit, func(varz, home *wire.Varz) {
		reader := cmp.Or(s.servers[varz.ID], &serverReader{})
		answered[varz.ID] = reader
		monitor := &transport.Monitor{
			Endpoint: transport.NewSystem(conn, varz, home, result.ActiveServers, s.options.ReplyLimit),
			Varz:     varz, Clock: s.options.Clock, ReplyLimit: s.options.ReplyLimit,
		}
		group.Go(func() {
			if !monitor.BehindLeaf() {
				slots <- struct{}{}
				defer func() { <-slots }()
			}
			server, err := readServer(ctx, reader, monitor, conn.Peer, result)
			mu.Lock()
			defer mu.Unlock()
			result.Servers = append(result.Servers, server)
			if errors.Is(err, transport.ErrDenied) {
				denied = err
			}
		})
	})
	group.Wait()
	if err != nil {
		return fmt.Errorf("varz: %w", err)
	}
	s.servers = answered
	return denied
}

func readServer(ctx context.Context, reader *serverReader, monitor *transport.Monitor, home transport.Peer, result *reading) (*view.Server, error) {
	var host, address string
	if monitor.Varz.ID == home.ID {
		host, address = home.Host, net.JoinHostPort(home.Host, home.Port)
	}
	server, err := reader.read(ctx, monitor, host, result)
	server.DialledAt = address
	if err != nil {
		result.markIncomplete("server %q: %v", server.Label, err)
	}
	return server, err
}
