package topology

import (
	"sync"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// Paths knows which ways between sites are surely closed in one gather.
type Paths struct {
	finder *Finder
	// Each is true while every connection of its kind that is known is down.
	leafsDown    map[snapshot.Scope]bool
	gatewaysDown map[siteLabel]bool

	leafs      []verdict.Leaf
	reconnects map[leafAt][]*verdict.Leaf
	// Built when a link is first in trouble.
	live       func() *network
	down       func() map[leafEnd]*downLeafs
	neighbours func() map[snapshot.Site][]snapshot.Site
}

// Paths sums up the connections.
func (f *Finder) Paths(gateways []verdict.Gateway, leafs []verdict.Leaf) *Paths {
	p := &Paths{finder: f, leafsDown: map[snapshot.Scope]bool{}, gatewaysDown: map[siteLabel]bool{}, leafs: leafs}
	p.reconnects = p.fileReconnects()
	p.live = sync.OnceValue(func() *network { return f.network(f.snap.Began) })
	p.down, p.neighbours = sync.OnceValue(p.fileDownLeafs), sync.OnceValue(p.findNeighbours)
	for _, leaf := range leafs {
		noteDown(p.leafsDown, f.home(snapshot.Scope{Site: leaf.Server.Site, Account: leaf.Account}), !leaf.Connected)
	}
	for _, gateway := range gateways {
		noteDown(p.gatewaysDown, siteLabel{gateway.Server.Site, gateway.Name}, !gateway.Outbound && gateway.Inbound == 0)
	}
	// A server that is out of view may hold a connection that is up.
	whole := map[snapshot.Site]bool{}
	for _, server := range f.snap.Servers {
		site := f.root(server.Site)
		if _, seen := whole[site]; !seen {
			whole[site] = f.WholeJetStreamListed(site)
		}
		whole[site] = whole[site] && server.Leafs.Known
	}
	for scope := range p.leafsDown {
		p.leafsDown[scope] = p.leafsDown[scope] && whole[scope.Site]
	}
	return p
}

func noteDown[K comparable](all map[K]bool, key K, down bool) {
	was, seen := all[key]
	othersDown := was || !seen
	all[key] = down && othersDown
}

// Down reports whether no connection is left that could carry a link's messages. origin may be nil.
func (p *Paths) Down(copied snapshot.Scope, link *snapshot.LinkConfig, origin *snapshot.StreamKey) bool {
	if origin != nil && origin.Site == copied.Site {
		return false
	}
	if origin != nil && p.finder.SameJetStream(origin.Site, copied.Site) {
		return p.gatewaysDown[siteLabel{copied.Site, origin.Cluster}]
	}
	// With a delivery prefix, the messages may cross in another account.
	if link == nil || link.DeliverPrefix != "" {
		return false
	}
	if domain, isDomain := snapshot.DomainOf(link.ID.API); !isDomain || domain == copied.Domain {
		return false
	}
	downAtOrigin := origin != nil && p.leafsDown[p.finder.home(origin.Scope)]
	return p.leafsDown[p.finder.home(copied)] || downAtOrigin
}
