package read

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
)

const (
	// concurrentServers bounds the load that one gather puts on a large estate.
	concurrentServers = 8
	// discoveryPatience is the longest wait for a server that should answer.
	discoveryPatience = 2 * time.Second
	// discoveryQuiet is the wait for a server that nobody expects.
	discoveryQuiet = 50 * time.Millisecond
	// serverMemory is how long a standalone JetStream server is expected after it last answered.
	serverMemory = 24 * time.Hour
)

// systemReader reads every server that the system account reaches.
type systemReader struct {
	replyLimit int64
	clock      *clock
	monitors   map[string]*monitor
	// standalone has when each such server last answered. No meta group remembers them.
	standalone map[string]time.Time
	ghosts     ghosts
}

func (s *systemReader) read(ctx context.Context, conn *connection, user *user, result *reading) error {
	home := &systemEndpoint{conn: conn, id: conn.peer.id, replyLimit: s.replyLimit}
	active, err := home.activeServers(ctx)
	if err != nil {
		return err
	}

	var mu sync.Mutex
	var firstErr error
	var group errgroup.Group
	slots := make(chan struct{}, concurrentServers)
	monitors := map[string]*monitor{}
	var homeVarz *wireVarz
	var early []*wireVarz
	start := func(varz *wireVarz) {
		m, reachedAt := s.monitorFor(varz), ""
		endpoint := &systemEndpoint{conn: conn, user: user, id: varz.ID, replyLimit: s.replyLimit, varz: varz, estateSize: active}
		if serverBehindLeaf(varz, homeVarz) {
			endpoint.leafLimit = min(homeVarz.MaxPayload, varz.MaxPayload)
		}
		m.endpoint = endpoint
		monitors[varz.ID] = m
		if varz.ID == home.id {
			reachedAt = conn.peer.host
		}
		group.Go(func() error {
			slots <- struct{}{}
			defer func() { <-slots }()
			server, err := m.read(ctx, varz, reachedAt, &result.findings)
			mu.Lock()
			defer mu.Unlock()
			result.servers = append(result.servers, server)
			if err != nil {
				result.miss("server %q: %v", server.server.Label, err)
				if errors.Is(err, errDenied) {
					firstErr = err
				}
			}
			return nil
		})
	}
	// Whether a server is behind a leaf is judged against the connected one, so that goes first.
	err = s.discover(ctx, home, max(active-s.ghosts.count, len(s.monitors)), func(varz *wireVarz) {
		if early = append(early, varz); varz.ID == home.id {
			homeVarz = varz
		}
		if homeVarz != nil {
			for _, waiting := range early {
				start(waiting)
			}
			early = nil
		}
	})
	_ = group.Wait() // The goroutines report through result.
	if err == nil && homeVarz == nil {
		err = errNoReply
	}
	if err != nil {
		return fmt.Errorf("varz: %w", err)
	}
	s.monitors = monitors
	s.ghosts.update(result.servers, homeVarz, active)
	s.expect(result, active-s.ghosts.count)
	return firstErr
}

func (s *systemReader) monitorFor(varz *wireVarz) *monitor {
	if m := s.monitors[varz.ID]; m != nil {
		return m
	}
	return &monitor{replyLimit: s.replyLimit, clock: s.clock}
}

// discover calls found with each server's varz, until all that are expected have answered.
func (s *systemReader) discover(ctx context.Context, home *systemEndpoint, expected int, found func(*wireVarz)) error {
	patience := discoveryPatience
	if deadline, set := ctx.Deadline(); set {
		patience = min(patience, time.Until(deadline)/2)
	}
	giveUp := time.Now().Add(patience)
	seen := map[string]bool{}
	wait := func() time.Duration {
		if len(seen) >= expected && seen[home.id] {
			return discoveryQuiet
		}
		return time.Until(giveUp)
	}
	return home.conn.requestMany(ctx, home.message(everyServer, "VARZ", nil), wait, func(reply *nats.Msg) bool {
		var varz wireVarz
		if data, err := home.unwrap(reply); err == nil && decode(data, &varz) == nil && varz.check() == nil && !seen[varz.ID] {
			seen[varz.ID] = true
			found(&varz)
		}
		return true
	})
}

// expect counts the servers that should have answered, and notes those that did not.
func (s *systemReader) expect(result *reading, active int) {
	if s.standalone == nil {
		s.standalone = map[string]time.Time{}
	}
	now := time.Now()
	clusters := map[string]bool{}
	members, metaSize := map[string]int{}, map[string]int{}
	for _, reading := range result.servers {
		server := reading.server
		clusters[server.Site.Cluster] = true
		if server.JetStream && server.Standalone {
			s.standalone[server.Label] = now
		} else if server.JetStream {
			members[server.Site.Domain]++
			metaSize[server.Site.Domain] = max(metaSize[server.Site.Domain], server.MetaSize)
		}
	}

	var silent []string
	for _, reading := range result.servers {
		for _, name := range reading.server.GatewayNames {
			if !clusters[name] {
				clusters[name], silent = true, append(silent, fmt.Sprintf("cluster %q", name))
			}
		}
	}
	var fromMeta int
	for domain, size := range metaSize {
		fromMeta += max(size-members[domain], 0)
	}
	absent := max(fromMeta, len(silent))
	for label, answered := range s.standalone {
		if now.Sub(answered) > serverMemory {
			delete(s.standalone, label)
		} else if !answered.Equal(now) {
			absent, silent = absent+1, append(silent, fmt.Sprintf("server %q", label))
		}
	}

	seen := len(result.servers)
	if result.expected = max(active, seen+absent); seen < result.expected {
		note := result.miss
		if result.expected == seen+fromMeta {
			note = result.missNamed
		}
		note("only %d of %d servers answered", seen, result.expected)
	}
	slices.Sort(silent)
	for _, name := range silent {
		result.miss("%s did not answer", name)
	}
}
