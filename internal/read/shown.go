package read

import (
	"context"
	"sync"
	"time"
)

// shownServers passes the streams that monitoring data shows of a standalone server to that server's account
// users, in the course of one read. Listing them again would cost it more than all the rest of a gather.
type shownServers struct {
	mu   sync.Mutex
	byID map[string]*shownServer
}

type shownServer struct {
	// arrived is closed once streams is set.
	arrived chan struct{}
	streams []*streamRow
	listed  bool
}

// next begins a read, which expects the servers that this one has shown.
func (s *shownServers) next() *shownServers {
	next := &shownServers{byID: map[string]*shownServer{}}
	for id, server := range s.byID {
		if server.listed {
			next.byID[id] = &shownServer{arrived: make(chan struct{})}
		}
	}
	return next
}

func (s *shownServers) add(servers []*serverReading) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, one := range servers {
		if !one.server.StreamsListed || !one.server.Standalone {
			continue
		}
		if s.byID[one.server.ID] == nil {
			s.byID[one.server.ID] = &shownServer{arrived: make(chan struct{})}
		}
		if shown := s.byID[one.server.ID]; !shown.listed {
			shown.streams, shown.listed = one.streams, true
			close(shown.arrived)
		}
	}
}

// await gives all of a server's streams, sorted. It leaves most of the time for listing them after all.
func (s *shownServers) await(ctx context.Context, id string) (_ []*streamRow, shown bool) {
	s.mu.Lock()
	server := s.byID[id]
	s.mu.Unlock()
	if server == nil {
		return nil, false
	}
	ctx, cancel := partOfTheTime(ctx, 1, 4)
	defer cancel()
	select {
	case <-server.arrived:
		return server.streams, true
	case <-ctx.Done():
		return nil, false
	}
}

// partOfTheTime ends after a fraction of the time that ctx has left.
func partOfTheTime(ctx context.Context, parts, of time.Duration) (context.Context, context.CancelFunc) {
	if deadline, set := ctx.Deadline(); set {
		return context.WithTimeout(ctx, time.Until(deadline)*parts/of)
	}
	return context.WithCancel(ctx)
}
