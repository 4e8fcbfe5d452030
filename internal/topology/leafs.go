package topology

import (
	"cmp"
	"slices"

	"github.com/natslag/natslag/internal/groups"
	"github.com/natslag/natslag/internal/snapshot"
)

// leafEnd is an account that has a leaf connection with another site. Each end names only its own
// account, so any of those at one end may be joined with any at the other.
type leafEnd struct {
	Scope snapshot.Scope
	Far   snapshot.Site
}

// junction stands for all leaf connections between two sites, whichever end it is seen from.
func (e leafEnd) junction() leafEnd {
	a, b := e.Scope.Site, e.Far
	if CompareSites(a, b) > 0 {
		a, b = b, a
	}
	return leafEnd{snapshot.Scope{Site: a}, b}
}

// CompareSites orders sites by domain, and then by cluster.
func CompareSites(a, b snapshot.Site) int {
	return cmp.Or(cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Cluster, b.Cluster))
}

// learnLeafs takes the connections of which both ends are in view. It returns the accounts that have others.
func (m *Map) learnLeafs(snap *snapshot.Snapshot) (untraced []snapshot.Scope) {
	type sighting struct {
		by   *snapshot.Server
		peer string
	}
	byName, sees := map[string][]*snapshot.Server{}, map[sighting]bool{}
	for _, server := range snap.Servers {
		byName[server.Name] = append(byName[server.Name], server)
		for _, leaf := range server.Leafs.Value {
			sees[sighting{server, leaf.Peer}] = true
		}
	}
	for _, server := range snap.Servers {
		for _, leaf := range server.Leafs.Value {
			scope, traced := snapshot.Scope{Site: server.Site, Account: leaf.Account}, false
			for _, peer := range byName[leaf.Peer] {
				if peer == server || !sees[sighting{peer, server.Name}] {
					continue
				}
				m.leafs[leafEnd{scope, peer.Site}], traced = snap.Began, true
				// A leaf that shares the hub's system account and domain extends its JetStream.
				if server.Site.Domain == peer.Site.Domain && server.MetaLeader != "" && server.MetaLeader == peer.MetaLeader &&
					len(byName[server.MetaLeader]) <= 1 {
					m.sameJetStream[[2]snapshot.Site{server.Site, peer.Site}] = snap.Began
				}
			}
			if !traced {
				untraced = append(untraced, scope)
			}
		}
	}
	return untraced
}

// network is accounts joined by leaf connections. An account is the leafEnd with no far site.
type network struct {
	joined groups.Of[leafEnd]
	// sites has each JetStream that a group reaches, and domains each domain.
	sites   map[leafEnd]map[snapshot.Site]bool
	domains map[leafEnd]map[string]bool
}

// network joins the ends that were seen since some time.
func (f *Finder) network(since snapshot.Instant) *network {
	n := &network{groups.Of[leafEnd]{}, map[leafEnd]map[snapshot.Site]bool{}, map[leafEnd]map[string]bool{}}
	var accounts []snapshot.Scope
	for end, seen := range f.known.leafs {
		if home := f.homeEnd(end); seen >= since {
			n.joined.Join(leafEnd{Scope: home.Scope}, home.junction())
			accounts = append(accounts, home.Scope)
		}
	}
	for _, scope := range accounts {
		group := n.groupOf(scope)
		if n.sites[group] == nil {
			n.sites[group], n.domains[group] = map[snapshot.Site]bool{}, map[string]bool{}
		}
		n.sites[group][scope.Site], n.domains[group][scope.Domain] = true, true
	}
	return n
}

// groupOf takes an account's home spelling.
func (n *network) groupOf(home snapshot.Scope) leafEnd { return n.joined.Root(leafEnd{Scope: home}) }

func (f *Finder) homeEnd(end leafEnd) leafEnd { return leafEnd{f.home(end.Scope), f.root(end.Far)} }

// leafIndex finds the other end of an account's leaf connections.
type leafIndex struct {
	// farSites is by an account's home spelling.
	farSites map[snapshot.Scope][]snapshot.Site
	// accounts lists those at the first site that face the second. known has the same as a set.
	accounts map[[2]snapshot.Site][]snapshot.Scope
	known    map[leafEnd]snapshot.Scope
}

func (f *Finder) indexLeafs() *leafIndex {
	index := &leafIndex{map[snapshot.Scope][]snapshot.Site{}, map[[2]snapshot.Site][]snapshot.Scope{}, map[leafEnd]snapshot.Scope{}}
	ends := make([]leafEnd, 0, len(f.known.leafs))
	for end := range f.known.leafs {
		ends = append(ends, end)
	}
	slices.SortFunc(ends, func(a, b leafEnd) int {
		return cmp.Or(cmp.Compare(a.Scope.Account, b.Scope.Account), CompareSites(a.Scope.Site, b.Scope.Site), CompareSites(a.Far, b.Far))
	})
	for _, end := range ends {
		home := f.homeEnd(end)
		if _, found := index.known[home]; !found {
			pair := [2]snapshot.Site{home.Scope.Site, home.Far}
			index.known[home], index.accounts[pair] = end.Scope, append(index.accounts[pair], end.Scope)
			index.farSites[home.Scope] = append(index.farSites[home.Scope], home.Far)
		}
	}
	return index
}

// across lists the accounts at the far ends of an account's leaf connections. One of the same name stands for its site.
func (f *Finder) across(from snapshot.Scope, yield func(snapshot.Scope) bool) {
	home, index := f.home(from), f.leafIndex()
	for _, far := range index.farSites[home] {
		scopes := index.accounts[[2]snapshot.Site{far, home.Site}]
		if namesake, found := index.known[leafEnd{snapshot.Scope{Site: far, Account: from.Account}, home.Site}]; found {
			scopes = []snapshot.Scope{namesake}
		}
		for _, scope := range scopes {
			if !yield(scope) {
				return
			}
		}
	}
}

// inDomain is the streams of one name that a group of accounts could reach in a domain.
type inDomain struct {
	all       []*snapshot.Stream
	byAccount map[string][]*snapshot.Stream
}

type domainQuestion struct {
	group        leafEnd
	traced       bool
	domain, name string
}

func (f *Finder) inDomain(q domainQuestion) *inDomain {
	found := f.byDomain[q]
	if found == nil {
		found = &inDomain{byAccount: map[string][]*snapshot.Stream{}}
		found.all = f.Named(q.name, func(s snapshot.Scope) bool {
			if s.Domain != q.domain {
				return false
			}
			return !q.traced || f.remembered().groupOf(f.home(s)) == q.group
		})
		for _, stream := range found.all {
			found.byAccount[stream.Key.Account] = append(found.byAccount[stream.Key.Account], stream)
		}
		f.byDomain[q] = found
	}
	return found
}
