package topology

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

const (
	// NoticedWithin is how long a link can look well after its connection has gone.
	NoticedWithin = 5 * time.Second
	// maxCuts is as many as a sentence can name.
	maxCuts = 4
)

// downLeafs is those of one group of accounts that live connections join.
type downLeafs struct {
	// A leaf is filed under the JetStream and the domain at its far end, if that was ever in view.
	toSite   map[snapshot.Site][]*verdict.Leaf
	toDomain map[string][]*verdict.Leaf
	// toRelay lead to a site that has leaf connections with others.
	toRelay, toUnknown []*verdict.Leaf
	// leadsOutOfView is true if a connection that is up may lead anywhere.
	leadsOutOfView bool
}

func (p *Paths) fileDownLeafs() map[leafEnd]*downLeafs {
	f, all := p.finder, map[leafEnd]*downLeafs{}
	for i := range p.leafs {
		leaf := &p.leafs[i]
		if leaf.Connected {
			continue
		}
		group := p.live().groupOf(f.home(snapshot.Scope{Site: leaf.Server.Site, Account: leaf.Account}))
		down := all[group]
		if down == nil {
			down = &downLeafs{toSite: map[snapshot.Site][]*verdict.Leaf{}, toDomain: map[string][]*verdict.Leaf{}}
			all[group] = down
		}
		if !leaf.Far.Known {
			down.toUnknown = append(down.toUnknown, leaf)
			continue
		}
		far := f.root(leaf.Far.Value)
		down.toSite[far], down.toDomain[far.Domain] = append(down.toSite[far], leaf), append(down.toDomain[far.Domain], leaf)
		if len(p.neighbours()[far]) > 1 {
			down.toRelay = append(down.toRelay, leaf)
		}
	}
	for scope := range f.leadsOutOfView {
		if down := all[p.live().groupOf(scope)]; down != nil {
			down.leadsOutOfView = true
		}
	}
	return all
}

func (p *Paths) findNeighbours() map[snapshot.Site][]snapshot.Site {
	all := map[snapshot.Site][]snapshot.Site{}
	for pair := range p.finder.leafIndex().accounts {
		all[pair[0]] = append(all[pair[0]], pair[1])
	}
	return all
}

// goal is where a link's requests must get to. Either part may be unknown.
type goal struct {
	site   snapshot.Maybe[snapshot.Site]
	domain snapshot.Maybe[string]
}

func (g goal) isAt(home snapshot.Site) bool {
	if g.site.Known {
		return home == g.site.Value
	}
	return !g.domain.Known || home.Domain == g.domain.Value
}

// LeafsCut gives the leaf connections that are down on a link's own way to its origin, which may be
// nil. wellAt is when the link last worked.
func (p *Paths) LeafsCut(from snapshot.Scope, link snapshot.LinkID, origin *snapshot.StreamKey, wellAt snapshot.Instant) []*verdict.Leaf {
	f, api := p.finder, link.API
	// An import can pass the requests to the account that has the leaf connection.
	if imported, found := f.Import(from, api, link.Origin); found && imported.In == from {
		from, api = imported.To, imported.API
	}
	var to goal
	domain, isDomain := snapshot.DomainOf(api)
	everInView := origin != nil || f.DomainInView(domain)
	if isDomain && everInView {
		to.domain = snapshot.Known(domain)
	}
	home := f.home(from)
	near := p.live().groupOf(home)
	switch {
	case origin != nil && origin.Site == from.Site, origin == nil && isLocal(api):
		return nil
	case origin != nil && f.SameJetStream(origin.Site, from.Site):
		// Only a leaf that extends this JetStream lies on the way.
		return p.down()[near].leadingTo(home.Site, wellAt)
	case origin != nil:
		to.site = snapshot.Known(f.root(origin.Site))
	}
	if p.reaches(near, to) {
		return nil
	}
	cut := p.blocking(near, to, wellAt, false)
	if len(cut) == 0 && origin != nil {
		// A hub that was not watched before the cut shows nothing. Only its leaf knows what is missing.
		cut = p.blocking(p.live().groupOf(f.home(origin.Scope)), goal{site: snapshot.Known(home.Site)}, wellAt, true)
	}
	return cut
}

// reaches reports whether live connections lead from a group of accounts to the goal.
func (p *Paths) reaches(group leafEnd, to goal) bool {
	if to.site.Known {
		return p.live().sites[group][to.site.Value]
	}
	return to.domain.Known && p.live().domains[group][to.domain.Value]
}

func (d *downLeafs) leadingTo(home snapshot.Site, wellAt snapshot.Instant) []*verdict.Leaf {
	if d == nil {
		return nil
	}
	return pick(d.toSite[home], wellAt, func(*verdict.Leaf) bool { return true })
}

// pick leaves out a leaf that the link has worked without.
func pick(leafs []*verdict.Leaf, wellAt snapshot.Instant, fits func(*verdict.Leaf) bool) (picked []*verdict.Leaf) {
	for _, leaf := range leafs {
		if wellAt.Since(leaf.DownSince) < NoticedWithin && fits(leaf) {
			if picked = append(picked, leaf); len(picked) == maxCuts {
				break
			}
		}
	}
	return picked
}

// blocking finds what keeps a group of accounts from a goal, by the best evidence first.
func (p *Paths) blocking(group leafEnd, to goal, wellAt snapshot.Instant, onlyDialled bool) []*verdict.Leaf {
	down := p.down()[group]
	if down == nil {
		return nil
	}
	var cut []*verdict.Leaf
	if to.site.Known {
		cut = down.leadingTo(to.site.Value, wellAt)
	} else if to.domain.Known {
		cut = pick(down.toDomain[to.domain.Value], wellAt, func(*verdict.Leaf) bool { return true })
	}
	if len(cut) == 0 {
		cut = pick(down.toRelay, wellAt, func(leaf *verdict.Leaf) bool { return p.leadsOnTo(leaf, to) })
	}
	if len(cut) == 0 {
		cut = pick(down.toUnknown, wellAt, func(leaf *verdict.Leaf) bool {
			counts := leaf.Dialled || !onlyDialled
			mayBeTheWay := leaf.WasConnected || !down.leadsOutOfView
			return counts && mayBeTheWay
		})
	}
	return cut
}

// leadsOnTo reports whether the goal lies beyond a leaf connection's far end.
func (p *Paths) leadsOnTo(leaf *verdict.Leaf, to goal) bool {
	near, far := p.finder.root(leaf.Server.Site), p.finder.root(leaf.Far.Value)
	reached := map[snapshot.Site]bool{near: true, far: true}
	for queue := []snapshot.Site{far}; len(queue) > 0; queue = queue[1:] {
		if to.isAt(queue[0]) {
			return true
		}
		for _, next := range p.neighbours()[queue[0]] {
			if !reached[next] {
				reached[next], queue = true, append(queue, next)
			}
		}
	}
	return false
}
