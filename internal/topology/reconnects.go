package topology

import (
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// leafAt is a server's leaf connections for one account. One that it accepted is filed under its far end too,
// since a hub can have a thousand: under the JetStream there if that was ever in view, and else under the leaf's name.
type leafAt struct {
	server  *snapshot.Server
	account string
	far     snapshot.Site
}

func (p *Paths) fileReconnects() map[leafAt][]*verdict.Leaf {
	all := map[leafAt][]*verdict.Leaf{}
	for i := range p.leafs {
		leaf := &p.leafs[i]
		if !leaf.BackAfter.Known {
			continue
		}
		at := leafAt{server: leaf.Server, account: leaf.Account}
		if !leaf.Dialled {
			at.far = snapshot.Site{Cluster: leaf.Remote}
		}
		if !leaf.Dialled && leaf.Far.Known {
			at.far = p.finder.root(leaf.Far.Value)
		}
		all[at] = append(all[at], leaf)
	}
	return all
}

// LeafBackAfter is known if a leaf connection between a link's ends has come back since the gather before, and is how long
// that was seen down. It looks only at the two ends' own servers. Either stream may be nil, and so may the origin's key.
func (p *Paths) LeafBackAfter(link *snapshot.LinkKey, copied, origin *snapshot.Stream, originKey *snapshot.StreamKey) (unknown snapshot.Maybe[time.Duration]) {
	if len(p.reconnects) == 0 {
		return unknown
	}
	if originKey != nil && originKey.Site != link.Copy.Site {
		return p.backAt(copied, originKey.Site).Or(p.backAt(origin, link.Copy.Site))
	}
	if domain, isDomain := snapshot.DomainOf(link.API); originKey == nil && isDomain && domain != link.Copy.Domain {
		return p.backAt(copied, snapshot.Site{Domain: domain})
	}
	return unknown
}

func (p *Paths) backAt(near *snapshot.Stream, far snapshot.Site) (unknown snapshot.Maybe[time.Duration]) {
	if near == nil || near.Host() == nil {
		return unknown
	}
	host, account, home := near.Host(), near.Key.Account, p.finder.root(far)
	for _, filedUnder := range []snapshot.Site{home, {Cluster: far.Cluster}} {
		if accepted := p.reconnects[leafAt{host, account, filedUnder}]; len(accepted) > 0 && filedUnder != (snapshot.Site{}) {
			return accepted[0].BackAfter
		}
	}
	for _, dialled := range p.reconnects[leafAt{server: host, account: account}] {
		if p.mayLeadTo(dialled, home) {
			return dialled.BackAfter
		}
	}
	return unknown
}

// mayLeadTo takes a connection whose far end was never in view for the way to any site that has no other.
func (p *Paths) mayLeadTo(leaf *verdict.Leaf, home snapshot.Site) bool {
	if leaf.Far.Known {
		return p.leadsOnTo(leaf, goal{site: snapshot.Known(home)})
	}
	near := p.finder.root(leaf.Server.Site)
	return near != home && !slices.Contains(p.neighbours()[near], home)
}
