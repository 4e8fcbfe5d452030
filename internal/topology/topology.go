// Package topology works out which stream a link pulls from, and when a stream that is out of view is
// forgotten. It remembers how sites are joined, because a cut hides exactly that.
package topology

import (
	"maps"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// Map is what is known of how sites and accounts are joined. Each entry has when it was last seen.
type Map struct {
	// sameJetStream pairs sites under one meta group.
	sameJetStream map[[2]snapshot.Site]snapshot.Instant
	leafs         map[leafEnd]snapshot.Instant
	// routes has where an account user's requests through a prefix ended up.
	routes map[route]snapshot.Instant
	// shown has the targets that have shown each site.
	shown map[siteTarget]snapshot.Instant
	// offlineFor says how long a domain may be away.
	offlineFor func(domain string) time.Duration
}

type route struct {
	From snapshot.Scope
	API  string
	To   snapshot.Scope
}

// NewMap knows nothing.
func NewMap(offlineFor func(domain string) time.Duration) *Map {
	return &Map{
		offlineFor:    offlineFor,
		sameJetStream: map[[2]snapshot.Site]snapshot.Instant{}, leafs: map[leafEnd]snapshot.Instant{},
		routes: map[route]snapshot.Instant{}, shown: map[siteTarget]snapshot.Instant{},
	}
}

// Learn takes in one snapshot, and returns a Finder for it.
func (m *Map) Learn(snap *snapshot.Snapshot) *Finder {
	for _, server := range snap.Servers {
		for _, name := range server.OtherClusters() {
			m.sameJetStream[[2]snapshot.Site{server.Site, {Domain: server.Site.Domain, Cluster: name}}] = snap.Began
		}
	}
	untraced := m.learnLeafs(snap)
	for _, listing := range snap.Listings {
		for _, scope := range listing.Scopes {
			m.sameJetStream[[2]snapshot.Site{listing.Scopes[0].Site, scope.Site}] = snap.Began
			if listing.API != snapshot.LocalAPI {
				m.routes[route{listing.From, listing.API, scope}] = snap.Began
			}
		}
	}
	deleteExpired(m.sameJetStream, snap.Began)
	deleteExpired(m.leafs, snap.Began)
	deleteExpired(m.routes, snap.Began)
	return newFinder(m, snap, untraced, m.learnTargets(snap))
}

func deleteExpired[K comparable](seen map[K]snapshot.Instant, now snapshot.Instant) {
	maps.DeleteFunc(seen, func(_ K, at snapshot.Instant) bool { return HasExpired(at, now) })
}
