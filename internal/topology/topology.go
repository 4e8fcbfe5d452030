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
	// SameJetStream pairs sites under one meta group.
	SameJetStream map[[2]snapshot.Site]snapshot.Instant
	Leafs         map[leafEnd]snapshot.Instant
	// Routes has where an account user's requests through a prefix ended up.
	Routes map[route]snapshot.Instant
}

type route struct {
	From snapshot.Scope
	API  string
	To   snapshot.Scope
}

// Learn takes in one snapshot, and returns a Finder for it.
func (m *Map) Learn(snap *snapshot.Snapshot) *Finder {
	m.SameJetStream, m.Leafs, m.Routes = orEmpty(m.SameJetStream), orEmpty(m.Leafs), orEmpty(m.Routes)
	for _, server := range snap.Servers {
		for _, name := range server.OtherClusters() {
			m.SameJetStream[[2]snapshot.Site{server.Site, {Domain: server.Site.Domain, Cluster: name}}] = snap.Began
		}
	}
	untraced := m.learnLeafs(snap)
	for _, listing := range snap.Listings {
		for _, scope := range listing.Scopes {
			m.SameJetStream[[2]snapshot.Site{listing.Scopes[0].Site, scope.Site}] = snap.Began
			if listing.API != snapshot.LocalAPI {
				m.Routes[route{listing.From, listing.API, scope}] = snap.Began
			}
		}
	}
	forget(m.SameJetStream, snap.Began)
	forget(m.Leafs, snap.Began)
	forget(m.Routes, snap.Began)
	return newFinder(m, snap, untraced)
}

func orEmpty[K comparable, V any](m map[K]V) map[K]V {
	if m == nil {
		return map[K]V{}
	}
	return m
}

func forget[K comparable](seen map[K]snapshot.Instant, now snapshot.Instant) {
	maps.DeleteFunc(seen, func(_ K, at snapshot.Instant) bool { return now.Since(at) > ForgetAfter })
}
