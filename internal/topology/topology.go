// Package topology works out which stream a link pulls from. It remembers how sites are joined,
// because a cut hides exactly that.
package topology

import (
	"maps"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// ForgetAfter is how long something that is out of view is still expected.
const ForgetAfter = 24 * time.Hour

// Map is what is known of how sites and accounts are joined. The zero Map knows nothing.
type Map struct {
	// sameJetStream pairs sites under one meta group.
	sameJetStream map[[2]snapshot.Site]snapshot.Instant
	leafs         map[leafEnd]snapshot.Instant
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
		*m = Map{map[[2]snapshot.Site]snapshot.Instant{}, map[leafEnd]snapshot.Instant{}, map[route]snapshot.Instant{}}
	}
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
	forget(m.sameJetStream, snap.Began)
	forget(m.leafs, snap.Began)
	forget(m.routes, snap.Began)
	return newFinder(m, snap, untraced)
}

func forget[K comparable](seen map[K]snapshot.Instant, now snapshot.Instant) {
	maps.DeleteFunc(seen, func(_ K, at snapshot.Instant) bool { return now.Since(at) > ForgetAfter })
}
