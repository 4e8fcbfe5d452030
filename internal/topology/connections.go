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
}

type serverHistory struct {
	seen snapshot.Instant
	// gateways has when each went missing, or 0 while it is connected.
	gateways map[string]snapshot.Instant
	leafs    map[leafKey]leafHistory

	slowConsumers         snapshot.Maybe[int64]
	slowAt                snapshot.Instant
	apiTotal, apiInflight snapshot.Maybe[int64]
	// apiMoves is true if the API queue was seen to work or to grow since the gather before.
	apiMoves bool
}

type leafHistory struct {
	// expected is when it was last connected or configured.
	expected snapshot.Instant
	verdict.LeafPast
}

type leafKey struct{ account, remote string }

// Observe judges every gateway and leaf that is connected or expected.
func (c *Connections) Observe(snap *snapshot.Snapshot, missingAfter time.Duration) (gateways []verdict.Gateway, leafs []verdict.Leaf) {
	if c.servers == nil {
		c.servers = map[siteLabel]*serverHistory{}
	}
	type siteLeaf struct {
		site snapshot.Site
		leafKey
	}
	connected, siteOf := map[siteLeaf]bool{}, map[string]snapshot.Site{}
	for _, server := range snap.Servers {
		siteOf[server.Name] = server.Site
		for _, leaf := range server.Leafs.Value {
			connected[siteLeaf{server.Site, leafKey{leaf.Account, leaf.Label}}] = true
		}
	}
	for _, server := range snap.Servers {
		key := siteLabel{server.Site, server.Label}
		history := c.servers[key]
		if history == nil {
			history = &serverHistory{gateways: map[string]snapshot.Instant{}, leafs: map[leafKey]leafHistory{}}
			c.servers[key] = history
		}
		history.readAPI(server, snap.Began.Since(history.seen))
		history.seen = snap.Began
		history.readSlowConsumers(server)
		if server.Gateways.Known {
			gateways = append(gateways, history.readGateways(server, missingAfter)...)
		}
		if server.Leafs.Known {
			leafs = append(leafs, history.readLeafs(server, siteOf, func(key leafKey) bool { return connected[siteLeaf{server.Site, key}] })...)
		}
	}
	for key, history := range c.servers {
		if snap.Began.Since(history.seen) > ForgetAfter {
			delete(c.servers, key)
		}
	}
	return gateways, leafs
}

func (h *serverHistory) readSlowConsumers(server *snapshot.Server) {
	count := server.Stats.SlowGateways
	count.Value += server.Stats.SlowLeafs.Value + server.Stats.SlowRoutes.Value
	if h.slowConsumers.Known && count.Value > h.slowConsumers.Value {
		h.slowAt = h.seen
	}
	h.slowConsumers = count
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
	return history != nil && history.slowAt.Known() && history.seen.Since(history.slowAt) < slowConsumerMemory
}

func (h *serverHistory) readGateways(server *snapshot.Server, missingAfter time.Duration) []verdict.Gateway {
	live := map[string]snapshot.Gateway{}
	for _, name := range server.GatewayNames {
		live[name] = snapshot.Gateway{Name: name}
	}
	for name, since := range h.gateways {
		// One that was only discovered may have been taken out of service.
		if h.seen.Since(since) <= ForgetAfter {
			live[name] = snapshot.Gateway{Name: name}
		}
	}
	for _, gateway := range server.Gateways.Value {
		live[gateway.Name] = gateway
	}

	missing := make(map[string]snapshot.Instant, len(live))
	all := make([]verdict.Gateway, 0, len(live))
	for name, gateway := range live {
		judged := verdict.Gateway{Server: server, Gateway: gateway}
		missing[name] = 0
		if !gateway.Outbound {
			missing[name] = snapshot.Earlier(h.gateways[name], h.seen)
			judged.Missing, judged.Severity = h.seen.Since(missing[name]), verdict.Unknown
			if judged.Missing >= missingAfter {
				judged.Severity = verdict.Critical
			}
		}
		all = append(all, judged)
	}
	h.gateways = missing
	slices.SortFunc(all, func(a, b verdict.Gateway) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func (h *serverHistory) readLeafs(server *snapshot.Server, siteOf map[string]snapshot.Site, connectedAtSite func(leafKey) bool) []verdict.Leaf {
	live := map[leafKey]verdict.Leaf{}
	for _, remote := range server.LeafRemotes {
		live[leafKey{remote.Account, remote.Label}] = verdict.Leaf{Dialled: true}
	}
	for _, leaf := range server.Leafs.Value {
		key := leafKey{leaf.Account, leaf.Label}
		sum := live[key]
		sum.Connected, sum.RTT = true, sum.RTT.Or(leaf.RTT)
		sum.InBytes, sum.OutBytes = sum.InBytes+leaf.InBytes, sum.OutBytes+leaf.OutBytes
		if far, inView := siteOf[leaf.Peer]; inView {
			sum.Far = snapshot.Known(far)
		}
		live[key] = sum
	}
	for key, leaf := range live {
		past := h.leafs[key].LeafPast
		if leaf.Connected {
			past = verdict.LeafPast{Far: leaf.Far.Or(past.Far), WasConnected: true}
		}
		h.leafs[key] = leafHistory{h.seen, past}
	}

	all := make([]verdict.Leaf, 0, len(h.leafs))
	for key, history := range h.leafs {
		leaf, expected := live[key]
		// A leaf may reconnect to any server of its hub.
		if !expected && (connectedAtSite(key) || h.seen.Since(history.expected) > ForgetAfter) {
			delete(h.leafs, key)
			continue
		}
		if !leaf.Connected && !history.DownSince.Known() {
			history.DownSince = h.seen
			h.leafs[key] = history
		}
		leaf.Server, leaf.Account, leaf.Remote, leaf.LeafPast = server, key.account, key.remote, history.LeafPast
		all = append(all, leaf)
	}
	slices.SortFunc(all, func(a, b verdict.Leaf) int {
		return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Remote, b.Remote))
	})
	return all
}
