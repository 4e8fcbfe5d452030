package freshness

import (
	"cmp"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// slowConsumerMemory is how long a slow consumer between servers counts as a cause.
const slowConsumerMemory = 2 * time.Minute

// connections remembers each server's gateways and leafs, because one that is down is not listed.
type connections struct {
	servers map[siteLabel]*serverHistory
}

type serverHistory struct {
	seen time.Time
	// gateways has when each went missing, or the zero time while it is connected.
	gateways map[string]time.Time
	// leafs has when each was last connected or configured.
	leafs map[leafKey]time.Time

	slowConsumers snapshot.Maybe[int64]
	slowAt        time.Time
}

type leafKey struct{ account, remote string }

func (c *connections) observe(snap *snapshot.Snapshot, missingAfter time.Duration) (gateways []Gateway, leafs []Leaf) {
	if c.servers == nil {
		c.servers = map[siteLabel]*serverHistory{}
	}
	type siteLeaf struct {
		site snapshot.Site
		leafKey
	}
	connected := map[siteLeaf]bool{}
	for _, server := range snap.Servers {
		for _, leaf := range server.Leafs.Value {
			connected[siteLeaf{server.Site, leafKey{leaf.Account, leaf.Label}}] = true
		}
	}
	for _, server := range snap.Servers {
		key := siteLabel{server.Site, server.Label}
		history := c.servers[key]
		if history == nil {
			history = &serverHistory{gateways: map[string]time.Time{}, leafs: map[leafKey]time.Time{}}
			c.servers[key] = history
		}
		history.seen = snap.Began
		history.readSlowConsumers(server)
		if server.Gateways.Known {
			gateways = append(gateways, history.readGateways(server, missingAfter)...)
		}
		if server.Leafs.Known {
			leafs = append(leafs, history.readLeafs(server, func(key leafKey) bool { return connected[siteLeaf{server.Site, key}] })...)
		}
	}
	for key, history := range c.servers {
		if age(snap.Began, history.seen) > forgetAfter {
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

func (c *connections) slowRecently(server *snapshot.Server) bool {
	history := c.servers[siteLabel{server.Site, server.Label}]
	return history != nil && !history.slowAt.IsZero() && age(history.seen, history.slowAt) < slowConsumerMemory
}

func (h *serverHistory) readGateways(server *snapshot.Server, missingAfter time.Duration) []Gateway {
	live := map[string]snapshot.Gateway{}
	for _, name := range server.GatewayNames {
		live[name] = snapshot.Gateway{Name: name}
	}
	for name, since := range h.gateways {
		// One that was only discovered may have been taken out of service.
		if age(h.seen, since) <= forgetAfter {
			live[name] = snapshot.Gateway{Name: name}
		}
	}
	for _, gateway := range server.Gateways.Value {
		live[gateway.Name] = gateway
	}

	missing := make(map[string]time.Time, len(live))
	all := make([]Gateway, 0, len(live))
	for name, gateway := range live {
		judged := Gateway{Server: server, Gateway: gateway}
		missing[name] = time.Time{}
		if !gateway.Outbound {
			missing[name] = earlier(h.gateways[name], h.seen)
			judged.Missing, judged.Severity = age(h.seen, missing[name]), Unknown
			if judged.Missing >= missingAfter {
				judged.Severity = Critical
			}
		}
		all = append(all, judged)
	}
	h.gateways = missing
	slices.SortFunc(all, func(a, b Gateway) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func (h *serverHistory) readLeafs(server *snapshot.Server, connectedAtSite func(leafKey) bool) []Leaf {
	live := map[leafKey]Leaf{}
	for _, remote := range server.LeafRemotes {
		live[leafKey{remote.Account, remote.Label}] = Leaf{}
	}
	for _, leaf := range server.Leafs.Value {
		key := leafKey{leaf.Account, leaf.Label}
		sum := live[key]
		sum.Connected, sum.RTT = true, firstKnown(sum.RTT, leaf.RTT)
		sum.InBytes, sum.OutBytes = sum.InBytes+leaf.InBytes, sum.OutBytes+leaf.OutBytes
		live[key] = sum
	}
	for key := range live {
		h.leafs[key] = h.seen
	}

	all := make([]Leaf, 0, len(h.leafs))
	for key, seen := range h.leafs {
		leaf, expected := live[key]
		// A leaf may reconnect to any server of its hub.
		if !expected && (connectedAtSite(key) || age(h.seen, seen) > forgetAfter) {
			delete(h.leafs, key)
			continue
		}
		leaf.Server, leaf.Account, leaf.Remote = server, key.account, key.remote
		all = append(all, leaf)
	}
	slices.SortFunc(all, func(a, b Leaf) int { return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Remote, b.Remote)) })
	return all
}
