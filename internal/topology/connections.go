package topology

import (
	"cmp"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// slowConsumerMemory is how long a slow consumer between servers counts as a cause.
const slowConsumerMemory = 2 * time.Minute

// Connections remembers each server's gateways and leafs, because one that is down is not listed.
type Connections struct {
	servers map[siteLabel]*serverHistory
	// sharedNames has the server names that are in use at two sites.
	sharedNames map[string]bool
}

// NewConnections knows of none.
func NewConnections() *Connections { return &Connections{servers: map[siteLabel]*serverHistory{}} }

type serverHistory struct {
	Seen snapshot.Instant
	// Gateways has when each went missing, or 0 while it is connected.
	Gateways map[string]snapshot.Instant
	Leafs    map[leafKey]leafHistory

	// received has the bytes from each other cluster.
	received map[string]steadyCount

	slowConsumers, staleLeafs risingCount
	apiTotal, apiInflight     snapshot.Maybe[int64]
	// apiMoves is true if the API queue was seen to work or to grow since the gather before.
	apiMoves bool
}

// risingCount is one of a server's counters, with when it last rose.
type risingCount struct {
	count  snapshot.Maybe[int64]
	roseAt snapshot.Instant
}

func (r risingCount) next(count snapshot.Maybe[int64], now snapshot.Instant) risingCount {
	if r.count.Known && count.Value > r.count.Value {
		r.roseAt = now
	}
	r.count = count
	return r
}

func (r risingCount) roseWithin(span time.Duration, now snapshot.Instant) bool {
	return r.roseAt.Known() && now.Since(r.roseAt) < span
}

// steadyCount is a counter, with when it was first seen at that value.
type steadyCount struct {
	count int64
	since snapshot.Instant
}

func (s steadyCount) next(count int64, now snapshot.Instant) steadyCount {
	if s.since.Known() && count == s.count {
		return s
	}
	return steadyCount{count, now}
}

type leafHistory struct {
	// Expected is when it was last connected or configured.
	Expected snapshot.Instant
	verdict.LeafPast
	// last is the connection at the gather before, if there was just one. seenDownFor runs to that gather too.
	last        snapshot.Maybe[leafConnection]
	seenDownFor time.Duration
}

type leafConnection struct {
	socket snapshot.Socket
	bytes  int64
}

// backAfter tells a reconnect by a gap, by another socket, or by a count of bytes that has started again.
func (h *leafHistory) backAfter(now snapshot.Maybe[leafConnection]) snapshot.Maybe[time.Duration] {
	wasDown := h.WasConnected && h.DownSince.Known()
	replaced := now.Value.socket != h.last.Value.socket || now.Value.bytes < h.last.Value.bytes
	reconnected := h.last.Known && now.Known && replaced
	return snapshot.Maybe[time.Duration]{Value: h.seenDownFor, Known: wasDown || reconnected}
}

type leafKey struct{ Account, Remote string }

// Observe judges every gateway and leaf that is connected or expected.
func (c *Connections) Observe(snap *snapshot.Snapshot, missingAfter time.Duration) (gateways []verdict.Gateway, leafs []verdict.Leaf) {
	type siteLeaf struct {
		site snapshot.Site
		leafKey
	}
	connected, siteOf := map[siteLeaf]bool{}, map[string]snapshot.Site{}
	c.sharedNames = map[string]bool{}
	for _, server := range snap.Servers {
		if _, taken := siteOf[server.Name]; taken {
			c.sharedNames[server.Name] = true
		}
		siteOf[server.Name] = server.Site
		for _, leaf := range server.Leafs.Value {
			connected[siteLeaf{server.Site, leafKey{leaf.Account, leaf.Label}}] = true
		}
	}
	for _, server := range snap.Servers {
		key := siteLabel{server.Site, server.Label}
		history := c.servers[key]
		if history == nil {
			history = &serverHistory{Leafs: map[leafKey]leafHistory{}}
			c.servers[key] = history
		}
		history.readAPI(server, snap.Began.Since(history.Seen))
		history.Seen = snap.Began
		history.readCounters(server)
		if server.Gateways.Known {
			gateways = append(gateways, history.readGateways(server, missingAfter)...)
		}
		if server.Leafs.Known {
			leafs = append(leafs, history.readLeafs(server, siteOf, func(key leafKey) bool { return connected[siteLeaf{server.Site, key}] })...)
		}
	}
	for key, history := range c.servers {
		if HasExpired(history.Seen, snap.Began) {
			delete(c.servers, key)
		}
	}
	return gateways, leafs
}

func (h *serverHistory) readCounters(server *snapshot.Server) {
	slow := server.Stats.SlowGateways
	slow.Value += server.Stats.SlowLeafs.Value + server.Stats.SlowRoutes.Value
	h.slowConsumers, h.staleLeafs = h.slowConsumers.next(slow, h.Seen), h.staleLeafs.next(server.Stats.StaleLeafs, h.Seen)
}

// readAPI tells a busy server from an idle one whose inflight count is stuck, as it can be on 2.10.
func (h *serverHistory) readAPI(server *snapshot.Server, elapsed time.Duration) {
	const busyPerSecond = 50
	total, inflight := server.Stats.APITotal, server.Stats.APIInflight
	served, change := total.Value-h.apiTotal.Value, inflight.Value-h.apiInflight.Value
	h.apiMoves = h.apiTotal.Known && float64(served) > busyPerSecond*elapsed.Seconds() || h.apiInflight.Known && 10*change > inflight.Value
	h.apiTotal, h.apiInflight = total, inflight
}

// APIMoves reports whether the server's count of API requests in flight stands for real ones.
func (c *Connections) APIMoves(server *snapshot.Server) bool {
	history := c.servers[siteLabel{server.Site, server.Label}]
	return history != nil && history.apiMoves
}

// SlowRecently reports whether the server has lately had a slow consumer towards another server.
func (c *Connections) SlowRecently(server *snapshot.Server) bool {
	history := c.servers[siteLabel{server.Site, server.Label}]
	return history != nil && history.slowConsumers.roseWithin(slowConsumerMemory, history.Seen)
}

// StaleLeafWithin reports whether the server has closed a leaf connection for unanswered pings in that time. Servers tell it from 2.12.
func (c *Connections) StaleLeafWithin(server *snapshot.Server, span time.Duration) bool {
	history := c.servers[siteLabel{server.Site, server.Label}]
	return history != nil && history.staleLeafs.roseWithin(span, history.Seen)
}

// SharesName reports whether another server in view has the same name.
func (c *Connections) SharesName(server *snapshot.Server) bool { return c.sharedNames[server.Name] }

func (h *serverHistory) readGateways(server *snapshot.Server, missingAfter time.Duration) []verdict.Gateway {
	live := map[string]snapshot.Gateway{}
	for _, name := range server.GatewayNames {
		live[name] = snapshot.Gateway{Name: name}
	}
	for name, since := range h.Gateways {
		// One that was only discovered may have been taken out of service.
		if !HasExpired(since, h.Seen) {
			live[name] = snapshot.Gateway{Name: name}
		}
	}
	for _, gateway := range server.Gateways.Value {
		live[gateway.Name] = gateway
	}

	missing := make(map[string]snapshot.Instant, len(live))
	received := make(map[string]steadyCount, len(live))
	all := make([]verdict.Gateway, 0, len(live))
	for name, gateway := range live {
		received[name] = h.received[name].next(gateway.InBytes, h.Seen)
		judged := verdict.Gateway{Server: server, Gateway: gateway, Silent: h.Seen.Since(received[name].since)}
		missing[name] = 0
		if !gateway.Outbound {
			missing[name] = snapshot.Earlier(h.Gateways[name], h.Seen)
			judged.Missing, judged.Severity = h.Seen.Since(missing[name]), verdict.Unknown
			if judged.Missing >= missingAfter {
				judged.Severity = verdict.Critical
			}
		}
		all = append(all, judged)
	}
	h.Gateways, h.received = missing, received
	slices.SortFunc(all, func(a, b verdict.Gateway) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func (h *serverHistory) readLeafs(server *snapshot.Server, siteOf map[string]snapshot.Site, connectedAtSite func(leafKey) bool) []verdict.Leaf {
	live, only := map[leafKey]verdict.Leaf{}, map[leafKey]snapshot.Maybe[leafConnection]{}
	for _, remote := range server.LeafRemotes {
		live[leafKey{remote.Account, remote.Label}] = verdict.Leaf{Dialled: true}
	}
	for _, leaf := range server.Leafs.Value {
		key := leafKey{leaf.Account, leaf.Label}
		sum := live[key]
		only[key] = snapshot.Maybe[leafConnection]{Value: leafConnection{leaf.Socket, leaf.InBytes + leaf.OutBytes}, Known: !sum.Connected}
		sum.Connected, sum.RTT = true, sum.RTT.Or(leaf.RTT)
		sum.InBytes, sum.OutBytes = sum.InBytes+leaf.InBytes, sum.OutBytes+leaf.OutBytes
		if far, inView := siteOf[leaf.Peer]; inView {
			sum.Far = snapshot.Known(far)
		}
		live[key] = sum
	}
	for key, leaf := range live {
		history := h.Leafs[key]
		if leaf.Connected {
			leaf.BackAfter = history.backAfter(only[key])
			history = leafHistory{LeafPast: verdict.LeafPast{Far: leaf.Far.Or(history.Far), WasConnected: true}, last: only[key]}
		}
		history.Expected = h.Seen
		h.Leafs[key], live[key] = history, leaf
	}

	all := make([]verdict.Leaf, 0, len(h.Leafs))
	for key, history := range h.Leafs {
		leaf, expected := live[key]
		// A leaf may reconnect to any server of its hub.
		over := connectedAtSite(key) || HasExpired(history.Expected, h.Seen)
		if over && !expected {
			delete(h.Leafs, key)
			continue
		}
		if !leaf.Connected {
			history.DownSince = snapshot.Earlier(history.DownSince, h.Seen)
			history.seenDownFor = h.Seen.Since(history.DownSince)
			h.Leafs[key] = history
		}
		leaf.Server, leaf.Account, leaf.Remote, leaf.LeafPast = server, key.Account, key.Remote, history.LeafPast
		all = append(all, leaf)
	}
	slices.SortFunc(all, func(a, b verdict.Leaf) int {
		return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Remote, b.Remote))
	})
	return all
}
