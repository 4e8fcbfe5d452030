// Package topology works out which stream a link pulls from. It remembers how sites are joined,
// because a cut hides exactly that.
package topology

import (
	"maps"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// ForgetAfter is how long something that is out of view is still expected.
const ForgetAfter = 24 * time.Hour

// Map is what is known of how sites and accounts are joined. The zero Map knows nothing.
type Map struct {
	// sameJetStream pairs sites under one meta group.
	sameJetStream map[[2]snapshot.Site]snapshot.Instant
	// leafs pairs accounts that a leaf connection may join.
	leafs map[[2]snapshot.Scope]snapshot.Instant
	// routes has where an account user's requests through a prefix ended up.
	routes map[route]snapshot.Instant
}

type route struct {
	from snapshot.Scope
	api  string
	to   snapshot.Scope
}

// Learn takes in one snapshot, and returns a Finder for it.
func (m *Map) Learn(snap *snapshot.Snapshot) *Finder {
	if m.routes == nil {
		*m = Map{map[[2]snapshot.Site]snapshot.Instant{}, map[[2]snapshot.Scope]snapshot.Instant{}, map[route]snapshot.Instant{}}
	}
	byName := map[string][]*snapshot.Server{}
	for _, server := range snap.Servers {
		byName[server.Name] = append(byName[server.Name], server)
	}
	for _, server := range snap.Servers {
		m.learnGateways(server, snap.Began)
		m.learnLeafs(server, byName, snap.Began)
	}
	for _, listing := range snap.Listings {
		for _, scope := range listing.Scopes {
			m.sameJetStream[[2]snapshot.Site{listing.Scopes[0].Site, scope.Site}] = snap.Began
			if listing.API != snapshot.LocalAPI {
				m.routes[route{listing.From, listing.API, scope}] = snap.Began
			}
		}
	}
	forget(m.sameJetStream, snap.Began)
	forget(m.leafs, snap.Began)
	forget(m.routes, snap.Began)
	return newFinder(m, snap, byName)
}

func forget[K comparable](seen map[K]snapshot.Instant, now snapshot.Instant) {
	maps.DeleteFunc(seen, func(_ K, at snapshot.Instant) bool { return now.Since(at) > ForgetAfter })
}

func (m *Map) learnGateways(server *snapshot.Server, now snapshot.Instant) {
	names := slices.Clone(server.GatewayNames)
	for _, gateway := range server.Gateways.Value {
		names = append(names, gateway.Name)
	}
	for _, name := range names {
		m.sameJetStream[[2]snapshot.Site{server.Site, {Domain: server.Site.Domain, Cluster: name}}] = now
	}
}

// learnLeafs needs both ends of a connection, since each end names only its own account.
func (m *Map) learnLeafs(server *snapshot.Server, byName map[string][]*snapshot.Server, now snapshot.Instant) {
	for _, leaf := range server.Leafs.Value {
		for _, peer := range byName[leaf.Peer] {
			for _, back := range peer.Leafs.Value {
				if peer == server || back.Peer != server.Name {
					continue
				}
				m.leafs[[2]snapshot.Scope{{Site: server.Site, Account: leaf.Account}, {Site: peer.Site, Account: back.Account}}] = now
				// A leaf that shares the hub's system account and domain extends its JetStream.
				if server.Site.Domain == peer.Site.Domain && server.MetaLeader != "" && server.MetaLeader == peer.MetaLeader &&
					len(byName[server.MetaLeader]) <= 1 {
					m.sameJetStream[[2]snapshot.Site{server.Site, peer.Site}] = now
				}
			}
		}
	}
}
