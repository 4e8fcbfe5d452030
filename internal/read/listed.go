package read

import (
	"context"
	"sync"

	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/view"
)

// listedServers tells a standalone server's account users, in the course of one read, that monitoring data
// has shown its streams. Listing them again would cost the server more than all the rest of a gather.
type listedServers struct {
	// expected has a channel for each server that the last read listed, which is closed when this one has.
	expected map[string]chan struct{}

	mu     sync.Mutex
	listed map[string]bool
}

// next begins a read.
func (l *listedServers) next() *listedServers {
	next := &listedServers{expected: map[string]chan struct{}{}, listed: map[string]bool{}}
	for id := range l.listed {
		next.expected[id] = make(chan struct{})
	}
	return next
}

func (l *listedServers) add(servers []*view.Server) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, server := range servers {
		if !server.StreamsListed || !server.Standalone || l.listed[server.ID] {
			continue
		}
		l.listed[server.ID] = true
		if arrived := l.expected[server.ID]; arrived != nil {
			close(arrived)
		}
	}
}

// await reports whether the server is listed soon enough to leave most of the time for listing it after all.
func (l *listedServers) await(ctx context.Context, id string) bool {
	if l.expected[id] == nil {
		return false
	}
	ctx, cancel := transport.PartOfTheTime(ctx, 1, 4)
	defer cancel()
	select {
	case <-l.expected[id]:
		return true
	case <-ctx.Done():
		return false
	}
}
